"""Tables whose files are of several formats, and files that pylance joined by binary copy."""

import itertools
from datetime import timedelta

import lance
import pyarrow as pa
import pytest

import pennon
from support.arrays import NESTED, POINT, VECTORS, make_array, seeded, types_of
from support.blobs import content, images
from support.tables import VERSIONS, assert_same, judged, unsliced

LEGACY = pa.field("image", pa.large_binary(), metadata={"lance-encoding:blob": "true"})
# In format 2.2 the last goes into a sidecar.
BLOBS = [b"small", None, b"", content(0, 70_000)]
PAIRS = list(itertools.permutations(VERSIONS, 2))


def mixed_blobs(uri, formats, nested=False):
    """A fragment of `BLOBS` in each format. pylance makes those of 2.2 Blob v2."""
    values, field = pa.array(BLOBS, pa.large_binary()), LEGACY
    if nested:
        values = pa.StructArray.from_arrays([values], fields=[LEGACY])
        field = pa.field("frame", values.type)
    schema = pa.schema([("id", pa.int64()), field])
    for i, version in enumerate(formats):
        rows = pa.table([range(4 * i, 4 * i + 4), values], schema=schema)
        lance.write_dataset(rows, uri, mode="append", data_storage_version=version)
    return "frame.image" if nested else "image"


@pytest.mark.parametrize("nested", [False, True])
@pytest.mark.parametrize("formats", PAIRS, ids="+".join)
def test_blobs_of_two_formats_read_as_in_pylance(uri, formats, nested):
    column = mixed_blobs(uri, formats, nested)
    ours, theirs = pennon.dataset(uri), lance.dataset(uri)
    ours.validate()
    assert ours.to_table().to_pylist() == theirs.to_table().to_pylist()
    assert ours.count_rows(f"{column}.size = 5") == 2
    assert images(uri, column, pennon) == BLOBS * 2
    rows = [7, 0, 3, 5, 1, 2, 6, 4]
    expected = [BLOBS[row % 4] for row in rows]
    assert [file and file.read() for file in ours.take_blobs(column, indices=rows)] == expected
    assert [data for _, data in ours.read_blobs(column, indices=rows)] == expected


@pytest.mark.parametrize("formats", PAIRS, ids="+".join)
def test_blobs_of_two_formats_are_updated_and_compacted(uri, formats):
    mixed_blobs(uri, formats)
    pennon.add_columns(
        uri,
        transform=lambda b: {"size": [len(each or b"") for each in b["image"].to_pylist()]},
        read_columns=["image"],
    )
    assert judged(uri)["size"] == [5, 0, 0, 70_000] * 2
    pennon.update_columns(uri, transform={"image": "CAST('new' AS BINARY)"}, filter="id = 0")
    expected = [b"new", *BLOBS[1:], *BLOBS]
    assert images(uri) == expected
    assert pennon.dataset(uri).optimize.compact_files().fragments_added == 1
    pennon.write_dataset({"id": [8], "image": [b"ours"]}, uri, mode="append")
    pennon.dataset(uri).cleanup_old_versions(timedelta(0))
    assert images(uri) == [*expected, b"ours"]

    lance.dataset(uri).insert(pa.table({"image": [b"theirs"]}, pa.schema([LEGACY])))
    assert lance.dataset(uri).optimize.compact_files().fragments_added == 1
    assert images(uri) == images(uri, engine=pennon) == [*expected, b"ours", b"theirs"]


@pytest.mark.parametrize("formats", PAIRS, ids="+".join)
def test_a_null_blob_is_seen_in_every_format(uri, formats):
    mixed_blobs(uri, formats)
    lance.dataset(uri).delete("id = 1")
    with pytest.raises(pennon.InvalidInputError, match=r"'image'.*null"):
        pennon.dataset(uri).alter_columns({"path": "image", "nullable": False})


@pytest.mark.parametrize("formats", PAIRS, ids="+".join)
def test_every_type_is_read_updated_and_compacted_across_formats(uri, formats):
    kinds = [kind for kind in types_of("2.0") if "dictionary" not in str(kind)]
    rng = seeded(formats)
    for i, version in enumerate(formats):
        columns = {f"c{j}": make_array(rng, k, 40, version="2.0") for j, k in enumerate(kinds)}
        rows = unsliced(pa.table({"id": range(40 * i, 40 * i + 40), **columns}))
        lance.write_dataset(rows, uri, mode="append", data_storage_version=version)
    expected = lance.dataset(uri).to_table()
    assert_same(pennon.dataset(uri).to_table(), expected)
    names = expected.column_names[1:]
    pennon.update_columns(uri, transform=lambda b: b.select(names), columns=names, filter="id = 50")
    assert_same(lance.dataset(uri).to_table(), expected)
    assert pennon.dataset(uri).optimize.compact_files().fragments_added == 1
    assert_same(lance.dataset(uri).to_table(), expected)


COPIED = [
    *NESTED,
    *VECTORS[-2:],
    pa.large_list(pa.list_(POINT)),
    pa.list_(pa.struct([("inner", pa.struct([("point", POINT)]))])),
    pa.struct([("points", pa.list_(POINT))]),
]


@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize("kind", COPIED, ids=str)
def test_a_file_that_pylance_joined_by_binary_copy(uri, kind, version):
    """Its parts have more or fewer items than rows, or none."""
    rng = seeded(str(kind), version)
    parts = [
        unsliced(pa.table({"c": make_array(rng, kind, rows, nulls, version=version)}))
        for rows, nulls in [(3, "all"), (50, "some"), (1, "none"), (9, "none")]
    ]
    for part in parts:
        lance.write_dataset(part, uri, mode="append", data_storage_version=version)
    lance.dataset(uri).optimize.compact_files(compaction_mode="force_binary_copy")
    expected = lance.dataset(uri, len(parts)).to_table()
    table = pennon.dataset(uri)
    assert len(table.get_fragments()) == 1
    table.validate()
    assert_same(table.to_table(), expected)
    assert table.take([62, 3, 53]).to_pylist() == [expected.to_pylist()[i] for i in (62, 3, 53)]

    pennon.update_columns(uri, transform=lambda b: b, columns=["c"], filter="_rowaddr % 7 = 0")
    assert_same(lance.dataset(uri).to_table(), expected)


PAIR = pa.struct([("x", pa.int32()), ("y", pa.int32())])
ONE = {"x": 1, "y": 2}


@pytest.mark.parametrize(
    ("item", "rows"),
    [
        (PAIR, [[], None]),
        (PAIR, [[], [ONE] * 5]),
        (pa.field("item", PAIR, metadata={"packed": "true"}), [[ONE] * 3, [ONE]]),
        (pa.struct([]), [[{}] * 3, [{}]]),
    ],
    ids=["no items", "none at first", "packed", "no fields"],
)
def test_odd_lists_of_structs_after_a_binary_copy(uri, item, rows):
    data = pa.table({"c": pa.array(rows, pa.list_(item))})
    table = lance.write_dataset(data, uri, data_storage_version="2.0", max_rows_per_file=1)
    assert table.optimize.compact_files(compaction_mode="force_binary_copy").fragments_added == 1
    assert pennon.dataset(uri).to_table()["c"].to_pylist() == judged(uri)["c"] == rows
