"""A real MinIO on loopback, and the fixture `minio`."""

import hashlib
import hmac
import http.client
import os
import shutil
import socket
import subprocess
import time
import uuid
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import quote, urlencode
from xml.etree import ElementTree

import pytest

KEY, SECRET, REGION = "testkey", "testsecret", "us-east-1"


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class Minio:
    def __init__(self, port):
        self.port = port
        self.endpoint = f"http://127.0.0.1:{port}"

    def send(self, method, path, query=None, body=b"", service="s3"):
        """A signed request that owes nothing to Pennon or pylance. Gives the status and body."""
        now = time.strftime("%Y%m%dT%H%M%SZ", time.gmtime())
        digest = hashlib.sha256(body).hexdigest()
        path, query = quote(path), urlencode(sorted((query or {}).items()), quote_via=quote)
        host = f"127.0.0.1:{self.port}"
        headers = {"host": host, "x-amz-content-sha256": digest, "x-amz-date": now}
        names = ";".join(headers)
        lines = [method, path, query, *map(":".join, headers.items()), "", names, digest]
        scope = f"{now[:8]}/{REGION}/{service}/aws4_request"
        summary = hashlib.sha256("\n".join(lines).encode()).hexdigest()
        key = f"AWS4{SECRET}".encode()
        for part in [*scope.split("/"), f"AWS4-HMAC-SHA256\n{now}\n{scope}\n{summary}"]:
            key = hmac.digest(key, part.encode(), "sha256")
        headers["authorization"] = (
            f"AWS4-HMAC-SHA256 Credential={KEY}/{scope},SignedHeaders={names},Signature={key.hex()}"
        )
        if service == "sts":
            headers["content-type"] = "application/x-www-form-urlencoded"
        connection = http.client.HTTPConnection(host, timeout=60)
        try:
            connection.request(method, f"{path}?{query}", body, headers)
            reply = connection.getresponse()
            return reply.status, reply.read()
        finally:
            connection.close()

    def call(self, *request, **more):
        status, body = self.send(*request, **more)
        assert status < 300, body
        return body

    def ready(self):
        try:
            return self.send("GET", "/")[0] == 200
        except OSError:
            return False


class Bucket:
    """A new bucket. `uri` is a place for a table in it."""

    def __init__(self, server):
        self.minio = self.server = server
        self.name = f"test{uuid.uuid4().hex[:12]}"
        self.uri = f"s3://{self.name}/table.lance"
        self.storage_options = self.options_at(server.endpoint)
        server.call("PUT", f"/{self.name}")

    def options_at(self, endpoint):
        return {
            "aws_access_key_id": KEY,
            "aws_secret_access_key": SECRET,
            "aws_region": REGION,
            "aws_endpoint": endpoint,
            "allow_http": "true",
        }

    def _list(self, query):
        return ElementTree.fromstring(self.minio.call("GET", f"/{self.name}", query))

    def objects(self):
        """The size of every object, by its key."""
        sizes, query = {}, {"list-type": "2"}
        while True:
            page = self._list(query)
            for entry in page.iterfind("{*}Contents"):
                sizes[entry.findtext("{*}Key")] = int(entry.findtext("{*}Size"))
            if page.findtext("{*}IsTruncated") != "true":
                return sizes
            query["continuation-token"] = page.findtext("{*}NextContinuationToken")

    def uploads(self):
        """The keys of the multipart uploads that are open."""
        # MinIO lists those of all buckets, so each is looked up in this one.
        listed = self._list({"uploads": ""}).iterfind("{*}Upload")
        uploads = [(each.findtext("{*}Key"), each.findtext("{*}UploadId")) for each in listed]
        return [
            key
            for key, name in uploads
            if self.minio.send("GET", f"/{self.name}/{key}", {"uploadId": name})[0] != 404
        ]

    def get(self, key):
        return self.minio.call("GET", f"/{self.name}/{key}")

    def put(self, key, content):
        self.minio.call("PUT", f"/{self.name}/{key}", body=content)

    def delete(self, key):
        self.minio.call("DELETE", f"/{self.name}/{key}")


def find_minio():
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return shutil.which(cache / "pennon/minio/bin/minio")


@contextmanager
def running_minio(program, home):
    server = Minio(free_port())
    settings = {
        "HOME": str(home),
        "MINIO_ROOT_USER": KEY,
        "MINIO_ROOT_PASSWORD": SECRET,
        "MINIO_SITE_REGION": REGION,
        "MINIO_KMS_SECRET_KEY": "test-key:" + "A" * 43 + "=",
        "MINIO_UPDATE": "off",
        "MINIO_BROWSER": "off",
        "MINIO_CALLHOME_ENABLE": "off",
    }
    command = [program, "server", "--quiet", "--address", f"127.0.0.1:{server.port}"]
    command += ["--certs-dir", home / "certs", home / "data"]
    with (home / "log").open("w") as log:
        process = subprocess.Popen(command, env=settings, stdout=log, stderr=log)
    try:
        deadline = time.monotonic() + 120
        while not server.ready():
            if process.poll() is not None or time.monotonic() > deadline:
                pytest.fail(f"MinIO did not start: {(home / 'log').read_text()}")
            time.sleep(0.05)
        yield server
    finally:
        process.kill()
        process.wait()
        shutil.rmtree(home)


@pytest.fixture(scope="session")
def minio(tmp_path_factory):
    if not (program := find_minio()):
        give_up = pytest.fail if os.environ.get("CI") else pytest.skip
        give_up(
            "MinIO is not installed; `scripts/conda-packages.sh minio` needs micromamba or conda"
        )
    with running_minio(program, tmp_path_factory.mktemp("minio")) as server:
        yield server
