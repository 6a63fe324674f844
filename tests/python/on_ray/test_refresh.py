"""Computed columns and sparse writes on a cluster."""

import re
import time

import lance
import pyarrow.compute as pc
import pytest
import ray
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

import pennon
import pennon.ray as lr
from on_ray.witness import as_class, is_running
from pennon.ray import _room_maker
from pennon.ray._refresh import Refresher
from support.paths import ROOT
from support.rivals import append, assert_no_orphans, by_id
from support.tables import numbers


def pipeline(log, **options):
    class Model:
        def __init__(self):
            log.note("load")

        def __call__(self, batch):
            log.note("call", rows=len(batch))
            return pc.negate(batch["plus"])

    minus = {"read_columns": ["plus"], "version": "1", "batch_size": 10} | options
    return [pennon.Computed("plus", "x + 1"), pennon.Computed("minus", Model, **minus)]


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


def test_a_watcher_keeps_its_models_and_gives_them_up_when_others_have_no_room(uri, log):
    numbers(uri)
    with Refresher(uri, pipeline(log, concurrency=1), {}, keep_loaded=True) as watcher:
        watcher.run()
        append(uri)
        assert watcher.run()["minus"].rows_computed == 10
    assert len(log.values("load", "pid")) == 1
    with Refresher(uri, pipeline(log, version="2"), {}, keep_loaded=True) as watcher:
        watcher.run()
        append(uri, 110)
        assert watcher.run()["minus"].rows_computed == 10


def chain(log, is_class, seconds=0, **options):
    """A model, and a stage that reads its column and takes `seconds` for a call."""

    def copy(batch):
        time.sleep(seconds)
        return batch["y"]

    first = as_class(log, lambda batch: batch["x"])
    second = as_class(log, copy) if is_class else copy
    return [
        pennon.Computed("y", first, read_columns=["x"], version="1", **options),
        pennon.Computed("z", second, read_columns=["y"], version="1", **options),
    ]


@pytest.mark.parametrize("is_class", [False, True])
def test_a_watcher_makes_room_although_the_cluster_seems_to_have_some(
    uri, log, monkeypatch, is_class
):
    """The other nodes have free CPUs, which these stages cannot use."""
    monkeypatch.setattr(_room_maker, "SECONDS_OF_SILENCE", 1)
    numbers(uri)
    node = NodeAffinitySchedulingStrategy(ray.get_runtime_context().get_node_id(), soft=False)
    computed = chain(log, is_class, ray_remote_args={"scheduling_strategy": node})
    with Refresher(uri, computed, {}, keep_loaded=True) as watcher:
        watcher.run()
        append(uri)
        assert watcher.run()["z"].rows_computed == 10
    assert by_id(uri, "z") == by_id(uri, "x")


def test_a_watcher_keeps_its_models_beside_a_slow_stage(uri, log):
    numbers(uri, 1)
    computed = chain(log, is_class=False, seconds=_room_maker.SECONDS_OF_SILENCE + 1)
    with Refresher(uri, computed, {}, keep_loaded=True) as watcher:
        watcher.run()
        assert list(map(is_running, log.values("load", "pid"))) == [True]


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
