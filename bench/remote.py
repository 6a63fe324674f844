"""Workloads on MinIO, and how well a job hides a store behind a transform that waits."""

import runpy
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from typing import Any

import pyarrow as pa

import tables
from engines import BATCH_SIZE
from measure import measure
from relay import Relay
from report import Report, megabytes, milliseconds
from workloads import WORKLOADS, reduce

NAMES = ["update_week", "blob_stage", "add_udf", "merge_uuid", "drips_update", "take"]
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


def remote(directory: Path, rounds: int) -> None:
    columns = [f"{s} {what}" for what in ("requests", "MB", "ms") for s in ("pylance", "Pennon")]
    report = Report(
        "On MinIO, at 30 ms a request", "Workload", "pylance's fastest way", *columns, "Ratio"
    )
    with new_bucket(directory) as bucket:

        def run(name: str, side: str, way: str = "") -> tuple[float, int, int]:
            uri = fresh_copy(WORKLOADS[name].table, directory, bucket)
            with Relay(bucket.server.port, DELAY) as relay:
                options = bucket.storage_options | {"aws_endpoint": relay.endpoint}
                seconds = measure(name, side, uri, way=way, storage_options=options).seconds
            return seconds, relay.requests, relay.bytes

        for name in NAMES:
            tried = {way: run(name, "pylance", way) for way in WORKLOADS[name].ways}
            way = min(tried, key=tried.__getitem__)
            runs = [[tried[way], *(run(name, "pylance", way) for _ in range(rounds - 1))]]
            runs.append([run(name, "pennon") for _ in range(rounds)])
            theirs, ours = (sorted(each)[rounds // 2] for each in runs)
            report.row(
                name,
                way,
                *(str(each[1]) for each in (theirs, ours)),
                *(megabytes(each[2]) for each in (theirs, ours)),
                *(milliseconds(each[0]) for each in (theirs, ours)),
                f"{theirs[0] / ours[0]:.1f}",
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
