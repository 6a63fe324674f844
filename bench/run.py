"""Runs the workloads beside pylance, and prints one table. See docs/performance.md."""

import argparse
import json
import os
import shutil
import subprocess
import sys
from collections import defaultdict
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from statistics import median

import lance
import pyarrow as pa

import tables
from workloads import WORKLOADS

HERE = Path(__file__).parent
MEGABYTE = 1_000_000
# No workload needs them, and they spin for a while after NumPy is imported.
os.environ["OPENBLAS_NUM_THREADS"] = "1"


@dataclass(frozen=True)
class Run:
    seconds: float
    memory: int


def run_once(name: str, side: str, directory: Path, keep: bool) -> Run:
    """In a fresh process, on a fresh hard-linked copy at `SIDE.lance`."""
    workload = WORKLOADS[name]
    copy, read = directory / f"{side}.lance", directory / f"{side}.arrow"
    read.unlink(missing_ok=True)
    if not workload.from_memory or side == "floor":
        shutil.copytree(directory / f"{workload.table}.lance", copy, copy_function=os.link)
    os.sync()
    command = [
        sys.executable,
        HERE / "measure.py",
        name,
        side,
        copy,
        directory / f"{workload.table}.arrow",
    ]
    output = subprocess.check_output([*map(str, command), *([str(read)] if keep else [])])
    return Run(**json.loads(output))


def outcome(side: str, directory: Path) -> pa.Table:
    """What a run read; or else the table that it left, as pylance reads it."""
    if (read := directory / f"{side}.arrow").exists():
        return pa.ipc.open_file(pa.memory_map(str(read))).read_all()
    return lance.dataset(directory / f"{side}.lance").to_table()


def new_bytes(side: str, directory: Path) -> int:
    files = (file.stat() for file in (directory / f"{side}.lance" / "data").rglob("*.*"))
    return sum(file.st_size for file in files if file.st_nlink == 1)


def clear(sides: list[str], directory: Path) -> None:
    for side in sides:
        shutil.rmtree(directory / f"{side}.lance", ignore_errors=True)
        (directory / f"{side}.arrow").unlink(missing_ok=True)


def measure(name: str, directory: Path, rounds: int) -> list[str]:
    workload = WORKLOADS[name]
    tables.prepare(workload.table, directory)
    sides = ["pennon", "pylance"]
    # The first round is not timed. It shows that the results are equal.
    clear([*sides, "durable", "floor"], directory)
    for side in sides:
        run_once(name, side, directory, keep=True)
    if outcome("pennon", directory) != outcome("pylance", directory):
        sys.exit(f"{name}: the results differ")
    written = {side: new_bytes(side, directory) for side in sides}
    writes = not (directory / "pennon.arrow").exists()
    clear(sides, directory)

    sides += ["durable"] * writes + ["floor"] * (workload.floor is not None)
    runs = defaultdict(list)
    for round_ in range(rounds):
        for side in sides[:: -1 if round_ % 2 else 1]:
            runs[side].append(run_once(name, side, directory, keep=False))
            clear([side], directory)
    seconds = {side: median(run.seconds for run in runs[side]) for side in sides}
    return [
        name,
        *(
            f"{1000 * seconds[side]:.0f}" if side in seconds else ""
            for side in ("pylance", "pennon", "durable", "floor")
        ),
        f"{seconds['pylance'] / seconds['pennon']:.1f}",
        f"{workload.target or ''}",
        *(
            f"{median(run.memory for run in runs[side]) / MEGABYTE:.0f}"
            for side in ("pylance", "pennon")
        ),
        f"{written['pennon'] / written['pylance']:.2f}" if written["pylance"] else "",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", metavar="WORKLOAD", help=", ".join(WORKLOADS))
    parser.add_argument("--rounds", type=int, default=6)
    parser.add_argument("--directory", type=Path, default=HERE.parent / "build" / "bench")
    options = parser.parse_args()
    for name in set(options.workloads) - WORKLOADS.keys():
        parser.error(f"there is no workload {name}")
    options.directory.mkdir(parents=True, exist_ok=True)

    cores = len(os.sched_getaffinity(0))
    print(f"pylance {version('pylance')}, pyarrow {pa.__version__}, {cores} cores\n")
    header = [
        "Workload",
        "pylance ms",
        "Pennon ms",
        "Durable ms",
        "Floor ms",
        "Ratio",
        "Target",
        "pylance MB",
        "Pennon MB",
        "File size",
    ]
    widths = [max(map(len, WORKLOADS)), *map(len, header[1:])]

    def show(cells: list[str]) -> None:
        padded = [cells[0].ljust(widths[0]), *map(str.rjust, cells[1:], widths[1:])]
        print("| " + " | ".join(padded) + " |", flush=True)

    show(header)
    show(["-" * widths[0], *("-" * (width - 1) + ":" for width in widths[1:])])
    for name in options.workloads or WORKLOADS:
        show(measure(name, options.directory, options.rounds))


if __name__ == "__main__":
    main()
