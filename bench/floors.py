"""Moving the same bytes as a workload, and doing nothing else."""

import http.client
import os
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from engines import THREADS

STEP = 1 << 20
REQUEST_BYTES = 8 << 20
REQUESTS_AT_ONCE = 64


def _each_file(uri: Path, move: Callable[[Path], object]) -> None:
    with ThreadPoolExecutor(THREADS) as pool:
        list(pool.map(move, sorted((uri / "data").glob("*.lance"))))


def stream(uri: Path, read: bool = True, write_share: float = 0) -> None:
    """Reads each data file, and writes a share of as many bytes."""

    def move(file: Path) -> None:
        size = file.stat().st_size
        buffer = memoryview(bytearray(min(size, STEP)))
        copy = file.with_suffix(".copy") if write_share else Path(os.devnull)
        with file.open("rb", 0) as source, copy.open("wb", 0) as target:
            for _ in range(0, size, STEP):
                if read:
                    source.readinto(buffer)
                target.write(buffer[: int(len(buffer) * write_share)])

    _each_file(uri, move)


def write(uri: Path, size: int) -> None:
    """Writes so many bytes in all, with a file for each thread."""

    def fill(number: int) -> None:
        buffer = bytearray(STEP)
        with (uri / f"{number}.copy").open("wb", 0) as target:
            for _ in range(size // THREADS // STEP):
                target.write(buffer)

    with ThreadPoolExecutor(THREADS) as pool:
        list(pool.map(fill, range(THREADS)))


def read_with_sidecars(uri: Path) -> None:
    def read(file: Path) -> None:
        buffer = bytearray(STEP)
        for path in (file, *file.with_suffix("").glob("*.blob")):
            with path.open("rb", 0) as source:
                while source.readinto(buffer):
                    pass

    _each_file(uri, read)


def move_objects(port: int, reads: dict[str, int], writes: dict[str, int]) -> float:
    """The seconds that it takes to get and to put that many bytes at those paths of a server.

    No request waits for another, and none is signed. Each part of a write is an object of its own.
    """
    own = threading.local()
    content = memoryview(os.urandom(REQUEST_BYTES))

    def send(method: str, path: str, begin: int, size: int) -> None:
        if not hasattr(own, "connection"):
            own.connection = http.client.HTTPConnection("127.0.0.1", port)
            own.buffer = bytearray(STEP)
        if method == "GET":
            own.connection.request(
                method, path, headers={"range": f"bytes={begin}-{begin + size - 1}"}
            )
        else:
            own.connection.request(method, f"{path}.{begin}", content[:size])
        reply = own.connection.getresponse()
        if reply.status >= 300:
            raise OSError(f"{method} {path}: {reply.read()}")
        while reply.readinto(own.buffer):
            pass

    requests = [
        (method, path, begin, min(REQUEST_BYTES, size - begin))
        for method, sizes in (("GET", reads), ("PUT", writes))
        for path, size in sizes.items()
        for begin in range(0, size, REQUEST_BYTES)
    ]
    start = time.perf_counter()
    with ThreadPoolExecutor(REQUESTS_AT_ONCE) as pool:
        list(pool.map(send, *zip(*requests, strict=True)))
    return time.perf_counter() - start
