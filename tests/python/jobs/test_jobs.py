"""What every job promises, and the forms that it takes."""

import os
import signal
import threading
import traceback

import lance
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pytest

import pennon
from support.tables import files_of, fragment_files, judged, numbers


def double(batch):
    return {"y": pc.multiply(batch["x"], 2)}


def never(batch):
    raise AssertionError("the transform was called")


class Scale:
    def __init__(self, by):
        self.by = by

    def __call__(self, batch):
        return {"y": pc.multiply(batch["x"], self.by)}


Y = pa.schema([("y", pa.int64())])
FORMS = {
    "sql": {"transform": {"y": "x * 2"}},
    "dict": {"transform": double},
    "lists": {"transform": lambda batch: {"y": [2 * x for x in batch["x"].to_pylist()]}},
    "numpy": {"transform": lambda batch: {"y": 2 * batch["x"].to_numpy()}},
    "batch": {"transform": lambda batch: pa.record_batch(double(batch))},
    "table": {
        "transform": lambda batch: pa.concat_tables(
            [pa.table(double(batch[:1])), pa.table(double(batch[1:]))]
        )
    },
    "frame": {"transform": lambda batch: pd.DataFrame({"y": batch.to_pandas()["x"] * 2})},
    "class": {"transform": Scale, "fn_constructor_kwargs": {"by": 2}},
    "udf": {"transform": pennon.batch_udf(Y)(double)},
    "pylance udf": {"transform": lance.batch_udf(Y)(lambda batch: pa.record_batch(double(batch)))},
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_transform_adds_and_updates(uri, form):
    numbers(uri)
    added = pennon.add_columns(uri, filter="id < 30", batch_size=7, **FORMS[form])
    assert judged(uri)["y"] == [20 * i if i < 30 else None for i in range(100)]
    updated = pennon.update_columns(uri, columns=["y"], filter="id >= 90", **FORMS[form])
    assert judged(uri)["y"] == [20 * i if not 30 <= i < 90 else None for i in range(100)]
    assert (added.version, added.rows_updated, added.fragments_written) == (2, 30, 2)
    assert (updated.version, updated.rows_updated, updated.fragments_written) == (3, 10, 1)


def test_read_columns_chooses_what_the_function_sees(uri):
    points = [{"a": i, "b": str(i)} for i in range(6)]
    lance.write_dataset(pa.table({"id": range(6), "point": points}), uri, max_rows_per_file=3)
    seen = []

    def record(batch):
        seen.extend(batch.to_pylist())
        return {"id": [0] * len(batch)}

    for columns, row in [
        (None, {"id": 4, "point": {"a": 4, "b": "4"}}),
        (
            ["_rowaddr", "point.b", "_rowid"],
            {"_rowaddr": 2**32 + 1, "point": {"b": "4"}, "_rowid": 2**32 + 1},
        ),
        ([], {}),
    ]:
        pennon.update_columns(
            uri, transform=record, columns=["id"], read_columns=columns, filter="point.a = 4"
        )
        assert list(seen.pop().items()) == list(row.items())
    assert not seen


def test_batches_are_full_up_to_batch_size(uri):
    numbers(uri, rows=200_000, per_fragment=200_000)
    sizes = []
    transform = lambda batch: sizes.append(len(batch)) or double(batch)  # noqa: E731
    pennon.add_columns(uri, transform=transform, filter="id % 80 = 0")
    assert sizes == [1024, 1024, 452]


def test_one_worker_is_the_calling_thread_and_more_have_an_instance_each(uri):
    numbers(uri)
    together = threading.Barrier(3, timeout=30)
    instances = []

    class Worker:
        def __init__(self, meet):
            self.thread = threading.get_ident()
            instances.append(self)
            if meet:
                together.wait()

        def __call__(self, batch):
            assert threading.get_ident() == self.thread
            return double(batch)

    pennon.add_columns(uri, transform=Worker, fn_constructor_kwargs={"meet": False}, batch_size=2)
    assert [each.thread for each in instances] == [threading.get_ident()]
    pennon.update_columns(
        uri,
        transform=Worker,
        fn_constructor_kwargs={"meet": True},
        columns=["y"],
        batch_size=2,
        concurrency=3,
    )
    assert len({each.thread for each in instances[1:]}) == len(instances[1:]) == 3
    assert judged(uri)["y"] == list(range(0, 2000, 20))


def test_the_first_batch_types_new_columns_and_is_computed_once(uri):
    numbers(uri)
    seen = []

    def transform(batch):
        seen.extend(batch["id"].to_pylist())
        return {
            "v": np.ones((len(batch), 3), np.float32 if len(seen) == len(batch) else np.float64)
        }

    pennon.add_columns(uri, transform=transform, batch_size=10, concurrency=4)
    assert sorted(seen) == list(range(100))
    assert lance.dataset(uri).schema.field("v") == pa.field("v", pa.list_(pa.float32(), 3))


@pytest.mark.parametrize(
    "options",
    [
        {"transform": lambda batch: {"y": [None] * len(batch)}},
        {"transform": never, "filter": "id < 0"},
        {"transform": {"y": "NULL"}},
    ],
)
def test_an_untyped_column_asks_for_output_schema(uri, options):
    numbers(uri)
    with pytest.raises(pennon.InvalidInputError, match="output_schema"):
        pennon.add_columns(uri, **options)
    pennon.add_columns(uri, output_schema=Y, **options)
    assert lance.dataset(uri).to_table(["y"]) == pa.table({"y": pa.nulls(100, pa.int64())})


def test_a_transform_may_reuse_its_output_buffer(uri):
    numbers(uri, rows=20_000, per_fragment=20_000)
    out = np.empty((2000, 256), np.float32)

    def transform(batch):
        out[:] = batch["id"].to_numpy()[:, None]
        return {"v": out}

    pennon.add_columns(uri, transform=transform, batch_size=2000)
    stored = lance.dataset(uri).to_table(["v"])["v"].combine_chunks().flatten().to_numpy()
    assert np.array_equal(stored, np.repeat(np.arange(20_000), 256))


def test_dry_run_counts_and_does_nothing(uri):
    numbers(uri).delete("id = 21")
    before = files_of(uri)
    result = pennon.update_columns(
        uri, transform=never, columns=["x"], filter="id BETWEEN 20 AND 29", dry_run=True
    )
    assert (result.version, result.rows_updated, result.fragments_written) == (2, 9, 2)
    assert files_of(uri) == before


def test_read_version_takes_a_number_or_a_tag(uri):
    numbers(uri).tags.create("first", 1)
    lance.write_dataset(pa.table({"id": [100], "x": [0], "text": [""]}), uri, mode="append")
    for name, version in [("a", 1), ("b", "first")]:
        result = pennon.add_columns(uri, transform={name: "id"}, read_version=version)
        assert (result.rows_updated, result.rows_pending) == (100, 1)
        assert judged(uri)[name] == [*range(100), None]


def test_progress_goes_to_a_callback_or_a_terminal(uri, capsys, monkeypatch):
    numbers(uri)
    reports = []
    pennon.add_columns(uri, transform=double, filter="id < 40", progress=reports.append)
    assert reports[-1] == pennon.Progress(100, 100, 40, 4, 4)
    pennon.update_columns(uri, transform={"y": "1"})
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    pennon.update_columns(uri, transform={"y": "2"}, progress=False)
    assert capsys.readouterr().err == ""
    pennon.update_columns(uri, transform={"y": "3"})
    assert "100 rows" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"columns": ["txet"]}, "did you mean .text"),
        ({"columns": ["X"]}, "did you mean .x"),
        ({"columns": "x"}, "list of names"),
        ({"columns": None}, "columns must name"),
        ({"columns": ["x", "x"]}, "twice"),
        ({"columns": ["_rowid"]}, "cannot be written"),
        ({"read_columns": ["idd"]}, "read_columns.*did you mean .id"),
        ({"filter": "idd > 1"}, "did you mean .id"),
        ({"filter": "id >"}, "filter"),
        ({"filter": "id + 1"}, "filter"),
        ({"filter": ""}, "filter is empty"),
        ({"batch_size": 0}, "batch_size"),
        ({"batch_size": "many"}, "batch_size cannot be 'many'"),
        ({"concurrency": 0}, "concurrency"),
        ({"memory_limit": 512}, "memory_limit is in bytes"),
        ({"read_version": 7}, "no version 7"),
        ({"read_version": "nightly"}, "no tag 'nightly'"),
        ({"batchsize": 1}, "did you mean 'batch_size'"),
        ({"progress": "yes"}, "progress"),
        ({"fn_constructor_kwargs": {}}, "class"),
        ({"transform": "x + 1"}, "dict of SQL"),
        ({"transform": {"x": 1}}, "needs a SQL expression"),
        ({"transform": {"id": "1"}}, "'x' needs exactly one expression"),
        ({"transform": {"x": "[1, 2]"}}, "column 'x': cannot store"),
        ({"transform": {"x": "1"}, "read_columns": ["x"]}, "read_columns is for functions"),
    ],
)
def test_everything_is_checked_first(uri, options, message):
    numbers(uri)
    before = files_of(uri)
    with pytest.raises(pennon.InvalidInputError, match=message):
        pennon.update_columns(uri, **{"transform": never, "columns": ["x"], **options})
    assert files_of(uri) == before


@pytest.mark.parametrize(
    ("field", "message"),
    [
        (pa.field("x", pa.int8()), "already has a column 'x'"),
        (pa.field("a.b", pa.int8()), "without a dot"),
        (pa.field("a`b", pa.int8()), "or a backtick"),
        (pa.field("_rowid", pa.int8()), "reserves"),
        (pa.field("y", pa.int8(), nullable=False), "must be nullable"),
        (pa.field("y", pa.month_day_nano_interval()), "cannot store"),
        (pa.field("y", pa.int8(), metadata={"lance-encoding:compression": "zip"}), "one of none"),
    ],
)
def test_new_columns_are_checked_first(uri, field, message):
    numbers(uri)
    with pytest.raises(pennon.PennonError, match=message):
        pennon.add_columns(uri, transform=never, filter="id < 5", output_schema=pa.schema([field]))


@pytest.mark.parametrize("stable", [False, True])
def test_rows_stay_put_and_other_columns_keep_their_files(uri, stable):
    numbers(uri, enable_stable_row_ids=stable).delete("id % 7 = 0")
    identity = {"columns": ["id", "text"], "with_row_id": True, "with_row_address": True}
    rows, files = judged(uri, **identity), fragment_files(uri)
    pennon.update_columns(uri, transform={"x": "-x"}, filter="id >= 50 AND id < 60")
    assert judged(uri, **identity) == rows
    after = fragment_files(uri)
    assert after[:2] + after[3:] == files[:2] + files[3:]
    assert after[2] == [(files[2][0][0], [0, -2, 2]), (after[2][1][0], [1])]


def test_only_matching_live_rows_reach_the_transform(uri):
    numbers(uri).delete("id % 3 = 0")
    seen = []
    transform = lambda batch: seen.extend(batch["id"].to_pylist()) or {"x": batch["id"]}  # noqa: E731
    pennon.update_columns(uri, transform=transform, columns=["x"], filter="id % 10 = 1")
    live = [i for i in range(100) if i % 3]
    assert sorted(seen) == [i for i in live if i % 10 == 1]
    assert judged(uri)["x"] == [i if i % 10 == 1 else 10 * i for i in live]


def test_an_update_that_matches_nothing_commits_nothing(uri):
    numbers(uri)
    before = files_of(uri)
    result = pennon.update_columns(uri, transform=never, columns=["x"], filter="id < 0")
    assert (result.version, result.rows_updated, result.bytes_written) == (1, 0, 0)
    assert files_of(uri) == before


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        (lambda n: {"y": [300] * n}, "column 'y'.*300"),
        (lambda n: {"y": [1.5] * n}, "column 'y'"),
        (lambda n: {"y": [None] * n}, "'y' is not nullable"),
        (lambda n: {"y": [1] * (n - 1)}, "column 'y'.*24 rows for a batch of 25"),
        (lambda n: {"z": [1] * n}, "'y' is missing, and column 'z' is not expected"),
        (lambda n: {"y": [1] * n, "z": [1]}, "column 'z' has 1 rows"),
        (lambda n: {"y": [1, "a"]}, "column 'y'"),
        (lambda n: None, "not NoneType"),
    ],
)
def test_a_wrong_result_names_the_column_and_leaves_nothing(uri, bad, message):
    numbers(uri)
    before = files_of(uri)

    def transform(batch):
        return bad(len(batch)) if batch["id"][0].as_py() == 75 else {"y": [1] * len(batch)}

    with pytest.raises(pennon.InvalidInputError, match=message):
        pennon.add_columns(
            uri, transform=transform, output_schema=[pa.field("y", pa.int8(), False)]
        )
    assert files_of(uri) == before


@pytest.mark.parametrize("concurrency", [1, 3])
def test_an_exception_keeps_its_type_and_traceback_and_leaves_nothing(uri, concurrency):
    numbers(uri)
    before = files_of(uri)

    def fragile(batch):
        if 62 in batch["id"].to_pylist():
            raise LookupError("no such model")
        return double(batch)

    with pytest.raises(LookupError, match="no such model") as caught:
        pennon.add_columns(uri, transform=fragile, batch_size=5, concurrency=concurrency)
    assert caught.value.__notes__ == ["in fragment 2, rows 10 to 14"]
    assert "fragile" in [frame.name for frame in traceback.extract_tb(caught.tb)]
    assert files_of(uri) == before


def test_ctrl_c_stops_the_job_and_leaves_nothing(uri):
    numbers(uri)
    before = files_of(uri)
    calls = []

    def transform(batch):
        calls.append(batch)
        if len(calls) == 40:
            os.kill(os.getpid(), signal.SIGINT)
        return double(batch)

    with pytest.raises(KeyboardInterrupt):
        pennon.add_columns(uri, transform=transform, batch_size=1)
    assert len(calls) == 40
    assert files_of(uri) == before


def test_dataset_add_columns_takes_transforms_streams_and_fields(uri):
    numbers(uri).delete("id % 2 = 1 OR id < 25")
    live = list(range(26, 100, 2))
    table = pennon.dataset(uri)
    table.add_columns({"a": "id + 1"})
    table.add_columns(double, read_columns=["x"], batch_size=3)
    table.add_columns(iter(pa.table({"streamed": live}).to_batches(max_chunksize=5)))
    data_files = files_of(uri / "data")
    table.add_columns([pa.field("empty", pa.list_(pa.float32(), 4))])
    assert files_of(uri / "data") == data_files
    assert table.version == 6
    assert judged(uri, ["a", "y", "streamed", "empty"]) == {
        "a": [i + 1 for i in live],
        "y": [20 * i for i in live],
        "streamed": live,
        "empty": [None] * len(live),
    }


@pytest.mark.parametrize(("rows", "message"), [(99, "99 rows, fewer"), (101, "more rows")])
def test_a_stream_must_have_the_tables_rows(uri, rows, message):
    numbers(uri)
    before = files_of(uri)
    with pytest.raises(pennon.InvalidInputError, match=message):
        pennon.dataset(uri).add_columns(pa.table({"y": range(rows)}))
    assert files_of(uri) == before


def test_a_ctrl_c_that_comes_after_the_commit_is_not_lost(uri):
    numbers(uri)

    def interrupt(progress):
        if lance.dataset(uri).version == 2:
            signal.raise_signal(signal.SIGINT)

    with pytest.raises(KeyboardInterrupt):
        pennon.add_columns(uri, transform={"y": "1"}, progress=interrupt)
    assert judged(uri)["y"] == [1] * 100


def test_python_integers_above_the_signed_range(uri):
    numbers(uri, rows=2)
    pennon.add_columns(uri, transform=lambda batch: {"hash": [2**63 + 5, None]})
    assert judged(uri)["hash"] == [2**63 + 5, None]
