"""A table with awkward values of every type, and a judge that asks Pennon and pylance about it."""

import datetime as dt
import math
import random
import re
import shutil
from decimal import Decimal

import lance
import pyarrow as pa

import pennon

ROWS = 60
WORDS = [
    *["", "a", "ab", "abc", "Abc", "aXbxc", "a,b,,c", " pad ", "50%", "a_b", "a\\b", "it's"],
    *["12", "x9y z", "line\nbreak", "Héllo wörld", "straße", "ΟΔΟΣ ΑΣ", "日本語", "😀b"],
]
MOMENTS = [
    dt.datetime(1969, 12, 31, 23, 59, 58, 500000),
    dt.datetime(1970, 1, 1),
    dt.datetime(2021, 1, 3, 4, 5, 6),  # In the last ISO week of 2020.
    dt.datetime(2024, 2, 29, 12, 30, 45, 123456),
    dt.datetime(2024, 12, 30, 23, 59, 59, 999999),  # In the first ISO week of 2025.
    dt.datetime(2026, 3, 8, 7, 30),  # New York has just skipped an hour.
    dt.datetime(2026, 6, 30, 23, 59, 59),
    dt.datetime(2026, 7, 1),
    dt.datetime(2026, 7, 1, 3),
    dt.datetime(2026, 11, 1, 5, 30),  # New York shows 01:30 at both of these.
    dt.datetime(2026, 11, 1, 6, 30),
]
FLOATS = [0.0, -0.0, 0.1, 0.5, 1.0, -1.5, 2.5, 7.0, -100.25, 1234.5]
DECIMALS = [Decimal(text) for text in ["0", "0.05", "1", "-2.5", "7", "12.35", "-999.99"]]

DOCUMENTS = [
    r'{"a": 1, "s": "x", "n": null, "b": true, "t": ["x", 1, null, {"a": 2}], "o": {"a": 1.5}}',
    r'{"a": -2.5, "s": "\u00e9\"\n", "b": "No", "t": [], "o": {"t": [[1], 2]}, "a b": 1e20}',
    r'{"a": "12", "s": " 12", "b": 0, "t": ["x", "1", true], "0": 9223372036854775808}',
    *['[1, {"a": "1e2"}, [4, "x"]]', "[]", "{}", '"text"', "7", "null"],
]


def make_table():
    rng = random.Random(1)

    def column(values, type=None):
        cells = [[*values, None][i % (len(values) + 1)] for i in range(ROWS)]
        rng.shuffle(cells)
        return pa.array(cells, type)

    def integers(type):
        signed = pa.types.is_signed_integer(type)
        most = 2 ** (type.bit_width - signed) - 1
        return column([0, 1, 2, 3, 7, 100, most, *([-1, -7, -most] if signed else [])], type)

    dates = [moment.date() for moment in MOMENTS]
    point = pa.struct({"x": pa.int32(), "tag": pa.struct({"name": pa.string()})})
    points = [{"x": 1, "tag": {"name": "a"}}, {"x": None, "tag": {}}, {"x": -7, "tag": None}]
    attrs = [[], [("a", 1), ("b", None)], [("b", 2), ("ab", 3)]]
    return pa.table(
        {
            "id": range(ROWS),
            "i8": integers(pa.int8()),
            "i16": integers(pa.int16()),
            "i32": integers(pa.int32()),
            "i64": integers(pa.int64()),
            "u8": integers(pa.uint8()),
            "u32": integers(pa.uint32()),
            "u64": integers(pa.uint64()),
            "n": column([-3, -2, -1, 1, 2, 3, 5], pa.int32()),
            "f16": column(FLOATS, pa.float32()).cast(pa.float16()),
            "f32": column(FLOATS, pa.float32()),
            "f64": column([*FLOATS, 1e-7]),
            "odd": column([math.nan, math.inf, -math.inf, 0.0, -0.0, 1.0, 1e300]),
            "dec": column(DECIMALS, pa.decimal128(9, 2)),
            "wide": column(DECIMALS, pa.decimal256(45, 3)),
            "b": column([True, False]),
            "c": column([True, False]),
            "s": column(WORDS),
            "large": column(WORDS, pa.large_string()),
            "dict": column(WORDS).dictionary_encode(),
            "digits": column(["0", "-7", "12", "100"]),
            "iso": column([date.isoformat() for date in dates]),
            "bytes": column([b"", b"ab", b"\x00\xff"]),
            "d32": column(dates),
            "d64": column(dates, pa.date64()),
            "ts": column(MOMENTS),
            "secs": column([m.replace(microsecond=0) for m in MOMENTS], pa.timestamp("s")),
            "zoned": column(MOMENTS, pa.timestamp("us", "America/New_York")),
            "clock": column([moment.time() for moment in MOMENTS]),
            "span": column([0, 90, -5], pa.duration("s")),
            "ints": column([[], [1], [1, None, 3], [7, 2]], pa.list_(pa.int32())),
            "tags": column([[], ["a"], ["b", "a"], ["c"]], pa.large_list(pa.string())),
            "vector": column([[1, 2], [0.5, 7]], pa.list_(pa.float32(), 2)),
            "point": column(points, point),
            "Two words": column([1, 2, 3]),
            "more": column([[], [3, 1, 2, 1], [None, 7, None], [2, 2]], pa.list_(pa.int32())),
            "reals": column([[], [0.5, None], [1e21, 1e-7, -2.0], [math.nan, 1.0]]),
            "grid": column([[], [[1, 2], [3]], [[], None, [1]], [[5], [5]]]),
            "attrs": column(attrs, pa.map_(pa.string(), pa.int32())),
            "doc": column(DOCUMENTS, pa.json_()),
        }
    )


class Refused(Exception):
    """There is nothing to compare: pylance gives an error, or every row overflows."""


def same_value(a, b, tolerance):
    if isinstance(a, float) and isinstance(b, float):
        return (math.isnan(a) and math.isnan(b)) or math.isclose(a, b, rel_tol=tolerance)
    if isinstance(a, list) and isinstance(b, list) and len(a) == len(b):
        return all(same_value(x, y, tolerance) for x, y in zip(a, b, strict=True))
    return a == b


def values_of(column):
    """Python's own types cannot hold every date or timestamp."""
    if pa.types.is_temporal(column.type):
        column = column.cast(pa.int32() if column.type.bit_width == 32 else pa.int64())
    return column.to_pylist()


class Judge:
    def __init__(self, directory):
        self.uri = directory / "table.lance"
        self.scratch = directory / "scratch.lance"
        self.table = make_table()
        self.theirs = lance.write_dataset(self.table, self.uri, max_rows_per_file=37)
        self.ours = pennon.dataset(str(self.uri))

    def rows(self, filter):
        return self.ours.to_table(filter=filter, columns=["id"])["id"].to_pylist()

    def their_rows(self, filter):
        try:
            return self.theirs.to_table(filter=filter, columns=["id"])["id"].to_pylist()
        except Exception as error:
            raise Refused(f"{filter}: {error}") from error

    def _added(self, add):
        shutil.rmtree(self.scratch, ignore_errors=True)
        shutil.copytree(self.uri, self.scratch)
        add(str(self.scratch))
        return lance.dataset(self.scratch).to_table(columns=["y"])["y"]

    def column(self, sql, filter=None):
        """What Pennon adds to a copy of the table, as pylance reads it."""
        return self._added(lambda uri: pennon.add_columns(uri, transform={"y": sql}, filter=filter))

    def their_column(self, sql):
        try:
            return self._added(lambda uri: lance.dataset(uri).add_columns({"y": sql}))
        except Exception as error:
            raise Refused(f"{sql}: {error}") from error

    def without_overflow(self, attempt):
        """The ids on which `attempt(filter)` meets no integer overflow. pylance wraps those."""

        def search(first, end):
            try:
                attempt(f"id >= {first} AND id < {end}")
            except pennon.InvalidInputError as error:
                if not re.search(r"overflows u?int", str(error)):
                    raise
                middle = (first + end) // 2
                return search(first, middle) + search(middle, end) if middle > first else []
            return list(range(first, end))

        return search(0, ROWS)

    def check_filter(self, ours, theirs=None):
        """`theirs` spells the same filter for pylance, where it lacks our syntax."""
        expected = self.their_rows(theirs or ours)
        ids = self.without_overflow(lambda only: self.rows(f"{only} AND ({ours})"))
        if not ids:
            raise Refused(f"{ours}: every row overflows")
        if len(ids) < ROWS:
            ours = f"id IN ({', '.join(map(str, ids))}) AND ({ours})"
        assert self.rows(ours) == [id for id in expected if id in ids], ours

    def check_scan(self, ours, theirs=None):
        """As `check_column`, but nothing is written, and so it is quick."""
        try:
            expected = self.theirs.to_table({"y": theirs or ours, "id": "id"})["y"]
        except Exception as error:
            raise Refused(f"{ours}: {error}") from error
        if expected.type == pa.string_view():
            expected = expected.cast(pa.string())
        actual = self.ours.to_table({"y": ours})["y"]
        assert actual.type == expected.type, ours
        for row, (a, b) in enumerate(zip(values_of(actual), values_of(expected), strict=True)):
            assert same_value(a, b, 1e-14), f"{ours}: {a!r} != {b!r} in row {row}"

    def check_column(self, ours, theirs=None, *, exact=True, any_string=False):
        expected = self.their_column(theirs or ours)
        ids = self.without_overflow(lambda only: self.ours.to_table({"y": ours}, filter=only))
        if not ids:
            raise Refused(f"{ours}: every row overflows")
        only = f"id IN ({', '.join(map(str, ids))})" if len(ids) < ROWS else None
        actual = self.column(ours, only)
        assert actual.type == expected.type or (
            any_string and {actual.type, expected.type} == {pa.string(), pa.large_string()}
        ), ours
        tolerance = 0 if exact else 1e-6 if actual.type == pa.float32() else 1e-14
        pairs = list(zip(values_of(actual), values_of(expected), strict=True))
        for row in ids:
            a, b = pairs[row]
            assert same_value(a, b, tolerance), f"{ours}: {a!r} != {b!r} in row {row}"
