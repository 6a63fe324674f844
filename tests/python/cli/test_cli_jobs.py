"""`pennon add-columns` and `pennon update-columns`."""

import re
import signal
import subprocess
import sys
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import SimpleNamespace

import lance
import pyarrow as pa
import pytest

import pennon
from support.command_line import PROGRAM, in_a_terminal
from support.tables import files_of, judged, numbers

RULES = """\
import lance
import pyarrow.compute as pc

class Scale:
    def __init__(self, by, name):
        self.by, self.name = by, name

    def __call__(self, batch):
        print("chatter")
        assert batch.schema.names == ["x"] and len(batch) <= 10
        return {self.name: pc.multiply(batch["x"], self.by)}

def pairs(batch):
    return {"y": [[i, -i] for i in batch["id"].to_pylist()]}

def missing(batch):
    return open("weights.bin")

def rival(batch):
    lance.write_dataset(batch, "t.lance", mode="overwrite")
    return {"y": batch["id"]}
"""


@pytest.fixture(autouse=True)
def table(cli):
    Path("rules.py").write_text(RULES)
    numbers("t.lance")
    yield
    sys.modules.pop("rules", None)


def test_sql(cli):
    result = cli.json("""add-columns t.lance --set "big = x >= 20" --set '`a=b` = id = 1'""")
    assert (result["version"], result["rows_updated"], result["fragments_written"]) == (2, 100, 4)
    summary = cli("update-columns t.lance --set 'x = -x' --filter 'id = 1' --memory-limit 64MiB")
    assert summary.out.startswith("Wrote 1 row in 1 fragment. The table is at version 3.\n")
    assert summary.err == ""
    assert judged("t.lance", limit=3, columns=["x", "big"]) == {
        "x": [0, -10, 20],
        "big": [False, False, True],
    }
    assert judged("t.lance", limit=2)["a=b"] == [False, True]


@pytest.mark.parametrize("place", ["rules.py", "rules"])
def test_a_class_with_its_arguments(cli, place):
    flags = f"--transform {place}:Scale --init by=3 --init name=x --read x --batch-size 10"
    outcome = cli(f"update-columns t.lance {flags} -c x --json")
    assert "chatter" in outcome.err
    assert "chatter" not in outcome.out
    assert judged("t.lance")["x"] == list(range(0, 3000, 30))


def test_a_function_with_a_type(cli):
    cli("add-columns t.lance --transform rules.py:pairs --type 'y=float32[2]'")
    assert lance.dataset("t.lance").schema.field("y").type == pa.list_(pa.float32(), 2)
    assert judged("t.lance")["y"][3] == [3, -3]


def test_a_dry_run_writes_nothing(cli):
    before = files_of("t.lance")
    text = cli("update-columns t.lance --set x=0 --filter 'id < 30' --dry-run").out
    assert text == (
        "Would write 30 rows in 2 fragments. This was a dry run, and nothing was changed.\n"
    )
    assert cli.json("update-columns t.lance --set x=0 --dry-run")["dry_run"] is True
    assert files_of("t.lance") == before


def test_a_transform_that_raises_is_not_a_fault_of_the_store(cli):
    line = "add-columns t.lance --transform rules.py:missing"
    message = cli.error(line, code=1)
    assert re.search(r"FileNotFoundError.*weights.bin.*rules.py, line \d+", message)
    assert 'return open("weights.bin")' in cli.attempt(f"{line} --traceback").err


def test_a_conflict_has_its_exit_code(cli):
    assert "overwr" in cli.error("add-columns t.lance --transform rules.py:rival", code=3)


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("add-columns", "either --set"),
        ("add-columns --set y=1 --transform rules:pairs", "either --set"),
        ("add-columns --set y", "NAME=VALUE"),
        ("add-columns --set y=1 --set y=2", "'y' twice"),
        ("add-columns --set y=nothing", "nothing"),
        ("add-columns --set x=1", "'x'"),
        ("add-columns --set y=1 --memory-limit lots", "512MiB"),
        ("add-columns --set y=1 --batch-size 0", "--batch-size"),
        ("add-columns --set y=1 --init a=1", "--init"),
        ("add-columns --set y=1 --num-gpus 1", "needs --ray"),
        ("add-columns --transform rules.py", "file.py:name"),
        ("add-columns --transform other.py:f", "no file other.py"),
        ("add-columns --transform other:f", "no module 'other'"),
        ("add-columns --transform rules.py:f", "no function or class 'f'"),
        ("add-columns --transform rules.py:Scale --init by=1", "--init"),
        ("update-columns --transform rules.py:pairs", "--columns"),
        ("update-columns --set x=1 --filter ''", "empty"),
    ],
)
def test_a_mistake_gives_one_line_and_changes_nothing(cli, flags, cause):
    assert cause in cli.error(f"{flags} t.lance")
    assert lance.dataset("t.lance").version == 1


def test_a_bar_is_drawn_on_a_terminal_and_the_result_stays_clean():
    bar, result = in_a_terminal("add-columns t.lance --set y=x --json", "stderr")
    assert "100%" in bar
    assert result.startswith('{"version": 2,')
    assert in_a_terminal("add-columns t.lance --set z=x --no-progress", "stderr")[0] == ""


@pytest.mark.filterwarnings("ignore:.*fork")
def test_ctrl_c_stops_a_job_without_a_traceback():
    Path("slow.py").write_text(
        "import time\ndef f(batch):\n    print('started', flush=True)\n    time.sleep(120)\n"
    )
    command = [*PROGRAM, "add-columns", "t.lance", "--transform", "slow.py:f"]
    with subprocess.Popen(
        command,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        assert process.stderr.readline() == "started\n"
        process.send_signal(signal.SIGINT)
        assert "Traceback" not in process.stderr.read()
    assert process.returncode == 130
    assert lance.dataset("t.lance").version == 1


def test_a_notebook_shows_a_result():
    html = pennon.update_columns("t.lance", transform={"x": "0"}, filter="id < 7")._repr_html_()
    text = re.sub("(<[^>]+>)+", "|", html)
    assert text.startswith("|Wrote 7 rows in 1 fragment. The table is at version 2.|Read|")


def test_the_flags_of_ray_reach_its_job(cli, monkeypatch):
    calls = []

    def add_columns(uri, *, ray_remote_args, rows_per_task, **options):
        calls.append((ray_remote_args, rows_per_task, options["concurrency"]))
        return pennon.add_columns(uri, **options)

    monkeypatch.setitem(sys.modules, "ray", SimpleNamespace(__spec__=ModuleSpec("ray", None)))
    monkeypatch.setitem(sys.modules, "pennon.ray", SimpleNamespace(add_columns=add_columns))
    monkeypatch.delitem(sys.modules, "__transform__", raising=False)
    cli("add-columns t.lance --set y=x --ray --num-gpus 0.5 --rows-per-task 9 --concurrency 2")
    assert calls == [({"num_gpus": 0.5}, 9, 2)]

    monkeypatch.setitem(sys.modules, "ray", None)
    assert "pennon[ray]" in cli.error("add-columns t.lance --set z=x --ray", code=6)
