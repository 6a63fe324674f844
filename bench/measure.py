"""Runs one workload once, in a fresh process."""

import json
import mmap
import os
import re
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa

from engines import BATCH_SIZE, engine_for
from workloads import WITH_REMOTE, Batches

WARMED_BYTES = 2 << 30


@dataclass(frozen=True)
class Run:
    seconds: float
    memory: int
    """The bytes that it added to the peak."""


def measure(
    name: str,
    side: str,
    uri: str | Path,
    *,
    way: str = "",
    batch_size: int = BATCH_SIZE,
    rows: Path | None = None,
    keep: Path | None = None,
    storage_options: dict[str, str] | None = None,
) -> Run:
    """`rows` is the table as an Arrow file. What the workload reads is saved to `keep`."""
    arguments = json.dumps(
        [name, side, way, batch_size, uri, rows, keep, storage_options or {}], default=str
    )
    # No workload needs NumPy's threads, which spin for a while after it is imported.
    settings = {"OPENBLAS_NUM_THREADS": "1", "AWS_EC2_METADATA_DISABLED": "true"}
    settings["LANCE_LOG"] = "error"  # pylance warns of each table that it creates.
    os.sync()
    output = subprocess.check_output(
        [sys.executable, __file__, arguments], env=os.environ | settings
    )
    return Run(**json.loads(output))


def resident(key: str) -> int:
    return 1024 * int(re.findall(rf"{key}:\s*(\d+)", Path("/proc/self/status").read_text())[0])


def warm_up() -> None:
    """Pays the costs of a fresh process that are neither engine's."""
    pa.array([0.0]).to_numpy()  # The first conversion imports pandas.
    # The host of a virtual machine may take back free pages. Their first use is then so slow that
    # the times would mostly show which side needs more memory.
    with mmap.mmap(-1, WARMED_BYTES, mmap.MAP_PRIVATE) as memory:
        memory.madvise(mmap.MADV_HUGEPAGE)
        np.frombuffer(memory, np.uint8)[:: mmap.PAGESIZE] = 1


def _main(
    name: str,
    side: str,
    way: str,
    batch_size: int,
    uri: str,
    rows: str,
    keep: str | None,
    options: dict[str, str],
) -> None:
    workload = WITH_REMOTE[name]
    run: Callable[..., Batches | None]
    if side.startswith("floor"):
        assert workload.floor is not None
        run = partial(workload.floor, Path(uri))
    else:
        run = partial(workload.run, engine_for(side, way, batch_size, options), uri)
        if workload.from_memory:
            run = partial(run, pa.ipc.open_file(pa.OSFile(rows)).read_all())
        if workload.source:
            run = partial(run, workload.source())
    warm_up()

    Path("/proc/self/clear_refs").write_text("5")
    before = resident("VmRSS")
    start = time.perf_counter()
    batches = [batch for batch in run() or [] if keep]
    if side in ("pylance synced", "floor synced"):
        os.sync()  # Nothing else is dirty, and one call is quicker than one for each file.
    seconds = time.perf_counter() - start
    print(json.dumps({"seconds": seconds, "memory": resident("VmHWM") - before}))
    if keep and batches:
        with pa.ipc.new_file(keep, batches[0].schema) as out:
            for batch in batches:
                out.write(batch)


if __name__ == "__main__":
    _main(*json.loads(sys.argv[1]))
