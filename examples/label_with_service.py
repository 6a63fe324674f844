"""Labels reviews through a service that throttles some requests and then goes down for a while.

    pip install httpx
    python examples/label_with_service.py

The service is a stand-in on this machine. For a real one, change `Labeller`.
"""

import contextlib
import itertools
import json
import tempfile
import threading
import time
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

import httpx

import pennon


class Labeller:
    """A job constructs it once, on its event loop, so all calls share the client's connections."""

    def __init__(self, url: str) -> None:
        self.client = httpx.AsyncClient(base_url=url, trust_env=False)

    async def __call__(self, text: str) -> dict[str, str]:
        response = await self.client.post("/label", json={"text": text})
        response.raise_for_status()  # Pennon tries again after 429 and 5xx, and skips other rows.
        return {"label": response.json()["label"]}


class Service(ThreadingHTTPServer):
    """It refuses an empty text, throttles every 20th request, and fails after `answers_left`."""

    request_queue_size = 128

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.requests = itertools.count(1)
        self.answered: Counter[str] = Counter()
        self.answers_left = float("inf")

    def status_for(self, text: str) -> int:
        if next(self.requests) % 20 == 0:
            return 429
        if self.answers_left <= 0:
            return 503
        if not text:
            return 422
        self.answers_left -= 1
        self.answered[text] += 1
        return 200


class Handler(BaseHTTPRequestHandler):
    server: Service

    def do_POST(self) -> None:
        text = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["text"]
        time.sleep(0.02)
        self.send_response(self.server.status_for(text))
        self.end_headers()
        self.wfile.write(
            json.dumps({"label": "positive" if "good" in text else "negative"}).encode()
        )

    def log_message(self, *_: object) -> None:
        pass


def main(uri: Path, service: Service, rows: int = 400) -> None:
    texts = [f"review {i}: {'good' if i % 3 else 'poor'}" if i != 77 else "" for i in range(rows)]
    pennon.write_dataset({"text": texts}, uri, max_rows_per_file=100, enable_stable_row_ids=True)
    job: dict[str, Any] = {
        "transform": pennon.per_row(Labeller),
        "fn_constructor_kwargs": {"url": f"http://127.0.0.1:{service.server_port}"},
        "concurrency": 32,
        "rate_limit": 300,
        "timeout": 10,
        "retries": 3,
        "on_error": "skip",
        "job_id": "labels-1",
    }
    print("A preview:", *pennon.preview(uri, n=3, **job).to_pylist(), sep="\n  ")

    service.answered.clear()
    service.answers_left = rows // 2
    with contextlib.suppress(httpx.HTTPStatusError):
        pennon.add_columns(uri, **job)
    (stopped,) = pennon.list_jobs(uri)
    print(f"The service went down, and the job stopped with {stopped.rows_done} rows.")

    service.answers_left = float("inf")
    result = pennon.add_columns(uri, **job)
    print(f"The same call then finished it: {result.rows_updated} rows have labels.")
    print("The row that failed:", result.errors["_rowid"].to_pylist())
    print("Rows that were paid for twice:", sum(count > 1 for count in service.answered.values()))


if __name__ == "__main__":
    with Service() as stand_in, tempfile.TemporaryDirectory() as scratch:
        threading.Thread(target=stand_in.serve_forever, daemon=True).start()
        main(Path(scratch) / "reviews.lance", stand_in)
