"""Workloads on MinIO, and how well a job hides a store behind a transform that waits."""

import json
import os
import runpy
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from statistics import median
from typing import Any

import pyarrow as pa

import floors
import tables
from engines import BATCH_SIZE
from measure import measure
from relay import Relay
from report import Report, megabytes, milliseconds
from workloads import WITH_REMOTE, reduce

NAMES = ["update_week", "blob_stage", "add_udf", "merge_uuid", "take"]
NAMES += ["drips_update", "drips_merge", "compact", "scan_drips"]
DELAY = 0.03
WAIT = 0.1


@contextmanager
def new_bucket(directory: Path) -> Iterator[Any]:
    support = Path(__file__).parent.parent / "tests/python/support"
    tools = runpy.run_path(str(support / "minio_server.py"))
    home = Path(tempfile.mkdtemp(dir=directory))
    with tools["running_minio"](tools["find_minio"](), home) as server:
        yield tools["Bucket"](server)


def fresh_copy(name: str, directory: Path, bucket: Any) -> str:
    """Uploads what the bucket lacks of the table, and removes what a job has added."""
    tables.prepare(name, directory)
    files = {
        str(path.relative_to(directory)): path
        for path in (directory / f"{name}.lance").rglob("*.*")
        if path.is_file() and "hint" not in path.name
    }
    present = {key for key in bucket.objects() if key.startswith(f"{name}.lance/")}
    for key in present - files.keys():
        bucket.delete(key)
    for key in files.keys() - present:
        bucket.put(key, files[key].read_bytes())
    return f"s3://{bucket.name}/{name}.lance"


@dataclass(frozen=True, order=True)
class Run:
    seconds: float
    requests: int
    bytes: int
    bytes_received: int


def run(name: str, side: str, way: str, directory: Path, bucket: Any) -> Run:
    uri = fresh_copy(WITH_REMOTE[name].table, directory, bucket)
    with Relay(bucket.server.port, DELAY) as relay:
        # pylance is slower if it hashes what it sends, as it does by default.
        options = {"aws_endpoint": relay.endpoint, "aws_unsigned_payload": "true"}
        done = measure(name, side, uri, way=way, storage_options=bucket.storage_options | options)
    return Run(done.seconds, relay.requests, relay.bytes, relay.bytes_received)


def floor(name: str, ours: Run, directory: Path, bucket: Any, rounds: int) -> float:
    """The median time to read as many bytes as `ours`, and to write what the last run wrote."""
    table = WITH_REMOTE[name].table
    left = ours.bytes_received
    reads, writes = {}, {}
    for key, size in bucket.objects().items():
        if not key.startswith(f"{table}.lance/data/"):
            continue
        if (directory / key).exists():
            reads[f"/{bucket.name}/{key}"] = min(size, left)
            left -= min(size, left)
        else:
            writes[f"/{bucket.name}/{key}"] = size
    anyone = {"Effect": "Allow", "Principal": "*", "Action": ["s3:GetObject", "s3:PutObject"]}
    policy = {
        "Version": "2012-10-17",
        "Statement": [anyone | {"Resource": f"arn:aws:s3:::{bucket.name}/*"}],
    }
    bucket.server.call("PUT", f"/{bucket.name}", {"policy": ""}, json.dumps(policy).encode())
    times = []
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        for _ in range(rounds):
            fresh_copy(table, directory, bucket)
            os.sync()
            with Relay(bucket.server.port, DELAY) as relay:
                port = relay.server_address[1]
                times.append(pool.submit(floors.move_objects, port, reads, writes).result())
    bucket.server.call("DELETE", f"/{bucket.name}", {"policy": ""})
    return median(times)


def remote(directory: Path, rounds: int) -> None:
    columns = [f"{s} {what}" for what in ("requests", "MB", "ms") for s in ("pylance", "Pennon")]
    report = Report(
        "On MinIO, at 30 ms a request",
        *("Workload", "pylance's fastest way", *columns, "Floor", "Ratio"),
    )
    with new_bucket(directory) as bucket:
        for name in NAMES:
            once = partial(run, name, directory=directory, bucket=bucket)
            tried = {way: once("pylance", way).seconds for way in WITH_REMOTE[name].ways}
            # One run can take twice as long as the next, so it rules out only far slower ways.
            ways = [way for way in tried if tried[way] < 2 * min(tried.values())]
            sides = [*(("pylance", way) for way in ways), ("pennon", "")]
            runs = [[once(*side) for side in sides] for _ in range(rounds)]
            *peers, ours = (sorted(each)[rounds // 2] for each in zip(*runs, strict=True))
            theirs, way = min(zip(peers, ways, strict=True))
            least = None if name == "take" else floor(name, ours, directory, bucket, rounds)
            report.row(
                name,
                way,
                *(str(each.requests) for each in (theirs, ours)),
                *(megabytes(each.bytes) for each in (theirs, ours)),
                *(milliseconds(each) for each in (theirs.seconds, ours.seconds, least)),
                f"{theirs.seconds / ours.seconds:.1f}",
            )


def waiting_job(uri: str | Path, storage_options: dict[str, str]) -> tuple[float, float]:
    """The seconds in the transform, by its own clock, and in the job."""
    import pennon

    inside = 0.0

    def transform(batch: pa.RecordBatch) -> pa.RecordBatch:
        nonlocal inside
        start = time.perf_counter()
        values = reduce(batch)
        time.sleep(WAIT)
        inside += time.perf_counter() - start
        return values

    start = time.perf_counter()
    pennon.add_columns(
        uri,
        transform=transform,
        read_columns=["embedding"],
        batch_size=BATCH_SIZE,
        progress=False,
        storage_options=storage_options,
    )
    return inside, time.perf_counter() - start


def overlap(directory: Path, rounds: int) -> None:
    report = Report("With a transform that waits", "Store", "Transform ms", "Job ms", "Ratio")

    def show(store: str, runs: list[tuple[float, float]]) -> None:
        inside, whole = (median(times) for times in zip(*runs, strict=True))
        report.row(store, *map(milliseconds, (inside, whole)), f"{whole / inside:.3f}")

    def on_disk() -> tuple[float, float]:
        copy = directory / "waiting.table"
        tables.link(directory / "vectors.lance", copy)
        return waiting_job(copy, {})

    tables.prepare("vectors", directory)
    show("disk", [on_disk() for _ in range(rounds)])
    with new_bucket(directory) as bucket, Relay(bucket.server.port, DELAY) as relay:
        options = bucket.storage_options | {"aws_endpoint": relay.endpoint}
        runs = [
            waiting_job(fresh_copy("vectors", directory, bucket), options) for _ in range(rounds)
        ]
        show("MinIO, +30 ms", runs)
