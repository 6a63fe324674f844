"""A labelling service on loopback, which fails as a test tells it to."""

import json
import threading
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

HANG, DROP, CUT, STREAM = "hang", "drop", "cut", "stream"


class Service(ThreadingHTTPServer):
    """`fault(row, nth)` is asked about each row's nth request. It gives `None` for an answer; a
    status, perhaps with headers; `HANG`; `DROP` for no reply; `CUT` for half of one; or
    `STREAM` for an error inside a stream of events."""

    request_queue_size = 512

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.fault = lambda row, nth: None
        self.requests, self.answered = Counter(), Counter()
        self.lock, self.closing = threading.Lock(), threading.Event()

    def handle_error(self, request, address):
        """A client that has timed out has closed its end."""


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        service = self.server
        row = int(json.loads(self.rfile.read(int(self.headers["Content-Length"])))["model"])
        with service.lock:
            service.requests[row] += 1
            fault = service.fault(row, service.requests[row])
            service.answered[row] += fault is None
        if fault == HANG:
            service.closing.wait()
        if fault in (HANG, DROP):
            return
        status, headers = fault if isinstance(fault, tuple) else (fault, {})
        body = json.dumps({"id": f"label {row}"}).encode()
        if fault == STREAM:
            error = {"type": "error", "error": {"type": "overloaded_error", "message": "busy"}}
            body = f"event: error\ndata: {json.dumps(error)}\n\n".encode()
        self.send_response(status if isinstance(status, int) else 200)
        headers = {"Content-Type": "application/json", "Content-Length": len(body), **headers}
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body[:3] if fault == CUT else body)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def service():
    with Service() as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.closing.set()
        server.shutdown()
