"""For each line of its input, runs a job in a child, which `kill_switch.c` may kill."""

import ctypes
import json
import os
import signal
import sys
import traceback

import pyarrow as pa
import pyarrow.compute as pc

import pennon


def work(uri, job):
    computed = []

    def transform(batch):
        computed.append(batch.num_rows)
        return {"x": pc.add(batch["x"], 1)}

    options = {} if job.startswith("plain") else {"job_id": "job"}
    if job.endswith("merge"):
        rows = 400
        if job == "spilled merge":  # Most of these rows match nothing.
            rows, options["memory_limit"] = 40_000, 1 << 20
        source = pa.table({"id": range(rows - 1, -1, -1), "x": range(10 * rows - 9, 0, -10)})
        result = pennon.merge_columns(uri, source, on="id", overwrite=True, **options)
    else:
        options |= {"checkpoint_seconds": 0} if options else {}
        result = pennon.update_columns(
            uri, transform=transform, columns=["x"], batch_size=20, **options
        )
    return {"version": result.version, "rows_computed": sum(computed)}


def supervise(uri, job, fatal_call):
    reading, writing = os.pipe()
    if (child := os.fork()) == 0:
        calls, fatal = (
            ctypes.c_int.in_dll(ctypes.CDLL(None), name) for name in ("calls_made", "fatal_call")
        )
        calls.value, fatal.value = 0, fatal_call
        try:
            os.write(writing, json.dumps({**work(uri, job), "calls": calls.value}).encode())
        except BaseException:
            traceback.print_exc()
        os._exit(0)
    os.close(writing)
    killed = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == -signal.SIGKILL
    with open(reading) as report:
        return {"killed": killed, **json.loads(report.read() or "{}")}


if __name__ == "__main__":
    pa.array([0.0])  # This imports pandas, once for all the children.
    for line in sys.stdin:
        print(json.dumps(supervise(*json.loads(line))), flush=True)
