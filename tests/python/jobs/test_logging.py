"""The logger `pennon`, and the commands' `--verbose`."""

import logging
import re
import subprocess
import sys
from pathlib import Path

import pytest

import pennon
from pennon import _log
from support.command_line import in_a_terminal
from support.rivals import rewrite
from support.tables import numbers

# It logs as the engine does, but at a known moment: once the bar shows, and on another thread.
CHATTY = """\
import logging, threading, time
from pennon._log import forward

logging.basicConfig()

def f(batch):
    time.sleep(0.15)
    for level, text in (20, "some [bold]news"), (10, "a detail"):
        thread = threading.Thread(target=forward, args=(level, text))
        thread.start()
        thread.join()
    return {"x": batch["x"]}
"""
RUN = "update-columns t.lance --transform chatty.py:f -c x"


@pytest.fixture
def chatty(cli, monkeypatch):
    monkeypatch.setattr(logging.root, "handlers", [])
    numbers("t.lance")
    Path("chatty.py").write_text(CHATTY)


def test_a_message_is_one_line_without_secrets(caplog):
    with caplog.at_level(logging.INFO, "pennon"):
        _log.forward(logging.INFO, "100%s of https://ann:hush@host/t?sig=hush \x1b[31m\nnext")
        _log.forward(logging.DEBUG, "a detail")
    masked = r"100%s of https://***@host/t?sig=*** \x1b[31m\nnext"
    assert caplog.record_tuples == [("pennon", logging.INFO, masked)]


@pytest.mark.usefixtures("chatty")
def test_verbose_logs_to_standard_error_and_only_for_its_own_command(cli):
    outcome = cli(f"{RUN} --verbose --json")
    assert len(re.findall(r"(?m)^\d\d:\d\d:\d\d some \[bold]news$", outcome.err)) == 4
    assert (outcome.err.count("news"), outcome.err.count("a detail")) == (4, 0)
    assert outcome.out.count("\n") == 1
    assert cli(f"{RUN} -vv").err.count("a detail") == 4
    assert cli(RUN).err == ""


@pytest.mark.usefixtures("chatty")
@pytest.mark.parametrize(
    ("flag", "setting"), [("-v", ""), ("", "logging.getLogger('pennon').setLevel(20)")]
)
def test_a_message_never_shares_a_line_with_the_bar(flag, setting):
    Path("chatty.py").write_text(CHATTY + setting)
    shown, _ = in_a_terminal(f"{RUN} {flag}", "stderr")
    assert shown.index("Backfilling") < shown.rindex("news")
    # What stays on a line is what was written after it was last erased.
    lines = [line.rpartition("\x1b[2K")[2] for line in shown.split("\n")]
    news = [line for line in lines if "news" in line]
    assert len(news) == 4
    assert all(re.fullmatch(r"([\d:]+ |INFO:pennon:)some \[bold]news\r", line) for line in news)


def test_the_engine_logs_only_when_asked_and_tells_of_redoing(uri, caplog, capfd):
    def copy(batch):
        if pennon.dataset(uri).version == 2:
            rewrite(uri, "x", {3: -1})
        return {"z": batch["x"]}

    numbers(uri)
    capfd.readouterr()
    pennon.add_columns(uri, transform={"y": "x"})
    assert (caplog.records, capfd.readouterr()) == ([], ("", ""))
    with caplog.at_level(logging.INFO, "pennon"):
        pennon.add_columns(uri, transform=copy, read_columns=["x"])
    assert {(each.name, each.levelname) for each in caplog.records} == {("pennon", "INFO")}
    assert re.search("(?is)plan.*redo.*commit.*version 4", "\n".join(caplog.messages))


FORK_AND_EXIT = """\
import logging, os, signal, sys, threading
import pennon

logging.basicConfig(stream=sys.stdout, level=logging.DEBUG, format="%(process)d")
busy, own = (pennon.write_dataset({"x": range(8)}, path) for path in sys.argv[1:])
running = threading.Event()

def forever():
    while True:
        busy.update_columns({"x": "x + 1"})
        running.set()

threading.Thread(target=forever, daemon=True).start()
running.wait()
if not (child := os.fork()):
    signal.alarm(60)
    own.update_columns({"x": "0"})
    os._exit(0)
print("child", child, os.waitpid(child, 0)[1], file=sys.stderr)
"""


@pytest.mark.unjudged("a job is cut off by the exit")
def test_a_forked_child_logs_and_a_process_exits_while_its_thread_logs(tmp_path):
    command = [sys.executable, "-uWignore", "-c", FORK_AND_EXIT, tmp_path / "a", tmp_path / "b"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120, check=True)
    (child,) = re.fullmatch(r"child (\d+) 0\n", done.stderr).groups()
    assert child in done.stdout.split()
