"""What real buckets, profiles, proxies and catalogs do, and a plain server does not."""

import io
import time
from datetime import timedelta

import lance
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import pennon
from support.buckets import on_every_store
from support.http_proxy import Proxy
from support.minio_server import KEY, SECRET, Bucket
from support.namespace_servers import Unity
from support.tables import judged, noise, numbers


def rows_in(uri, options):
    return pennon.dataset(uri, storage_options=options).count_rows()


@on_every_store
def test_hints_and_other_stores_options_are_passed_over(bucket):
    hints = {"block_size": "65536", "local_fsync": "true", "pool_idle_timeout": "30s"}
    hints |= {"lance_aimd_max_retries": "3", "timeout": "1m 30s", "base_1.aws_region": "here"}
    hints |= {"hf_token": "t", "expires_at_millis": "99999999999999"}
    numbers(bucket.uri, 4, storage_options=bucket.storage_options | hints)
    assert rows_in(bucket.uri, bucket.storage_options | hints) == 4
    with pytest.raises(pennon.InvalidInputError, match="did you mean 'allow_http'"):
        rows_in(bucket.uri, bucket.storage_options | {"alow_http": "true"})


@pytest.mark.unjudged("the judge has no options for its base")
def test_options_for_one_base(bucket, uri):
    scoped = {f"base_1.{name}": value for name, value in bucket.storage_options.items()}
    options = {"storage_options": scoped | {"aws_access_key_id": "a", "aws_secret_access_key": "b"}}
    bases = [pennon.DatasetBasePath(bucket.uri, "far")]
    pennon.write_dataset({"x": [1]}, uri, initial_bases=bases, target_bases=["far"], **options)
    assert len(bucket.objects()) == 1
    assert lance.dataset(uri, **options).to_table() == pennon.dataset(uri, **options).to_table()


def test_a_commit_outlasts_seconds_of_throttling(bucket):
    numbers(bucket.uri, 4, storage_options=bucket.storage_options)
    tries = []

    def throttle(request):
        if request.method != "PUT" or not request.path.endswith(".manifest"):
            return None
        tries.append(time.monotonic())
        return 503 if tries[-1] < tries[0] + 6 else None

    with Proxy(bucket) as proxy:
        proxy.fault = throttle
        options = {"transform": {"y": "x"}, "storage_options": proxy.storage_options}
        assert pennon.add_columns(bucket.uri, **options).version == 2


@pytest.mark.parametrize("batches", [None, 501])
def test_a_cleanup_deletes_in_bulk_where_it_can(bucket, batches):
    uri, access = bucket.uri + "&<", {"storage_options": bucket.storage_options}
    pennon.write_dataset({"x": range(40)}, uri, max_rows_per_file=1, **access)
    pennon.write_dataset({"x": [1]}, uri, mode="overwrite", **access)
    with Proxy(bucket) as proxy:
        proxy.fault = lambda request: batches if "delete" in request.query else None
        pennon.dataset(uri, storage_options=proxy.storage_options).cleanup_old_versions(
            timedelta(0)
        )
    deletes = sum(request.method in ("DELETE", "POST") for request in proxy.requests)
    assert (deletes < 10) == (batches is None)
    assert len(bucket.objects()) == 3


def test_a_bucket_that_demands_checksums(bucket):
    body = b"<Error><Code>InvalidRequest</Code><Message>Content-MD5 is required</Message></Error>"

    def lacks_one(request):
        return request.method == "PUT" and "content-md5" not in request.headers

    with Proxy(bucket) as proxy:
        proxy.fault = lambda request: (400, body) if lacks_one(request) else None
        rows = {"noise": noise(10, 1 << 20)}
        pennon.write_dataset(rows, bucket.uri, storage_options=proxy.storage_options)
    assert sum(map(lacks_one, proxy.requests)) == 1


def test_r2_gets_parts_of_its_own_size(bucket):
    with Proxy(bucket) as proxy:
        options = bucket.options_at("http://r2.cloudflarestorage.com.localhost")
        rows = {"noise": noise(36, 1 << 20)}
        pennon.write_dataset(
            rows, bucket.uri, storage_options=options | {"proxy_url": proxy.endpoint}
        )
    parts = [
        each.headers["content-length"] for each in proxy.requests if "partNumber" in each.query
    ]
    assert sorted(map(int, parts))[1:] == [16 << 20] * 2


def test_http_proxy_in_capitals(bucket, monkeypatch):
    numbers(bucket.uri, 4, storage_options=bucket.storage_options)
    with Proxy(bucket) as proxy, monkeypatch.context() as environment:
        for name in ("no_proxy", "NO_PROXY", "http_proxy"):
            environment.delenv(name, raising=False)
        environment.setenv("HTTP_PROXY", proxy.endpoint)
        assert rows_in(bucket.uri, bucket.storage_options) == 4
    assert proxy.requests


@pytest.mark.parametrize(
    "endpoint",
    ["endpoint_url = {}", "services = s\n[services s]\ns3 =\n  endpoint_url = {} # ours"],
)
def test_a_profiles_region_and_endpoint(bucket, tmp_path, monkeypatch, endpoint):
    numbers(bucket.uri, 4, storage_options=bucket.storage_options)
    with Proxy(bucket) as proxy, monkeypatch.context() as environment:
        text = "[default]\nregion = other\n[profile work]\nregion = eu-west-9\n" + endpoint
        (tmp_path / "config").write_text(text.format(proxy.endpoint))
        environment.setenv("AWS_CONFIG_FILE", str(tmp_path / "config"))
        environment.setenv("AWS_PROFILE", "work")
        options = {"access_key_id": KEY, "secret_access_key": SECRET, "allow_http": "true"}
        # The proxy also catches a request for AWS itself.
        assert rows_in(bucket.uri, options | {"proxy_url": proxy.endpoint}) == 4
    assert "/eu-west-9/" in proxy.requests[0].headers["authorization"]


def test_keys_that_change_at_each_use_come_from_one_run(bucket, tmp_path, monkeypatch):
    (script := tmp_path / "keys.sh").write_text(
        """printf '{"Version": 1, "AccessKeyId": "key-%s", "SecretAccessKey": "s",
        "SessionToken": "%s", "Expiration": "%s"}' $$ $$ $(date -u -d '+4 minutes' +%FT%TZ)"""
    )
    (tmp_path / "config").write_text(f"[default]\ncredential_process = sh {script}\n")
    monkeypatch.setenv("AWS_CONFIG_FILE", str(tmp_path / "config"))
    with Proxy(bucket) as proxy:
        proxy.fault = lambda request: 403
        with pytest.raises(pennon.StorageError, match="403"):
            rows_in(bucket.uri, {"endpoint": proxy.endpoint, "allow_http": "true"})
    headers = proxy.requests[0].headers
    assert f"Credential=key-{headers['x-amz-security-token']}/" in headers["authorization"]


@on_every_store
def test_a_parquet_source_is_read_with_the_same_options(bucket, uri):
    for month in (6, 7):
        pq.write_table(
            pa.table({"id": [month - 6], "pad": noise(1, 100_000)}), file := io.BytesIO()
        )
        bucket.put(f"a b/month={month}/part.parquet", file.getvalue())
    bucket.put("a b/_SUCCESS", b"")
    numbers(uri, 2)
    folder = bucket.uri.replace("table.lance", "a b")
    options = {"on": "id", "storage_options": bucket.storage_options}
    pennon.merge_columns(uri, folder, **options)
    assert judged(uri)["month"] == [6, 7]
    one = f"{folder}/month=7/part.parquet"
    assert pennon.merge_columns(uri, one, overwrite=True, **options).rows_updated == 1
    with pytest.raises(pennon.InvalidInputError, match=r"there is no file .*none\.parquet"):
        pennon.merge_columns(uri, f"{folder}/none.parquet", **options)


def test_a_source_in_a_public_bucket_is_read_without_a_signature(minio, uri):
    numbers(uri, 2)
    with Proxy(bucket := Bucket(minio)) as proxy:
        options = proxy.storage_options | {"aws_skip_signature": "true"}
        with pytest.raises(pennon.StorageError, match="403"):
            pennon.merge_columns(uri, f"{bucket.uri}.parquet", on="id", storage_options=options)
    assert {"authorization" in request.headers for request in proxy.requests} == {False}


def test_a_table_is_created_in_a_catalog_whose_client_has_errors_of_its_own(tmp_path):
    with Unity() as unity:
        catalog = unity.catalog(tmp_path)
        for mode in ("create", "append"):
            pennon.write_dataset({"x": [1]}, mode=mode, table_id=["main", "db", "t"], **catalog)
        with pytest.raises(pennon.StorageError, match=r"declare_table failed.*no such schema"):
            pennon.write_dataset({"x": [1]}, table_id=["main", "other", "u"], **catalog)
    assert judged(tmp_path / "main/db/t") == {"x": [1, 1]}


def test_a_partitions_escapes_are_decoded_as_on_disk(bucket, uri, tmp_path):
    file = tmp_path / "labels/at=10%3A00 5%25/part.parquet"
    file.parent.mkdir(parents=True)
    pq.write_table(pa.table({"id": [0]}), file)
    bucket.put(str(file.relative_to(tmp_path)), file.read_bytes())
    numbers(uri, 1)
    for source in (tmp_path / "labels", bucket.uri.replace("table.lance", "labels")):
        pennon.merge_columns(uri, source, on="id", storage_options=bucket.storage_options)
        assert judged(uri)["at"] == ["10:00 5%"]
        pennon.dataset(uri).drop_columns(["at"])
