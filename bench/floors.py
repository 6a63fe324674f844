"""Moving the same bytes as a workload, and doing nothing else."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from engines import THREADS

STEP = 1 << 20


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


def read_with_sidecars(uri: Path) -> None:
    def read(file: Path) -> None:
        buffer = bytearray(STEP)
        for path in (file, *file.with_suffix("").glob("*.blob")):
            with path.open("rb", 0) as source:
                while source.readinto(buffer):
                    pass

    _each_file(uri, read)
