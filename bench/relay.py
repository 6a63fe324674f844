"""A loopback relay before an HTTP server, which counts requests and bytes and can delay them."""

import fcntl
import os
import re
import socket
import socketserver
import threading
import time
from contextlib import suppress

_REQUEST = re.compile(rb"(GET|HEAD|PUT|POST|DELETE) /")
_PEEK = 8
_STEP = 1 << 19


class Relay(socketserver.ThreadingTCPServer):
    """Serves inside a `with` block. Clients must not pipeline their requests."""

    daemon_threads = True
    request_queue_size = 256

    def __init__(self, port: int, delay: float = 0) -> None:
        super().__init__(("127.0.0.1", 0), socketserver.BaseRequestHandler)
        self.endpoint = f"http://127.0.0.1:{self.server_address[1]}"
        self.requests = 0
        self.bytes = 0
        self.bytes_received = 0
        self._port, self._delay = port, delay
        self._lock = threading.Lock()
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def server_close(self) -> None:
        self.shutdown()
        super().server_close()

    def finish_request(self, request: object, client_address: object) -> None:
        assert isinstance(request, socket.socket)
        with socket.create_connection(("127.0.0.1", self._port)) as server:
            replies = threading.Thread(target=self._pass, args=(server, request, False))
            replies.start()
            self._pass(request, server, True)
            replies.join()

    def _pass(self, source: socket.socket, target: socket.socket, asks: bool) -> None:
        """Splices the bytes, so that the relay takes little of the cores from what it measures."""
        target.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        outlet, inlet = os.pipe()
        with suppress(OSError):
            fcntl.fcntl(inlet, fcntl.F_SETPIPE_SZ, _STEP)
        with suppress(OSError):
            while start := source.recv(_PEEK, socket.MSG_PEEK):
                begins = asks and _REQUEST.match(start) is not None
                size = os.splice(source.fileno(), inlet, _STEP)
                with self._lock:
                    self.requests += begins
                    self.bytes += size
                    self.bytes_received += 0 if asks else size
                if begins:
                    time.sleep(self._delay)
                while size:
                    size -= os.splice(outlet, target.fileno(), size)
        os.close(outlet)
        os.close(inlet)
        with suppress(OSError):
            target.shutdown(socket.SHUT_WR)
