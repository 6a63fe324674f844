"""Other writers commit and clean up while one of Pennon's requests is on its way."""

import time
from datetime import timedelta

import lance
import pyarrow as pa
import pytest

import pennon
from support.commits import four_rows_behind_a_proxy, is_commit, theirs
from support.http_proxy import Proxy
from support.tables import noise, numbers

NEW = {"id": [4], "x": [40], "text": ["new"]}


def merge(uri, **more):
    source = {"id": range(4), "x": [1, 11, 21, 31]}
    return pennon.merge_columns(uri, source, on="id", overwrite=True, **more)


def update(uri, **more):
    return pennon.update_columns(uri, transform={"x": "x + 1"}, filter="id < 4", **more)


def job(uri, **more):
    return update(uri, job_id="j", **more)


# Each change, and the values of `x` that it leaves in the rows that no rival has added.
CHANGES = {
    "append": (
        lambda uri, **more: pennon.write_dataset(NEW, uri, mode="append", **more),
        [0, 10, 20, 30, 40],
    ),
    "delete": (lambda uri, **more: pennon.dataset(uri, **more).delete("id = 0"), [10, 20, 30]),
    "drop": (lambda uri, **more: pennon.dataset(uri, **more).drop_columns(["x"]), None),
    "update": (update, [1, 11, 21, 31]),
    "job": (job, [1, 11, 21, 31]),
    "merge": (merge, [1, 11, 21, 31]),
}
BEFORE = [0, 10, 20, 30]


@pytest.fixture
def proxy(bucket):
    with four_rows_behind_a_proxy(bucket) as proxy:
        yield proxy


def values(bucket):
    rows = theirs(bucket).to_table(filter="id < 100").sort_by("id")
    return rows["x"].to_pylist() if "x" in rows.column_names else None


def append_twice(bucket):
    for row in (100, 101):
        theirs(bucket).insert(pa.table({"id": [row]}))


def compact(bucket):
    theirs(bucket).optimize.compact_files()


def clean_up(bucket):
    theirs(bucket).cleanup_old_versions(timedelta(0), error_if_tagged_old_versions=False)


def once_before(proxy, matches, *actions):
    """Gives a list that holds the request once the actions have run."""
    struck = []

    def fault(request):
        if not struck and matches(request):
            struck.append(request)
            for action in actions:
                action()

    proxy.fault = fault
    return struck


def after_the_commit(proxy):
    return lambda request: not is_commit(request) and any(map(is_commit, proxy.requests))


@pytest.mark.parametrize("tagged", [False, True])
@pytest.mark.parametrize("rival", [append_twice, compact])
@pytest.mark.parametrize("change", CHANGES)
def test_a_commit_behind_the_latest_version_is_no_success(bucket, proxy, change, rival, tagged):
    if tagged:
        theirs(bucket).tags.create("kept", 1)
    once_before(proxy, is_commit, lambda: rival(bucket), lambda: clean_up(bucket))
    with pytest.raises((pennon.CommitConflictError, pennon.CommitUnknownError), match="cleanup"):
        CHANGES[change][0](bucket.uri, storage_options=proxy.storage_options)
    assert [each["version"] for each in theirs(bucket).versions()] == [1] * tagged + [3]
    assert values(bucket) == BEFORE


def test_a_job_that_is_known_to_be_overtaken_resumes(bucket, proxy):
    # The store's times have whole seconds.
    actions = [lambda: append_twice(bucket), lambda: clean_up(bucket), lambda: time.sleep(1.1)]
    once_before(proxy, is_commit, *actions)
    with pytest.raises(pennon.CommitConflictError, match="overtook"):
        job(bucket.uri, storage_options=proxy.storage_options)
    result = job(bucket.uri, storage_options=bucket.storage_options)
    assert (result.replayed, result.version, values(bucket)) == (False, 4, CHANGES["job"][1])


def test_a_job_whose_driver_was_cut_off_behind_the_latest_version_is_not_replayed(bucket, proxy):
    once_before(proxy, is_commit, lambda: append_twice(bucket), lambda: clean_up(bucket))
    overtake, cut_off = proxy.fault, after_the_commit(proxy)
    proxy.fault = lambda request: 403 if cut_off(request) else overtake(request)
    with pytest.raises(pennon.CommitUnknownError, match="could not be confirmed"):
        job(bucket.uri, storage_options=proxy.storage_options)
    assert [each["version"] for each in theirs(bucket).versions()] == [2, 3]
    result = job(bucket.uri, storage_options=bucket.storage_options)
    assert (result.replayed, result.version, values(bucket)) == (False, 4, CHANGES["job"][1])


@pytest.mark.parametrize("rival", [append_twice, compact])
@pytest.mark.parametrize("change", CHANGES)
def test_a_commit_that_others_build_on_at_once_is_a_success(bucket, proxy, change, rival):
    call, expected = CHANGES[change]
    struck = once_before(proxy, after_the_commit(proxy), lambda: rival(bucket))
    call(bucket.uri, storage_options=proxy.storage_options)
    assert struck
    assert [each["version"] for each in theirs(bucket).versions()] == [1, 2, 3, 4]
    assert values(bucket) == expected


@pytest.mark.parametrize("change", ["append", "delete", "update", "job", "merge"])
def test_its_files_show_that_even_after_a_cleanup(bucket, proxy, change):
    call, expected = CHANGES[change]
    actions = [lambda: append_twice(bucket), lambda: clean_up(bucket)]
    struck = once_before(proxy, after_the_commit(proxy), *actions)
    call(bucket.uri, storage_options=proxy.storage_options)
    assert struck
    assert values(bucket) == expected


def test_opening_goes_on_if_the_listed_version_is_removed(bucket, proxy):
    def reads_a_manifest(request):
        return request.path.endswith(".manifest")

    once_before(proxy, reads_a_manifest, lambda: append_twice(bucket), lambda: clean_up(bucket))
    assert pennon.dataset(bucket.uri, storage_options=proxy.storage_options).version == 3


@pytest.mark.parametrize("memory_limit", [1 << 30, 1 << 20])
@pytest.mark.parametrize("reads", [0, 1, 2])
def test_a_merge_by_key_goes_on_if_the_files_that_it_reads_are_removed(bucket, memory_limit, reads):
    rows = 3000
    before = pa.table({"id": range(rows), "x": range(rows), "noise": noise(rows, 500)})
    access = {"storage_options": bucket.storage_options}
    lance.write_dataset(before, bucket.uri, max_rows_per_file=1000, **access)
    source = pa.table({"id": range(0, rows, 2), "noise": noise(rows // 2, 600)})
    with Proxy(bucket) as proxy:
        seen = []

        def is_due(request):
            if request.method != "GET" or "/data/" not in request.path or "_pennon" in request.path:
                return False
            seen.append(request)
            return len(seen) > 3 * reads

        struck = once_before(proxy, is_due, lambda: compact(bucket), lambda: clean_up(bucket))
        result = pennon.merge_columns(
            bucket.uri,
            source,
            on="id",
            overwrite=True,
            memory_limit=memory_limit,
            storage_options=proxy.storage_options,
        )
    assert struck
    expected = before["noise"].to_pylist()
    expected[::2] = source["noise"].to_pylist()
    assert result.rows_updated == len(source)
    assert theirs(bucket).to_table().sort_by("id")["noise"].to_pylist() == expected
    named = {file.path for each in theirs(bucket).get_fragments() for file in each.data_files()}
    assert {key.rsplit("/")[-1] for key in bucket.objects() if "/data/" in key} == named


def test_a_merge_that_is_aborted_while_it_spills_says_so(uri):
    numbers(uri, 3000, 1000)
    source = pa.table({"id": range(3000), "noise": noise(3000, 1000)})

    def batches():
        yield from source.to_batches(100)
        (running,) = pennon.list_jobs(uri)
        pennon.abort_job(uri, running.job_id)

    reader = pa.RecordBatchReader.from_batches(source.schema, batches())
    with pytest.raises(pennon.CommitConflictError, match="was aborted"):
        pennon.merge_columns(uri, reader, on="id", memory_limit=1 << 20)
    assert lance.dataset(uri).version == 1
