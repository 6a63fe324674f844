"""The workloads on disk, beside pylance's fastest way to do each."""

import math
import shutil
import sys
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from statistics import geometric_mean, median
from typing import NamedTuple

import lance
import pyarrow as pa

import tables
from engines import BATCH_SIZE
from measure import Run, measure
from report import Report, megabytes, milliseconds
from workloads import WORKLOADS

BATCH_SIZES = (1024, BATCH_SIZE, 65536)
TRIES = 2
# A way that takes this many times as long as another is not tried again.
CLEARLY_SLOWER = 2.5


class Way(NamedTuple):
    """How pylance does a workload."""

    name: str
    batch_size: int = BATCH_SIZE

    def __str__(self) -> str:
        size = f"{self.batch_size} rows" * (self.batch_size != BATCH_SIZE)
        return ", ".join(filter(None, (self.name, size)))


def run_once(name: str, side: str, way: Way, directory: Path, keep: bool = False) -> Run:
    """On a fresh hard-linked copy, `run.table`."""
    workload, copy, read = WORKLOADS[name], directory / "run.table", directory / "run.read"
    shutil.rmtree(copy, ignore_errors=True)
    read.unlink(missing_ok=True)
    if not workload.from_memory or side.startswith("floor"):
        tables.link(directory / f"{workload.table}.lance", copy)
    rows = directory / f"{workload.table}.arrow"
    return measure(
        name,
        side,
        copy,
        way=way.name,
        batch_size=way.batch_size,
        rows=rows,
        keep=read if keep else None,
    )


def outcome(directory: Path) -> tuple[pa.Table, int]:
    """What the last run read, or else the table that it left; and the bytes of its new files."""
    if (read := directory / "run.read").exists():
        return pa.ipc.open_file(pa.memory_map(str(read))).read_all(), 0
    files = (file.stat() for file in (directory / "run.table").rglob("*.*"))
    written = sum(file.st_size for file in files if file.st_nlink == 1)
    return lance.dataset(directory / "run.table").to_table(), written


def are_equal(ours: pa.Table, theirs: pa.Table) -> bool:
    """One side may have moved rows."""
    order = [
        (name, "ascending") for name in (["id"] if "id" in ours.column_names else ours.column_names)
    ]
    return bool(ours == theirs or ours.sort_by(order) == theirs.sort_by(order))


def fastest(name: str, ways: Sequence[Way], directory: Path) -> Way:
    times = dict.fromkeys(ways, math.inf)
    for _ in range(TRIES if len(ways) > 1 else 0):
        for way in ways:
            times[way] = min(times[way], run_once(name, "pylance", way, directory).seconds)
        ways = [way for way in ways if times[way] < CLEARLY_SLOWER * min(times.values())]
    return min(ways, key=times.__getitem__)


def fastest_way(name: str, directory: Path) -> Way:
    """It finds the way first, and then that way's batch size."""
    workload = WORKLOADS[name]
    ways = [Way(each) for each in workload.ways]
    run_once(name, "pylance", ways[0], directory)  # Or the first way would meet a cold page cache.
    way = fastest(name, ways, directory)
    if not workload.batched or way.name == "update":
        return way
    return fastest(name, [Way(way.name, size) for size in BATCH_SIZES], directory)


def compare(names: Sequence[str], directory: Path, rounds: int) -> dict[str, float]:
    """Prints two tables. Returns pylance's time over Pennon's, with both syncing."""
    speed = Report(
        "Milliseconds on disk",
        *("Workload", "pylance's fastest way", "pylance", "Pennon", "Floor", "Ratio"),
        *("pylance, synced", "Pennon, synced", "Ratio"),
    )
    ratios: dict[str, float] = {}
    unsynced, sizes = [], []
    for name in names:
        workload = WORKLOADS[name]
        tables.prepare(workload.table, directory)
        way = fastest_way(name, directory)
        # This round is not timed. It shows that the results are equal.
        results = []
        for side in ("pylance", "pennon"):
            run_once(name, side, way, directory, keep=True)
            results.append(outcome(directory))
        if not are_equal(results[0][0], results[1][0]):
            sys.exit(f"{name}: the results differ")
        written = [size for _, size in results]
        del results

        sides = ["pylance", "pennon", *["floor"] * bool(workload.floor)]
        sides += ["pylance synced", "pennon synced"] * any(written)
        runs = defaultdict(list)
        for round_ in range(2 * rounds - 1):
            for side in sides[:: -1 if round_ % 2 else 1]:
                runs[side].append(run_once(name, side, way, directory))
        seconds = {side: median(run.seconds for run in runs[side]) for side in sides}
        unsynced.append(ratio := seconds["pylance"] / seconds["pennon"])
        cells = [
            *(milliseconds(seconds.get(s)) for s in ("pylance", "pennon", "floor")),
            f"{ratio:.1f}",
        ]
        if any(written):
            ratio = seconds["pylance synced"] / seconds["pennon synced"]
            cells += [*(milliseconds(seconds[side]) for side in sides[-2:]), f"{ratio:.1f}"]
        ratios[name] = ratio
        speed.row(name, str(way), *cells, *[""] * (7 - len(cells)))
        memory = (megabytes(median(run.memory for run in runs[side])) for side in sides[:2])
        sizes.append([name, *memory, *(f"{size / 1e6:.2f}" if size else "" for size in written)])
    means = geometric_mean(unsynced), geometric_mean(ratios.values())
    print(f"\nGeometric mean: {means[0]:.1f}; synced, {means[1]:.1f}")

    header = ("pylance's memory", "Pennon's memory", "pylance wrote", "Pennon wrote")
    space = Report("Megabytes", "Workload", *header)
    for row in sizes:
        space.row(*row)
    shutil.rmtree(directory / "run.table")
    return ratios
