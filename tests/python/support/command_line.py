"""The fixture `cli`, which runs the command line in this process, in an empty folder."""

import json
import os
import pty
import shlex
import subprocess
import sys
from contextlib import suppress
from dataclasses import dataclass

import pytest

from pennon.cli import main

PROGRAM = [sys.executable, "-m", "pennon"]


@dataclass
class Outcome:
    code: int
    out: str
    err: str


class Cli:
    def __init__(self, capture):
        self._capture = capture

    def attempt(self, line):
        self._capture.readouterr()
        return Outcome(main(shlex.split(line)), *self._capture.readouterr())

    def __call__(self, line):
        outcome = self.attempt(line)
        assert outcome.code == 0, outcome.err
        return outcome

    def json(self, line):
        return json.loads(self(f"{line} --json").out)

    def error(self, line, code=2):
        """The one line of a failure."""
        outcome = self.attempt(line)
        assert (outcome.code, outcome.out) == (code, ""), outcome
        lines = [each for each in outcome.err.splitlines() if not each.startswith("note: ")]
        assert len(lines) == 1, outcome.err
        assert lines[0].startswith("error: ")
        return lines[0]


def in_a_terminal(line, stream="stdout"):
    """What a new process writes to `stream`, if that is a colour terminal; and its other stream."""
    ours, theirs = pty.openpty()
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, stream: theirs}
    settings = {"TERM": "xterm", "COLORTERM": "truecolor", "COLUMNS": "80", "PYTHONUTF8": "1"}
    environment = {name: value for name, value in os.environ.items() if name != "NO_COLOR"}
    command = [*PROGRAM, *shlex.split(line)]
    with subprocess.Popen(command, env=environment | settings, text=True, **streams) as process:
        os.close(theirs)
        shown = b""
        with open(ours, "rb", buffering=0) as terminal, suppress(OSError):  # EIO is its end.
            while piece := terminal.read(4096):
                shown += piece
        other = "".join(filter(None, process.communicate(timeout=120)))
    assert process.returncode == 0, (shown, other)
    return shown.decode(), other


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))  # Loading a transform adds to it.
    monkeypatch.delenv("FORCE_COLOR", raising=False)
    return Cli(capsys)
