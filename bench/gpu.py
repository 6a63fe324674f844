"""Embeds JPEGs that are stored as blobs, with Pennon and with pylance, on one GPU.

Besides the `bench` group it needs torch, timm, opencv-python-headless and nvidia-ml-py.
"""

import argparse
import functools
import os
import shutil
import statistics
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import lance
import numpy as np
import pyarrow as pa
import skimage.data
import torch

import pennon
from gpu_model import BATCH, GPU, PIXELS, SCHEMA, Embedder, ThreadedEmbedder, decode, shared_model
from gpu_peer import READS, Peer
from report import Report

CORES = len(os.sched_getaffinity(0))
# Width and height: as crawled image sets are often stored, and as is usual in ImageNet.
SHAPES = {"small": (256, 256), "large": (500, 375)}
FRAGMENTS = 8


def write_table(uri: str, rows: int, shape: tuple[int, int]) -> float:
    """Has pylance write random crops of photographs. Returns their mean size in bytes."""
    photos = [skimage.data.astronaut(), skimage.data.chelsea(), skimage.data.coffee()]
    photos += [skimage.data.rocket(), skimage.data.hubble_deep_field()]

    def jpeg(row: int) -> bytes:
        rng, photo = np.random.default_rng(row), photos[row % len(photos)]
        height, width = (int(side * rng.uniform(0.6, 1)) for side in photo.shape[:2])
        top, left = rng.integers(np.subtract(photo.shape[:2], (height, width)) + 1)
        crop = cv2.resize(photo[top : top + height, left : left + width, ::-1].copy(), shape)
        return bytes(cv2.imencode(".jpg", crop, [cv2.IMWRITE_JPEG_QUALITY, 90])[1])

    schema = pa.schema([lance.blob_field("image")])
    with ThreadPoolExecutor(CORES) as pool:
        parts = (range(first, min(first + 4096, rows)) for first in range(0, rows, 4096))
        batches = (
            pa.record_batch([lance.blob_array(list(pool.map(jpeg, part)))], schema)
            for part in parts
        )
        table = lance.write_dataset(batches, uri, schema, max_rows_per_file=rows // FRAGMENTS)
    os.sync()
    return float(np.mean(table.to_table()["image"].combine_chunks().field("size")))


@dataclass(frozen=True, order=True)
class Timing:
    seconds: float
    busy: float
    """The percentage of the time in which a kernel ran, as the GPU's driver samples it."""


def timed(work: Callable[[], object]) -> Timing:
    samples: list[int] = []
    ended = threading.Event()

    def sample() -> None:
        while GPU and not ended.wait(0.05):
            samples.append(torch.cuda.utilization())

    time.sleep(1)  # The driver's figure lags.
    sampler = threading.Thread(target=sample, daemon=True)
    sampler.start()
    start = time.perf_counter()
    work()
    seconds = time.perf_counter() - start
    ended.set()
    sampler.join()
    return Timing(seconds, statistics.mean(samples) if samples else float("nan"))


class Trial:
    """Times ways of adding the column to one table, and checks that all give the same values."""

    def __init__(self, uri: str) -> None:
        self._uri = uri
        self._expected: Any = None
        self.largest_difference = 0.0

    def run(self, work: Callable[[], object]) -> Timing:
        timing = timed(work)
        column = lance.dataset(self._uri).to_table(["embedding"])["embedding"].combine_chunks()
        values = torch.tensor(column.flatten().to_numpy()).view(len(column), -1).float()
        if self._expected is None:
            self._expected = values
            assert self._differences(values.roll(1, 0)).min() > 0.01, "the check could not fail"
        difference = float(self._differences(values).max())
        assert difference < 0.01, f"an embedding differs by {difference:.1%}"
        self.largest_difference = max(self.largest_difference, difference)
        lance.dataset(self._uri).drop_columns(["embedding"])
        for path in self._added_files():
            path.unlink()
        os.sync()
        return timing

    def _differences(self, values: torch.Tensor) -> torch.Tensor:
        return (values - self._expected).norm(dim=1) / self._expected.norm(dim=1)

    def _added_files(self) -> list[Path]:
        fragments = lance.dataset(self._uri).get_fragments()
        live = {file.path for fragment in fragments for file in fragment.data_files()}
        return [path for path in Path(self._uri).glob("data/*.lance") if path.name not in live]


def with_pennon(uri: str, concurrency: int) -> None:
    pennon.add_columns(
        uri,
        transform=Embedder,
        read_columns=["image"],
        output_schema=SCHEMA,
        batch_size=BATCH,
        concurrency=concurrency,
        progress=False,
    )


@contextmanager
def ray_cluster() -> Iterator[None]:
    import local_ray

    with local_ray.cluster({"num_cpus": CORES, "num_gpus": int(GPU)}):
        import ray

        ray.init(logging_level="ERROR")  # Its workers import from this script's folder too.
        yield


def with_ray(uri: str) -> None:
    import pennon.ray

    pennon.ray.add_columns(
        uri,
        transform=ThreadedEmbedder,
        fn_constructor_kwargs={"threads": CORES},
        read_columns=["image"],
        output_schema=SCHEMA,
        batch_size=4 * CORES * BATCH,
        memory_limit=16 << 30,
        ray_remote_args={"num_cpus": CORES, "num_gpus": int(GPU)},
        progress=False,
    )


def model_alone(rows: int) -> None:
    pixels = torch.empty(PIXELS, dtype=torch.uint8, pin_memory=GPU).random_()
    for first in range(0, rows, 32 * BATCH):
        batches = range(first, min(first + 32 * BATCH, rows), BATCH)
        for wait in [shared_model().start(pixels) for _ in batches]:
            wait()


def decoding_alone(jpegs: list[Any], rows: int) -> None:
    def decode_batch(_: int) -> None:
        decode(jpegs, torch.empty(PIXELS, dtype=torch.uint8, pin_memory=GPU))

    with ThreadPoolExecutor(CORES) as pool:
        list(pool.map(decode_batch, range(0, rows, BATCH)))


def compare(uri: str, shape: str, rows: int, rounds: int, on_ray: bool) -> None:
    size = write_table(uri, rows, SHAPES[shape])
    title = f"{rows} JPEGs of {SHAPES[shape]} and {size / 1000:.0f} KB, on {CORES} cores"
    report = Report(title, "Way", "Images a second", "Slowest", "Fastest", "GPU busy")

    def show(name: str, *timings: Timing) -> None:
        ordered = sorted(timings)
        median = ordered[len(ordered) // 2]
        rates = (f"{rows / each.seconds:.0f}" for each in (median, ordered[-1], ordered[0]))
        report.row(name, *rates, f"{median.busy:.0f}%")

    jpegs = READS["scan"](lance.dataset(uri), 0)
    show("model alone", timed(lambda: model_alone(rows)))
    show("decoding alone", timed(lambda: decoding_alone(jpegs, rows)))

    # Each engine's ways are tried once, and then the best of each is timed in turns.
    ours: dict[str, Callable[[], object]] = {
        f"Pennon, concurrency={count}": functools.partial(with_pennon, uri, count)
        for count in (CORES, CORES + CORES // 2)
    }
    peers = {count: Peer(uri, count) for count in (CORES - CORES // 4, CORES)}
    theirs: dict[str, Callable[[], object]] = {
        f"pylance, {read}, {count} workers": functools.partial(peer.run, read)
        for count, peer in peers.items()
        for read in READS
    }
    trial, ways = Trial(uri), ours | theirs
    tried = {}
    for name, way in ways.items():
        tried[name] = trial.run(way)
        show(f"trying {name}", tried[name])
    timings: dict[str, list[Timing]] = {min(x, key=tried.__getitem__): [] for x in (ours, theirs)}
    for _ in range(rounds):
        for name, so_far in timings.items():
            so_far.append(trial.run(ways[name]))
    for name, all_rounds in timings.items():
        show(name, *all_rounds)
    if on_ray:
        with ray_cluster():
            show("Pennon on Ray", trial.run(lambda: with_ray(uri)))
    print(f"\nNo embedding differs by more than {trial.largest_difference:.2%} of its length.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shape", choices=SHAPES, action="append", help="by default, all")
    parser.add_argument("--batches", type=int, default=64, help=f"in each of {FRAGMENTS} fragments")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--ray", action="store_true", help="also run Pennon's job on Ray, once")
    parser.add_argument("--folder", type=Path, default=Path("build/bench"))
    options = parser.parse_args()
    print(torch.cuda.get_device_name() if GPU else "There is no GPU, so the figures mean nothing.")
    shared_model()
    rows = FRAGMENTS * options.batches * BATCH
    for shape in options.shape or SHAPES:
        table = options.folder.absolute() / f"gpu-{shape}.lance"
        shutil.rmtree(table, ignore_errors=True)
        compare(str(table), shape, rows, options.rounds, options.ray)
        shutil.rmtree(table)


if __name__ == "__main__":
    main()
