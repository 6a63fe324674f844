"""No commit leaves a key that Lance rejects, and those that release 0.1 left can be repaired."""

import ast
import re
import shutil

import lance
import pyarrow as pa
import pytest

import pennon
from support.paths import DATA
from support.tables import files_of, judged

RELEASED = DATA / "release_0_1" / "primary_keys"
PRIMARY = "lance-schema:unenforced-primary-key"
CLUSTERING = "lance-schema:unenforced-clustering-key:position"


def key(name, nullable=False, kind=None, mark=None):
    return pa.field(name, kind or pa.int64(), nullable, mark or {f"{PRIMARY}:position": "1"})


def keys_of(uri):
    return [field.name() for field in lance.dataset(uri).lance_schema.unenforced_primary_key()]


def clustering_of(uri):
    schema = lance.dataset(uri).lance_schema
    return [field.name() for field in schema.fields() if field.is_unenforced_clustering_key()]


def assert_pylance_writes_on(uri):
    rows = lance.dataset(uri).to_table()
    theirs = lance.write_dataset(rows, uri, mode="append")
    theirs.add_columns({"later": "1"})
    assert theirs.to_table(rows.column_names).to_pylist() == 2 * rows.to_pylist()


@pytest.fixture
def keyed(uri):
    schema = pa.schema([key("id"), ("url", pa.string())])
    lance.write_dataset(pa.table([[1, 2], ["a", "b"]], schema=schema), uri)
    return pennon.dataset(uri)


def foreign_rows():
    """As a scan of another table gives them."""
    marks = {f"{PRIMARY}:position": "1", CLUSTERING: "1", "lance:field_id": "0", "unit": "pages"}
    nested = pa.field("s", pa.struct([key("k", mark={PRIMARY: "true"})]), False)
    schema = pa.schema([("url", pa.string()), key("doc", mark=marks), nested])
    return pa.table([["a", "b"], [7, 8], [{"k": 1}, {"k": 2}]], schema=schema)


def stage(uri, rows):
    job = pennon.StagedJob.create(uri, schema=rows.schema.remove(0), on="url")
    plan = job.plan_alignment([job.write(rows)])
    plan.commit([task.run() for task in plan.tasks])


ROUTES = {
    "merge": lambda uri, rows: pennon.merge_columns(uri, rows, on="url"),
    "staged": stage,
    "stream": lambda uri, rows: pennon.dataset(uri).add_columns(rows.drop_columns("url")),
    "result": lambda uri, rows: pennon.add_columns(uri, transform=lambda _: rows.select([1, 2])),
    "declared": lambda uri, rows: pennon.add_columns(
        uri, transform=lambda _: rows.select([1, 2]), output_schema=rows.schema.remove(0)
    ),
}


@pytest.mark.parametrize("route", ROUTES)
def test_a_new_column_brings_no_key_from_another_table(uri, keyed, route):
    ROUTES[route](uri, foreign_rows())
    assert (keys_of(uri), clustering_of(uri)) == (["id"], [])
    schema = lance.dataset(uri).schema
    assert schema.field("doc").metadata == {b"unit": b"pages"}
    assert not schema.field("s").type.field("k").metadata
    assert judged(uri, ["doc", "s.k"]) == {"doc": [7, 8], "s.k": [1, 2]}
    assert_pylance_writes_on(uri)


def test_a_copy_of_the_key_column_is_no_key(uri, keyed):
    def copy(batch):
        return pa.record_batch([batch["id"]], pa.schema([batch.field("id").with_name("copy")]))

    pennon.add_columns(uri, transform=copy)
    pennon.dataset(uri).add_columns(key("blank", nullable=True))
    assert keys_of(uri) == ["id"]
    assert_pylance_writes_on(uri)


@pytest.mark.parametrize(
    ("field", "fault"),
    [
        (key("k", True), "is nullable"),
        (key("k", True, mark={PRIMARY: "YES"}), "is nullable"),
        (pa.field("s", pa.struct([key("k")])), "lies in the nullable 's'"),
        (pa.field("l", pa.list_(key("k")), False), "lies in the list or map 'l'"),
        (pa.field("m", pa.map_(key("key"), pa.int8()), False), "lies in the list or map 'm'"),
        (key("k", kind=pa.struct([("x", pa.int8())])), "has fields of its own"),
    ],
)
@pytest.mark.parametrize("mode", ["create", "overwrite"])
def test_a_new_table_cannot_have_a_key_that_lance_rejects(uri, field, fault, mode):
    empty = pa.schema([field]).empty_table()
    with pytest.raises(OSError, match="Primary key"):
        lance.write_dataset(empty, uri, mode=mode)
    with pytest.raises(pennon.InvalidInputError, match=f"primary key '.*' {fault}"):
        pennon.write_dataset(empty, uri, mode=mode)
    assert not uri.exists()


def test_a_new_table_keeps_both_keys(uri):
    schema = pa.schema(
        [
            key("id", mark={PRIMARY: "True"}),
            key("day", True, mark={CLUSTERING: "1", "lance:field_id": "0"}),
        ]
    )
    pennon.write_dataset({"id": [1], "day": [2]}, uri, schema=schema)
    assert (keys_of(uri), clustering_of(uri)) == (["id"], ["day"])
    assert_pylance_writes_on(uri)


@pytest.mark.parametrize("cast", [False, True])
@pytest.mark.parametrize("path", ["s", "s.k"])
def test_a_key_cannot_be_made_nullable(uri, path, cast):
    schema = pa.schema([pa.field("s", pa.struct([key("k")]), False), ("x", pa.int64())])
    lance.write_dataset(pa.table([[{"k": 1}], [1]], schema=schema), uri)
    before = files_of(uri)
    more = [{"path": "x", "data_type": pa.int8()}] if cast else []
    with pytest.raises(pennon.InvalidInputError, match=r"primary key 'k'.*nullable"):
        pennon.dataset(uri).alter_columns({"path": path, "nullable": True}, *more)
    assert files_of(uri) == before


def test_a_column_that_became_a_key_meanwhile_is_not_made_nullable(uri):
    schema = pa.schema([pa.field("k", pa.int64(), False), ("x", pa.int64())])
    theirs = lance.write_dataset(pa.table([[1], [1]], schema=schema), uri)
    stale = pennon.dataset(uri)
    theirs.update_field_metadata({"k": {PRIMARY: "true"}})
    with pytest.raises(pennon.CommitConflictError, match="altered column 'k'"):
        stale.alter_columns({"path": "k", "nullable": True})
    assert_pylance_writes_on(uri)


def test_a_cast_or_a_rename_changes_no_key(uri):
    parts = [key("k"), pa.field("x", pa.int64(), False)]
    schema = pa.schema([pa.field("s", pa.struct(parts), False), key("c", mark={CLUSTERING: "1"})])
    lance.write_dataset(pa.table([[{"k": 1, "x": 2}], [3]], schema=schema), uri)
    narrow = pa.struct([pa.field("k", pa.int8(), False), key("x", kind=pa.int8())])
    ours = pennon.dataset(uri)
    ours.alter_columns({"path": "s", "data_type": narrow}, {"path": "c", "data_type": pa.int8()})
    ours.alter_columns({"path": "s.k", "name": "id"})
    assert (keys_of(uri), clustering_of(uri)) == (["id"], ["c"])
    assert_pylance_writes_on(uri)


@pytest.mark.parametrize(
    ("alteration", "message"),
    [
        ({"path": "url", "primary_key": True}, "cannot put it in"),
        ({"path": "url", "primary_key": False}, "'url' is not in the primary key"),
    ],
)
def test_an_alteration_can_only_remove_a_key(keyed, alteration, message):
    with pytest.raises(pennon.InvalidInputError, match=message):
        keyed.alter_columns(alteration)


DAMAGED = {
    "merged": ({"id": [1, 2], "url": ["a", "b"], "doc": [None, 7]}, "'doc' is nullable", ["id"]),
    "altered": ({"a": [1, 1], "b": [1, 2]}, "'a' is nullable", []),
    "nested": ({"s": [{"k": 1}, None], "items": [[{"k": 1}], []]}, "'k' lies in the nullable", []),
}


@pytest.mark.parametrize("name", DAMAGED)
def test_validate_gives_the_call_that_repairs_a_table_of_release_0_1(uri, name):
    rows, fault, keys_left = DAMAGED[name]
    shutil.copytree(RELEASED / name, uri)
    with pytest.raises((OSError, ValueError), match="Primary key"):
        lance.dataset(uri).to_table()
    ours = pennon.dataset(uri)
    assert ours.to_table().to_pydict() == rows
    with pytest.raises(pennon.CorruptDataError, match=fault) as error:
        ours.validate()

    ours.alter_columns(
        *ast.literal_eval(re.search(r"alter_columns\((.*)\)", str(error.value))[1] + ",")
    )
    if "s" in rows:  # That release also wrote its null struct wrongly.
        pennon.update_columns(uri, transform={"s": "s"})
    pennon.dataset(uri).validate()
    assert judged(uri) == rows
    assert keys_of(uri) == keys_left
    assert_pylance_writes_on(uri)
    lance.dataset(uri).optimize.compact_files()
    assert len(lance.dataset(uri).get_fragments()) == 1


def test_a_key_without_nulls_is_repaired_and_kept(uri):
    shutil.copytree(RELEASED / "altered", uri)
    ours = pennon.dataset(uri)
    with pytest.raises(pennon.CorruptDataError, match=r"'a'.*'b'"):
        ours.alter_columns({"path": "a", "nullable": False})
    ours.alter_columns({"path": "a", "nullable": False}, {"path": "b", "nullable": False})
    assert keys_of(uri) == ["a", "b"]
    assert_pylance_writes_on(uri)


def never(batch):
    raise AssertionError("the job was not refused before its first call")


@pytest.mark.parametrize(
    "change",
    [
        lambda uri: pennon.add_columns(uri, transform=never),
        lambda uri: pennon.write_dataset({"id": [3]}, uri, mode="append"),
        lambda uri: pennon.dataset(uri).delete("id = 1"),
        lambda uri: pennon.dataset(uri).drop_columns(["url"]),
        lambda uri: pennon.dataset(uri).add_columns(pa.field("blank", pa.int8())),
        lambda uri: pennon.dataset(uri).restore(),
    ],
)
@pytest.mark.unjudged("0.1.0 wrote the table wrongly")
def test_nothing_is_committed_on_a_damaged_key(uri, change):
    shutil.copytree(RELEASED / "merged", uri)
    with pytest.raises(pennon.CorruptDataError, match="Repair it with alter_columns"):
        change(uri)
    assert pennon.dataset(uri).version == 2


@pytest.mark.parametrize(
    "change",
    [
        lambda uri: pennon.dataset(uri).drop_columns(["doc"]),
        lambda uri: pennon.dataset(uri, 1).restore(),
        lambda uri: pennon.write_dataset({"id": [1, 2], "url": ["a", "b"]}, uri, mode="overwrite"),
    ],
)
def test_a_change_that_removes_the_damaged_key_is_committed(uri, change):
    shutil.copytree(RELEASED / "merged", uri)
    change(uri)
    assert judged(uri) == {"id": [1, 2], "url": ["a", "b"]}
