"""What is timed. A workload that reads gives its batches; any other leaves a table to compare."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

import floors
from engines import Engine, Update
from tables import DIMENSIONS, WEEK, drip_scores, shuffled_labels, shuffled_vectors

Batches = Iterable[pa.RecordBatch | pa.Table]


@dataclass(frozen=True)
class Workload:
    table: str
    run: Callable[..., Batches | None]
    ways: tuple[str, ...] = ("",)
    """pylance's ways to do it. Each is tried, and the fastest counts."""
    floor: Callable[[Path], None] | None = None
    from_memory: bool = False
    """Whether `run` is also given the table's rows."""
    source: Callable[[], pa.Table] | None = None
    """Makes other rows that `run` is given."""
    batched: bool = True
    """Whether a batch size can matter."""


def matrix(batch: pa.RecordBatch) -> np.ndarray:
    return np.asarray(batch["embedding"].flatten()).reshape(-1, DIMENSIONS)


def vector_column(name: str, values: np.ndarray) -> pa.RecordBatch:
    return pa.record_batch(
        {name: pa.FixedSizeListArray.from_arrays(values.reshape(-1), values.shape[1])}
    )


def classify(batch: pa.RecordBatch) -> pa.RecordBatch:
    return pa.record_batch({"label": matrix(batch)[:, :10].argmax(axis=1).astype(np.int32)})


def rescale(batch: pa.RecordBatch) -> pa.RecordBatch:
    return vector_column("embedding", matrix(batch) * np.float32(0.5))


def reduce(batch: pa.RecordBatch) -> pa.RecordBatch:
    values = matrix(batch)
    return vector_column("small", values[:, :32] - values[:, 32:64])


def fingerprint(batch: pa.RecordBatch) -> pa.RecordBatch:
    """From the first, middle and last byte of each image."""
    images = batch["image"]
    _, offsets, content = images.buffers()
    bounds = np.frombuffer(offsets, np.int64)[images.offset :][: len(images) + 1]
    places = [bounds[:-1], (bounds[:-1] + bounds[1:]) // 2, bounds[1:] - 1]
    return pa.record_batch({"label": np.frombuffer(content, np.uint8)[places].sum(0, np.int32)})


def very_late(batch: pa.RecordBatch) -> pa.RecordBatch:
    return pa.record_batch({"late": batch["arr_delay"].fill_null(0).to_numpy() > 60})


def shout(batch: pa.RecordBatch) -> pa.RecordBatch:
    return pa.record_batch({"text": pc.ascii_upper(batch["text"])})


def measure_text(batch: pa.RecordBatch) -> pa.RecordBatch:
    return pa.record_batch({"size": pc.binary_length(batch["text"])})


def update(table: str, job: Update, floor: Callable[[Path], None] | None = None) -> Workload:
    upserts = ["upsert of the column", "upsert of rows", "upsert in place"]
    ways = ["by fragment", *(upserts if job.filter else ["stream"])]
    ways += ["update"] * bool(job.sql)
    return Workload(table, lambda engine, uri: engine.update(uri, job), tuple(ways), floor)


def new_vectors(filter: str | None, floor: Callable[[Path], None] | None = None) -> Workload:
    return update("vectors", Update(rescale, "embedding", "embedding", filter), floor)


def add(
    table: str, transform: Any, reads: list[str] | None, floor: Callable[[Path], None] | None = None
) -> Workload:
    ways = ("by fragment", "add_columns")
    return Workload(table, lambda engine, uri: engine.add(uri, transform, reads), ways, floor)


def merge(table: str, source: Callable[[], pa.Table], on: str, new_bytes: int) -> Workload:
    ways = ("index_in, by fragment", "index_in", "merge")
    floor = partial(floors.write, size=new_bytes)
    return Workload(
        table, lambda engine, uri, rows: engine.merge(uri, rows, on), ways, floor, source=source
    )


def count_like(engine: Engine, uri: str) -> Batches:
    yield pa.table({"rows": [engine.open(uri).count_rows("text LIKE '%timeout%'")]})


def scan(engine: Engine, uri: str, **options: object) -> Batches:
    yield from engine.open(uri).to_batches(batch_size=engine.batch_size, **options)


def take(engine: Engine, uri: str) -> Batches:
    table = engine.open(uri)
    for rows in np.random.default_rng(4).integers(table.count_rows(), size=(40, 256)).tolist():
        yield table.take(rows)


def write(table: str, floor: Callable[[Path], None] | None = None) -> Workload:
    return Workload(
        table,
        lambda engine, uri, rows: engine.write(rows, uri),
        ("write_dataset", "by fragment"),
        floor,
        from_memory=True,
        batched=False,
    )


def add_nulls(engine: Engine, uri: str) -> None:
    engine.open(uri).add_columns(pa.field("new", pa.float32()))


SQL = {"weighted": "score * label + 1", "home": "country < 'm' AND user_id % 2 = 0"}
TEXT_SQL = {"clean": "lower(trim(text))", "length": "length(text)"}
JULY_WEEK = "date >= date '2013-07-01' AND date < date '2013-07-08'"
VERY_LATE = "coalesce(arr_delay, 0) > 60"
COPY = partial(floors.stream, write_share=1)

WORKLOADS = {
    "update_week": update("vectors", Update(classify, "label", "embedding", WEEK)),
    "update_range": new_vectors(WEEK),
    "sparse_10": new_vectors("id % 80000 = 7"),
    "sparse_1pc": new_vectors("id % 100 = 0"),
    "vectors_all": new_vectors(None, COPY),
    "text_5pc": update("docs", Update(shout, "text", "text", "id % 20 = 0", "upper(text)")),
    "text_all": update("docs", Update(shout, "text", "text", sql="upper(text)")),
    "text_stage": update("docs", Update(measure_text, "size", "text")),
    "drips_update": update("drips", Update(classify, "label", "embedding")),
    "blob_stage": update(
        "images", Update(fingerprint, "label", "image", blobs=True), floors.read_with_sidecars
    ),
    "add_udf": add(
        "vectors", reduce, ["embedding"], partial(floors.stream, write_share=32 / DIMENSIONS)
    ),
    "add_sql": add("events", SQL, None),
    "sql_text": add("docs", TEXT_SQL, None),
    "many_fragments": Workload("shards", add_nulls, batched=False),
    "merge_int": merge("events", shuffled_labels, "id", 36_000_000),
    "merge_uuid": merge("keyed", shuffled_vectors, "key", 512_000_000),
    "compact": Workload(
        "drips",
        lambda engine, uri: engine.compact(uri),
        ("reencode", "try_binary_copy"),
        COPY,
        batched=False,
    ),
    "scan_events": Workload("events", scan),
    "scan_vectors": Workload("vectors", scan, floor=floors.stream),
    "scan_docs": Workload("docs", scan),
    "scan_drips": Workload("drips", scan, floor=floors.stream),
    "scan_nested": Workload("nested", scan),
    "filter": Workload(
        "events", partial(scan, columns=["id", "text"], filter=f"{WEEK} AND label = 3")
    ),
    "like_docs": Workload("docs", count_like, batched=False),
    "take": Workload("events", take, batched=False),
    "take_docs": Workload("docs", take, batched=False),
    "wide": Workload("wide", partial(scan, columns=["c2500"])),
    "write_events": write("events"),
    "write_vectors": write("vectors", partial(COPY, read=False)),
    "write_docs": write("docs"),
    "write_nested": write("nested"),
    "flights_write": write("flights"),
    "flights_scan": Workload("flights", scan),
    "flights_take": Workload("flights", take, batched=False),
    "flights_update": Workload(
        "flights",
        lambda engine, uri: engine.update(
            uri, Update(very_late, "late", "arr_delay", JULY_WEEK, VERY_LATE)
        ),
        ("by fragment", "update"),
    ),
}

# pylance's other ways to merge wait for each of the 2,000 fragments in turn.
DRIPS_MERGE = replace(
    merge("drips", drip_scores, "id", 0), ways=("index_in, by fragment",), floor=None
)
WITH_REMOTE = WORKLOADS | {"drips_merge": DRIPS_MERGE}
"""With the workloads that run only on an object store."""
