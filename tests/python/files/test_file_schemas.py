"""Non-nullable fields under nulls, metadata, and the corners of a schema that are refused."""

import lance
import lance.file
import pyarrow as pa
import pytest

import pennon
import pennon.file
from support.arrays import POINT, PYLANCE_CANNOT_WRITE, STRICT, TAGGED, make_array, required, seeded
from support.tables import VERSIONS, assert_same, plain

NULL_STRUCTS = [
    *(
        (version, kind)
        for version in ("2.1", "2.2")
        for kind in [
            pa.struct([("inner", STRICT)]),
            pa.struct([required("inner", STRICT)]),
            pa.struct([required("inner", pa.struct([required("deep", STRICT)]))]),
            pa.struct([required("inner", TAGGED)]),
            pa.struct([required("inner", pa.struct([required("deep", TAGGED)]))]),
        ]
    ),
    ("2.2", pa.list_(required("item", STRICT), 2)),
    ("2.2", pa.list_(required("item", TAGGED), 2)),
    ("2.2", pa.struct([required("pairs", pa.list_(required("item", STRICT), 2))])),
]


def table_of(values, metadata=None):
    return pa.table([values], schema=pa.schema([pa.field("v", values.type, metadata=metadata)]))


@pytest.mark.parametrize(("version", "kind"), NULL_STRUCTS, ids=str)
def test_pages_of_nulls_around_required_fields(tmp_path, version, kind):
    nulls, values = pa.nulls(3000, kind), make_array(seeded(), kind, 3000, "none")
    for i, pieces in enumerate([[nulls], [nulls, values], [values, nulls, values]]):
        table, path = table_of(pa.concat_arrays(pieces)), str(tmp_path / f"{i}.lance")
        with pennon.file.LanceFileWriter(path, version=version, max_page_bytes=8000) as out:
            out.write_batch(table)
        for engine in (pennon.file, lance.file):
            reader = engine.LanceFileReader(path)
            assert_same(reader.read_all(batch_size=10_000).to_table(), table)
            assert_same(reader.take_rows([2999]).to_table(), table[2999:3000])


@pytest.mark.parametrize(
    ("version", "kind", "nulls"),
    [
        (version, kind, nulls)
        for version, kind in NULL_STRUCTS
        for nulls in ("none", "some")
        if nulls == "none" or kind not in PYLANCE_CANNOT_WRITE
    ],
    ids=str,
)
def test_an_update_joins_nulls_to_the_pages_of_pylance(uri, version, kind, nulls):
    rows, piece = 3000, make_array(seeded(), kind, 1000, nulls)
    values = pa.concat_arrays([piece] * 3)
    table = table_of(pa.chunked_array([piece] * 3))
    lance.write_dataset(table, uri, data_storage_version=version, data_cache_bytes=1000)
    pennon.update_columns(
        uri,
        transform=lambda batch: {"v": pa.nulls(len(batch), kind)},
        columns=["v"],
        filter=f"_rowid >= {rows - 5}",
    )
    expected = table_of(pa.concat_arrays([values[:-5], pa.nulls(5, kind)]))
    assert_same(lance.dataset(uri).to_table(batch_size=rows), expected)


@pytest.mark.parametrize("version", ["2.1", "2.2"])
@pytest.mark.parametrize("items", [[], ["a"]], ids=str)
def test_a_null_struct_hides_an_index_that_points_nowhere(uri, version, items):
    indices = pa.array([0, 5, 0], pa.int8())
    hidden = pa.DictionaryArray.from_arrays(indices, pa.array(items, pa.string()), safe=False)

    def write(mask):
        values = pa.StructArray.from_arrays([hidden], ["d"], mask=pa.array(mask))
        pennon.write_dataset({"v": values}, uri, data_storage_version=version)

    with pytest.raises(pennon.InvalidInputError, match="outside its dictionary"):
        write([True, False, True])
    write([not items, True, not items])
    edge = {"d": "a"} if items else None
    assert plain(lance.dataset(uri).to_table())["v"].to_pylist() == [edge, None, edge]


@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize("key", ["lance-encoding:packed", "packed"])
@pytest.mark.parametrize("word", ["1", "yes", "On", "y", "0", "no", "TRUE", "False"])
def test_the_spellings_of_packed(tmp_path, version, key, word):
    pair = pa.struct([required("a", pa.int16()), required("b", pa.float64())])
    table = table_of(make_array(seeded(), pair, 100, "none"), {key: word})
    theirs, ours = tmp_path / "theirs", tmp_path / "ours"
    # What pylance writes for this key and a false value in 2.0, it cannot read itself.
    if (version, key) != ("2.0", "lance-encoding:packed") or word not in ("0", "no", "False"):
        lance.write_dataset(table, theirs, data_storage_version=version)
        assert_same(pennon.dataset(theirs).to_table(), table)
    if word in ("TRUE", "False"):
        pennon.write_dataset(table, ours, data_storage_version=version)
        assert_same(lance.dataset(ours).to_table(), table)
        return
    with pytest.raises(pennon.InvalidInputError, match=f"'v'.*'{word}', but must be true or false"):
        pennon.write_dataset(table, ours, data_storage_version=version)


def test_a_struct_that_only_claims_to_be_packed_is_not_read_as_nulls(uri):
    """As from an older Lance, which took only `true`."""
    table = pa.table({"v": [{"a": 1, "b": 2}]})
    lance.write_dataset(table, uri).update_field_metadata({"v": {"packed": "yes"}})
    with pytest.raises(pennon.UnsupportedError, match="'v' is marked as packed but not stored so"):
        pennon.dataset(uri).to_table()
    lance.dataset(uri).update_field_metadata({"v": {"packed": None}})
    assert_same(pennon.dataset(uri).to_table(), table)


def test_a_compressor_is_named_in_lower_case(tmp_path):
    table = table_of(pa.array(["a", "b"]), {"lance-encoding:compression": "ZSTD"})
    with pytest.raises(OSError, match="Unknown compression scheme"):
        lance.write_dataset(table, tmp_path / "theirs")
    with pytest.raises(pennon.InvalidInputError, match="'ZSTD', but must be one of none"):
        pennon.write_dataset(table, tmp_path / "ours")


@pytest.mark.parametrize(
    ("metadata", "message"),
    [({b"\xff": b"1"}, "key 0xFF is not UTF-8"), ({b"k": b"\xff"}, "metadata 'k' is not UTF-8")],
)
def test_metadata_that_is_not_text_is_refused(uri, metadata, message):
    nested = pa.struct([pa.field("x", pa.int8(), metadata=metadata)])
    for table in [
        table_of(pa.array([1]), metadata),
        table_of(pa.array([{"x": 1}], nested)),
        table_of(pa.array([1])).replace_schema_metadata(metadata),
    ]:
        with pytest.raises(pennon.InvalidInputError, match=message):
            pennon.write_dataset(table, uri)
        with pytest.raises(pennon.InvalidInputError, match=message):
            pennon.file.LanceFileWriter(uri, table.schema)
    assert not uri.exists()


@pytest.mark.parametrize("kind", [pa.list_(pa.null(), 2), pa.dictionary(pa.int8(), pa.null())])
def test_vectors_and_dictionaries_of_the_null_type_are_refused(uri, kind):
    table, message = table_of(pa.nulls(3, kind)), "'v'.*of the null type.*cast its items"
    with pytest.raises(pennon.UnsupportedError, match=message):
        pennon.write_dataset(table, uri)
    lance.write_dataset(table, uri, data_storage_version="2.0")
    with pytest.raises(pennon.UnsupportedError, match=message):
        pennon.dataset(uri)


def test_a_projection_stops_at_lists_and_packed_structs(tmp_path):
    table = table_of(make_array(seeded(), STRICT, 10), {"packed": "true"})
    table = table.append_column("points", make_array(seeded(), pa.list_(POINT), 10))
    path = tmp_path / "file.lance"
    with pennon.file.LanceFileWriter(path) as out:
        out.write_batch(table)
    reader = pennon.file.LanceFileReader(path, columns=["v.x"])
    assert_same(reader.read_all().to_table(), table.select(["v"]))
    with pytest.raises(pennon.InvalidInputError, match="not a struct"):
        pennon.file.LanceFileReader(path, columns=["points.item.x"])
