"""Credentials, options and the errors of an S3 store that cannot be reached."""

import json
import ssl
import subprocess
from xml.etree import ElementTree

import lance
import pytest

import pennon
from support.http_proxy import Proxy
from support.minio_server import KEY, SECRET, free_port
from support.tables import noise, numbers


def round_trip(bucket, options):
    pennon.write_dataset({"id": [1, 2]}, bucket.uri, storage_options=options)
    judge = lance.dataset(bucket.uri, storage_options=bucket.storage_options)
    assert judge.to_table().to_pydict() == {"id": [1, 2]}
    assert pennon.dataset(bucket.uri, storage_options=options).to_table() == judge.to_table()


def keyless(bucket):
    return {key: value for key, value in bucket.storage_options.items() if "key" not in key}


def test_the_environment_gives_everything(bucket, monkeypatch):
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", KEY)
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", SECRET)
    monkeypatch.setenv("AWS_DEFAULT_REGION", "us-east-1")
    monkeypatch.setenv("AWS_ENDPOINT_URL", bucket.server.endpoint)
    monkeypatch.setenv("AWS_ALLOW_HTTP", "true")
    round_trip(bucket, None)


def test_options_beat_the_environment(bucket, monkeypatch):
    for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"):
        monkeypatch.setenv(name, "stale")
    monkeypatch.setenv("AWS_ENDPOINT_URL_S3", f"http://127.0.0.1:{free_port()}")
    table = pennon.write_dataset({"id": [1]}, bucket.uri, storage_options=bucket.storage_options)
    assert table.to_table().num_rows == 1


def test_a_profile(bucket, monkeypatch, tmp_path):
    file = tmp_path / "credentials"
    file.write_text(f"[work]\naws_access_key_id = {KEY}\naws_secret_access_key = {SECRET}\n")
    monkeypatch.setenv("AWS_SHARED_CREDENTIALS_FILE", str(file))
    with pytest.raises(pennon.StorageError, match="no AWS credentials"):
        pennon.dataset(bucket.uri, storage_options=keyless(bucket))
    monkeypatch.setenv("AWS_PROFILE", "work")
    round_trip(bucket, keyless(bucket))


def temporary_keys(bucket):
    body = b"Action=AssumeRole&Version=2011-06-15&DurationSeconds=900"
    issued = ElementTree.fromstring(bucket.server.call("POST", "/", body=body, service="sts"))
    return {
        "access_key_id": issued.findtext(".//{*}AccessKeyId"),
        "secret_access_key": issued.findtext(".//{*}SecretAccessKey"),
        "session_token": issued.findtext(".//{*}SessionToken"),
    }


def test_temporary_credentials(bucket):
    round_trip(bucket, keyless(bucket) | temporary_keys(bucket))


EXPIRED = (400, b"<Error><Code>ExpiredToken</Code></Error>")


@pytest.fixture
def renew_profile(bucket, monkeypatch, tmp_path):
    """Puts new temporary keys in the default profile, and gives their token."""
    monkeypatch.setenv("AWS_SHARED_CREDENTIALS_FILE", str(tmp_path / "credentials"))

    def renew():
        keys = temporary_keys(bucket)
        lines = [f"aws_{key} = {value}\n" for key, value in keys.items()]
        (tmp_path / "credentials").write_text("".join(["[default]\n", *lines]))
        return keys["session_token"]

    return renew


def test_expired_credentials_are_renewed(bucket, renew_profile):
    old = renew_profile()
    with Proxy(bucket) as proxy:
        options = keyless(bucket) | {"aws_endpoint": proxy.endpoint}
        round_trip(bucket, options)
        new = renew_profile()
        proxy.fault = lambda r: EXPIRED if r.headers["x-amz-security-token"] == old else None
        assert pennon.dataset(bucket.uri, storage_options=options).count_rows() == 2
    assert proxy.requests[-1].headers["x-amz-security-token"] == new


def test_credentials_are_kept_when_their_source_fails(bucket, renew_profile, tmp_path):
    renew_profile()
    with Proxy(bucket) as proxy:
        options = keyless(bucket) | {"aws_endpoint": proxy.endpoint}
        round_trip(bucket, options)
        (tmp_path / "credentials").unlink()
        proxy.requests.clear()
        # The pauses before the seventh send outlast the time for which expired keys are cached.
        proxy.fault = lambda request: EXPIRED if len(proxy.requests) < 7 else None
        assert pennon.dataset(bucket.uri, storage_options=options).count_rows() == 2


def test_given_credentials_that_expired_fail_at_once(bucket):
    with Proxy(bucket) as proxy:
        proxy.fault = lambda request: EXPIRED
        options = proxy.storage_options | {"aws_session_token": "old"}
        with pytest.raises(pennon.StorageError, match="ExpiredToken"):
            pennon.dataset(bucket.uri, storage_options=options)
    assert len(proxy.requests) == 1


def test_a_public_bucket(bucket):
    numbers(bucket.uri, storage_options=bucket.storage_options)
    options = keyless(bucket) | {"aws_skip_signature": "true"}
    with pytest.raises(pennon.StorageError, match="AccessDenied"):
        pennon.dataset(bucket.uri, storage_options=options)
    rule = {
        "Effect": "Allow",
        "Principal": "*",
        "Action": ["s3:GetObject", "s3:ListBucket"],
        "Resource": [f"arn:aws:s3:::{bucket.name}", f"arn:aws:s3:::{bucket.name}/*"],
    }
    policy = json.dumps({"Version": "2012-10-17", "Statement": [rule]}).encode()
    bucket.server.call("PUT", f"/{bucket.name}", {"policy": ""}, policy)
    table = pennon.dataset(bucket.uri, storage_options=options)
    assert table.to_table().num_rows == 100
    with pytest.raises(pennon.StorageError, match=r"cannot write s3://.*AccessDenied"):
        table.add_columns({"y": "x"})


def test_the_server_corrects_the_region(bucket):
    with Proxy(bucket) as proxy:
        round_trip(bucket, proxy.storage_options | {"aws_region": "eu-west-3"})
    assert sum("eu-west-3" in request.headers["authorization"] for request in proxy.requests) == 1


def test_options_reach_the_wire(bucket):
    with Proxy(bucket) as proxy:
        options = bucket.storage_options | {
            "proxy_url": proxy.endpoint,
            "user_agent": "mine",
            "aws_request_payer": "true",
            "aws_unsigned_payload": "false",
        }
        round_trip(bucket, options)
        assert any(request.method == "PUT" for request in proxy.requests)
        for request in proxy.requests:
            assert request.headers["user-agent"] == "mine"
            assert request.headers["x-amz-request-payer"] == "requester"
            assert len(request.headers["x-amz-content-sha256"]) == 64
        proxy.requests.clear()
        pennon.dataset(bucket.uri, storage_options=options | {"proxy_excludes": "127.0.0.1"})
        assert proxy.requests == []


def test_everything_is_encrypted_if_asked(bucket):
    options = {"aws_server_side_encryption": "aws:kms", "aws_sse_kms_key_id": "test-key"}
    round_trip(bucket, bucket.storage_options | options)
    with Proxy(bucket) as proxy:
        big = {"id": [3] * 10, "noise": noise(10, 1 << 20)}
        table = pennon.write_dataset(
            big, bucket.uri, mode="overwrite", storage_options=proxy.storage_options | options
        )
        assert table.to_table()["noise"].to_pylist() == big["noise"].to_pylist()
    starts = [
        request
        for request in proxy.requests
        if request.method in ("PUT", "POST") and "uploadId" not in request.query
    ]
    assert [request.method for request in starts] == ["PUT", "PUT", "POST", "PUT", "PUT"]
    for request in starts:
        assert request.headers["x-amz-server-side-encryption-aws-kms-key-id"] == "test-key"


def test_tls(bucket, tmp_path, monkeypatch):
    key, certificate = tmp_path / "key", tmp_path / "certificate.pem"
    command = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test"
    command += " -addext subjectAltName=IP:127.0.0.1"
    files = ["-keyout", key, "-out", certificate]
    subprocess.run(command.split() + files, check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    with Proxy(bucket, tls) as proxy:
        options = proxy.storage_options | {"allow_http": "false"}
        round_trip(bucket, options | {"aws_ca_bundle": str(certificate)})
        careless = options | {"allow_invalid_certificates": "true"}
        assert pennon.dataset(bucket.uri, storage_options=careless).count_rows() == 2
        with pytest.raises(pennon.StorageError, match="certificate"):
            pennon.dataset(bucket.uri, storage_options=options)
        pennon.dataset(
            bucket.uri, storage_options=options | {"proxy_ca_certificate": certificate.read_text()}
        )
        subprocess.run(["openssl", "rehash", tmp_path], check=True, capture_output=True)
        monkeypatch.setenv("SSL_CERT_DIR", str(tmp_path))
        assert pennon.dataset(bucket.uri, storage_options=options).count_rows() == 2


@pytest.mark.parametrize(
    ("change", "code"),
    [
        ({"aws_secret_access_key": "hush-hush"}, "SignatureDoesNotMatch"),
        ({"aws_access_key_id": "nobody"}, "InvalidAccessKeyId"),
        ({"aws_session_token": "hush-hush"}, "InvalidToken"),
    ],
)
def test_wrong_credentials_fail_at_the_first_request(bucket, change, code):
    with Proxy(bucket) as proxy, pytest.raises(pennon.StorageError, match=code) as caught:
        pennon.write_dataset({"a": [1]}, bucket.uri, storage_options=proxy.storage_options | change)
    assert len(proxy.requests) == 1
    assert bucket.uri in str(caught.value)
    assert "hush" not in str(caught.value)
    assert SECRET not in str(caught.value)


def test_a_server_that_repeats_a_secret_is_not_quoted(bucket):
    with Proxy(bucket) as proxy:
        body = b"<Error><Code>Odd</Code><Message>token hush-hush is bad</Message></Error>"
        proxy.fault = lambda request: (403, body)
        options = proxy.storage_options | {"aws_session_token": "hush-hush"}
        with pytest.raises(pennon.StorageError, match=r"Odd, token \*\*\* is bad"):
            pennon.dataset(bucket.uri, storage_options=options)


def test_a_missing_bucket_is_not_a_missing_table(bucket):
    with pytest.raises(pennon.InvalidInputError, match="no Lance table"):
        pennon.dataset(bucket.uri, storage_options=bucket.storage_options)
    with pytest.raises(pennon.StorageError, match=r"s3://absent/t.*NoSuchBucket"):
        pennon.write_dataset({"a": [1]}, "s3://absent/t", storage_options=bucket.storage_options)


def test_an_unreachable_endpoint_is_given_up_soon(bucket):
    endpoint = f"http://127.0.0.1:{free_port()}"
    options = bucket.storage_options | {"aws_endpoint": endpoint}
    with pytest.raises(pennon.StorageError, match=f"connect.*{endpoint}.*, 3 attempts"):
        pennon.dataset(bucket.uri, storage_options=options)


def test_a_server_that_is_not_s3(bucket):
    with Proxy(bucket) as proxy:
        proxy.fault = lambda request: (200, b"<html>Welcome</html>")
        with pytest.raises(pennon.StorageError, match="not an S3 listing"):
            pennon.dataset(bucket.uri, storage_options=proxy.storage_options)


@pytest.mark.parametrize("key", ["aws_role_arn", "connection_string", "verify", "anon", "aws-role"])
def test_an_unknown_option_that_may_matter_is_refused(bucket, key):
    with pytest.raises(pennon.InvalidInputError, match=f"'{key}' is not supported"):
        pennon.dataset(bucket.uri, storage_options=bucket.storage_options | {key: "admin"})


def test_a_space_after_a_uri_makes_no_second_table(bucket):
    hints = {"pool_max_idle_per_host": "4", "connect_timeout": "1.5s"}
    access = {"storage_options": bucket.storage_options | hints}
    pennon.write_dataset({"x": [1]}, bucket.uri, **access)
    with pytest.raises(pennon.InvalidInputError, match="ends with a space"):
        pennon.write_dataset({"x": [2]}, bucket.uri + " ", mode="append", **access)
