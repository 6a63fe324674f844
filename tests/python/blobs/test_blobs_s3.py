"""Blobs on a real MinIO: external ones, the requests that reads take, and failures."""

import os
import signal
import time
from datetime import timedelta

import lance
import pyarrow as pa
import pyarrow.compute as pc
import pytest

import pennon
from support.blobs import KINDS, content, field, images
from support.buckets import on_every_store
from support.http_proxy import Proxy
from support.minio_server import Bucket

both_ways = pytest.mark.parametrize(("writer", "reader"), [(lance, pennon), (pennon, lance)])


@pytest.fixture
def proxy(bucket):
    with Proxy(bucket) as proxy:
        yield proxy


@pytest.fixture
def photos(minio):
    """Another bucket, with one object whose name needs escaping."""
    photos = Bucket(minio)
    photos.folder = f"s3://{photos.name}/my photos"
    photos.cat, photos.content = f"s3://{photos.name}/my%20photos/cat%201%25.jpg", content(7, 5000)
    photos.put("my photos/cat 1%.jpg", photos.content)
    return photos


def numbered(blobs, kind=None):
    schema = pa.schema([("id", pa.int64()), kind or pennon.blob_field("image")])
    return pa.table([pa.array(range(len(blobs))), pennon.blob_array(blobs)], schema=schema)


def sidecar_requests(proxy, method):
    return [
        each for each in proxy.requests if each.method == method and each.path.endswith(".blob")
    ]


@both_ways
@pytest.mark.parametrize("way", ["base", "absolute", "ingest"])
def test_every_kind(bucket, photos, writer, reader, way):
    own = [b"inline", content(1, 700), content(2, 3000), b"", None]
    data = numbered([*own, photos.cat, pennon.Blob.from_uri(photos.cat, 10, 900)], field())
    options = {
        "base": {"initial_bases": [writer.DatasetBasePath(photos.folder, name="photos")]},
        "absolute": {"allow_external_blob_outside_bases": True},
        "ingest": {"external_blob_mode": "ingest"},
    }[way]
    access = {"storage_options": bucket.storage_options}
    writer.write_dataset(data, bucket.uri, **options, **access)
    if way == "ingest":
        photos.delete("my photos/cat 1%.jpg")
    expected = [*own, photos.content, photos.content[10:910]]
    assert images(bucket.uri, engine=reader, **access) == expected
    files = reader.dataset(bucket.uri, **access).take_blobs("image", indices=[*range(7)])
    assert [file and file.read() for file in files] == expected


@pytest.mark.parametrize("registered", [True, False])
def test_a_local_table_reaches_s3_with_the_options_of_the_base(uri, photos, registered):
    # The table's own options lead nowhere.
    wrong = photos.storage_options | {"aws_secret_access_key": "wrong"}
    access = {
        "storage_options": wrong,
        "base_store_params": {photos.folder: photos.storage_options},
    }
    pennon.write_dataset(
        numbered([photos.cat] * 2),
        uri,
        initial_bases=[pennon.DatasetBasePath(photos.folder)] * registered,
        allow_external_blob_outside_bases=not registered,
    )
    pennon.add_columns(
        uri, transform=lambda b: {"copy": b["image"]}, read_columns=["image"], **access
    )
    assert lance.dataset(uri).to_table(["copy"])["copy"].to_pylist() == [photos.content] * 2
    with pytest.raises(pennon.StorageError, match=r"row 0 of fragment 0.*cat 1"):
        images(uri, engine=pennon, storage_options=wrong)


def test_a_missing_object_names_the_row_and_the_uri(bucket, photos):
    data = numbered([photos.cat, f"{photos.folder}/dog.jpg"])
    access = {"storage_options": bucket.storage_options}
    with pytest.raises(pennon.StorageError, match=f"row 1.*{photos.folder}/dog.jpg"):
        pennon.write_dataset(data, bucket.uri, external_blob_mode="ingest", **access)
    assert bucket.objects() == {}
    pennon.write_dataset(data, bucket.uri, allow_external_blob_outside_bases=True, **access)
    with pytest.raises(pennon.StorageError, match=f"row 1 of fragment 0.*{photos.folder}/dog.jpg"):
        images(bucket.uri, engine=pennon, **access)


def test_a_table_on_s3_follows_a_local_path_only_if_allowed(bucket, outside):
    given, read = outside.values(2, kinds=["external"])
    access = {"storage_options": bucket.storage_options}
    pennon.write_dataset(
        numbered(given), bucket.uri, allow_external_blob_outside_bases=True, **access
    )
    with pytest.raises(pennon.InvalidInputError, match="base_store_params"):
        images(bucket.uri, engine=pennon, **access)
    allowed = {str(outside.folder): {}}
    assert images(bucket.uri, engine=pennon, base_store_params=allowed, **access) == read


def test_a_parser_reads_in_small_steps_with_few_requests(bucket, proxy):
    video = content(1, 2 << 20)
    lance.write_dataset(numbered([video]), bucket.uri, storage_options=bucket.storage_options)
    table = pennon.dataset(bucket.uri, storage_options=proxy.storage_options)
    (file,) = table.take_blobs("image", indices=[0])
    assert sidecar_requests(proxy, "GET") == []
    proxy.requests.clear()
    assert b"".join(iter(lambda: file.read(8 << 10), b"")) == video
    assert len(proxy.requests) == 4


@pytest.mark.parametrize("way", ["read_blobs", "scan", "job"])
def test_neighbours_in_a_pack_are_read_together(bucket, proxy, way):
    blobs = [content(row, 100 << 10) for row in range(256)]
    lance.write_dataset(numbered(blobs), bucket.uri, storage_options=bucket.storage_options)
    table = pennon.dataset(bucket.uri, storage_options=proxy.storage_options)
    proxy.requests.clear()
    read = []

    def measure(batch):
        read.extend(batch["image"].to_pylist())
        return {"size": pc.binary_length(batch["image"])}

    if way == "read_blobs":
        read = [data for _, data in table.read_blobs("image", indices=range(256))]
    elif way == "scan":
        read = table.to_table(blob_handling="all_binary")["image"].to_pylist()
    else:
        table.add_columns(measure, ["image"])
    assert read == blobs
    assert len(sidecar_requests(proxy, "GET")) <= 12
    assert len(proxy.requests) <= 32
    if way != "read_blobs":
        assert sidecar_requests(proxy, "HEAD") == []


@on_every_store
@pytest.mark.parametrize("left", [None, 0, 699, 1399])
def test_a_sidecar_that_is_gone_or_cut_short_is_named(bucket, left):
    access = {"storage_options": bucket.storage_options}
    lance.write_dataset(numbered([content(1, 700), content(2, 700)], field()), bucket.uri, **access)
    (key,) = (key for key in bucket.objects() if key.endswith(".blob"))
    if left is None:
        bucket.delete(key)
    else:
        bucket.put(key, bucket.get(key)[:left])
    error = pennon.StorageError if left is None else pennon.CorruptDataError
    with pytest.raises(error, match=key):
        images(bucket.uri, engine=pennon, **access)


@on_every_store
def test_the_server_copies_the_sidecars_that_are_kept(bucket, proxy):
    blobs = [b"inline", content(1, 700), content(2, 3000)] * 2
    direct = {"storage_options": bucket.storage_options}
    lance.write_dataset(numbered(blobs, field()), bucket.uri, max_rows_per_file=3, **direct)
    access = {"storage_options": proxy.storage_options}
    replace = {"image": "CAST('new' AS BINARY)"}
    pennon.update_columns(bucket.uri, transform=replace, filter="id = 0", **access)
    table = pennon.dataset(bucket.uri, **access)
    table.optimize.compact_files()
    table.cleanup_old_versions(timedelta(0))
    assert sidecar_requests(proxy, "GET") == []
    assert ["-copy-source" in str(put.headers) for put in sidecar_requests(proxy, "PUT")] == [
        True
    ] * 6
    assert sum(key.endswith(".blob") for key in bucket.objects()) == 4
    assert images(bucket.uri, **direct) == [b"new", *blobs[1:]]


@pytest.mark.parametrize("kind", KINDS[:3])
@pytest.mark.parametrize("how", ["raising", "interrupt", "store", "refusal"])
def test_a_failed_job_leaves_no_upload_open(bucket, proxy, kind, how):
    size = 9 << 20  # More than one part.
    limits = {"inline": (size, size), "packed": (0, size), "dedicated": (0, 1)}[kind]
    target = pennon.blob_field(
        "image", inline_size_threshold=limits[0], dedicated_size_threshold=limits[1]
    )
    table = lance.write_dataset(
        pa.table({"id": [0, 1]}), bucket.uri, storage_options=bucket.storage_options
    )
    before = bucket.objects()
    if how == "store":
        proxy.fault = lambda request: 403 if request.query.get("partNumber") == "2" else None

    def began():
        return any("uploads" in request.query for request in proxy.requests)

    def transform(batch):
        if batch["id"][0].as_py() == 1:
            deadline = time.monotonic() + 30
            while not began() and time.monotonic() < deadline:
                time.sleep(0.01)
            if how == "raising":
                raise KeyError("broken")
            if how == "interrupt":
                signal.raise_signal(signal.SIGINT)
            if how == "refusal":
                table.restore()
                before.update(
                    {
                        k: v
                        for k, v in bucket.objects().items()
                        if "/data/" not in k and "_pennon" not in k
                    }
                )
        return {"image": [bytes(size)]}

    errors = {"raising": KeyError, "interrupt": KeyboardInterrupt, "store": pennon.StorageError}
    with pytest.raises(errors.get(how, pennon.CommitConflictError)):
        pennon.add_columns(
            bucket.uri,
            transform=transform,
            output_schema=pa.schema([target]),
            batch_size=1,
            storage_options=proxy.storage_options,
        )
    assert began()
    assert (bucket.objects(), bucket.uploads()) == (before, [])


@pytest.mark.parametrize("how", ["interrupt", "store", "commit"])
@pytest.mark.parametrize("change", ["append", "cast", "compact"])
def test_failed_maintenance_leaves_nothing(bucket, proxy, photos, change, how):
    blobs = pennon.blob_array([b"inline", content(1, 700), content(2, 3000), photos.cat] * 2)
    fields = [pa.field("n", pa.int64()), field()]
    data = {"s": pa.StructArray.from_arrays([pa.array(range(8)), blobs], fields=fields)}
    table = pennon.write_dataset(
        data,
        bucket.uri,
        max_rows_per_file=4,
        initial_bases=[pennon.DatasetBasePath(photos.folder)],
        storage_options=proxy.storage_options,
    )
    before = bucket.objects(), photos.objects()
    struck = []

    def fault(request):
        last = ".manifest" if how == "commit" else ".lance"
        if struck or request.method != "PUT" or not request.path.endswith(last):
            return None
        struck.append(request)
        if how != "interrupt":
            return 403
        os.kill(os.getpid(), signal.SIGINT)
        time.sleep(0.5)
        return None

    proxy.fault = fault
    proxy.requests.clear()
    run = {
        "append": lambda: pennon.write_dataset(data, table, mode="append"),
        "cast": lambda: table.alter_columns({"path": "s.n", "data_type": pa.int8()}),
        "compact": table.optimize.compact_files,
    }[change]
    with pytest.raises(KeyboardInterrupt if how == "interrupt" else pennon.StorageError):
        run()
    assert sidecar_requests(proxy, "PUT")
    assert (bucket.objects(), photos.objects()) == before
    assert bucket.uploads() == []
