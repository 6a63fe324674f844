"""Runs `add_columns` on Ray: beside lance-ray, and on many fragments. See docs/ray.md."""

import argparse
import json
import os
import shutil
import subprocess
import sys
from collections import defaultdict
from importlib import metadata
from pathlib import Path
from statistics import median

import lance
import pyarrow.compute as pc

import local_ray
import tables
from engines import THREADS
from report import Report, megabytes, milliseconds

HERE = Path(__file__).parent
Figures = dict[str, float]


def drive(engine: str, originals: list[Path], packages: Path | None = None) -> list[Figures]:
    """In a fresh driver, on fresh hard-linked copies."""
    copies = [copy_of(original, i) for i, original in enumerate(originals)]
    for original, copy in zip(originals, copies, strict=True):
        tables.link(original, copy)
    os.sync()
    path = os.pathsep.join(map(str, filter(None, [packages, os.environ.get("PYTHONPATH"), HERE])))
    command = [sys.executable, HERE / "ray_measure.py", engine, *copies]
    output = subprocess.check_output(list(map(str, command)), env=os.environ | {"PYTHONPATH": path})
    calls: list[Figures] = json.loads(output.splitlines()[-1])
    return calls


def copy_of(original: Path, call: int) -> Path:
    return original.parent / "ray" / f"{call}.lance"


def compare(directory: Path, packages: Path, rounds: int) -> None:
    tables.prepare("vectors", directory)
    vectors, tiny = directory / "vectors.lance", directory / "tiny.lance"
    if not tiny.exists():
        lance.write_dataset(lance.dataset(vectors).head(4), tiny, max_rows_per_file=1)
    sides = {"lance-ray": packages, "pennon": None, "durable": None}

    # The first round is not timed. It shows that the results are equal.
    results = []
    for side in ("lance-ray", "pennon"):
        drive(side, [vectors], sides[side])
        results.append(lance.dataset(copy_of(vectors, 0)).to_table(["id", "small"]))
    if results[0] != results[1]:
        sys.exit("the results differ")

    runs = defaultdict(list)
    for round_ in range(rounds):
        for side in list(sides)[:: -1 if round_ % 2 else 1]:
            calls = drive(side, [vectors, vectors, tiny], sides[side])
            first, second, idle = (call["seconds"] for call in calls)
            runs[side].append([first, second, idle, second - idle])
    report = Report("On Ray", "add_columns", "lance-ray ms", "Pennon ms", "Durable ms", "Ratio")
    for i, name in enumerate(["First call", "Second call", "On four rows", "Their difference"]):
        seconds = [median(run[i] for run in runs[side]) for side in sides]
        report.row(name, *map(milliseconds, seconds), f"{seconds[0] / seconds[1]:.1f}")


def scale(directory: Path) -> None:
    tables.prepare("shards", directory)
    many, few = directory / "shards.lance", directory / "few_shards.lance"
    if not few.exists():
        lance.write_dataset(tables.shards().slice(0, 20_000), few, max_rows_per_file=20)
    header = ["Workers", "Fragments", "Seconds", "Driver CPU s", "Commit s", "Driver MB"]
    report = Report("Many fragments on Ray", *header, "Task bytes")
    for engine in ("tasks", "actors"):
        for table in (few, many):
            (call,) = drive(engine, [table])
            done = lance.dataset(copy_of(table, 0))
            found = done.to_table()
            if found["double"] != pc.multiply(found["id"], 2):
                sys.exit("the result is wrong")
            cells = [engine, f"{len(done.get_fragments()):,}"]
            cells += [f"{call[name]:.1f}" for name in ("seconds", "cpu", "commit")]
            report.row(*cells, megabytes(call["memory"]), str(call["task"]))


def main() -> None:
    build = HERE.parent / "build"
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=["compare", "scale"])
    parser.add_argument("--rounds", type=int, default=6)
    parser.add_argument("--directory", type=Path, default=build / "bench")
    parser.add_argument("--peer", type=Path, default=build / "lance-ray", help="its packages")
    options = parser.parse_args()
    directory, peer = options.directory.resolve(), options.peer.resolve()
    directory.mkdir(parents=True, exist_ok=True)
    theirs = {each.name: each.version for each in metadata.distributions(path=[str(peer)])}
    if "lance-ray" not in theirs:
        parser.error(f"lance-ray is not in {peer}; `make bench-ray` puts it there")

    print(
        f"Ray {metadata.version('ray')}, lance-ray {theirs['lance-ray']} on pylance "
        f"{theirs['pylance']}, {len(os.sched_getaffinity(0))} cores"
    )
    with local_ray.cluster({"num_cpus": THREADS}):
        if options.only != "scale":
            compare(directory, peer, options.rounds)
        if options.only != "compare":
            scale(directory)
    shutil.rmtree(directory / "ray")


if __name__ == "__main__":
    main()
