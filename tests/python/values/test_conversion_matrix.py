"""Every pair of plain types, with values at their edges, against a model in exact fractions."""

import math
import re
import struct
from datetime import UTC, datetime, timedelta
from decimal import ROUND_HALF_UP, Context, Decimal
from fractions import Fraction
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa
import pytest
from pyarrow import types

import pennon
from pennon import _native

REFUSED = object()
EPOCH = datetime(1970, 1, 1)
DAY = 86_400 * 10**9
UNITS = {"s": 10**9, "ms": 10**6, "us": 10**3, "ns": 1}
INTEGERS = [pa.type_for_alias(f"{u}int{bits}") for u in ("", "u") for bits in (8, 16, 32, 64)]
FLOATS = [pa.float16(), pa.float32(), pa.float64()]
DECIMALS = [pa.decimal128(5, 2), pa.decimal128(38, 0), pa.decimal128(4, -2), pa.decimal256(70, 20)]
NUMBERS = [pa.bool_(), *INTEGERS, *FLOATS, *DECIMALS]
ZONES = [None, "UTC", "+05:30", "America/New_York", "Australia/Sydney"]
TEMPORALS = [
    pa.date32(),
    pa.date64(),
    *(pa.timestamp(unit, zone) for unit in ("s", "us", "ns") for zone in ZONES),
    *(pa.time32(unit) for unit in ("s", "ms")),
    *(pa.time64(unit) for unit in ("us", "ns")),
    *(pa.duration(unit) for unit in UNITS),
]
WIDE = Context(prec=500, rounding=ROUND_HALF_UP)
EDGES = [
    2**bits + step for bits in (7, 8, 11, 15, 16, 24, 31, 32, 53, 63, 64) for step in (-1, 0, 1)
]
SAMPLES = [
    sign * Fraction(each)
    for each in [0, 1, 2, 300, 999, 1000, "0.5", "0.1", "1.005", "999.995", "1e30", "1e40", *EDGES]
    for sign in (1, -1)
] + [math.inf, -math.inf, math.nan]


def convert(values, kind):
    """Beside a null and at an offset, which no check may stumble over."""
    padded = pa.concat_arrays([values, pa.nulls(1, values.type), values])[1:]
    try:
        result = _native.convert(pa.record_batch({"v": padded}), pa.schema([("v", kind)]), 0)[0]
    except pennon.InvalidInputError as error:
        if not re.match(r"cannot store .*\(row 1 of the data\)", str(error)):
            raise
        return REFUSED
    result.validate(full=True)
    assert (result.type, result[0].is_valid) == (kind, False)
    return result[1:]


def as_decimal(number):
    return WIDE.divide(Decimal(number.numerator), Decimal(number.denominator))


def nearest_float(number, kind):
    try:
        code = {16: "e", 32: "f", 64: "d"}[kind.bit_width]
        return struct.unpack(f"<{code}", struct.pack(f"<{code}", float(number)))[0]
    except OverflowError:
        return REFUSED


def held(number, kind):
    """The number as a Python value of `kind`, if that holds it exactly."""
    if types.is_floating(kind):
        near = nearest_float(number, kind)
        return near if near == number or isinstance(number, float) else REFUSED
    if isinstance(number, float):
        return REFUSED
    if types.is_decimal(kind):
        digits = number * Fraction(10) ** kind.scale
        fits = digits.denominator == 1 and abs(digits) < 10**kind.precision
        return Decimal(int(digits)).scaleb(-kind.scale, WIDE) if fits else REFUSED
    if types.is_boolean(kind):
        return bool(number) if number in (0, 1) else REFUSED
    limits = np.iinfo(kind.to_pandas_dtype())
    return (
        int(number) if number.denominator == 1 and limits.min <= number <= limits.max else REFUSED
    )


def expected_number(value, source, target):
    number = Fraction(value) if math.isfinite(value) else value
    pair = {types.is_boolean(source), types.is_boolean(target)}
    if True in pair and (types.is_decimal(source) or types.is_decimal(target)):
        return REFUSED
    if types.is_floating(target) and not types.is_integer(source):
        return nearest_float(number, target)
    if types.is_floating(source) and types.is_decimal(target) and math.isfinite(value):
        digits = Decimal(str(np.float64(value) if source == "double" else np.float32(value)))
        number = Fraction(digits.quantize(Decimal(1).scaleb(-target.scale), context=WIDE))
    return held(number, target)


def assert_number(actual, expected, *what):
    actual = actual if actual is REFUSED else actual[0].as_py()
    assert actual == expected or (actual != actual and expected != expected), what


@pytest.mark.parametrize("source", NUMBERS, ids=str)
def test_a_number_is_kept_or_refused(source):
    make = nearest_float if types.is_floating(source) else held
    for value in {make(number, source) for number in SAMPLES} - {REFUSED}:
        given = pa.array([value], source)
        for target in NUMBERS:
            expected = expected_number(value, source, target)
            assert_number(convert(given, target), expected, value, target)
        assert all(convert(given, target) is REFUSED for target in [*TEMPORALS, pa.binary()])
        assert_number(convert(convert(given, pa.string()), source), value, value, "through text")


@pytest.mark.parametrize("source", [pa.string(), pa.large_string(), pa.string_view()], ids=str)
def test_a_number_in_text_is_kept_or_refused(source):
    for number in SAMPLES:
        text = str(number) if isinstance(number, float) else f"{as_decimal(number):f}"
        for target in NUMBERS[1:]:
            expected = (nearest_float if types.is_floating(target) else held)(number, target)
            assert_number(convert(pa.array([text], source), target), expected, text, target)
    for text in ["0xff", "", "-", ".", "1,5", "1 2", "1e999", "--1", "1_0"]:
        for target in NUMBERS:
            assert convert(pa.array([text], source), target) is REFUSED, (text, target)


def test_long_decimals_are_divided_exactly(uri):
    pairs = [
        (sign * ((2**bits - 1) * divisor + rest), divisor)
        for bits in (32, 64)
        for divisor in (10**20, -(10**20), 2**64 + 12345)
        for rest in (0, 7)
        for sign in (1, -1)
    ]
    a, b = (pa.array(map(Decimal, each), pa.decimal256(50, 0)) for each in zip(*pairs, strict=True))
    table = pennon.write_dataset({"a": a, "b": b}, uri)
    assert table.to_table({"q": "a / b", "r": "a % b"}).to_pylist() == [
        {"q": Fraction(int(Fraction(x * 10**4, y)), 10**4), "r": WIDE.remainder(x, y)}
        for x, y in pairs
    ]


def family(kind):
    return "moment" if types.is_date(kind) or types.is_timestamp(kind) else str(kind)[:4]


def tick(kind):
    return DAY if kind == pa.date32() else UNITS[getattr(kind, "unit", "ms")]


def ticks_of(nanos, kind):
    step = DAY if types.is_date(kind) else tick(kind)
    count = nanos // tick(kind)
    fits = nanos % step == 0 and -(2 ** (kind.bit_width - 1)) <= count < 2 ** (kind.bit_width - 1)
    return count if fits and (family(kind) != "time" or 0 <= nanos < DAY) else REFUSED


def zone_of(kind):
    name = getattr(kind, "tz", None)
    return name and (datetime.strptime(name, "%z").tzinfo if name[0] == "+" else ZoneInfo(name))


def expected_ticks(nanos, source, target):
    if family(source) != family(target):
        return REFUSED
    before, after = zone_of(source), zone_of(target)
    clock = EPOCH + timedelta(seconds=nanos // 10**9)
    if before and types.is_date(target):
        nanos += (
            int(clock.replace(tzinfo=UTC).astimezone(before).utcoffset().total_seconds()) * 10**9
        )
    elif before and not after and source.tz != "UTC":
        return REFUSED
    elif after and not before:
        offsets = {clock.replace(tzinfo=after, fold=fold).utcoffset() for fold in (0, 1)}
        if len(offsets) > 1:
            return REFUSED
        nanos -= int(offsets.pop().total_seconds()) * 10**9
    return ticks_of(nanos, target)


CLOCKS = """1969-12-31T23:59:59 1970-01-01 1970-01-01T12:00 2026-01-01T05:00 2026-03-08T02:30
    2026-07-01 2026-11-01T01:30 2038-01-15 2038-07-01T04:00 2050-03-13T02:30 2050-07-01
    2050-11-06T01:30 2096-02-29 2100-03-14T02:30 2100-04-04T02:30 2262-04-11T23:00
    9999-07-01""".split()  # noqa: SIM905
NANOS = [
    (datetime.fromisoformat(clock) - EPOCH) // timedelta(seconds=1) * 10**9 + fraction
    for clock in CLOCKS
    for fraction in (0, 1, 1000)
]


def stored_ticks(values):
    if values is REFUSED:
        return REFUSED
    return values.view(pa.int32() if values.type.bit_width == 32 else pa.int64())[0].as_py()


@pytest.mark.parametrize("source", TEMPORALS, ids=str)
def test_a_time_is_kept_or_refused(source):
    for nanos in NANOS:
        if (count := ticks_of(nanos, source)) is REFUSED:
            continue
        given = pa.array([count], source)
        for target in TEMPORALS:
            expected = expected_ticks(nanos, source, target)
            assert stored_ticks(convert(given, target)) == expected, (nanos, target)
        assert all(convert(given, target) is REFUSED for target in (pa.int64(), pa.float64()))
        text = convert(given, pa.string())
        if text is not REFUSED:
            assert stored_ticks(convert(text, source)) == count, text
        else:  # The clock of an eastern zone runs past the last nanosecond a few hours early.
            assert types.is_duration(source) or nanos > 2**63 - DAY


@pytest.mark.parametrize("target", [t for t in TEMPORALS if family(t) == "moment"], ids=str)
def test_a_time_in_text_is_kept_or_refused(target):
    for nanos in NANOS:
        text = f"{EPOCH + timedelta(seconds=nanos // 10**9)}.{nanos % 10**9:09}"
        expected = expected_ticks(nanos, pa.timestamp("ns"), target)
        assert stored_ticks(convert(pa.array([text]), target)) == expected, text
        expected = ticks_of(nanos - 7200 * 10**9, target) if zone_of(target) else REFUSED
        assert stored_ticks(convert(pa.array([text + "+02:00"]), target)) == expected, text
        assert convert(pa.array([text + "1"]), target) is REFUSED


@pytest.mark.parametrize("zone", ["Europe/London", "Africa/Casablanca", "America/Santiago"])
def test_a_zone_keeps_its_clock_changes_after_2037(zone):
    noons = [datetime(2036, 1, 1, 12) + timedelta(days) for days in range(0, 30_000, 3)]
    schema = pa.schema([("v", pa.timestamp("us", zone))])
    stored = _native.convert(pa.record_batch({"v": noons}), schema, 0)[0]
    assert [each.replace(tzinfo=None) for each in stored.to_pylist()] == noons
