"""`pennon import` and `pennon export`, but for CSV."""

import json
import shlex
import subprocess
from pathlib import Path

import lance
import pyarrow as pa
import pytest
from pyarrow import feather, parquet

from pennon._sources import json_lines
from support.command_line import PROGRAM
from support.tables import assert_same, judged, numbers

DATA = pa.table(
    {
        "id": pa.array(range(5), pa.int32()),
        "tags": [["a"], [], None, ["b", "c"], ["d"]],
        "point": [{"x": i / 2} for i in range(5)],
    }
)


def write_stream(table, path):
    with pa.ipc.new_stream(path, table.schema) as writer:
        writer.write_table(table, 2)


def blobs_of(uri):
    table = lance.dataset(uri).to_table(blob_handling="all_binary")
    return dict(zip(table["path"].to_pylist(), table["content"].to_pylist(), strict=True))


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("in.parquet", lambda *both: parquet.write_table(*both, row_group_size=2)),
        ("in.feather", feather.write_feather),
        ("in.arrows", write_stream),
        ("nameless", parquet.write_table),
    ],
)
def test_columnar_files_keep_their_types(cli, name, write):
    write(DATA, name)
    assert cli.json(f"import {name} t.lance --max-rows-per-file 3")["rows"] == 5
    table = lance.dataset("t.lance")
    assert_same(table.to_table(), DATA)
    assert len(table.get_fragments()) == 2


def test_modes_and_options_reach_the_table(cli):
    parquet.write_table(DATA, "in.parquet")
    cli("import in.parquet t.lance --data-storage-version 2.1 --enable-stable-row-ids")
    assert "--mode append" in cli.error("import in.parquet t.lance")
    cli("import in.parquet t.lance --mode append")
    table = lance.dataset("t.lance")
    assert (table.count_rows(), table.data_storage_version) == (10, "2.1")
    assert table.has_stable_row_ids
    cli("import in.parquet t.lance --mode overwrite -c id --type id=string")
    assert judged("t.lance") == {"id": list("01234")}


def test_a_partitioned_folder_keeps_its_partitions(cli):
    table = pa.table({"id": [1, 2, 3], "month": [7, 8, None], "zip": ["007", "12", "12"]})
    parquet.write_to_dataset(table, "parts", ["month", "zip"])
    Path("parts/_SUCCESS").touch()
    cli("import parts t.lance")
    assert lance.dataset("t.lance").to_table().sort_by("id") == table


def test_files_that_differ_are_unified_or_refused(cli):
    parquet.write_table(pa.table({"a": [1]}), "1.parquet")
    parquet.write_table(pa.table({"b": ["x"], "a": [0.5]}), "2.parquet")
    parquet.write_table(pa.table({"a": ["x"]}), "3.parquet")
    cli("import 1.parquet 2.parquet t.lance")
    assert judged("t.lance") == {"a": [1.0, 0.5], "b": [None, "x"]}
    assert "do not agree" in cli.error("import 1.parquet 3.parquet u.lance")


def test_a_folder_of_files_becomes_blobs(cli):
    content = {"a 100%25#?é.jpg": b"jpeg", "deep/empty": b"", "deep/large": bytes(5 << 20)}
    Path("photos/deep").mkdir(parents=True)
    for name, data in (content | {".DS_Store": b"junk"}).items():
        Path("photos", name).write_bytes(data)
    assert ".DS_Store" in cli("import photos/ t.lance").err
    for name in content:
        Path("photos", name).unlink()
    assert blobs_of("t.lance") == content
    assert judged("t.lance", ["size"]) == {"size": [4, 0, 5 << 20]}

    assert "<blob, 5.2 MB>" in cli("head t.lance").out
    cli("export t.lance out.parquet")
    assert parquet.read_table("out.parquet")["content"].to_pylist() == list(content.values())
    cli("import out.parquet u.lance --type content=blob")
    assert lance.dataset("u.lance").take_blobs("content", indices=[0])[0].read() == b"jpeg"


def test_json_lines_take_their_types_from_every_line(cli, monkeypatch):
    monkeypatch.setattr(json_lines, "_BLOCK", 100)
    first = {"n": 1, "day": "2026-07-01", "p": {"x": None}}
    last = {"n": 0.5, "day": "soon", "p": {"x": 1, "y": [2]}, "new": True}
    lines = [*map(json.dumps, [first] * 20), "", json.dumps(last)]
    Path("in.jsonl").write_text("\r\n".join(lines), "utf-16")
    cli("import in.jsonl t.lance")
    rows = lance.dataset("t.lance").to_table().to_pylist()
    assert rows == [first | {"p": {"x": None, "y": None}, "new": None}] * 20 + [last]


@pytest.mark.parametrize(
    ("name", "content", "flags", "cause"),
    [
        ("a.jsonl", '{"a": 1}\n{"a": \n', "", "a.jsonl, row 2: JSON Lines needs"),
        ("a.json", '[{"a": 1}]', "", "a.json, row 1: JSON Lines needs"),
        (
            "a.jsonl",
            '{"a": 1}\n{"a": "x"}\n',
            "",
            "row 2: no one type holds all values of column 'a'",
        ),
        ("a.jsonl", '{"a": 0.5}\n{"a": true}\n', "", "row 2: no one type holds"),
        ("a.jsonl", '{"a": [0.5, true]}', "", "both numbers and booleans"),
        ("a.jsonl", '{"a": "x"}\n{"a": NaN}', "--type a=string", "row 2: column 'a'"),
        ("a.jsonl", '{"a": "x"}', "--type a=int8", "column 'a' cannot be read as int8"),
        ("a.jsonl", '{"a": 1}', "--type a=whole", "'whole' is not a type"),
        ("a.jsonl", '{"a": 1}', "--type a=timestamp[s,tz=Mars]", "is not a type"),
        ("a.jsonl", '{"a": 1}', "--delimiter ,", "--delimiter does not apply"),
        ("a.jsonl", '{"a": 1}', "-c b", "no column 'b'; it has 'a'"),
        ("a.parquet", "PAR1 and no more", "", "a.parquet: "),
        ("a.arrow", "not Arrow at all", "", "a.arrow: "),
        ("a.csv.gz", "not compressed", "", "a.csv.gz: "),
        ("a.bin", "?", "", "--format"),
        ("a.csv", None, "", "there is no file a.csv"),
    ],
)
def test_a_bad_source_is_named(cli, name, content, flags, cause):
    if content is not None:
        Path(name).write_text(content)
    assert cause in cli.error(f"import {name} t.lance {flags}")
    assert not list(Path().glob("t.lance/**/*.*"))


@pytest.mark.parametrize(
    ("name", "read"),
    [
        ("out.parquet", parquet.read_table),
        ("out.arrow", feather.read_table),
        ("out.arrows", lambda name: pa.ipc.open_stream(name).read_all()),
    ],
)
def test_export(cli, name, read):
    kinds = pa.array(["a", "b", "c", "d", "a"]).dictionary_encode()
    data = DATA.append_column("kind", kinds)
    lance.write_dataset(data, "t.lance", max_rows_per_file=2).delete("id = 1")
    assert cli.json(f"export t.lance {name} --version 1")["rows"] == 5
    assert read(name).to_pylist() == data.to_pylist()
    assert "--overwrite" in cli.error(f"export t.lance {name}")
    cli(f"export t.lance {name} --overwrite -c id --filter 'id < 3'")
    assert read(name).to_pydict() == {"id": [0, 2]}


def test_a_failed_export_keeps_the_old_file(cli):
    last = numbers("t.lance").get_fragments()[-1].metadata.files[0].path
    Path("t.lance/data", last).unlink()
    Path("out.parquet").write_text("old")
    assert last in cli.error("export t.lance out.parquet --overwrite", code=4)
    assert Path("out.parquet").read_text() == "old"
    assert sorted(path.name for path in Path().iterdir()) == ["out.parquet", "t.lance"]


def test_pipes(cli):
    source = numbers("t.lance", rows=100_000, per_fragment=50_000)
    program = shlex.join(PROGRAM)
    script = f"""
        {program} export t.lance - | {program} import - copy.lance
        printf 'a;b\\n1;0,5\\n' | {program} import - text.lance --format csv
        ({program} export t.lance - || true) | head -c 1
    """
    ended = subprocess.run(["bash", "-ec", script], capture_output=True, timeout=300)
    assert (ended.returncode, ended.stderr) == (0, b"")
    assert lance.dataset("copy.lance").to_table() == source.to_table()
    assert judged("text.lance") == {"a": [1], "b": [0.5]}


def test_a_failed_export_is_not_imported_as_a_whole_one(cli):
    last = numbers("t.lance", rows=100_000, per_fragment=500).get_fragments()[-1]
    Path("t.lance/data", last.metadata.files[0].path).unlink()
    program = shlex.join(PROGRAM)
    script = f"{program} export t.lance - | {program} import - copy.lance"
    ended = subprocess.run(["bash", "-c", script], capture_output=True, text=True, timeout=300)
    assert (ended.returncode, "is cut short" in ended.stderr) == (2, True)
    assert not list(Path().glob("copy.lance/**/*.*"))


def test_a_table_on_s3(cli, bucket):
    flags = " ".join(f"--storage-option {k}={v}" for k, v in bucket.storage_options.items())
    parquet.write_table(DATA, "in.parquet")
    cli(f"import in.parquet {bucket.uri} {flags}")
    assert_same(lance.dataset(bucket.uri, storage_options=bucket.storage_options).to_table(), DATA)
    assert cli.json(f"info {bucket.uri} {flags}")["rows"] == 5
    message = cli.error(f"info {bucket.uri} {flags.replace('testsecret', 'mistyped')}", code=4)
    assert "mistyped" not in message
