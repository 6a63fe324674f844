"""Object stores behind a proxy that fails requests and loses replies."""

import pyarrow as pa
import pytest

import pennon
from pennon.file import LanceFileWriter
from support.buckets import on_every_store
from support.commits import is_commit, theirs
from support.http_proxy import Proxy
from support.tables import assert_same, noise, numbers


@pytest.fixture
def proxy(bucket):
    with Proxy(bucket) as proxy:
        yield proxy


@pytest.fixture
def table(bucket, proxy):
    numbers(bucket.uri, storage_options=bucket.storage_options)
    options = proxy.storage_options | {"client_max_retries": "2"}
    return pennon.dataset(bucket.uri, storage_options=options)


def assert_added_once(bucket):
    judge = theirs(bucket)
    assert judge.version == 2
    assert judge.to_table()["y"].to_pylist() == list(range(1, 1001, 10))
    assert sum("/data/" in key for key in bucket.objects()) == 8


@pytest.mark.parametrize("fault", [500, 503, 429, "drop", "lose", "cut"])
@on_every_store
def test_every_request_fails_once(bucket, proxy, fault):
    seen = set()

    def first_time(request):
        key = (request.method, request.path, str(request.query), request.headers.get("range"))
        if key in seen:
            return None
        seen.add(key)
        return fault

    proxy.fault = first_time
    data = pa.table({"id": range(20), "noise": noise(20, 1 << 20)})
    table = pennon.write_dataset(data, bucket.uri, storage_options=proxy.storage_options)
    table.add_columns({"twice": "2 * id"})
    assert_same(table.to_table(["id", "noise"]), data)
    assert {method for method, *_ in seen} >= {"GET", "PUT"}
    assert any("uploadId" in query or "blocklist" in query for _, _, query, _ in seen)
    judge = theirs(bucket)
    assert judge.version == 2
    assert_same(judge.to_table(), data.append_column("twice", [range(0, 40, 2)]))
    assert len(bucket.objects()) == 6
    assert bucket.uploads() == []


def writes_data(request):
    return request.method == "PUT" and "/data/" in request.path


ONE_THREAD = {"memory_limit": 32 << 20}


@pytest.mark.parametrize("job_id", [None, "job"])
def test_a_thread_goes_on_while_its_small_files_are_stored(bucket, proxy, job_id):
    numbers(bucket.uri, storage_options=bucket.storage_options)
    tried = set()

    def until_three_are_under_way(request):
        if writes_data(request):
            tried.add(request.path)
            return 503 if len(tried) < 3 else None

    proxy.fault = until_three_are_under_way
    options = {"job_id": job_id, "storage_options": proxy.storage_options, **ONE_THREAD}
    pennon.add_columns(bucket.uri, transform={"y": "x + 1"}, **options)
    assert_added_once(bucket)


def test_a_thread_copies_one_large_column_at_a_time(bucket, proxy):
    """Few new values can still make a large file, whose writer takes memory."""
    data = pa.table({"id": range(12), "noise": noise(12, 1 << 19)})
    pennon.write_dataset(
        data, bucket.uri, max_rows_per_file=4, storage_options=bucket.storage_options
    )
    proxy.fail_once(writes_data, 503)
    pennon.update_columns(
        bucket.uri,
        transform={"noise": "NULL"},
        filter="id % 4 = 0",
        storage_options=proxy.storage_options,
        **ONE_THREAD,
    )
    first, again, *others = [request.path for request in proxy.requests if writes_data(request)]
    assert (first, len(others)) == (again, 2)
    assert theirs(bucket).to_table()["noise"].null_count == 3


def test_a_job_whose_small_files_are_refused_leaves_none(bucket, proxy, table):
    before = set(bucket.objects())
    allowed = iter([None, None])
    proxy.fault = lambda request: next(allowed, 403) if writes_data(request) else None
    with pytest.raises(pennon.StorageError, match="HTTP 403"):
        table.add_columns({"y": "x + 1"}, **ONE_THREAD)
    assert set(bucket.objects()) == before


def test_an_error_inside_a_success_is_retried(bucket, proxy):
    error = (200, b"<Error><Code>InternalError</Code></Error>")
    struck = proxy.fail_once(lambda r: r.method == "POST" and "uploadId" in r.query, error)
    data = pa.table({"noise": noise(10, 1 << 20)})
    pennon.write_dataset(data, bucket.uri, storage_options=proxy.storage_options)
    assert struck
    assert_same(theirs(bucket).to_table(), data)


@on_every_store
def test_retries_end(proxy, table):
    proxy.requests.clear()
    proxy.fault = lambda request: 503
    with pytest.raises(pennon.StorageError, match=r"HTTP 503.*3 attempts"):
        table.take([0], ["id"])
    assert len(proxy.requests) == 3


def test_other_bytes_than_were_asked_for_are_refused(proxy, table):
    def shifted(request):
        first, last = map(int, request.headers["range"].removeprefix("bytes=").split("-"))
        return 206, bytes(last - first + 1), {"content-range": f"bytes {first + 1}-{last + 1}/9999"}

    proxy.fault = shifted
    with pytest.raises(pennon.StorageError, match="other bytes"):
        table.to_table()


@pytest.mark.parametrize("step", ["partNumber", "uploadId"])
def test_a_refused_upload_is_aborted(bucket, proxy, step):
    method = "PUT" if step == "partNumber" else "POST"
    proxy.fault = lambda r: 403 if r.method == method and step in r.query else None
    with pytest.raises(pennon.StorageError, match="403"):
        pennon.write_dataset(
            {"noise": noise(20, 1 << 20)}, bucket.uri, storage_options=proxy.storage_options
        )
    assert (bucket.objects(), bucket.uploads()) == ({}, [])


def test_an_old_file_of_the_same_size_is_not_taken_for_the_new_one(bucket, proxy):
    def write():
        with LanceFileWriter(bucket.uri, storage_options=proxy.storage_options) as writer:
            writer.write_batch(pa.table({"noise": noise(10, 1 << 20)}))

    write()
    replies = iter(["drop", (404, b"<Error><Code>NoSuchUpload</Code></Error>")])
    proxy.fault = lambda r: next(replies) if r.method == "POST" and "uploadId" in r.query else None
    with pytest.raises(pennon.StorageError, match="did not confirm"):
        write()
    assert (list(bucket.objects()), bucket.uploads()) == (["table.lance"], [])


def test_an_upload_outlives_its_connections(bucket, proxy):
    """What a pause of minutes comes to: the server has closed every idle connection."""
    numbers(bucket.uri, 80, 80, storage_options=bucket.storage_options)
    values, open_uploads = noise(80, 1 << 20), []

    def transform(batch):
        open_uploads.extend(bucket.uploads())
        proxy.hang_up()
        return pa.record_batch({"big": values.take(batch["id"])})

    pennon.add_columns(
        bucket.uri,
        transform=transform,
        batch_size=10,
        concurrency=1,
        memory_limit=64 << 20,
        storage_options=proxy.storage_options,
    )
    assert open_uploads
    assert bucket.uploads() == []
    assert theirs(bucket).to_table()["big"].equals(pa.chunked_array([values]))


@pytest.mark.parametrize("fault", ["lose", "drop", 500, 409])
@on_every_store
def test_a_commit_in_trouble_lands_once(bucket, proxy, table, fault):
    if fault == 409 and bucket.uri.startswith("az:"):
        fault = 503  # Azure gives 409 only for what no retry cures.
    struck = proxy.fail_once(is_commit, fault)
    table.add_columns({"y": "x + 1"})
    assert struck[0].headers.items() & {("if-none-match", "*"), ("x-goog-if-generation-match", "0")}
    assert table.version == 2
    assert_added_once(bucket)


@on_every_store
def test_a_commit_that_times_out_lands_once(bucket, proxy, table):
    struck = proxy.fail_once(is_commit, "stall")
    options = proxy.storage_options | {"timeout": "2s"}
    result = pennon.add_columns(bucket.uri, transform={"y": "x + 1"}, storage_options=options)
    assert struck
    assert result.version == 2
    assert_added_once(bucket)


@pytest.mark.parametrize("fault", [None, "lose"])
@on_every_store
def test_a_commit_that_loses_its_race_follows_the_winner(bucket, proxy, table, fault):
    def rival_first(request):
        if not is_commit(request):
            return None
        proxy.fault = lambda request: None
        theirs(bucket).delete("id = 0")
        return fault

    proxy.fault = rival_first
    table.add_columns({"y": "x + 1"})
    assert table.version == theirs(bucket).version == 3
    assert theirs(bucket).to_table()["y"].to_pylist() == list(range(11, 1001, 10))


@on_every_store
def test_a_commit_that_cannot_be_checked_keeps_its_files(bucket, proxy, table):
    def go_dark(request):
        if not is_commit(request):
            return None
        # Deletes would still work, so a wrong one would show.
        proxy.fault = lambda request: None if request.method == "DELETE" else 503
        return "lose"

    proxy.fault = go_dark
    with pytest.raises(pennon.CommitUnknownError, match="no file was deleted"):
        table.add_columns({"y": "x + 1"})
    assert_added_once(bucket)


@on_every_store
def test_a_refused_commit_leaves_nothing(bucket, proxy, table):
    before = bucket.objects()
    proxy.fault = lambda request: 403 if is_commit(request) else None
    with pytest.raises(pennon.StorageError, match=r"cannot create .*manifest: HTTP 403"):
        table.add_columns({"y": "x + 1"})
    assert bucket.objects() == before
