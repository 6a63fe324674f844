"""Sparse writes beside each of pylance's ways, and what a refresh costs beyond its transform.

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
from engines import BATCH_SIZE, THREADS, Function, Pylance
from report import Report, milliseconds
from workloads import reduce, rescale

UNSYNCED: dict[str, Any] = {"storage_options": {"fsync": "false"}, "progress": False}
CALLS: dict[str, Any] = {"batch_size": BATCH_SIZE, "concurrency": THREADS}


def shout(batch: pa.RecordBatch) -> pa.RecordBatch:
    return pa.record_batch({"text": pc.ascii_upper(batch["text"])})


def measure_text(batch: pa.RecordBatch) -> pa.RecordBatch:
    return pa.record_batch({"size": pc.binary_length(batch["text"])})


def negate(batch: pa.RecordBatch) -> pa.RecordBatch:
    return pa.record_batch({"minus": pc.negate(batch["id"])})


@dataclass(frozen=True)
class Case:
    table: str
    function: Function
    reads: str
    column: str
    filter: str | None = None
    sql: str | None = None
    """The same as `function`, where pylance's `update` can say it."""


CASES = {
    "sparse_10": Case("vectors", rescale, "embedding", "embedding", "id % 80000 = 7"),
    "sparse_1pc": Case("vectors", rescale, "embedding", "embedding", "id % 100 = 0"),
    "text_5pc": Case("docs", shout, "text", "text", "id % 20 = 0", "upper(text)"),
    "add_udf": Case("vectors", reduce, "embedding", "small"),
    "text_stage": Case("docs", measure_text, "text", "size"),
    "shards": Case("shards", negate, "id", "minus"),
}


def _upsert(case: Case, uri: str, whole_rows: bool) -> None:
    table = lance.dataset(uri)
    rows = table.to_table(None if whole_rows else ["id", case.column], filter=case.filter)
    values = pa.Table.from_batches(map(case.function, rows.to_batches()))[case.column]
    rows = rows.set_column(rows.column_names.index(case.column), case.column, values)
    table.merge_insert("id").when_matched_update_all().execute(rows)


def _plain_job(case: Case, uri: str, **options: Any) -> None:
    options |= {"transform": case.function, "read_columns": [case.reads], **CALLS, **UNSYNCED}
    if case.column in pennon.dataset(uri).schema.names:
        pennon.update_columns(uri, columns=[case.column], filter=case.filter, **options)
    else:
        pennon.add_columns(uri, **options)


def _refresh(case: Case, uri: str, version: str = "1", **options: Any) -> None:
    function, reads = case.function, [case.reads]
    computed = pennon.Computed(case.column, function, read_columns=reads, version=version, **CALLS)
    pennon.refresh(uri, [computed], **UNSYNCED, **options)


def _scan(case: Case, uri: str) -> None:
    for _ in pennon.dataset(uri).to_batches([case.reads, case.column], batch_size=BATCH_SIZE):
        pass


WAYS: dict[str, Callable[[Case, str], object]] = {
    "auto": lambda case, uri: _plain_job(case, uri, write_mode="auto"),
    "by fragment": lambda case, uri: Pylance({}).update(
        uri, case.function, case.column, case.reads, case.filter
    ),
    "upsert of rows": lambda case, uri: _upsert(case, uri, whole_rows=True),
    "upsert of the column": lambda case, uri: _upsert(case, uri, whole_rows=False),
    "update": lambda case, uri: lance.dataset(uri).update({case.column: case.sql}, case.filter),
    "job": _plain_job,
    "refresh": _refresh,
    "forced refresh": lambda case, uri: _refresh(case, uri, force=[case.column]),
    "scan": _scan,
}


def _seconds(name: str, way: str, table: Path, rounds: int) -> float:
    """It leaves the last round's table at `_copy_beside(table)`."""
    runs = []
    for _ in range(rounds):
        tables.link(table, copy := _copy_beside(table))
        os.sync()
        command = [sys.executable, __file__, name, way, str(copy)]
        settings = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
        runs.append(float(subprocess.check_output(command, env=settings)))
    return median(runs)


def _copy_beside(table: Path) -> Path:
    return table.with_name("computed.table")


def _table_for(name: str, directory: Path) -> Path:
    tables.prepare(CASES[name].table, directory)
    return directory / f"{CASES[name].table}.lance"


def _outcome(case: Case, table: Path) -> tuple[pa.Table, str]:
    """The column that the last round left, and the size of its new files."""
    copy = _copy_beside(table)
    files = (file.stat() for file in copy.rglob("*.*"))
    written = sum(file.st_size for file in files if file.st_nlink == 1)
    return lance.dataset(copy).to_table(["id", case.column]).sort_by("id"), f"{written / 1e6:.2f}"


def sparse(directory: Path, rounds: int) -> None:
    header = ("Workload", "pylance's fastest way", "ms", "MB", "Pennon ms", "MB", "Ratio", "Target")
    report = Report("Sparse writes", *header)
    for name in ("sparse_10", "sparse_1pc", "text_5pc"):
        case, table = CASES[name], _table_for(name, directory)
        ours = _seconds(name, "auto", table, 2 * rounds + 1)
        rows, written = _outcome(case, table)
        ways = [
            "by fragment",
            "upsert of rows",
            "upsert of the column",
            *["update"] * bool(case.sql),
        ]
        best = min(ways, key=lambda way: _seconds(name, way, table, rounds))
        theirs = _seconds(name, best, table, 2 * rounds + 1)
        their_rows, their_written = _outcome(case, table)
        assert rows.equals(their_rows), f"the engines disagree on {name}"
        figures = (milliseconds(theirs), their_written, milliseconds(ours), written)
        report.row(name, best, *figures, f"{theirs / ours:.1f}", "3")


def _refreshed(name: str, directory: Path) -> Path:
    tables.link(_table_for(name, directory), table := directory / "refreshed.table")
    _refresh(CASES[name], str(table), force=[CASES[name].column])
    return table


def refresh(directory: Path, rounds: int) -> None:
    rounds = 2 * rounds + 1
    header = ("Stale", "Workload", "Refresh ms", "Beside", "ms", "Ratio", "Target")
    report = Report("Refresh", *header)
    seconds = _seconds("shards", "refresh", _refreshed("shards", directory), rounds)
    report.row("nothing", "shards", milliseconds(seconds), "", "", "", "50 ms")

    def beside(stale: str, name: str, ways: tuple[str, str], table: Path, target: str) -> None:
        ours, plain = (_seconds(name, way, table, rounds) for way in ways)
        figures = (milliseconds(ours), ways[1], milliseconds(plain), f"{ours / plain:.2f}")
        report.row(stale, name, *figures, target)

    for name in ("add_udf", "text_stage"):
        beside("all", name, ("forced refresh", "job"), _table_for(name, directory), "1.2")
    for name in ("add_udf", "text_stage"):
        table = _refreshed(name, directory)
        lance.dataset(table).update_metadata({f"pennon.sealed.{CASES[name].column}": None})
        beside("none; no seals", name, ("refresh", "scan"), table, "1.5")


if __name__ == "__main__":
    pa.array(
        [0.0]
    ).to_numpy()  # The first conversion imports pandas, which is neither engine's time.
    start = time.perf_counter()
    WAYS[sys.argv[2]](CASES[sys.argv[1]], sys.argv[3])
    print(time.perf_counter() - start)
