"""Stores that repeat a request and report its second answer, or that cannot create exclusively."""

import errno
import os
import subprocess
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path

import lance
import pyarrow as pa
import pytest

import pennon
from support.buckets import on_every_store
from support.commits import four_rows_behind_a_proxy, is_commit, theirs
from support.namespace_servers import MANAGED, rest_catalog, storage_properties
from support.tables import judged, noise, numbers

X = [0, 10, 20, 30]
PLUS_ONE = [1, 11, 21, 31]
ROW = {"id": [4], "x": [40], "text": ["row 4"]}
# Each is source code, so that another process can run it too; and then comes the new `x`.
WRITES = {
    "append": (f"write_dataset({ROW}, uri, mode='append', **more)", [*X, 40]),
    "update": ("update_columns(uri, transform={'x': 'x + 1'}, **more)", PLUS_ONE),
    "job": ("update_columns(uri, transform={'x': 'x + 1'}, job_id='j', **more)", PLUS_ONE),
    "merge": (
        "merge_columns(uri, {'id': [0], 'x': [5]}, on='id', overwrite=True, **more)",
        [5, *X[1:]],
    ),
    "delete": ("dataset(uri, **more).delete('id = 0')", X[1:]),
    "compact": ("dataset(uri, **more).optimize.compact_files()", X),
}


@pytest.fixture
def proxy(bucket):
    with four_rows_behind_a_proxy(bucket) as proxy:
        yield proxy


def run(call, bucket, proxy):
    more = {"storage_options": proxy.storage_options}
    return eval(f"pennon.{call}", {"pennon": pennon, "uri": bucket.uri, "more": more})


def state(bucket):
    table = theirs(bucket)
    return table.version, table.to_table()["x"].to_pylist()


def is_conditional(request):
    return "if-none-match" in request.headers


def repeat(request):
    return "repeat" if is_conditional(request) else None


def careless(request):
    return "careless" if is_conditional(request) else None


@pytest.mark.parametrize("write", WRITES)
@on_every_store
def test_a_repeated_put_counts_once(bucket, proxy, write):
    call, expected = WRITES[write]
    proxy.fault = repeat
    run(call, bucket, proxy)
    assert state(bucket) == (2, expected)
    assert not [key for key in bucket.objects() if ".tmp" in key]


def test_a_repeated_put_creates_a_table_and_registers_it(bucket, proxy):
    proxy.fault = repeat
    properties = {"root": f"s3://{bucket.name}/all", **storage_properties(proxy)}
    place = {"namespace_impl": "dir", "namespace_properties": properties, "table_id": ["t"]}
    table = pennon.write_dataset({"x": [1]}, **place)
    options = {"storage_options": bucket.storage_options}
    assert lance.dataset(table.uri, **options).to_table().to_pydict() == {"x": [1]}
    register = lance.dataset(f"{properties['root']}/__manifest", **options)
    assert register.to_table()["object_id"].to_pylist() == ["t"]


def test_a_repeated_put_creates_a_tag_but_an_equal_tag_is_refused(bucket, proxy):
    proxy.fault = repeat
    tags = run("dataset(uri, **more).tags", bucket, proxy)
    tags.create("first", 1)
    with pytest.raises(pennon.InvalidInputError, match="already exists"):
        tags.create("first", 1)
    tag = theirs(bucket).tags.list()["first"]
    assert tag["version"] == 1
    assert abs(tag["created_at"].astimezone(UTC) - datetime.now(UTC)) < timedelta(hours=1)


@on_every_store
def test_a_repeated_completion_of_an_upload_succeeds(bucket, proxy):
    def completes(request):
        is_post = request.method == "POST"
        return (is_post and "uploadId" in request.query) or request.query.get("comp") == "blocklist"

    struck = proxy.fail_once(completes, "repeat")
    rows = pa.table({"noise": noise(10, 1 << 20)})
    pennon.write_dataset(rows, bucket.uri, mode="overwrite", storage_options=proxy.storage_options)
    assert struck
    assert theirs(bucket).to_table() == rows


@pytest.mark.parametrize("second", [400, 403, 409, 429])
def test_a_commit_stands_though_its_repetition_is_refused(bucket, proxy, second):
    forward = proxy.forward

    def refuse_after_storing(handler, request):
        reply = forward(handler, request)
        return (second, b"", {}) if is_commit(request) else reply

    proxy.forward = refuse_after_storing
    assert run(WRITES["update"][0], bucket, proxy).version == 2
    assert state(bucket) == (2, PLUS_ONE)


def test_a_refusal_that_cannot_be_checked_is_an_unknown_outcome(bucket, proxy):
    forward = proxy.forward

    def overloaded_after_storing(handler, request):
        reply = forward(handler, request)
        if not is_commit(request):
            return reply
        # Deletes would still work, so a wrong one would show.
        proxy.fault = lambda later: None if later.method == "DELETE" else 429
        return 429, b"", {}

    proxy.forward = overloaded_after_storing
    with pytest.raises(pennon.CommitUnknownError, match="429"):
        run(WRITES["update"][0], bucket, proxy)
    assert state(bucket) == (2, PLUS_ONE)


def test_a_taken_name_that_cannot_be_read_is_an_unknown_outcome(bucket, proxy):
    def hide(request):
        if not is_commit(request):
            return None
        gone = (404, b"<Error><Code>NoSuchKey</Code></Error>")
        proxy.fault = lambda later: gone if later.path == request.path else None
        return "repeat"

    proxy.fault = hide
    with pytest.raises(pennon.CommitUnknownError, match="no file was deleted"):
        run(WRITES["update"][0], bucket, proxy)
    assert sum(map(is_commit, proxy.requests)) == 1
    assert state(bucket) == (2, PLUS_ONE)


@pytest.fixture(scope="module")
def repeating_nfs(tmp_path_factory):
    library = tmp_path_factory.mktemp("nfs") / "nfs.so"
    source = Path(__file__).with_name("repeating_nfs.c")
    subprocess.run(["cc", "-shared", "-fPIC", "-o", library, source], check=True)
    return str(library)


@pytest.mark.parametrize(
    ("setting", "value"), [("reported_error", 0), ("reported_error", errno.ESTALE), ("no_links", 1)]
)
def test_a_misreported_link_or_rename_counts_once(tmp_path, repeating_nfs, setting, value):
    lines = ["import ctypes, pennon", "more = {}"]
    lines.append(
        f"ctypes.c_int.in_dll(ctypes.CDLL({repeating_nfs!r}), {setting!r}).value = {value}"
    )
    for name, (call, _) in WRITES.items():
        numbers(tmp_path / name, 4, 2)
        lines += [f"uri = {str(tmp_path / name)!r}", f"pennon.{call}"]
    lines += ["tags = pennon.dataset(uri).tags", "tags.create('t', 1)", "tags.update('t', 2)"]
    environment = os.environ | {"LD_PRELOAD": repeating_nfs}
    subprocess.run([sys.executable, "-B", "-c", "\n".join(lines)], env=environment, check=True)
    for name, (_, expected) in WRITES.items():
        assert (lance.dataset(tmp_path / name).version, judged(tmp_path / name)["x"]) == (
            2,
            expected,
        )
    assert lance.dataset(tmp_path / "compact").tags.get_version("t") == 2
    assert not list(tmp_path.rglob(".tmp*"))


def test_a_mount_that_cannot_commit_is_refused_before_the_work(uri, repeating_nfs):
    numbers(uri, 4)
    lines = ["import ctypes, pennon", f"library = ctypes.CDLL({repeating_nfs!r})"]
    lines += [
        f"ctypes.c_int.in_dll(library, {name!r}).value = 1" for name in ("no_links", "no_flags")
    ]
    lines += [f"pennon.add_columns({str(uri)!r}, transform=print)"]
    command = [sys.executable, "-B", "-c", "\n".join(lines)]
    environment = os.environ | {"LD_PRELOAD": repeating_nfs}
    done = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    assert (done.stdout, "UnsupportedError: the file system of" in done.stderr) == ("", True)


@pytest.mark.parametrize(
    "call", [*(call for call, _ in WRITES.values()), "dataset(uri, **more).tags.create('t', 1)"]
)
def test_a_server_that_ignores_if_none_match_is_refused(bucket, proxy, call):
    before = bucket.objects()
    proxy.fault = careless
    with pytest.raises(pennon.UnsupportedError, match="ignores If-None-Match"):
        run(call, bucket, proxy)
    assert bucket.objects() == before
    assert not any(map(is_commit, proxy.requests))


def test_a_server_that_rejects_if_none_match_is_refused(bucket, proxy):
    proxy.fault = lambda request: 501 if is_conditional(request) else None
    with pytest.raises(pennon.UnsupportedError, match="does not implement If-None-Match"):
        run(WRITES["append"][0], bucket, proxy)


@pytest.mark.parametrize("job_id", [None, "j"])
def test_a_job_is_refused_before_its_work(bucket, proxy, job_id):
    proxy.fault = careless
    with pytest.raises(pennon.UnsupportedError):
        pennon.add_columns(
            bucket.uri,
            transform=lambda batch: pytest.fail("the transform ran"),
            job_id=job_id,
            transform_version=job_id and "1",
            storage_options=proxy.storage_options,
        )


def test_a_new_table_is_refused_before_its_rows_are_written(bucket, proxy):
    proxy.fault = careless
    with pytest.raises(pennon.UnsupportedError):
        run("write_dataset({'x': [1]}, uri + '2', **more)", bucket, proxy)
    assert not [request for request in proxy.requests if "/data/" in request.path]


def test_a_server_is_checked_once_and_only_for_writes(bucket, proxy):
    run("dataset(uri, **more).to_table()", bucket, proxy)
    run("add_columns(uri, transform={'y': 'x'}, dry_run=True, **more)", bucket, proxy)
    assert {request.method for request in proxy.requests} <= {"GET", "HEAD"}
    for call, _ in WRITES.values():
        run(call, bucket, proxy)
    checks = [each for each in proxy.requests if is_conditional(each) and not is_commit(each)]
    first, second = (each.path for each in checks if each.headers["content-length"] == "0")
    assert first == second
    assert first.split("/", 2)[2] not in bucket.objects()


def test_a_check_that_fails_is_made_again(bucket, proxy):
    proxy.fail_once(is_conditional, 503)
    with pytest.raises(pennon.StorageError, match="503"):
        run(WRITES["append"][0], bucket, proxy)
    proxy.fault = careless
    with pytest.raises(pennon.UnsupportedError):
        run(WRITES["append"][0], bucket, proxy)


@pytest.mark.parametrize("write", ["append", "delete"])
def test_the_check_needs_no_right_to_delete(bucket, proxy, write):
    call, expected = WRITES[write]
    proxy.fault = lambda request: 403 if request.method == "DELETE" else None
    run(call, bucket, proxy)
    assert state(bucket) == (2, expected)
    theirs(bucket).delete("id = 1")
    table = pennon.dataset(bucket.uri, storage_options=bucket.storage_options)
    assert table.version == 3
    if write == "delete":  # A probe among the leases goes only when it is an hour old.
        assert any("probe" in key for key in bucket.objects())
        table.cleanup_old_versions(delete_unverified=True)
        assert not any("probe" in key for key in bucket.objects())


def test_a_catalog_that_manages_versions_needs_no_conditional_put(bucket, proxy):
    proxy.fault = careless
    root = f"s3://{bucket.name}/all"
    with rest_catalog(root, **MANAGED, **storage_properties(bucket)) as catalog:
        where = {"namespace_client": catalog.judge, "table_id": ["t"]}
        lance.write_dataset(pa.table({"x": [1]}), storage_options=bucket.storage_options, **where)
        pennon.add_columns(
            transform={"y": "x"}, storage_options=proxy.storage_options, **catalog.place("t")
        )
        table = lance.dataset(storage_options=bucket.storage_options, **where)
        assert table.to_table().to_pydict() == {"x": [1], "y": [1]}
    assert any(request.method == "PUT" for request in proxy.requests)
