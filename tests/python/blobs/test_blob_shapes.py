"""Blob columns of every shape, through an update, a deletion and both engines' compactions."""

from datetime import timedelta

import lance
import pyarrow as pa
import pytest

import pennon
from support.blobs import field, images
from support.tables import judged

ROWS = 24
EVEN = list(range(0, 2 * ROWS, 2))


def pairs(blobs):
    return pa.ListArray.from_arrays(
        range(0, len(blobs) + 1, 2), blobs, type=pa.list_(field("item"))
    )


def in_struct(*arrays):
    fields = [field("a"), field("b")][: len(arrays)]
    return pa.StructArray.from_arrays(arrays, fields=fields)


def pairs_of_structs(blobs):
    return pa.ListArray.from_arrays(range(0, len(blobs) + 1, 2), in_struct(blobs))


def large_pairs(blobs):
    kind = pa.large_list(field("item"))
    return pa.LargeListArray.from_arrays(range(0, len(blobs) + 1, 2), blobs, type=kind)


# From two blobs for each row to the column, and from a row's two to what it reads as.
SHAPES = {
    "list": (pairs, lambda a, b: [a, b]),
    "large_list": (large_pairs, lambda a, b: [a, b]),
    "list of structs": (pairs_of_structs, lambda a, b: [{"a": a}, {"a": b}]),
    "struct of two": (
        lambda x: in_struct(x.take(EVEN), x[1:].take(EVEN)),
        lambda a, b: {"a": a, "b": b},
    ),
}


def compact_and_check(uri, expected, column="image"):
    assert images(uri, column) == images(uri, column, pennon) == expected
    compacted = pennon.dataset(uri)
    version = compacted.version
    assert compacted.optimize.compact_files().fragments_added == 1
    assert images(uri, column) == expected
    lance.dataset(uri, version).restore()
    assert lance.dataset(uri).optimize.compact_files().fragments_added == 1
    pennon.dataset(uri).cleanup_old_versions(timedelta(0))
    assert images(uri, column, pennon) == expected


@pytest.mark.parametrize("shape", SHAPES)
def test_nested_targets(uri, outside, shape):
    make, as_read = SHAPES[shape]
    (old, old_read), (new, new_read) = (outside.values(2 * ROWS, seed) for seed in (0, 1))
    data = pa.table({"id": range(ROWS), "image": make(lance.blob_array(old))})
    pennon.write_dataset(data, uri, max_rows_per_file=10, initial_bases=[outside.base()])
    lance.dataset(uri).delete("id % 5 = 0")
    values = make(lance.blob_array(new))
    pennon.update_columns(
        uri,
        transform=lambda batch: {"image": values[batch["id"][0].as_py() :][:1]},
        columns=["image"],
        filter="id % 3 = 0",
        batch_size=1,
    )
    rows = [(old_read if i % 3 else new_read)[2 * i : 2 * i + 2] for i in range(ROWS) if i % 5]
    compact_and_check(uri, [as_read(*row) for row in rows])


@pytest.mark.parametrize("parts", [2, 4])
def test_a_column_without_nulls_in_either_of_lances_shapes(uri, outside, parts):
    storage = pa.struct(list(field().type.storage_type)[:parts])
    marks = {**field().metadata, b"ARROW:extension:name": b"lance.blob.v2"}
    schema = pa.schema([("id", pa.int64()), pa.field("image", storage, False, marks)])
    _, read = outside.values(ROWS, kinds=["inline", "packed", "dedicated", "empty"])
    data = pa.table(
        [range(ROWS), pa.array([{"data": each} for each in read], storage)], schema=schema
    )
    lance.write_dataset(data, uri, max_rows_per_file=10)
    lance.dataset(uri).delete("id % 5 = 0")
    with pytest.raises(pennon.InvalidInputError, match=r"'image'.*null"):
        pennon.update_columns(
            uri, transform=lambda b: {"image": [None] * len(b)}, columns=["image"]
        )
    pennon.update_columns(uri, transform={"image": "CAST('new' AS BINARY)"}, filter="id = 1")
    pennon.write_dataset({"id": [99], "image": [b"last"]}, uri, mode="append")
    assert lance.dataset(uri).schema == lance.dataset(uri, 1).schema
    compact_and_check(uri, [b"new", *(read[i] for i in range(2, ROWS) if i % 5), b"last"])


def test_a_column_that_starts_as_null_and_is_renamed(uri, outside):
    outside.table(uri, rows=ROWS, per_fragment=10)
    table = pennon.dataset(uri)
    table.add_columns(field("late"))
    assert table.take_blobs("late", indices=[0]) == [None]
    table.alter_columns({"path": "late", "name": "thumbnail"})
    given, read = outside.values(4, seed=1, kinds=["packed", "dedicated", "external", "inline"])
    pennon.update_columns(
        uri, transform=lambda b: {"thumbnail": given}, columns=["thumbnail"], filter="id < 4"
    )
    compact_and_check(uri, read + [None] * (ROWS - 4), "thumbnail")


def test_sql_cannot_pass_a_description_off_as_a_blob(uri, outside):
    outside.table(uri, rows=6)
    pennon.dataset(uri).add_columns(field("other"))
    with pytest.raises(pennon.InvalidInputError, match="all_binary"):
        pennon.update_columns(uri, transform={"other": "image"})
    pennon.add_columns(uri, transform={"size": "image.size"})
    assert judged(uri)["size"] == [each and each["size"] for each in judged(uri)["image"]]
