"""pyarrow's expressions as filters, and the queries that DuckDB and Polars push down."""

import functools
import operator
import pickle
import random
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from pathlib import Path
from zoneinfo import ZoneInfo

import duckdb
import lance
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.dataset
import pytest

import pennon
from support.tables import judged, noise, numbers

TOKYO = ZoneInfo("Asia/Tokyo")
COLUMNS = {
    "small": pa.array([-128, 0, 127], pa.int8()),
    "big": pa.array([-(2**63), 0, 2**63 - 1]),
    "unsigned": pa.array([0, 2**63, 2**64 - 1], pa.uint64()),
    "single": pa.array([-1e30, 0.1, float("inf")], pa.float32()),
    "double": pa.array([float("-inf"), 1e-300, 2.0]),
    "price": pa.array([Decimal("-1.50"), Decimal(0), Decimal("20.25")]),
    "flag": pa.array([False, True, True]),
    "odd `name`.x": pa.array(["", "it's -- \\ %\n\0", "é"]),
    "large": pa.array(["a", "b", "c"], pa.large_string()),
    "label": pa.array(["a", "b", "c"]).dictionary_encode(),
    "bytes": pa.array([b"", b"\0'", b"\xff"]),
    "day": pa.array([date(1, 1, 1), date(1969, 12, 31), date(2026, 7, 1)]),
    "clock": pa.array([time(0), time(8, 30, 0, 1), time(23, 59)]),
    "naive": pa.array([datetime(1, 1, 1), datetime(1970, 1, 1, 0, 0, 0, 1), datetime(2026, 7, 1)]),
    "zoned": pa.array([datetime(2026, 7, 1, hour, tzinfo=TOKYO) for hour in (0, 5, 9)]),
    "nanos": pa.array([-1, 1, 2], pa.timestamp("ns")),
    "wait": pa.array([timedelta(-1), timedelta(0), timedelta(0, 0, 1)]),
}
ROWS = pa.table(
    {"id": range(4)}
    | {name: pa.concat_arrays([each, pa.nulls(1, each.type)]) for name, each in COLUMNS.items()}
    | {"point": [{"x": 1}, {"x": None}, None, {"x": 4}], "tags": [[], [1], [1, 2], None]}
)
ROWS = ROWS.rename_columns([name.replace("`", "'").replace(".", "-") for name in ROWS.column_names])
NAMES = ROWS.column_names[1:-2]
COMPARISONS = [operator.eq, operator.ne, operator.lt, operator.le, operator.gt, operator.ge]


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    uri = tmp_path_factory.mktemp("pushdown") / "table.lance"
    lance.write_dataset(ROWS, uri, max_rows_per_file=3)
    return pennon.dataset(uri)


def assert_filters_as_arrow(table, expression):
    found = table.to_table(["id"], expression)["id"].to_pylist()
    assert found == ROWS.filter(expression)["id"].to_pylist(), expression


@pytest.mark.parametrize("name", NAMES)
def test_every_constant_means_what_it_does_in_arrow(table, name):
    values = ROWS[name].combine_chunks()
    for compare in COMPARISONS:
        for value in values:
            assert_filters_as_arrow(table, compare(pc.field(name), value))
    values = values.dictionary_decode() if name == "label" else values
    for members in (values[:0], values[:2], values[2:], values[3:]):
        assert_filters_as_arrow(table, pc.field(name).isin(members))
        assert_filters_as_arrow(table, ~pc.field(name).isin(members))


ID, TEXT = pc.field("id"), pc.field("large")


@pytest.mark.parametrize(
    "expression",
    [
        (ID > 0) & ~(pc.field("flag") | (ID == 3)),
        (ID + 1) * 2 - ID / 2 > 3,
        pc.negate(ID) < pc.abs(ID - 2) - 2,
        pc.field("point", "x") > 1,
        pc.field("point").is_null() | pc.field("point", "x").is_valid(),
        pc.field("double").is_null(nan_is_null=True) | pc.field("single").is_nan(),
        pc.if_else(pc.field("flag"), ID > 1, ID < 1),
        pc.xor(pc.field("flag"), ID > 1),
        pc.coalesce(pc.field("small"), 5) == 5,
        ID.cast(pa.float64()) / 2 == 0.5,
        pc.utf8_upper(TEXT) == "B",
        pc.starts_with(TEXT, "a") | pc.ends_with(TEXT, "c"),
        pc.match_substring(TEXT, "%") | pc.match_like(TEXT, "b%"),
        pc.match_substring_regex(TEXT, "[ac]"),
        pc.list_value_length(pc.field("tags")) < 2,
        (pc.year(pc.field("day")) == 2026) | (pc.hour(pc.field("zoned")) == 5),
        pc.is_in(TEXT, pa.array(["a", None]), skip_nulls=True),
        pc.scalar(True),
        functools.reduce(operator.or_, [2 * n == ID for n in range(400)]),
    ],
    ids=lambda expression: str(expression)[:40],
)
def test_every_function_means_what_it_does_in_arrow(table, expression):
    assert_filters_as_arrow(table, expression)


@pytest.mark.parametrize("zone", [None, "Asia/Tokyo"])
def test_a_constant_is_not_rounded_to_its_column(uri, zone):
    times = pa.array([-1, 0, 1, None], pa.timestamp("s", zone))
    rows = pa.table({"id": range(4), "at": times, "f": pa.array([0.1, 0.5, 0, None], pa.float32())})
    table = pennon.write_dataset(rows, uri)
    halves = pa.array([-500_000, 500_000, 1_000_000], pa.timestamp("us", zone))
    pairs = [(pc.field("f"), 0.1), *((pc.field("at"), each) for each in halves)]
    conditions = [compare(*pair) for compare in COMPARISONS for pair in pairs]
    for condition in [*conditions, pc.scalar(halves[1]) > pc.field("at")]:
        assert table.to_table(["id"], condition) == rows.filter(condition).select(["id"]), condition
    assert table.to_table(["id"], pc.field("at").isin(halves))["id"].to_pylist() == [2]


def test_nan_compares_as_in_pylance_and_polars(uri):
    table = pennon.write_dataset({"f": [float("nan"), 1.0, 0.0]}, uri)
    above = pc.field("f") > 0.5
    assert table.count_rows(above) == lance.dataset(uri).count_rows(above) == 2
    assert table.to_polars().filter(pl.col("f") > 0.5).collect().height == 2


def test_an_expression_without_a_counterpart_is_refused(table):
    with pytest.raises(pennon.UnsupportedError, match="the function bit_wise_not"):
        table.count_rows(pc.bit_wise_not(ID) == 1)
    for differing in (ID.cast(pa.string()) == "1", pc.match_substring_regex(TEXT, r"^\w$")):
        with pytest.raises(pennon.UnsupportedError, match="write the filter in SQL"):
            table.count_rows(differing)
    with pytest.raises(pennon.InvalidInputError, match="unknown column 'ID'"):
        table.count_rows(pc.field("ID") == 1)
    with pytest.raises(pennon.InvalidInputError, match="cannot be a filter"):
        table.count_rows(pc.field(0) == 1)


def test_jobs_take_expressions(uri):
    numbers(uri, 6)
    table = pennon.dataset(uri)
    table.add_columns({"a": "1"}, filter=ID < 2)
    assert table.update({"a": "2"}, ID == 2) == {"num_rows_updated": 1}
    table.refresh([pennon.Computed("b", "id", filter=ID > 0)], filter=ID < 4)
    table.delete(ID.isin([5]))
    assert judged(uri, ["a", "b"]) == {"a": [1, 1, 2, None, None], "b": [None, 1, 2, 3, None]}


@pytest.mark.parametrize("name", NAMES)
def test_duckdb_answers_as_on_its_own_table(table, name):
    database = duckdb.connect()
    database.register("ours", table)
    database.register("plain", ROWS)
    database.sql("CREATE TABLE own AS FROM plain")
    quoted = f'"{name}"'
    (kind,) = database.sql(f"SELECT {quoted} FROM own").types
    texts = database.sql(f"SELECT {quoted}::VARCHAR FROM own WHERE id < 3").fetchall()
    constants = [
        "'{}'::{}".format(text.replace("'", "''"), kind) for (text,) in texts if "\0" not in text
    ]
    conditions = [f"{sign} {each}" for sign in ("=", "<>", "<", ">=") for each in constants]
    for condition in [*conditions, f"IN ({', '.join(constants[:2])})", "IS NULL", "IS NOT NULL"]:
        query = (
            f"SELECT id, point.x FROM %s WHERE {quoted} {condition.replace('%', '%%')} ORDER BY id"
        )
        assert database.sql(query % "ours").fetchall() == database.sql(query % "own").fetchall(), (
            query
        )


@pytest.mark.parametrize("name", NAMES)
def test_polars_answers_as_on_its_own_frame(table, name):
    own = pl.DataFrame(ROWS)
    values = own[name].drop_nulls().to_list()
    conditions = [compare(pl.col(name), value) for compare in COMPARISONS for value in values]
    conditions += [pl.col(name).is_null(), pl.col(name).is_in(own[name][:2].implode())]
    for condition in [*conditions, *map(operator.invert, conditions)]:
        found = table.to_polars().filter(condition).select("id").collect()
        assert found.equals(own.filter(condition).select("id")), condition


def test_polars_limits_filters_and_counts_in_any_order(uri):
    rows = pa.table({"id": range(50), "ab": range(50, 100), "c d": list(map(str, range(50)))})
    table = pennon.write_dataset(rows, uri, max_rows_per_file=7)
    table.delete("id % 4 = 0")
    odd = pl.col("id") % 2 == 1
    for query in (
        lambda frame: frame.filter(odd).head(5),
        lambda frame: frame.head(5).filter(odd),
        lambda frame: frame.slice(9, 20).filter(odd).select("c d", "ab"),
        lambda frame: frame.filter(pl.col("id") > pl.col("id").mean()),
        lambda frame: frame.filter(odd).select(pl.len()),
        lambda frame: frame.select(pl.len()),
        lambda frame: frame.filter(pl.col("ab") < 0),
        lambda frame: frame.with_row_index().filter(odd),
    ):
        assert query(table.to_polars()).collect().equals(query(pl.DataFrame(table)))


def bytes_read(work):
    def total():
        return int(Path("/proc/self/io").read_text().split()[1])

    work()
    before = total()
    work()
    return total() - before


@pytest.mark.parametrize("engine", ["duckdb", "polars", "to_polars"])
def test_a_query_reads_only_its_columns_and_rows(uri, engine):
    table = pennon.write_dataset({"id": range(4000), "wide": noise(4000, 2000)}, uri)

    def ask(column):
        if engine == "duckdb":
            query = f"SELECT {column} FROM source WHERE id {'= 7' if column == 'wide' else '>= 0'}"
            return duckdb.connect().register("source", table).sql(query).fetchall()
        frame = table.to_polars() if engine == "to_polars" else pl.scan_pyarrow_dataset(table)
        return (
            frame.filter(pl.col("id") == 7 if column == "wide" else True).select(column).collect()
        )

    assert bytes_read(table.to_table) > 8_000_000
    assert (len(ask("id")), len(ask("wide"))) == (4000, 1)
    assert bytes_read(lambda: ask("id")) < 500_000
    assert bytes_read(lambda: ask("wide")) < 500_000


def test_a_table_with_blobs(uri):
    table = pennon.write_dataset(pa.table({"id": [1], "image": pennon.blob_array([b"abc"])}), uri)
    assert table.to_polars().select(pl.col("image").struct["size"]).collect().item() == 3
    assert duckdb.connect().register("t", table).sql("SELECT id FROM t").fetchall() == [(1,)]
    described = duckdb.connect().register("t", table.scanner()).sql("SELECT image.size FROM t")
    assert described.fetchall() == [(3,)]
    assert table.to_pandas(blob_mode="bytes")["image"][0] == b"abc"
    assert table.to_pandas()["image"][0]["size"] == 3


def test_pyarrows_own_scanner_fails_instead_of_finding_nothing(table):
    with pytest.raises(OSError, match="pyarrow cannot scan"):
        pyarrow.dataset.Scanner.from_dataset(table).count_rows()
    with pytest.raises(pennon.UnsupportedError, match="use its to_table"):
        table.sort_by("id")


def test_the_small_things_that_people_type(uri):
    theirs = numbers(uri, 10, 4)
    table = pennon.dataset(uri)
    options = {
        "columns": ["id", "text"],
        "filter": "id > 2",
        "limit": 3,
        "types_mapper": pd.ArrowDtype,
    }
    pd.testing.assert_frame_equal(table.to_pandas(**options), theirs.to_pandas(**options))
    samples = []
    for each in (table, theirs):
        random.seed(1)
        samples.append([each.sample(5, ["id"]), each.sample(5, randomize_order=False)])
    assert samples[0] == samples[1]
    with pytest.raises(pennon.InvalidInputError, match="from 0 to 10"):
        table.sample(11)
    table.insert([{"id": 10}])
    theirs.delete("id < 2")
    assert len(table) == 11
    table.checkout_latest()
    assert len(table) == 9
    table.delete("true")
    assert (len(table), bool(table)) == (0, True)


def test_a_fragment_is_scanned_at_its_own_version(uri):
    theirs = numbers(uri, 10, 4)
    theirs.delete("id = 5")
    table = pennon.dataset(uri)
    fragment = table.get_fragment(1)
    table.delete("id = 6")
    for each in (fragment, pickle.loads(pickle.dumps(fragment))):
        assert each.to_table() == theirs.get_fragment(1).to_table()
        assert each.head(1, columns=["id"]).to_pydict() == {"id": [4]}
        assert (each.count_rows(), each.count_rows(ID > 4)) == (3, 2)
    assert table.get_fragment(9) is None
