"""SQL that pylance would turn into a wrong value is refused, and the table stays as it was."""

import lance
import pyarrow as pa
import pytest

import pennon


@pytest.fixture
def images(uri):
    side = pa.array([3, 50_000, None], pa.int32())
    rows = {"w": side, "h": side, "pixels": [0, 0, 0], "Alt Text": ["A", "B", "C"]}
    return lance.write_dataset(pa.table(rows), uri)


def pixels(uri):
    return lance.dataset(uri).to_table(["pixels"])["pixels"].to_pylist()


def test_an_overflow_is_an_error_that_says_what_to_do(uri, images):
    with pytest.raises(pennon.InvalidInputError, match=r"50000 \* 50000 overflows int32.*bigint"):
        pennon.update_columns(uri, transform={"pixels": "w * h"})
    with pytest.raises(pennon.InvalidInputError, match="overflows int32"):
        pennon.dataset(uri).count_rows("w * h < 0")
    assert lance.dataset(uri).version == images.version
    pennon.update_columns(uri, transform={"pixels": "CAST(w AS bigint) * h"})
    assert pixels(uri) == [9, 2_500_000_000, None]


def test_a_row_that_the_filter_excludes_cannot_overflow(uri, images):
    pennon.update_columns(uri, transform={"pixels": "w * h"}, filter="w < 100 AND h * h > 0")
    assert pixels(uri) == [9, 0, 0]


def test_a_deleted_row_cannot_overflow(uri, images):
    images.delete("w > 100")
    assert pennon.dataset(uri).count_rows("w * w > 0") == 1
    pennon.update_columns(uri, transform={"pixels": "w * h"})
    assert pixels(uri) == [9, None]


def test_a_row_that_overflows_can_be_skipped(uri, images):
    result = pennon.update_columns(uri, transform={"pixels": "w * h"}, on_error="skip")
    assert len(result.errors) == 1
    assert pixels(uri) == [9, 0, None]


def test_the_name_of_a_column_in_double_quotes(uri, images):
    with pytest.raises(pennon.InvalidInputError, match="write `Alt Text` for the column"):
        pennon.update_columns(uri, transform={"Alt Text": 'lower("Alt Text")'})
    with pytest.raises(pennon.InvalidInputError, match="write `Alt Text` for the column"):
        pennon.dataset(uri).delete("\"Alt Text\" <> 'A'")
    assert lance.dataset(uri).version == images.version
    assert pennon.dataset(uri).count_rows('`Alt Text` = "A"') == 1
