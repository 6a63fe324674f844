"""Computed columns and sparse writes on a cluster."""

import re

import lance
import pytest

import pennon
import pennon.ray as lr
from on_ray.witness import pipeline
from support.paths import ROOT
from support.rivals import assert_no_orphans, by_id
from support.tables import numbers


@pytest.mark.parametrize("rows_per_task", [None, 10])
def test_only_stale_rows_reach_the_gpus_which_stay_loaded_between_commits(uri, log, rows_per_task):
    numbers(uri, 200, 25)
    computed = pipeline(log, ray_remote_args={"num_gpus": 1}, rows_per_task=rows_per_task)
    result = lr.refresh(uri, computed, commit_seconds=0, checkpoint_seconds=0)
    assert result["minus"].rows_computed == sum(log.values("call", "rows")) == 200
    assert len(log.values("load", "pid")) <= 2
    lance.dataset(uri).update({"x": "5"}, "id IN (3, 150)")
    result = lr.refresh(uri, computed, write_mode="rows")
    assert (result["minus"].rows_moved, sum(log.values("call", "rows"))) == (2, 202)
    assert by_id(uri, "minus") == {i: -6 if i in (3, 150) else -10 * i - 1 for i in range(200)}
    assert lr.refresh(uri)["minus"].version == result["minus"].version
    assert_no_orphans(uri)


def test_values_are_adopted_and_failed_rows_marked(uri):
    numbers(uri)
    pennon.add_columns(uri, transform={"y": "id"}, filter="id >= 10")
    y = pennon.Computed("y", pennon.per_row(lambda id: 9 // id), version="1", on_error="skip")
    result = lr.refresh(uri, [y], keep_values=["y"])["y"]
    assert (result.rows_computed, result.rows_failed, result.rows_updated) == (10, 1, 99)
    assert (pennon.status(uri)["y"].failed, by_id(uri, "y")[3]) == (1, 3)


def test_updates_and_merges_move_rows(uri):
    numbers(uri)
    result = lr.update_columns(uri, transform={"x": "0"}, filter="id % 30 = 1", write_mode="rows")
    merged = lr.merge_columns(
        uri, {"id": [2], "x": [0]}, on="id", overwrite=True, write_mode="rows"
    )
    assert (result.rows_moved, merged.rows_moved) == (4, 1)
    assert by_id(uri, "x") == {i: 0 if i % 30 == 1 or i == 2 else 10 * i for i in range(100)}
    assert_no_orphans(uri)


def test_the_manuals_recipe_runs(tmp_path):
    page = (ROOT / "docs/recipes/gpu-cluster.md").read_text()
    (code,) = re.findall(r"^```python\n(.*?)^```", page, re.MULTILINE | re.DOTALL)
    uri = str(tmp_path / "images.lance")  # The workers have another working directory.
    exec(code.replace('"images.lance"', repr(uri)), {"__name__": "__main__"})
    sums = [row[0] for row in lance.dataset(uri).to_table()["embedding"].to_pylist()]
    assert sums == [sum(b"first   "), sum(b"second  ")]
