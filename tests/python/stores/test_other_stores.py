"""Google's and Azure's stores, as loopback mocks that serve the files of a local folder."""

import json
import re

import pytest

import pennon
from support.http_proxy import Server
from support.tables import assert_same, numbers


class Mock(Server):
    def __init__(self, folder):
        super().__init__()
        files = (path for path in folder.rglob("*") if path.is_file())
        self.files = {str(path.relative_to(folder)): path.read_bytes() for path in files}

    def under(self, request):
        return sorted(key for key in self.files if key.startswith(request.query.get("prefix", "")))

    def send(self, handler, content, wanted, headers):
        first, last = re.fullmatch(r"bytes=(\d+)-(\d*)", wanted or "bytes=0-").groups()
        part = content[int(first) : int(last or len(content)) + 1]
        place = f"bytes {first}-{int(first) + len(part) - 1}/{len(content)}"
        handler.reply(206 if wanted else 200, part, {"content-range": place, **headers})


class Google(Mock):
    uri = "gs://bucket/table.lance"

    def options(self):
        return {"google_base_url": self.endpoint, "allow_http": "1", "skip_signature": "true"}

    def answer(self, handler, request):
        def describe(key):
            return {"name": key, "bucket": "bucket", "size": str(len(self.files[key]))}

        key = request.path.partition("/b/bucket/o")[2].removeprefix("/")
        if not key:
            items = [describe(key) for key in self.under(request)]
            handler.reply(200, json.dumps({"items": items}).encode())
        elif key not in self.files:
            handler.reply(404)
        elif request.query.get("alt") == "media":
            self.send(handler, self.files[key], request.headers.get("range"), {})
        else:
            handler.reply(200, json.dumps(describe(key)).encode())


class Azure(Mock):
    uri = "az://container/table.lance"
    time = "Mon, 20 Jan 2025 14:49:07 GMT"

    def options(self):
        return {
            "azure_storage_account_name": "account",
            "azure_storage_endpoint": f"{self.endpoint}/account",
            "azure_storage_sas_key": "sv=1&sig=hush",
            "allow_http": "true",
        }

    def answer(self, handler, request):
        key = request.path.removeprefix("/account/container").removeprefix("/")
        headers = {
            "etag": '"1"',
            "last-modified": self.time,
            "x-ms-creation-time": self.time,
            "x-ms-blob-type": "BlockBlob",
            "x-ms-server-encrypted": "true",
            "x-ms-request-id": "1",
            "x-ms-version": "2024-08-04",
            "content-type": "application/xml",
            "date": self.time,
        }
        if request.query.get("sig") != "hush":
            handler.reply(403)
        elif request.query.get("comp") == "list":
            blobs = "".join(
                f"<Blob><Name>{key}</Name><Properties><Last-Modified>{self.time}</Last-Modified>"
                f"<Content-Length>{len(self.files[key])}</Content-Length></Properties></Blob>"
                for key in self.under(request)
            )
            page = f"<EnumerationResults><Blobs>{blobs}</Blobs></EnumerationResults>"
            handler.reply(200, page.encode(), headers)
        elif key in self.files:
            self.send(handler, self.files[key], request.headers.get("x-ms-range"), headers)
        elif request.query.get("restype") == "container":
            handler.reply(200, b"", headers)
        else:
            # This is how an account without a hierarchical namespace answers.
            code = "HierarchicalNamespaceNotEnabled" if not key else "BlobNotFound"
            handler.reply(404 if key else 400, b"", {"x-ms-error-code": code})


@pytest.mark.parametrize("kind", [Google, Azure])
def test_they_are_read_and_not_written(uri, kind):
    judge = numbers(uri)
    judge.delete("id % 3 = 0")
    with kind(uri.parent) as store:
        options = {"storage_options": store.options()}
        table = pennon.dataset(store.uri, **options)
        assert table.uri == store.uri
        assert_same(table.to_table(), judge.to_table())
        assert_same(table.take([50, 2]), judge.take([50, 2]))
        with pytest.raises(pennon.UnsupportedError, match="writes only to"):
            table.add_columns(lambda batch: pytest.fail("the transform ran"))
        assert {request.method for request in store.requests} <= {"GET", "HEAD"}

        store.requests.clear()
        with pytest.raises(pennon.UnsupportedError, match="writes only to"):
            pennon.write_dataset({"id": [1]}, store.uri, **options)
        with pytest.raises(pennon.InvalidInputError, match="'odd' is not supported"):
            pennon.dataset(store.uri, storage_options=store.options() | {"odd": "1"})
        assert store.requests == []


def test_a_signature_is_not_quoted(tmp_path):
    with Azure(tmp_path) as store:
        options = store.options() | {"azure_storage_sas_key": "sv=1&sig=hush-wrong"}
        with pytest.raises(pennon.StorageError, match="403") as caught:
            pennon.dataset(store.uri, storage_options=options)
    assert "hush" not in str(caught.value)


def test_hdfs_is_not_written():
    with pytest.raises(pennon.UnsupportedError, match="reads hdfs://"):
        pennon.write_dataset({"id": [1]}, "hdfs://127.0.0.1:1/table")
