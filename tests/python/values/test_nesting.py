"""The limit on nesting holds on every route, and all works right up to it."""

import lance
import pyarrow as pa
import pytest

import pennon
import pennon.file
from support.tables import VERSIONS, judged

LIMIT = 63
TOO_DEEP = f"column 'v' is nested more than {LIMIT} levels"
# Each with the levels that it takes itself.
LEAVES = {
    "number": (pa.array([1, 2]), 1),
    "dictionary": (pa.array(["a", "b"]).dictionary_encode(), 2),
    "vector": (pa.array([[1], [2]], pa.list_(pa.int8(), 1)), 2),
}


def nested(levels, leaf="number", lists=False):
    values, own = LEAVES[leaf]
    for level in range(levels - own):
        if lists and level % 2:
            values = pa.ListArray.from_arrays([0, 1, 2], values)
        else:
            values = pa.StructArray.from_arrays([values], ["a"])
    return pa.table({"id": [0, 1], "v": values})


@pytest.mark.parametrize("leaf", LEAVES)
@pytest.mark.parametrize("version", VERSIONS)
def test_a_column_at_the_limit_works_in_both_engines(uri, version, leaf):
    rows = nested(LIMIT, leaf, lists=True)
    pennon.write_dataset(rows, uri, data_storage_version=version, max_rows_per_file=1)
    pennon.add_columns(uri, transform=lambda batch: {"w": batch["v"]})
    pennon.update_columns(uri, transform={"w": "v"}, filter="id = 1")
    pennon.merge_columns(uri, rows[1:], on="id", overwrite=True)
    ours = pennon.dataset(uri)
    ours.optimize.compact_files()
    ours.validate()
    expected = {**rows.to_pydict(), "w": rows["v"].to_pylist()}
    assert judged(uri) == pa.table(ours).to_pydict() == expected
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, ours.schema) as stream:
        stream.write_table(ours.to_table())
    assert pa.ipc.open_stream(sink.getvalue()).read_all().to_pydict() == expected
    lance.write_dataset(rows, uri, mode="append")
    assert pennon.dataset(uri).take([3])["v"].to_pylist() == expected["v"][1:]


ROUTES = {
    "write": lambda uri, rows: pennon.write_dataset(rows, uri, mode="overwrite"),
    "file": lambda uri, rows: pennon.file.LanceFileWriter(uri / "file.lance", rows.schema),
    "merge": lambda uri, rows: pennon.merge_columns(uri, rows, on="id"),
    "result": lambda uri, rows: pennon.add_columns(uri, transform=lambda _: rows.select(["v"])),
    "null column": lambda uri, rows: pennon.dataset(uri).add_columns(rows.field("v")),
}


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize(
    ("levels", "leaf"), [*((LIMIT + 1, each) for each in LEAVES), (500, "number")]
)
def test_a_deeper_column_is_refused_by_name(uri, route, levels, leaf):
    pennon.write_dataset({"id": [0, 1]}, uri)
    with pytest.raises(pennon.InvalidInputError, match=TOO_DEEP):
        ROUTES[route](uri, nested(levels, leaf))
    assert pennon.dataset(uri).version == 1


def test_a_cast_cannot_pass_the_limit(uri):
    ours = pennon.write_dataset(nested(LIMIT), uri)
    deeper = {"path": "v" + ".a" * (LIMIT - 1), "data_type": pa.dictionary(pa.int8(), pa.int64())}
    with pytest.raises(pennon.InvalidInputError, match=TOO_DEEP):
        ours.alter_columns(deeper)


def test_a_blob_takes_the_two_levels_of_its_description(uri):
    def blobs(levels):
        field = pa.field("v", pa.large_binary(), metadata={"lance-encoding:blob": "true"})
        for _ in range(levels - 2):
            field = pa.field("v", pa.struct([field]))
        return pa.schema([field]).empty_table()

    with pytest.raises(pennon.InvalidInputError, match=TOO_DEEP):
        pennon.write_dataset(blobs(LIMIT + 1), uri, data_storage_version="2.1")
    ours = pennon.write_dataset(blobs(LIMIT), uri, data_storage_version="2.1")
    assert ours.to_table().column_names == lance.dataset(uri).to_table().column_names == ["v"]


def test_a_deeper_column_that_pylance_wrote_can_be_left_out_or_dropped(uri):
    theirs = lance.write_dataset(nested(LIMIT + 1), uri)
    with pytest.raises(pa.ArrowInvalid, match="Recursion level"):
        theirs.to_table()
    ours = pennon.dataset(uri)
    with pytest.raises(pennon.InvalidInputError, match=TOO_DEEP):
        ours.to_table()
    assert ours.to_table(["id"]).to_pydict() == {"id": [0, 1]}
    ours.drop_columns(["v"])
    assert judged(uri) == {"id": [0, 1]}


def test_a_far_deeper_table_is_not_called_corrupt(uri):
    lance.write_dataset(nested(130).schema.empty_table(), uri)
    with pytest.raises(pennon.UnsupportedError, match=TOO_DEEP):
        pennon.dataset(uri)
