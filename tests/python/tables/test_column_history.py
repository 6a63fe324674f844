"""`history` and `restore_columns`."""

from datetime import timedelta

import lance
import pyarrow as pa
import pytest

import pennon
from support import blobs
from support.pipeline import Pipeline
from support.rivals import append, assert_no_orphans, by_id, compact, rewrite
from support.tables import VERSIONS, files_of, judged, numbers

ORIGINAL = {i: 10 * i for i in range(100)}


def told(entries, *keys):
    return [tuple(entry[key] for key in keys) for entry in entries]


def test_what_each_commit_did(uri):
    def scored(batch):
        return {"y": batch["x"]}

    numbers(uri)
    table = pennon.dataset(uri)
    table.add_columns(scored, job_id="j", transform_version="v7", commit_message='Ticket "12"\n')
    table.update_columns({"x": "x + 1"}, filter="id = 1")
    table.merge_columns({"id": [1], "text": ["a"]}, on="id", overwrite=True)
    lance.dataset(uri).update({"y": "0"}, "id = 5")
    rewrite(uri, "text", {30: "b"})
    append(uri)
    lance.dataset(uri).delete("id = 9")
    lance.dataset(uri).alter_columns({"path": "y", "name": "score"})
    history = pennon.dataset(uri).history()
    assert told(history, "operation", "columns") == [
        ("create", ["id", "x", "text"]),
        ("add_columns", ["y"]),
        ("update_columns", ["x"]),
        ("merge_columns", ["text"]),
        ("update", ["y"]),
        ("update", ["text"]),
        ("append", ["id", "x", "text"]),
        ("delete", []),
        ("alter_columns", []),
    ]
    assert told(history[1:3], "transform", "transform_version", "message") == [
        ("scored", "v7", 'Ticket "12"\n'),
        ("x + 1", "", ""),
    ]
    assert told(pennon.dataset(uri).history("score"), "version") == [(2,), (5,)]
    properties = lance.dataset(uri).read_transaction(2).transaction_properties
    assert properties["__lance_commit_message"] == 'Ticket "12"\n'
    with pytest.raises(pennon.InvalidInputError, match="did you mean 'score'"):
        pennon.dataset(uri).history("scores")


def test_which_model_made_this_and_undoing_it(uri):
    table = Pipeline(uri).create(3000, 1000)
    table.refresh()
    good = table.lance().version
    table.version = "2"
    table.refresh(commit_message="upgrade", write_mode="columns")
    made = told(table.pennon().history("embedding"), "transform", "transform_version", "message")
    assert made == [("embed", "1", ""), ("embed", "2", "upgrade")]
    before = files_of(uri / "data")
    table.pennon().restore_columns(["embedding", "label"], good)
    assert files_of(uri / "data") == before
    table.version, version = "1", table.lance().version
    assert (table.status()["embedding"].version, table.refresh()) == ("1", (0, 0))
    assert table.lance().version == version
    table.assert_right()
    for each in range(1, version + 1):
        assert table.lance().read_transaction(each) is not None


@pytest.mark.parametrize("stable", [False, True])
@pytest.mark.parametrize("version", VERSIONS)
def test_one_column_comes_back_and_the_rest_stays(uri, version, stable):
    numbers(uri, data_storage_version=version, enable_stable_row_ids=stable).tags.create("good", 1)
    table = pennon.dataset(uri)
    table.update_columns({"x": "-1", "text": "'new'"}, filter="id < 60")
    table.delete("id = 3")
    append(uri)
    lance.dataset(uri).create_scalar_index("x", "BTREE", name="xs")
    before = files_of(uri / "data")
    result = table.restore_columns(["x"], "good")
    assert (result.rows_updated, result.indices_pruned) == (74, {"xs": 3})
    assert by_id(uri, "x") == {i: 10 * i for i in range(110) if i != 3}
    assert (by_id(uri, "text")[5], judged(uri, filter="x = 50")["id"]) == ("new", [5])
    assert files_of(uri / "data") == before
    assert table.restore_columns(["x"], "good").version == result.version
    table.cleanup_old_versions(retain_versions=1, error_if_tagged_old_versions=False)
    table.tags.delete("good")
    table.cleanup_old_versions(retain_versions=1)
    assert by_id(uri, "x")[5] == 50


@pytest.mark.parametrize("stable", [False, True])
@pytest.mark.parametrize("move", ["update", "compact", "cast"])
def test_rows_that_have_moved_need_ids_or_a_key(uri, move, stable):
    numbers(uri, enable_stable_row_ids=stable)
    pennon.update_columns(uri, transform={"x": "-1"})
    append(uri)
    if move == "update":
        lance.dataset(uri).update({"text": "'moved'"}, "id IN (3, 70, 105)")
    elif move == "compact":
        compact(uri)
    else:
        lance.dataset(uri).alter_columns({"path": "x", "data_type": pa.int32()})
    table = pennon.dataset(uri)
    if not stable and move != "cast":
        with pytest.raises(pennon.InvalidInputError, match="Name a key"):
            table.restore_columns(["x"], 1)
    version = table.version
    result = table.restore_columns(["x"], 1, on=None if stable or move == "cast" else "id")
    assert (result.rows_updated, result.version) == (100, version + 1)
    assert by_id(uri, "x") == {i: 10 * i for i in range(110)}
    assert told(table.history("x")[-1:], "operation", "message") == [
        ("restore_columns", "from version 1")
    ]
    assert_no_orphans(uri)


def test_stamps_come_back_for_moved_rows_too(uri):
    table = Pipeline(uri).create(300, 100, enable_stable_row_ids=True)
    table.refresh()
    good = table.lance().version
    table.version = "2"
    table.refresh(write_mode="rows", filter="id % 2 = 0")
    table.edit("pylance update", "text", {1: "new"})
    table.pennon().restore_columns(["embedding", "label"], good)
    table.version = "1"
    assert table.refresh() == (1, 1)
    table.assert_right()


def test_blobs_and_renamed_columns(uri, outside):
    images = outside.table(uri)
    table = pennon.dataset(uri)
    table.update_columns(
        lambda b: {"image": [b"x"] * len(b)}, columns=["image"], read_columns=["id"]
    )
    table.update_columns({"id": "id"}, filter="id >= 50", write_mode="rows")
    table.alter_columns({"path": "image", "name": "photo"}, {"path": "id", "name": "key"})
    table.restore_columns(["photo"], 1, on="key")
    table.cleanup_old_versions(retain_versions=1, delete_unverified=True)
    assert blobs.images(uri, "photo") == images


def test_an_overwritten_table_is_not_taken_for_the_same(uri):
    numbers(uri)
    rows = {"id": range(99, -1, -1), "x": [0] * 100, "text": [""] * 100}
    lance.write_dataset(pa.table(rows), uri, mode="overwrite", max_rows_per_file=25)
    with pytest.raises(pennon.InvalidInputError, match="Name a key"):
        pennon.dataset(uri).restore_columns(["x"], 1)
    pennon.dataset(uri).restore_columns(["x"], 1, on="id")
    assert by_id(uri, "x") == ORIGINAL


def test_refusals(uri):
    numbers(uri)
    table = pennon.dataset(uri)
    table.refresh([pennon.Computed(["a", "b"], {"a": "x", "b": "x"})])
    table.drop_columns(["text"])
    with pytest.raises(pennon.InvalidInputError, match="the key 'nope' must be a column"):
        table.restore_columns(["x"], 1, on="nope")
    for columns, version, message in [
        (["a", "b"], 1, "version 1 has no column 'a'"),
        (["a"], 3, "restored together"),
        (["nope"], 1, "nope"),
        ([], 1, "no column to restore"),
        (["x"], 99, "99"),
        (["text"], 1, "add it again as nulls"),
    ]:
        with pytest.raises(pennon.PennonError, match=message):
            table.restore_columns(columns, version)


def clean_up(uri):
    lance.dataset(uri).cleanup_old_versions(timedelta(0), error_if_tagged_old_versions=False)


def values(uri, column):
    return sorted(lance.dataset(uri).to_table([column])[column].to_pylist())


@pytest.mark.parametrize("path", ["a", "s.p"])
def test_nulls_do_not_come_back_into_a_column_that_forbids_them(uri, path):
    rows = pa.table({"id": [1, 2], "a": [None, 2], "s": [{"p": None}, {"p": 2}]})
    table = pennon.write_dataset(rows, uri)
    table.merge_columns({"id": [1], "a": [5], "s": [{"p": 5}]}, on="id", overwrite=True)
    lance.dataset(uri).alter_columns({"path": path, "nullable": False})
    with pytest.raises(pennon.InvalidInputError, match="null"):
        table.restore_columns([path[0]], 1)
    assert table.restore_columns([path[0]], 2).rows_updated == 2
    assert judged(uri)["a"] == [5, 2]


@pytest.mark.parametrize("provable", [False, True])
def test_a_rename_among_versions_that_are_gone(uri, provable):
    rows = {"id": [1, 2], "score": [1, 2], "better": [10, 20]} | (
        {"last": [0, 0]} if provable else {}
    )
    table = pennon.write_dataset(rows, uri)
    table.tags.create("good", 1)
    table.drop_columns(["score"])
    table.alter_columns({"path": "better", "name": "score"})
    table.update_columns({"score": "0"})
    clean_up(uri)
    assert told(table.history("score"), "version") == [(1,), (4,)]
    if not provable:
        with pytest.raises(pennon.InvalidInputError, match="give it its old name"):
            table.restore_columns(["score"], "good")
        table.alter_columns({"path": "score", "name": "better"})
        clean_up(uri)
    table.restore_columns([name := table.schema.names[1]], "good")
    assert values(uri, name) == [10, 20]


@pytest.mark.parametrize("stable", [False, True])
def test_rows_that_were_added_with_old_keys_keep_their_values(uri, stable):
    lance.write_dataset(
        pa.table({"id": [1, 2, 3], "a": [1, 2, 3]}), uri, enable_stable_row_ids=stable
    )
    lance.dataset(uri).update({"a": "0"}, "id = 1")
    lance.dataset(uri).delete("id = 3")
    lance.write_dataset(pa.table({"id": [1, 2, 3], "a": [97, 98, 99]}), uri, mode="append")
    result = pennon.dataset(uri).restore_columns(["a"], 1, on="id")
    assert (result.rows_updated, result.rows_unmatched) == (1, 1)
    assert values(uri, "a") == [1, 2, 97, 98, 99]
    compact(uri)
    if not stable:
        with pytest.raises(pennon.InvalidInputError, match="has a key more than once"):
            pennon.dataset(uri).restore_columns(["a"], 1, on="id")


@pytest.mark.parametrize("stable", [False, True])
def test_stable_ids_come_before_a_key_which_must_not_be_null(uri, stable):
    rows = pa.table({"id": [1, 2, None], "a": [1, 2, 3]})
    lance.write_dataset(rows, uri, enable_stable_row_ids=stable)
    lance.dataset(uri).update({"a": "0", "id": "id + 1"})
    if stable:
        pennon.dataset(uri).restore_columns(["a"], 1, on="id")
        assert judged(uri) == {"id": [2, 3, None], "a": [1, 2, 3]}
    else:
        with pytest.raises(pennon.InvalidInputError, match="had a null key"):
            pennon.dataset(uri).restore_columns(["a"], 1, on="id")


def test_the_primary_key_finds_moved_rows(uri):
    key = pa.field("id", pa.int64(), False, {"lance-schema:unenforced-primary-key": "true"})
    lance.write_dataset(pa.table([[1, 2], [1, 2]], pa.schema([key, ("a", pa.int64())])), uri)
    lance.dataset(uri).update({"a": "0"}, "id = 1")
    pennon.dataset(uri).restore_columns(["a"], 1)
    assert by_id(uri, "a") == {1: 1, 2: 2}


def test_renamed_fields_of_moved_rows(uri):
    rows = pa.table({"id": [1, 2], "s": [{"p": 1, "q": 2}, {"p": 3, "q": 4}]})
    table = lance.write_dataset(rows, uri, enable_stable_row_ids=True)
    for old, new in ("pt", "qp", "tq"):
        table.alter_columns({"path": f"s.{old}", "name": new})
    table.update({"id": "id"}, "id = 1")
    pennon.dataset(uri).restore_columns(["s"], 1)
    assert by_id(uri, "s") == {1: {"q": 1, "p": 2}, 2: {"q": 3, "p": 4}}


@pytest.mark.parametrize("version", ["2.0", "2.1"])
def test_old_blobs_of_moved_rows(uri, version):
    blob = pa.field("image", pa.large_binary(), metadata={"lance-encoding:blob": "true"})
    rows = pa.table([[1, 2], [b"a", b"b"]], pa.schema([("id", pa.int64()), blob]))
    lance.write_dataset(rows, uri, data_storage_version=version, enable_stable_row_ids=True)
    table = pennon.dataset(uri)
    table.merge_columns({"id": [1], "image": [b"bad"]}, on="id", overwrite=True, write_mode="rows")
    table.restore_columns(["image"], 1)
    assert blobs.images(uri) == [b"b", b"a"]


def test_a_definition_that_no_longer_works_does_not_come_back(uri):
    numbers(uri)
    table = pennon.dataset(uri)
    good = table.refresh([pennon.Computed("y", "x + 1")])["y"].version
    table.refresh([pennon.Computed("y", "id")], write_mode="columns")
    table.drop_columns(["x"])
    with pytest.raises(pennon.InvalidInputError, match=r"no longer works.*undeclare"):
        table.restore_columns(["y"], good)
    pennon.undeclare(uri, "y")
    table.restore_columns(["y"], good)
    assert by_id(uri, "y")[3] == 31


@pytest.mark.parametrize("mode", ["columns", "rows"])
def test_a_job_that_was_undone_is_no_replay(uri, mode):
    numbers(uri, enable_stable_row_ids=True)
    job = {"transform": {"x": "x + 1"}, "filter": "id < 30", "job_id": "j", "write_mode": mode}
    made = pennon.update_columns(uri, **job).version
    pennon.dataset(uri).restore_columns(["x"], 1)
    with pytest.raises(pennon.InvalidInputError, match="restore_columns has undone it"):
        pennon.update_columns(uri, **job)
    pennon.dataset(uri).restore_columns(["x"], made)
    assert pennon.update_columns(uri, **job).replayed


def test_casts_drops_and_the_first_version_after_a_cleanup(uri):
    table = numbers(uri)
    table.add_columns({"z": "x + 1"})
    table.tags.create("added", 2)
    table.alter_columns({"path": "x", "data_type": pa.int32()})
    table.drop_columns(["text"])
    assert told(pennon.dataset(uri).history()[1:], "operation", "columns") == [
        ("add_columns", ["z"]),
        ("alter_columns", ["x"]),
        ("drop_columns", []),
    ]
    lance.write_dataset(pa.table({"id": [100]}), uri, mode="append")
    clean_up(uri)
    assert told(pennon.dataset(uri).history(), "operation", "columns") == [
        ("add_columns", []),
        ("append", ["id"]),
    ]
