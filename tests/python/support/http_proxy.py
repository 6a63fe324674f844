"""Loopback HTTP servers for tests: a base, and a proxy that records requests and injects faults."""

import http.client
import socket
import threading
from contextlib import suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlsplit


@dataclass
class Request:
    method: str
    path: str
    query: dict
    headers: dict


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def serve(self):
        url = urlsplit(self.path)
        query = dict(parse_qsl(url.query, keep_blank_values=True))
        headers = {name.lower(): value for name, value in self.headers.items()}
        self.body = self.rfile.read(int(headers.get("content-length", 0)))
        request = Request(self.command, unquote(url.path), query, headers)
        self.server.requests.append(request)
        self.server.answer(self, request)

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = serve

    def reply(self, status, body=b"", headers=(), cut=False):
        self.send_response_only(status)
        for name, value in {"content-length": len(body), **dict(headers)}.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body[: len(body) // 2] if cut else body)
        if cut:
            self.close_connection = True

    def log_message(self, *arguments):
        pass


class Server(ThreadingHTTPServer):
    """Serves inside a `with` block. A subclass defines `answer(handler, request)`."""

    request_queue_size = 256

    def __init__(self, tls=None):
        super().__init__(("127.0.0.1", 0), Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.endpoint = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}"
        self.requests = []
        self.connections = []

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *exception):
        self.shutdown()
        self.hang_up()
        self.server_close()

    def process_request(self, request, address):
        self.connections.append(request)
        super().process_request(request, address)

    def handle_error(self, request, address):
        """Clients go away in the middle of a reply."""

    def hang_up(self):
        """Closes every connection, as a server does with idle ones."""
        while self.connections:
            with suppress(OSError):
                self.connections.pop().shutdown(socket.SHUT_RDWR)


class Proxy(Server):
    """Stands before a bucket's server. `fault(request)` says what becomes of each request:

    - None: it is served.
    - A status, or a status, a body and headers: that is the reply, and the server sees nothing.
    - "drop": the connection closes, and the server sees nothing.
    - "lose": the server acts, and the connection closes without a reply.
    - "cut": the server acts, and the connection closes in the middle of the reply's body.
    - "stall": the server acts, and no reply comes.
    - "repeat": the server gets it twice, as from a load balancer, and its second reply counts.
    - "careless": the server gets it signed anew, without its `If-None-Match`.
    """

    def __init__(self, bucket, tls=None):
        super().__init__(tls)
        self.behind = bucket.server
        self.storage_options = bucket.options_at(self.endpoint)
        self.fault = lambda request: None
        self.lock = threading.Lock()

    def fail_once(self, matches, fault):
        """Gives a list that holds the request once the fault has struck."""
        struck = []

        def choose(request):
            if struck or not matches(request):
                return None
            struck.append(request)
            return fault

        self.fault = choose
        return struck

    def forward(self, handler, request):
        server = http.client.HTTPConnection("127.0.0.1", self.behind.port)
        target = urlsplit(handler.path)._replace(scheme="", netloc="").geturl()
        server.request(request.method, target, handler.body, request.headers)
        reply = server.getresponse()
        body = reply.read()
        server.close()
        headers = {name.lower(): value for name, value in reply.getheaders()}
        for name in ("connection", "transfer-encoding"):
            headers.pop(name, None)
        return reply.status, body, headers

    def answer(self, handler, request):
        with self.lock:
            fault = self.fault(request)
        if isinstance(fault, int | tuple):
            handler.reply(*((fault,) if isinstance(fault, int) else fault))
            return
        if fault == "repeat":
            self.forward(handler, request)
        if fault == "careless":
            parts = (request.method, request.path, request.query, handler.body)
            handler.reply(*self.behind.send(*parts))
            return
        if fault != "drop":
            status, body, headers = self.forward(handler, request)
        if fault == "stall":
            handler.rfile.read(1)
        if fault in (None, "cut", "repeat"):
            handler.reply(status, body, headers, cut=fault == "cut")
        else:
            handler.close_connection = True
