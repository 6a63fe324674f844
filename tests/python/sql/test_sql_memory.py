"""SQL whose results or intermediate values are far wider than its inputs keeps to memory_limit."""

import lance
import pyarrow as pa
import pyarrow.compute as pc
import pytest

import pennon
from support.memory_growth import within

ROWS = 60_000
WIDTH = 6000
LIMIT = 64 << 20
# Python has no option for the limit of a scan.
SCAN_LIMIT = 512 << 20


@pytest.fixture
def words(uri):
    ids = range(ROWS)
    return lance.write_dataset(pa.table({"id": ids, "s": [f"w{i}" for i in ids]}), uri)


@pytest.mark.parametrize(
    ("sql", "options"),
    [
        (f"repeat('x', {WIDTH}) || s", "concurrency=1"),
        (f"concat(rpad('', {WIDTH} + id - id, 'xxxxxxxxxx'), s)", "concurrency=4"),
    ],
)
def test_a_job(uri, words, sql, options):
    call = f"pennon.add_columns(uri, transform={{'y': {sql!r}}}, memory_limit={LIMIT}, {options})"
    # The allocator may keep as much again as the limit.
    assert within(2 * LIMIT, uri, f"{call}.rows_updated") == ROWS
    for batch in lance.dataset(uri).to_batches(batch_size=1000):
        assert batch["y"].equals(pc.binary_join_element_wise("x" * WIDTH, batch["s"], ""))


@pytest.mark.parametrize(
    ("arguments", "rows"),
    [
        ({"columns": {"y": "repeat('x', 20000) || s"}}, ROWS),
        ({"columns": {"y": "octet_length(repeat('x', 20000) || s)"}}, ROWS),
        ({"columns": {"y": "array_length(array_repeat(id, 1500))"}}, ROWS),
        ({"filter": "array_any_value(array_transform(range(1500), x -> id)) < 10"}, 10),
        ({"filter": "ends_with(repeat('x', 20000) || s, '7')"}, ROWS // 10),
    ],
)
def test_a_scan(uri, words, arguments, rows):
    batches = f"pennon.dataset(uri).to_batches(**{arguments})"
    assert within(SCAN_LIMIT, uri, f"sum(map(len, {batches}))") == rows


def test_a_scan_keeps_its_batch_size_and_order(uri, words):
    columns = {"id": "id", "y": "length(repeat('x', 2000) || s)"}
    for size in (1000, 15_000):
        batches = list(pennon.dataset(uri).to_batches(columns, batch_size=size))
        assert {len(batch) for batch in batches} == {size}
        assert pa.Table.from_batches(batches)["id"].to_pylist() == list(range(ROWS))


def test_rows_that_fail_among_wide_ones_count_once(uri):
    lance.write_dataset(pa.table({"id": range(4000)}), uri)
    wide = {"y": f"repeat('x', {WIDTH}) || (id % (id % 1000))"}
    result = pennon.add_columns(
        uri, transform=wide, memory_limit=16 << 20, on_error="skip", max_errors=4
    )
    assert (result.rows_updated, len(result.errors)) == (3996, 4)
    assert lance.dataset(uri).count_rows("y IS NULL") == 4
