"""Azure Blob, played by a server that keeps one container in memory and checks signatures."""

import base64
import hmac
import re
import threading
import time
import uuid
from email.utils import formatdate
from urllib.parse import parse_qsl, unquote, urlsplit
from xml.sax.saxutils import escape

from support.http_proxy import Server

ACCOUNT, KEY, SAS = "account", base64.b64encode(b"a test's key").decode(), "sig=hush%2B%3D"
SIGNED_HEADERS = [
    *("content-encoding", "content-language", "content-length", "content-md5", "content-type"),
    *("date", "if-modified-since", "if-match", "if-none-match", "if-unmodified-since", "range"),
]
PAGE = 50


def error(status, code):
    return status, f"<Error><Code>{code}</Code></Error>".encode(), {"x-ms-error-code": code}


def signature_of(handler, request):
    headers = {name: value for name, value in request.headers.items() if value != "0"}
    lines = [request.method, *(headers.get(name, "") for name in SIGNED_HEADERS)]
    lines += [f"{name}:{value}" for name, value in sorted(headers.items()) if "x-ms-" in name]
    lines += [f"/{ACCOUNT}{urlsplit(handler.path).path}"]
    lines += sorted(f"{name.lower()}:{value}" for name, value in request.query.items())
    code = hmac.digest(base64.b64decode(KEY), "\n".join(lines).encode(), "sha256")
    return f"SharedKey {ACCOUNT}:{base64.b64encode(code).decode()}"


def has_sas(query):
    return dict(parse_qsl(SAS)).items() <= query.items()


class AzureServer(Server):
    """A copy stays pending until its blob is asked about, and then ends as `copies_end` says."""

    def __init__(self):
        super().__init__()
        self.port = self.server_port
        self.blobs, self.times, self.blocks, self.copies = {}, {}, {}, {}
        self.tokens, self.copies_end = set(), "success"
        self.lock = threading.Lock()

    def answer(self, handler, request):
        given = request.headers.get("authorization", "")
        if given.startswith("Bearer ") and given.removeprefix("Bearer ") not in self.tokens:
            return handler.reply(*error(401, "InvalidAuthenticationInfo"))
        signed = given == signature_of(handler, request) or has_sas(request.query)
        if not signed and not given.startswith("Bearer "):
            return handler.reply(*error(403, "AuthenticationFailed"))
        key = "/".join(request.path.split("/")[3:])
        with self.lock:
            reply = getattr(self, request.method.lower())(key, request, handler.body)
        status, body, headers = (*reply, *(b"", {})[len(reply) - 1 :])
        return handler.reply(status, body, {"etag": '"1"', **headers})

    def store(self, key, content):
        self.blobs[key], self.times[key] = content, formatdate(time.time(), usegmt=True)

    def head(self, key, request, body):
        if key not in self.copies:
            return self.get(key, request, body)
        self.store(key, self.copies.pop(key) if self.copies_end == "success" else b"")
        status, content, headers = self.get(key, request, body)
        return status, content, headers | {"x-ms-copy-status": self.copies_end}

    def get(self, key, request, body):
        if request.query.get("comp") == "list":
            return 200, self.page(request.query).encode()
        if key not in self.blobs:
            return error(404, "BlobNotFound")
        content, headers = self.blobs[key], {"last-modified": self.times[key]}
        if "range" not in request.headers:
            return 200, content, headers
        if not (wanted := re.fullmatch(r"bytes=(\d+)-(\d*)", request.headers["range"])):
            return error(400, "InvalidHeaderValue")
        first = int(wanted[1])
        if not (part := content[first : int(wanted[2] or len(content)) + 1]):
            return error(416, "InvalidRange")
        place = f"bytes {first}-{first + len(part) - 1}/{len(content)}"
        return 206, part, headers | {"content-range": place}

    def page(self, query):
        prefix, names = query.get("prefix", ""), set()
        for key in self.blobs:
            end = key.find("/", len(prefix)) if "delimiter" in query else -1
            names.add(key if end < 0 else key[: end + 1])
        first = query.get("marker") or query.get("startFrom", "")
        names = sorted(name for name in names if name.startswith(prefix) and name >= first)
        count = min(int(query.get("maxresults", PAGE)), PAGE)
        entries = "".join(
            f"<Blob><Name>{escape(name)}</Name><Properties><Last-Modified>{self.times[name]}"
            f"</Last-Modified><Content-Length>{len(self.blobs[name])}</Content-Length>"
            "<Content-Type>application/octet-stream</Content-Type></Properties></Blob>"
            if name in self.blobs
            else f"<BlobPrefix><Name>{escape(name)}</Name></BlobPrefix>"
            for name in names[:count]
        )
        marker = "".join(f"<NextMarker>{escape(name)}</NextMarker>" for name in names[count:][:1])
        return f"<EnumerationResults><Blobs>{entries}</Blobs>{marker}</EnumerationResults>"

    def put(self, key, request, body):
        part = request.query.get("comp")
        if part == "block":
            self.blocks.setdefault(key, {})[request.query["blockid"]] = body
            assert len(set(map(len, self.blocks[key]))) == 1
            return (201,)
        if request.headers.get("if-none-match") == "*" and key in self.blobs:
            return error(409, "BlobAlreadyExists")
        if "x-ms-copy-source" in request.headers:
            return self.begin_copy(key, request)
        if part == "blocklist":
            ids = re.findall(r"<(?:Latest|Uncommitted)>(.*?)<", body.decode())
            body = b"".join(self.blocks[key][id] for id in ids)
        elif request.headers.get("x-ms-blob-type") != "BlockBlob":
            return error(400, "MissingRequiredHeader")
        self.store(key, body)
        return (201,)

    def begin_copy(self, key, request):
        url = urlsplit(request.headers["x-ms-copy-source"])
        source = "/".join(unquote(url.path).split("/")[3:])
        if key in self.copies:
            return error(409, "PendingCopyOperation")
        if source not in self.blobs or has_sas(request.query) != has_sas(
            dict(parse_qsl(url.query))
        ):
            return error(404, "CannotVerifyCopySource")
        self.store(key, b"")
        self.copies[key] = self.blobs[source]
        return 202, b"", {"x-ms-copy-status": "pending"}

    def delete(self, key, request, body):
        return error(404, "BlobNotFound") if self.blobs.pop(key, None) is None else (202,)

    def post(self, key, request, body):
        """A batch of deletes, as pylance sends them."""
        parts = []
        for number, path in enumerate(re.findall(r"DELETE (\S+) HTTP", body.decode())):
            self.blobs.pop("/".join(unquote(urlsplit(path).path).split("/")[3:]), None)
            parts.append(
                f"--batch\r\nContent-Type: application/http\r\nContent-ID: {number}\r\n\r\n"
                "HTTP/1.1 202 Accepted\r\nx-ms-version: 2023-11-03\r\n\r\n"
            )
        kind = {"content-type": "multipart/mixed; boundary=batch"}
        return 202, "".join([*parts, "--batch--\r\n"]).encode(), kind


class AzureContainer:
    """It has the methods of a `Bucket`. Its `server` serves inside a `with` block."""

    def __init__(self):
        self.server = AzureServer()
        self.name = f"test-{uuid.uuid4().hex[:12]}"
        self.uri = f"az://{self.name}/table.lance"
        self.storage_options = self.options_at(self.server.endpoint)

    def options_at(self, endpoint):
        place = {"azure_endpoint": f"{endpoint}/{ACCOUNT}", "allow_http": "true"}
        return {"account_name": ACCOUNT, "account_key": KEY, **place}

    def objects(self):
        return {key: len(content) for key, content in self.server.blobs.copy().items()}

    def uploads(self):
        """Azure has none to abort."""
        return []

    def get(self, key):
        return self.server.blobs[key]

    def put(self, key, content):
        self.server.store(key, content)

    def delete(self, key):
        del self.server.blobs[key]
