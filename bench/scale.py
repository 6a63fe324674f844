"""Pennon's jobs on ten times the rows, in one fragment."""

import shutil
from pathlib import Path
from statistics import median

import lance

import tables
from measure import Run, measure
from report import Report, megabytes, milliseconds
from workloads import WORKLOADS

NAMES = ["update_week", "vectors_all", "add_udf"]
ROWS = 800_000


def typical(name: str, side: str, table: Path, rounds: int) -> Run:
    copy = table.with_name("scaled.table")
    runs = []
    for _ in range(rounds + 1):
        tables.link(table, copy)
        runs.append(measure(name, side, copy))
    shutil.rmtree(copy)
    return Run(median(run.seconds for run in runs[1:]), max(run.memory for run in runs))


def growth(one: Run, ten: Run) -> list[str]:
    times = map(milliseconds, (one.seconds, ten.seconds))
    return [*times, f"{ten.seconds / one.seconds:.1f}"]


def scale(directory: Path, rounds: int) -> None:
    report = Report(
        "In one fragment, synced",
        *("Workload", "1x ms", "10x ms", "Growth", "1x floor", "10x floor", "Its growth"),
        *("1x MB", "10x MB"),
    )
    paths = [directory / f"vectors-{times}x.lance" for times in (1, 10)]
    for path, rows in zip(paths, (ROWS, 10 * ROWS), strict=True):
        stream = tables.vector_stream(rows)
        lance.write_dataset(stream, path, mode="overwrite", max_rows_per_file=rows)
    for name in NAMES:
        runs = [typical(name, "pennon synced", path, rounds) for path in paths]
        floor = ["", "", ""]
        if WORKLOADS[name].floor:
            floor = growth(*(typical(name, "floor synced", path, rounds) for path in paths))
        report.row(name, *growth(*runs), *floor, *(megabytes(run.memory) for run in runs))
    for path in paths:
        shutil.rmtree(path)
