"""Jobs beside pylance, which commits in the middle of them or on top of them."""

import contextlib
import shutil
import threading
from datetime import timedelta

import lance
import pyarrow as pa
import pyarrow.compute as pc
import pytest

import pennon
from support.rivals import append, assert_no_orphans, by_id, rewrite
from support.tables import judged, numbers

pytestmark = pytest.mark.parametrize("stable", [False, True], ids=["addresses", "stable ids"])


@pytest.fixture
def table(uri, stable):
    return numbers(uri, enable_stable_row_ids=stable)


class Meanwhile:
    """Computes `target = x + 1`, and lets another writer in at its first call."""

    def __init__(self, other, target="y"):
        self.other, self.target, self.seen = other, target, []

    def __call__(self, batch):
        if not self.seen:
            self.other()
        self.seen.extend(batch["id"].to_pylist())
        return {self.target: pc.add(batch["x"], 1)}


def add(uri, other, **options):
    transform = Meanwhile(other)
    return pennon.add_columns(
        uri, transform=transform, read_columns=["id", "x"], **options
    ), transform.seen


def increment(uri, other, **options):
    transform = Meanwhile(other, "x")
    return pennon.update_columns(
        uri, transform=transform, columns=["x"], read_columns=["id", "x"], **options
    ), transform.seen


def test_appended_rows_are_untouched_and_counted(uri, table):
    def other():
        append(uri)
        append(uri, 110)

    result, seen = increment(uri, other, filter="id % 2 = 0")
    assert (result.version, result.rows_updated, result.rows_pending, len(seen)) == (4, 50, 10, 50)
    assert by_id(uri, "x") == {i: 10 * i + (i < 100 and i % 2 == 0) for i in range(120)}


def test_appended_rows_stay_pending_through_a_compaction_of_their_own(uri, table):
    def other():
        append(uri)
        append(uri, 110)
        assert (
            lance.dataset(uri).optimize.compact_files(target_rows_per_fragment=25).fragments_removed
            == 2
        )

    result, seen = add(uri, other)
    assert (result.rows_pending, len(seen)) == (20, 100)


def test_appended_rows_are_computed_for_a_column_that_needs_values(uri, table):
    result, _ = add(uri, lambda: append(uri), output_schema=[pa.field("y", pa.int64(), False)])
    assert (result.rows_updated, result.rows_pending) == (110, 0)
    assert by_id(uri, "y") == {i: 10 * i + 1 for i in range(110)}


@pytest.mark.parametrize(
    "other",
    [
        lambda table: table.delete("id = 30 OR id >= 75"),
        lambda table: table.add_columns({"z": "id"}),
        lambda table: rewrite(table.uri, "text", {3: "edited"}),
        lambda table: table.alter_columns({"path": "text", "name": "words"}),
        lambda table: table.alter_columns({"path": "id", "name": "key"}),
        lambda table: table.drop_columns(["text"]),
        lambda table: table.create_scalar_index("x", "BTREE"),
        lambda table: table.update_schema_metadata({"note": "kept"}),
    ],
    ids=["delete", "add", "rewrite", "rename", "rename input", "drop", "index", "metadata"],
)
@pytest.mark.parametrize(("job", "target"), [(add, "y"), (increment, "x")])
def test_changes_that_need_no_recomputing(uri, table, other, job, target):
    result, seen = job(uri, lambda: other(table))
    assert sorted(seen) == list(range(100))
    before, after = lance.dataset(uri, result.version - 1).to_table(), lance.dataset(uri).to_table()
    assert after.drop_columns(target).equals(
        before.select([n for n in before.column_names if n != target]), check_metadata=True
    )
    assert after[target] == pc.add(before["x"], 1)
    assert result.rows_updated == len(after)
    assert lance.dataset(uri).count_rows(f"{target} = 101") == 1
    assert_no_orphans(uri)


def test_a_delete_stands_and_an_edited_row_is_computed(uri, table):
    def other():
        table.delete("id = 5")
        table.update({"text": "'edited'"}, "id = 60")

    result, seen = increment(uri, other)
    assert by_id(uri, "x") == {i: 10 * i + 1 for i in range(100) if i != 5}
    assert by_id(uri, "text")[60] == "edited"
    assert (result.rows_updated, len(seen)) == (99, 101)


def test_an_upsert_moves_and_adds_rows_that_are_all_computed(uri, table):
    rows = pa.table({"id": [7, 500], "x": [-5, -6], "text": ["", ""]})
    upsert = table.merge_insert("id").when_matched_update_all().when_not_matched_insert_all()
    add(uri, lambda: upsert.execute(rows))
    assert by_id(uri, "y") == {i: 10 * i + 1 for i in range(100)} | {7: -4, 500: -5}


def test_no_value_from_an_old_input_is_published(uri, table):
    _, seen = add(uri, lambda: rewrite(uri, "x", {30: 7}))
    assert by_id(uri, "y") == {i: 10 * i + 1 for i in range(100)} | {30: 8}
    assert seen[100:] == [30]
    assert_no_orphans(uri)


def test_a_fragment_without_a_match_is_redone_if_the_filter_column_changes(uri, table):
    increment(uri, lambda: rewrite(uri, "text", {80: "row 1"}), filter="text = 'row 1'")
    assert {i for i, x in by_id(uri, "x").items() if x % 10} == {1, 80}


def test_an_edit_of_the_target_survives_whether_or_not_the_job_matches(uri, table):
    table.add_columns({"y": "id"})
    transform = Meanwhile(lambda: rewrite(uri, "y", {1: -1, 2: -2}))
    pennon.update_columns(
        uri, transform=transform, columns=["y"], read_columns=["id", "x"], filter="id < 2"
    )
    assert [by_id(uri, "y")[i] for i in (0, 1, 2)] == [1, -1, -2]


@pytest.mark.parametrize("engine", [lance, pennon], ids=["pylance", "pennon"])
@pytest.mark.parametrize("log", ["kept", "gone"])
def test_a_compaction_gives_no_row_the_effect_twice(uri, table, engine, log):
    def other():
        table.delete("id % 9 = 0")
        engine.dataset(uri).optimize.compact_files(target_rows_per_fragment=60)
        if log == "gone":  # With it go the files that the job was going to read.
            lance.dataset(uri).cleanup_old_versions(timedelta(0), delete_unverified=True)

    result, _ = increment(uri, other, batch_size=5)
    assert by_id(uri, "x") == {i: 10 * i + 1 for i in range(100) if i % 9}
    assert result.rows_updated == 88
    assert_no_orphans(uri)


def test_two_jobs_derive_from_one_column_at_once(uri, table):
    together = threading.Barrier(2, timeout=30)
    transforms = [Meanwhile(together.wait, name) for name in "yz"]
    jobs = [
        threading.Thread(target=pennon.add_columns, args=[uri], kwargs={"transform": each})
        for each in transforms
    ]
    for job in jobs:
        job.start()
    for job in jobs:
        job.join()
    assert [len(each.seen) for each in transforms] == [100, 100]
    assert by_id(uri, "y") == by_id(uri, "z") == {i: 10 * i + 1 for i in range(100)}


def drop_and_add_again(table):
    table.drop_columns(["x"])
    table.optimize.compact_files()
    table.add_columns({"x": "id"})


@pytest.mark.parametrize(
    ("other", "message"),
    [
        (
            lambda table: lance.write_dataset(table.to_table(), table.uri, mode="overwrite"),
            "overwrote",
        ),
        (lambda table: table.restore(), "restored"),
        (lambda table: table.drop_columns(["x"]), "dropped.*'x'"),
        (drop_and_add_again, "dropped.*'x'"),
        (
            lambda table: table.alter_columns({"path": "x", "data_type": pa.int32()}),
            "retyped column 'x'",
        ),
        (lambda table: table.add_columns({"y": "1"}), "added a column named 'y'"),
    ],
)
def test_changes_that_rule_the_job_out(uri, table, other, message):
    with pytest.raises(pennon.CommitConflictError, match=message):
        add(uri, lambda: other(table))
    assert lance.dataset(uri).version == table.latest_version
    assert_no_orphans(uri)


def test_conflict_retries_bounds_the_rounds(uri, table):
    rounds = []

    def restless(batch):
        rounds.append(batch)
        rewrite(uri, "x", {0: len(rounds)})
        return {"y": batch["x"]}

    with pytest.raises(pennon.CommitConflictError, match="conflict_retries"):
        pennon.add_columns(uri, transform=restless, filter="id = 0", conflict_retries=2)
    assert len(rounds) == 3
    assert_no_orphans(uri)


# The other order: `table` is pylance's view from before our commit.


def test_a_stale_delete_update_and_append_lose_nothing(uri, table):
    stale = [lance.dataset(uri) for _ in range(3)]
    pennon.update_columns(uri, transform={"x": "x + 1"})
    pennon.add_columns(uri, transform={"y": "x"})
    stale[0].delete("id = 5")
    stale[1].update({"text": "'edited'"}, "id = 60")
    stale[2].insert(pa.table({"id": [100], "x": [0], "text": [""]}))
    expected = {i: 10 * i + 1 for i in range(100) if i != 5}
    assert by_id(uri, "x") == expected | {100: 0}
    assert by_id(uri, "y") == expected | {100: None}
    assert by_id(uri, "text")[60] == "edited"


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ("update", lambda table: table.optimize.compact_files()),
        ("update", lambda table: table.add_columns({"z": "x"})),
        ("delete", lambda table: table.optimize.compact_files()),
        ("compact", lambda table: table.add_columns({"z": "x"})),
        (
            "strict column",
            lambda table: table.insert(pa.table({"id": [1], "x": [1], "text": [""]})),
        ),
        ("no nulls", lambda table: table.insert(pa.table({"id": [1], "text": [""]}))),
        ("cast", lambda table: table.insert(pa.table({"id": [1], "x": [1], "text": [""]}))),
    ],
)
def test_a_stale_writer_sees_the_conflict(uri, table, ours, theirs):
    {
        "update": lambda: pennon.update_columns(uri, transform={"x": "x + 1"}),
        "delete": lambda: pennon.dataset(uri).delete("id = 3"),
        "compact": lambda: pennon.dataset(uri).optimize.compact_files(),
        "strict column": lambda: pennon.add_columns(
            uri, transform={"y": "x"}, output_schema=[pa.field("y", pa.int64(), False)]
        ),
        "no nulls": lambda: pennon.dataset(uri).alter_columns({"path": "x", "nullable": False}),
        "cast": lambda: pennon.dataset(uri).alter_columns({"path": "x", "data_type": pa.int32()}),
    }[ours]()
    expected = judged(uri)
    with pytest.raises(OSError, match=r"(?i)conflict"):
        theirs(table)
    assert judged(uri) == expected


def test_our_stale_delete_follows_moved_rows_and_spares_appended_ones(uri, table):
    ours = pennon.dataset(uri)
    table.delete("id = 0")
    table.update({"text": "'moved'"}, "id = 10")
    table.optimize.compact_files()
    append(uri)
    assert ours.delete("id % 10 = 0") == {"num_deleted_rows": 9}
    assert sorted(judged(uri)["id"]) == [i for i in range(110) if i % 10 or i == 100]


def test_our_stale_compaction_leaves_what_others_changed(uri, table):
    ours = pennon.dataset(uri)
    table.delete("id = 0")
    assert ours.optimize.compact_files(target_rows_per_fragment=50).fragments_removed == 2
    assert judged(uri)["id"] == list(range(1, 100))
    lance.dataset(uri).delete("id = 99")
    with pytest.raises(pennon.CommitConflictError):
        ours.optimize.compact_files()
    assert_no_orphans(uri)


def test_our_append_is_refused_if_the_schema_no_longer_fits(uri, table):
    def rows():
        yield pa.record_batch({"id": [100], "x": [1]})
        table.alter_columns({"path": "x", "data_type": pa.int32()})

    with pytest.raises(pennon.CommitConflictError, match="'x'"):
        pennon.write_dataset(rows(), uri, mode="append")
    assert_no_orphans(uri)


def test_a_cast_does_not_land_on_a_column_that_took_its_name(uri, table):
    ours = pennon.dataset(uri)
    table.alter_columns({"path": "x", "name": "old"})
    table.alter_columns({"path": "id", "name": "x"})
    with pytest.raises(pennon.CommitConflictError, match="altered column 'x'"):
        ours.alter_columns({"path": "x", "data_type": pa.int32()})
    assert judged(uri)["x"] == list(range(100))


@pytest.mark.parametrize("engine", [lance, pennon], ids=["pylance", "pennon"])
def test_an_append_never_commits_files_that_a_cleanup_took(uri, table, engine):
    def rows():
        yield pa.record_batch({"id": [100, 101]})
        lance.dataset(uri).delete("id = 0")
        engine.dataset(uri).cleanup_old_versions(timedelta(0), delete_unverified=True)

    refusal = pytest.raises(pennon.StorageError, match="removed before its commit")
    with refusal if engine is lance else contextlib.nullcontext():
        pennon.write_dataset(rows(), uri, mode="append", max_rows_per_file=1)
    assert judged(uri)["id"] == list(range(1, 100 if engine is lance else 102))


def test_a_table_that_was_made_anew_is_not_committed_over(uri, table):
    ours = pennon.dataset(uri)
    shutil.rmtree(uri)
    numbers(uri, rows=3)
    with pytest.raises(pennon.CommitConflictError, match="made anew"):
        ours.drop_columns(["x"])
    assert judged(uri)["x"] == [0, 10, 20]
