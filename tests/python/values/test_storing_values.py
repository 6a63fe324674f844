"""Every way of storing a value gives the same value, or the same error."""

import re
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from zoneinfo import ZoneInfo

import lance
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import feather, parquet

import pennon
from support.tables import judged

NEW_YORK = pa.timestamp("us", "America/New_York")
MICROS = pa.timestamp("us")
NOON = datetime(2026, 1, 1, 12)
NOON_THERE = NOON.replace(tzinfo=ZoneInfo("America/New_York"))
FINE = pd.Timestamp("2026-01-01 12:00:00.000000001")


class Refused(str):
    """How the error shows the value."""


CASES = [
    (300, pa.int8(), Refused("300")),
    (2**24 + 1, pa.float32(), Refused("16777217")),
    (2**40, pa.float32(), 2.0**40),
    (1.5, pa.int64(), Refused("1.5")),
    (1e40, pa.float32(), Refused("1e40")),
    (1.005, pa.decimal128(5, 2), Decimal("1.01")),
    (4.0, pa.string(), "4.0"),
    (Decimal("1e40"), pa.float32(), Refused("1" + "0" * 40)),
    ("1e40", pa.float32(), Refused("'1e40'")),
    ("0xff", pa.int8(), Refused("'0xff'")),
    (b"\xff", pa.string(), Refused("x'FF'")),
    (b"abc", pa.binary(2), Refused("x'616263'")),
    (b"ab", pa.binary(2), b"ab"),
    (1721900000, MICROS, Refused("1721900000")),
    (NOON, NEW_YORK, NOON_THERE),
    ("2026-01-01 12:00", NEW_YORK, NOON_THERE),
    (NOON.date(), NEW_YORK, NOON_THERE.replace(hour=0)),
    (datetime(2026, 11, 1, 1, 30), NEW_YORK, Refused("2026-11-01T01:30:00")),
    (NOON_THERE, MICROS, Refused("2026-01-01T12:00:00-05:00")),
    (NOON.replace(tzinfo=UTC), MICROS, NOON),
    (NOON, pa.time64("us"), Refused("2026-01-01T12:00:00")),
    (pa.scalar(FINE.value, pa.timestamp("ns")), MICROS, Refused("2026-01-01T12:00:00.000000001")),
    (timedelta(milliseconds=1), pa.duration("s"), Refused("1000 us")),
]


def with_target(uri, given, kind):
    table = {"id": np.arange(len(given)), "given": given, "y": pa.nulls(len(given), kind)}
    lance.write_dataset(pa.table(table), uri, data_storage_version="2.2")


def by_sql(uri, given, kind, cli):
    with_target(uri, given, kind)
    pennon.update_columns(uri, transform={"y": "given"})


def by_transform(uri, given, kind, cli):
    with_target(uri, given, kind)
    pennon.update_columns(uri, transform=lambda b: {"y": b["given"]}, columns=["y"], batch_size=2)


def by_merge(uri, given, kind, cli):
    with_target(uri, given, kind)
    source = pa.table({"id": range(len(given)), "y": given}).to_reader(2)
    pennon.merge_columns(uri, source, on="id", overwrite=True)


def by_stream(uri, given, kind, cli):
    lance.write_dataset(pa.table({"id": range(len(given))}), uri, data_storage_version="2.2")
    source = pa.table({"y": given}).to_reader(2)
    pennon.dataset(uri).add_columns(source, reader_schema=pa.schema([("y", kind)]))


def by_append(uri, given, kind, cli):
    with_target(uri, given[:0], kind)
    pennon.write_dataset(
        pa.table({"y": given}).to_reader(2), uri, mode="append", max_rows_per_file=3
    )


def by_cast(uri, given, kind, cli):
    lance.write_dataset(pa.table({"y": given}), uri, data_storage_version="2.2")
    pennon.dataset(uri).alter_columns({"path": "y", "data_type": kind})


def by_import(uri, given, kind, cli):
    with_target(uri, given[:0], kind)
    feather.write_feather(pa.table({"y": given}), "in.arrow", chunksize=2)
    if (outcome := cli.attempt(f"import in.arrow {uri} --mode append")).code:
        raise pennon.InvalidInputError(outcome.err)


ROUTES = [by_sql, by_transform, by_merge, by_stream, by_append, by_cast, by_import]


def check(route, uri, given, kind, expected, cli):
    if not isinstance(expected, Refused):
        route(uri, given, kind, cli)
        assert judged(uri, ["y"])["y"] == [None, None, None, expected, None]
        return
    with pytest.raises(pennon.InvalidInputError, match="column 'y'") as caught:
        route(uri, given, kind, cli)
    # A pair of types that no value suits may be refused before any row is read.
    if f"column 'y': cannot store {given.type} as" not in str(caught.value):
        assert re.search(rf"cannot store {re.escape(expected)} .*\(row 3 of ", str(caught.value))
    assert lance.dataset(uri).version == 1


def in_row_3(value):
    values = pa.array([value])
    return pa.concat_arrays([pa.nulls(3, values.type), values, pa.nulls(1, values.type)])


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize(("value", "kind", "expected"), CASES, ids=str)
def test_every_route_gives_the_same_answer(uri, cli, route, value, kind, expected):
    check(route, uri, in_row_3(value), kind, expected, cli)


# The type around a type, and the value around a value.
NESTINGS = {
    "list": (pa.list_, lambda v: [None, v]),
    "large list": (pa.large_list, lambda v: [v]),
    "struct": (lambda t: pa.struct([("a", t)]), lambda v: {"a": v}),
    "map": (lambda t: pa.map_(pa.string(), t), lambda v: [("k", v)]),
    "deep": (lambda t: pa.list_(pa.struct([("a", pa.list_(t))])), lambda v: [{"a": [v]}]),
}


@pytest.mark.parametrize("nesting", NESTINGS)
@pytest.mark.parametrize(("value", "kind", "expected"), CASES, ids=str)
def test_a_nested_value_gets_the_same_answer(uri, nesting, value, kind, expected):
    wrap_type, wrap = NESTINGS[nesting]
    given = pa.array([None, None, None, wrap(value), None], wrap_type(pa.array([value]).type))
    expected = expected if isinstance(expected, Refused) else wrap(expected)
    check(by_append, uri, given, wrap_type(kind), expected, None)


@pytest.mark.parametrize(("value", "kind", "expected"), CASES, ids=str)
def test_a_value_in_a_dictionary_gets_the_same_answer(uri, value, kind, expected):
    with_target(uri, pa.array([], pa.int8()), kind)
    rows = {"y": in_row_3(value).dictionary_encode()}
    if isinstance(expected, Refused):
        with pytest.raises(pennon.InvalidInputError, match=rf"{re.escape(expected)} .*\(row 3 of"):
            pennon.write_dataset(rows, uri, mode="append")
    else:
        pennon.write_dataset(rows, uri, mode="append")
        assert judged(uri)["y"][3] == expected


def test_labels_that_no_row_has_are_not_converted(uri):
    given = pa.DictionaryArray.from_arrays([0, 2, 0], ["1", "unused", "01"])
    by_append(uri, given, pa.dictionary(pa.int8(), pa.int32()), None)
    assert judged(uri)["y"] == [1, 1, 1]


def test_labels_may_be_views(uri):
    by_append(
        uri,
        pa.DictionaryArray.from_arrays([0, 0], pa.array(["1"], pa.string_view())),
        pa.int8(),
        None,
    )
    assert judged(uri)["y"] == [1, 1]


def test_a_row_is_counted_in_its_fragment_past_deleted_and_unmatched_rows(uri):
    table = pa.table({"id": range(20), "y": pa.nulls(20, pa.int8())})
    lance.write_dataset(table, uri, max_rows_per_file=10).delete("id = 11")
    with pytest.raises(pennon.InvalidInputError, match=r"store 136 .*\(row 7 of fragment 1\)"):
        pennon.update_columns(uri, transform={"y": "id * 8"}, filter="id % 2 = 1", job_id="job")


def test_a_key_without_a_zone_is_local_to_its_column(uri):
    hours = pd.date_range("2026-01-01", periods=24, freq="h", tz="America/New_York", unit="us")
    lance.write_dataset(pa.table({"at": hours}), uri)
    for name, key in {"a": NOON, "b": "2026-01-01 12:00", "c": NOON_THERE.astimezone(UTC)}.items():
        pennon.merge_columns(uri, {"at": [key], name: [1]}, on="at")
        assert judged(uri, filter=f"{name} = 1")["at"] == [NOON_THERE]


def test_a_float_is_refused_as_a_key_for_text(uri):
    lance.write_dataset(pa.table({"k": ["4"]}), uri)
    with pytest.raises(pennon.InvalidInputError, match=r"4 or as 4\.0"):
        pennon.merge_columns(uri, pd.DataFrame({"k": [4, None], "y": [1, 2]}), on="k")


@pytest.mark.parametrize("zone", [None, "UTC", "America/New_York"])
@pytest.mark.parametrize("unit", ["s", "ms", "us", "ns"])
@pytest.mark.parametrize(
    "sql",
    [
        "now()",
        "current_timestamp",
        "now() - interval '1 hour' + interval '60 minutes'",
        "coalesce(y, now())",
        "CASE WHEN id = 0 THEN now() ELSE y END",
        "CAST(now() AS timestamp)",
    ],
)
def test_a_column_can_be_set_to_now(uri, sql, unit, zone):
    kind = pa.timestamp(unit, zone)
    with_target(uri, pa.array([0]), kind)
    before = datetime.now(UTC).replace(microsecond=0)
    pennon.update_columns(uri, transform={"y": sql})
    pennon.add_columns(uri, transform={"z": "now()"}, output_schema=pa.schema([("z", kind)]))
    for (stored,) in judged(uri, ["y", "z"]).values():
        assert before <= stored.replace(tzinfo=stored.tzinfo or UTC) <= datetime.now(UTC)


@pytest.mark.parametrize(
    "sql",
    [
        "from_unixtime(given)",
        "to_timestamp(given)",
        "to_timestamp_millis(given * 1000)",
        "to_timestamp('2026-01-01 17:00:00Z')",
        "to_timestamp('2026-01-01 12:00:00')",
        "to_timestamp('1.1.2026 12', '%d.%m.%Y %H')",
        "CAST('2026-01-01 19:00:00+02:00' AS timestamp)",
        "timestamp '2026-01-01 19:00:00+02:00'",
        "timestamp '2026-01-01 12:00:00'",
    ],
)
def test_sql_keeps_an_instant_in_a_column_with_a_zone(uri, sql):
    with_target(uri, pa.array([int(NOON_THERE.timestamp())]), NEW_YORK)
    pennon.update_columns(uri, transform={"y": sql})
    assert judged(uri)["y"] == [NOON_THERE]


@pytest.mark.parametrize("sql", ["coalesce(given, now())", f"timestamp '{FINE}'", f"'{FINE}'"])
def test_sql_does_not_drop_given_nanoseconds(uri, sql):
    with_target(uri, pa.array([FINE], pa.timestamp("ns")), MICROS)
    with pytest.raises(pennon.InvalidInputError, match=r"000000001.*part of a second"):
        pennon.update_columns(uri, transform={"y": sql})


@pytest.mark.parametrize(
    "form", [list, tuple, iter, lambda v: np.array(v, object), lambda v: pd.Series(v, dtype=object)]
)
@pytest.mark.parametrize("value", [FINE, FINE.tz_localize("Asia/Tokyo"), pd.Timedelta(1)], ids=str)
def test_nanoseconds_of_python_values_are_kept(uri, form, value):
    columns = {"a": [None, value], "b": [pd.NaT, [value]], "c": [None, {"at": value}]}
    pennon.write_dataset({name: form(values) for name, values in columns.items()}, uri)
    assert judged(uri) == {**columns, "b": [None, [value]]}


def test_nanoseconds_of_numpy_values_are_kept_or_refused(uri):
    value = FINE.to_datetime64()
    pennon.write_dataset([{"a": value, "b": np.array([value])}], uri)
    assert judged(uri) == {"a": [FINE], "b": [[FINE]]}
    for given in ([FINE], [value], np.array([value])):
        with pytest.raises(pennon.InvalidInputError, match="part of a second"):
            pennon.write_dataset({"a": given}, uri, pa.schema([("a", MICROS)]), mode="overwrite")


@pytest.mark.parametrize(
    "values",
    [
        [date(2026, 1, 1), NOON],
        [NOON, NOON_THERE],
        [NOON_THERE, NOON],
        [NOON, 1721900000],
        [timedelta(1), 5],
        [[NOON], [1721900000]],
        [None, time(12, tzinfo=UTC)],
        [1, "a"],
    ],
    ids=str,
)
def test_python_values_that_arrow_would_change_are_refused(uri, values):
    for data in ({"y": values}, pd.DataFrame({"y": values}, dtype=object)):
        with pytest.raises(pennon.InvalidInputError, match=r"column 'y'.*\(row 1 of"):
            pennon.write_dataset(data, uri)


def test_a_dict_in_place_of_a_column_is_not_stored_as_its_keys(uri):
    with pytest.raises(pennon.InvalidInputError, match="column 'y': a dict is given"):
        pennon.write_dataset(pd.DataFrame({"y": [7, 8]}).to_dict(), uri)


def test_numpy_strings_keep_what_follows_a_zero_byte(uri):
    pennon.write_dataset({"a": np.array([b"a\0b"]), "b": np.array(["a\0b"])}, uri)
    assert judged(uri) == {"a": [b"a\0b"], "b": ["a\0b"]}


def test_the_values_of_a_python_map_are_not_cut(uri):
    schema = pa.schema([("y", pa.map_(pa.string(), pa.int8()))])
    options = {"schema": schema, "mode": "overwrite", "data_storage_version": "2.2"}
    for given, stored in [
        ([{"a": 1.0}, None, [("b", 2)]], [[("a", 1)], None, [("b", 2)]]),
        ([{}], [[]]),
    ]:
        pennon.write_dataset({"y": given}, uri, **options)
        assert judged(uri)["y"] == stored
    with pytest.raises(pennon.InvalidInputError, match=r"store 1\.5 .*\(row 1 of"):
        pennon.write_dataset({"y": [{"a": 1}, {"b": 1.5}]}, uri, **options)


@pytest.mark.parametrize(
    ("cell", "kind", "expected"),
    [
        ("1e40", pa.float32(), Refused("1e40")),
        ("0xff", pa.int8(), Refused("0xff")),
        ("1721900000", MICROS, Refused("1721900000")),
        ("2026-01-01 12:00", NEW_YORK, NOON_THERE),
        ("1 Jan 2026 12:00", NEW_YORK, NOON_THERE),
        ("2026-03-08 02:30", NEW_YORK, Refused("skips or repeats")),
        ("2026-01-01 12:00+02:00", MICROS, Refused("has no zone")),
        ("12:00:00.000000001", pa.time64("us"), Refused("000000001")),
        ("12:30", pa.time32("s"), time(12, 30)),
        ("[1e40]", pa.list_(pa.float32()), Refused("1e40")),
    ],
    ids=str,
)
def test_a_csv_cell_gets_the_same_answer(uri, cli, tmp_path, cell, kind, expected):
    with_target(uri, pa.array([], pa.int8()), kind)
    (tmp_path / "in.csv").write_text(f"id,y\n1,{cell}\n")
    if isinstance(expected, Refused):
        assert expected in cli.error(f"import in.csv {uri} --mode append")
    else:
        cli(f"import in.csv {uri} --mode append")
        assert judged(uri)["y"] == [expected]


def test_sparks_times_do_not_wrap_past_2262(uri, cli):
    def save(**columns):
        rows = pa.table({"id": [1, 2, 3], **columns})
        parquet.write_table(rows, "in.parquet", use_deprecated_int96_timestamps=True)

    times = [datetime(9999, 12, 31), None, datetime(1, 1, 1, 0, 0, 0, 1)]
    save(at=times, fine=pa.array([FINE] * 3, pa.timestamp("ns")))
    assert "9999-12-31T00:00:00 as timestamp[ns]" in cli.error(f"import in.parquet {uri}")
    cli(f"import in.parquet {uri} --type at=timestamp[us]")
    assert judged(uri) == {"id": [1, 2, 3], "at": times, "fine": [FINE] * 3}
    save(at=times[::-1])
    pennon.merge_columns(uri, "in.parquet", on="id", overwrite=True)
    assert judged(uri)["at"] == times[::-1]
    save(nested=[times] * 3)
    with pytest.raises(pennon.InvalidInputError, match="'nested' has INT96 times outside"):
        pennon.merge_columns(uri, "in.parquet", on="id")


def test_json_lines_keep_the_digits_of_a_decimal_and_the_fields_of_a_struct(uri, cli, tmp_path):
    point = pa.struct([("a", pa.int8()), ("b", pa.int8())])
    lance.write_dataset(pa.schema([("n", pa.decimal128(20, 2)), ("p", point)]).empty_table(), uri)
    (tmp_path / "in.jsonl").write_text('{"n": 12345678901234567.89, "p": {"a": 1}}')
    cli(f"import in.jsonl {uri} --mode append")
    assert judged(uri) == {"n": [Decimal("12345678901234567.89")], "p": [{"a": 1, "b": None}]}
    (tmp_path / "in.jsonl").write_text('{"p": {"a": 1, "c": 2}}')
    assert "field 'c' is not expected" in cli.error(f"import in.jsonl {uri} --mode append")


@pytest.mark.parametrize("zone", ["Asia/Tokyo", "America/New_York"])
@pytest.mark.parametrize(
    "past",
    [
        "at < now()",
        "current_timestamp > at",
        "at BETWEEN now() - interval '1 day' AND now()",
        "greatest(at, now()) > at",
        "CASE WHEN id < 0 THEN at ELSE now() END > at",
    ],
)
def test_the_clock_is_the_present_instant_beside_a_time_with_a_zone(uri, zone, past):
    seconds = int(datetime.now(UTC).timestamp())
    hours_away = pa.array([seconds - 3600, seconds + 3600], pa.timestamp("s", zone))
    table = pennon.write_dataset({"id": [0, 1], "at": hours_away}, uri)
    assert table.to_table(["id"], filter=past)["id"].to_pylist() == [0]


@pytest.mark.parametrize(
    "sql", ["d", "CAST(d AS timestamp)", "to_timestamp(d)", "d::timestamp + INTERVAL '0 hours'"]
)
def test_a_date_is_its_midnight_in_the_zone_of_the_column(uri, sql):
    pennon.write_dataset({"y": pa.nulls(1, NEW_YORK), "d": [NOON.date()]}, uri)
    pennon.update_columns(uri, transform={"y": sql})
    assert judged(uri)["y"] == [NOON_THERE.replace(hour=0)]


def periods(frequency):
    return pa.array(pd.period_range("2020-02-01", periods=1, freq=frequency))


def tensors(values):
    return pa.FixedShapeTensorArray.from_numpy_ndarray(values)


@pytest.mark.parametrize("nest", [False, True])
@pytest.mark.parametrize(
    ("old", "new"),
    [
        (periods("M"), periods("D")),
        (pa.array(["text"]), periods("M")),
        (tensors(np.zeros((1, 2, 3))), tensors(np.zeros((1, 3, 2)).transpose(0, 2, 1))),
    ],
    ids=["days as months", "months as text", "transposed"],
)
def test_an_extension_type_is_not_stored_with_another_meaning(uri, old, new, nest):
    old, new = (
        pa.table({"y": pa.StructArray.from_arrays([each], ["z"]) if nest else each})
        for each in (old, new)
    )
    pennon.write_dataset(old, uri)
    with pytest.raises(pennon.InvalidInputError, match=r"column 'y'.*mean something else"):
        pennon.write_dataset(new, uri, mode="append")
    assert pennon.write_dataset(old, uri, mode="append").count_rows() == 2


def test_a_tensor_fits_a_column_of_its_shape_however_that_is_spelled(uri):
    kind = pa.fixed_shape_tensor(pa.float32(), [2, 3], dim_names=["h", "w"])
    pennon.write_dataset({"y": pa.nulls(1, kind)}, uri)
    pennon.write_dataset({"y": tensors(np.arange(6.0).reshape(1, 2, 3))}, uri, mode="append")
    assert judged(uri)["y"] == [None, [0, 1, 2, 3, 4, 5]]


def test_a_key_is_neither_rounded_nor_read_in_another_unit(uri):
    prices = pa.array([Decimal("1.0"), Decimal("1.5")])
    pennon.write_dataset({"price": prices, "month": pa.concat_arrays([periods("M")] * 2)}, uri)
    with pytest.raises(pennon.InvalidInputError, match=r"1\.04"):
        pennon.merge_columns(uri, {"price": [1.04], "y": [7]}, on="price")
    with pytest.raises(pennon.InvalidInputError, match="mean something else"):
        pennon.merge_columns(uri, {"month": periods("D"), "y": [7]}, on="month")
    pennon.merge_columns(uri, {"price": [1.5], "y": [7]}, on="price")
    assert judged(uri)["y"] == [None, 7]


def append_to(uri, kind, values):
    lance.write_dataset(pa.table({"y": pa.array([], kind)}), uri)
    pennon.write_dataset({"y": values}, uri, mode="append")
    return judged(uri)["y"]


TENS = np.array([NOON, None], "M8[s]").astype("M8[10s]")
MASKED = np.ma.masked_equal([1.0, -999.0], -999)
FLOATS = pa.list_(pa.float64())
ZONES = [NOON.replace(tzinfo=UTC), NOON_THERE]
MIDNIGHTS = [datetime.fromisoformat(t) for t in ("2026-01-01T00:00+01", "2026-07-01T00:00+02")]


@pytest.mark.filterwarnings("ignore:the matrix subclass")
@pytest.mark.parametrize(
    ("kind", "values", "expected"),
    [
        (MICROS, TENS, [NOON, None]),
        (MICROS, [TENS[0]], [NOON]),
        (pa.list_(MICROS), [TENS[:1]], [[NOON]]),
        (pa.duration("ms"), np.array([2], "m8[15ms]"), [timedelta(milliseconds=30)]),
        (FLOATS, [MASKED, None], [[1, None], None]),
        (pa.list_(FLOATS), [[MASKED]], [[[1, None]]]),
        (pa.struct([("v", FLOATS)]), [{"v": MASKED}], [{"v": [1, None]}]),
        (FLOATS, np.eye(2).view(np.matrix), [[1, 0], [0, 1]]),
        (pa.list_(FLOATS), [np.eye(2).view(np.matrix)], [[[1, 0], [0, 1]]]),
        (pa.binary(), ["text", b"raw"], [b"text", b"raw"]),
        (pa.string(), [1.0, np.float64(2.5)], ["1.0", "2.5"]),
        (NEW_YORK, ZONES, ZONES),
        (pa.date32(), MIDNIGHTS, [date(2026, 1, 1), date(2026, 7, 1)]),
    ],
)
def test_appended_python_values_keep_their_meaning(uri, kind, values, expected):
    assert append_to(uri, kind, values) == expected


@pytest.mark.parametrize(
    ("kind", "values", "why"),
    [
        (pa.string(), [1, 2.5, True], "a mix of int and float"),
        (pa.list_(pa.string()), [[2.5, True]], "a mix of float and bool"),
        (MICROS, ZONES, "several zones"),
        (pa.date32(), [MIDNIGHTS[0], MIDNIGHTS[0].astimezone(UTC)], "has a time of day"),
        (pa.duration("s"), np.array([2**62], "m8[10s]"), "out of range"),
    ],
)
def test_appended_python_values_that_would_change_are_refused(uri, kind, values, why):
    with pytest.raises(pennon.InvalidInputError, match=why):
        append_to(uri, kind, values)


def test_a_first_time_in_utc_does_not_hide_the_zones_of_the_others(uri):
    pennon.write_dataset({"y": [NOON, NOON]}, uri)
    with pytest.raises(pennon.InvalidInputError, match="cannot store"):
        pennon.update_columns(uri, transform=lambda batch: {"y": ZONES}, columns=["y"])
