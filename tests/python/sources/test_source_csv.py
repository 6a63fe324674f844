"""CSV as people save it gives the table that a clean file gives, or says which flag is needed."""

import csv
import gzip
import io
from datetime import UTC, date, datetime, time
from decimal import Decimal
from pathlib import Path

import lance
import pyarrow as pa
import pytest

from pennon._sources.csv import cells
from support.tables import judged

CLEAN = """\
id,code,score,label,day,ok
1,007,0.25,café,2026-07-01,true
2,010,1234.5,"dog, big",2026-07-15,false
3,123,-2.75,,2026-12-31,true
"""
EXPECTED = pa.table(
    {
        "id": [1, 2, 3],
        "code": ["007", "010", "123"],
        "score": [0.25, 1234.5, -2.75],
        "label": ["café", "dog, big", None],
        "day": [date(2026, 7, 1), date(2026, 7, 15), date(2026, 12, 31)],
        "ok": [True, False, True],
    }
)


def rewritten(**dialect):
    text = io.StringIO()
    csv.writer(text, lineterminator="\n", **dialect).writerows(csv.reader(CLEAN.splitlines()))
    return text.getvalue()


def dated(spelling):
    text = CLEAN
    for day in EXPECTED["day"].to_pylist():
        text = text.replace(str(day), spelling.format(day))
    return text


SEMICOLONS = rewritten(delimiter=";")
GERMAN = SEMICOLONS.replace(".", ",")
SAVED = {
    "clean": CLEAN,
    "semicolons": SEMICOLONS,
    "tabs": rewritten(delimiter="\t"),
    "bars": rewritten(delimiter="|"),
    "all in quotes": rewritten(quoting=csv.QUOTE_ALL),
    "spaces after commas": CLEAN.replace(",", ", ").replace(",  big", ", big"),
    "decimal commas": GERMAN,
    "thousands points": GERMAN.replace("1234,", "1.234,"),
    "thousands spaces": GERMAN.replace("1234,", "1\N{NO-BREAK SPACE}234,"),
    "thousands commas": CLEAN.replace("1234.5", '"1,234.5"'),
    "minus sign": CLEAN.replace("-2.75", "\N{MINUS SIGN}2.75"),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "UTF-16": rewritten(delimiter="\t").replace("\n", "\r\n").encode("utf-16"),
    "UTF-16 without a mark": CLEAN.encode("utf-16-be"),
    "Windows-1252": CLEAN.encode("cp1252"),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "sep line": "sep=;\n" + SEMICOLONS,
    "title": "Labels for July\n\n" + CLEAN,
    "padded title": "Labels, July;;;;;\n;;;;;\n" + GERMAN,
    "title of two lines": '"Labels\nfor July",,,,,\n' + CLEAN,
    "details": "Exported:,2026-08-01\nBy:,the tool\n\n" + CLEAN,
    "comments": "# Exported\n# by a tool\n" + CLEAN,
    "empty rows": "\n" + CLEAN.replace("\n2", "\n\n,,,,,\n   \n2") + ",,,,,\n\n",
    "trailing delimiters": CLEAN.replace("\n", ",\n"),
    "some trailing delimiters": CLEAN.replace("true\n", "true,,\n"),
    "spaces in the header": CLEAN.replace("id,code,", " id ,code ,"),
    "spaces in cells": CLEAN.replace("café", " café ").replace("0.25", "0.25 "),
    "capitals": CLEAN.replace("true", "TRUE").replace("false", "False"),
    "day first": dated("{:%d/%m/%Y}"),
    "month first": dated("{0.month}/{0.day}/{0:%y}"),
    "dots": dated("{:%d.%m.%Y}"),
    "year first": dated("{:%Y/%m/%d}"),
    "month names": dated("{:%d-%b-%y}"),
    "long month names": dated('"{0:%B} {0.day}, {0.year}"'),
}


def save(content, name="in.csv"):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())


@pytest.mark.parametrize("form", SAVED)
def test_every_form_gives_the_clean_table(cli, form):
    save(SAVED[form])
    cli("import in.csv t.lance")
    assert lance.dataset("t.lance").to_table() == EXPECTED


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1", "", "N/A", "+2"], [1, None, None, 2]),
        (["NA", "DE", "none"], ["NA", "DE", "none"]),
        (["1", "2.5", "1e3", "-inf"], [1.0, 2.5, 1000.0, float("-inf")]),
        (["1.234", "5.678"], [1.234, 5.678]),
        (['"1,234"', '"1,234,567"'], [1234, 1234567]),
        (["9223372036854775807", "1"], [2**63 - 1, 1]),
        (["9223372036854775808", "1"], ["9223372036854775808", "1"]),
        *[
            (cells, cells)
            for cells in (
                ["1234567890123456789", "NaN", "1234567890123456790"],
                ["nan", "-9007199254740993"],
                ["123456789012345678", "1.23E+18"],
                ["9 007 199 254 740 993", "0.5"],
                ["0704.0001", "2301.10000"],
                ["12e4567", "1234567"],
                ["1e-400", "1"],
                ["192.168.100.200", "172.217.160.142"],
                ["1700000000.123456789", "1.5"],
            )
        ],
        (["1.000000000000000056e-01", "1e300", "1700000000.123"], [0.1, 1e300, 1700000000.123]),
        (["9007199254740992", "0.5"], [2.0**53, 0.5]),
        (["9007199254740993", "NA"], [2**53 + 1, None]),
        (["+4930123456", "12"], ["+4930123456", "12"]),
        (["12", "13", "007", "A1"], ["12", "13", "007", "A1"]),
        (["0x10", "0x11"], ["0x10", "0x11"]),
        (['"two\nlines"', '"a ""b"""', '5" disk'], ["two\nlines", 'a "b"', '5" disk']),
        (["", ""], [None, None]),
        (
            ["7/13/2026 12:05 AM", "7/1/2026 1:05:09 pm", "2026-07-02"],
            [datetime(2026, 7, 13, 0, 5), datetime(2026, 7, 1, 13, 5, 9), datetime(2026, 7, 2)],
        ),
        (
            ["2026-07-01T10:00:00.5+02:00", "2026-07-01 08:00 UTC"],
            [datetime(2026, 7, 1, 8, 0, 0, 500_000, UTC), datetime(2026, 7, 1, 8, tzinfo=UTC)],
        ),
    ],
)
def test_a_column_gets_the_type_that_keeps_its_values(cli, cells, values):
    save("id,v\n" + "".join(f"{i},{cell}\n" for i, cell in enumerate(cells)))
    cli("import in.csv t.lance")
    stored = judged("t.lance")["v"]
    assert stored == values
    assert list(map(type, stored)) == list(map(type, values))


@pytest.mark.parametrize(
    ("content", "cause", "flags", "values"),
    [
        ("id;v\n1;1.234\n", "row 2: '1.234'", "--decimal comma", [1234]),
        ("id;v\n1;1,234\n", "decimals or thousands", "--decimal comma", [1.234]),
        ('id,v\n1,"1,234"\n', "decimals or thousands", "--decimal point", [1234]),
        ("a;v\n1.5;2,5\n", "unlike '2,5'", "--decimal comma --type a=string", [2.5]),
        ("id,v\n1,01/02/2026\n", "day or the month", "--date-order mdy", [date(2026, 1, 2)]),
        ("v\n13/01/2026\n01/13/2026\n", "the day first", "--type v=string", None),
        ("v\n1\n2\n#DIV/0!\n", "row 4: '#DIV/0!'", "--null '#DIV/0!'", [1, 2, None]),
        ("v\n1\n2\nabout 3\n", "not a number", "--type v=string", ["1", "2", "about 3"]),
        ("v\n2026-02-28\n2026-02-30\n", "row 3: '2026-02-30'", "--type v=string", None),
        ("v\n2026-07-01 08:00Z\n2026-07-01 09:00\n", "no offset", "--type v=string", None),
        ("a,b;v\nx,y;z\n", "split it evenly", "--delimiter ';'", ["z"]),
        ("v,2025\na,1\n", "'2025' looks like a value", "--header-row 1", ["a"]),
        ("Who,,What,\na,b,c,v\n1,2,3,4\n", "column 2 has values", "--header-row 2", [4]),
        (",v\nx,a\n", "column 1 has values but no name", "--columns v", ["a"]),
        (",v\n2024,a\n", "column 1 has values but no name", "--columns v", ["a"]),
        (
            'v,tags\n1.234,"1,2"\n',
            "decimals or thousands",
            "--decimal point --type tags=string",
            [1.234],
        ),
        ("v\ncat|dog\ndog|eel\n", "may be a title", "--delimiter ,", ["cat|dog", "dog|eel"]),
        ("a,v\nx,1\nTotal,1\n", "row 3: this looks like a row of totals", "--last-row 2", [1]),
        ("a,v\nx,1\nthe end\n", "row 3: it has 1 cells", "--last-row 2", [1]),
        ("v\nжилищ\n".encode("cp1251"), "not UTF-8", "--encoding cp1251", ["жилищ"]),
    ],
)
def test_what_is_ambiguous_names_the_flag_that_settles_it(cli, content, cause, flags, values):
    save(content)
    message = cli.error("import in.csv t.lance")
    assert cause in message
    assert flags.split()[0] in message
    assert not list(Path().glob("t.lance/**/*.*"))
    cli(f"import in.csv t.lance {flags}")
    assert judged("t.lance")["v"] == (values or content.splitlines()[1:])


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "it is empty"),
        ('id,v\n1,"open\n2,b\n', "row 2: a quote is not closed"),
        ('id,v\n1,"a\n2,"b\n3,c\n', "row 2: a quote is not closed"),
        ("id,v\n1,a\n\n2,b,c\n3,d\n", "row 4: it has 3 cells"),
        ("name\nann\nbob, jr\n", "row 3: it has 2 cells"),
        ("id,v,v\n1,2,3\n", "two columns are named 'v'"),
        ("v\né\n".encode() + b"\xe9\n", "not UTF-8"),
        (b"PK\x03\x04", "save the sheet as CSV"),
    ],
)
def test_a_broken_file_is_refused(cli, content, cause):
    save(content)
    assert cause in cli.error("import in.csv t.lance")


def test_one_column_settles_the_spelling_of_another(cli):
    save("a;b;c;d\n1,234;0,5;01/02/2026;13/02/2026\n")
    cli("import in.csv t.lance")
    assert judged("t.lance", ["a", "c"]) == {"a": [1.234], "c": [date(2026, 2, 1)]}


def test_the_last_row_of_a_long_file_has_a_say(cli, monkeypatch):
    monkeypatch.setattr(cells, "_BLOCK", 1000)
    lines = ["a,b,c,d", *["1,1,01/02/2026,"] * 1000, "007,0.5,01/13/2026,true"]
    save("\n".join(lines))
    assert cli.json("import in.csv t.lance")["rows"] == 1001
    first = lance.dataset("t.lance").head(1)
    assert first.to_pylist() == [{"a": "1", "b": 1.0, "c": date(2026, 1, 2), "d": None}]
    assert first.schema.types == [pa.string(), pa.float64(), pa.date32(), pa.bool_()]

    save("\n".join([*lines, "", "1,x,,"]))
    assert "row 1004: 'x' in column 'b'" in cli.error("import in.csv u.lance")


def test_a_cell_may_be_larger_than_a_block(cli, monkeypatch):
    monkeypatch.setattr(cells, "_BLOCK", 1000)
    save(f"id,v\n1,{'é' * 200_000}\n")
    cli("import in.csv t.lance")
    assert judged("t.lance")["v"] == ["é" * 200_000]


def test_an_append_reads_names_and_types_as_the_table_has_them(cli):
    kinds = {
        "user_id": pa.string(),
        "n": pa.int8(),
        "ok": pa.bool_(),
        "price": pa.decimal128(6, 2),
        "day": pa.date32(),
        "at": pa.time32("s"),
        "vector": pa.list_(pa.float32(), 2),
    }
    lance.write_dataset(pa.schema(kinds).empty_table(), "t.lance")
    header = "N;User ID;OK;Price;Day;At;Vector\n"
    save(header + "007,0;12;Yes;1.200,5;1.7.2026 0:00;08:30:00;[1, 0.5]\n")
    cli("import in.csv t.lance --mode append")
    row = ["12", 7, True, Decimal("1200.50"), date(2026, 7, 1), time(8, 30), [1.0, 0.5]]
    assert lance.dataset("t.lance").to_table().to_pylist() == [dict(zip(kinds, row, strict=True))]

    for cell in ["300", "1,5", "0x10", "1E+2"]:
        save(f"n;user_id\n1;a\n{cell};b\n")
        message = cli.error("import in.csv t.lance --mode append")
        assert f"row 3: '{cell}' in column 'n' cannot be read as int8" in message
    assert lance.dataset("t.lance").version == 2


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_flags_pick_name_and_type_the_columns(cli, encoding):
    save("Zip Code,Note,Other\n12345, kept ,x\n".encode(encoding))
    cli("import in.csv t.lance --columns note,zip_code --type zip_code=string --keep-spaces")
    assert judged("t.lance") == {"note": [" kept "], "zip_code": ["12345"]}
    assert "no column 'zap'" in cli.error("import in.csv u.lance --type zap=string")


def test_several_files_share_their_types(cli):
    save("a,b\n1,x\n", "one.CSV")
    save(gzip.compress("B;A\ny;2.5\n".encode("utf-16")), "two.csv.gz")
    cli("import one.CSV two.csv.gz t.lance")
    assert judged("t.lance") == {"a": [1.0, 2.5], "b": ["x", "y"]}
    save("a\n3\n", "three.csv")
    assert "three.csv has no column 'b'" in cli.error("import one.CSV three.csv u.lance")


def test_a_guess_is_announced(cli):
    save(("Title\n" + CLEAN).encode("cp1252"))
    notes = cli("import in.csv t.lance").err
    assert "read as Windows-1252" in notes
    assert "the header is in row 2" in notes


def test_a_null_in_the_only_column_is_a_row(cli):
    save('v\n1.5\n""\n\n3\n""\n')
    cli("import in.csv t.lance")
    assert judged("t.lance") == {"v": [1.5, None, 3, None]}


def test_a_header_alone_makes_an_empty_table(cli):
    save("a,b")
    cli("import in.csv t.lance")
    assert judged("t.lance") == {"a": [], "b": []}
