"""`pennon merge-columns`."""

from pathlib import Path

import lance
import pyarrow as pa
import pytest
from pyarrow import parquet

from support.tables import judged

LABELS = pa.table({"id": [7, 1, 99], "label": ["cat", "dog", "bird"]})


@pytest.fixture(autouse=True)
def table(cli):
    data = {"id": pa.array([1, 7, 12], pa.int16()), "path": ["1", "007", "7"], "score": [0.0] * 3}
    lance.write_dataset(pa.table(data), "t.lance", max_rows_per_file=2)


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("in.csv", lambda path: path.write_text("July\n\n ID ;label\n007;cat\n1,0;dog\n99;bird\n")),
        ("in.jsonl", lambda path: LABELS.to_pandas().to_json(path, orient="records", lines=True)),
        ("in.parquet", lambda path: parquet.write_table(LABELS, path)),
        ("in.lance", lambda path: lance.write_dataset(LABELS, path)),
    ],
)
def test_each_kind_of_source(cli, name, write):
    write(Path(name))
    result = cli.json(f"merge-columns t.lance {name} --on id")
    assert (result["rows_updated"], result["rows_unmatched"]) == (2, 1)
    assert judged("t.lance")["label"] == ["dog", "cat", None]


def test_a_text_key_stays_text(cli):
    Path("in.csv").write_text("File,label\n7,a\n1,b\n8,c\n")
    assert "no match: 1 row" in cli("merge-columns t.lance in.csv --on path --right-on file").out
    assert judged("t.lance")["label"] == ["b", None, "a"]


def test_existing_columns_need_overwrite(cli):
    Path("in.csv").write_text("id;Score;remark\n7;0,5;fine\n")
    line = "merge-columns t.lance in.csv --on id -c score"
    assert "--overwrite" in cli.error(line)
    cli(f"{line} --overwrite")
    assert judged("t.lance")["score"] == [0, 0.5, 0]


def test_by_address(cli):
    Path("in.csv").write_text(f"_rowaddr,label\n{1 << 32},last\n")
    cli("merge-columns t.lance in.csv --on _rowaddr")
    assert judged("t.lance")["label"] == [None, None, "last"]


def test_a_folder_by_path(cli):
    Path("photos").mkdir()
    Path("photos/007").write_bytes(b"jpeg")
    cli("merge-columns t.lance photos --on path -c content")
    Path("photos/007").unlink()
    assert judged("t.lance", blob_handling="all_binary")["content"] == [None, b"jpeg", None]


@pytest.mark.parametrize(
    ("content", "flags", "cause"),
    [
        ("id,label\n7,a\n007,b\n", "--on id", "7"),
        ("id,label\n7,a\nseven,b\n", "--on id", "row 3: 'seven' in column 'id'"),
        ("key,label\n7,a\n", "--on id", "in.csv has no column 'id'"),
        ("key,label\n7,a\n", "--on key", "the table has no column 'key'"),
        ("key,label\n7,a\n", "--on id,path --right-on key", "as many columns"),
    ],
)
def test_a_mistake_gives_one_line_and_changes_nothing(cli, content, flags, cause):
    Path("in.csv").write_text(content)
    assert cause in cli.error(f"merge-columns t.lance in.csv {flags}")
    assert lance.dataset("t.lance").version == 1
