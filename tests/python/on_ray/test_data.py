"""Tables as sources and sinks of Ray Data, merges from it, and compaction."""

import inspect

import lance
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
import ray.data
from lance.namespace import DirectoryNamespace
from lance.optimize import CompactionOptions

import pennon
import pennon.ray as lr
from on_ray.witness import orphans
from support.blobs import field, images
from support.tables import files_of, judged, numbers


def gathered(rows, key="id"):
    blocks = rows.iter_batches(batch_size=None, batch_format="pyarrow")
    return pa.concat_tables(blocks).sort_by(key)


def scattered(table, blocks=3):
    """In no order, in several blocks."""
    order = np.random.default_rng(0).permutation(len(table))
    return ray.data.from_arrow([table.take(some) for some in np.array_split(order, blocks)])


@pytest.fixture
def driver_takes_no_rows(monkeypatch):
    """Workers have their own copies of these."""
    for module, name in [(pennon.ray._merge._Call, "from_here"), (pennon.Scanner, "to_batches")]:
        monkeypatch.setattr(module, name, None)


# Of lance-ray 0.5, which does not run beside the newest pylance. Positional ones come first.
EVERYWHERE = "storage_options namespace_impl namespace_properties table_id ray_remote_args"
ARGUMENTS = {
    "read_lance": "uri columns filter base_store_params scanner_options dataset_options "
    "fragment_ids concurrency override_num_blocks with_metadata",
    "write_lance": "ds uri schema mode min_rows_per_file max_rows_per_file data_storage_version "
    "enable_stable_row_ids base_store_params initial_bases target_bases external_blob_mode "
    "allow_external_blob_outside_bases concurrency stream batch_size resume_rows",
    "add_columns": "uri transform filter read_columns reader_schema read_version batch_size "
    "concurrency",
    "add_columns_from": "uri transform read_columns read_version batch_size",
    "merge_columns_from": "uri ds read_version batch_size require_full_coverage",
    "compact_files": "uri compaction_options num_workers",
}


@pytest.mark.parametrize("name", ARGUMENTS)
def test_every_argument_of_lance_ray_is_known(name):
    ours = inspect.signature(getattr(lr, name)).parameters
    (options,) = ours["options"].annotation.__args__
    theirs = f"{ARGUMENTS[name]} {EVERYWHERE}".split()
    assert set(theirs) <= ours.keys() | options.__annotations__.keys()
    positional = [each for each in theirs if each in ("uri", "ds")]
    assert list(ours)[: len(positional)] == positional


def test_read_projects_filters_and_adds_metadata(uri):
    numbers(uri).delete("id % 7 = 0")
    arguments = {"columns": ["id", "text"], "filter": "x > 300"}
    table = lance.dataset(uri).to_table(with_row_address=True, **arguments)
    fragments = pa.array([each // 25 for each in table["id"].to_pylist()], pa.uint64())
    found = gathered(lr.read_lance(uri, with_metadata=True, **arguments))
    assert found == table.append_column("_fragid", fragments)


def test_read_keeps_to_its_version_and_fragments(uri):
    numbers(uri).delete("id < 30")
    latest = lr.read_lance(uri, ray_remote_args={"num_cpus": 0.5}, concurrency=2)
    lance.dataset(uri).delete("id < 90")
    assert latest.count() == 70
    assert gathered(latest) == lance.dataset(uri, version=2).to_table()
    old = lr.read_lance(
        uri, dataset_options={"version": 1}, fragment_ids=[0], scanner_options={"with_row_id": True}
    )
    assert gathered(old)["_rowid"].to_pylist() == list(range(25))
    nothing = lr.read_lance(uri, filter="id < 0")
    assert (nothing.count(), nothing.schema().names) == (0, ["id", "x", "text"])


def test_blobs_are_read_as_bytes_and_written_as_blobs(uri, outside, tmp_path):
    expected = outside.table(uri)
    rows = lr.read_lance(uri)
    assert gathered(rows)["image"] == pa.chunked_array([expected], pa.large_binary())
    copy = tmp_path / "copy.lance"
    lr.write_lance(rows, copy, schema=pa.schema([("id", pa.int64()), field()]))
    written = dict(zip(judged(copy, ["id"])["id"], images(copy), strict=True))
    assert written == dict(enumerate(expected))
    assert lance.dataset(copy).schema.field("image").type.extension_name == "lance.blob.v2"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"columns": ["ids"]}, "ids"),
        ({"fragment_ids": [9]}, "no fragment 9"),
        ({"scanner_options": {"limit": 1}}, "no option 'limit'"),
        ({"dataset_options": {"block_size": 1}}, "no option 'block_size'"),
        ({"ray_remote_args": {"num_gpus": 2}}, "GPU: 2"),
    ],
)
def test_a_bad_read_is_refused_at_once(uri, arguments, message):
    numbers(uri)
    with pytest.raises(pennon.InvalidInputError, match=message):
        lr.read_lance(uri, **arguments)


def test_each_write_is_one_commit(uri):
    lr.write_lance(ray.data.range(100, override_num_blocks=4), uri, max_rows_per_file=25)
    assert sorted(judged(uri)["id"]) == list(range(100))
    assert (lance.dataset(uri).version, len(lance.dataset(uri).get_fragments())) == (1, 4)

    lr.write_lance(ray.data.from_items([{"id": 100}]), uri, mode="append")
    assert (lance.dataset(uri).version, judged(uri)["id"][-1]) == (2, 100)
    with pytest.raises(pennon.InvalidInputError, match="exists"):
        lr.write_lance(ray.data.range(1), uri)

    frame = pd.DataFrame({"name": ["a", None], "tags": [["b"], []]})
    lr.write_lance(ray.data.from_pandas(frame), uri, mode="overwrite")
    assert judged(uri) == {"name": ["a", None], "tags": [["b"], []]}
    assert not lance.dataset(uri).schema.metadata
    assert orphans(uri) == []


def test_types_come_from_the_first_values_and_tensors_become_vectors(uri):
    def describe(batch):
        ids = batch["id"]
        return {
            "id": ids,
            "vector": np.outer(ids, [1, 2]).astype(np.float32),
            "late": [f"row {each}" if each >= 5 else None for each in ids],
        }

    rows = ray.data.range(10, override_num_blocks=2).map_batches(describe, batch_size=None)
    lr.write_lance(rows, uri)
    table = lance.dataset(uri).to_table().sort_by("id")
    assert table.schema.types == [pa.int64(), pa.list_(pa.float32(), 2), pa.string()]
    assert table.slice(4, 2).to_pydict() == {
        "id": [4, 5],
        "vector": [[4, 8], [5, 10]],
        "late": [None, "row 5"],
    }


def test_a_streamed_write_skips_rows_and_makes_small_fragments(uri):
    rows = ray.data.from_arrow(pa.table({"id": range(30)}))
    lr.write_lance(rows, uri, stream=True, batch_size=10, resume_rows=5)
    assert judged(uri)["id"] == list(range(5, 30))
    assert [each.count_rows() for each in lance.dataset(uri).get_fragments()] == [10, 10, 5]


def test_no_rows_append_nothing_and_need_a_schema_for_a_new_table(uri):
    nothing = (
        ray.data.range(4, override_num_blocks=1).map(lambda row: row).filter(lambda row: False)
    )
    with pytest.raises(pennon.InvalidInputError, match="needs a schema"):
        lr.write_lance(nothing, uri)
    schema = pa.schema({"id": pa.int64()})
    lr.write_lance(nothing, uri, schema=schema)
    lr.write_lance(nothing, uri, mode="append")
    assert (lance.dataset(uri).version, lance.dataset(uri).to_table()) == (1, schema.empty_table())


def test_a_column_that_only_later_blocks_have_is_not_dropped_in_silence(uri):
    numbers(uri)
    blocks = [pa.table({"id": [1], "y": [1]}), pa.table({"id": [2], "y": [2], "z": [2]})]
    rows = ray.data.from_arrow(blocks).map_batches(
        lambda block: block, batch_size=None, batch_format="pyarrow"
    )
    with pytest.raises(pennon.InvalidInputError, match="'z'"):
        lr.merge_columns(uri, rows, on="id")


def test_a_failed_write_commits_nothing(uri):
    numbers(uri)
    before = files_of(uri)
    rows = ray.data.from_arrow([pa.table({"id": ["1"]}), pa.table({"id": ["one"]})])
    with pytest.raises(pennon.InvalidInputError, match="'id'"):
        lr.write_lance(rows, uri, mode="append", min_rows_per_file=1, concurrency=1)
    assert files_of(uri) == before


def test_every_call_finds_its_table_in_a_namespace_on_s3(bucket):
    properties = {"root": f"s3://{bucket.name}/spaces"}
    properties |= {f"storage.{key}": value for key, value in bucket.storage_options.items()}
    place = {"namespace_impl": "dir", "namespace_properties": properties, "table_id": ["events"]}
    lr.write_lance(ray.data.from_arrow(pa.table({"id": range(20)})), max_rows_per_file=10, **place)
    lr.add_columns(transform={"y": "id * 2"}, **place)
    rows = lr.read_lance(with_metadata=True, **place)
    lr.merge_columns_from(ds=rows.map(lambda row: row | {"z": row["y"] + 1}), **place)
    assert lr.compact_files(**place).fragments_added == 1

    client = DirectoryNamespace(**properties)
    table = lance.dataset(
        namespace_client=client, table_id=["events"], storage_options=bucket.storage_options
    )
    assert table.to_table()["z"].to_pylist() == list(range(1, 40, 2))


@pytest.mark.usefixtures("driver_takes_no_rows")
def test_merge_columns_from_takes_any_order_and_only_new_columns(uri):
    numbers(uri).delete("id = 3")
    table = lance.dataset(uri).to_table(with_row_address=True, with_row_id=True)
    table = table.set_column(1, "x", pc.negate(table["x"]))
    rows = scattered(table.append_column("y", table["x"]))
    result = lr.merge_columns_from(uri, rows, job_id="minus")
    merged = judged(uri)
    assert list(merged) == ["id", "x", "text", "y"]
    assert merged["y"] == [-x for x in merged["x"]] == table["x"].to_pylist()
    assert lr.merge_columns_from(uri, rows, job_id="minus").version == result.version == 3
    assert orphans(uri) == []


def test_merge_columns_from_wants_every_row_unless_told(uri):
    numbers(uri)
    before = files_of(uri)
    rows = scattered(pa.table({"_rowaddr": pa.array(range(20), pa.uint64()), "y": range(20)}))
    with pytest.raises(ValueError, match="covers 20 of the table's 100 rows"):
        lr.merge_columns_from(uri, rows)
    with pytest.raises(ValueError, match="must contain '_rowaddr'"):
        lr.merge_columns_from(uri, lr.read_lance(uri))
    with pytest.raises(ValueError, match="no new columns"):
        lr.merge_columns_from(uri, lr.read_lance(uri, with_metadata=True))
    assert files_of(uri) == before
    lr.merge_columns_from(uri, rows, require_full_coverage=False, batch_size=3)
    assert judged(uri)["y"] == [*range(20), *[None] * 80]


@pytest.mark.usefixtures("driver_takes_no_rows")
@pytest.mark.parametrize("kind", ["ray", "lance", "parquet"])
def test_workers_read_the_source_and_match_its_keys(uri, tmp_path, kind):
    numbers(uri)
    values = pa.table({"name": [f"row {i}" for i in range(50, 110)], "x": [0, 1, 2] * 20})
    source = scattered(values) if kind == "ray" else tmp_path / "source"
    if kind == "lance":
        lance.write_dataset(values, source, max_rows_per_file=20)
    elif kind == "parquet":
        pq.write_to_dataset(values, source, partition_cols=["x"])
    result = lr.merge_columns(uri, source, on="text", right_on="name", overwrite=True)
    assert (result.rows_updated, result.rows_unmatched, result.fragments_written) == (50, 10, 2)
    assert judged(uri)["x"] == [*range(0, 500, 10), *(i % 3 for i in range(50))]
    assert orphans(uri) == []


def test_a_merge_can_be_tried_dry_and_refuses_a_repeated_key(uri):
    numbers(uri)
    before = files_of(uri)
    rows = scattered(pa.table({"id": [1, 2, 500], "y": [1, 2, 3]}))
    result = lr.merge_columns(uri, rows, on="id", dry_run=True)
    assert (result.version, result.rows_updated, result.rows_unmatched) == (1, 2, 1)
    with pytest.raises(pennon.InvalidInputError, match="77"):
        lr.merge_columns(uri, scattered(pa.table({"id": [77, 2, 77], "y": [1, 2, 3]})), on="id")
    assert files_of(uri) == before


def test_compaction_runs_on_workers(uri):
    numbers(uri, per_fragment=10).delete("id % 9 = 0")
    before = judged(uri)
    options = CompactionOptions(target_rows_per_fragment=30, num_threads=2)
    metrics = lr.compact_files(uri, compaction_options=options)
    assert metrics.fragments_removed == 10
    assert 1 < metrics.fragments_added == len(lance.dataset(uri).get_fragments()) < 10
    assert judged(uri) == before
    assert orphans(uri) == []
    assert lr.compact_files(uri, compaction_options={"target_rows_per_fragment": 2}) is None
    with pytest.raises(pennon.InvalidInputError, match="no option 'defer_index_remap'"):
        lr.compact_files(uri, compaction_options={"defer_index_remap": True})
