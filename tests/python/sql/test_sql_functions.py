"""The functions of hashes, types, lists, structs, maps and times, against pylance."""

import hashlib

import lance
import pyarrow as pa
import pytest

import pennon
from support.sql_generator import cases
from support.sql_table import Judge

SAME = cases(r"""
    md5(s); md5(dict); md5(bytes); sha224(large); sha256(s); sha384(bytes); sha512(dict); md5(NULL)
    digest(s, 'md5'); digest(s, 'sha256'); digest(bytes, 'blake2s'); digest(large, 'blake2b')
    encode(s, 'hex'); encode(large, 'base64'); encode(bytes, 'base64pad'); decode('6A6b', 'hex')
    decode(encode(s, 'base64'), 'base64'); decode(encode(large, 'base64pad'), 'base64')
    arrow_cast(n, 'Float16'); arrow_cast(s, 'LargeUtf8'); arrow_cast(s, 'Dictionary(Int8, Utf8)')
    arrow_cast(ts, 'Timestamp(Millisecond, Some("+02:00"))'); arrow_cast(ts, 'Timestamp(µs, "UTC")')
    arrow_cast(n, 'Duration(s)'); arrow_cast(n, 'Decimal32(9, 2)'); arrow_cast(d32, 'Date64')
    arrow_cast(ints, 'LargeList(Utf8)'); arrow_cast(vector, 'FixedSizeList(2 x Float64)')
    arrow_cast(vector, 'List(non-null Float64)'); arrow_try_cast(more, 'FixedSizeList(2, Int8)')
    arrow_cast(point, 'Struct("x": Int64)'); arrow_cast(x'6162', 'FixedSizeBinary(2)')
    arrow_try_cast(tags, 'List(Int32)'); cast_to_type(n, f64); try_cast_to_type(s, n)
    n << 2; u32 >> 1; 1 + n << 1; i64 >> 3 << 1; coalesce(n & 3 | i8 ^ 1); coalesce(1 << 2 & n)
    coalesce(n <=> i8); coalesce(ints || more); coalesce(n || ints); coalesce(more @> ints)
    coalesce(ints <@ more); coalesce(1 = ANY(more)); coalesce(more[2:3]); coalesce(more[4:1:-2])
    list_length(more, 1); array_length([[1, 2], [3]], 2); array_ndims(grid); array_dims(grid)
    cardinality(grid); cardinality(attrs); flatten(grid); array_concat(grid, ints); array_max(grid)
    array_distinct(grid); array_sort(reals); array_has(grid, [5]); array_position(more, NULL)
    array_to_string(reals, ' '); array_to_string(grid, s, '*'); string_to_array(large, NULL)
    array_distinct(make_array(point, point)); point = point; more IN ([2, 2], [1])
    array_transform(grid, x -> list_transform(x, y -> y + n)); array_repeat(tags, n)
    array_transform(tags, w -> upper(w) || s); coalesce(vector, [0, 0]); coalesce(ints, [0.5])
    array_distance(vector, [1, 1]); cosine_distance(vector, make_array(n, f64)); array_sum(reals)
    inner_product(reals, reals); dot_product(vector, vector); array_add(more, more)
    array_subtract(vector, make_array(n, 1)); array_scale(reals, f32); array_normalize(vector)
    named_struct('a', n, 'p', point).p.x; struct(n, s); make_array(vector); row(ints)
    get_field(point, 'tag', 'name')
    map_entries(attrs); map_keys(attrs); element_at(attrs, s); map(['a', 'b'], make_array(n, i8))
    date_bin(INTERVAL '15 minutes', ts); date_bin(INTERVAL '1 day', zoned); to_local_time(zoned)
    date_bin(INTERVAL '5 months', secs); date_bin('7 days', ts, '2001-01-01'); to_time(ts)
    date_bin(INTERVAL '1 month', ts, timestamp '2000-01-31 06:00:00'); make_time(abs(n), 2, 3)
    date_bin(INTERVAL '1 week', d32); date_bin(INTERVAL '2 hours', clock)
    from_unixtime(n, '+02:00')
    coalesce(ts AT TIME ZONE 'Asia/Tokyo'); coalesce(zoned AT TIME ZONE 'Europe/Paris')
    to_char(ts, '%C %e %h %u %w %U %W %G %g %V %D %x %v %q %k %l %P %R %X %r %c %s%t%n')
    to_char(ts, '%.f %.3f %.6f %.9f %3f %6f %9f %-d %_m %0e %-j %_H'); to_char(ts, NULL)
    to_char(zoned, '%z %:z %::z %:::z %Z %+ %s'); to_char(clock, '%I:%M %p')
    to_timestamp(to_char(ts, '%e %h %Y %k:%M:%S%.f'), '%e %h %Y %k:%M:%S%.f')
    to_date(iso, '%d/%m/%Y', '%F'); to_timestamp(iso || ' 1:02:03.040 pm', '%F %l:%M:%S%.3f %P')
    regexp_count(s, ','); regexp_count(dict, 'b*'); regexp_count(large, '^.', 2)
    regexp_count(s, '', abs(n)); regexp_count(s, 'a', 1, 'i'); regexp_count(s, NULL)
    levenshtein(s, 'abc'); levenshtein(large, s); find_in_set('b', s); substr_index(s, ',', n)
    overlay(s, 'é', abs(n)); coalesce(overlay(s PLACING 'xy' FROM 2 FOR 1)); is_valid(n)
    contains_tokens(s, 'b a'); contains_tokens(s, 'wörld'); gcd(i32, n); lcm(i16, n); iszero(odd)
    factorial(abs(n)); asinh(f64); acosh(f64); atanh(f64)
""")

# Each with a spelling that pylance has.
BEYOND = [
    ("n & 3", "CAST(coalesce(n & 3) AS int)"),
    ("more[2:]", "array_slice(more, 2, -1)"),
    ("more[:2]", "array_slice(more, 1, 2)"),
    ("attrs['a']", "map_extract(attrs, 'a')[1]"),
    ("attrs[s]", "map_extract(attrs, s)[1]"),
    ("named_struct('m', attrs).m.ab", "map_extract(attrs, 'ab')[1]"),
    ("array_transform(more, n -> n + n)", "array_transform(more, x -> x + x)"),
    ("array_append(vector, 1)", "array_concat(vector, [1])"),
    ("make_array(dict)", "make_array(CAST(dict AS string))"),
]

STORED = cases("""
    md5(s); sha256(s); arrow_cast(NULL, 'FixedSizeList(4, Float32)'); array_sort(more)
    arrow_cast(vector, 'FixedSizeList(2, Float16)'); named_struct('a', n, 'b', tags)
    make_map('a', n); arrays_zip(ints, tags); arrow_cast(s, 'Dictionary(Int16, Utf8)')
""")


@pytest.fixture(scope="module")
def judge(tmp_path_factory):
    return Judge(tmp_path_factory.mktemp("sql"))


@pytest.mark.parametrize("sql", SAME)
def test_scan(judge, sql):
    judge.check_scan(sql)


@pytest.mark.parametrize(("ours", "theirs"), BEYOND)
def test_scan_beyond_pylance(judge, ours, theirs):
    judge.check_scan(ours, theirs)


@pytest.mark.parametrize("sql", STORED)
def test_transform(judge, sql):
    judge.check_column(sql)


def test_a_hash_is_that_of_the_standard(uri):
    lance.write_dataset(pa.table({"name": ["ada"]}), uri)
    pennon.add_columns(uri, transform={"a": "sha256(name)", "b": "md5(name)"})
    assert lance.dataset(uri).to_table(["a", "b"]).to_pylist() == [
        {"a": hashlib.sha256(b"ada").digest(), "b": hashlib.md5(b"ada").hexdigest()}
    ]


def test_a_cast_keeps_the_instant_that_a_column_with_a_zone_gets(uri):
    at = pa.array([None], pa.timestamp("s", "Asia/Tokyo"))
    lance.write_dataset(pa.table({"text": ["1970-01-01T00:00:07Z"], "at": at}), uri)
    pennon.update_columns(uri, transform={"at": "arrow_cast(text, 'Timestamp(s)')"})
    assert lance.dataset(uri).to_table()["at"].cast(pa.int64()).to_pylist() == [7]


def test_a_lambda_s_parameter_is_no_input_of_a_computed_column(uri):
    lance.write_dataset(pa.table({"ids": [[1, 5]], "bound": [2]}), uri)
    large = pennon.Computed("large", "array_filter(ids, x -> x > bound)")
    pennon.dataset(uri).refresh([large])
    assert lance.dataset(uri).to_table()["large"].to_pylist() == [[5]]
    pennon.dataset(uri).alter_columns({"path": "bound", "name": "x"})
    pennon.update_columns(uri, transform={"x": "0"})
    pennon.dataset(uri).refresh()
    assert lance.dataset(uri).to_table()["large"].to_pylist() == [[1, 5]]
