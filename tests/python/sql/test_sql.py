"""Chosen expressions against pylance, and what Pennon does where pylance has no answer."""

import lance
import pytest

import pennon
from support.sql_generator import cases
from support.sql_table import Judge

EXACT = cases(r"""
    i32 + 1; 1 + i32; i8 * 100; (i32 + 1) * 2; f32 * 2; f32 * (1/4); dec * 2; dec % n; wide / 3
    u64 + i64; u8 - u32; f16 * f32; dec + f32; f64 / 0; -f16; -dec; f64 > 1/2; dec < f32
    wide IN (1, 0.05); odd = odd; f16 IN (0.1, 2.5); u64 > -1; bytes = x'6162'; 1; 1.5; "a"
    point; point['tag']['name']; dict; ints[n]; tags[-1]; [1, 2]; `Two words`; I32
    upper(dict); upper('ﬁŉǰ ÿµ'); lower('İ ΑΣ. Σ ΑΣΑ'); initcap(s); length(s); length(large)
    length(dict); octet_length(s); bit_length(large); ascii(s); chr(n + 200); to_hex(i64)
    translate(s, 'abé', 'xÿ'); concat(s, i32, f64, b, d32); s || i32; substring(s FROM 2 FOR 2)
    s LIKE large; s ILIKE '%ς'; s ~ 'b'; s !~* 'B'; regexp_match(s, 'b')
    regexp_match(s, '(a)(b)?'); regexp_match(s, '(?<w>\w+) (\w+)'); regexp_match(s, 'A', 'i')
    regexp_replace(s, '(a)(b)', '\2\1'); regexp_replace(s, '(?<q>a)(b)', '$2-${q}x$$$5')
    regexp_replace(s, '\Bb', '-'); regexp_replace(s, '$', '!'); regexp_replace(s, 'a', '\n', 'gi')
    coalesce(dict, 'x'); coalesce(dec, 0.5); coalesce(i32, '1'); coalesce(point, point)
    coalesce(ints, [1]); nvl(i32, 0); nullif(s, 'a'); greatest(odd, f64); least(d32, d64)
    abs(f16); round(n, -1); round(f64, n); round(dec); round(dec, 1); round(dec, n); trunc(dec, 1)
    ceil(wide); isnan(odd); nanvl(f64, odd); signum(odd); pi()
    date_part('epoch', zoned); date_part('nanosecond', ts); date_part('minute', clock)
    date_trunc('day', zoned); date_trunc('hour', zoned); date_trunc('month', d32)
    to_date(zoned); to_date(iso, '%Y-%m-%d'); to_timestamp(n); to_timestamp(f64); to_timestamp(iso)
    to_timestamp_millis(n); from_unixtime(i32); to_unixtime(zoned); make_date(2026, 7, abs(n))
    to_char(ts, '%F %T.%f %y %b %B %j %a %A %I%p %%'); to_char(zoned, '%d/%m/%Y %H')
    d64 - d32; ts - secs; ts + span; zoned >= date '2026-07-01'; zoned = ts; iso < ts
    ts > timestamp '2026-07-01 00:00:00+02:00'; secs >= timestamp '2026-06-30 23:59:59.5'
    CAST(f64 AS string); CAST(odd AS string); CAST(f16 AS string); CAST(clock AS string)
    CAST(zoned AS timestamp); CAST(ts AS timestamp(0)); CAST(ts AS bigint); i32::string
    CAST(dec AS decimal(5,1)); TRY_CAST(s AS double); TRY_CAST(bytes AS string)
    array_length(vector); empty(ints); array_has(tags, s); array_has(ints, NULL)
    array_has_any(ints, [NULL, 2]); array_has_all(ints, [1, 3]); TRY_CAST(odd AS int)
""")

# Two math libraries may round the last digit differently.
CLOSE = cases("""
    exp(f32); ln(f64); log(f64); log(2, f32); log2(f32); log10(i32); power(2, n); cbrt(f64)
    sin(f32); cos(f64); tan(f64); cot(f64); asin(f64); acos(f32); atan(odd); atan2(f64, n)
    sinh(n); cosh(n); tanh(f64); degrees(f64); radians(f32)
""")

# pylance has these only within a call.
WRAPPED = cases("""
    CASE WHEN n > 0 THEN 'up' WHEN b THEN s END; CASE i32 WHEN 1 THEN 0.5 ELSE n END
    CASE WHEN i8 <> 0 THEN 100 / i8 END; trim(s); trim(LEADING 'a' FROM s); position('b' IN s)
    extract(year FROM zoned); d32 + n; d32 - INTERVAL '1 month'; ts + INTERVAL '1 day 2 hours'
    i32 * 0.5; CAST(n AS real); CAST(n AS decimal); CAST(n AS varchar)
""")

FILTERS = cases("""
    regexp_match(s, 'b'); NOT regexp_match(dict, 'b'); regexp_match(s, 'b') IS NULL
    i32 = 1 OR s = 'a' OR i32 = 7 OR s = 'ab' OR b; NOT (f32 = 0.1 OR f32 = 7); point.tag IS NULL
""")

# Each with a spelling that pylance has.
EXTENSIONS = [
    ("d32 >= '2026-07-01'", "d32 >= date '2026-07-01'"),
    ("d64 < '2026-07-01'", "d64 < date '2026-07-01'"),
    ("ts >= '2026-07-01'", "ts >= timestamp '2026-07-01 00:00:00'"),
    ("zoned >= '2026-07-01'", "zoned >= timestamp '2026-07-01 00:00:00-04:00'"),
    ("iso >= '2026-07-01'", "iso >= date '2026-07-01'"),
    ("clock >= '12:00'", "date_part('hour', clock) >= 12"),
    ("i32 = '7'", "i32 = 7"),
    ("s LIKE '%!%' ESCAPE '!'", r"s LIKE '%\%'"),
    ("year(ts) = 2026 AND month(ts) = 7", "to_char(ts, '%Y%m') = '202607'"),
    ("mod(i32, 2) = 1", "i32 % 2 = 1"),
    ("ts < now() + INTERVAL '100 years' AND current_date > '2020-01-01'", "ts IS NOT NULL"),
]


@pytest.fixture(scope="module")
def judge(tmp_path_factory):
    return Judge(tmp_path_factory.mktemp("sql"))


@pytest.mark.parametrize("sql", EXACT)
def test_transform(judge, sql):
    judge.check_column(sql)


@pytest.mark.parametrize("sql", CLOSE)
def test_transform_with_rounding(judge, sql):
    judge.check_column(sql, exact=False)


@pytest.mark.parametrize("sql", WRAPPED)
def test_transform_that_pylance_needs_wrapped(judge, sql):
    judge.check_column(sql, f"coalesce({sql})")


@pytest.mark.parametrize("sql", FILTERS)
def test_filter(judge, sql):
    judge.check_filter(sql)


@pytest.mark.parametrize(("ours", "theirs"), EXTENSIONS)
def test_filter_beyond_pylance(judge, ours, theirs):
    assert 0 < len(judge.rows(ours)) < len(judge.table)
    judge.check_filter(ours, theirs)


def test_long_filters(judge):
    odd = list(range(1, len(judge.table), 2))
    assert judge.rows(f"id IN {tuple(range(1, 200_000, 2))}") == odd
    assert judge.rows(" OR ".join(f"id = {i}" for i in range(1, 20_000, 2))) == odd


def test_error_shows_the_place_and_the_nearest_column(judge):
    with pytest.raises(pennon.InvalidInputError) as error:
        judge.rows("b AND digist = '1'")
    assert "did you mean 'digits'?" in str(error.value)
    assert "\n  b AND digist = '1'\n        ^" in str(error.value)


def test_failing_transform_changes_nothing(judge):
    with pytest.raises(pennon.InvalidInputError, match="division by zero"):
        judge.column("1 / i32")
    assert lance.dataset(judge.scratch).version == judge.theirs.version
