"""Runs one workload once, in this process: `measure.py WORKLOAD ENGINE TABLE SOURCE [KEEP]`.

Prints the seconds and the bytes that it added to the peak memory. Saves what it read to KEEP.
"""

import json
import re
import sys
import time
from pathlib import Path

import pyarrow as pa

from engines import ENGINES
from workloads import WORKLOADS, Batches


def memory(key: str) -> int:
    return 1024 * int(re.findall(rf"{key}:\s*(\d+)", Path("/proc/self/status").read_text())[0])


def main(name: str, side: str, uri: str, source: str, keep: str | None = None) -> None:
    workload = WORKLOADS[name]
    if side == "floor":
        assert workload.floor is not None
        run, arguments = workload.floor, [Path(uri)]
    else:
        run, arguments = workload.run, [ENGINES[side](), Path(uri)]  # type: ignore[assignment,list-item]
        if workload.from_memory:
            arguments.append(pa.ipc.open_file(pa.OSFile(source)).read_all())
        if workload.source:
            arguments.append(workload.source())
    # The first conversion imports pandas, which is neither engine's time.
    pa.array([0.0]).to_numpy()

    Path("/proc/self/clear_refs").write_text("5")
    before = memory("VmRSS")
    start = time.perf_counter()
    read: Batches = run(*arguments) or []
    batches = [batch for batch in read if keep]
    seconds = time.perf_counter() - start
    print(json.dumps({"seconds": seconds, "memory": memory("VmHWM") - before}))
    if keep and batches:
        with pa.ipc.new_file(keep, batches[0].schema) as out:
            for batch in batches:
                out.write(batch)


if __name__ == "__main__":
    main(*sys.argv[1:])
