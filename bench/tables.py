"""The tables that the workloads run on. pylance writes them, in its default format."""

import os
import runpy
import shutil
import sysconfig
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

# As from a stream, so that pages have their usual size.
BATCH_ROWS = 65_536
DIMENSIONS = 256
FIRST_DAY = np.datetime64("2026-06-01")
WEEK = "date >= date '2026-07-08' AND date < date '2026-07-15'"


def sorted_dates(rows: int) -> pa.Array:
    return pa.array(FIRST_DAY + np.arange(rows) * 120 // rows)


def vector_stream(rows: int) -> pa.RecordBatchReader:
    rng = np.random.default_rng(1)
    dates = sorted_dates(rows)

    def batch(first: int) -> pa.RecordBatch:
        count = min(BATCH_ROWS, rows - first)
        items = rng.random(count * DIMENSIONS, np.float32)
        return pa.record_batch(
            {
                "id": np.arange(first, first + count),
                "date": dates[first : first + count],
                "label": rng.integers(0, 10, count, np.int32),
                "embedding": pa.FixedSizeListArray.from_arrays(items, DIMENSIONS),
            }
        )

    return pa.RecordBatchReader.from_batches(
        batch(0).schema, map(batch, range(0, rows, BATCH_ROWS))
    )


def vectors() -> pa.Table:
    return vector_stream(800_000).read_all()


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


def docs(rows: int = 200_000) -> pa.Table:
    """Pieces of 0.2 to 4 KB of the source code of the installed packages."""
    rng = np.random.default_rng(7)
    files = sorted(Path(sysconfig.get_path("purelib")).rglob("*.py"))
    code = "".join(file.read_text("ascii", "ignore") for file in files)
    sizes = rng.integers(200, 4001, rows)
    starts = (sizes.cumsum() - sizes) % (len(code) - 4000)
    text = [code[start : start + size] for start, size in zip(starts, sizes, strict=True)]
    return pa.table({"id": np.arange(rows), "text": text, "size": np.zeros(rows, np.int32)})


def shuffled_labels(rows: int = 4_000_000) -> pa.Table:
    """Two columns for each of the events."""
    rng = np.random.default_rng(6)
    columns = {"id": rng.permutation(rows), "cluster": rng.integers(0, 1000, rows, np.int32)}
    table = pa.table({**columns, "confidence": rng.random(rows)})
    return pa.Table.from_batches(table.to_batches(BATCH_ROWS))


def _keys(rows: int) -> pa.Array:
    digits = np.random.default_rng(8).bytes(16 * rows).hex().encode()
    return pa.array(np.frombuffer(digits, "S32")).cast(pa.string())


def keyed(rows: int = 1_000_000) -> pa.Table:
    return pa.table({"id": np.arange(rows), "key": _keys(rows)})


def shuffled_vectors(rows: int = 1_000_000) -> pa.Table:
    """128 floats for each row of `keyed`."""
    rng = np.random.default_rng(9)
    vectors = pa.FixedSizeListArray.from_arrays(rng.random(rows * 128, np.float32), 128)
    table = pa.table({"key": _keys(rows).take(rng.permutation(rows)), "vector": vectors})
    return pa.Table.from_batches(table.to_batches(BATCH_ROWS))


def nested(rows: int = 500_000) -> pa.Table:
    rng = np.random.default_rng(10)
    ends = np.concatenate([[0], rng.integers(0, 12, rows).cumsum()]).astype(np.int32)
    count = int(ends[-1])
    fields = {
        "box": pa.FixedSizeListArray.from_arrays(rng.random(4 * count, np.float32), 4),
        "score": pa.array(rng.random(count, np.float32)),
        "name": pa.array([f"class {i}" for i in range(80)]).take(rng.integers(0, 80, count)),
    }
    objects = pa.StructArray.from_arrays(list(fields.values()), list(fields))
    return pa.table({"id": np.arange(rows), "objects": pa.ListArray.from_arrays(ends, objects)})


def drip_scores() -> pa.Table:
    ids = np.random.default_rng(9).permutation(200_000)
    return pa.table({"id": ids, "score": ids / 7})


def drips() -> pa.Table:
    return vector_stream(200_000).read_all()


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
    "docs": (docs, 4),
    "keyed": (keyed, 8),
    "nested": (nested, 4),
    "drips": (drips, 2000),
    "wide": (wide, 4),
    "shards": (shards, 10_000),
    "flights": (flights, 4),
}


def prepare(name: str, directory: Path) -> None:
    """Writes `NAME.lance` and `NAME.arrow`, unless they exist."""
    import lance

    make, fragments = TABLES[name]
    source = directory / f"{name}.arrow"
    if not source.exists():
        shutil.rmtree(directory / f"{name}.lance", ignore_errors=True)
        table = make()
        rows = -(-len(table) // fragments)
        uri = directory / f"{name}.lance"
        lance.write_dataset(table.to_reader(BATCH_ROWS), uri, max_rows_per_file=rows)
        with pa.ipc.new_file(source, table.schema) as out:
            out.write_table(table, max_chunksize=BATCH_ROWS)


def link(table: Path, copy: Path) -> None:
    """Makes a hard-linked copy, in place of any earlier one."""
    shutil.rmtree(copy, ignore_errors=True)
    shutil.copytree(table, copy, copy_function=os.link)
