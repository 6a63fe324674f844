"""Updates and merges that move the changed rows, in the place of rewriting their columns."""

import lance
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest

import pennon
from support import blobs, incrementing
from support.rivals import append, assert_no_orphans, by_id, compact, rewrite
from support.tables import VERSIONS, judged, noise, numbers

ROWS, WIDTH = 20_000, 64


def vectors(values):
    return pa.FixedSizeListArray.from_arrays(pa.array(values.ravel(), pa.float32()), WIDTH)


@pytest.mark.parametrize("stable", [False, True])
@pytest.mark.parametrize("job", ["update", "merge", "refresh"])
def test_ten_vectors_cost_little_and_every_index_stays_truthful(uri, job, stable):
    values = np.random.default_rng(0).random((ROWS, WIDTH))
    rows = pa.table({"id": range(ROWS), "key": range(ROWS), "v": vectors(values)})
    lance.write_dataset(rows, uri, max_rows_per_file=5000, enable_stable_row_ids=stable)
    ids = np.arange(7, ROWS, ROWS // 10)

    def far_away(batch):
        return {"v": vectors(np.repeat(batch["key"].to_numpy(), WIDTH) + 50.0)}

    if job == "refresh":
        computed = [pennon.Computed("v", far_away, read_columns=["key"], version="1")]
        pennon.refresh(uri, computed, keep_values=["v"])
        pennon.update_columns(uri, transform={"key": "key + 1"}, filter="id % 2000 = 7")
    table = lance.dataset(uri)
    table.create_index("v", "IVF_FLAT", num_partitions=2, name="near")
    table.create_scalar_index("id", "BTREE", name="ids")
    row_ids = by_id(uri, "_rowid")
    if job == "refresh":
        result = pennon.refresh(uri, computed)["v"]
    elif job == "update":
        options = {"columns": ["v"], "filter": "id % 2000 = 7", "write_mode": "auto"}
        result = pennon.update_columns(uri, transform=far_away, **options)
    else:
        source = pa.table({"id": ids} | far_away(pa.table({"key": ids})))
        result = pennon.merge_columns(uri, source, on="id", overwrite=True, write_mode="auto")
    assert (result.rows_updated, result.rows_moved, result.indices_pruned) == (10, 10, {})
    assert job == "merge" or result.bytes_written < 50_000

    def nearest(query, **options):
        found = table.to_table(["id"], nearest={"column": "v", "q": query, "k": 2}, **options)
        return found["id"].to_pylist()

    for _ in range(2):
        table = lance.dataset(uri)
        assert nearest(values[8], fast_search=True)[0] == 8
        assert 7 not in nearest(values[7]) + nearest(values[7], fast_search=True)
        assert nearest(np.full(WIDTH, 57.0)).count(7) == 1
        assert sorted(judged(uri, ["id"], filter="id >= 6 AND id <= 8")["id"]) == [6, 7, 8]
        assert not stable or by_id(uri, "_rowid") == row_ids
        assert table.stats.index_stats("near")["num_indexed_rows"] >= ROWS - 10
        table.optimize.optimize_indices()
        table.optimize.compact_files()


@pytest.mark.parametrize("stable", [False, True])
@pytest.mark.parametrize("version", VERSIONS)
def test_moved_rows_keep_all_else(uri, version, stable):
    table = numbers(uri, data_storage_version=version, enable_stable_row_ids=stable)
    table.delete("id % 10 = 1")
    table.add_columns(pa.field("empty", pa.int8()))
    table.create_scalar_index("x", "BTREE")
    table.create_scalar_index("text", "BITMAP")
    before = by_id(uri, "text")
    chosen = "id < 25 OR id % 7 = 0"
    dry = pennon.update_columns(
        uri, transform={"x": "-x"}, filter=chosen, write_mode="rows", dry_run=True
    )
    result = pennon.update_columns(uri, transform={"x": "-x"}, filter=chosen, write_mode="rows")
    moved = [i for i in before if i < 25 or i % 7 == 0]
    assert result.rows_moved == dry.rows_moved == len(moved)
    assert [each.fragment_id for each in lance.dataset(uri).get_fragments()] == [1, 2, 3, 4]
    assert by_id(uri, "x") == {i: -10 * i if i in moved else 10 * i for i in before}
    assert by_id(uri, "text") == before
    assert (judged(uri, filter="x = 70")["id"], judged(uri, filter="text = 'row 7'")["id"]) == (
        [],
        [7],
    )
    if stable:
        assert by_id(uri, "_row_created_at_version") == dict.fromkeys(before, 1)
        updated = by_id(uri, "_row_last_updated_at_version")
        assert sorted(i for i in before if updated[i] == result.version) == moved
    assert_no_orphans(uri)


def test_auto_decides_for_each_fragment_and_counts_blobs(uri, tmp_path):
    xs = np.random.default_rng(0).integers(0, 2**62, 40_000)
    pennon.write_dataset({"id": range(40_000), "x": xs}, uri, max_rows_per_file=20_000)
    result = pennon.update_columns(
        uri, transform={"x": "0"}, filter="id <= 20000", write_mode="auto"
    )
    assert (result.rows_updated, result.rows_moved) == (20_001, 1)
    assert by_id(uri, "x") == {i: xs[i] * (i > 20_000) for i in range(40_000)}

    heavy = tmp_path / "heavy.lance"
    schema = pa.schema([("id", pa.int64()), ("x", pa.int64()), pennon.blob_field("image")])
    images = pennon.blob_array([bytes(5000)] * 8000)
    pennon.write_dataset({"id": range(8000), "x": xs[:8000], "image": images}, heavy, schema=schema)
    options = {"transform": {"x": "0"}, "filter": "id % 1000 = 0", "write_mode": "auto"}
    assert pennon.update_columns(heavy, **options).rows_moved == 0


@pytest.mark.parametrize(
    ("share", "other_bytes", "moves"),
    [(5, 0, True), (3, 0, False), (6, 100, False), (20, 100, True)],
)
def test_auto_moves_more_rows_where_the_other_columns_are_small(uri, share, other_bytes, moves):
    values = np.random.default_rng(0).random((ROWS, WIDTH), np.float32)
    rows = {"id": range(ROWS), "v": vectors(values), "other": noise(ROWS, other_bytes)}
    pennon.write_dataset(rows, uri)
    changed = ROWS // share
    source = {"id": range(changed), "v": vectors(-values[:changed])}
    result = pennon.merge_columns(uri, source, on="id", overwrite=True, write_mode="auto")
    assert result.rows_moved == changed * moves
    values[:changed] *= -1
    assert lance.dataset(uri).to_table().sort_by("id")["v"].combine_chunks() == vectors(values)


def test_blobs_move_with_their_rows_and_outlive_their_old_files(uri, outside):
    images = outside.table(uri)
    pennon.update_columns(uri, transform={"id": "id"}, filter="id < 30", write_mode="rows")
    pennon.dataset(uri).cleanup_old_versions(retain_versions=1, delete_unverified=True)
    assert blobs.images(uri) == images[30:] + images[:30]


@pytest.mark.parametrize("rival", ["delete", "rewrite", "add", "append", "compact"])
def test_other_writers_meanwhile(uri, rival):
    numbers(uri)
    event = {
        "delete": lambda: lance.dataset(uri).delete("id = 2"),
        "rewrite": lambda: rewrite(uri, "text", {2: "new"}),
        "add": lambda: lance.dataset(uri).add_columns({"more": "id"}),
        "append": lambda: append(uri),
        "compact": lambda: compact(uri),
    }[rival]
    transform = incrementing.Increment(meanwhile=(98, event))
    incrementing.call(uri, transform, filter="id % 2 = 0", write_mode="rows")
    expected = {
        i: 10 * i + (i % 2 == 0 and i < 100) for i in range(110 if rival == "append" else 100)
    }
    assert by_id(uri, "x") == {i: x for i, x in expected.items() if (rival, i) != ("delete", 2)}
    assert rival != "rewrite" or by_id(uri, "text")[2] == "new"
    assert rival != "add" or by_id(uri, "more") == {i: i for i in range(100)}
    assert_no_orphans(uri, ["job"])


@pytest.mark.parametrize("modes", [("rows", "rows"), ("rows", "columns"), ("columns", "rows")])
def test_a_job_resumes_in_any_mode(uri, modes):
    numbers(uri)
    incrementing.crash(uri, 60, write_mode=modes[0])
    assert incrementing.resume(uri, write_mode=modes[1])[1] == list(range(60, 100))
    assert incrementing.resume(uri, write_mode=modes[1])[0].replayed
    incrementing.assert_incremented(uri)
    assert_no_orphans(uri, ["job"])


def test_a_writer_that_began_earlier_cannot_bring_a_moved_row_back(uri):
    stale = numbers(uri)
    pennon.update_columns(uri, transform={"x": "-1"}, filter="id = 3", write_mode="rows")
    stale.update({"text": "'late'"}, "id IN (3, 4)")
    assert judged(uri, ["x", "text"], filter="id = 3") == {"x": [-1], "text": ["late"]}


def test_new_columns_never_move_rows(uri):
    numbers(uri)
    with pytest.raises(pennon.InvalidInputError, match="write_mode is for columns that exist"):
        pennon.add_columns(uri, transform=lambda b: {"y": pc.negate(b["x"])}, write_mode="rows")
    with pytest.raises(pennon.InvalidInputError, match="write_mode is for columns that exist"):
        pennon.merge_columns(uri, {"id": [1], "y": [1]}, on="id", write_mode="auto")
    assert_no_orphans(uri)
