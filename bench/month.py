"""What it costs to keep three chained columns right through a month of changes."""

import shutil
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import timedelta
from pathlib import Path

import lance
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

import pennon
import tables
from engines import BATCH_SIZE, THREADS, Function, Pylance, Update
from report import Report, megabytes
from workloads import vector_column

ROWS, APPENDED, EDITED = 1_000_000, 10_000, 1_000
DAYS, UPGRADE_DAY = 30, 15
DIMENSIONS = 64


def clean(batch: pa.RecordBatch) -> pa.RecordBatch:
    return pa.record_batch({"clean": pc.ascii_upper(batch["text"])})


def embed(batch: pa.RecordBatch, model: int) -> pa.RecordBatch:
    counts = [pc.count_substring(batch["clean"], "E"), pc.binary_length(batch["clean"])]
    seeds = (counts[0].to_numpy() * 100 + counts[1].to_numpy() + model).astype(np.float32)
    return vector_column("embedding", np.outer(seeds, np.arange(1, DIMENSIONS + 1, dtype="f4")))


def classify(batch: pa.RecordBatch) -> pa.RecordBatch:
    first = np.asarray(batch["embedding"].flatten())[::DIMENSIONS]
    return pa.record_batch({"label": first.astype(np.int32) % 10})


@dataclass
class Pipeline:
    model: int = 1
    batches: list[int] = field(default_factory=list)
    """The number of rows in each call of any stage."""

    def stages(self) -> list[Update]:
        def counted(function: Function) -> Function:
            def call(batch: pa.RecordBatch) -> pa.RecordBatch:
                self.batches.append(len(batch))
                return function(batch)

            return call

        return [
            Update(counted(clean), "clean", "text"),
            Update(counted(lambda batch: embed(batch, self.model)), "embedding", "clean"),
            Update(counted(classify), "label", "embedding"),
        ]


def refresh(uri: str, pipeline: Pipeline, day: int) -> None:
    computed = [
        pennon.Computed(
            stage.column,
            stage.function,
            read_columns=[stage.reads],
            version=pipeline.model if stage.column == "embedding" else 1,
            batch_size=BATCH_SIZE,
            concurrency=THREADS,
        )
        for stage in pipeline.stages()
    ]
    pennon.refresh(uri, computed, progress=False)


def recompute(uri: str, pipeline: Pipeline, day: int) -> None:
    for stage in pipeline.stages():
        if day == 0:
            Pylance({}, "by fragment").add(uri, stage.function, [stage.reads])
        else:
            Pylance({}, "stream").update(uri, stage)


def fill_nulls(uri: str, pipeline: Pipeline, day: int) -> None:
    """Its user knows of the upgrade, and recomputes the last two stages on that day."""
    if day == 0:
        return recompute(uri, pipeline, day)
    for stage in pipeline.stages():
        if day == UPGRADE_DAY and stage.column != "clean":
            Pylance({}, "stream").update(uri, stage)
        else:
            nulls = Update(stage.function, stage.column, stage.reads, "label IS NULL")
            Pylance({}, "by fragment").update(uri, nulls)


def change(uri: str, texts: pa.Array, day: int) -> None:
    """What other tools do to the table in a day."""
    rng = np.random.default_rng(day)
    rows = ROWS + (day - 1) * APPENDED

    def with_texts(ids: np.ndarray) -> pa.Table:
        return pa.table({"id": ids, "text": texts.take(rng.integers(0, ROWS, len(ids)))})

    edits = with_texts(rng.choice(rows, EDITED, replace=False))
    lance.dataset(uri).merge_insert("id").when_matched_update_all().execute(edits)
    table = lance.write_dataset(with_texts(np.arange(rows, rows + APPENDED)), uri, mode="append")
    if day % 7 == 0:
        table.optimize.compact_files(target_rows_per_fragment=ROWS // 8)
    lance.dataset(uri).cleanup_old_versions(timedelta(0), delete_unverified=True)


def wrong_rows(uri: str, model: int) -> int:
    wrong = 0
    for batch in lance.dataset(uri).to_batches():
        embedding = embed(cleaned := clean(batch), model)
        stored, right = (np.asarray(b["embedding"].flatten()) for b in (batch, embedding))
        differs = (stored != right).reshape(-1, DIMENSIONS).any(axis=1)
        for name, values in (("clean", cleaned), ("label", classify(embedding))):
            differs |= np.asarray(pc.not_equal(batch[name], values[name]).fill_null(True))
        wrong += int(differs.sum())
    return wrong


def sizes_in(folder: Path) -> dict[Path, int]:
    return {file: file.stat().st_size for file in folder.rglob("*.*")}


WAYS: dict[str, Callable[[str, Pipeline, int], None]] = {
    "Pennon: `refresh`": refresh,
    "pylance: recompute everything": recompute,
    "pylance: fill nulls": fill_nulls,
}


def month(directory: Path, rounds: int) -> None:
    """One run of each way. Day 0, which fills the columns, does not count."""
    report = Report("A month", "Way", "Rows computed", "MB written", "Seconds", "Wrong rows")
    texts = tables.events(ROWS)["text"].combine_chunks()
    folder = directory / "month.table"
    for name, way in WAYS.items():
        shutil.rmtree(folder, ignore_errors=True)
        rows = pa.table({"id": np.arange(ROWS), "text": texts})
        lance.write_dataset(rows, folder, max_rows_per_file=ROWS // 8)
        way(str(folder), pipeline := Pipeline(), 0)
        pipeline.batches.clear()
        seconds, written = 0.0, 0
        for day in range(1, DAYS + 1):
            change(str(folder), texts, day)
            pipeline.model += day == UPGRADE_DAY
            before, start = sizes_in(folder), time.perf_counter()
            way(str(folder), pipeline, day)
            seconds += time.perf_counter() - start
            written += sum(size for file, size in sizes_in(folder).items() if file not in before)
        wrong = wrong_rows(str(folder), pipeline.model)
        report.row(
            name, f"{sum(pipeline.batches):,}", megabytes(written), f"{seconds:.1f}", f"{wrong:,}"
        )
    shutil.rmtree(folder)
