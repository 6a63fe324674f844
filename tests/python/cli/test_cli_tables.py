"""The commands that look at a table and look after it, and how a notebook shows one."""

import os
import re
from datetime import datetime, timedelta
from decimal import Decimal
from pathlib import Path
from xml.etree import ElementTree

import lance
import pyarrow as pa
import pytest

import pennon
from support.arrays import make_table, seeded, types_of
from support.command_line import in_a_terminal
from support.incrementing import crash
from support.tables import append_to_manifest, files_of, judged, numbers

HOSTILE = "[bold]a[/] :smile: <b>\x1b[2J\x9b\u202e\n"
SPELLED = r"[bold]a[/] :smile: <b>\x1b[2J\x9b\u202e\n"


@pytest.fixture
def backfilled(cli):
    """Four fragments. Version 3 rewrote `x` in the second, and 4 added `y` to the last two."""
    numbers("t.lance").create_scalar_index("x", "BTREE", name="by_x")
    pennon.update_columns("t.lance", transform={"x": "-x"}, filter="id = 30")
    pennon.add_columns("t.lance", transform={"y": "id"}, filter="id >= 50")


def test_info_shows_what_a_backfill_covered(cli, backfilled):
    text = cli("info t.lance").out
    assert "100 rows in 4 fragments" in text
    assert re.search(r"^by_x +x +3 of 4 fragments$", text, re.MULTILINE)
    assert text.endswith(
        "id    CCCCCCCCCCCCCCCC\n"
        "x     CCCCBBBBCCCCCCCC\n"
        "text  CCCCCCCCCCCCCCCC\n"
        "y     ........AAAAAAAA\n"
        "A version 4   B version 3   C version 1   . no values\n"
    )
    facts = cli.json("info t.lance")
    assert [each["written_in"][1] for each in facts["fragments"]] == [1, 3, 1, 1]
    assert all(each["stored_bytes"] and each["encodings"] for each in facts["columns"])
    assert len(cli.json("info t.lance --version 1")["columns"]) == 3


def test_the_map_is_coloured_on_a_terminal(cli, backfilled):
    shown, _ = in_a_terminal("info t.lance")
    (row,) = (line for line in shown.splitlines() if line.startswith("x ") and "▇" in line)
    old, new, *rest = re.findall(r"\x1b\[38;2;([\d;]+)m▇{4}", row)
    assert old != new
    assert rest == [old, old]


def test_the_map_of_many_fragments_hides_no_backfill(cli):
    numbers("t.lance", rows=144, per_fragment=1)
    pennon.update_columns("t.lance", transform={"x": "0"}, filter="id = 3 OR id >= 142")
    assert "x     Ba" + "B" * 69 + "A\n" in cli("info t.lance").out


def test_stored_text_is_never_markup_or_control_codes(cli):
    lance.write_dataset(pa.table({"[red]\x1b[1m": [HOSTILE]}), "t.lance")
    assert cli("head t.lance").out.splitlines() == [r"[red]\x1b[1m", SPELLED]
    assert cli.json("head t.lance") == [{"[red]\x1b[1m": HOSTILE}]
    assert "\x1b" not in cli("info t.lance").out + cli.error("head t.lance -c nothing")
    shown, _ = in_a_terminal("head t.lance")
    assert SPELLED in shown


def test_head_picks_rows_and_columns(cli):
    numbers("t.lance").delete("id = 51")
    rows = cli.json("head t.lance -n 2 -c x,id --filter 'id > 50'")
    assert rows == [{"x": 520, "id": 52}, {"x": 530, "id": 53}]
    assert cli.json("head t.lance -n 1 -c id --filter 'id > 50' --version 1") == [{"id": 51}]
    assert cli("head t.lance -n 0").out.split() == ["id", "x", "text"]


def test_head_spells_values(cli):
    row = {
        "nan": float("nan"),
        "bytes": b"\xff",
        "price": Decimal("1.50"),
        "at": datetime(2026, 7, 1),
        "vector": list(range(10)),
        "long": "é" * 500,
    }
    lance.write_dataset(pa.Table.from_pylist([row]), "t.lance")
    at = "2026-07-01 00:00:00.000000"
    cells = ["nan", "0xff", "1.50", at, "[0, 1, 2, 3, ... 6 more]", "é" * 57 + "..."]
    assert re.split("  +", cli("head t.lance").out.splitlines()[1]) == cells
    spelled = {"nan": "nan", "bytes": "/w==", "price": "1.50", "at": at}
    assert cli.json("head t.lance") == [row | spelled]


def test_every_type_can_be_shown(cli):
    for i, kind in enumerate(types_of("2.2")):
        table = pennon.write_dataset(make_table(seeded(i), kind, 6, "2.2"), f"{i}.lance")
        assert len(cli(f"head {i}.lance").out.splitlines()) == 7, kind
        assert len(cli.json(f"head {i}.lance")) == 6, kind
        assert len(cells_of(table._repr_html_())[0]) == 1 + len(table.schema) + 6, kind


def test_versions(cli, backfilled):
    lance.dataset("t.lance").tags.create("raw", 1)
    listed = cli.json("versions t.lance")
    assert [(each["version"], each["tags"]) for each in listed[:2]] == [(1, ["raw"]), (2, [])]
    theirs = lance.dataset("t.lance").versions()[3]["timestamp"].astimezone()
    assert abs(datetime.fromisoformat(listed[3]["timestamp"]) - theirs).total_seconds() < 0.001
    assert cli("versions t.lance").out.splitlines()[1].endswith("raw")
    assert cli.json("validate t.lance --version raw") == {"version": 1, "rows": 100, "fragments": 4}


def test_a_cleanup_names_the_job_that_holds_it_back_and_counts_those_that_it_removes(cli):
    numbers("t.lance")
    crash("t.lance", 60)
    pennon.dataset("t.lance").delete("id = 99")
    line = "cleanup t.lance --older-than 0"
    assert cli(line).out == "Nothing to delete.\n  Held back by the job: job\n"
    assert cli.json(line)["held_back_by"] == ["job"]

    pennon.write_dataset({"other": [1]}, "t.lance", mode="overwrite")
    for path in Path("t.lance").rglob("*"):
        os.utime(path, (0, 0))
    foreseen = pennon.dataset("t.lance").cleanup_old_versions(timedelta(0), dry_run=True)
    assert (foreseen.jobs_removed, foreseen.held_back_by) == (1, [])
    assert "Jobs that were abandoned or cannot resume: 1\n" in cli(f"{line} --yes").out
    assert pennon.list_jobs("t.lance") == []


def test_compact_and_then_clean_up(cli):
    rows = numbers("t.lance").to_table().to_pydict()
    assert "Rewrote 4 fragments as 2" in cli("compact t.lance --target-rows-per-fragment 50").out
    assert cli.json("compact t.lance --target-rows-per-fragment 50")["fragments_removed"] == 0
    assert "Nothing to delete" in cli("cleanup t.lance --yes").out

    before = files_of("t.lance")
    assert "Add --yes" in cli("cleanup t.lance --older-than 0").out
    foreseen = cli.json("cleanup t.lance --older-than 0")
    assert files_of("t.lance") == before
    assert cli.json("cleanup t.lance --older-than 0 --yes") == foreseen | {"dry_run": False}
    assert foreseen["data_files_removed"] == 4
    assert len(lance.dataset("t.lance").versions()) == 1
    assert judged("t.lance") == rows


def test_each_kind_of_fault_has_its_exit_code(cli):
    numbers("t.lance")
    file = next(Path("t.lance/data").iterdir())
    file.write_bytes(bytes(file.stat().st_size))
    assert file.name in cli.error("validate t.lance", code=5)
    file.unlink()
    assert file.name in cli.error("validate t.lance", code=4)
    numbers("u.lance")
    append_to_manifest(Path("u.lance"), b"\x48\x80\x80\x80\x80\x80\x01")  # An unknown feature.
    assert "feature" in cli.error("info u.lance", code=6)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("inf t.lance", "'info'"),
        ("info", "TABLE"),
        ("info nowhere", "there is no Lance table"),
        ("info t.lance --version 9", "9"),
        ("info t.lance --version 99999999999999999999", "version"),
        ("info t.lance --storage-option region", "NAME=VALUE"),
        ("info t.lance --base-store-params [", "--base-store-params"),
        ("head t.lance -n many", "--rows"),
        ("head t.lance -c txt", "txt"),
        ("head t.lance --filter 'id >'", "id >"),
        ("cleanup t.lance --older-than 7", "such as 30m"),
        ("compact t.lance --target-rows-per-fragment 0", "--target-rows-per-fragment"),
        ("export t.lance out.csv", "--format"),
        ("export t.lance no/out.parquet", "there is no folder"),
        ("import t.lance u.lance", "holds a Lance table"),
    ],
)
def test_a_mistake_gives_one_line(cli, line, cause):
    numbers("t.lance")
    assert cause in cli.error(line)


def cells_of(html):
    page = ElementTree.fromstring(html)
    return [["".join(cell.itertext()) for cell in row] for row in page.iter("tr")], page


def test_a_notebook_shows_a_table(backfilled):
    rows, page = cells_of(pennon.dataset("t.lance")._repr_html_())
    assert "version 4: 100 rows in 4 fragments" in "".join(page.itertext())
    assert [row[:2] for row in rows[1:3]] == [["id", "int64"], ["x", "int64"]]
    assert rows[-1] == ["4", "40", "row 4", "null"]
    strip = list(page.iter("tr"))[2].find(".//div")
    assert [run.get("style")[:7] for run in strip] == ["flex:1;", "flex:1;", "flex:2;"]


def test_a_notebook_shows_stored_text_as_text(uri):
    table = pennon.write_dataset({"<i>": [HOSTILE]}, uri)
    assert cells_of(table._repr_html_())[0][-2:] == [["<i>"], [SPELLED]]
