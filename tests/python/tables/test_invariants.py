"""`validate` names a manifest that breaks Lance's rules, and no commit publishes one."""

import struct

import lance
import pyarrow as pa
import pytest

import pennon
from support.tables import VERSIONS, append_to_manifest, files_of, judged


def varint(value):
    value %= 1 << 64
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + varint(value >> 7)


def message(*fields):
    """Protobuf, from pairs of a number and an integer or bytes."""
    return b"".join(
        varint(number << 3) + varint(value)
        if isinstance(value, int)
        else varint(number << 3 | 2) + varint(len(value)) + value
        for number, value in fields
    )


def data_file(fields=(0, 2), columns=(0, 1), minor=2, more=()):
    listed = [*((2, each) for each in fields), *((3, each) for each in columns)]
    return 2, message((1, b"f.lance"), *listed, (4, 2), (5, minor), *more)


def row_ids(first, end):
    return 5, message((1, message((1, message((1, first), (2, end))))))


def fragment(*parts, ids=(0, 1)):
    return message((2, message((1, 9), (4, 1), *parts, *([row_ids(*ids)] if ids else []))))


def field(name, number, parent=-1):
    return message((1, message((2, name), (3, number), (4, parent), (5, b"int8"), (6, 1))))


BASE = message((18, message((1, 1), (4, b"elsewhere"))))
FAULTS = {
    "has a dot": field(b"a.b", 3),
    "two fields are named 'id'": field(b"id", 3),
    "two fields are named 'x'": field(b"x", 3, parent=1),
    "only one of the two feature flags": message((9, 2 | 256)),
    "two bases have the id 1": 2 * BASE,
    "lists 0 fields": fragment(data_file((), ())),
    "lists 2 fields and 1 columns": fragment(data_file(columns=[0])),
    "in format 2.1, and the table in 2.2": fragment(data_file(minor=1)),
    "'x' must have a column": fragment(data_file(columns=[0, -1])),
    "'s' must have no column": fragment(data_file([0, 1, 2], [0, 1, 2])),
    "'id' is stored twice": fragment(data_file(), data_file([0], [0])),
    "no values for 'id', which is not nullable": fragment(data_file([2], [0])),
    "no base path with the id 4": fragment(data_file(more=[(7, 4)])),
    "no base path with the id 5": fragment(data_file(), (3, message((7, 5)))),
    "has no row ids": fragment(data_file(), ids=None),
    "has 0 entries for 1 rows": fragment(data_file(), ids=(0, 0)),
    "the row id 2 would be given out again": fragment(data_file(), ids=(2, 3)),
}


@pytest.fixture
def table(uri):
    schema = pa.schema([pa.field("id", pa.int64(), False), ("s", pa.struct([("x", pa.int64())]))])
    rows = pa.table([[1, 2], [{"x": 1}, {"x": 2}]], schema=schema)
    return lance.write_dataset(rows, uri, enable_stable_row_ids=True, data_storage_version="2.2")


def assert_found_and_not_published(uri, fault):
    with pytest.raises(pennon.CorruptDataError, match=fault):
        pennon.dataset(uri).validate()
    before = files_of(uri)
    with pytest.raises((pennon.InvalidInputError, pennon.CorruptDataError), match=fault):
        pennon.dataset(uri).restore()
    assert files_of(uri) == before


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_of_the_schema_or_a_fragment(uri, table, fault):
    pennon.dataset(uri).validate()
    append_to_manifest(uri, FAULTS[fault])
    assert_found_and_not_published(uri, fault)


def index(uuid, field_id=0):
    only_fragment_0 = struct.pack("<IIHHIH", 12346, 1, 0, 0, 16, 0)
    return 1, message((1, message((1, 16 * uuid))), (2, field_id), (3, b"i"), (5, only_fragment_0))


def set_indexes(uri, indexes):
    (path,) = (uri / "_versions").glob("*.manifest")
    content, section = path.read_bytes(), message(*indexes)
    (start,) = struct.unpack("<q", content[-16:-8])
    section = struct.pack("<I", len(section)) + section
    footer = struct.pack("<q", start + len(section)) + content[-8:]
    path.write_bytes(content[:start] + section + content[start:-16] + footer)
    append_to_manifest(uri, message((6, start)))


@pytest.mark.parametrize(
    ("fault", "indexes"),
    [
        ("two indexes have the id", [index(b"a"), index(b"a")]),
        ("two parts of the index 'i' cover the same fragment", [index(b"a"), index(b"b")]),
        ("'i' is on a field that the table lacks", [index(b"a", 7)]),
    ],
)
def test_a_fault_of_the_indexes(uri, table, fault, indexes):
    set_indexes(uri, indexes)
    assert_found_and_not_published(uri, fault)


def test_a_new_column_does_not_inherit_the_index_of_a_lost_field(uri, table):
    set_indexes(uri, [index(b"a", 3)])
    pennon.add_columns(uri, transform={"y": "id"})
    assert lance.dataset(uri).describe_indices() == []
    assert judged(uri, ["id"], filter="y = 2") == {"id": [2]}


def test_a_fragment_without_files_is_valid(uri):
    theirs = lance.write_dataset(pa.table({"id": [1, 2]}), uri)
    theirs.add_columns(pa.field("blank", pa.int8()))
    theirs.drop_columns(["id"])
    assert theirs.get_fragments()[0].metadata.files == []
    ours = pennon.dataset(uri)
    ours.validate()
    ours.delete("_rowid = 0")
    assert judged(uri) == {"blank": [None]}


def test_a_drop_cannot_leave_a_required_struct_without_values(uri):
    theirs = lance.write_dataset(pa.table({"id": [1], "s": [{"x": 1}]}), uri)
    theirs.add_columns(pa.field("s", pa.struct([("y", pa.int8())])))
    pennon.dataset(uri).alter_columns({"path": "s", "nullable": False})
    with pytest.raises(pennon.InvalidInputError, match="left of 's' were added as nulls"):
        pennon.dataset(uri).drop_columns(["s.x"])
    assert judged(uri)["s"] == [{"x": 1, "y": None}]


@pytest.mark.parametrize("stable", [False, True])
@pytest.mark.parametrize("version", VERSIONS)
def test_whatever_pylance_commits_passes(uri, version, stable):
    packed = pa.field(
        "p", pa.struct([("a", pa.int8()), ("b", pa.int8())]), False, {"packed": "true"}
    )
    blob = pa.field("b", pa.large_binary(), False, {"lance-encoding:blob": "true"})
    rows = pa.table({"id": range(9), "s": [{"x": 1, "l": [1]}] * 9, "x": range(9)})
    rows = rows.append_column(packed, pa.array([{"a": 1, "b": 2}] * 9, packed.type))
    options = {"data_storage_version": version, "enable_stable_row_ids": stable}
    theirs = lance.write_dataset(rows, uri, max_rows_per_file=3, **options)

    def upsert():
        theirs.merge_insert("id").when_matched_update_all().execute(pa.table({"id": [4], "x": [0]}))

    def add_blobs():
        old_form = pa.table([[b"x"] * 8], schema=pa.schema([blob]))
        theirs.add_columns(
            pa.table({"b": lance.blob_array([b"x"] * 8)}) if version == "2.2" else old_form
        )

    for step in [
        lambda: theirs.create_scalar_index("id", "BTREE"),
        lambda: theirs.update({"x": "7"}, "id = 1"),
        lambda: theirs.optimize.optimize_indices(num_indices_to_merge=0),
        upsert,
        lambda: theirs.delete("id = 8"),
        lambda: theirs.add_columns(pa.table({"s" if version == "2.2" else "t": [{"y": 2}] * 8})),
        lambda: theirs.add_columns(pa.field("blank", pa.int8())),
        lambda: theirs.alter_columns({"path": "x", "data_type": pa.int32()}),
        lambda: theirs.drop_columns(["s.x"]),
        theirs.optimize.compact_files,
        add_blobs,
    ]:
        step()
        ours = pennon.dataset(uri)
        ours.validate()
        ours.restore()
        theirs.checkout_latest()
        assert theirs.version == ours.version
