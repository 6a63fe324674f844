"""Transform jobs on Ray, when nothing goes wrong."""

import os
import threading
import time
from datetime import date, timedelta

import lance
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest
import ray

import pennon
import pennon.ray as lr
from on_ray.witness import as_class, doubling, is_running, orphans, wait_until
from support.blobs import content
from support.http_proxy import Proxy
from support.namespace_servers import MANAGED, Vendor, rest_catalog, storage_properties
from support.tables import files_of, fragment_files, judged, numbers

DOUBLED = list(range(0, 200, 2))


@pytest.fixture
def s3(bucket):
    return bucket.uri, {"storage_options": bucket.storage_options}


def test_a_week_of_labels_is_recomputed_on_s3(s3, bucket):
    uri, access = s3
    days = [date(2026, 6, 21) + timedelta(i // 4) for i in range(120)]
    vectors = np.random.default_rng(0).random((120, 8), np.float32)
    embedding = pa.FixedSizeListArray.from_arrays(vectors.ravel(), 8)
    events = pa.table({"date": days, "embedding": embedding, "label": [-1] * 120})
    lance.write_dataset(events, uri, max_rows_per_file=20, **access)

    def recompute_label(batch):
        return {"label": np.stack(batch["embedding"].to_numpy(False)).argmax(axis=1)}

    result = lr.update_columns(
        uri,
        transform=recompute_label,
        columns=["label"],
        filter="date >= '2026-07-01' AND date < '2026-07-08'",
        read_columns=["embedding"],
        **access,
    )

    assert isinstance(result, lr.UpdateColumnsResult)
    assert (result.version, result.rows_updated, result.fragments_written) == (2, 28, 2)
    expected = [int(vectors[i].argmax()) if 40 <= i < 68 else -1 for i in range(120)]
    assert lance.dataset(uri, **access).to_table()["label"].to_pylist() == expected
    assert len([key for key in bucket.objects() if key.endswith(".lance")]) == 6 + 2
    assert bucket.uploads() == []


def test_images_are_embedded_on_gpus_from_s3(s3, log):
    uri, access = s3
    images = [content(i, 100 + 3000 * i) for i in range(40)]
    schema = pa.schema([lance.blob_field("image"), ("embedding", pa.list_(pa.float32(), 4))])
    table = pa.table([lance.blob_array(images), [None] * 40], schema=schema)
    lance.write_dataset(table, uri, max_rows_per_file=5, data_storage_version="2.2", **access)

    def embed_images(batch):
        log.note("call")
        wait_until(lambda: len(set(log.values("call", "node"))) == 2)
        return {"embedding": np.array([list(each[:4]) for each in batch["image"].to_pylist()])}

    lr.update_columns(
        uri,
        transform=embed_images,
        columns=["embedding"],
        read_columns=["image"],
        ray_remote_args={"num_gpus": 1},
        concurrency=8,
        **access,
    )

    found = lance.dataset(uri, **access).to_table(["embedding"])["embedding"]
    assert found.to_pylist() == [list(image[:4]) for image in images]
    assert log.values("call", "gpus") == [["0"]] * 8
    assert len(set(log.values("call", "pid"))) == 2


def test_a_function_adds_a_column_on_workers(uri, log):
    numbers(uri)
    seen = []
    result = lr.add_columns(uri, transform=doubling(log), batch_size=10, progress=seen.append)
    assert judged(uri)["y"] == DOUBLED
    assert (result.version, result.rows_updated, result.fragments_written) == (2, 100, 4)
    assert log.ids() == list(range(100))
    assert max(map(len, log.values("call", "ids"))) == 10
    assert os.getpid() not in log.values("call", "pid")
    assert seen[-1] == pennon.Progress(100, 100, 100, 4, 4)
    assert orphans(uri) == []
    assert pennon.list_jobs(uri) == []


def test_a_large_function_is_unpickled_once_in_each_process(uri, log):
    numbers(uri, per_fragment=10)
    weights, calls = np.arange(100_000) * 2, []

    def look_up(batch):
        calls.append(None)
        log.note("call", nth=len(calls))
        return {"y": weights[batch["id"]]}

    lr.add_columns(uri, transform=look_up)
    assert judged(uri)["y"] == DOUBLED
    assert log.values("call", "nth").count(1) == len(set(log.values("call", "pid")))


def test_sql_needs_no_function_and_a_path_may_be_relative(uri, monkeypatch):
    numbers(uri)
    monkeypatch.chdir(uri.parent)
    lr.add_columns(uri.name, transform={"y": "id * 2"}, filter="id < 30")
    assert judged(uri)["y"] == DOUBLED[:30] + [None] * 70
    assert len(lr.read_lance(uri.name, filter="y > 50").take_all()) == 4


def test_a_class_is_constructed_once_in_each_actor_and_then_gone(uri, log):
    numbers(uri, per_fragment=10)
    lr.add_columns(
        uri,
        transform=as_class(log, doubling(log)),
        fn_constructor_kwargs={"name": "large"},
        filter="id >= 0",
        rows_per_task=5,
    )
    assert judged(uri)["y"] == DOUBLED
    loaded = log.values("load", "pid")
    assert sorted(loaded) == sorted(set(log.values("call", "pid")))
    assert set(log.values("load", "name")) == {"large"}
    wait_until(lambda: not any(map(is_running, loaded)))


def test_fragments_without_a_match_take_no_gpu_and_load_no_model(uri, log):
    numbers(uri)
    model = as_class(log, doubling(log))
    job = {"transform": model, "output_schema": pa.schema({"y": pa.int64()})}

    # While something else holds every GPU.
    hold = ray.util.placement_group([{"GPU": 1}, {"GPU": 1}])
    assert hold.wait(60)
    try:
        result = lr.add_columns(uri, filter="id < 0", ray_remote_args={"num_gpus": 1}, **job)
    finally:
        ray.util.remove_placement_group(hold)
    assert (result.rows_updated, log.notes("load")) == (0, [])

    del job["output_schema"]
    lr.update_columns(uri, columns=["y"], filter="id = 60", ray_remote_args={"num_gpus": 1}, **job)
    assert log.values("load", "gpus") == [["0"]]
    assert judged(uri, ["y"], filter="y IS NOT NULL") == {"y": [120]}


def test_rows_per_task_spreads_one_fragment_over_the_nodes(uri, log):
    numbers(uri, per_fragment=100).delete("id % 10 = 3")

    def wait_for_company(ids):
        log.note("start")
        wait_until(lambda: len(set(log.values("start", "node"))) > 1)

    lr.add_columns(
        uri,
        transform=doubling(log, wait_for_company),
        reader_schema=pa.schema({"y": pa.int32()}),
        rows_per_task=20,
    )
    assert judged(uri)["y"] == [2 * i for i in range(100) if i % 10 != 3]
    assert lance.dataset(uri).schema.field("y").type == pa.int32()
    assert len(log.notes("call")) == 5
    assert [len(files) for files in fragment_files(uri)] == [2]
    assert orphans(uri) == []


@pytest.mark.parametrize("on_actors", [False, True])
def test_remote_args_reach_the_workers_and_concurrency_bounds_them(uri, log, on_actors):
    numbers(uri)

    def linger(ids):
        log.note("start", resources=ray.get_runtime_context().get_assigned_resources())
        time.sleep(0.2)

    function = doubling(log, linger)
    lr.add_columns(
        uri,
        transform=as_class(log, function) if on_actors else function,
        output_schema=pa.schema({"y": pa.int64()}),
        ray_remote_args={"num_cpus": 0.25, "memory": 1 << 20},
        concurrency=1,
    )
    assert log.values("start", "resources") == [{"CPU": 0.25, "memory": 1 << 20}] * 4
    starts, ends = log.values("start", "time"), log.values("call", "time")
    assert all(end <= start for end, start in zip(ends, starts[1:], strict=False))


def test_failing_rows_can_be_skipped(uri, log):
    numbers(uri)
    job = {
        "transform": doubling(log, lambda ids: 1 / ({7, 61}.isdisjoint(ids))),
        "on_error": "skip",
    }
    with pytest.raises(pennon.InvalidInputError, match="max_errors"):
        lr.add_columns(uri, max_errors=1, **job)
    result = lr.add_columns(uri, **job)
    assert result.errors["_rowaddr"].to_pylist() == [7, (2 << 32) + 11]
    assert "ZeroDivisionError" in result.errors["message"][0].as_py()
    assert judged(uri)["y"] == [None if i in (7, 61) else 2 * i for i in range(100)]


def test_a_fragment_that_another_writer_changes_is_redone_by_a_new_actor(uri, log):
    numbers(uri, per_fragment=50)

    def copy(batch):
        log.note("call", ids=batch["id"].to_pylist())
        if log.first_time("edit"):
            pennon.update_columns(uri, transform={"x": "-1"}, filter="id = 70")
            pennon.write_dataset({"id": [100], "x": [5]}, uri, mode="append")
        return {"y": batch["x"]}

    result = lr.add_columns(
        uri, transform=as_class(log, copy), filter="id >= 0", rows_per_task=25, concurrency=1
    )
    table = judged(uri)
    assert table["y"] == [*table["x"][:100], None]
    assert (table["y"][70], result.rows_pending) == (-1, 1)
    assert log.ids() == sorted([*range(100), 70])
    assert len(log.notes("load")) == 2
    assert orphans(uri) == []


def test_add_columns_from_gives_lists_and_blobs(uri, outside):
    images = outside.table(uri)

    def measure(batch):
        assert {name: type(values) for name, values in batch.items()} == {"id": list, "image": list}
        return {"size": [-1 if image is None else len(image) for image in batch["image"]]}

    first = lr.add_columns_from(uri, transform=measure, job_id="sizes")
    assert judged(uri, ["size"])["size"] == [-1 if each is None else len(each) for each in images]
    assert lr.add_columns_from(uri, transform=measure, job_id="sizes").version == first.version


@pytest.mark.parametrize("add", [lr.add_columns, lr.add_columns_from])
def test_a_batch_udf_of_pylance_is_given_batches(uri, add):
    numbers(uri)

    @lance.batch_udf(pa.schema({"y": pa.int16()}))
    def double(batch):
        return pa.record_batch({"y": pc.multiply(batch.column("id"), 2)})

    add(uri, transform=double, read_columns=["id"])
    assert lance.dataset(uri).to_table()["y"] == pa.chunked_array([DOUBLED], pa.int16())


def test_workers_never_read_the_manifest(s3, bucket):
    uri, access = s3
    numbers(uri, per_fragment=5, **access)
    counts = []
    with Proxy(bucket) as gate:
        for name, engine in {"here": pennon, "there": lr}.items():
            gate.requests.clear()
            engine.add_columns(uri, transform={name: "id"}, storage_options=gate.storage_options)
            counts.append(sum(each.path.endswith(".manifest") for each in gate.requests))
    assert 0 < counts[1] < counts[0] + 3


def test_workers_renew_vended_credentials(bucket, log, capfd):
    numbers(bucket.uri, storage_options=bucket.storage_options)
    properties = storage_properties(bucket) | MANAGED
    with rest_catalog(f"s3://{bucket.name}", **properties) as catalog, Proxy(bucket) as gate:
        vendor = Vendor(catalog, gate, bucket, bucket.uri, life=3)
        outlive = doubling(log, lambda ids: time.sleep(6.5 if 0 in ids else 0))
        lr.add_columns(transform=outlive, concurrency=1, **catalog.place("table"))
    judge = lance.dataset(bucket.uri, storage_options=bucket.storage_options)
    assert judge.to_table()["y"].to_pylist() == DOUBLED
    assert vendor.refused == []
    stored = b"".join(map(bucket.get, bucket.objects())).decode("latin-1")
    assert vendor.leaks(stored + "".join(capfd.readouterr())) == []


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"read_columns": ["ids"]}, "ids"),
        ({"filter": "id >"}, "filter"),
        ({"concurrency": 0}, "concurrency must be a positive integer"),
        ({"rows_per_task": 0}, "rows_per_task must be positive"),
        ({"row_per_task": 1}, "did you mean 'rows_per_task'"),
        ({"ray_remote_args": {"num_gpu": 1}}, "ray_remote_args: .*num_gpu"),
        ({"ray_remote_args": {"num_gpus": "one"}}, "ray_remote_args: .*num_gpus"),
        ({"ray_remote_args": {"num_returns": 2}}, "cannot have num_returns"),
        ({"ray_remote_args": {"num_gpus": 2}}, r"needs CPU: 1, GPU: 2, .*at most CPU: 1, GPU: 1"),
        ({"ray_remote_args": {"resources": {"TPU": 1}}, "filter": "id < 9"}, "TPU: 1"),
        ({"namespace_impl": "dir", "table_id": ["table"]}, "not both"),
        ({"transform": lambda batch, lock=threading.Lock(): 0}, "cannot be sent"),  # noqa: B008
    ],
)
def test_a_bad_call_is_refused_before_any_task(uri, log, arguments, message):
    numbers(uri)
    before = files_of(uri)
    with pytest.raises(pennon.InvalidInputError, match=message):
        lr.add_columns(uri, **{"transform": doubling(log)} | arguments)
    assert (log.ids(), files_of(uri)) == ([], before)


def test_a_dry_run_only_counts(uri, log):
    numbers(uri)
    result = lr.add_columns(uri, transform=doubling(log), filter="id < 30", dry_run=True)
    assert (result.version, result.rows_updated, result.fragments_written) == (1, 30, 2)
    assert log.ids() == []


def test_the_command_line_sends_its_file_to_gpus(cli, uri, tmp_path):
    numbers(uri, per_fragment=100)
    (tmp_path / "model.py").write_text(
        "import ray\n"
        "class Model:\n"
        "    def __init__(self, scale):\n"
        "        self.factor = scale * len(ray.get_gpu_ids())\n"
        "    def __call__(self, batch):\n"
        "        ids = batch['id'].to_numpy()\n"
        "        return {'y': ids * self.factor, 'n': [len(ids)] * len(ids)}\n"
    )
    flags = "--ray --num-gpus 1 --rows-per-task 50 --concurrency 1"
    result = cli.json(f"add-columns {uri} --transform model.py:Model --init scale=2 {flags}")
    assert result["rows_updated"] == 100
    assert judged(uri, ["y", "n"]) == {"y": DOUBLED, "n": [50] * 100}

    (tmp_path / "notes.csv").write_text("id,note\n3,three\n")
    cli(f"merge-columns {uri} notes.csv --on id --ray")
    assert judged(uri, ["id"], filter="note = 'three'") == {"id": [3]}
