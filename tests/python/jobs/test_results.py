"""What a result says of a real run, a dry run, a replay and kept edits, wherever it is shown."""

import pickle
import re
from pathlib import Path

import lance
import pytest

import pennon
from support.tables import numbers

SET = {"transform": {"x": "0"}, "filter": "id < 30"}


def test_a_real_run_is_one_short_line(uri):
    numbers(uri)
    result = pennon.update_columns(uri, **SET)
    assert (result.dry_run, result.replayed, result.rows_kept) == (False, False, 0)
    assert repr(result) == "JobResult(version=2, rows_updated=30, fragments_written=2)"


def test_errors_of_several_lines_leave_the_repr_one_line(uri):
    def fail(batch):
        if min(batch["id"].to_pylist()) < 5:
            raise ValueError("first\nsecond")
        return {"x": batch["id"]}

    numbers(uri)
    shown = repr(pennon.update_columns(uri, transform=fail, columns=["x"], on_error="skip"))
    assert "rows_failed=5" in shown
    assert shown.count(r"first\nsecond") == 3


def test_a_dry_run_says_so(uri):
    numbers(uri)
    updated = pennon.update_columns(uri, dry_run=True, **SET)
    merged = pennon.merge_columns(uri, {"id": [1, -1], "y": [1, 2]}, on="id", dry_run=True)
    for result in (updated, merged):
        assert repr(result).startswith("JobResult(dry_run=True, version=1, ")
        assert "This was a dry run" in result._repr_html_()
        assert "Wrote" not in result._repr_html_()
    assert "with no match" in merged._repr_html_()


def test_a_replay_says_so(cli):
    numbers("t.lance")
    line = "update-columns t.lance --set x=0 --filter 'id < 30' --job-id once"
    assert cli.json(line)["replayed"] is False
    pennon.dataset("t.lance").delete("id = 99")
    said = (
        "Already done: an earlier run of this job wrote 30 rows in 2 fragments, as version 2. "
        "Nothing was changed now."
    )
    assert cli(line).out == said + "\n"
    assert cli.json(line)["replayed"] is True
    result = pennon.update_columns("t.lance", job_id="once", **SET)
    assert repr(result).startswith("JobResult(replayed=True, version=2, ")
    assert said in result._repr_html_()


EDITED = """\
import lance

def f(batch):
    if (table := lance.dataset("t.lance")).version == 1:
        table.update({"x": "-1"}, where="id = 7")
    return {"x": batch["id"]}
"""


def test_the_command_counts_kept_edits(cli):
    numbers("t.lance")
    Path("edited.py").write_text(EDITED)
    shown = cli("update-columns t.lance --transform edited.py:f --read id -c x").out
    assert "Edited meanwhile, and left with that edit: 1 row\n" in shown


def test_a_result_counts_kept_edits(uri):
    def edit(batch):
        if (table := lance.dataset(uri)).version == 1:
            table.update({"x": "-1"}, where="id IN (7, 8)")
        return {"x": batch["id"]}

    numbers(uri)
    result = pennon.update_columns(uri, transform=edit, columns=["x"], read_columns=["id"])
    assert "rows_kept=2" in repr(result)
    assert re.search("left with that edit(<[^>]+>)+2 rows", result._repr_html_())


@pytest.mark.parametrize(
    "name",
    [
        "_dataset.open_place",
        "_place.Place",
        "_results.JobResult",
        "_staged.AlignmentTask",
        "_staged.rejoin",
    ],
)
def test_the_names_in_pickles_of_the_first_release_are_found(name):
    module, attribute = name.split(".")
    assert pickle.loads(f"cpennon.{module}\n{attribute}\n.".encode()).__name__ == attribute


def test_a_result_that_the_first_release_pickled_was_a_real_run(uri):
    numbers(uri)
    result = pennon.update_columns(uri, **SET)
    shown = repr(result)
    for name in ("rows_kept", "replayed", "dry_run"):
        del vars(result)[name]
    assert repr(pickle.loads(pickle.dumps(result))) == shown
