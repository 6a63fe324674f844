"""For each line of its input, runs a job in a child and kills that with SIGKILL at a given point.

A point is a number of files that have come or gone in the table, perhaps since one of some name.
"""

import json
import os
import signal
import sys
import time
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
        source = pa.table({"id": range(399, -1, -1), "x": range(3991, 0, -10)})
        result = pennon.merge_columns(uri, source, on="id", overwrite=True, **options)
    else:
        options |= {"checkpoint_seconds": 0} if options else {}
        result = pennon.update_columns(
            uri, transform=transform, columns=["x"], batch_size=20, **options
        )
    return {"version": result.version, "rows_computed": sum(computed)}


def paths(uri):
    return {os.path.join(folder, name) for folder, _, names in os.walk(uri) for name in names}


def supervise(uri, job, at, after):
    """Lets the child run in short slices, and counts the files that come and go between them."""
    known = paths(uri)
    reading, writing = os.pipe()
    if (child := os.fork()) == 0:
        try:
            os.write(writing, json.dumps(work(uri, job)).encode())
        except BaseException:
            traceback.print_exc()
        os._exit(0)
    os.close(writing)
    changes, killed = 0, False
    while True:
        time.sleep(0.0001)
        os.kill(child, signal.SIGSTOP)
        if not os.WIFSTOPPED(os.waitpid(child, os.WUNTRACED)[1]):
            break
        now = paths(uri)
        if after and any(after in path for path in now - known):
            after = None
        changes += 0 if after else len(now ^ known)
        known = now
        if killed := at is not None and changes > at:
            os.kill(child, signal.SIGKILL)
            os.waitpid(child, 0)
            break
        os.kill(child, signal.SIGCONT)
    with open(reading) as report:
        return {"killed": killed, "changes": changes, **json.loads(report.read() or "{}")}


if __name__ == "__main__":
    for line in sys.stdin:
        print(json.dumps(supervise(*json.loads(line))), flush=True)
