"""Filters on pages that store a value once for many rows, and filters of several steps."""

import lance
import numpy as np
import pyarrow as pa
import pytest

import pennon
from pennon.file import LanceFileReader
from support.arrays import seeded
from support.tables import VERSIONS, noise

ROWS = 90_000
WORDS = ["", "ash", "birch", "cedar of Lebanon", "cedar of Atlas"]


def make_table(rng):
    ascending = np.sort(rng.integers(0, 40, ROWS))
    columns = {
        "runs": ascending.astype(np.int32),
        "few": rng.integers(0, 7, ROWS) * 10**15,
        "many": rng.integers(0, 300, ROWS) * 0.1,
        "word": np.array(WORDS)[rng.integers(0, 5, ROWS)],
        "sorted_word": np.array(WORDS)[ascending // 8],
        "same": np.full(ROWS, 7),
        "plain": rng.integers(0, 1000, ROWS),
    }
    table = {"id": np.arange(ROWS), "nothing": pa.nulls(ROWS, pa.int32()), **columns}
    for name, values in columns.items():
        hidden = np.repeat(rng.random(ROWS // 300) < 0.2, 300) | (rng.random(ROWS) < 0.001)
        table[f"{name}_or_null"] = pa.array(values, mask=hidden)
    return pa.table(table)


TERMS = [
    template.format(name + suffix)
    for suffix in ("", "_or_null")
    for name, templates in {
        "runs": ["{0} >= 10 AND {0} < 17", "{} IN (0, 39)", "coalesce({}, 3) = 3"],
        "few": ["{} = 0", "NOT ({} > 2000000000000000)"],
        "many": ["{} < 0.25", "{} IS NOT NULL"],
        "word": ["{} = 'cedar of Atlas'", "{} < 'b'", "{} LIKE '%r%'"],
        "sorted_word": ["{} >= 'birch'", "({0} IS NULL OR {0} = '')"],
        "same": ["{} = 7", "{} <> 7"],
        "plain": ["{} < 500", "{} = 1", "{} % 3 = 1"],
    }.items()
    for template in templates
] + ["nothing IS NULL", "nothing = 1", "runs + plain > 600", "_rowid % 5 <> 0", "true"]


def encodings(uri):
    files = (LanceFileReader(path).metadata() for path in (uri / "data").iterdir())
    return {page.encoding for file in files for column in file.columns for page in column.pages}


@pytest.mark.parametrize("writer", [lance, pennon], ids=["pylance", "pennon"])
@pytest.mark.parametrize("version", VERSIONS)
def test_filters_keep_the_rows_that_pylance_keeps(uri, writer, version, round_):
    rng = seeded(version, round_)
    writer.write_dataset(
        make_table(rng), uri, data_storage_version=version, max_rows_per_file=70_000
    )
    if version == "2.2":
        assert encodings(uri) >= {
            "constant",
            "all-null",
            "mini-block rle",
            "mini-block dictionary bit-packed",
            "mini-block dictionary rle",
        }
    lance.dataset(uri).delete("id % 1009 = 3 OR id BETWEEN 20000 AND 23000")
    ours, theirs = pennon.dataset(uri), lance.dataset(uri)
    joined = [" AND ".join(rng.choice(TERMS, rng.integers(2, 5))) for _ in range(40)]
    for text in TERMS + joined:
        expected = theirs.to_table(["id"], filter=text)
        assert ours.to_table(["id"], filter=text) == expected, text


def test_a_term_fails_only_on_a_row_that_reaches_it(uri):
    divisors = np.repeat([0, 1, 0, 2], 5000)
    lance.write_dataset(pa.table({"id": range(20_000), "n": divisors}), uri)
    table = pennon.dataset(uri)
    assert table.count_rows("n <> 0 AND 6 / n > 3") == 5000
    assert table.count_rows("id >= 5001 AND id < 9999 AND 6 / n > 3") == 4998
    with pytest.raises(pennon.InvalidInputError, match="division by zero"):
        table.count_rows("id >= 4999 AND 6 / n > 3")
    # The file still holds the zeros.
    lance.dataset(uri).delete("n = 0")
    assert pennon.dataset(uri).count_rows("6 / n > 3") == 5000


def test_a_later_term_is_read_only_where_rows_are_left(uri):
    rows = 100_000
    columns = {"day": np.arange(rows) // 1000, "key": noise(rows, 100), "x": np.zeros(rows)}
    lance.write_dataset(pa.table(columns), uri)
    result = pennon.update_columns(uri, transform={"x": "1.0"}, filter="day = 50 AND key <> x'00'")
    assert result.rows_updated == 1000
    assert result.bytes_read < 100 * rows / 10
