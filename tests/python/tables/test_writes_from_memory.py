"""A write borrows the arrays of a table in memory, and copies those of a stream."""

import lance
import numpy as np
import pyarrow as pa
import pytest

import pennon
from support.arrays import make_array, seeded, types_of
from support.memory_growth import within
from support.tables import assert_same


@pytest.mark.parametrize("kind", types_of("2.2"), ids=str)
def test_long_and_short_chunks_keep_their_order(uri, kind):
    rng = seeded("chunks", str(kind))
    values = make_array(rng, kind, 1003, distribution="few")
    chunks = [values[3:303], values[303:700], values[700:705], values[705:]]
    table = pa.table({"x": pa.chunked_array(chunks)})
    assert_same(pennon.write_dataset(table, uri).to_table(), table)


def test_pages_that_span_chunks(uri):
    rows = 700_000
    numbers = pa.array(np.arange(rows), mask=np.arange(rows) % 7 == 0)
    words = pa.ListArray.from_arrays(np.arange(rows + 1) // 2 * 2, numbers.cast(pa.string()))
    table = pa.table({"n": numbers, "words": words})
    pennon.write_dataset(pa.Table.from_batches(table.to_batches(50_001)), uri)
    assert_same(lance.dataset(uri).to_table(), table)


def test_a_stream_may_fill_the_same_array_again(uri):
    def batches():
        values = np.empty(1000, np.int64)
        for number in range(3):
            values[:] = number
            yield pa.record_batch({"x": values})

    pennon.write_dataset(batches(), uri)
    assert lance.dataset(uri).to_table()["x"].to_pylist() == [0] * 1000 + [1] * 1000 + [2] * 1000


def test_borrowed_text_is_checked_too(uri):
    text = pa.array([b"fine"] * 999 + [b"\xff"]).view(pa.string())
    with pytest.raises(pennon.InvalidInputError, match=r"column 'text'.*UTF-8"):
        pennon.write_dataset({"text": text}, uri)


def test_one_large_chunk_is_converted_a_slice_at_a_time(uri):
    """Its 200,000 rows share one label, which makes 400 MB of text."""
    labels = "pa.DictionaryArray.from_arrays(pa.repeat(0, 200_000), ['x' * 2000])"
    write = f"pennon.write_dataset({{'x': {labels}}}, uri, pa.schema({{'x': pa.string()}}))"
    assert within(250 << 20, uri, f"{write}.count_rows()") == 200_000
