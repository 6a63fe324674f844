"""`docs/computed-format.md`, implemented a second time. The golden values must never change."""

import base64
import json
import struct

import lance
import pyarrow as pa
import pytest
import xxhash

import pennon


def hashed(*parts):
    content = b"".join(struct.pack("<Q", p) if isinstance(p, int) else p for p in parts)
    return xxhash.xxh3_64_intdigest(content) | 1


def hash_of_row(values):
    row = 1
    for value in values:
        row = hashed(row, hash_of_value(value))
    return row


def bytes_of(value):
    return pa.array([value]).buffers()[1].to_pybytes()[: value.type.byte_width]


def hash_of_value(value):
    if not value.is_valid:
        return 0
    if isinstance(value, pa.DictionaryScalar):
        return hash_of_value(value.value)
    if isinstance(value, pa.BooleanScalar):
        return hashed(b"1" if value.as_py() else b"0")
    if isinstance(value, pa.BinaryScalar):
        return hashed(value.as_buffer().to_pybytes())
    if isinstance(value, pa.StructScalar):
        return hash_of_row(value.values())
    if not isinstance(value, pa.ListScalar):
        return hashed(bytes_of(value))
    items = value.values
    numbers = pa.types.is_integer(items.type) or pa.types.is_floating(items.type)
    if numbers and not items.null_count:
        return hashed(*map(bytes_of, items))
    return hashed(*map(hash_of_value, items)) ^ 2


TYPES = ["bool", "int16", "timestamp:ms:-", "string", "string", "list<float>"]
TYPES += ["list<struct<int64,null>>", "x", "name"]
HASH_OF_TYPES = hashed(*(hashed(each.encode()) for each in TYPES))
INPUTS = pa.table(
    {
        "flag": [True, None],
        "count": pa.array([-2, 7], pa.int16()),
        "at": pa.array([5, None], pa.timestamp("ms")),
        "text": ["é" * 300, ""],
        "kind": pa.array(["a", "b"]).dictionary_encode(),
        "vector": pa.array([[1.5, 2.0], [None, 0.0]], pa.list_(pa.float32(), 2)),
        "boxes": [[{"x": 1, "name": None}], []],
    }
)
GOLDEN_DEFINITION = {
    "format": 1,
    "arguments": "804e334b4bc9e4c0",
    "filter": "count < 9",
    "id": "928373729e68bcf5",
    "on_edit": "keep",
    "stamp": "_pennon_a",
    "transform": "Constant",
    "version": "v1",
    "checked_columns": ["flag", "count", "at", "text", "kind", "vector", "boxes"],
    "columns": ["a", "b"],
    "field_names": [
        "flag",
        "count",
        "at",
        "text",
        "kind",
        "vector",
        "boxes",
        "a",
        "b",
        "_pennon_a",
    ],
    "field_types": [
        "bool",
        "int16",
        "timestamp:ms:-",
        "string",
        "string",
        "list<float>",
        "list<struct<int64,null>>",
        "int16",
        "bool",
        "fixed_size_binary:20",
    ],
    "proven_columns": ["flag", "count", "at", "text", "kind", "vector", "boxes"],
    "proven_ids": ["928373729e68bcf5"],
    "read_columns": ["flag", "count", "at", "text", "kind", "vector", "boxes"],
    "field_ids": [0, 1, 2, 3, 4, 5, 6, 10, 11, 12],
    "proven_counts": [7],
}
GOLDEN_STAMPS = [
    "010072738392025004830f0608f384b9c137ba8c",
    "010172738392429cb8c828039f8a8bb8c1f3b73e",
]


def computed():
    class Constant:
        def __init__(self, size):
            pass

        def __call__(self, batch):
            return {"a": batch["count"], "b": batch["flag"]}

    options = {"version": "v1", "fn_constructor_kwargs": {"size": 3}, "filter": "count < 9"}
    return [pennon.Computed(["a", "b"], Constant, read_columns=INPUTS.column_names, **options)]


@pytest.fixture
def table(uri):
    pennon.write_dataset(INPUTS, uri)
    pennon.refresh(uri, computed())
    return lance.dataset(uri)


def test_the_definition(table):
    recorded = json.loads(table.metadata["pennon.computed.a"])
    assert recorded.pop("proven_code")[0].startswith("cpython-")
    names = INPUTS.column_names
    lists = (hashed(*(hashed(item.encode()) for item in each)) for each in ([], names, names))
    texts = (hashed(recorded[key].encode()) for key in ("version", "arguments", "filter"))
    assert int(recorded["id"], 16) == hashed(*lists, *texts)
    assert recorded == GOLDEN_DEFINITION


def test_the_stamps(table):
    rows = table.to_table()
    definition = int(json.loads(table.metadata["pennon.computed.a"])["id"], 16) >> 32
    for i, stamp in enumerate(rows["_pennon_a"].to_pylist()):
        inputs = hash_of_row(column[i] for column in INPUTS.columns) ^ HASH_OF_TYPES
        outputs = hash_of_row([rows["a"][i], rows["b"][i]]) >> 16
        assert stamp == struct.pack("<BBIQQ", 1, i, definition, inputs, outputs)[:20]
    assert [stamp.hex() for stamp in rows["_pennon_a"].to_pylist()] == GOLDEN_STAMPS


def test_the_seals(table):
    recorded = json.loads(table.metadata["pennon.computed.a"])
    ids = [*range(10), 1, 10, 11, 12]
    (fragment,) = table.get_fragments()
    paths = [
        sum(hashed(file.path.encode()) for file in fragment.data_files() if id in file.fields)
        for id in ids
    ]
    digest = hashed(int(recorded["id"], 16), 1, HASH_OF_TYPES, hashed(*ids, *paths)) - 1
    words = base64.b64decode(table.metadata["pennon.sealed.a"])
    assert words == struct.pack("<QQ", table.version - 1, digest)


@pytest.mark.parametrize("seals", [None, "", "not Base64!", "AAAA"])
def test_lost_or_damaged_seals_cost_no_call(table, uri, seals):
    table.update_metadata({"pennon.sealed.a": seals})
    assert pennon.refresh(uri, computed())["a"].rows_computed == 0
    assert pennon.refresh(uri, computed())["a"].bytes_read == 0


@pytest.mark.parametrize(
    ("text", "error", "message"),
    [
        ('{"format": 2}', pennon.UnsupportedError, "needs a later release"),
        ('{"format": 1}', pennon.CorruptDataError, "not whole"),
        ('{"format": 1, "columns": 5}', pennon.CorruptDataError, "columns"),
        ("[", pennon.CorruptDataError, "pennon.computed.a"),
    ],
)
def test_a_definition_that_cannot_be_read(table, uri, text, error, message):
    table.update_metadata({"pennon.computed.a": text})
    with pytest.raises(error, match=message):
        pennon.status(uri)
    pennon.update_columns(uri, transform={"count": "0"})
    assert lance.dataset(uri).metadata["pennon.computed.a"] == text
