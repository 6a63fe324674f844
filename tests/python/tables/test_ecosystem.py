"""Tables go to pandas, DuckDB and Polars and come from them, and serve data-loader workers."""

import multiprocessing
import threading
from datetime import date, datetime
from decimal import Decimal

import duckdb
import lance
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import pennon
from support.loader_worker import load
from support.tables import judged

VALUES = {
    "id": [1, 2, 3],
    "text": ["a", None, "longer than twelve bytes"],
    "score": [0.5, None, 2.0],
    "ok": [True, False, True],
    "day": [date(2026, 7, 1), None, date(2026, 7, 3)],
    "at": [datetime(2026, 7, 1, 8, 30), datetime(2026, 7, 2), None],
    "price": [Decimal("1.50"), None, Decimal("20.25")],
    "bytes": [b"\xff", b"", None],
    "tags": [["x", "y"], [], None],
    "point": [{"x": 1, "name": "p"}, None, {"x": 3, "name": None}],
}


def in_duckdb(data):
    return duckdb.connect().from_arrow(data)


@pytest.fixture
def table(uri):
    lance.write_dataset(pa.table(VALUES), uri, max_rows_per_file=2)
    return pennon.dataset(uri)


def test_to_pandas(table):
    pd.testing.assert_frame_equal(table.to_table().to_pandas(), pa.table(VALUES).to_pandas())


def test_to_polars(table):
    assert pl.DataFrame(table).to_dict(as_series=False) == VALUES
    assert pl.DataFrame(table.scanner(["id"], "score > 1")).rows() == [(3,)]


def test_to_duckdb(table):
    database = duckdb.connect()
    database.register("whole", table)
    database.register("part", table.scanner(["id", "text"], "id > 1"))
    assert database.sql("FROM whole").fetchall() == list(zip(*VALUES.values(), strict=True))
    # This scans one object twice.
    query = "SELECT a.id, b.text FROM part a JOIN part b ON a.id + 1 = b.id"
    assert database.sql(query).fetchall() == [(2, VALUES["text"][2])]


MAKERS = {
    "pandas": pd.DataFrame,
    "polars": pl.DataFrame,
    "duckdb": lambda values: in_duckdb(pa.table(values)),
}


@pytest.mark.parametrize("library", MAKERS)
def test_from_each(uri, library):
    pennon.write_dataset(MAKERS[library](VALUES), uri)
    pennon.write_dataset(MAKERS[library](VALUES), uri, mode="append")
    assert judged(uri) == {name: values * 2 for name, values in VALUES.items()}


@pytest.mark.parametrize("library", MAKERS)
def test_each_appends_to_a_table_that_pylance_made(table, uri, library):
    pennon.write_dataset(MAKERS[library](VALUES), uri, mode="append")
    assert judged(uri) == {name: values * 2 for name, values in VALUES.items()}


@pytest.mark.parametrize(
    "frame",
    [
        lambda: pd.DataFrame({"kind": pd.Categorical(["b", None, "a"])}),
        lambda: pl.DataFrame({"kind": pl.Series(["b", None, "a"], dtype=pl.Categorical)}),
        lambda: duckdb.connect().sql("SELECT unnest(['b', NULL, 'a'])::ENUM('a', 'b') AS kind"),
    ],
    ids=MAKERS,
)
def test_categories_from_each(uri, frame):
    pennon.write_dataset(frame(), uri)
    assert judged(uri) == {"kind": ["b", None, "a"]}


@pytest.mark.parametrize(
    "transform",
    [
        lambda batch: batch.to_pandas()["text"].str.upper().to_frame("loud"),
        lambda batch: pl.DataFrame(batch).select(loud=pl.col("text").str.to_uppercase()),
        lambda batch: in_duckdb(batch).select("upper(text) AS loud"),
    ],
    ids=MAKERS,
)
def test_each_computes_a_column(table, uri, transform):
    pennon.add_columns(uri, transform=transform, read_columns=["text"])
    assert judged(uri)["loud"] == ["A", None, "LONGER THAN TWELVE BYTES"]


def image(row):
    return b"image %d" % row


@pytest.mark.parametrize("method", ["fork", "spawn"])
@pytest.mark.filterwarnings("ignore:.*fork")
def test_data_loader_workers(uri, method):
    """As PyTorch does: a forked worker inherits the dataset, and a spawned one unpickles it."""
    rows = 2000
    images = pennon.blob_array([image(i) for i in range(rows)])
    lance.write_dataset(
        pa.table({"id": range(rows), "image": images}),
        uri,
        max_rows_per_file=250,
        data_storage_version="2.2",
    )
    table = pennon.dataset(uri)
    lance.dataset(uri).delete("id < 1000")  # The workers stay at the version that they were given.

    # The parent's threads are at work while the workers start.
    done = threading.Event()

    def keep_reading():
        while not done.is_set():
            table.to_table()

    reader = threading.Thread(target=keep_reading)
    reader.start()
    context = multiprocessing.get_context(method)
    results = context.Queue()
    shares = [list(range(rows - 1 - i, 0, -97)) for i in range(2)]
    workers = [
        context.Process(target=load, args=(table, share, results), daemon=True) for share in shares
    ]
    try:
        for worker in workers:
            worker.start()
    finally:
        done.set()
        reader.join()
    loaded = sorted(results.get(timeout=120) for _ in workers)
    for worker in workers:
        worker.join(120)
    assert [worker.exitcode for worker in workers] == [0, 0]
    assert loaded == sorted((share, list(map(image, share)), rows) for share in shares)
