"""`random()` and `uuid()` give each row a value of its own, once."""

import uuid

import lance
import pyarrow as pa
import pytest

import pennon

ROWS = 20_000


@pytest.fixture
def rows(uri):
    """Its columns are stored as a constant, as runs and as a dictionary."""
    label = pa.array(["a", "b"] * (ROWS // 2)).dictionary_encode()
    columns = {"id": range(ROWS), "same": [1] * ROWS, "run": sorted([1, 2] * (ROWS // 2))}
    lance.write_dataset(pa.table(columns | {"label": label}), uri, max_rows_per_file=ROWS // 2)
    return pennon.dataset(uri)


def about(share):
    """Seven standard deviations or more on each side."""
    return pytest.approx(share * ROWS, abs=500)


def test_each_row_gets_a_new_value(uri, rows):
    pennon.add_columns(uri, transform={"u": "uuid()", "r": "random()", "v": "label || uuid()"})
    table = lance.dataset(uri).to_table()
    assert [len(table[name].unique()) for name in "urv"] == [ROWS] * 3
    for text in table["u"].to_pylist():
        assert (str(uuid.UUID(text)), uuid.UUID(text).version) == (text, 4)
    assert lance.dataset(uri).count_rows("r >= 0 AND r < 1") == ROWS
    assert lance.dataset(uri).count_rows("r < 0.25") == about(0.25)


@pytest.mark.parametrize(
    "condition",
    [
        "random() < 0.3",
        "same = 0 OR rand() < 0.3",
        "run > 0 AND (run = 0 OR random() < 0.3)",
        "label IS NULL OR random() < 0.3",
        "random() BETWEEN 0.5 AND 0.8",
        "floor(random() * 10) IN (1, 2, same + 2)",
        "CASE floor(random() * 10) WHEN 1 THEN true WHEN 2 THEN true WHEN 3 THEN true END",
    ],
)
def test_a_filter_draws_once_for_each_row(rows, condition):
    assert rows.count_rows(condition) == about(0.3)


def test_a_value_that_is_used_twice_is_drawn_once(rows):
    assert rows.count_rows("nullif(floor(random() * 2), 0) = 0") == 0


def test_a_lambda_draws_for_each_item(rows):
    pair = "array_transform([1, 1], x -> uuid())"
    assert rows.count_rows(f"cardinality(array_distinct({pair})) = 2") == ROWS


def test_a_delete_removes_the_rows_that_it_counts(uri, rows):
    deleted = rows.delete("random() < 0.3")["num_deleted_rows"]
    assert deleted == about(0.3)
    assert lance.dataset(uri).count_rows() == ROWS - deleted


def test_what_may_test_a_row_twice_refuses_them(uri, rows):
    with pytest.raises(pennon.InvalidInputError, match=r"cannot use random\(\).*md5"):
        pennon.add_columns(uri, transform={"y": "1"}, filter="id > 0 AND RANDOM() < 0.5")
    with pytest.raises(pennon.InvalidInputError, match=r"cannot use uuid\(\)"):
        rows.refresh([pennon.Computed("y", "id")], filter="uuid() < '8'")
    for sql in ["uuid()", "id + rand()", "random()", "current_time()"]:
        with pytest.raises(pennon.InvalidInputError, match="another value each time"):
            rows.refresh([pennon.Computed("y", sql)])
    assert lance.dataset(uri).version == 1
    sample = pennon.add_columns(uri, transform={"y": "1"}, filter="md5(CAST(id AS string)) < '1'")
    assert sample.rows_updated == about(1 / 16)
