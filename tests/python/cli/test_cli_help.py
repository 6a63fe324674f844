"""The examples in `--help` and in the manual run."""

import re
import shlex
import subprocess
from pathlib import Path

import lance
import pyarrow as pa
import pytest
from pyarrow import parquet

import pennon
from support.command_line import PROGRAM
from support.paths import ROOT

COMMANDS = [
    *["refresh", "status", "undeclare", "add-columns", "update-columns", "merge-columns", "jobs"],
    *["info", "head", "versions", "restore", "tag", "branch", "drop-columns"],
    *["import", "export", "compact", "cleanup", "validate"],
]


@pytest.fixture
def files(cli):
    """All that the examples name."""
    events = pa.table({"id": [1, 2], "month": [6, 7], "arr_delay": [3, 30], "late": [False] * 2})
    lance.write_dataset(events, "events.lance")
    parquet.write_table(events, "events.parquet")
    parquet.write_table(pa.table({"event": [1], "late": [True]}), "fixes.parquet")
    lance.write_dataset(pa.table({"content": [b"jpeg"]}), "images.lance")
    lance.write_dataset(pa.table({"text": ["Hi"]}), "docs.lance")
    Path("pipeline.py").write_text(
        "import pennon\ncomputed = pennon.Computed('clean', 'lower(text)')"
    )
    cli("refresh docs.lance --computed pipeline.py:computed")
    Path("photos").mkdir()
    Path("photos/a.jpg").write_bytes(b"jpeg")
    Path("august.csv").write_text("id,month\n3,8\n")
    Path("labels.csv").write_text("id,label\n1,a\n")
    Path("rules.py").write_text("def is_late(batch): return {'late': [True] * len(batch)}")
    Path("embed.py").write_text(
        "class Embedder:\n def __call__(self, batch): return {'vector': [[0.5]] * len(batch)}"
    )


def test_the_commands_are_listed(cli):
    assert (
        re.findall(r"^  ([a-z][a-z-]{2,})  ", cli("").out.split("Commands:")[1], re.M) == COMMANDS
    )
    assert cli("--version").out == f"pennon {pennon.__version__}\n"


@pytest.mark.parametrize("command", COMMANDS)
def test_the_examples_in_help_run(cli, files, command):
    examples = cli(f"{command} --help").out.split("Examples:\n")[1].splitlines()
    assert examples
    for example in examples:
        assert example.startswith(f"  pennon {command} ")
        if "--num-gpus" in example or "--watch" in example:  # It needs a GPU, or never ends.
            continue
        if "--abort" in example:
            pennon.StagedJob.create(
                "events.lance", pa.schema({"y": pa.int8()}), on="id", job_id="late-v1"
            )
        assert cli(example.removeprefix("  pennon ")).out


def test_the_manual_runs(cli):
    page = (ROOT / "docs/command-line.md").read_text()
    blocks = re.findall(r"^```sh\n(.*?)^```", page, re.MULTILINE | re.DOTALL)
    script = "\n".join([f'pennon() {{ {shlex.join(PROGRAM)} "$@"; }}', *blocks])
    shown = subprocess.check_output(["bash", "-ec", script], text=True, timeout=300)
    picture = re.search(r"^```\n(id .*?)^```", page, re.MULTILINE | re.DOTALL)[1]
    assert set(picture.splitlines()) <= set(shown.splitlines())
    assert parquet.read_table("late.parquet")["id"].to_pylist() == [3]
    assert lance.dataset("events.lance").to_table()["late"].to_pylist() == [True, False, True]
