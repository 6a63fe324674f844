"""`--job-id`, `--on-error` and `pennon jobs`."""

from pathlib import Path

import pytest

from support.tables import judged, numbers

FLAKY = """\
import os

def copy(batch):
    ids = batch["id"].to_pylist()
    if 80 in ids and os.path.exists("broken"):
        raise ValueError("not \\x1b[1m80")
    with open("seen", "a") as seen:
        print(*ids, file=seen)
    return {"y": ids}
"""
LINE = "add-columns t.lance --transform flaky.py:copy"


@pytest.fixture(autouse=True)
def table(cli):
    Path("flaky.py").write_text(FLAKY)
    Path("broken").touch()
    numbers("t.lance")


def test_the_same_command_goes_on(cli):
    assert cli("jobs t.lance").out == "No jobs.\n"
    line = f"{LINE} --job-id v1 --checkpoint-seconds 1"
    cli.error(line, code=1)
    (job,) = cli.json("jobs t.lance")
    assert (job["job_id"], job["state"], job["rows_total"]) == ("v1", "open", 100)

    Path("broken").unlink()
    Path("seen").unlink()
    assert "--transform-version" in cli.error(f"{line} --transform-version other")
    cli(line)
    assert len(Path("seen").read_text().split()) == 100 - job["rows_done"]
    assert judged("t.lance")["y"] == list(range(100))
    assert "committed as version 2" in cli("jobs t.lance").out


def test_abort(cli):
    cli.error(f"{LINE} --job-id v1", code=1)
    assert cli.json("jobs t.lance --abort v1") == {"aborted": "v1"}
    assert cli.json("jobs t.lance") == []


def test_failing_rows_are_skipped_and_listed(cli):
    address = (3 << 32) + 5
    result = cli.json(f"{LINE} --on-error skip --max-errors 1")
    assert [failure["_rowaddr"] for failure in result["errors"]] == [address]
    assert judged("t.lance")["y"][79:82] == [79, None, 81]

    text = cli("update-columns t.lance --transform flaky.py:copy -c y --on-error skip").out
    assert "Failed, and left alone: 1 row" in text
    assert f"Row address {address}: " in text
    assert r"not \x1b[1m80" in text
