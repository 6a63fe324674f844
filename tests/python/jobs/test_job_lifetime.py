"""Where a job's files lie, what a cleanup does to them, and what a committed id stands for."""

import os
import shutil
import time
from datetime import timedelta

import lance
import pyarrow as pa
import pytest

import pennon
from support.buckets import on_every_store
from support.http_proxy import Proxy
from support.incrementing import assert_incremented, crash, resume
from support.rivals import append, assert_no_orphans, clean_up, compact
from support.tables import files_of, judged, numbers


def age(uri, days):
    for path in uri.rglob("*"):
        os.utime(path, (time.time() - days * 86400,) * 2)


def holds(uri, text):
    return any(text in path.read_bytes() for path in uri.rglob("*") if path.is_file())


def copies(proxy):
    return [each for each in proxy.requests if "-copy-source" in str(each.headers)]


@pytest.mark.parametrize("job", ["transform", "merge"])
def test_a_commit_on_s3_copies_nothing(bucket, job):
    numbers(bucket.uri, storage_options=bucket.storage_options)
    with Proxy(bucket) as proxy:
        options = {"job_id": "job", "storage_options": proxy.storage_options}
        if job == "merge":
            pennon.merge_columns(
                bucket.uri, {"id": range(100), "y": range(100)}, on="id", **options
            )
        else:
            pennon.add_columns(bucket.uri, transform={"y": "id"}, **options)
        assert copies(proxy) == []
    rows = lance.dataset(bucket.uri, storage_options=bucket.storage_options).to_table()
    assert rows["y"].equals(rows["id"])


@pytest.mark.parametrize("cleanup", [False, True])
@on_every_store
def test_a_failed_job_in_a_bucket_keeps_its_work(bucket, cleanup):
    direct = {"storage_options": bucket.storage_options}
    numbers(bucket.uri, **direct)
    crash(bucket.uri, 60, **direct)
    table = lance.dataset(bucket.uri, **direct)
    table.delete("id = 99")
    if cleanup:
        stats = table.cleanup_old_versions(timedelta(0), delete_unverified=True)
        assert stats.data_files_removed == 3
    with Proxy(bucket) as proxy:
        assert resume(bucket.uri, storage_options=proxy.storage_options)[1] == list(range(60, 99))
        assert len(copies(proxy)) == 2 * cleanup
    assert lance.dataset(bucket.uri, **direct).to_table()["x"].to_pylist() == list(
        range(1, 990, 10)
    )
    assert sum("/data/" in key for key in bucket.objects()) == 8


def test_a_failed_job_keeps_its_work_through_a_month_of_default_cleanups(uri):
    numbers(uri)
    crash(uri, 60)
    age(uri, 30)
    assert lance.dataset(uri).cleanup_old_versions().data_files_removed == 3
    assert resume(uri)[1] == list(range(60, 100))
    assert_incremented(uri)
    assert_no_orphans(uri, ["job"])


@pytest.mark.parametrize("job", [{}, {"job_id": "job", "transform_version": "1"}])
def test_cleanups_during_each_round_leave_no_missing_file(uri, job):
    lance.write_dataset(pa.table({"x": range(3)}), uri, max_rows_per_file=1)
    calls = []

    def transform(batch):
        calls.append(batch)
        if len(calls) in (3, 4, 5):
            time.sleep(0.1)  # The other fragments' files are written meanwhile.
            lance.dataset(uri).update_metadata({"call": str(len(calls))})
            clean_up(uri)
        return {"y": batch["x"]}

    pennon.add_columns(uri, transform=transform, **job)
    assert judged(uri)["y"] == [0, 1, 2]


def restore(uri):
    lance.dataset(uri, 1).restore()


def overwrite(uri):
    lance.write_dataset(lance.dataset(uri).to_table(), uri, mode="overwrite")


def drop_and_add(uri):
    lance.dataset(uri).drop_columns(["x"])
    lance.dataset(uri).add_columns({"x": "id"})


@pytest.mark.parametrize("hidden", [False, True])
@pytest.mark.parametrize("change", [restore, overwrite, drop_and_add])
def test_a_commit_that_was_undone_is_no_replay(uri, change, hidden):
    numbers(uri)
    resume(uri)
    change(uri)
    if hidden:
        append(uri)
        clean_up(uri)
    with pytest.raises(pennon.InvalidInputError, match=r"already ran.*abort the job"):
        resume(uri)
    pennon.abort_job(uri, "job")
    assert not resume(uri)[0].replayed


def test_a_dropped_new_column_is_no_replay(uri):
    numbers(uri)
    resume(uri, "y")
    lance.dataset(uri).drop_columns(["y"])
    with pytest.raises(pennon.InvalidInputError, match="no longer has the column 'y'"):
        resume(uri, "y")
    lance.dataset(uri).add_columns({"y": "id"})
    clean_up(uri)
    with pytest.raises(pennon.InvalidInputError, match="whether the table still has its values"):
        resume(uri, "y")


@pytest.mark.parametrize("appends", [0, 1, 2])
def test_a_table_that_was_made_anew_around_the_records_is_no_replay(uri, appends):
    numbers(uri)
    resume(uri)
    for folder in ("data", "_versions", "_transactions"):
        shutil.rmtree(uri / folder)
    numbers(uri)
    for _ in range(appends):
        append(uri)
    with pytest.raises(pennon.InvalidInputError, match="made anew"):
        resume(uri)


@pytest.mark.parametrize("target", ["x", "y"])
@pytest.mark.parametrize("cleanup", [False, True])
def test_a_replay_outlasts_appends_and_compactions(uri, target, cleanup):
    numbers(uri)
    resume(uri, target)
    append(uri)
    compact(uri)
    if cleanup:
        clean_up(uri)
    result, seen = resume(uri, target)
    assert (result.replayed, result.version, seen) == (True, 2, [])
    (job,) = pennon.list_jobs(uri)
    assert (job.rows_done, job.rows_total) == (100, 100)


@pytest.mark.parametrize("change", [restore, overwrite, drop_and_add])
def test_a_cleanup_removes_a_job_that_can_never_resume(uri, change):
    numbers(uri)
    crash(uri, 60)
    change(uri)
    before = files_of(uri)
    assert pennon.dataset(uri).cleanup_old_versions(dry_run=True).jobs_removed == 1
    assert files_of(uri) == before
    assert pennon.dataset(uri).cleanup_old_versions().jobs_removed == 1
    assert_no_orphans(uri)


def test_a_cleanup_keeps_a_job_whose_name_was_taken_and_says_so(uri):
    numbers(uri)
    crash(uri, 60, "y")
    lance.dataset(uri).add_columns({"y": "1"})
    stats = pennon.dataset(uri).cleanup_old_versions(timedelta(0), delete_unverified=True)
    assert (stats.jobs_removed, stats.old_versions, list(stats.held_back_by)) == (0, 0, ["job"])
    lance.dataset(uri).drop_columns(["y"])
    assert resume(uri, "y")[1] == list(range(60, 100))


def test_a_cleanup_removes_the_text_of_old_errors(uri):
    numbers(uri)

    def transform(batch):
        if 3 in batch["id"].to_pylist():
            raise ValueError("a private value")
        return {"y": batch["id"]}

    options = {"transform": transform, "on_error": "skip", "job_id": "job"}
    pennon.add_columns(uri, **options)
    pennon.dataset(uri).cleanup_old_versions()
    assert holds(uri, b"a private value")
    age(uri, 8)
    pennon.dataset(uri).cleanup_old_versions()
    assert not holds(uri, b"a private value")
    assert pennon.add_columns(uri, **options).rows_failed == 1
