"""Jobs with an id: what a failure keeps, and how the same call goes on."""

import os
import shutil
import time

import lance
import pyarrow as pa
import pytest

import pennon
from support.incrementing import IN_ORDER, Increment, assert_incremented, call, crash, resume
from support.rivals import append, assert_no_orphans, clean_up, rewrite
from support.tables import VERSIONS, files_of, judged, numbers


@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize("target", ["x", "y"])
def test_only_unfinished_rows_are_computed_on_another_machine(uri, tmp_path, target, version):
    numbers(uri, data_storage_version=version).delete("id % 9 = 4")
    live = [i for i in range(100) if i % 9 != 4]
    crash(uri, 33, target)
    crash(uri, 62, target)
    (info,) = pennon.list_jobs(uri)
    assert (info.state, info.version, info.rows_total, 55 < info.rows_done <= 62) == (
        "open",
        2,
        100,
        True,
    )
    held = files_of(uri / "_pennon").items()
    assert info.bytes_held == sum(n for path, n in held if not path.endswith(("/job", "/start")))
    moved = shutil.move(uri, tmp_path / "mounted elsewhere")
    reports = []
    result, seen = resume(moved, target, progress=reports.append)
    assert seen == [i for i in live if i >= info.rows_done]
    assert (result.version, result.rows_updated) == (3, len(live))
    assert reports[-1] == pennon.Progress(100, 100, len(seen), 4, 4)
    assert_incremented(moved, target, live)
    assert_no_orphans(moved, ["job"])


@pytest.mark.parametrize("stable", [False, True])
def test_scattered_rows_in_many_pieces(uri, stable):
    numbers(uri, 20_000, 20_000, enable_stable_row_ids=stable)
    options = {"filter": "id % 3 = 0", "batch_size": 1500, "checkpoint_seconds": 0}
    for stop in (6000, 12_000, 15_000):
        crash(uri, stop, **options)
    assert len(list(uri.glob("_pennon/jobs/job/*/receipts/0/*"))) == 3
    result, seen = resume(uri, **options)
    assert (seen[0], result.rows_updated) == (13_500, 6667)
    assert judged(uri)["x"] == [10 * i + (i % 3 == 0) for i in range(20_000)]


def test_a_committed_job_gives_its_result_until_it_is_aborted(uri):
    numbers(uri)
    first, _ = resume(uri, "y")
    append(uri)
    clean_up(uri, pennon)
    again, seen = resume(uri, "y")
    assert (again.version, again.rows_updated, again.bytes_written, seen) == (
        2,
        100,
        first.bytes_written,
        [],
    )
    assert [(job.state, job.version, job.bytes_held) for job in pennon.list_jobs(uri)] == [
        ("committed", 2, 0)
    ]
    pennon.abort_job(uri, "job")
    assert (pennon.list_jobs(uri), resume(uri)[0].rows_updated) == ([], 110)


def test_it_goes_on_against_the_table_as_it_is(uri):
    numbers(uri)
    crash(uri, 60)
    append(uri)
    rewrite(uri, "x", {3: 30})
    table = lance.dataset(uri)
    table.delete("id = 30")
    table.add_columns({"other": "1"})
    result, seen = resume(uri)
    assert (seen, result.rows_pending) == (list(range(60, 110)), 0)
    assert_incremented(uri, ids=[i for i in range(110) if i != 30])


def test_after_eight_days_and_a_cleanup(uri):
    numbers(uri)
    crash(uri, 60)
    append(uri)
    for path in uri.rglob("*"):
        os.utime(path, (time.time() - 8 * 86400,) * 2)
    clean_up(uri)
    clean_up(uri, pennon)
    assert resume(uri)[1] == list(range(60, 110))
    assert_incremented(uri, ids=range(110))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"transform_version": "2"}, "transform_version: '1', not '2'. To keep"),
        ({"filter": "id > 5"}, "filter"),
        ({"read_columns": ["id", "x", "text"]}, "read_columns"),
        ({"read_version": 1}, "read_version"),
        ({"target": "y"}, "call: 'update_columns', not 'add_columns'"),
    ],
)
def test_another_call_is_refused(uri, change, message):
    numbers(uri)
    crash(uri, 60)
    before = files_of(uri)
    with pytest.raises(pennon.InvalidInputError, match=f"begun with another {message}"):
        resume(uri, **change)
    assert files_of(uri) == before


@pytest.mark.parametrize("cleanup", [False, True])
def test_an_overwrite_rules_it_out(uri, cleanup):
    numbers(uri)
    crash(uri, 60)
    numbers(uri, mode="overwrite")
    if cleanup:
        clean_up(uri)
    with pytest.raises(pennon.CommitConflictError, match="overwrote"):
        resume(uri)
    assert pennon.list_jobs(uri)[0].bytes_held > 0


def test_a_job_that_failed_at_once_gives_way_to_a_corrected_one(uri):
    numbers(uri)
    crash(uri, 50, filter="id >= 50")
    before = files_of(uri)
    assert resume(uri, dry_run=True, transform_version="2")[0].rows_updated == 100
    assert files_of(uri) == before
    assert resume(uri, transform_version="2")[0].rows_updated == 100
    assert_no_orphans(uri, ["job"])


def test_a_job_that_matched_nothing_has_ended_too(uri):
    numbers(uri)
    assert resume(uri, filter="id >= 100")[0].version == 1
    append(uri)
    assert resume(uri, filter="id >= 100")[1] == []


def test_a_driver_that_fails_spares_another(uri):
    numbers(uri)
    assert call(uri, Increment(meanwhile=(0, lambda: crash(uri, 0)))).version == 2
    assert_no_orphans(uri, ["job"])


def test_abort_removes_exactly_that_job(uri):
    numbers(uri)
    crash(uri, 60, job_id="job2")
    before = files_of(uri)
    crash(uri, 60)
    pennon.abort_job(uri, "job")
    assert files_of(uri) == before
    with pytest.raises(pennon.InvalidInputError, match="has no job 'job'"):
        pennon.abort_job(uri, "job")


def test_a_running_job_that_is_aborted_fails_and_leaves_nothing(uri):
    numbers(uri)
    before = files_of(uri)
    with pytest.raises((pennon.CommitConflictError, pennon.StorageError)):
        call(uri, Increment(meanwhile=(60, lambda: pennon.abort_job(uri, "job"))))
    assert files_of(uri) == before


@pytest.mark.parametrize("at", [0, 60, 99])
def test_two_drivers_commit_once(uri, at):
    numbers(uri)
    results = []
    results.append(call(uri, Increment(meanwhile=(at, lambda: results.append(resume(uri)[0])))))
    assert [result.version for result in results] == [2, 2] == [lance.dataset(uri).version] * 2
    assert_incremented(uri)
    assert_no_orphans(uri, ["job"])


def test_a_refused_commit_keeps_the_work(uri):
    numbers(uri)
    strict = {"output_schema": [pa.field("y", pa.int64(), False)]}
    transform = Increment(target="y", meanwhile=(99, lambda: rewrite(uri, "x", {3: 7})))
    with pytest.raises(pennon.CommitConflictError, match="conflict_retries"):
        call(uri, transform, conflict_retries=0, **strict)
    assert resume(uri, "y", **strict)[1] == [3]
    assert judged(uri)["y"] == [8 if i == 3 else 10 * i + 1 for i in range(100)]
    assert_no_orphans(uri, ["job"])


@pytest.mark.parametrize("engine", [pennon, lance])
def test_a_checkpoint_file(uri, tmp_path, engine):
    numbers(uri)
    worker = Increment(60, "y")
    schema = pa.schema([("y", pa.int64())])

    def add():
        @engine.batch_udf(schema, checkpoint_file=str(tmp_path / "progress.sqlite"))
        def udf(batch):
            return pa.record_batch(worker(batch))

        pennon.dataset(uri).add_columns(udf, transform_version="1", **IN_ORDER)

    with pytest.raises(ZeroDivisionError):
        add()
    worker.stop = None
    add()
    assert worker.seen == list(range(100))
    assert_incremented(uri, "y")
    assert_no_orphans(uri)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"job_id": ""}, "empty"),
        ({"job_id": "~mine"}, "cannot start"),
        ({"job_id": "x" * 300}, "too long"),
        ({"job_id": None}, "for a job with a job_id"),
        ({"checkpoint_seconds": -1}, "negative"),
        ({"max_errors": 3}, "needs on_error"),
        ({"on_error": "ignore"}, "'fail' or 'skip'"),
    ],
)
def test_wrong_options(uri, options, message):
    numbers(uri)
    before = files_of(uri)
    with pytest.raises(pennon.InvalidInputError, match=message):
        resume(uri, **options)
    assert files_of(uri) == before
