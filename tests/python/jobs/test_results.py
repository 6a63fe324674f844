"""What a result says of a real run, a dry run, a replay and kept edits, wherever it is shown."""

import pickle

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
