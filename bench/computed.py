"""What a refresh costs beyond its transform.

Each figure is the median of runs in fresh processes, on a fresh copy of the table.
"""

import os
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Any

import lance
import pyarrow as pa
import pyarrow.compute as pc

import pennon
import tables
from engines import THREADS, Function
from measure import warm_up
from report import Report, milliseconds
from workloads import measure_text, reduce

UNSYNCED: dict[str, Any] = {"storage_options": {"fsync": "false"}, "progress": False}
CALLS: dict[str, Any] = {"concurrency": THREADS}


def negate(batch: pa.RecordBatch) -> pa.RecordBatch:
    return pa.record_batch({"minus": pc.negate(batch["id"])})


@dataclass(frozen=True)
class Case:
    table: str
    function: Function
    reads: str
    column: str


CASES = {
    "add_udf": Case("vectors", reduce, "embedding", "small"),
    "text_stage": Case("docs", measure_text, "text", "size"),
    "shards": Case("shards", negate, "id", "minus"),
}


def _plain_job(case: Case, uri: str, **options: Any) -> None:
    options |= {"transform": case.function, "read_columns": [case.reads], **CALLS, **UNSYNCED}
    if case.column in pennon.dataset(uri).schema.names:
        pennon.update_columns(uri, columns=[case.column], **options)
    else:
        pennon.add_columns(uri, **options)


def _refresh(case: Case, uri: str, version: str = "1", **options: Any) -> None:
    function, reads = case.function, [case.reads]
    computed = pennon.Computed(case.column, function, read_columns=reads, version=version, **CALLS)
    pennon.refresh(uri, [computed], **UNSYNCED, **options)


def _scan(case: Case, uri: str) -> None:
    for _ in pennon.dataset(uri).to_batches([case.reads, case.column]):
        pass


WAYS: dict[str, Callable[[Case, str], object]] = {
    "job": _plain_job,
    "refresh": _refresh,
    "forced refresh": lambda case, uri: _refresh(case, uri, force=[case.column]),
    "scan": _scan,
}


def _run_once(name: str, way: str, table: Path) -> float:
    tables.link(table, copy := table.with_name("computed.table"))
    os.sync()
    command = [sys.executable, __file__, name, way, str(copy)]
    return float(subprocess.check_output(command, env=os.environ | {"OPENBLAS_NUM_THREADS": "1"}))


def _seconds(name: str, ways: tuple[str, ...], table: Path, rounds: int) -> list[float]:
    """The ways take turns, so that the machine's slow spells fall on all alike."""
    runs = [[_run_once(name, way, table) for way in ways] for _ in range(rounds)]
    return [median(each) for each in zip(*runs, strict=True)]


def _table_for(name: str, directory: Path) -> Path:
    tables.prepare(CASES[name].table, directory)
    return directory / f"{CASES[name].table}.lance"


def _refreshed(name: str, directory: Path) -> Path:
    tables.link(_table_for(name, directory), table := directory / "refreshed.table")
    _refresh(CASES[name], str(table), force=[CASES[name].column])
    return table


def refresh(directory: Path, rounds: int) -> None:
    rounds = 2 * rounds + 1
    header = ("Stale", "Workload", "Refresh ms", "Beside", "ms", "Ratio")
    report = Report("Refresh", *header)
    (seconds,) = _seconds("shards", ("refresh",), _refreshed("shards", directory), rounds)
    report.row("nothing", "shards", milliseconds(seconds), "", "", "")

    def beside(stale: str, name: str, ways: tuple[str, str], table: Path) -> None:
        ours, plain = _seconds(name, ways, table, rounds)
        figures = (milliseconds(ours), ways[1], milliseconds(plain), f"{ours / plain:.2f}")
        report.row(stale, name, *figures)

    for name in ("add_udf", "text_stage"):
        beside("all", name, ("forced refresh", "job"), _table_for(name, directory))
    for name in ("add_udf", "text_stage"):
        table = _refreshed(name, directory)
        lance.dataset(table).update_metadata({f"pennon.sealed.{CASES[name].column}": None})
        beside("none; no seals", name, ("refresh", "scan"), table)


if __name__ == "__main__":
    warm_up()
    start = time.perf_counter()
    WAYS[sys.argv[2]](CASES[sys.argv[1]], sys.argv[3])
    print(time.perf_counter() - start)
