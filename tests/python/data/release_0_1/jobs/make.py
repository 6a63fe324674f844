"""This made the tables beside it, with Pennon 0.1.0 and pylance 15. It needs a C compiler.

Each table has twelve rows in three fragments, and one job with the id `job`.
"""

import ctypes
import itertools
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import lance
import pyarrow as pa
import pyarrow.compute as pc

import pennon

HERE = Path(__file__).resolve().parent
JOB = {"job_id": "job", "batch_size": 2, "checkpoint_seconds": 0, "memory_limit": 16 << 20}
RANKS = pa.schema({"rank": pa.int32()})


class StopError(BaseException):
    """Ends a job, even one that skips failing rows."""


def table(uri, **options):
    shutil.rmtree(uri, ignore_errors=True)
    rows = pa.table({"id": range(12), "x": range(0, 120, 10)})
    lance.write_dataset(rows, uri, max_rows_per_file=4, **options)
    return uri


def increment(batch):
    return {"x": pc.add(batch["x"], 1)}


def describe(batch):
    if 10 in batch["id"].to_pylist():
        raise StopError
    return {"half": [x / 2 for x in batch["x"].to_pylist()], "name": batch["id"].cast("string")}


def fragile(batch):
    if 1 in batch["id"].to_pylist():
        raise ValueError("row 1 is corrupt")
    if 9 in batch["id"].to_pylist():
        raise StopError
    return increment(batch)


def draw(batch):
    if 6 in batch["id"].to_pylist():
        raise StopError
    return {"image": [bytes([65 + i]) * [4, 40, 400][i % 3] for i in batch["id"].to_pylist()]}


def stop(progress):
    raise StopError


def stop_sql(uri):
    """Progress is first reported after 0.1 seconds, so the job is paused midway for that long."""
    while True:
        table(uri)
        if (child := os.fork()) == 0:
            with suppress(StopError):
                pennon.add_columns(uri, transform={"y": "x * 2"}, progress=stop, **JOB)
            os._exit(0)
        while not any(Path(uri).glob("_pennon/jobs/job/*/receipts/0/2-4-*")):
            pass
        os.kill(child, signal.SIGSTOP)
        time.sleep(0.2)
        os.kill(child, signal.SIGCONT)
        os.waitpid(child, 0)
        if pennon.list_jobs(uri)[0].rows_done < 12:
            return


def update(uri, transform=increment, **options):
    pennon.update_columns(
        uri, transform=transform, columns=["x"], transform_version="1", **JOB, **options
    )


def kill_once(uri, pattern, count):
    """Kills the job at each call to the file system in turn, until it leaves `count` such files."""
    for call in itertools.count():
        table(uri)
        if (child := os.fork()) == 0:
            ctypes.c_int.in_dll(ctypes.CDLL(None), "calls_made").value = 0
            ctypes.c_int.in_dll(ctypes.CDLL(None), "fatal_call").value = call
            update(uri)
            os._exit(0)
        assert os.waitpid(child, 0)[1], "the job ended first"
        if len(list(Path(uri).glob(pattern))) == count and not any(Path(uri).rglob(".tmp*")):
            return


def make():
    with suppress(StopError):  # It is known by the default hash of 0.1.0.
        pennon.add_columns(table("added"), transform=describe, **JOB | {"checkpoint_seconds": None})
    with suppress(StopError):
        uri = table("filtered", enable_stable_row_ids=True)
        update(uri, fragile, filter="id % 4 != 2", on_error="skip")
    stop_sql("sql")
    with suppress(StopError):
        image = pennon.blob_field("image", inline_size_threshold=10, dedicated_size_threshold=100)
        pennon.add_columns(
            table("blobs", data_storage_version="2.2"),
            transform=draw,
            output_schema=pa.schema([image]),
            transform_version="1",
            **JOB,
        )
    update(table("committed"))
    kill_once("killed_after_linking", "data/*.lance", 6)
    kill_once("killed_before_commit", "_transactions/*.txn", 2)
    kill_once("killed_after_commit", "_versions/*.manifest", 2)

    source = {"id": [7, 2], "x": [-7, -2]}
    pennon.merge_columns(table("merged"), source, on="id", overwrite=True, job_id="job")

    job = pennon.StagedJob.create(table("staged_by_key"), RANKS, on="id", job_id="job")
    job.write({"id": [9, 0, 5], "rank": [109, 100, 105]})
    job.write({"id": [4, 11], "rank": [104, 111]})
    job = pennon.StagedJob.create(table("staged_by_address"), RANKS, on="_rowaddr", job_id="job")
    job.write({"_rowaddr": [2 << 32 | 1, 0, 1 << 32 | 1], "rank": [109, 100, 105]})
    job.write({"_rowaddr": [1 << 32, 2 << 32 | 3], "rank": [104, 111]})


os.chdir(HERE)
if "LD_PRELOAD" in os.environ:
    make()
else:
    with tempfile.TemporaryDirectory() as folder:
        switch, source = f"{folder}/switch.so", next(HERE.parents[2].rglob("kill_switch.c"))
        subprocess.run(["cc", "-shared", "-fPIC", "-o", switch, source], check=True)
        preloaded = os.environ | {"LD_PRELOAD": switch}
        subprocess.run([sys.executable, HERE / "make.py"], env=preloaded, check=True)
