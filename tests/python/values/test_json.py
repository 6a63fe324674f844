"""JSON columns, which Lance stores in a binary form."""

import json
import struct

import lance
import lance.file
import pyarrow as pa
import pytest

import pennon
import pennon.file
from support.arrays import WORDS, seeded
from support.tables import VERSIONS, assert_same, files_of, judged

JSON = pa.json_()
BINARY = pa.field("j", pa.large_binary(), metadata={"ARROW:extension:name": "lance.json"})
EDGES = [
    *("null", "true", " false ", "0", "-0", "-0.0", "1.50", "1E3", "1e-5", "1e-6", "1e15", "1e16"),
    *(
        str(sign * 2**bits + step)
        for sign in (1, -1)
        for bits in (7, 8, 15, 16, 31, 32, 63, 64)
        for step in (-1, 0)
    ),
    *("5e-324", "1.7976931348623157e308", "[]", "{}", '""', '{"": {"": []}}'),
    r'"\u00e9\n\u0000\u001f\u007f\/\b\f\r\t\"\\\ud83d\ude00"',
    '{"b": 1, "é": 2, "B": 3, "aa": [true, null], "a": "x"}',
    "[" * 100 + "]" * 100,
    None,
]


def document(rng, depth=0):
    choice = rng.integers(8 if depth < 4 else 6)
    if choice == 6:
        return [document(rng, depth + 1) for _ in range(rng.integers(5))]
    if choice == 7:
        return {word: document(rng, depth + 1) for word in rng.choice(WORDS, rng.integers(5))}
    real = rng.normal() * 10.0 ** rng.integers(-25, 25)
    whole = int(rng.integers(-(2**63), 2**63)) >> int(rng.integers(64))
    return [None, bool(whole % 2), real, float(whole), whole, " ".join(rng.choice(WORDS, 3))][
        choice
    ]


def stored_bytes(uri):
    (path,) = (uri / "data").iterdir()
    return lance.file.LanceFileReader(str(path)).read_all().to_table()


@pytest.mark.parametrize("version", VERSIONS)
def test_both_engines_store_the_same_bytes_and_give_the_same_text(tmp_path, version, round_):
    rng = seeded(version, round_)
    texts = [
        json.dumps(document(rng), ensure_ascii=i % 2 == 0, indent=i % 3 or None)
        for i in range(3000)
    ]
    table = pa.table({"j": pa.array(EDGES + texts, JSON)})
    ours, theirs = tmp_path / "ours", tmp_path / "theirs"
    pennon.write_dataset(table, ours, data_storage_version=version)
    expected = lance.write_dataset(table, theirs, data_storage_version=version).to_table()
    assert_same(stored_bytes(ours), stored_bytes(theirs))
    assert lance.dataset(ours).lance_schema == lance.dataset(theirs).lance_schema
    assert_same(lance.dataset(ours).to_table(), expected)
    assert_same(pennon.dataset(theirs).to_table(), expected)
    assert_same(pennon.dataset(theirs).take([9, 2, 2000]), expected.take([9, 2, 2000]))


def nested(version):
    """Text that is no JSON lies under the nulls."""
    items = pa.array(['{"a": 1}', "hidden", None, "[ 2 ]"], JSON)
    mask = pa.array([False, True, False, False])
    offsets = list(range(5))
    structs = pa.StructArray.from_arrays([items, pa.array(range(4))], ["j", "n"])
    columns = {
        "list": pa.ListArray.from_arrays(offsets, items, mask=mask),
        "structs": pa.LargeListArray.from_arrays(offsets, structs, mask=mask),
    }
    if version != "2.0":
        columns["struct"] = pa.StructArray.from_arrays([items], ["j"], mask=mask)
    if version == "2.2":
        columns["map"] = pa.MapArray.from_arrays(offsets, pa.array(list("abcd")), items, mask=mask)
        columns["fixed"] = pa.FixedSizeListArray.from_arrays(structs, 1, mask=mask)
    return pa.table(columns)


@pytest.mark.parametrize("version", VERSIONS)
def test_json_may_be_nested(uri, version):
    table = nested(version)
    pennon.write_dataset(table[1:], uri, data_storage_version=version)
    compact = json.loads(
        json.dumps(table.to_pylist()).replace(": 1}", ":1}").replace("[ 2 ]", "[2]")
    )
    pennon.update_columns(
        uri, transform=lambda batch: table[:1], columns=table.column_names, filter="_rowid = 1"
    )
    theirs = lance.dataset(uri).to_table()
    assert theirs.schema == table.schema
    assert json.loads(json.dumps(theirs.to_pylist())) == [compact[1], compact[0], compact[3]]
    lance.write_dataset(pa.Table.from_batches(theirs.to_batches()), uri, mode="append")
    assert_same(pennon.dataset(uri).to_table(), lance.dataset(uri).to_table())


@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize("nullable", [True, False])
def test_pylances_filters_work_on_every_row_of_a_backfill(uri, version, nullable):
    old = pa.array([json.dumps({"by": "old", "n": i}) for i in range(30)], JSON)
    table = pa.table({"id": range(30), "old": old})
    lance.write_dataset(table, uri, max_rows_per_file=10, data_storage_version=version).delete(
        "id % 4 = 0"
    )
    live = judged(uri)["id"]

    def documents(batch):
        return [json.dumps({"n": i, "by": "new"}) for i in batch["id"].to_pylist()]

    schema = pa.schema([pa.field("new", JSON, nullable)])
    pennon.add_columns(uri, transform=lambda batch: {"new": documents(batch)}, output_schema=schema)
    pennon.update_columns(
        uri, transform=lambda batch: {"old": documents(batch)}, columns=["old"], filter="id = 1"
    )
    pennon.update_columns(uri, transform={"old": "new"}, filter="id >= 20")
    for condition, ids in {
        "json_get_string(old, 'by') = 'new'": [i for i in live if i == 1 or i >= 20],
        "json_get_int(old, 'n') = id": live,
        "json_get_int(new, 'n') = id": live,
        "json_extract(new, '$.by') = '\"new\"'": live,
    }.items():
        assert judged(uri, ["id"], filter=condition)["id"] == ids


@pytest.mark.parametrize("text", ["", "{", "[1,]", "{a: 1}", "NaN", "1e999", '{"a": 1, "a": 2}'])
def test_bad_json_is_refused_by_column(uri, text):
    pennon.write_dataset({"doc": pa.array(["1", "2"], JSON)}, uri)
    before = files_of(uri)
    with pytest.raises(pennon.InvalidInputError, match="column 'doc': a value is not JSON"):
        pennon.update_columns(uri, transform=lambda batch: {"doc": ["3", text]}, columns=["doc"])
    assert files_of(uri) == before


@pytest.mark.parametrize("storage", [pa.string(), pa.large_string(), pa.string_view()], ids=str)
def test_files_take_text_or_binary_json_and_give_text(tmp_path, storage):
    text = pa.table({"j": pa.array(['{"a":[1]}', None], JSON)})
    with lance.file.LanceFileWriter(str(tmp_path / "theirs")) as out:
        out.write_batch(text)
    binary = lance.file.LanceFileReader(str(tmp_path / "theirs")).read_all().to_table()
    assert_same(pennon.file.LanceFileReader(tmp_path / "theirs").read_all().to_table(), text)
    for given in (pa.table({"j": pa.array(text["j"].to_pylist(), pa.json_(storage))}), binary):
        with pennon.file.LanceFileWriter(tmp_path / "ours") as out:
            out.write_batch(given)
        assert_same(
            lance.file.LanceFileReader(str(tmp_path / "ours")).read_all().to_table(), binary
        )


def number(payload):
    return struct.pack(">II", 0x20000000, 0x20000000 + len(payload)) + payload


@pytest.mark.unjudged("pylance cannot append to JSON that it was given in binary")
def test_numbers_that_we_never_write_read_as_in_pylance_and_are_kept(uri):
    decimals = [
        b"\x70" + value.to_bytes(size, signed=True) + bytes([scale])
        for size in (8, 16, 32)
        for value, scale in [(-151, 4), (12345, 2), (7, 0)]
    ]
    values = [b"", *map(number, [b"\x10", b"\x20", b"\x30", *decimals])]
    lance.write_dataset(pa.table([values], schema=pa.schema([BINARY])), uri)
    assert pennon.dataset(uri).to_table().to_pydict() == judged(uri)
    (old,) = (uri / "data").iterdir()
    pennon.update_columns(uri, transform={"j": "'1'"}, filter="_rowid = 0")
    old.unlink()
    assert stored_bytes(uri)["j"].to_pylist()[1:] == values[1:]


def test_damaged_json_names_the_file(uri):
    lance.write_dataset(pa.table([[number(b"\x50\x01")[:-1]]], schema=pa.schema([BINARY])), uri)
    with pytest.raises(pennon.CorruptDataError, match=r"\.lance, column 0.*binary form of JSON"):
        pennon.dataset(uri).to_table()
