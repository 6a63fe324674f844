"""The workloads beside pylance, on disk."""

import shutil
import sys
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from statistics import median

import lance
import pyarrow as pa

import tables
from measure import Run, measure
from report import Report, megabytes, milliseconds
from workloads import WORKLOADS


def run_once(name: str, side: str, directory: Path, keep: bool = False) -> Run:
    """On a fresh hard-linked copy, `SIDE.table`."""
    workload = WORKLOADS[name]
    clear(side, directory)
    copy = directory / f"{side}.table"
    if not workload.from_memory or side == "floor":
        suffix = "parquet" if side == "parquet" else "lance"
        tables.link(directory / f"{workload.table}.{suffix}", copy)
    rows = directory / f"{workload.table}.arrow"
    return measure(name, side, copy, rows=rows, keep=directory / f"{side}.read" if keep else None)


def clear(side: str, directory: Path) -> None:
    if (copy := directory / f"{side}.table").is_dir():
        shutil.rmtree(copy)
    copy.unlink(missing_ok=True)
    (directory / f"{side}.read").unlink(missing_ok=True)


def outcome(side: str, directory: Path) -> pa.Table:
    """What a run read; or else the table that it left, as pylance reads it."""
    if (read := directory / f"{side}.read").exists():
        return pa.ipc.open_file(pa.memory_map(str(read))).read_all()
    return lance.dataset(directory / f"{side}.table").to_table()


def new_bytes(side: str, directory: Path) -> int:
    files = (file.stat() for file in (directory / f"{side}.table" / "data").rglob("*.*"))
    return sum(file.st_size for file in files if file.st_nlink == 1)


def rescan_ratio(directory: Path, rounds: int) -> float:
    """pylance's time to scan the table that Pennon wrote, over that for its own."""
    ours, theirs = [], []
    for _ in range(rounds):
        ours.append(measure("scan_events", "pylance", directory / "pennon.table").seconds)
        theirs.append(measure("scan_events", "pylance", directory / "pylance.table").seconds)
    return median(ours) / median(theirs)


def compare(names: Sequence[str], directory: Path, rounds: int) -> dict[str, float]:
    """Prints a table, and returns the ratios."""
    report = Report(
        "On disk",
        *("Workload", "pylance ms", "Pennon ms", "Durable ms", "Floor ms", "Parquet ms"),
        *("Ratio", "Target", "pylance MB", "Pennon MB", "File size", "Rescan"),
    )
    ratios = {}
    for name in names:
        workload = WORKLOADS[name]
        tables.prepare(workload.table, directory, with_parquet=workload.suits_parquet)
        sides = ["pennon", "pylance"]
        # The first round is not timed. It shows that the results are equal.
        for side in sides:
            run_once(name, side, directory, keep=True)
        if outcome("pennon", directory) != outcome("pylance", directory):
            sys.exit(f"{name}: the results differ")
        ours, theirs = (new_bytes(side, directory) for side in sides)
        rescan = f"{rescan_ratio(directory, rounds):.2f}" if workload.from_memory else ""
        sides += ["durable"] * (not (directory / "pennon.read").exists())
        sides += ["floor"] * bool(workload.floor) + ["parquet"] * workload.suits_parquet

        runs = defaultdict(list)
        for side in sides:
            clear(side, directory)
        for round_ in range(rounds):
            for side in sides[:: -1 if round_ % 2 else 1]:
                runs[side].append(run_once(name, side, directory))
                clear(side, directory)
        seconds = {side: median(run.seconds for run in runs[side]) for side in sides}
        ratios[name] = seconds["pylance"] / seconds["pennon"]
        columns = ("pylance", "pennon", "durable", "floor", "parquet")
        report.row(
            name,
            *(milliseconds(seconds.get(side)) for side in columns),
            f"{ratios[name]:.1f}",
            f"{workload.target or ''}",
            *(megabytes(median(run.memory for run in runs[side])) for side in columns[:2]),
            f"{ours / theirs:.2f}" if theirs else "",
            rescan,
        )
    return ratios
