"""What is particular to Google's and Azure's stores: their credentials, and Azure's copies."""

import json
import ssl
import subprocess
import sys
import time
import uuid
from urllib.parse import unquote

import lance
import pytest

import pennon
from support.azure_server import ACCOUNT, KEY, SAS
from support.buckets import on_stores
from support.http_proxy import Server
from support.pipeline import Pipeline


def without_credentials(bucket):
    secret = ("account_key", "google_storage_token")
    return {name: value for name, value in bucket.storage_options.items() if name not in secret}


def round_trip(bucket, options, uri=None):
    table = pennon.write_dataset({"x": [1]}, uri or bucket.uri, storage_options=options)
    table.add_columns({"y": "x + 1"})
    theirs = lance.dataset(bucket.uri, storage_options=bucket.storage_options)
    assert theirs.to_table().to_pydict() == {"x": [1], "y": [2]}
    return table


def with_a_sidecar(bucket, options):
    blobs = pennon.blob_array([bytes(5_000_000), b"small"])
    rows = {"id": [0, 1], "image": blobs}
    return pennon.write_dataset(rows, bucket.uri, max_rows_per_file=1, storage_options=options)


class Issuer(Server):
    """An OAuth server, whose tokens the store then takes."""

    def __init__(self, store, tls=None):
        super().__init__(tls)
        self.store, self.issued, self.lifetime = store, [], 3600

    def answer(self, handler, request):
        if request.method == "GET":
            names = ("token_endpoint", "authorization_endpoint", "issuer")
            reply = dict.fromkeys(names, f"{self.endpoint}/tenant/token")
        elif self.lifetime:
            self.issued.append(token := uuid.uuid4().hex)
            self.store.tokens.add(token)
            reply = {"access_token": token, "expires_in": self.lifetime, "token_type": "Bearer"}
        else:
            return handler.reply(400, b'{"error": "invalid_grant"}')
        return handler.reply(200, json.dumps(reply).encode(), {"content-type": "application/json"})


@pytest.fixture(scope="module")
def keys(tmp_path_factory):
    key, certificate = (tmp_path_factory.mktemp("keys") / name for name in ("key", "certificate"))
    command = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test"
    command += f" -addext subjectAltName=IP:127.0.0.1 -keyout {key} -out {certificate}"
    subprocess.run(command.split(), check=True, capture_output=True)
    return key, certificate


def service_account(issuer, keys):
    account = {"type": "service_account", "client_email": "tests@example.com"}
    account |= {"private_key": keys[0].read_text(), "token_uri": issuer.endpoint}
    account["private_key_id"] = "1"
    return json.dumps(account, indent=2)


@on_stores("google")
@pytest.mark.parametrize(
    "way",
    [
        "service_account",
        "google_service_account_key",
        "application_credentials",
        "GOOGLE_SERVICE_ACCOUNT",
        "GOOGLE_APPLICATION_CREDENTIALS",
    ],
)
def test_a_service_account(bucket, keys, tmp_path, monkeypatch, way):
    options, path = without_credentials(bucket), tmp_path / "account.json"
    with Issuer(bucket.server) as issuer:
        path.write_text(service_account(issuer, keys))
        if way.isupper():
            monkeypatch.setenv(way, str(path))
        else:
            options[way] = path.read_text() if way.endswith("_key") else str(path)
        assert len(pennon.write_dataset({"x": [1]}, bucket.uri, storage_options=options)) == 1
        monkeypatch.undo()  # The judge would use that account too.
    assert len(issuer.issued) == 1


@on_stores("google")
def test_a_key_that_is_given_as_a_path_is_not_shown(bucket):
    options = without_credentials(bucket) | {"service_account": '{"private_key": "hush"}'}
    with pytest.raises(pennon.StorageError, match="goes into service_account_key") as caught:
        pennon.dataset(bucket.uri, storage_options=options)
    assert "hush" not in str(caught.value)


@on_stores("google")
def test_a_token_is_renewed_in_time_and_when_it_is_refused(bucket, keys):
    with Issuer(bucket.server) as issuer:
        issuer.lifetime = 6
        account = {"service_account_key": service_account(issuer, keys)}
        table = round_trip(bucket, without_credentials(bucket) | account)
        issuer.lifetime, count = 3600, len(issuer.issued)
        while len(issuer.issued) == count:
            time.sleep(0.2)
            table.checkout_latest()
        bucket.server.tokens -= set(issuer.issued)
        table.checkout_latest()
        assert len(issuer.issued) == count + 2

        issuer.lifetime = 0
        bucket.server.tokens -= set(issuer.issued)
        with pytest.raises(pennon.StorageError, match=r"401|invalid_grant"):
            table.checkout_latest()


@on_stores("azure")
@pytest.mark.parametrize("way", ["client_secret", "federated_token_file"])
def test_a_service_principal(bucket, keys, tmp_path, monkeypatch, way):
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(keys[1], keys[0])
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(keys[1]))
    (proof := tmp_path / "proof").write_text("federated")
    with Issuer(bucket.server, tls) as issuer:
        identity = {"tenant_id": "tenant", "client_id": "client", way: str(proof)}
        identity["authority_host"] = issuer.endpoint
        round_trip(bucket, without_credentials(bucket) | identity)
    assert len(issuer.issued) == 1


@on_stores("azure")
@pytest.mark.parametrize(
    "given",
    [
        {"sas_token": f"?sv=1&{SAS}"},
        {"azure_storage_sas_key": unquote(SAS)},
        {"bearer_token": "given"},
    ],
    ids=["escaped", "bare", "token"],
)
def test_a_signature_or_a_token_comes_before_the_environments_key(bucket, monkeypatch, given):
    monkeypatch.setenv("AZURE_STORAGE_ACCOUNT_KEY", "d3Jvbmc=")
    bucket.server.tokens.add("given")
    table = with_a_sidecar(bucket, without_credentials(bucket) | given)
    table.optimize.compact_files()
    assert any("x-ms-copy-source" in request.headers for request in bucket.server.requests)
    assert table.take_blobs("image", indices=[0])[0].read() == bytes(5_000_000)


@on_stores("azure")
def test_the_environment_and_the_uri_name_the_account(bucket, monkeypatch):
    monkeypatch.setenv("AZURE_STORAGE_ACCOUNT_KEY", KEY)
    options = without_credentials(bucket)
    del options["account_name"]
    round_trip(bucket, options, f"abfss://{bucket.name}@{ACCOUNT}.dfs.core.windows.net/table.lance")


@on_stores("azure")
def test_a_copy_that_fails_later_commits_nothing(bucket):
    table = with_a_sidecar(bucket, bucket.storage_options)
    before, bucket.server.copies_end = bucket.objects(), "failed"
    with pytest.raises(pennon.StorageError, match="did not finish the copy"):
        table.optimize.compact_files()
    assert bucket.objects() == before


@pytest.mark.parametrize(
    ("bucket", "wrong", "status"),
    [
        ("google", {"google_storage_token": "hush-hush"}, 401),
        ("azure", {"sas_key": "sv=1&sig=hush-hush"}, 403),
        ("azure", {"account_key": "hushhush"}, 403),
    ],
    indirect=["bucket"],
)
def test_wrong_credentials_fail_at_once_and_are_not_quoted(bucket, wrong, status):
    with pytest.raises(pennon.StorageError, match=f"HTTP {status}") as caught:
        pennon.dataset(bucket.uri, storage_options=without_credentials(bucket) | wrong)
    assert "hush" not in str(caught.value)
    assert len(bucket.server.requests) == 1


@on_stores("google")
def test_a_missing_library_is_named(bucket, monkeypatch):
    monkeypatch.setitem(sys.modules, "google.auth", None)
    options = without_credentials(bucket) | {"service_account": "missing.json"}
    with pytest.raises(pennon.StorageError, match=r"pennon\[google\]"):
        pennon.dataset(bucket.uri, storage_options=options)


@pytest.mark.parametrize(
    ("uri", "options", "reason"),
    [
        ("az://container/t", {"bearer_token": "t"}, "'account_name' is needed"),
        ("az://container/t", {"account_name": "a", "account_key": "hush!"}, "must be Base64"),
        ("abfss://c@a.dfs.localhost/t", {"bearer_token": "t"}, "no host of Azure's"),
        (
            "gs://bucket/t",
            {"endpoint": "http://localhost", "storage_token": "t"},
            "google_base_url",
        ),
    ],
)
def test_what_would_go_astray_is_refused(uri, options, reason):
    with pytest.raises(pennon.InvalidInputError, match=reason):
        pennon.dataset(uri, storage_options=options | {"proxy_url": "http://127.0.0.1:1"})


def test_hdfs_is_not_written():
    with pytest.raises(pennon.UnsupportedError, match="reads hdfs://"):
        pennon.write_dataset({"id": [1]}, "hdfs://127.0.0.1:1/table")


@on_stores("google", "azure")
def test_a_refresh_computes_only_what_is_stale(bucket):
    table = Pipeline(bucket.uri, bucket.storage_options).create(200, 50)
    assert table.refresh() == (200, 200)
    table.edit("pylance update", "text", {7: "edited"})
    table.append(range(200, 203))
    table.compact()
    assert table.refresh() == (4, 4)
    table.assert_right()
