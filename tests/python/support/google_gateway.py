"""Google's XML API, played by a gateway that translates it for a bucket on MinIO."""

import json

from support.http_proxy import Proxy
from support.minio_server import Bucket

TOKEN = "google-test-token"


class Gateway(Proxy):
    def __init__(self, bucket):
        super().__init__(bucket)
        self.port = self.server_port
        self.tokens = {TOKEN}

    def answer(self, handler, request):
        headers = request.headers
        if headers.pop("authorization", "").removeprefix("Bearer ") not in self.tokens:
            return handler.reply(401, b"<Error><Code>AuthenticationRequired</Code></Error>")
        if any(name.startswith("x-amz-") for name in headers) or "delete" in request.query:
            return handler.reply(400, b"<Error><Code>InvalidArgument</Code></Error>")
        headers.pop("if-none-match", None)  # Google heeds it only in reads.
        if headers.pop("x-goog-if-generation-match", None) == "0":
            headers["if-none-match"] = "*"
        if source := headers.pop("x-goog-copy-source", None):
            assert "partNumber" not in request.query
            headers["x-amz-copy-source"] = source
        return super().answer(handler, request)


class GoogleBucket(Bucket):
    """Its `server` is the gateway, which serves inside a `with` block."""

    def __init__(self, minio):
        super().__init__(minio)
        anyone = {"Effect": "Allow", "Principal": "*", "Action": "s3:*"}
        anyone["Resource"] = [f"arn:aws:s3:::{self.name}{keys}" for keys in ("", "/*")]
        policy = json.dumps({"Version": "2012-10-17", "Statement": [anyone]})
        minio.call("PUT", f"/{self.name}", {"policy": ""}, policy.encode())
        self.server = Gateway(self)
        self.uri = f"gs://{self.name}/table.lance"
        self.storage_options = self.options_at(self.server.endpoint)

    def options_at(self, endpoint):
        return {"google_base_url": endpoint, "google_storage_token": TOKEN, "allow_http": "true"}
