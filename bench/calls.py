"""How busy a job keeps a transform that stands for a GPU, or for a slow service."""

import asyncio
import io
import os
import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import distribution
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
import pyarrow as pa
from PIL import Image

from report import Report, milliseconds

PHOTOS = ["astronaut.png", "chelsea.png", "coffee.png", "motorcycle_left.png", "rocket.jpg"]
IMAGES, IMAGE_BATCH = 4096, 32
SERVICE_ROWS, LATENCY, CONCURRENCY = 40_000, 0.1, 200


def _jpegs() -> list[bytes]:
    """scikit-image's photographs, of about 500 pixels a side."""
    folder = Path(str(distribution("scikit-image").locate_file("skimage/data")))
    encoded = []
    for name in PHOTOS:
        Image.open(folder / name).convert("RGB").save(file := io.BytesIO(), "JPEG", quality=90)
        encoded.append(file.getvalue())
    return [encoded[i % len(encoded)] for i in range(IMAGES)]


def _decode(jpegs: list[bytes]) -> Any:
    images = (Image.open(io.BytesIO(each)).resize((224, 224)) for each in jpegs)
    return np.stack([np.asarray(image) for image in images])


def _seconds_to_decode_a_batch(jpegs: list[bytes]) -> float:
    """With all cores at work, and nothing else."""
    batches = [jpegs[first : first + IMAGE_BATCH] for first in range(0, IMAGES, IMAGE_BATCH)]
    start = time.perf_counter()
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        for _ in pool.map(_decode, batches):
            pass
    return (time.perf_counter() - start) / len(batches)


def _timed_job(uri: Path, rows: dict[str, Any], per_fragment: int, **job: Any) -> float:
    import pennon

    shutil.rmtree(uri, ignore_errors=True)
    pennon.write_dataset(rows, uri, max_rows_per_file=per_fragment)
    start = time.perf_counter()
    pennon.add_columns(uri, progress=False, **job)
    return time.perf_counter() - start


def _feed(uri: Path, jpegs: list[bytes], prepares: bool) -> tuple[float, float, float]:
    """The seconds of one call, of all calls by their own clock, and of the job."""
    import pennon

    wait, busy = _seconds_to_decode_a_batch(jpegs), 0.0

    def on_the_gpu(pixels: Any) -> dict[str, Any]:
        nonlocal busy
        start = time.perf_counter()
        time.sleep(wait)
        busy += time.perf_counter() - start
        return {"embedding": pixels[:, 0, :, 0].astype(np.float32)}

    class Prepared:
        def prepare(self, batch: pa.RecordBatch) -> Any:
            return _decode(batch["image"].to_pylist())

        def __call__(self, pixels: Any) -> dict[str, Any]:
            return on_the_gpu(pixels)

    def in_turn(batch: pa.RecordBatch) -> dict[str, Any]:
        return on_the_gpu(_decode(batch["image"].to_pylist()))

    job = {"transform": Prepared if prepares else in_turn, "batch_size": IMAGE_BATCH}
    rows = {"image": pennon.blob_array(jpegs)}
    whole = _timed_job(uri, rows, IMAGES // 4, read_columns=["image"], **job)
    return wait, busy, whole


def feeding(directory: Path, rounds: int) -> None:
    report = Report("Feeding a GPU", "Decoding", "Call ms", "Job ms", "Busy")
    jpegs = _jpegs()
    for name, prepares in (("in the call", False), ("in prepare", True)):
        runs = [_feed(directory / "feeding.table", jpegs, prepares) for _ in range(rounds)]
        wait, _, whole = map(median, zip(*runs, strict=True))
        share = median(busy / whole for _, busy, whole in runs)
        report.row(name, *map(milliseconds, (wait, whole)), f"{share:.0%}")


def service(directory: Path, rounds: int) -> None:
    import pennon

    async def asynchronous(text: str) -> int:
        await asyncio.sleep(LATENCY)
        return len(text)

    def on_threads(text: str) -> int:
        time.sleep(LATENCY)
        return len(text)

    report = Report("A slow service", "Function", "Fragments", "Rows/s", "Of the most")
    rows = {"text": [f"review {i}" for i in range(SERVICE_ROWS)]}
    for name, function, fragments in (
        ("async", asynchronous, 1),
        ("async", asynchronous, 400),
        ("plain", on_threads, 1),
    ):
        job = {"transform": pennon.per_row(function), "concurrency": CONCURRENCY, "job_id": "job"}
        uri, per_fragment = directory / "service.table", SERVICE_ROWS // fragments
        rate = SERVICE_ROWS / median(
            _timed_job(uri, rows, per_fragment, transform_version="1", **job) for _ in range(rounds)
        )
        share = rate / (CONCURRENCY / LATENCY)
        report.row(name, str(fragments), f"{rate:.0f}", f"{share:.0%}")
