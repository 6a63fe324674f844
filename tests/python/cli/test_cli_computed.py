"""`refresh`, `status`, `undeclare`, and the commands for the history."""

import json
import signal
import subprocess
from pathlib import Path

import lance
import pytest

import pennon
from support.command_line import PROGRAM, in_a_terminal
from support.rivals import append, by_id, compact
from support.tables import numbers

PIPELINE = """
import pennon

class Halve:
    def __init__(self):
        print("loaded")

    def __call__(self, plus):
        return 1000 // (plus - 51)

computed = [
    pennon.Computed("plus", "x + 1"),
    pennon.Computed("half", pennon.per_row(Halve), version="1", on_error="skip"),
]
strict = [pennon.Computed("half", pennon.per_row(Halve), version="2")]
"""
CODE = "t.lance --computed pipeline.py:computed"


@pytest.fixture(autouse=True)
def _table(cli):
    numbers("t.lance")
    Path("pipeline.py").write_text(PIPELINE)


def test_refresh_and_status(cli):
    assert cli.attempt(f"status {CODE} --check").code == 9
    assert cli.json(f"refresh {CODE} --limit 3")["half"]["rows_computed"] == 3
    done = cli(f"refresh {CODE}")
    assert done.out.splitlines()[2].split()[:4] == ["half", "97", "96", "1"]
    assert "loaded" in done.err
    assert "half failed in 1 row" in done.err
    assert cli("status t.lance --check").out.splitlines()[:3] == [
        "Column   Made by          Fresh  Stale  Not fresh because",
        "plus     x + 1              100      0",
        "└─ half  Halve(plus) @ 1     99      0  1 failed",
    ]
    append("t.lance")
    assert cli.json("status t.lance")["half"]["new"] == 10
    assert [each["stale_rows"] for each in cli.json("info t.lance")["columns"]] == [None] * 3 + [
        10
    ] * 2
    assert "10 stale" in in_a_terminal("info t.lance")[0]
    assert "'half' is stale" in cli.error("refresh t.lance")
    failed = cli.attempt("refresh t.lance --computed pipeline.py:strict")
    assert failed.code == 1
    assert "ZeroDivisionError" in failed.err
    cli("undeclare t.lance half")
    assert "--keep-values" in cli.error(f"refresh {CODE}")
    assert cli.json(f"refresh {CODE} --keep-values half")["half"]["rows_computed"] == 11
    lance.dataset("t.lance").drop_columns(["x"])
    assert "computed column 'plus'" in cli("info t.lance").err


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--computed pipeline.py:Halve", "no list of pennon.Computed"),
        ("--computed pipeline.py:nope", "no list of pennon.Computed"),
        ("--computed nope.py:computed", "there is no file"),
        ("--watch 1 --force x", "not --watch"),
    ],
)
def test_refusals(cli, words, message):
    assert message in cli.error(f"refresh t.lance {words}")


def test_watching_keeps_the_model_loaded():
    command = [*PROGRAM, "refresh", *CODE.split(), "--watch", "0.05", "--json"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, **pipes) as watcher:
        try:
            counts = [json.loads(watcher.stdout.readline())["half"]["rows_computed"]]
            append("t.lance")
            while sum(counts) < 110:
                counts.append(json.loads(watcher.stdout.readline())["half"]["rows_computed"])
        finally:
            watcher.send_signal(signal.SIGINT)
        errors = watcher.communicate(timeout=60)[1]
    assert (counts[0], sum(counts), errors.count("loaded")) == (100, 110, 1)
    assert watcher.returncode == 130


def test_history_commands(cli):
    cli("tag t.lance first")
    update = 'update-columns t.lance --set "x = 0" --filter "id = 3"'
    cli(f"{update} --write-mode rows --commit-message Oops")
    compact("t.lance")
    last = cli("versions t.lance --column x").out.splitlines()[-1]
    assert last.split()[3:] == ["update_columns", "x", "0", "Oops"]
    assert "Name a key" in cli.error("restore t.lance first --columns x")
    assert "Restored 100 rows" in cli("restore t.lance first --columns x --on id").out
    assert by_id("t.lance", "x")[3] == 30
    cli("drop-columns t.lance x text")
    cli("tag t.lance first --move")
    assert cli.json("versions t.lance")[-1]["tags"] == ["first"]
    cli("tag t.lance first --delete")
    assert cli.json("restore t.lance 2")["version"] == pennon.dataset("t.lance").version
    assert (by_id("t.lance", "x")[3], lance.dataset("t.lance").tags.list()) == (0, {})
