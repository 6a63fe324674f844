"""The staged job, and each of its rules about other writers."""

import multiprocessing
import pickle
import re
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor

import lance
import numpy as np
import pyarrow as pa
import pytest

import pennon
from support.buckets import on_every_store
from support.paths import ROOT
from support.rivals import append, assert_no_orphans, by_id, clean_up, compact, rewrite
from support.tables import files_of, judged, numbers

Y = pa.schema([("y", pa.int64())])
ADDRESSES = ["_rowoffset", "_rowaddr", "_rowid"]
IDENTITIES = ["stable _rowid", "id"]


def finish(plan):
    return plan.commit([task.run() for task in plan.tasks])


def staged(uri, join, target):
    """A job whose parts set `target` to minus the id, in the rows whose ids are below 75."""
    on = join.split()[-1]
    numbers(uri, enable_stable_row_ids="stable" in join)
    rows = judged(uri, ["id"], with_row_id=True, with_row_address=True) | {"_rowoffset": range(100)}
    schema = pa.schema([(target, pa.int64())])
    job = pennon.StagedJob.create(uri, schema, on=on, overwrite=target == "x", read_version=1)
    for ids in (range(74, -1, -2), range(1, 75, 2)):
        job.write({on: [rows[on][i] for i in ids], target: [-i for i in ids]})
    return job


def move(uri):
    lance.dataset(uri).update({"text": "'moved'"}, "id = 5")


def restore(uri):
    append(uri)
    lance.dataset(uri, 1).restore()


def retype(name):
    return lambda uri: lance.dataset(uri).alter_columns({"path": name, "data_type": pa.int32()})


def rewrite_key(uri):
    pennon.update_columns(uri, transform={"id": "id"}, filter="id = 90")


GOES_ON, REFUSES = "goes on", "refuses"
BOTH = (GOES_ON, GOES_ON)
NEITHER = (REFUSES, REFUSES)
# What addresses and identities do: when the alignment is planned, and when it commits.
RULES = {
    "append": (append, BOTH, BOTH),
    "delete": (lambda uri: lance.dataset(uri).delete("id = 6 OR id >= 25 AND id < 50"), BOTH, BOTH),
    "move": (move, BOTH, (GOES_ON, REFUSES)),
    "target rewritten": (lambda uri: rewrite(uri, "x", {5: 1}), BOTH, NEITHER),
    "key rewritten": (rewrite_key, BOTH, (GOES_ON, REFUSES)),
    "other rewritten": (lambda uri: rewrite(uri, "text", {5: ""}), BOTH, BOTH),
    "compaction": (compact, (REFUSES, GOES_ON), NEITHER),
    "our compaction": (lambda uri: compact(uri, pennon), (REFUSES, GOES_ON), NEITHER),
    "hidden compaction": (
        lambda uri: (compact(uri), append(uri), clean_up(uri)),
        (REFUSES, GOES_ON),
        NEITHER,
    ),
    "overwrite": (lambda uri: numbers(uri, mode="overwrite"), NEITHER, NEITHER),
    "overwrite and cleanup": (
        lambda uri: (numbers(uri, mode="overwrite"), clean_up(uri)),
        NEITHER,
        NEITHER,
    ),
    "restore": (restore, NEITHER, NEITHER),
    "target dropped": (lambda uri: lance.dataset(uri).drop_columns(["x"]), NEITHER, NEITHER),
    "target retyped": (retype("x"), NEITHER, NEITHER),
    "key dropped": (lambda uri: lance.dataset(uri).drop_columns(["id"]), NEITHER, NEITHER),
    "key retyped": (retype("id"), NEITHER, NEITHER),
    "name taken": (lambda uri: lance.dataset(uri).add_columns({"y": "1"}), NEITHER, NEITHER),
}


@pytest.mark.parametrize("moment", ["plan", "commit"])
@pytest.mark.parametrize(
    ("change", "join"),
    [(c, j) for c in RULES for j in ADDRESSES + IDENTITIES if j == "id" or not c.startswith("key")],
)
def test_other_writers(uri, change, join, moment):
    # An overwriting job could not tell there whether its targets were edited.
    target = "y" if change in ("name taken", "hidden compaction") else "x"
    job = staged(uri, join, target)
    other, *rules = RULES[change]
    at_plan, at_commit = (rule[join in IDENTITIES] for rule in rules)
    parts = files_of(uri / "_pennon")
    plan = job.plan_alignment(job.parts()) if moment == "commit" else None
    results = plan and [task.run() for task in plan.tasks]
    other(uri)
    version = lance.dataset(uri).version

    def attempt():
        return finish(job.plan_alignment(job.parts()))

    if plan and at_commit == REFUSES:
        with pytest.raises(pennon.CommitConflictError):
            plan.commit(results)
        assert files_of(uri / "_pennon") == parts
        plan = None
    if not plan and at_plan == REFUSES:
        with pytest.raises(pennon.CommitConflictError):
            job.plan_alignment(job.parts())
        job.abort()
        assert lance.dataset(uri).version == version
        return assert_no_orphans(uri)

    result = plan.commit(results) if plan else attempt()
    left_behind = {5} if change == "move" and join in ADDRESSES else set()
    edited = {5: 1} if change == "target rewritten" else {}
    values = by_id(uri, target)
    merged = {i for i in values if i < 75} - left_behind - edited.keys()
    old = {i: 10 * i if target == "x" else None for i in values}
    assert values == old | {i: -i for i in merged} | edited
    assert result.rows_kept == len(edited)
    assert (result.version, result.rows_updated) == (version + 1, len(merged))
    appended = change == "append" and (moment == "commit" or join in ADDRESSES)
    assert result.rows_pending == len(left_behind) + 10 * appended
    return assert_no_orphans(uri)


@pytest.mark.parametrize("join", ADDRESSES + IDENTITIES)
def test_a_compaction_of_other_fragments_does_not_matter(uri, join):
    job = staged(uri, join, "y")
    plan = job.plan_alignment(job.parts())
    lance.dataset(uri).delete("id > 90")
    compact(uri, rows=10)
    assert lance.dataset(uri).get_fragments()[-1].fragment_id > 3
    assert finish(plan).rows_updated == 75


def run(task):
    return task.run()


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_processes_that_share_only_the_store(uri, method):
    numbers(uri, 40_000, 9000)
    pieces = np.array_split(np.random.default_rng(0).permutation(40_000), 5)
    pool = ProcessPoolExecutor(2, multiprocessing.get_context(method))
    with pool, pennon.StagedJob.create(uri, Y, on="id", memory_limit=1 << 20) as job:
        parts = list(pool.map(job.write, [{"id": ids, "y": -ids} for ids in pieces]))
        assert sorted(parts) == sorted(job.parts())
        plan = job.plan_alignment(parts, map=pool.map)
        assert len(plan.tasks) == 5
        result = plan.commit(pool.map(run, plan.tasks))
    assert (result.version, judged(uri)["y"]) == (2, list(range(0, -40_000, -1)))
    assert_no_orphans(uri)


@on_every_store
def test_processes_that_share_only_a_bucket(bucket):
    direct = {"storage_options": bucket.storage_options}
    numbers(bucket.uri, **direct)
    pool = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
    with pool, pennon.StagedJob.create(bucket.uri, Y, on="id", **direct) as job:
        parts = pool.map(
            job.write, [{"id": range(n, 100, 2), "y": range(n, 100, 2)} for n in (1, 0)]
        )
        plan = job.plan_alignment(parts, map=pool.map)
        held = b"".join(bucket.get(key) for key in bucket.objects() if "_pennon" in key)
        secrets = [
            value
            for name, value in direct["storage_options"].items()
            if re.search("key|token", name)
        ]
        assert secrets
        assert not any(secret.encode() in held for secret in secrets)
        plan.commit(pool.map(run, plan.tasks))
    assert lance.dataset(bucket.uri, **direct).to_table()["y"].to_pylist() == list(range(100))
    assert not [key for key in bucket.objects() if "_pennon" in key]


def test_a_job_with_an_id_is_reopened_and_commits_once(uri):
    numbers(uri)
    pennon.StagedJob.create(uri, Y, on="id", job_id="v2/labels").write({"id": [1], "y": [1]})
    pennon.StagedJob.create(uri, Y, on="id", job_id="v2/labels").write({"id": [2], "y": [2]})
    with pytest.raises(pennon.InvalidInputError, match="begun with another on"):
        pennon.StagedJob.create(uri, Y, on="x", job_id="v2/labels")
    (info,) = pennon.list_jobs(uri)
    assert (info.job_id, info.operation, info.state, info.rows_done) == (
        "v2/labels",
        "staged",
        "open",
        2,
    )
    job = pickle.loads(pickle.dumps(pennon.StagedJob.open(uri, "v2/labels")))
    one, other = (job.plan_alignment(job.parts()) for _ in range(2))
    results = [task.run() for task in other.tasks]
    with job:
        assert finish(one).version == other.commit(results).version == 2
    assert one.commit([]).replayed
    job = pennon.StagedJob.create(uri, Y, on="id", job_id="v2/labels")
    assert finish(job.plan_alignment([job.write({"id": [2, 1], "y": [2, 1]})])).replayed
    assert finish(job.plan_alignment(job.parts())).replayed
    with pytest.raises(pennon.InvalidInputError, match="other values"):
        job.plan_alignment([job.write({"id": [3], "y": [3]})])
    assert judged(uri)["y"][:4] == [None, 1, 2, None]
    assert_no_orphans(uri, ["v2%2Flabels"])


def test_leaving_the_block_aborts(uri):
    numbers(uri)
    before = files_of(uri)
    with pennon.StagedJob.create(uri, Y, on="id") as job:
        plan = job.plan_alignment([job.write({"id": [1], "y": [1]})])
        results = [task.run() for task in plan.tasks]
    for late in (
        lambda: job.write({"id": [1], "y": [1]}),
        plan.tasks[0].run,
        lambda: plan.commit(results),
    ):
        with pytest.raises(pennon.CommitConflictError, match="aborted"):
            late()
    assert files_of(uri) == before


def test_tasks_may_run_twice_but_not_be_left_out(uri):
    job = staged(uri, "id", "y")
    plan, other = (job.plan_alignment(job.parts() * 2) for _ in range(2))
    results = [task.run() for task in plan.tasks * 2]
    with pytest.raises(pennon.InvalidInputError, match="no result for task 2 of 3"):
        plan.commit(results[:2])
    with pytest.raises(pennon.InvalidInputError, match="another plan's"):
        other.commit(results)
    with (
        pennon.StagedJob.create(uri, Y, on="id") as stranger,
        pytest.raises(pennon.InvalidInputError, match="another job's"),
    ):
        stranger.plan_alignment(job.parts())
    assert plan.commit(results).rows_updated == 75
    assert_no_orphans(uri)


def test_the_same_key_in_two_parts(uri):
    numbers(uri)
    with pennon.StagedJob.create(uri, Y, on="id") as job:
        parts = [job.write({"id": [7, n], "y": [1, 1]}) for n in (1, 2)]
        with pytest.raises(pennon.InvalidInputError, match="id = 7 more than once"):
            job.plan_alignment(parts)
        assert finish(job.plan_alignment(parts[:1])).rows_updated == 2


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ({"y": [1]}, "'id'"),
        ({"id": [1]}, "'y'"),
        ({"id": [1], "y": [1], "z": [1]}, "'z'"),
        ({"id": [1], "y": [0.5]}, "'y'"),
    ],
)
def test_a_refused_part_leaves_nothing(uri, data, message):
    numbers(uri)
    with pennon.StagedJob.create(uri, Y, on="id") as job:
        with pytest.raises(pennon.InvalidInputError, match=message):
            job.write([pa.record_batch({"id": [5], "y": [5]}), data])
        assert (job.parts(), pennon.list_jobs(uri)[0].bytes_held) == ([], 0)


def test_a_column_that_is_not_nullable_needs_every_row(uri):
    numbers(uri).delete("id = 0")
    schema = pa.schema([pa.field("y", pa.int64(), nullable=False)])
    with pennon.StagedJob.create(uri, schema, on="id") as job:
        job.write({"id": range(1, 99), "y": range(1, 99)})
        with pytest.raises(pennon.InvalidInputError, match="row 24 of fragment 3 gets no value"):
            finish(job.plan_alignment(job.parts()))
        job.write({"id": range(99, 110), "y": range(99, 110)})
        plan = job.plan_alignment(job.parts())
        append(uri)
        with pytest.raises(pennon.CommitConflictError, match="not all nullable"):
            finish(plan)
        finish(job.plan_alignment(job.parts()))
    assert judged(uri)["y"] == list(range(1, 110))


@pytest.mark.parametrize("on", ["id", "_rowoffset"])
def test_consecutive_rows_are_copied_as_they_are(uri, on):
    numbers(uri, 8000, 3000)
    vectors = np.random.default_rng(0).random((8000, 512), np.float32)
    schema = pa.schema([("v", pa.list_(pa.float32(), 512))])
    with pennon.StagedJob.create(uri, schema, on=on, read_version=1) as job:
        parts = [job.write({on: range(n, n + 4000), "v": vectors[n : n + 4000]}) for n in (4000, 0)]
        result = finish(job.plan_alignment(parts))
    stored = lance.dataset(uri).to_table()["v"].combine_chunks().flatten().to_numpy()
    assert np.array_equal(stored, vectors.ravel())
    assert result.bytes_written < 1.05 * vectors.nbytes
    assert result.bytes_read < 1.05 * vectors.nbytes


def test_cleanup_spares_an_open_job(uri):
    job = staged(uri, "_rowaddr", "y")
    append(uri)
    clean_up(uri, pennon)
    assert finish(job.plan_alignment(job.parts())).rows_updated == 75


def test_the_example(tmp_path):
    example = ROOT / "examples/staged_job.py"
    subprocess.run([sys.executable, example, tmp_path], check=True)
    events = lance.dataset(tmp_path / "events.lance").to_table().to_pandas()
    assert (events["rank"] == events.groupby("user_id")["amount"].rank(ascending=False)).all()
