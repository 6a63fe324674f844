"""Stages, watchers and placement groups that share a small cluster."""

import time
from types import SimpleNamespace

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import ray
from ray.util.scheduling_strategies import (
    NodeAffinitySchedulingStrategy,
    PlacementGroupSchedulingStrategy,
)

import pennon
import pennon.ray as lr
from local_ray import OBJECT_STORE
from on_ray.witness import as_class, doubling, is_running, pipeline, wait_until
from pennon.ray import _request, _room_maker
from pennon.ray._refresh import Refresher
from support.rivals import append, by_id
from support.tables import judged, numbers


@pytest.fixture
def group():
    """It holds every CPU of the cluster."""
    held = ray.util.placement_group([{"CPU": 1}] * 3)
    assert held.wait(60)
    yield held
    if ray.util.placement_group_table(held)["state"] != "REMOVED":
        ray.util.remove_placement_group(held)


def model(log, column, **remote_args):
    class Model:
        def __init__(self):
            log.note("load", column=column)

        def __call__(self, batch):
            return batch["x"]

    options = {"version": "1", "concurrency": 1, "ray_remote_args": remote_args}
    return pennon.Computed(column, Model, read_columns=["x"], **options)


def watch_an_append(uri, computed):
    numbers(uri)
    with Refresher(uri, computed, {}, keep_loaded=True) as watcher:
        watcher.run()
        append(uri)
        assert {each.rows_computed for each in watcher.run().values()} == {10}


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
    monkeypatch.setattr(_room_maker, "SECONDS_TO_RELEASE", 1)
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
    computed = chain(log, is_class=False, seconds=_room_maker.SECONDS_TO_RELEASE + 1)
    with Refresher(uri, computed, {}, keep_loaded=True) as watcher:
        watcher.run()
        assert list(map(is_running, log.values("load", "pid"))) == [True]


def test_only_the_stages_that_hold_what_is_lacking_lose_their_models(
    cluster, uri, log, monkeypatch
):
    monkeypatch.setattr(_room_maker, "SECONDS_TO_RELEASE", 1)
    node = cluster.add_node(num_cpus=0, resources={"licence": 1}, object_store_memory=OBJECT_STORE)
    licensed = {"num_cpus": 0, "resources": {"licence": 1}}
    try:
        watch_an_append(
            uri, [model(log, "a"), model(log, "b", **licensed), model(log, "c", **licensed)]
        )
    finally:
        cluster.remove_node(node)
    assert log.values("load", "column") == list("abcbc")


def test_the_models_of_a_placement_group_stay_loaded(uri, log, group, monkeypatch):
    monkeypatch.setattr(_room_maker, "SECONDS_TO_RELEASE", 300)
    inside = {"scheduling_strategy": PlacementGroupSchedulingStrategy(group)}
    watch_an_append(uri, [model(log, "a", **inside), model(log, "b", **inside)])
    assert log.values("load", "column") == ["a", "b"]


def test_a_watcher_keeps_no_actor_without_a_model(uri, log):
    numbers(uri, 1000, 10)
    hold = ray.util.placement_group([{"GPU": 1}])
    assert hold.wait(60)
    gpu = {"ray_remote_args": {"num_gpus": 1}}
    with Refresher(uri, pipeline(log, **gpu), {}, keep_loaded=True) as watcher:
        try:
            watcher.run()
        finally:
            ray.util.remove_placement_group(hold)

        def states():
            actors = ray._private.state.actors().values()
            return [a["State"] for a in actors if a["ActorClassName"] == "Worker"]

        wait_until(lambda: [state for state in states() if state != "DEAD"] == ["ALIVE"], 30)
    assert len(log.notes("load")) == 1


def test_a_job_that_others_keep_waiting_says_so(uri, log, group, monkeypatch, caplog):
    monkeypatch.setattr(_room_maker, "SECONDS_TO_WARN", 1)
    numbers(uri)

    def give_way(progress):
        if "Each worker needs CPU: 1" in caplog.text and log.first_time("given way"):
            ray.util.remove_placement_group(group)

    lr.add_columns(uri, transform=doubling(log), progress=give_way)
    assert judged(uri)["y"] == list(range(0, 200, 2))


def test_files_are_read_inside_the_placement_group(uri, tmp_path, group):
    inside = {"scheduling_strategy": PlacementGroupSchedulingStrategy(group)}
    path, other = tmp_path / "rows.parquet", tmp_path / "other.lance"
    pq.write_table(pa.table({"id": [1, 2], "y": [3, 4]}), path)
    lr.write_lance(path, uri, ray_remote_args=inside)
    pennon.write_dataset({"id": [2, 1]}, other)
    for source in (path, uri):
        lr.merge_columns(other, source, on="id", overwrite=True, ray_remote_args=inside)
        assert by_id(other, "y") == {1: 3, 2: 4}


def test_the_wait_for_a_lost_node_begins_when_it_is_missed(cluster, monkeypatch):
    now = 0
    monkeypatch.setattr(_request, "time", SimpleNamespace(monotonic=lambda: now))
    request = _request.Request({"num_cpus": 0, "resources": {"dongle": 1}}, None)
    node = cluster.add_node(num_cpus=0, resources={"dongle": 1}, object_store_memory=OBJECT_STORE)
    assert request.room() == 1
    cluster.remove_node(node)
    wait_until(lambda: "dongle" not in ray.cluster_resources())
    for now in (3600, 3650):
        assert request.room() == 0, now
    now = 3670
    with pytest.raises(pennon.InvalidInputError, match="dongle: 1"):
        request.room()
