"""What becomes of single rows: filters, corrections, failures, duplicates, and every type."""

import asyncio
import datetime
import decimal

import lance
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest

import pennon
from support import blobs
from support.pipeline import WAYS, Pipeline
from support.rivals import by_id, compact, rewrite
from support.tables import VERSIONS, numbers


def counts(uri, name="y", computed=None):
    return {kind: rows for kind, rows in pennon.status(uri, computed)[name].items() if rows}


def doubled(seen, version="1", **options):
    def double(batch):
        seen.extend(batch["x"].to_pylist())
        return pc.multiply(batch["x"], 2)

    return [pennon.Computed("y", double, read_columns=["x"], version=version, **options)]


@pytest.mark.parametrize("mode", ["columns", "rows"])
@pytest.mark.parametrize("sql", [False, True])
def test_rows_outside_the_filter_are_null_also_those_that_leave_it(uri, sql, mode):
    numbers(uri)
    inside = "text LIKE 'row 1%'"
    y = [pennon.Computed("y", "x * 2", filter=inside)] if sql else doubled([], filter=inside)
    assert pennon.refresh(uri, y, write_mode=mode)["y"].rows_computed == 11
    rewrite(uri, "text", {1: "gone"})
    rewrite(uri, "text", {2: "row 1 now"})
    assert counts(uri) == {"fresh": 98, "new": 1, "input_changed": 1, "stale": 2}
    result = pennon.refresh(uri, y, write_mode=mode)["y"]
    assert (result.rows_computed, result.rows_updated) == (1, 2)
    assert by_id(uri, "y") == {i: 20 * i if i == 2 or 10 <= i < 20 else None for i in range(100)}
    assert counts(uri) == {"fresh": 100}


@pytest.mark.parametrize("way", WAYS)
def test_a_correction_stands_until_the_inputs_change(uri, way):
    table = Pipeline(uri).create(100, 50)
    table.refresh()
    table.edit(way, "label", {3: "mine", 4: "mine"})
    table.edit(way, "label", {5: None})
    assert counts(uri, "label") == {"fresh": 97, "edited": 3, "stale": 1}
    assert table.refresh() == (0, 1)
    table.compact()
    table.edit(way, "text", {4: "new"})
    assert table.refresh() == (1, 1)
    table.assert_right({3: "mine"})
    assert counts(uri, "label") == {"fresh": 99, "edited": 1}
    assert table.refresh(force=["label"], filter="id < 10") == (0, 10)
    table.assert_right()


def test_corrections_through_a_new_version_and_on_edit(uri):
    numbers(uri)
    pennon.refresh(uri, doubled([]))
    rewrite(uri, "y", {3: -1})
    assert counts(uri, computed=doubled([], "2")) == {
        "definition_changed": 99,
        "edited": 1,
        "stale": 99,
    }
    pennon.refresh(uri, doubled(seen := [], "2"))
    assert (len(seen), by_id(uri, "y")[3]) == (99, -1)
    pennon.refresh(uri, doubled(seen := [], "2", on_edit="recompute"))
    assert (seen, by_id(uri, "y")[3]) == ([30], 60)


def test_an_upsert_that_supplies_the_output_is_not_taken_for_fresh(uri):
    numbers(uri)
    pennon.refresh(uri, doubled([]))
    rows = pa.table({"id": [3, 200], "x": [1, 2], "y": [-1, -1]})
    upsert = lance.dataset(uri).merge_insert("id").when_matched_update_all()
    upsert.when_not_matched_insert_all().execute(rows)
    pennon.refresh(uri, doubled(seen := []))
    assert (sorted(seen), by_id(uri, "y")[3], by_id(uri, "y")[200]) == ([1, 2], 2, 4)


def test_sql_is_always_recomputed_and_needs_no_stamp(uri):
    numbers(uri)
    pennon.refresh(uri, [pennon.Computed(["a", "b"], {"b": "upper(text)", "a": "x + 1"})])
    assert lance.dataset(uri).schema.names == ["id", "x", "text", "a", "b"]
    rewrite(uri, "a", {3: -1})
    rewrite(uri, "x", {60: 0})
    assert pennon.refresh(uri)["b"].rows_updated == 2
    assert by_id(uri, "a") == {i: 10 * i + 1 for i in range(100)} | {60: 1}


@pytest.mark.parametrize("mode", ["columns", "rows"])
@pytest.mark.parametrize("typed", [False, True])
def test_failed_rows_are_null_and_wait_for_a_reason(uri, typed, mode):
    numbers(uri, enable_stable_row_ids=True)
    bad, seen = {0, 70, 500}, []

    def halve(x):
        seen.append(x)
        return x // 2 if x not in bad else 1 / 0

    schema = pa.schema([("y", pa.int64())]) if typed else None
    y = [
        pennon.Computed(
            "y", pennon.per_row(halve), version="1", on_error="skip", output_schema=schema
        )
    ]
    result = pennon.refresh(uri, y, write_mode=mode)["y"]
    assert (result.rows_updated, sorted(result.errors["_rowid"].to_pylist())) == (97, [0, 7, 50])
    failed = pennon.status(uri).rows("y").read_all()
    assert failed["_rowaddr"].sort() == result.errors["_rowaddr"].sort()
    assert set(failed["_status"].to_pylist()) == {"failed"}
    assert counts(uri) == {"fresh": 97, "failed": 3}

    def again(**options):
        seen.clear()
        pennon.refresh(uri, y, write_mode=mode, **options)
        return sorted(seen)

    assert again() == []
    lance.dataset(uri).update({"x": "500"}, "id = 1")
    lance.dataset(uri).update({"x": "8"}, "id = 7")
    assert (again(), by_id(uri, "y")[1], by_id(uri, "y")[7]) == ([8, 500], None, 4)
    bad.remove(500)
    assert (again(retry_failed=True), counts(uri)) == ([0, 500, 500], {"fresh": 99, "failed": 1})


@pytest.mark.parametrize("form", ["batches", "rows", "async"])
def test_equal_inputs_share_one_call(uri, form):
    pennon.write_dataset({"id": range(3000), "k": np.arange(3000) % 37}, uri, max_rows_per_file=700)
    seen = []

    def of_row(k):
        seen.append(k)
        return 100 // (k - 5)

    async def later(k):
        await asyncio.sleep(0.001)
        return of_row(k)

    transform = {
        "batches": lambda batch: [of_row(k) for k in batch["k"].to_pylist()],
        "rows": pennon.per_row(of_row),
        "async": pennon.per_row(later),
    }[form]
    options = {"deduplicate": True, "on_error": "skip", "concurrency": 4, "batch_size": 100}
    y = pennon.Computed("y", transform, read_columns=["k"], version="1", **options)
    result = pennon.refresh(uri, [y])["y"]
    assert result.rows_computed == 37
    assert result.rows_failed == 81
    assert form == "batches" or len(seen) == 37
    expected = {i: None if i % 37 == 5 else 100 // (i % 37 - 5) for i in range(3000)}
    assert (by_id(uri, "y"), counts(uri)) == (expected, {"fresh": 2919, "failed": 81})


def test_a_small_column_stands_in_for_a_large_one(uri):
    videos = [blobs.content(i, 100_000) for i in range(40)]
    schema = pa.schema([("id", pa.int64()), ("sha", pa.string()), pennon.blob_field("video")])
    rows = {"id": range(40), "sha": list(map(str, range(40))), "video": pennon.blob_array(videos)}
    pennon.write_dataset(rows, uri, schema=schema, max_rows_per_file=20)
    size = pennon.per_row(lambda video: len(video))
    y = [pennon.Computed("y", size, version="1", track={"video": "sha"})]
    pennon.refresh(uri, y)
    changed = pa.table({"id": [3], "sha": ["new"], "video": pennon.blob_array([b"abc"])})
    pennon.merge_columns(uri, changed, on="id", overwrite=True)
    result = pennon.refresh(uri, y)["y"]
    assert (result.rows_computed, by_id(uri, "y")[3]) == (1, 3)
    assert result.bytes_read < 200_000


@pytest.mark.parametrize("mode", ["columns", "rows"])
@pytest.mark.parametrize("kind", blobs.KINDS)
def test_blobs_as_inputs_and_outputs(uri, outside, kind, mode):
    images = outside.table(uri, enable_stable_row_ids=True)
    made = {}

    def thumbnail(image):
        seed = 7000 + len(image or b"")
        given, made[image] = outside.value(kind, seed)
        return {"small": lance.blob_array([given])}

    small = pennon.Computed(
        "small",
        lambda batch: thumbnail(batch["image"][0].as_py()),
        read_columns=["image"],
        version="1",
        batch_size=1,
        output_schema=pa.schema([blobs.field("small")]),
    )
    pennon.refresh(uri, [small], write_mode=mode)
    compact(uri, pennon)
    pennon.update_columns(uri, transform={"id": "id"}, filter="id % 2 = 0", write_mode="rows")
    assert counts(uri, "small") == {"fresh": 60}
    new = pa.table({"id": [3], "image": pennon.blob_array([b"other"])})
    pennon.merge_columns(uri, new, on="id", overwrite=True)
    assert pennon.refresh(uri, [small], write_mode=mode)["small"].rows_computed == 1
    images[3] = b"other"
    order = lance.dataset(uri).to_table(["id"])["id"].to_pylist()
    assert blobs.images(uri) == [images[i] for i in order]
    assert blobs.images(uri, "small") == [made[images[i]] for i in order]


VALUES = {
    "bool": pa.array([True, False, None]),
    "float16": pa.array(np.array([1.5, np.nan, -0.0], "float16")),
    "decimal": pa.array([decimal.Decimal("1.50"), None, decimal.Decimal("-2.25")]),
    "zoned": pa.array(
        [datetime.datetime(2020, 1, 1), None, None], pa.timestamp("ms", "Asia/Tokyo")
    ),
    "binary": pa.array([b"", None, b"\0"], pa.large_binary()),
    "dictionary": pa.array(["a", None, "b"]).dictionary_encode(),
    "list": pa.array([[1, None], [], None], pa.list_(pa.int16())),
    "vector": pa.array([[1.0, 2.0], None, [None, 3.0]], pa.list_(pa.float32(), 2)),
    "struct": pa.array([{"a": 1, "b": ["x"]}, {"a": None, "b": None}, {"a": 2, "b": []}]),
    "structs": pa.array([[{"a": 1}, {"a": None}], None, []]),
    "json": pa.array(['{ "b": 1.0, "a": [1,  2] }', None, "null"], pa.json_()),
    "tensor": pa.FixedShapeTensorArray.from_numpy_ndarray(np.ones((3, 2, 2), "float32")),
}


@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize("kind", VALUES)
def test_every_type_stays_fresh_however_it_is_stored_again(uri, kind, version):
    numbers(uri, 30, 10, data_storage_version=version)

    def pick(batch):
        return VALUES[kind].take(pa.array(batch["id"].to_numpy() % 3))

    computed = [
        pennon.Computed("y", pick, read_columns=["id"], version="1", filter="x != 50"),
        pennon.Computed("z", lambda batch: batch["y"], read_columns=["y"], version="1"),
    ]
    if (kind, version) == ("struct", "2.0"):
        with pytest.raises(pennon.InvalidInputError, match="cannot store a null struct"):
            pennon.refresh(uri, computed)
        return
    pennon.refresh(uri, computed)
    lance.dataset(uri).update({"x": "50"}, "id = 6")
    compact(uri)
    assert counts(uri) == {"fresh": 29, "input_changed": 1, "stale": 1}
    assert counts(uri, "z") == {"fresh": 30}
    assert [each.rows_computed for each in pennon.refresh(uri, computed).values()] == [0, 1]
    pennon.update_columns(uri, transform={"text": "''"}, write_mode="rows")
    assert counts(uri) == counts(uri, "z") == {"fresh": 30}


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (pa.array([[None, None]], pa.list_(pa.float64())), pa.array([[0.0, 0.0]])),
        (pa.array([1], pa.timestamp("s")), pa.array([1], pa.timestamp("ms"))),
        (pa.array([1], pa.timestamp("s", "UTC")), pa.array([1], pa.timestamp("s", "Asia/Tokyo"))),
        (pa.array(["é"]), pa.array(["é".encode()])),
        (pa.array([{"a": 1, "b": 2}]), pa.array([{"b": 1, "a": 2}])),
    ],
    ids=["nulls", "unit", "zone", "text", "names"],
)
def test_the_same_bytes_with_another_meaning_are_another_input(uri, before, after):
    pennon.write_dataset({"id": [0], "x": before}, uri)
    y = [pennon.Computed("y", pennon.per_row(lambda x: repr(x)), version="1")]
    pennon.refresh(uri, y)
    rows = lance.dataset(uri).to_table().set_column(1, "x", after)
    lance.write_dataset(rows, uri, mode="overwrite")
    pennon.refresh(uri, y)
    assert by_id(uri, "y") == {0: repr(after[0].as_py())}


def test_swapping_the_names_of_two_fields_breaks_the_seals(uri):
    pennon.write_dataset({"id": [0], "p": [{"a": 1, "b": 2}]}, uri)
    y = [pennon.Computed("y", pennon.per_row(lambda p: p["a"]), version="1")]
    pennon.refresh(uri, y)
    for old, new in ("at", "ba", "tb"):
        lance.dataset(uri).alter_columns({"path": f"p.{old}", "name": new})
    pennon.refresh(uri, y)
    assert by_id(uri, "y") == {0: 2}


def test_rows_with_equal_stand_ins_share_no_call(uri):
    pennon.write_dataset({"id": range(4), "x": [1, 2, 3, 3], "sha": [None, None, "a", "a"]}, uri)
    pennon.refresh(uri, doubled(seen := [], track={"x": "sha"}, deduplicate=True))
    assert (seen, by_id(uri, "y")) == ([1, 2, 3], {0: 2, 1: 4, 2: 6, 3: 6})
