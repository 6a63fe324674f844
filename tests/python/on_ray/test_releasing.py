"""An actor keeps its GPU only while a task may still come for it."""

import os

import pyarrow as pa
import ray

import pennon.ray as lr
from on_ray.witness import as_class, doubling, is_running, wait_until
from support.tables import judged, numbers

DOUBLED = list(range(0, 200, 2))
GPU = {"ray_remote_args": {"num_gpus": 1}}
TYPED = {"output_schema": pa.schema({"y": pa.int64()})}


def free_gpus():
    return ray.available_resources().get("GPU", 0)


def test_a_straggler_holds_only_its_own_gpu(uri, log):
    numbers(uri)

    def straggle(ids):
        log.note("start")
        wait_until(lambda: len(set(log.values("start", "pid"))) == 2)
        if 0 in ids:
            (other,) = set(log.values("start", "pid")) - {os.getpid()}
            wait_until(lambda: not is_running(other) and free_gpus() == 1)
            log.note("alone", done=log.ids())

    lr.add_columns(uri, transform=as_class(log, doubling(log, straggle)), **GPU, **TYPED)
    assert log.values("alone", "done") == [list(range(25, 100))]
    assert len(log.notes("load")) == 2
    assert judged(uri)["y"] == DOUBLED


def test_an_actor_that_never_started_stops_waiting_for_a_gpu(uri, log):
    numbers(uri, per_fragment=50)
    hold = ray.util.placement_group([{"GPU": 1}])
    assert hold.wait(60)

    def waiting():
        actors = ray._private.state.actors().values()
        return sum(actor["State"] == "PENDING_CREATION" for actor in actors)

    def watch(ids):
        wanted = 1 if log.first_time("first of two tasks") else 0
        wait_until(lambda: waiting() == wanted)

    try:
        lr.add_columns(uri, transform=as_class(log, doubling(log, watch)), **GPU, **TYPED)
    finally:
        ray.util.remove_placement_group(hold)
    assert judged(uri)["y"] == DOUBLED


def test_the_actor_of_the_first_batch_stays_for_the_rest(uri, log):
    numbers(uri)
    model = as_class(log, doubling(log))
    lr.add_columns(uri, transform=model, filter="id >= 0", concurrency=1, **GPU)
    assert len(log.notes("load")) == 1
    assert judged(uri)["y"] == DOUBLED
