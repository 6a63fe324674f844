"""Merges, with pylance reading the result."""

from datetime import date, datetime

import lance
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import pennon
from support import blobs
from support.http_proxy import Proxy
from support.rivals import append, assert_no_orphans, by_id, compact
from support.tables import VERSIONS, assert_same, files_of, fragment_files, judged, noise, numbers

SMALL = {"memory_limit": 1 << 20}
LIMITS = pytest.mark.parametrize("limit", [{}, SMALL], ids=["in memory", "spilled"])


def shuffled(table, seed=0):
    return table.take(np.random.default_rng(seed).permutation(table.num_rows))


def addresses(uri, name):
    if name == "_rowoffset":
        return list(range(lance.dataset(uri).count_rows()))
    return judged(uri, [], with_row_id=True, with_row_address=True)[name]


@pytest.mark.parametrize("stable", [False, True])
@pytest.mark.parametrize("on", ["_rowoffset", "_rowaddr", "_rowid", "id", "text"])
@pytest.mark.parametrize("target", ["y", "x"])
def test_every_join_adds_and_overwrites(uri, on, target, stable):
    table = numbers(uri, enable_stable_row_ids=stable)
    table.delete("id % 10 = 3")
    table.update({"x": "x"}, "id = 7")
    before = judged(uri)
    keys = before.get(on) or addresses(uri, on)
    source = pa.table({on: keys, target: [-i for i in before["id"]]}).filter(
        [i % 3 == 1 and not 25 <= i < 50 for i in before["id"]]
    )
    files = fragment_files(uri)
    result = pennon.merge_columns(
        uri, shuffled(source), on=on, overwrite=target == "x", read_version=table.version
    )
    merged = {-value for value in source[target].to_pylist()}
    old = before.get(target) or [None] * 90
    expected = [-i if i in merged else kept for i, kept in zip(before["id"], old, strict=True)]
    assert judged(uri) == {**before, target: expected}
    assert (result.version, result.rows_updated, result.rows_unmatched) == (4, len(merged), 0)
    assert fragment_files(uri)[1] == files[1]
    assert_no_orphans(uri)


@LIMITS
@pytest.mark.parametrize(
    "make",
    [
        lambda n: {"k": pa.array(n, pa.int32())},
        lambda n: {"k": pa.array(n - 15_000, pa.int32())},
        lambda n: {"k": n * -(2**40)},
        lambda n: {"k": pa.array(n, pa.int16())},
        lambda n: {"k": pa.array([f"key {i}" * (i % 3) + str(i) for i in n], pa.large_string())},
        lambda n: {"k": pa.array([str(i).encode() for i in n])},
        lambda n: {"k": pa.array([int(i).to_bytes(16) for i in n], pa.binary(16))},
        lambda n: {"k": pa.array(n, pa.timestamp("s"))},
        lambda n: {"k": pa.array(n // 100).cast("string").dictionary_encode(), "j": n % 100},
        lambda n: {"k": n % 2 == 0, "j": n // 2},
    ],
    ids=["int32", "signed", "sparse", "int16", "text", "bytes", "fixed", "time", "two", "flag"],
)
def test_keys_of_every_kind(uri, make, limit):
    ours, theirs = np.arange(20_000), np.arange(10_000, 25_000)
    lance.write_dataset(pa.table({"id": ours, **make(ours)}), uri, max_rows_per_file=7000)
    source = shuffled(pa.table({**make(theirs), "y": theirs}))
    result = pennon.merge_columns(uri, source.to_batches(999), on=list(make(ours)), **limit)
    assert judged(uri)["y"] == [None] * 10_000 + list(range(10_000, 20_000))
    assert (result.rows_updated, result.rows_unmatched) == (10_000, 5000)
    assert_no_orphans(uri)


@pytest.mark.parametrize("order", [shuffled, lambda table: table], ids=["shuffled", "sorted"])
@pytest.mark.parametrize("limit", [None, 64 << 20], ids=["in memory", "spilled"])
def test_a_million_rows(uri, order, limit):
    ids = np.arange(1_000_000)
    lance.write_dataset(pa.table({"id": ids}), uri, max_rows_per_file=400_000)
    source = order(pa.table({"id": ids + 10, "y": ids * 0.5}))
    with pytest.raises(pennon.InvalidInputError, match="more than once"):
        pennon.merge_columns(
            uri, pa.concat_tables([source, source[:1]]), on="id", memory_limit=limit
        )
    result = pennon.merge_columns(uri, source, on="id", memory_limit=limit)
    expected = pa.table({"id": ids, "y": pa.array((ids - 10) * 0.5, mask=ids < 10)})
    assert_same(lance.dataset(uri).to_table(), expected)
    assert (result.rows_updated, result.rows_unmatched) == (999_990, 10)
    assert_no_orphans(uri)


@LIMITS
def test_a_key_may_match_many_rows_and_a_null_matches_none(uri, limit):
    keys = [None if i % 7 == 0 else i % 5000 for i in range(60_000)]
    lance.write_dataset(pa.table({"k": keys}), uri, max_rows_per_file=25_000)
    given = [None, None, *range(4000)]
    source = shuffled(pa.table({"key": pa.array(given, pa.int16()), "y": list(map(str, given))}))
    result = pennon.merge_columns(uri, source, on="k", right_on="key", **limit)
    assert judged(uri) == {
        "k": keys,
        "y": [str(k) if k is not None and k < 4000 else None for k in keys],
    }
    assert result.rows_unmatched == 2


@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize(("on", "limit"), [("id", 4 << 20), ("id", None), ("_rowaddr", 8 << 20)])
def test_values_of_many_types(uri, version, on, limit):
    rows = 3000
    numbers(uri, rows, 1100, data_storage_version=version)
    rng = np.random.default_rng(1)
    values = pa.table(
        {
            "flag": [None if i % 5 == 0 else i % 2 == 0 for i in range(rows)],
            "words": [[f"w{j}" for j in range(i % 4)] for i in range(rows)],
            "point": [{"a": i, "b": [1.5] * (i % 3)} for i in range(rows)],
            "kind": pa.array([f"k{i % 9}" for i in range(rows)]).dictionary_encode(),
            "vector": pa.FixedSizeListArray.from_arrays(rng.random(rows * 300, np.float32), 300),
        }
    )
    keys = list(range(rows)) if on == "id" else addresses(uri, on)
    pennon.merge_columns(uri, shuffled(values.append_column(on, [keys])), on=on, memory_limit=limit)
    assert_same(lance.dataset(uri).to_table(values.column_names), values)


@pytest.mark.parametrize(("limit", "times"), [(64 << 20, 1), (16 << 20, 2), (2 << 20, 3)])
def test_values_are_written_as_seldom_as_memory_allows(uri, limit, times):
    """The source fits; or else the table's keys do; or else neither."""
    rows, width = 20_000, 256
    lance.write_dataset(pa.table({"id": np.arange(rows)}), uri, max_rows_per_file=7000)
    vectors = np.random.default_rng(2).random((rows + 100, width), np.float32)
    order = np.random.default_rng(3).permutation(rows + 100)

    def batches():
        reused = np.empty((100, width), np.float32)
        for ids in order.reshape(-1, 100):
            reused[:] = vectors[ids]
            yield {"id": pa.array(ids, mask=ids == 5), "v": reused}

    result = pennon.merge_columns(uri, batches(), on="id", memory_limit=limit)
    assert round(result.bytes_written / vectors.nbytes) == times
    assert (result.rows_updated, result.rows_unmatched) == (rows - 1, 101)
    stored = lance.dataset(uri).to_table()["v"].combine_chunks()
    assert stored.is_null().to_pylist() == [i == 5 for i in range(rows)]
    assert np.array_equal(stored.flatten(), np.delete(vectors[:rows], 5, 0).ravel())


def test_shuffled_rows_of_an_all_null_vector_column(uri):
    table = numbers(uri, 50_000, 12_000)
    table.add_columns(pa.field("vector", pa.list_(pa.float32(), 8)))
    ids = np.random.default_rng(2).choice(50_000, 10_000, replace=False)
    source = (
        {"id": some, "vector": np.outer(some, np.ones(8))} for some in np.array_split(ids, 200)
    )
    pennon.merge_columns(uri, source, on="id", overwrite=True, **SMALL)
    chosen = set(ids.tolist())
    assert judged(uri)["vector"] == [[i] * 8 if i in chosen else None for i in range(50_000)]


@pytest.mark.parametrize("on", ["id", "_rowid"])
@pytest.mark.parametrize("mode", ["reference", "ingest"])
def test_replacing_some_blobs(uri, outside, on, mode):
    expected = outside.table(uri, enable_stable_row_ids=True)
    given, read = outside.values(24, seed=1)
    ids = np.random.default_rng(0).choice(60, 24, replace=False)
    source = pa.table({on: ids, "image": lance.blob_array(given)})
    pennon.merge_columns(uri, source, on=on, overwrite=True, external_blob_mode=mode)
    for row, content in zip(ids, read, strict=True):
        expected[row] = content
    assert blobs.images(uri) == expected
    assert_no_orphans(uri)


def test_a_table_of_images_as_the_source(uri, outside, tmp_path):
    expected = outside.table(tmp_path / "source.lance")
    lance.write_dataset(shuffled(pa.table({"id": range(60)})), uri, max_rows_per_file=25)
    pennon.merge_columns(uri, tmp_path / "source.lance", on="id")
    assert blobs.images(uri) == [expected[i] for i in judged(uri, ["id"])["id"]]
    assert lance.dataset(uri).take_blobs("image", indices=[0, 1, 2])


def test_a_merge_into_a_table_of_images_reads_none(uri, tmp_path):
    images = lance.blob_array(noise(200, 50_000).to_pylist())
    schema = pa.schema([("id", pa.int64()), lance.blob_field("image")])
    lance.write_dataset(pa.table([pa.array(range(200)), images], schema=schema), uri)
    lance.write_dataset(
        shuffled(pa.table({"id": range(200), "y": range(200)})), tmp_path / "source"
    )
    result = pennon.merge_columns(uri, str(tmp_path / "source"), on="id")
    assert judged(uri, ["y"])["y"] == list(range(200))
    assert result.bytes_read + result.bytes_written < 200_000


def as_parquet(table, folder):
    for index, batch in enumerate(table.to_batches(30)):
        (folder / str(index)).mkdir()
        pq.write_table(pa.table(batch), folder / str(index) / "rows.parquet", row_group_size=7)
    return folder


@pytest.mark.parametrize(
    "form",
    [
        lambda table, _: table.to_pandas(),
        lambda table, _: table.to_reader(),
        lambda table, _: iter(table.to_batches(7)),
        lambda table, _: table.to_pydict(),
        lambda table, folder: lance.write_dataset(table, folder),
        lambda table, folder: pennon.write_dataset(table, folder),
        lambda table, folder: as_parquet(table, folder),
        lambda table, folder: table.to_pandas().sample(frac=1).to_parquet(folder / "0") or folder,
        lambda table, folder: as_parquet(table[:30], folder) / "0/rows.parquet",
    ],
)
def test_sources(uri, tmp_path, form):
    numbers(uri, 30)
    (tmp_path / "source").mkdir()
    source = pa.table({"id": range(100), "y": range(100, 200)})
    pennon.merge_columns(uri, form(source, tmp_path / "source"), on="id")
    assert list(judged(uri).items())[3:] == [("y", list(range(100, 130)))]


def test_a_folder_of_partitions(uri, tmp_path):
    numbers(uri, 4)
    source = pa.table({"id": range(4), "day": [7, 8, None, 7], "code": ["007", "1", "1", "2"]})
    pq.write_to_dataset(source, tmp_path / "a=b", ["day", "code"])
    pennon.merge_columns(uri, tmp_path / "a=b", on="id")
    assert_same(lance.dataset(uri).to_table(source.column_names), source)


def test_dataset_merge_gives_what_pylance_gives(uri, tmp_path):
    source = pd.DataFrame({"key": [5, 99, 1000, 0], "y": [1.5, 2.5, 3.5, None]})
    numbers(uri)
    ours, theirs = pennon.dataset(uri), numbers(tmp_path / "theirs")
    for table in (ours, theirs):
        table.merge(source, "id", "key")
    assert ours.version == theirs.version
    assert_same(lance.dataset(uri).to_table(), theirs.to_table())


@LIMITS
@pytest.mark.parametrize(
    ("on", "twice", "shown"),
    [
        ("id", 12_345, "id = 12345"),
        ("id", 99_999, "id = 99999"),
        ("text", "row 77", "text = 'row 77'"),
        ("_rowaddr", (1 << 32) + 5, "_rowaddr = 4294967301"),
        ("_rowoffset", 12_345, "_rowoffset = 12345"),
    ],
)
def test_a_key_that_occurs_twice(uri, on, twice, shown, limit):
    numbers(uri, 20_000, 7000).delete("id < 10")
    keys = [key for key in judged(uri).get(on) or addresses(uri, on) if key != twice]
    before = files_of(uri)
    source = pa.table({on: [twice, *keys, twice], "y": range(len(keys) + 2)})
    with pytest.raises(pennon.InvalidInputError, match=f"{shown} more than once"):
        pennon.merge_columns(uri, source.to_batches(500), on=on, read_version=2, **limit)
    assert files_of(uri) == before


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        ({"id": [1], "x": [1]}, {}, r"already has \[x\]; pass overwrite"),
        ({"id": [1], "x": [1], "y": [1]}, {"overwrite": True}, r"\[y\].*\[x\].*two calls"),
        ({"id": [1]}, {}, "only its keys"),
        ({"ID": [1], "y": [1]}, {}, "source.*'id'"),
        ({"id": [1], "y": [1]}, {"on": "ids"}, "on.*'ids'"),
        ({"id": [1], "y": [1]}, {"on": []}, "on must name"),
        ({"id": [1], "y": [1]}, {"right_on": ["a", "b"]}, "as many"),
        ({"id": [[1]], "y": [1]}, {}, "'id'"),
        ({"id": [1.5], "y": [1]}, {}, "'id'"),
        ({"id": [1], "y": [None]}, {}, "type of the new column 'y'"),
        ({"id": [1], "x": ["ten"]}, {"overwrite": True}, "'x'"),
        ({"_rowoffset": [1], "y": [1]}, {"on": "_rowoffset"}, "needs the read_version"),
        ({"_rowoffset": [100], "y": [1]}, {"on": "_rowoffset", "read_version": 1}, "100"),
        (
            {"_rowaddr": [9 << 32], "y": [1]},
            {"on": "_rowaddr"},
            "fragment 9, which the table lacks",
        ),
        ({"_rowaddr": [25], "y": [1]}, {"on": "_rowaddr"}, "fragment 0 has no row 25"),
        ({"_rowaddr": [-1], "y": [1]}, {"on": "_rowaddr"}, "_rowaddr"),
        ({"id": [1], "y": [1]}, {"batch_size": 5}, "no option 'batch_size'"),
        ({"id": [1], "y": [1]}, {"memory_limit": 5}, "memory_limit"),
        ("missing.parquet", {}, "there is no file"),
    ],
)
def test_mistakes_leave_nothing(uri, source, options, message):
    numbers(uri)
    before = files_of(uri)
    with pytest.raises(pennon.InvalidInputError, match=message):
        pennon.merge_columns(uri, source, **{"on": "id", **options})
    assert files_of(uri) == before


def test_a_time_of_day_matches_no_date(uri):
    lance.write_dataset(pa.table({"k": [date(2020, 1, 1)]}), uri)
    with pytest.raises(pennon.InvalidInputError, match="time of day"):
        pennon.merge_columns(uri, {"k": [datetime(2020, 1, 1, 5)], "y": [1]}, on="k")
    assert (
        pennon.merge_columns(uri, {"k": [datetime(2020, 1, 1)], "y": [1]}, on="k").rows_updated == 1
    )


def test_a_failing_driver_spares_another_with_its_id(uri):
    numbers(uri)

    def source():
        yield {"id": [1], "y": [1]}
        with pytest.raises(pennon.InvalidInputError, match="more than once"):
            pennon.merge_columns(uri, {"id": [1, 1], "y": [1, 1]}, on="id", job_id="job")
        yield {"id": [2], "y": [2]}

    assert pennon.merge_columns(uri, source(), on="id", job_id="job").rows_updated == 2
    assert_no_orphans(uri, ["job"])


def test_a_float_is_no_key(uri):
    lance.write_dataset(pa.table({"k": [1.0]}), uri)
    with pytest.raises(pennon.InvalidInputError, match=r"'k'.*cannot be a key"):
        pennon.merge_columns(uri, {"k": [1.0], "y": [1]}, on="k")


@pytest.mark.parametrize("job_id", [None, "labels"])
@pytest.mark.parametrize("error", [ZeroDivisionError, KeyboardInterrupt])
def test_a_failing_source_leaves_nothing(uri, outside, error, job_id):
    outside.table(uri)
    before = files_of(uri)

    def source():
        yield pa.record_batch(
            {"id": range(30), "image": lance.blob_array(outside.values(30, 1)[0])}
        )
        raise error

    with pytest.raises(error):
        pennon.merge_columns(uri, source(), on="id", overwrite=True, job_id=job_id, **SMALL)
    if job_id:
        assert pennon.list_jobs(uri)[0].bytes_held == 0
        pennon.abort_job(uri, job_id)
    assert files_of(uri) == before


def test_nothing_matches(uri):
    numbers(uri)
    result = pennon.merge_columns(uri, {"id": [500], "x": [1]}, on="id", overwrite=True)
    assert (result.version, result.rows_unmatched) == (1, 1)
    empty = pa.table({"id": [1], "y": [1.5]})[:0]
    assert pennon.merge_columns(uri, empty, on="id").version == 2
    assert judged(uri)["y"] == [None] * 100
    assert_no_orphans(uri)


@pytest.mark.parametrize("on", ["id", "_rowaddr"])
def test_a_dry_run(uri, on):
    numbers(uri).delete("id = 2")
    before = files_of(uri)
    result = pennon.merge_columns(uri, {on: [1, 2, 3, None], "y": range(4)}, on=on, dry_run=True)
    assert (result.rows_updated, result.rows_unmatched, result.fragments_written) == (2, 2, 1)
    assert files_of(uri) == before


def test_a_merge_that_another_driver_overtakes_is_a_replay(uri):
    numbers(uri)
    job = {"on": "id", "job_id": "labels"}

    def source():
        yield pa.record_batch({"id": [1], "y": [5]})
        pennon.merge_columns(uri, {"id": [1, 2], "y": [5, 6]}, **job)
        yield pa.record_batch({"id": [2], "y": [6]})

    assert pennon.merge_columns(uri, source(), **job).replayed
    assert judged(uri)["y"][:4] == [None, 5, 6, None]
    assert_no_orphans(uri, ["labels"])


def test_a_merge_with_an_id_commits_once(uri):
    numbers(uri)
    first = pennon.merge_columns(uri, {"id": [1], "y": [5]}, on="id", job_id="labels")
    again = pennon.merge_columns(uri, {"id": [1], "y": [5]}, on="id", job_id="labels")
    assert (first.replayed, again.replayed, again.version, again.rows_updated) == (
        False,
        True,
        2,
        1,
    )
    with pytest.raises(pennon.InvalidInputError, match="other values"):
        pennon.merge_columns(uri, {"id": [1], "y": [6]}, on="id", job_id="labels")
    assert by_id(uri, "y")[1] == 5
    assert_no_orphans(uri, ["labels"])


def test_it_aligns_again_by_itself(uri):
    numbers(uri)
    rivals = [
        lambda: append(uri),
        lambda: lance.dataset(uri).update({"x": "0"}, "id = 5"),
        lambda: compact(uri),
    ]

    rounds = {0}

    def progress(now):
        if rivals and now.fragments_total == now.fragments_done not in rounds:
            rounds.add(now.fragments_done)
            rivals.pop()()

    source = {"id": range(110), "y": range(110)}
    result = pennon.merge_columns(uri, source, on="id", progress=progress)
    assert by_id(uri, "y") == {i: i if i < 100 else None for i in range(110)}
    assert (result.rows_pending, result.rows_unmatched, rivals) == (10, 10, [])
    assert_no_orphans(uri)


def test_an_indexed_key_keeps_its_file_and_its_index(uri):
    numbers(uri).create_scalar_index("id", "BTREE")
    files = fragment_files(uri)
    result = pennon.merge_columns(uri, {"id": range(100), "x": range(100)}, on="id", overwrite=True)
    assert [each[0][0] for each in fragment_files(uri)] == [each[0][0] for each in files]
    assert lance.dataset(uri).stats.index_stats("id_idx")["num_unindexed_rows"] == 0
    assert (result.indices_pruned, judged(uri, ["x"], filter="id = 42")) == ({}, {"x": [42]})


def test_requests_grow_with_bytes(bucket):
    counts = []
    with Proxy(bucket) as proxy:
        for rows in (1000, 100_000):
            uri = f"{bucket.uri}{rows}"
            numbers(uri, rows, rows // 4, storage_options=bucket.storage_options)
            source = shuffled(pa.table({"id": range(rows), "y": range(rows)}))
            proxy.requests.clear()
            pennon.merge_columns(uri, source, on="id", storage_options=proxy.storage_options)
            counts.append(len(proxy.requests))
            merged = lance.dataset(uri, storage_options=bucket.storage_options).to_table()
            assert merged["y"].equals(merged["id"])
    assert counts[1] < counts[0] + 40
    assert not [key for key in bucket.objects() if "_pennon" in key]
