"""The commands' options for services, and their previews."""

from pathlib import Path

import pytest

from support.tables import judged, numbers

CODE = """
import asyncio, pennon

class Busy(Exception):
    pass

tries = []

@pennon.per_row
async def y(id):
    tries.append(id)
    if len(tries) == 1:
        raise Busy
    return id // (id != 2)

@pennon.per_row
async def slow(id):
    await asyncio.sleep(60)
"""


@pytest.fixture(autouse=True)
def _table(cli):
    numbers("t.lance", 4, enable_stable_row_ids=True)
    Path("code.py").write_text(CODE)


@pytest.mark.parametrize(("flag", "code"), [("", 0), ("--check", 8)])
def test_a_command_that_skipped_rows_says_so(cli, flag, code):
    options = "--on-error skip --retry-on Busy --retry-on OSError --rate-limit 100"
    outcome = cli.attempt(f"add-columns t.lance --transform code.py:y {options} {flag}")
    assert (outcome.code, judged("t.lance")["y"]) == (code, [0, 1, None, 3])
    assert "warning: skipped 1 row" in outcome.err
    assert "Row with _rowid = 2" in outcome.out
    assert "1 call" in outcome.out


def test_a_timeout(cli):
    line = "add-columns t.lance --transform code.py:slow --timeout 0.05 --retries 0"
    assert "within its timeout" in cli.error(line, 1)


def test_a_preview(cli):
    line = "update-columns t.lance --set 'x = id + 1' --filter 'id > 0' --preview 2"
    assert cli.json(line) == [{"id": i, "x": i + 1, "x (old)": 10 * i} for i in (1, 2)]
    wide = " ".join(f"--set \"column_{i} = repeat('a', 30)\"" for i in range(12))
    assert "column_11" in cli(f"add-columns t.lance {wide} --preview 1").out
    assert judged("t.lance")["x"] == [0, 10, 20, 30]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--check", "--on-error skip"),
        ("--retry-on Nothing", "no function or class 'Nothing'"),
        ("--rate-limit 0", "--rate-limit must be positive"),
    ],
)
def test_wrong_flags(cli, flags, message):
    assert message in cli.error(f"add-columns t.lance --transform code.py:y {flags}")
