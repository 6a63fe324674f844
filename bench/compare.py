"""The workloads on disk, beside pylance's fastest way to do each."""

import shutil
import sys
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from statistics import geometric_mean, median

import lance
import pyarrow as pa

import tables
from measure import Run, measure
from report import Report, megabytes, milliseconds
from workloads import WORKLOADS

# A way that takes this many times as long as another is not tried again.
CLEARLY_SLOWER = 1.5


def run_once(name: str, side: str, way: str, directory: Path, keep: bool = False) -> Run:
    """On a fresh hard-linked copy, `run.table`."""
    workload, copy, read = WORKLOADS[name], directory / "run.table", directory / "run.read"
    shutil.rmtree(copy, ignore_errors=True)
    read.unlink(missing_ok=True)
    if not workload.from_memory or side.startswith("floor"):
        tables.link(directory / f"{workload.table}.lance", copy)
    rows = directory / f"{workload.table}.arrow"
    return measure(name, side, copy, way=way, rows=rows, keep=read if keep else None)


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


def fastest_way(name: str, directory: Path) -> str:
    ways = WORKLOADS[name].ways
    times: dict[str, float] = {}
    for _ in range(2):
        for way in ways if len(ways) > 1 else ():
            seconds = run_once(name, "pylance", way, directory).seconds
            times[way] = min(seconds, times.get(way, seconds))
        ways = tuple(
            w for w in ways if not times or times[w] < CLEARLY_SLOWER * min(times.values())
        )
    return min(ways, key=lambda way: times.get(way, 0))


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
        for round_ in range(rounds):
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
        speed.row(name, way, *cells, *[""] * (7 - len(cells)))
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
