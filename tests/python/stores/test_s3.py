"""Tables on a real MinIO, with pylance on the other side."""

import json
import pickle
import subprocess
import sys
import textwrap
from urllib.parse import unquote

import lance
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest
from lance.file import LanceFileReader

import pennon
from pennon.file import LanceFileWriter
from support.buckets import on_every_store, on_stores
from support.http_proxy import Proxy
from support.tables import assert_same, noise, numbers


def ours(bucket, uri=None, **options):
    return pennon.dataset(uri or bucket.uri, storage_options=bucket.storage_options, **options)


def theirs(bucket, uri=None):
    return lance.dataset(uri or bucket.uri, storage_options=bucket.storage_options)


@on_every_store
def test_pylance_reads_what_pennon_writes(bucket):
    table = pa.table({"id": range(3000), "noise": noise(3000, 10_000)})
    written = pennon.write_dataset(table, bucket.uri, storage_options=bucket.storage_options)
    pennon.write_dataset(table[:10], written, mode="append")
    assert max(bucket.objects().values()) > 30_000_000
    assert bucket.uploads() == []
    assert_same(theirs(bucket).to_table(), pa.concat_tables([table, table[:10]]))
    assert_same(pickle.loads(pickle.dumps(written)).to_table(), table)
    theirs(bucket).validate()


@on_every_store
def test_pennon_reads_what_pylance_writes(bucket):
    judge = numbers(bucket.uri, 1000, 300, storage_options=bucket.storage_options)
    judge.tags.create("whole", 1)
    judge.delete("id % 7 = 0")
    table = ours(bucket)
    assert_same(table.to_table(), judge.to_table())
    assert_same(table.to_table(filter="x > 5000"), judge.to_table(filter="x > 5000"))
    assert_same(table.take([800, 0, 3, 800]), judge.take([800, 0, 3, 800]))
    assert ours(bucket, version="whole").count_rows() == 1000
    assert [each["version"] for each in table.versions()] == [1, 2]


@on_every_store
def test_add_and_update(bucket):
    options = {"storage_options": bucket.storage_options}
    numbers(bucket.uri, **options).delete("id = 3")
    before = sum(size for key, size in bucket.objects().items())
    added = pennon.add_columns(bucket.uri, transform={"y": "x + 1"}, **options)
    assert added.bytes_written == sum(bucket.objects().values()) - before
    assert added.bytes_read > 0
    pennon.update_columns(
        bucket.uri,
        transform=lambda batch: pa.record_batch({"x": pc.negate(batch["id"])}),
        columns=["x"],
        filter="id >= 90",
        **options,
    )
    ids = [i for i in range(100) if i != 3]
    assert theirs(bucket).to_table(["x", "y"]).to_pydict() == {
        "x": [-i if i >= 90 else 10 * i for i in ids],
        "y": [10 * i + 1 for i in ids],
    }
    theirs(bucket).validate()


@pytest.mark.unjudged("it damages its table")
@on_every_store
def test_the_life_of_a_table(bucket):
    first = numbers(bucket.uri, storage_options=bucket.storage_options).to_table()
    table = ours(bucket)

    def check(expected):
        table.validate()
        judge = theirs(bucket)
        judge.validate()
        assert judge.version == table.version
        assert_same(judge.to_table(), expected)
        assert_same(table.to_table(), expected)

    table.tags.create("first")
    table.delete("id >= 10 and id < 60")
    kept = pa.concat_tables([first[:10], first[60:]])
    check(kept)
    table.alter_columns({"path": "x", "name": "y", "data_type": pa.int32()})
    table.drop_columns(["text"])
    altered = pa.table({"id": kept["id"], "y": kept["x"].cast(pa.int32())})
    check(altered)
    assert table.optimize.compact_files().fragments_added == len(table.get_fragments()) == 1
    check(altered)
    table.tags.create("compact")
    assert theirs(bucket).tags.get_version("compact") == table.version

    table = table.checkout_version("first")
    table.restore()
    check(first)
    table.tags.delete("first")
    before = sum(bucket.objects().values())
    removed = table.cleanup_old_versions(retain_versions=1, error_if_tagged_old_versions=False)
    assert removed.bytes_removed == before - sum(bucket.objects().values()) > 0
    check(first)
    assert len(theirs(bucket).versions()) == 2
    assert_same(theirs(bucket).checkout_version("compact").to_table(), altered)
    files = [key for key in bucket.objects() if "/data/" in key]
    assert (len(files), bucket.uploads()) == (4 + 1, [])

    lost = theirs(bucket).get_fragments()[0].metadata.files[0].path
    bucket.delete(f"table.lance/data/{lost}")
    with pytest.raises(pennon.PennonError, match=lost):
        ours(bucket).validate()


def test_an_update_has_the_server_copy_large_pages(bucket):
    values = noise(1200, 64 << 10)
    table = pa.table({"id": range(1200), "value": values})
    options = {"storage_options": bucket.storage_options}
    lance.write_dataset(table, bucket.uri, max_page_bytes=32 << 20, **options)
    with Proxy(bucket) as proxy:
        pennon.update_columns(
            bucket.uri,
            transform=lambda batch: pa.record_batch({"value": [b"new"]}),
            columns=["value"],
            read_columns=["id"],
            filter="id = 0",
            storage_options=proxy.storage_options,
        )
    assert any("x-amz-copy-source-range" in request.headers for request in proxy.requests)
    expected = pa.chunked_array([pa.array([b"new"]), values[1:]])
    assert theirs(bucket).to_table()["value"].equals(expected)


@pytest.mark.parametrize(
    "path", ["a b/é+=&:,@", "x%20y", "x%2520y", "100%", "%3F%23", "[x]{y}^|*~<>\"`'\\", "a/", ""]
)
@on_every_store
def test_odd_keys(bucket, path):
    uri = bucket.uri.replace("table.lance", path)
    options = {"storage_options": bucket.storage_options}
    table = pennon.write_dataset({"id": [1]}, uri, **options)
    lance.write_dataset(pa.table({"id": [2]}), uri, mode="append", **options)
    pennon.add_columns(table.uri, transform={"twice": "2 * id"}, **options)
    assert theirs(bucket, uri).to_table().to_pydict() == {"id": [1, 2], "twice": [2, 4]}
    assert all(key.startswith(unquote(path)) for key in bucket.objects())


@on_every_store
def test_single_files(bucket):
    uri = bucket.uri.replace("table", "one")
    for values in ([1], [2, 3]):
        with LanceFileWriter(uri, storage_options=bucket.storage_options) as writer:
            writer.write_batch(pa.record_batch({"id": values}))
    reader = LanceFileReader(uri, storage_options=bucket.storage_options)
    assert reader.read_all().to_table().to_pydict() == {"id": [2, 3]}


@on_stores("s3", "google")
def test_a_failed_job_leaves_nothing(bucket):
    numbers(bucket.uri, 120, 60, storage_options=bucket.storage_options)
    before, open_uploads = bucket.objects(), []

    def transform(batch):
        if batch["id"][0].as_py() == 110:
            open_uploads.extend(bucket.uploads())
            raise KeyError("the last batch")
        return pa.record_batch({"big": noise(len(batch), 1 << 20)})

    with pytest.raises(KeyError, match="the last batch"):
        pennon.add_columns(
            bucket.uri,
            transform=transform,
            batch_size=10,
            concurrency=1,
            memory_limit=64 << 20,
            storage_options=bucket.storage_options,
        )
    assert open_uploads
    assert bucket.objects() == before
    assert bucket.uploads() == []


def test_an_object_store_points_at_local_files_only_if_allowed(bucket, tmp_path):
    base = lance.DatasetBasePath(str(tmp_path / "base"), name="local")
    judge = numbers(
        bucket.uri,
        initial_bases=[base],
        target_bases=["local"],
        storage_options=bucket.storage_options,
    )
    with pytest.raises(pennon.InvalidInputError, match="base_store_params"):
        ours(bucket).to_table()
    allowed = ours(bucket, base_store_params={str(tmp_path): {}})
    assert_same(allowed.to_table(), judge.to_table())


def test_a_local_table_with_its_data_on_s3(bucket, uri):
    base = lance.DatasetBasePath(f"s3://{bucket.name}/base", name="far")
    options = {"storage_options": bucket.storage_options}
    judge = numbers(uri, initial_bases=[base], target_bases=["far"], **options)
    assert len(bucket.objects()) == 4
    table = pennon.dataset(uri, base_store_params={base.path: bucket.storage_options})
    assert_same(table.to_table(), judge.to_table())


def test_dynamodb_tables_are_only_read(bucket):
    judge = numbers(bucket.uri, storage_options=bucket.storage_options)
    before = bucket.objects()
    table = ours(bucket, bucket.uri.replace("s3:", "s3+ddb:") + "?ddbTableName=commits")
    assert_same(table.to_table(), judge.to_table())
    with pytest.raises(pennon.UnsupportedError, match="DynamoDB"):
        table.add_columns(lambda batch: pytest.fail("the transform ran"))
    with pytest.raises(pennon.UnsupportedError, match="DynamoDB"):
        pennon.write_dataset(judge.to_table(), table, mode="append")
    assert bucket.objects() == before


def test_request_counts(bucket):
    rows = 400_000
    table = pa.table(
        {
            "id": np.arange(rows),
            "x": np.random.default_rng(0).random(rows),
            "text": pa.array(np.arange(rows)).cast(pa.string()),
        }
    )
    options = {"storage_options": bucket.storage_options}
    lance.write_dataset(table, bucket.uri, max_rows_per_file=rows // 4, **options)
    with Proxy(bucket) as proxy:
        options = {"storage_options": proxy.storage_options}

        def count(work):
            proxy.requests.clear()
            work()
            print(len(proxy.requests), *(request.method for request in proxy.requests))
            return len(proxy.requests)

        assert count(lambda: pennon.dataset(bucket.uri, **options)) == 2
        opened = pennon.dataset(bucket.uri, **options)
        # The file's tail, and then a page's index and a chunk for each column.
        assert count(lambda: opened.take([5])) <= 1 + 2 * 3
        assert count(lambda: opened.take([50_000])) <= 3
        assert count(lambda: opened.take(range(0, rows, 400))) <= 4 * (1 + 2 * 3)
        update = {"transform": {"x": "x + 1"}, "filter": "id < 10", **options}
        # Only the first job checks the server, by writing its lease a second time.
        assert count(lambda: pennon.update_columns(bucket.uri, **update)) <= 31
        assert count(lambda: pennon.update_columns(bucket.uri, **update)) <= 30
        # The lease, the data file, the transaction and the manifest.
        assert sum(request.method == "PUT" for request in proxy.requests) == 4


def bookkeeping(proxy):
    """The requests for anything but the bytes of data files."""
    return [each for each in proxy.requests if "/data/" not in each.path]


def test_a_job_with_an_id_keeps_its_record_with_few_requests(bucket):
    numbers(bucket.uri, 10, 10, storage_options=bucket.storage_options)
    with Proxy(bucket) as proxy:
        for name in "yz":  # The first also checks the server.
            proxy.requests.clear()
            pennon.add_columns(
                bucket.uri,
                transform={name: "x"},
                job_id=name,
                storage_options=proxy.storage_options,
            )
    assert len(bookkeeping(proxy)) <= 26
    # It reads no version but the one that it began on.
    reads = [each.path for each in proxy.requests if each.method == "GET"]
    assert sum(path.endswith(".manifest") for path in reads) == 1
    left = [key.split("/_pennon/")[1] for key in bucket.objects() if "/_pennon/" in key]
    assert sorted(left) == ["jobs/y/job", "jobs/z/job"]


@pytest.mark.parametrize(("memory_limit", "spills"), [(1 << 30, False), (1 << 20, True)])
def test_a_merge_has_a_record_only_before_it_spills(bucket, memory_limit, spills):
    numbers(bucket.uri, 3000, 1000, storage_options=bucket.storage_options)
    source = pa.table({"id": range(2999, -1, -1), "noise": noise(3000, 1000)})
    with Proxy(bucket) as proxy:
        access = {"storage_options": proxy.storage_options}
        pennon.merge_columns(bucket.uri, source, on="id", memory_limit=memory_limit, **access)
    own = [each for each in proxy.requests if "/_pennon/jobs/" in each.path]
    assert [(each.method, each.path[-4:]) for each in own[:1]] == [("PUT", "/job")] * spills
    assert theirs(bucket).to_table()["noise"].to_pylist() == source["noise"].to_pylist()[::-1]
    assert not [key for key in bucket.objects() if "/_pennon/" in key]


def test_a_small_page_is_fetched_once(bucket):
    ids = np.arange(40_000)
    rng = np.random.default_rng(0)
    table = pa.table(
        {"id": ids, "day": ids % 1000, **{name: rng.random(len(ids)) for name in "xyz"}}
    )
    lance.write_dataset(table, bucket.uri, storage_options=bucket.storage_options)
    with Proxy(bucket) as proxy:
        opened = pennon.dataset(bucket.uri, storage_options=proxy.storage_options)
        proxy.requests.clear()
        batches = opened.to_batches(["id"], batch_size=100)
        assert pa.Table.from_batches(batches) == table.select(["id"])
        assert len(proxy.requests) == 2  # The file's tail, and the page with its index.
        assert opened.to_table() == table


@pytest.mark.parametrize("v2_names", [True, False])
@on_every_store
def test_the_latest_of_many_versions(bucket, uri, v2_names):
    table = pa.table({"id": [1]})
    lance.write_dataset(table, uri, enable_v2_manifest_paths=v2_names)
    for _ in range(299):
        pennon.write_dataset(table[:0], uri, mode="append", storage_options={"fsync": "false"})
    for path in [*uri.glob("data/*"), *uri.glob("_versions/*.manifest")]:
        bucket.put(f"table.lance/{path.relative_to(uri)}", path.read_bytes())
    with Proxy(bucket) as proxy:
        opened = pennon.dataset(bucket.uri, storage_options=proxy.storage_options)
        assert opened.version == opened.latest_version == 300
        opened.add_columns({"y": "id"})
        listings = [r.query for r in proxy.requests if r.query.get("prefix", "").endswith("ions/")]
        assert listings
        assert all("max-keys" in query or "maxresults" in query for query in listings) == v2_names
    assert theirs(bucket).version == len(ours(bucket).versions()) == 301
    assert ours(bucket, version=1).to_table() == table
    with pytest.raises(pennon.InvalidInputError, match="the oldest is 1 and the latest 301"):
        ours(bucket, version=302)


@pytest.mark.parametrize("remote", [True, False])
def test_a_forked_child_leaves_an_open_file_to_its_parent(bucket, uri, remote):
    program = """
        import json, os, signal, sys, pyarrow, pennon.file
        options = {"storage_options": json.loads(sys.argv[2]), "data_cache_bytes": 1 << 20}
        writer = pennon.file.LanceFileWriter(sys.argv[1], **options)
        for _ in range(8):
            for _ in range(4):
                writer.write_batch(pyarrow.record_batch({"noise": [os.urandom(1 << 20)]}))
            if os.fork() == 0:
                signal.alarm(30)
                del writer
                sys.exit()
            assert os.wait()[1] == 0
        writer.close()
    """
    path, options = (bucket.uri, bucket.storage_options) if remote else (str(uri), {})
    command = [sys.executable, "-c", textwrap.dedent(program), path, json.dumps(options)]
    subprocess.run(command, check=True, timeout=300)
    assert LanceFileReader(path, storage_options=options).read_all().to_table().num_rows == 32


ENDINGS = {
    "open scan": "batches = table.to_batches(batch_size=1); next(batches)",
    "open upload": """
        import pyarrow, pennon.file
        writer = pennon.file.LanceFileWriter(uri + "/loose", data_cache_bytes=1 << 20)
        for _ in range(12):
            writer.write_batch(pyarrow.record_batch({"noise": [os.urandom(1 << 20)]}))
    """,
    "daemon": """
        import threading
        started = threading.Event()
        def scan():
            while table.to_table():
                started.set()
        threading.Thread(target=scan, daemon=True).start()
        started.wait()
    """,
    "fork": """
        import signal
        for leave in (os._exit, *[sys.exit] * 4):
            child = os.fork()
            signal.alarm(0 if child else 60)
            assert table.to_table().num_rows == 100
            assert pennon.dataset(uri).to_table().num_rows == 100
            if child == 0:
                leave(7)
            assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 7
    """,
}


@pytest.mark.parametrize("ending", ENDINGS)
@pytest.mark.parametrize(
    ("credentials", "others"), [("variables", False), ("profile", False), ("profile", True)]
)
def test_a_process_ends_cleanly(bucket, monkeypatch, tmp_path, ending, credentials, others):
    numbers(bucket.uri, storage_options=bucket.storage_options)
    for key, value in bucket.storage_options.items():
        if credentials == "variables" or "key" not in key:
            monkeypatch.setenv("AWS_" + key.removeprefix("aws_").upper(), value)
    keys = [f"{key} = {value}" for key, value in bucket.storage_options.items() if "key" in key]
    (tmp_path / "credentials").write_text("\n".join(["[default]", *keys, ""]))
    monkeypatch.setenv("AWS_SHARED_CREDENTIALS_FILE", str(tmp_path / "credentials"))
    lines = ["import os, sys", "uri = sys.argv[1]"]
    if others:
        lines += ["import lance, pyarrow.fs", "lance.dataset(uri).to_table()"]
    lines += [
        "import pennon",
        "table = pennon.dataset(uri)",
        "table.add_columns({'y': 'x'})",
        textwrap.dedent(ENDINGS[ending]),
    ]
    command = [sys.executable, "-W", "ignore", "-c", "\n".join(lines), bucket.uri]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert (done.returncode, done.stderr) == (0, "")
    assert theirs(bucket).version == 2
    assert bucket.uploads() == []
