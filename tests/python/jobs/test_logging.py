"""The logger `pennon`, and the commands' `--verbose`."""

import logging
import re
from pathlib import Path

import pytest

from pennon import _log
from support.command_line import in_a_terminal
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
