"""Python and the commands read the same files in the same way, on any store."""

import gzip
import json
import math
from pathlib import Path

import lance
import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import parquet

import pennon
from support.buckets import on_every_store
from support.tables import judged


def save(files):
    for name, content in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())


def as_parquet(**columns):
    sink = pa.BufferOutputStream()
    parquet.write_table(pa.table(columns), sink)
    return sink.getvalue().to_pybytes()


@pytest.fixture(params=["write_dataset", "merge_columns", "import", "merge-columns"])
def read(request, cli):
    """Reads a source whose `id` counts from 1."""

    def through(source, rows):
        if "merge" in request.param:
            lance.write_dataset(pa.table({"id": range(1, rows + 1)}), "t.lance")
        {
            "write_dataset": lambda: pennon.write_dataset(source, "t.lance"),
            "merge_columns": lambda: pennon.merge_columns("t.lance", Path(source), on="id"),
            "import": lambda: cli(f"import {source} t.lance"),
            "merge-columns": lambda: cli(f"merge-columns t.lance {source} --on id"),
        }[request.param]()
        stored = judged("t.lance")
        assert stored.pop("id") == list(range(1, rows + 1))
        return stored

    return through


SOURCES = {
    "stray quotes in a TSV": (
        {"in.tsv": 'id\tv\n1\t"It was late\n2\tb\n3\tand that."\n'},
        {"v": ['"It was late', "b", 'and that."']},
    ),
    "a quote begins a TSV's cell": (
        {"in.tsv": 'id\tv\n1\t"Hi" she said\n'},
        {"v": ['"Hi" she said']},
    ),
    "Excel's TSV": ({"in.tsv": 'id\tv\n1\t"a\nb ""c"""\n'}, {"v": ['a\nb "c"']}),
    "Spark's escapes": (
        {"in.csv": 'id,v,w\n1,"said \\"hi\\", twice",\\\\host\\a\n2,"C:\\\\, or\\\\","\\""\n'},
        {"v": ['said "hi", twice', "C:\\, or\\"], "w": ["\\\\host\\a", '"']},
    ),
    "a backslash ends a cell": ({"in.csv": 'id,v\n1,"C:\\dir\\"\n'}, {"v": ["C:\\dir\\"]}),
    "quoted spaces": (
        {"in.csv": 'id,v,n\n1," the"," 5"\n2,the ,6\n3," ",7\n'},
        {"v": [" the", "the", " "], "n": [5, 6, 7]},
    ),
    "pandas' row numbers": (
        {"in.csv": pd.DataFrame({"id": [1, 2], "v": ["a", "b"]}).to_csv()},
        {"v": ["a", "b"]},
    ),
    "numbers that are quoted as text": (
        {"in.csv": '"id","v","n"\n1,"3.10",2\n2,"3.1",NA\n'},
        {"v": ["3.10", "3.1"], "n": [2, None]},
    ),
    "a comment with a comma": ({"in.csv": "# by x, v2\nid,v\n1,a\n"}, {"v": ["a"]}),
    "one part shows the quoting of all": (
        {
            "in/_z=5/part-0.csv": 'id,v\n1,"a\\\\, b"\n',
            "in/_z=6/part-1.csv": 'id,v\n2,"\\"c\\" d"\n',
        },
        {"v": ["a\\, b", '"c" d'], "_z": [5, 6]},
    ),
    "a late accent": (
        {"in.csv": f"id,v\n1,{'a' * 1_500_000}\n2,café\n".encode("cp1252")},
        {"v": ["a" * 1_500_000, "café"]},
    ),
    "Spark's CSV": (
        {
            "in/_SUCCESS": "",
            "in/month=7/.part-0.csv.crc": "?",
            "in/month=7/part-0.csv": "id,v\n1,a\n",
            "in/month=7/part-1.csv": "",
            "in/month=8/part-0.csv.gz": gzip.compress(b"id,v\n2,b\n"),
        },
        {"v": ["a", "b"], "month": [7, 8]},
    ),
    "a key in the folders' names": (
        {"in/id=1/part-0.csv": "v\na\n", "in/id=2/part-0.csv": "v\nb\n"},
        {"v": ["a", "b"]},
    ),
    "Spark's JSON": (
        {
            "in/zip=007/part-0.json": '{"id": 1, "v": [1]}',
            "in/zip=007/part-1.json": "",
            "in/zip=12/part-0.json": json.dumps({"id": 2, "v": [2**64 - 1], "x": -math.inf}),
        },
        {"v": [[1], [2**64 - 1]], "x": [None, -math.inf], "zip": ["007", "12"]},
    ),
    "Hive's Parquet, whose first file has only nulls": (
        {"in/000000_0": as_parquet(id=[1], v=[None]), "in/000001_0": as_parquet(id=[2], v=["x"])},
        {"v": [None, "x"]},
    ),
}


@pytest.mark.parametrize("name", SOURCES)
def test_every_way_in_gives_the_same_values(read, name):
    files, expected = SOURCES[name]
    save(files)
    assert read(next(iter(files)).split("/")[0], len(expected["v"])) == expected


@pytest.mark.parametrize(
    ("mark", "kind"),
    [
        ("_delta_log/0.json", "Delta"),
        (".hoodie/hoodie.properties", "Hudi"),
        ("metadata/v1.metadata.json", "Iceberg"),
        ("_versions/1.manifest", "Lance"),
    ],
)
def test_the_folder_of_a_table_is_not_taken_for_its_rows(cli, mark, kind):
    save({"in/removed.parquet": as_parquet(id=[1]), f"in/{mark}": "{}"})
    with pytest.raises(pennon.InvalidInputError, match=f"holds a {kind} table"):
        pennon.write_dataset("in", "t.lance")


def test_python_takes_the_options_and_its_errors_name_them(cli, caplog):
    save({"in.csv": "Title\nID;Zip;Score\n1;1234;1,234\n"})
    lance.write_dataset(pa.table({"id": [1]}), "t.lance")
    with pytest.raises(pennon.InvalidInputError, match=r"row 3.*decimal='comma'") as caught:
        pennon.merge_columns("t.lance", "in.csv", on="id")
    assert "pennon.Files" in caught.value.__notes__[0]
    assert "the header is in row 2" in caplog.text

    files = pennon.Files("in.csv", decimal="comma", types={"zip": pa.string()})
    pennon.dataset("t.lance").merge_columns(files, on="id")
    pennon.dataset("t.lance").insert(files)
    assert judged("t.lance") == {"id": [1, 1], "zip": ["1234"] * 2, "Score": [1.234] * 2}


@pytest.mark.parametrize(
    "options",
    [
        {"decimal": ","},
        {"header_row": 0},
        {"types": {"a": int}},
        {"encoding": "x"},
        {"columns": "a"},
    ],
    ids=str,
)
def test_a_wrong_option_is_named(cli, options):
    save({"in.csv": "a\n1\n"})
    with pytest.raises(pennon.InvalidInputError, match=next(iter(options))):
        pennon.write_dataset(pennon.Files("in.csv", **options), "t.lance")


def test_a_cell_that_looks_like_an_option_is_quoted_as_it_is(cli):
    save({"in.csv": "v\n1\n2\nsee null= and on_error\n"})
    assert "'see null= and on_error' in column 'v'" in cli.error("import in.csv t.lance")


def test_python_takes_in_a_folder_of_files(cli):
    save({"photos/a.jpg": "jpeg"})
    pennon.write_dataset("photos", "t.lance")
    Path("photos/a.jpg").unlink()
    assert lance.dataset("t.lance").take_blobs("content", indices=[0])[0].read() == b"jpeg"


@on_every_store
def test_sources_and_exports_lie_on_any_store(cli, bucket):
    flags = " ".join(f"--storage-option '{k}={v}'" for k, v in bucket.storage_options.items())
    top = bucket.uri.removesuffix("/table.lance")
    bucket.put("labels/day=1/part-0.csv.gz", gzip.compress(b"id;v\n1;0,5\n"))
    bucket.put("more.jsonl", b'{"id": 1, "w": "x"}')
    bucket.put("photos/a b.jpg", b"jpeg")
    cli(f"import {top}/labels t.lance {flags}")
    more = pennon.Files(f"{top}/more.jsonl", storage_options=bucket.storage_options)
    pennon.merge_columns("t.lance", more, on="id")

    cli(f"export t.lance {top}/out.parquet {flags}")
    assert "--overwrite" in cli.error(f"export t.lance {top}/out.parquet {flags}")
    cli(f"import {top}/out.parquet u.lance {flags}")
    assert judged("u.lance") == {"id": [1], "v": [0.5], "day": [1], "w": ["x"]}

    cli(f"import {top}/photos v.lance {flags}")
    photos = lance.dataset("v.lance").to_table(blob_handling="all_binary").to_pylist()
    assert photos == [{"path": "a b.jpg", "size": 4, "content": b"jpeg"}]
