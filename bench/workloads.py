"""What is timed. A workload that reads gives its batches; any other leaves a table to compare."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa

import floors
from engines import BATCH_SIZE, Engine
from tables import DIMENSIONS, WEEK, shuffled_labels

Batches = Iterable[pa.RecordBatch | pa.Table]


@dataclass(frozen=True)
class Workload:
    table: str
    target: float | None
    """pylance's time over Pennon's."""
    run: Callable[..., Batches | None]
    floor: Callable[[Path], None] | None = None
    from_memory: bool = False
    """Whether `run` is also given the table's rows."""
    source: Callable[[], pa.Table] | None = None
    """Makes other rows that `run` is given."""

    @property
    def suits_parquet(self) -> bool:
        return self.run in (scan, take, write)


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


def replace_embedding(filter: str | None) -> Callable[[Engine, str], None]:
    return lambda engine, uri: engine.update(uri, rescale, "embedding", "embedding", filter)


def scan(engine: Engine, uri: str, **options: object) -> Batches:
    yield from engine.open(uri).to_batches(batch_size=BATCH_SIZE, **options)


def take(engine: Engine, uri: str) -> Batches:
    table = engine.open(uri)
    for rows in np.random.default_rng(4).integers(table.count_rows(), size=(40, 256)).tolist():
        yield table.take(rows)


def write(engine: Engine, uri: str, rows: pa.Table) -> None:
    engine.write(rows, uri)


def add_nulls(engine: Engine, uri: str) -> None:
    engine.open(uri).add_columns(pa.field("new", pa.float32()))


SQL = {"weighted": "score * label + 1", "home": "country < 'm' AND user_id % 2 = 0"}
JULY_WEEK = "date >= date '2013-07-01' AND date < date '2013-07-08'"

WORKLOADS = {
    "update_week": Workload(
        "vectors", 2, lambda engine, uri: engine.update(uri, classify, "label", "embedding", WEEK)
    ),
    "update_range": Workload("vectors", 5, replace_embedding(WEEK), partial(floors.copy, files=1)),
    "update_scattered": Workload("vectors", 5, replace_embedding("id % 100 = 0"), floors.copy),
    "update_all": Workload(
        "vectors", 3, replace_embedding(None), partial(floors.stream, write_share=1)
    ),
    "add_udf": Workload(
        "vectors",
        3,
        lambda engine, uri: engine.add(uri, reduce, ["embedding"]),
        partial(floors.stream, write_share=32 / DIMENSIONS),
    ),
    "add_sql": Workload("events", 2, lambda engine, uri: engine.add(uri, SQL, None)),
    "merge_key": Workload(
        "events", 5, lambda engine, uri, rows: engine.merge(uri, rows, "id"), source=shuffled_labels
    ),
    "blob_stage": Workload(
        "images",
        3,
        lambda engine, uri: engine.update(uri, fingerprint, "label", "image", None, blobs=True),
        floors.read_with_sidecars,
    ),
    "scan_events": Workload("events", 2, scan),
    "scan_vectors": Workload("vectors", 3, scan, floors.stream),
    "filter": Workload(
        "events", 3, partial(scan, columns=["id", "text"], filter=f"{WEEK} AND label = 3")
    ),
    "take": Workload("events", 3, take),
    "write_events": Workload("events", 2, write, from_memory=True),
    "write_vectors": Workload(
        "vectors", 3, write, partial(floors.stream, read=False, write_share=1), from_memory=True
    ),
    "wide": Workload("wide", 3, partial(scan, columns=["c2500"])),
    "many_fragments": Workload("shards", 3, add_nulls),
    "flights_write": Workload("flights", None, write, from_memory=True),
    "flights_scan": Workload("flights", None, scan),
    "flights_take": Workload("flights", None, take),
    "flights_update": Workload(
        "flights",
        None,
        lambda engine, uri: engine.update(uri, very_late, "late", "arr_delay", JULY_WEEK),
    ),
}
