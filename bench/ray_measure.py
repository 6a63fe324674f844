"""One Ray driver of `ray_run.py`: `ray_measure.py ENGINE TABLE...`.

Adds a column to each table in turn, and prints the figures of each call as one line of JSON.
"""

import importlib
import json
import os
import sys
import time
from pathlib import Path
from typing import Any

import pyarrow as pa
import ray

from engines import BATCH_SIZE, THREADS
from measure import resident
from workloads import reduce


def double(batch: pa.RecordBatch) -> pa.RecordBatch:
    return pa.record_batch({"double": batch["id"].to_numpy() * 2})


class Doubler:
    def __call__(self, batch: pa.RecordBatch) -> pa.RecordBatch:
        return double(batch)


def watch_task_sizes() -> dict[str, int]:
    """Keeps the most bytes that Pennon has sent for one task, the shared ones included."""
    from pennon.ray._executor import Executor

    seen, run = {"task": 0}, Executor.__call__

    def watched(self: Executor, tasks: Any) -> None:
        seen["task"] = max(seen["task"], len(tasks.job) + max(map(len, tasks.tasks)))
        run(self, tasks)

    Executor.__call__ = watched  # type: ignore[method-assign]
    return seen


def main(engine: str, *uris: str) -> None:
    api = importlib.import_module("lance_ray" if engine == "lance-ray" else "pennon.ray")
    arguments: dict[str, Any] = {
        "transform": reduce,
        "read_columns": ["embedding"],
        "batch_size": BATCH_SIZE,
        "concurrency": THREADS,
    }
    if engine != "lance-ray":
        arguments |= {"progress": False, "storage_options": {"fsync": str(engine == "durable")}}
    sizes = {}
    if engine in ("tasks", "actors"):
        arguments |= {"transform": double if engine == "tasks" else Doubler, "read_columns": ["id"]}
        sizes = watch_task_sizes()
    # Gives workers this process's packages, and keeps either side from using ones that are up.
    path = {"PYTHONPATH": os.environ.get("PYTHONPATH", "")}
    ray.init(runtime_env={"env_vars": path}, log_to_driver=False, logging_level="error")
    pa.array([0.0]).to_numpy()  # Imports pandas, which is neither side's cost.
    calls = []
    for uri in uris:
        Path("/proc/self/clear_refs").write_text("5")
        before, cpu, start = resident("VmRSS"), time.process_time(), time.perf_counter()
        result = api.add_columns(uri, **arguments)
        figures = {"seconds": time.perf_counter() - start, "cpu": time.process_time() - cpu}
        figures["memory"] = resident("VmHWM") - before
        calls.append(figures | sizes | ({"commit": result.seconds["commit"]} if sizes else {}))
    print(json.dumps(calls))


if __name__ == "__main__":
    main(*sys.argv[1:])
