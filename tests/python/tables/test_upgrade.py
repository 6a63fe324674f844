"""The changelog's upgrade step, on tables that Pennon 0.1.0 wrote wrongly."""

import re
import shutil

import lance
import pyarrow as pa
import pytest

import pennon
from support.judge import judge
from support.paths import DATA, ROOT

WRITTEN = DATA / "release_0_1/misread"
CHANGELOG = (ROOT / "CHANGELOG.md").read_text()
(REPAIRS,) = re.findall(r"^```py\n(.*?)^```", CHANGELOG, re.MULTILINE | re.DOTALL)


def repair(name, *arguments):
    """Calls one of the changelog's functions."""
    functions = {}
    exec(REPAIRS, functions)
    functions[name](*arguments)


def findings(uri):
    with pytest.raises(pennon.CorruptDataError) as raised:
        pennon.dataset(uri).validate()
    return dict(
        re.findall(r"column '(\w+)', in 1 of 1 fragments: (.*?, by \w+)", str(raised.value))
    )


def test_null_structs_are_found_and_rewritten_and_their_index_forgets_them(uri):
    shutil.copytree(WRITTEN / "null_structs.lance", uri)
    assert lance.dataset(uri).count_rows("s.nsfw > 0.9") == 10
    found = findings(uri)
    assert list(found) == ["s", "boxes"]
    assert "update_columns" in found["s"]

    repair("rewrite", uri, list(found))
    assert lance.dataset(uri).count_rows("s.nsfw > 0.9") == 1
    assert judge(uri).rows.drop_columns("id").to_pydict() == {
        "s": [{"nsfw": 0.95, "label": "x"}] + [None] * 9,
        "boxes": [[{"x": 1}, None]] + [None] * 9,
    }


def test_a_job_does_not_copy_a_misread_page(uri):
    shutil.copytree(WRITTEN / "null_structs.lance", uri)
    pennon.update_columns(uri, transform={"s": "s", "boxes": "boxes"}, filter="id = 0")
    assert lance.dataset(uri).count_rows("s.nsfw > 0.9") == 1


def test_the_values_that_a_compaction_hid_in_a_split_struct_come_back(uri):
    shutil.copytree(WRITTEN / "split_struct.lance", uri)
    assert lance.dataset(uri).to_table()["meta"].null_count == 2
    assert list(findings(uri)) == ["meta"]

    repair("rewrite", uri, ["meta"])
    assert judge(uri).rows["meta"].to_pylist() == [
        {"w": w, "score": score} for w, score in [(1, 10), (None, 20), (3, 30), (None, 40)]
    ]


def test_too_many_labels_are_found_and_given_wider_keys(uri):
    shutil.copytree(WRITTEN / "labels.lance", uri)
    with pytest.raises((OSError, pa.ArrowException), match="could not merge the dictionaries"):
        lance.dataset(uri).to_table()
    assert "alter_columns" in findings(uri)["label"]
    assert pennon.dataset(uri).optimize.compact_files().fragments_removed == 0

    repair("widen", uri, "label")
    labels = [f"{prefix}{i}" for prefix in "ab" for i in range(100)]
    assert judge(uri).rows["label"].to_pylist() == labels


def test_times_that_were_taken_for_utc_become_local(uri):
    def clocks():
        return [at.time().isoformat() for at in judge(uri).rows["at"].to_pylist()]

    shutil.copytree(WRITTEN / "times.lance", uri)
    assert clocks() == ["07:00:00", "08:00:00.000005"]
    repair("make_local", uri, "at")
    assert clocks() == ["12:00:00", "12:00:00.000005"]
