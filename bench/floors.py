"""Moving the same bytes as a workload, and doing nothing else."""

import shutil
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from engines import THREADS

STEP = 1 << 20


def _each_file(uri: Path, move: Callable[[Path], object], files: int | None = None) -> None:
    with ThreadPoolExecutor(THREADS) as pool:
        list(pool.map(move, sorted((uri / "data").glob("*.lance"))[:files]))


def copy(uri: Path, files: int | None = None) -> None:
    _each_file(uri, lambda file: shutil.copyfile(file, file.with_suffix(".copy")), files)


def stream(uri: Path, read: bool = True, write_share: float = 0) -> None:
    """Reads each data file, and writes a share of as many bytes."""

    def move(file: Path) -> None:
        buffer = memoryview(bytearray(STEP))
        with file.open("rb", 0) as source, file.with_suffix(".copy").open("wb", 0) as target:
            for _ in range(0, file.stat().st_size, STEP):
                if read:
                    source.readinto(buffer)
                target.write(buffer[: int(STEP * write_share)])

    _each_file(uri, move)


def read_with_sidecars(uri: Path) -> None:
    def read(file: Path) -> None:
        buffer = bytearray(STEP)
        for path in (file, *file.with_suffix("").glob("*.blob")):
            with path.open("rb", 0) as source:
                while source.readinto(buffer):
                    pass

    _each_file(uri, read)
