"""Trying a model on a branch, and bringing that one column back to main."""

from datetime import timedelta

import lance
import pyarrow as pa
import pytest

import pennon
from support.blobs import images
from support.pipeline import Pipeline, embedding_of
from support.rivals import by_id
from support.tables import judged, numbers

TRIAL = ("trial", None)


def trial_of(main, version="2"):
    trial = Pipeline(main.pennon().create_branch("trial").uri)
    trial.version = version
    trial.refresh()
    return trial


@pytest.mark.parametrize("stable", [False, True])
def test_a_new_model_comes_back_with_no_call_but_for_what_main_has_changed(uri, stable):
    main = Pipeline(uri).create(1000, 250, enable_stable_row_ids=stable)
    main.refresh()
    trial = trial_of(main)
    trial.append(range(5000, 5003))  # With stable ids, these get the ids of main's new rows.
    trial.refresh()
    main.append(range(1000, 1005))
    main.edit("pylance update", "text", {7: "edited"})
    main.compact()
    with pytest.raises(pennon.InvalidInputError, match="Name a key"):
        main.pennon().restore_columns(["embedding"], TRIAL)
    table = main.pennon()
    table.restore_columns(["embedding"], TRIAL, on="id")
    table.branches.delete("trial")
    table.cleanup_old_versions(timedelta(0), delete_unverified=True)

    main.version = "2"
    changed = sum(embedding_of(f"text {i}") != embedding_of(f"text {i}", "2") for i in range(1000))
    assert main.refresh() == (6, 6 + changed)
    main.assert_right()
    assert table.history("embedding")[-1]["message"].endswith("of the branch 'trial'")


def test_columns_that_only_the_branch_has_come_with_their_definitions(uri):
    main = Pipeline(uri).create(100, 25)
    trial_of(main, "1")
    main.append(range(100, 104))
    main.lance().delete("id = 3")
    before = main.pennon().version
    with pytest.raises(pennon.InvalidInputError, match="'label' does not work here"):
        main.pennon().restore_columns(["label"], TRIAL, on="id")
    assert main.pennon().version == before
    main.pennon().restore_columns(["label", "embedding"], TRIAL, on="id")
    assert main.refresh() == (4, 4)
    main.assert_right()


def test_rows_that_have_not_moved_need_no_key(uri):
    numbers(uri, 10, 5)
    table = pennon.dataset(uri)
    trial = table.create_branch("trial")
    trial.add_columns({"y": "x + 1"})
    trial.refresh([pennon.Computed("z", "y * 2")])
    trial.update_columns({"x": "-1"}, filter="id < 2")
    trial.insert({"id": [50], "y": [50]})
    table.delete("id = 9")
    table.restore_columns(["y", "z", "x"], TRIAL)
    assert by_id(uri, "y") == {id: 10 * id + 1 for id in range(9)}
    assert by_id(uri, "x") == {id: -1 if id < 2 else 10 * id for id in range(9)}
    assert pennon.status(uri)["z"].stale == 0


def test_blobs_are_copied_so_that_the_branch_can_go(uri, outside):
    outside.table(uri, 20)
    table = pennon.dataset(uri)
    trial = table.create_branch("trial")

    def new(batch):
        return {"image": [b"%d" % id * 40_000 for id in batch["id"].to_pylist()]}

    trial.update_columns(new, columns=["image"], read_columns=["id"], filter="id % 2 = 0")
    expected = images(trial.uri)
    table.restore_columns(["image"], TRIAL)
    table.branches.delete("trial")
    assert images(uri) == expected


def test_a_branch_takes_a_column_from_main(uri):
    numbers(uri, 4)
    trial = pennon.dataset(uri).create_branch("trial")
    lance.dataset(uri).add_columns({"y": "id"})
    trial.restore_columns(["y"], (None, None))
    assert by_id(trial.uri, "y") == {id: id for id in range(4)}
    with pytest.raises(pennon.InvalidInputError, match="on the other branch: unknown column 'q'"):
        trial.restore_columns(["q"], (None, None))


@pytest.mark.parametrize("source", [1, ("trial", 1)], ids=["cast", "branch"])
def test_rows_in_their_places_do_not_follow_a_key_that_was_edited(uri, source):
    table = pennon.write_dataset({"id": range(4), "s": list("abcd")}, uri, max_rows_per_file=2)
    table.create_branch("trial")
    table.alter_columns({"path": "s", "data_type": pa.large_string()})
    table.update_columns({"id": "1 - id", "s": "'x'"}, filter="id < 2")
    lance.dataset(uri).update({"s": "'y'"}, "id = 3")
    table.restore_columns(["s"], source, on="id")
    assert by_id(uri, "s") == {1: "a", 0: "b", 2: "c", 3: "d"}


def test_deletes_and_appends_on_both_sides_need_no_key(uri):
    numbers(uri, 6, 3)
    table = pennon.dataset(uri)
    trial = table.create_branch("trial").create_branch("deeper")
    for each, gone in ((table, 0), (trial, 4)):
        each.delete(f"id = {gone}")
        each.insert({"id": [10 + gone]})
    trial.add_columns({"y": "id"})
    assert table.restore_columns(["y"], ("deeper", None)).rows_unmatched == 2
    assert by_id(uri, "y") == {1: 1, 2: 2, 3: 3, 4: None, 5: 5, 10: None}

    lance.dataset(trial.uri).update({"y": "-1"}, "id = 1")
    with pytest.raises(pennon.InvalidInputError, match="Name a key"):
        table.restore_columns(["y"], ("deeper", None))
    table.restore_columns(["y"], ("deeper", None), on="id")
    assert by_id(uri, "y") == {1: -1, 2: 2, 3: 3, 4: None, 5: 5, 10: None}


def test_renames_on_either_side_are_followed(uri):
    rows = {"id": [1, 2], "x": [1, 2], "score": [0, 0], "point": [{"a": 1, "b": 2}] * 2}
    table = pennon.write_dataset(rows, uri, max_rows_per_file=1)
    trial = table.create_branch("trial")
    trial.update_columns({"score": "id + 100"})
    trial.alter_columns({"path": "id", "name": "key"})
    trial.refresh([pennon.Computed("z", "x * 2")])
    table.alter_columns({"path": "score", "name": "quality"}, {"path": "x", "name": "input"})
    table.alter_columns({"path": "point.a", "name": "b"}, {"path": "point.b", "name": "a"})
    table.optimize.compact_files()
    table.restore_columns(["quality", "z", "point"], TRIAL, on="id")
    assert by_id(uri, "quality") == {1: 101, 2: 102}
    assert by_id(uri, "point")[1] == {"b": 1, "a": 2}
    assert table.refresh([pennon.Computed("z", "input * 2")])["z"].rows_updated == 0


@pytest.mark.parametrize("side", [None, "trial"])
def test_a_name_that_stands_for_two_columns_is_refused(uri, side):
    table = pennon.write_dataset({"id": [1, 2], "a": [1, 2], "b": [2, 1]}, uri, max_rows_per_file=1)
    table.create_branch("trial")
    renamed = pennon.dataset(uri, branch=side)
    renamed.alter_columns({"path": "a", "name": "old"}, {"path": "b", "name": "a"})
    renamed.optimize.compact_files()
    for columns, on in ((["a"], "id"), (["id"], "a")):
        with pytest.raises(pennon.InvalidInputError, match="since a rename, 'a' is another"):
            table.restore_columns(columns, TRIAL, on=on)


def test_a_refusal_leaves_the_columns_as_they_were(uri):
    numbers(uri, 4, 2)
    table = pennon.dataset(uri)
    table.create_branch("trial").refresh(
        [pennon.Computed("y", pennon.per_row(lambda x: x / 3), version="1")]
    )
    table.insert({"id": [1]})
    table.optimize.compact_files()
    before = judged(uri)
    with pytest.raises(pennon.InvalidInputError, match="key more than once"):
        table.restore_columns(["y"], TRIAL, on="id")
    assert judged(uri) == before
    assert not pennon.status(uri)

    table.add_columns(pa.field("y", pa.float32()))
    with pytest.raises(pennon.InvalidInputError, match="'y' is double on the other branch"):
        table.restore_columns(["y"], TRIAL, on="id")
