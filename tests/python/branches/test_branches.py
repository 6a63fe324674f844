"""Branches under pylance's names, with pylance reading and writing the same ones."""

import pickle
import shutil
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import lance
import numpy as np
import pyarrow as pa
import pytest

import pennon
from support.buckets import on_every_store
from support.namespace_servers import MANAGED, rest_catalog
from support.tables import files_of, numbers

NOW = timedelta(0)


def theirs(uri, branch=None, **options):
    return lance.dataset(uri, **options).checkout_version((branch, None))


def column(uri, branch, name, **options):
    return theirs(uri, branch, **options).to_table().sort_by("id")[name].to_pylist()


def outside_branches(uri):
    return {path: size for path, size in files_of(uri).items() if not path.startswith("tree")}


@pytest.mark.parametrize("maker", [lance, pennon])
@pytest.mark.parametrize("name", ["trial", "team/model-2.1", "essai/é"])
def test_both_engines_use_the_branches_of_either(uri, maker, name):
    numbers(uri, 10, 5).delete("id = 0")
    branch = maker.dataset(uri).create_branch(name)
    assert branch.version == 2
    theirs(uri, name).insert(pa.table({"id": [10], "x": [1]}))
    pennon.update_columns(uri, branch=name, transform={"x": "-x"})
    assert column(uri, name, "x") == [*range(-10, -100, -10), -1]
    assert column(uri, None, "x") == list(range(10, 100, 10))
    ours, listed = pennon.dataset(uri).branches.list(), lance.dataset(uri).branches.list()
    assert ours == {name: {key: listed[name][key] for key in ours[name]}}
    assert pennon.dataset(uri).checkout_version((name, None)).branch == name


@on_every_store
def test_branches_on_an_object_store(bucket):
    access = {"storage_options": bucket.storage_options}
    first = pennon.write_dataset({"id": [1, 2]}, bucket.uri, **access).create_branch("a/é")
    first.add_columns({"x": "id * 2"}, job_id="double")
    first.tags.create("été")
    theirs(bucket.uri, "a/é", **access).create_branch("b").delete("id = 1")
    assert pennon.dataset(bucket.uri, branch="b", **access).to_table()["x"].to_pylist() == [4]
    assert lance.dataset(bucket.uri, "été", **access).schema.names == ["id", "x"]
    first.branches.delete("b")
    first.tags.delete("été")
    first.branches.delete("a/é")
    assert [key for key in bucket.objects() if "/tree/" in key or "/_refs/" in key] == []


def test_a_branch_of_a_branch_has_the_ancestry_that_pylance_gives_one(uri):
    numbers(uri, 4)
    first = pennon.dataset(uri).create_branch("a")
    first.delete("id = 0")
    second = first.create_branch("b")
    lance.dataset(uri).create_branch("c", ("a", None))
    listed = lance.dataset(uri).branches.list()
    assert listed["b"]["branch_identifier"][0] == listed["a"]["branch_identifier"][0]
    for key in ("parent_branch", "parent_version", "manifest_size"):
        assert listed["b"][key] == listed["c"][key]
    assert [version for version, _ in listed["b"]["branch_identifier"]] == [1, 2]
    assert str(theirs(uri, "b").base_paths()[1]) == str(theirs(uri, "c").base_paths()[1])
    with pytest.raises(OSError, match="referenced by"):
        lance.dataset(uri).branches.delete("a")
    assert second.to_table()["id"].to_pylist() == [1, 2, 3]


def test_a_branch_keeps_the_indexes_and_they_stay_truthful(uri):
    vectors = np.random.default_rng(0).random((300, 8), np.float32)
    rows = pa.table({"id": range(300), "v": pa.FixedSizeListArray.from_arrays(vectors.ravel(), 8)})
    table = lance.write_dataset(rows.append_column("x", rows["id"]), uri, max_rows_per_file=100)
    table.create_scalar_index("x", "BTREE")
    table.create_index("v", "IVF_FLAT", num_partitions=2)
    pennon.dataset(uri).create_branch("trial").update({"x": "1000"}, "id = 7", write_mode="columns")
    branch = theirs(uri, "trial")
    assert "ScalarIndexQuery" in branch.scanner(filter="x = 1000").explain_plan()
    assert branch.to_table(["id"], filter="x IN (7, 1000, 250)")["id"].to_pylist() in (
        [7, 250],
        [250, 7],
    )
    nearest = {"column": "v", "q": vectors[5], "k": 1}
    assert branch.to_table(nearest=nearest, fast_search=True)["id"].to_pylist() == [5]


def test_every_kind_of_job_leaves_main_alone(uri):
    numbers(uri, 20, 5)
    pennon.dataset(uri).create_branch("trial")
    before, on = outside_branches(uri), {"branch": "trial"}
    pennon.add_columns(uri, transform={"a": "id + 1"}, job_id="a", **on)
    pennon.merge_columns(uri, {"id": [3], "b": ["three"]}, on="id", **on)
    with pennon.StagedJob.create(uri, pa.schema([("c", pa.int64())]), on="id", **on) as job:
        part = pickle.loads(pickle.dumps(job)).write({"id": [4], "c": [4]})
        plan = job.plan_alignment([part])
        plan.commit([pickle.loads(pickle.dumps(task)).run() for task in plan.tasks])
    pennon.refresh(uri, [pennon.Computed("d", "a * 2")], **on)
    pennon.write_dataset({"id": [20]}, uri, mode="append", **on)
    assert pennon.status(uri, **on)["d"].stale == 0
    assert pennon.preview(uri, transform={"e": "d"}, n=1, **on)["e"].to_pylist() == [2]
    assert [each.job_id for each in pennon.list_jobs(uri, **on)] == ["a"]
    branch = pennon.dataset(uri, **on)
    branch.optimize.compact_files()
    branch.cleanup_old_versions(NOW, delete_unverified=True)
    assert outside_branches(uri) == before
    assert theirs(uri, "trial").schema.names == ["id", "x", "text", "a", "b", "c", "d"]
    assert column(uri, "trial", "d") == [*range(2, 42, 2), None]
    assert pennon.list_jobs(uri) == []


def test_a_handle_stays_on_its_branch(uri):
    numbers(uri, 4)
    branch = pennon.dataset(uri).create_branch("trial")
    branch.delete("id = 0")
    for same in (
        pickle.loads(pickle.dumps(branch)),
        pennon.dataset(branch),
        pennon.dataset(branch.uri),
    ):
        assert (same.branch, same.version, len(same)) == ("trial", 2, 3)
    assert lance.dataset(branch.uri).count_rows() == 3
    for main in (
        branch.checkout_version((None, None)),
        branch.checkout_version(("main", 1)),
        pennon.dataset(branch, branch="main"),
        pennon.dataset(branch.uri, branch="main"),
    ):
        assert (main.branch, len(pickle.loads(pickle.dumps(main)))) == (None, 4)
    old = branch.checkout_version(1)
    old.checkout_latest()
    assert (old.branch, old.version) == ("trial", 2)


def test_tags_name_versions_of_any_branch(uri):
    table = numbers(uri, 4)
    branch = pennon.dataset(uri).create_branch("trial")
    branch.delete("id > 1")
    branch.tags.create("small")
    table.tags.replace_metadata("small", {"why": 'a "version": {1}, \\'})
    assert lance.dataset(uri, "small").count_rows() == len(pennon.dataset(uri, "small")) == 2
    with pytest.raises(pennon.InvalidInputError, match="is on the branch 'trial', not on 'main'"):
        pennon.dataset(uri, "small", branch="main")
    with pytest.raises(pennon.InvalidInputError, match="of the branch 'trial' is no version of"):
        pennon.add_columns(uri, transform={"y": "x"}, read_version="small")
    branch.tags.update("small", (None, 1))
    moved = table.tags.get("small")
    assert (moved["branch"], moved["version"]) == (None, 1)
    assert moved["metadata"] == {"why": 'a "version": {1}, \\'}


def test_a_tag_whose_name_was_stored_unescaped_is_found(uri):
    numbers(uri, 4).tags.create("x", 1)
    (uri / "_refs/tags/x.json").rename(uri / "_refs/tags/été.json")
    table = pennon.dataset(uri, "été")
    with pytest.raises(pennon.InvalidInputError, match="already exists"):
        table.tags.create("été")
    table.tags.delete("été")
    assert table.tags.list() == {}


@pytest.mark.parametrize(
    "name", ["", "main", "a b", "a..b", "../x", "/a", "a/", "a/./b", "a.lock", "a/data", "é" * 30]
)
def test_a_bad_name_is_refused_as_pylance_does(uri, name):
    table = numbers(uri, 4)
    before = files_of(uri)
    with pytest.raises(pennon.InvalidInputError, match="branch"):
        pennon.dataset(uri).create_branch(name)
    assert files_of(uri) == before
    with pytest.raises((OSError, ValueError)):
        table.create_branch(name)


@pytest.mark.parametrize("mode", ["create", "append", "overwrite"])
def test_no_write_makes_a_branch_that_was_mistyped(uri, mode):
    numbers(uri, 4)
    with pytest.raises(pennon.InvalidInputError, match="has no branch 'trail'"):
        pennon.write_dataset({"id": [1]}, uri, mode=mode, branch="trail")
    assert not (uri / "tree").exists()


def test_of_many_who_make_one_branch_at_most_one_succeeds(uri):
    table = numbers(uri, 8)
    for id in range(3):
        table.delete(f"id = {id}")

    def create(version):
        try:
            return pennon.dataset(uri, version).create_branch("trial").version
        except (pennon.InvalidInputError, pennon.CommitConflictError):
            return None

    for _ in range(10):
        with ThreadPoolExecutor(8) as pool:
            won = list(filter(None, pool.map(create, [1, 2, 3, 4] * 2)))
        assert len(won) <= 1
        assert list(table.branches.list()) == ["trial"] * len(won)
        if won:
            assert [each["version"] for each in theirs(uri, "trial").versions()] == won
            pennon.dataset(uri).branches.delete("trial")


def test_deleting_a_branch(uri):
    numbers(uri, 4)
    before, table = outside_branches(uri), pennon.dataset(uri)
    first = table.create_branch("a")
    first.add_columns({"y": "x"}, job_id="kept")
    table.create_branch("a/b").delete("id = 0")
    first.create_branch("child")
    first.tags.create("t")
    for needs, release in [
        ("branch 'child'", table.branches.delete),
        ("tag 't'", table.tags.delete),
    ]:
        with pytest.raises(pennon.InvalidInputError, match=f"the {needs} needs"):
            table.branches.delete("a")
        release(needs.split("'")[1])

    def delete_meanwhile(batch):
        with pytest.raises(pennon.InvalidInputError, match="running job"):
            table.branches.delete("a")
        return {"z": batch["id"]}

    first.add_columns(delete_meanwhile)
    for wrong in ("a/data", "a/_versions", "main", "none"):
        with pytest.raises(pennon.InvalidInputError):
            table.branches.delete(wrong)
    assert column(uri, "a", "z") == [0, 1, 2, 3]
    table.branches.delete("a")
    assert column(uri, "a/b", "id") == [1, 2, 3]
    table.branches.delete("a/b")
    assert {path: size for path, size in files_of(uri).items() if "_refs" not in path} == before
    with pytest.raises(pennon.InvalidInputError, match="has no branch 'a'"):
        pennon.add_columns(first, transform={"w": "1"})


def test_what_an_interrupted_call_left_can_be_deleted(uri):
    numbers(uri, 4)
    table = pennon.dataset(uri)
    table.create_branch("trial")
    (uri / "_refs/branches/trial.json").unlink()
    with pytest.raises(pennon.InvalidInputError, match="delete the branch first"):
        table.create_branch("trial")
    table.branches.delete("trial")
    assert len(table.create_branch("trial")) == 4


@pytest.mark.parametrize("cleaner", [lance, pennon])
def test_cleaning_any_branch_spares_what_its_descendants_and_tags_need(uri, cleaner):
    numbers(uri, 10, 5)
    main = pennon.dataset(uri)
    child = main.create_branch("child")
    child.update_columns({"x": "1"})
    child.tags.create("ones")
    child.update_columns({"x": "2"})
    child.create_branch("grandchild").delete("id = 0")
    child.update_columns({"x": "3"})
    for each in (child, main):
        each.insert({"id": [99]}, mode="overwrite")
        cleaner.dataset(each.uri).cleanup_old_versions(
            NOW, delete_unverified=True, error_if_tagged_old_versions=False
        )
    assert column(uri, "grandchild", "x") == [2] * 9
    assert column(uri, "grandchild", "text") == [f"row {i}" for i in range(1, 10)]
    assert lance.dataset(uri, "ones").to_table()["x"].to_pylist() == [1] * 10
    assert 4 not in [each["version"] for each in child.versions()]


@pytest.mark.unjudged("pylance cannot open the copy")
def test_a_copy_of_a_branchs_folder_is_not_cleaned(uri, tmp_path):
    numbers(uri, 4).create_branch("trial").delete("id = 0")
    copy = pennon.dataset(shutil.copytree(uri / "tree/trial", tmp_path / "copy"))
    assert len(pennon.dataset(copy)) == 3
    with pytest.raises(pennon.InvalidInputError, match="does not lie in tree/trial/"):
        copy.cleanup_old_versions(NOW)


def test_a_table_under_a_folder_named_tree(tmp_path):
    table = pennon.write_dataset({"id": [1]}, tmp_path / "tree" / "t.lance")
    table.tags.create("first")
    table.create_branch("tree/x").insert({"id": [2]})
    assert len(pennon.dataset(table.uri, branch="tree/x")) == 2
    assert pennon.dataset(table.uri, "first").branch is None


def test_a_branch_of_a_table_in_a_namespace(tmp_path):
    place = {"namespace_impl": "dir", "namespace_properties": {"root": tmp_path}, "table_id": ["t"]}
    table = pennon.write_dataset({"id": [1]}, **place)
    branch = pickle.loads(pickle.dumps(table.create_branch("a/b")))
    pennon.add_columns(transform={"x": "1"}, branch="a/b", **place)
    pennon.add_columns(branch, transform={"y": "2"})
    assert theirs(table.uri, "a/b").schema.names == ["id", "x", "y"]
    assert theirs(table.uri).schema.names == ["id"]


def test_a_namespace_that_manages_versions_has_no_branches(tmp_path):
    with rest_catalog(tmp_path, **MANAGED) as catalog:
        table = pennon.write_dataset({"id": [1]}, **catalog.place("t"))
        for call in (table.create_branch, lambda name: pennon.dataset(table, branch=name)):
            with pytest.raises(pennon.UnsupportedError, match="its namespace manages"):
                call("trial")


def test_the_handle_of_a_deleted_branch_writes_nothing(uri):
    numbers(uri, 4)
    table = pennon.dataset(uri)
    gone = table.create_branch("trial")
    table.branches.delete("trial")
    before = files_of(uri)
    for write in (gone.insert, lambda rows: pennon.write_dataset(rows, uri / "tree/trial")):
        with pytest.raises(pennon.InvalidInputError, match="has no branch 'trial'"):
            write({"id": [9]})
    assert files_of(uri) == before
    table.create_branch("trial")
    for name in (gone.tags.create, gone.create_branch):
        with pytest.raises(pennon.CommitConflictError, match="made anew"):
            name("late")


def test_an_open_staged_job_keeps_its_branch(uri):
    numbers(uri, 4)
    table = pennon.dataset(uri)
    schema = pa.schema([("y", pa.int64())])
    job = pennon.StagedJob.create(table.create_branch("trial"), schema, on="id", job_id="labels")
    with pytest.raises(pennon.InvalidInputError, match="the staged job 'labels' needs"):
        table.branches.delete("trial")
    job.abort()
    table.branches.delete("trial")
