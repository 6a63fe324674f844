"""pylance's REST namespace on loopback, behind a proxy; one that vends credentials; and Unity."""

import json
import subprocess
import sys
import time
from contextlib import contextmanager
from types import SimpleNamespace
from xml.etree import ElementTree

from lance.namespace import RestAdapter, RestNamespace

from support.http_proxy import Proxy, Server

MANAGED = {"table_version_tracking_enabled": "true"}
JSON = {"content-type": "application/json"}


def answer(status, **body):
    """A fault for the proxy."""
    return status, json.dumps(body).encode(), JSON


def ends(suffix):
    return lambda request: request.path.endswith(suffix)


class Catalog(Proxy):
    """Pennon comes through here. `judge` is pylance's client, which goes straight to the server."""

    def __init__(self, port, tls):
        super().__init__(
            SimpleNamespace(server=SimpleNamespace(port=port), options_at=lambda _: {}), tls
        )
        self.judge = RestNamespace(uri=f"http://127.0.0.1:{port}")

    def place(self, *table_id, **properties):
        return {
            "namespace_impl": "rest",
            "namespace_properties": {"uri": self.endpoint, **properties},
            "table_id": list(table_id),
        }

    def calls(self, suffix):
        return sum(map(ends(suffix), self.requests))


@contextmanager
def rest_catalog(root, tls=None, **properties):
    backend = {"root": str(root), **properties}
    with (
        RestAdapter("dir", backend, host="127.0.0.1", port=0) as server,
        Catalog(server.port, tls) as proxy,
    ):
        yield proxy


def storage_properties(bucket):
    return {f"storage.{key}": value for key, value in bucket.storage_options.items()}


class Vendor:
    """Answers `describe` with new temporary credentials from MinIO.

    MinIO grants none for less than 15 minutes, so `gate` stands before it and enforces `life`.
    """

    def __init__(self, catalog, gate, bucket, location, life):
        self.bucket, self.gate, self.location, self.life = bucket, gate, location, life
        self.issued = []
        self.expiries = {}
        self.refused = []
        self.outage = None
        catalog.fault = self.describe
        gate.fault = self.check

    def describe(self, request):
        if not request.path.endswith("/describe"):
            return None
        if self.outage:
            return self.outage
        body = b"Action=AssumeRole&Version=2011-06-15&DurationSeconds=900"
        grant = ElementTree.fromstring(
            self.bucket.server.call("POST", "/", body=body, service="sts")
        )
        keys = {
            "aws_access_key_id": grant.findtext(".//{*}AccessKeyId"),
            "aws_secret_access_key": grant.findtext(".//{*}SecretAccessKey"),
            "aws_session_token": grant.findtext(".//{*}SessionToken"),
        }
        expiry = time.time() + self.life
        # A request may take a while to arrive, on a busy machine.
        self.expiries[keys["aws_session_token"]] = expiry + 3
        self.issued.append(keys)
        options = self.gate.storage_options | keys | {"expires_at_millis": str(int(expiry * 1000))}
        options["refresh_offset_millis"] = "3000"
        return answer(200, location=self.location, storage_options=options, managed_versioning=True)

    def check(self, request):
        if time.time() < self.expiries.get(request.headers.get("x-amz-security-token"), 0):
            return None
        self.refused.append(request)
        return 403, b"<Error><Code>ExpiredToken</Code></Error>"

    def outlive(self):
        """Waits until all that has been issued so far is refused."""
        time.sleep(max(0, max(self.expiries.copy().values()) - time.time()))

    def leaks(self, text):
        return [secret for keys in self.issued for secret in keys.values() if secret in text]


def run_without(modules, code, *arguments):
    """Runs `code` in a process that cannot import `modules`, and gives what it prints."""
    prelude = f"import json, sys\nsys.modules.update(dict.fromkeys({modules!r}))\nimport pennon\n"
    command = [sys.executable, "-c", prelude + code, *map(json.dumps, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


class Unity(Server):
    """The two calls of Unity Catalog that a table needs."""

    def __init__(self):
        super().__init__()
        self.tables = {}

    def catalog(self, root):
        return {
            "namespace_impl": "lance_namespace_impls.unity.UnityNamespace",
            "namespace_properties": {"unity.endpoint": self.endpoint, "unity.root": str(root)},
        }

    def answer(self, handler, request):
        if request.method == "POST":
            table = json.loads(handler.body)
            if table["schema_name"] != "db":
                return handler.reply(404, b"no such schema")
            self.tables[table["name"]] = table
            return handler.reply(200, handler.body)
        table = self.tables.get(request.path.rsplit(".", 1)[1])
        return handler.reply(200, json.dumps(table).encode()) if table else handler.reply(404)
