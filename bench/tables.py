"""The tables that the workloads run on. pylance writes them, in its default format."""

import runpy
import shutil
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

DIMENSIONS = 256
FIRST_DAY = np.datetime64("2026-06-01")
WEEK = "date >= date '2026-07-08' AND date < date '2026-07-15'"


def sorted_dates(rows: int) -> pa.Array:
    return pa.array(FIRST_DAY + np.arange(rows) * 120 // rows)


def vectors(rows: int = 800_000) -> pa.Table:
    rng = np.random.default_rng(1)
    items = rng.random(rows * DIMENSIONS, np.float32)
    return pa.table(
        {
            "id": np.arange(rows),
            "date": sorted_dates(rows),
            "label": rng.integers(0, 10, rows, np.int32),
            "embedding": pa.FixedSizeListArray.from_arrays(items, DIMENSIONS),
        }
    )


def events(rows: int = 4_000_000) -> pa.Table:
    rng = np.random.default_rng(2)
    letters = list("etaoinshrdlucmfw")

    def pick(choices: int, length: int, count: int) -> pa.Array:
        words = ["".join(rng.choice(letters, rng.integers(2, length + 1))) for _ in range(choices)]
        return pa.array(words).take(rng.zipf(1.3, count) % choices)

    ends = np.concatenate([[0], rng.integers(0, 5, rows).cumsum()]).astype(np.int32)
    return pa.table(
        {
            "id": np.arange(rows),
            "date": sorted_dates(rows),
            "user_id": rng.integers(0, 1_000_000, rows),
            "country": pick(60, 2, rows),
            "text": pc.binary_join_element_wise(*(pick(5000, 9, rows) for _ in range(7)), " "),
            "score": pa.array(rng.normal(size=rows), mask=rng.random(rows) < 0.1),
            "label": rng.integers(0, 10, rows, np.int32),
            "tags": pa.ListArray.from_arrays(ends, pick(200, 8, ends[-1])),
        }
    )


def images(rows: int = 12_000) -> pa.Table:
    import lance

    rng = np.random.default_rng(5)
    blobs = lance.blob_array([rng.bytes(size) for size in rng.integers(8_000, 90_001, rows)])
    return pa.table({"id": np.arange(rows), "label": np.zeros(rows, np.int32), "image": blobs})


def shuffled_labels(rows: int = 4_000_000) -> pa.Table:
    """Two columns for each of the events."""
    rng = np.random.default_rng(6)
    columns = {"id": rng.permutation(rows), "cluster": rng.integers(0, 1000, rows, np.int32)}
    table = pa.table({**columns, "confidence": rng.random(rows)})
    return pa.Table.from_batches(table.to_batches(65_536))


def wide() -> pa.Table:
    values = np.random.default_rng(3).random((5000, 2000), np.float32)
    return pa.table({f"c{i}": column for i, column in enumerate(values)})


def shards() -> pa.Table:
    return pa.table({"id": np.arange(200_000), "date": sorted_dates(200_000)})


def flights() -> pa.Table:
    demo = runpy.run_path(str(Path(__file__).parent.parent / "examples" / "flights.py"))
    table = demo["load_flights"]()
    return table.append_column("late", pc.greater(table["arr_delay"], 15))


# How to make each table, and its number of fragments.
TABLES: dict[str, tuple[Callable[[], pa.Table], int]] = {
    "vectors": (vectors, 4),
    "events": (events, 4),
    "images": (images, 4),
    "wide": (wide, 4),
    "shards": (shards, 10_000),
    "flights": (flights, 4),
}


def prepare(name: str, directory: Path) -> None:
    """Writes `NAME.lance`, and the same rows as `NAME.arrow`, unless they are there."""
    import lance

    source = directory / f"{name}.arrow"
    if source.exists():
        return
    shutil.rmtree(directory / f"{name}.lance", ignore_errors=True)
    make, fragments = TABLES[name]
    table = make()
    rows = -(-len(table) // fragments)
    # As from a stream, so that pages have their usual size.
    lance.write_dataset(
        table.to_reader(65_536),
        directory / f"{name}.lance",
        max_rows_per_file=rows,
    )
    with pa.ipc.new_file(source, table.schema) as out:
        out.write_table(table, max_chunksize=65_536)
