"""Jobs on Ray when transforms fail, and when workers, nodes and drivers die."""

import os
import signal
import subprocess
import sys
import threading
import time
import traceback
from contextlib import nullcontext

import pyarrow as pa
import pytest
import ray

import pennon
import pennon.ray as lr
from local_ray import OBJECT_STORE
from on_ray.witness import as_class, doubling, is_running, orphans, wait_until
from pennon.ray._blocks import Sink
from pennon.ray._pools import Actors
from support.tables import files_of, judged, numbers

DOUBLED = list(range(0, 200, 2))
TYPED = {"output_schema": pa.schema({"y": pa.int64()})}


@pytest.fixture(params=["tasks", "actors"])
def form(request, log):
    """Makes a transform of a function."""
    return lambda function: as_class(log, function) if request.param == "actors" else function


class BadRowError(Exception):
    """Pickle cannot make one: it has its own constructor, and holds a lock."""

    def __init__(self, row, reason):
        super().__init__(f"row {row} is {reason}")
        self.row, self.lock = row, threading.Lock()


def test_a_failure_on_the_last_fragment_leaves_the_table_untouched(uri, log, form):
    numbers(uri)
    before = files_of(uri)

    def fail_last(ids):
        if 99 in ids:
            wait_until(lambda: len(log.ids()) == 75)
            raise BadRowError(99, "odd")

    with pytest.raises(BadRowError) as caught:
        lr.add_columns(uri, transform=form(doubling(log, fail_last)), **TYPED)
    assert (type(caught.value), str(caught.value)) == (BadRowError, "row 99 is odd")
    assert caught.value.row == 99
    assert caught.value.__notes__ == ["in fragment 3, rows 0 to 24"]
    assert "in fail_last" in "".join(traceback.format_exception(caught.value))
    assert files_of(uri) == before


def test_the_engines_error_on_a_worker_is_a_plain_one(uri):
    numbers(uri)
    with pytest.raises(pennon.InvalidInputError, match=r"\A[^\n]*column 'x'[^\n]*\Z"):
        lr.update_columns(uri, transform=lambda batch: {"x": [1]}, columns=["x"])


def test_ctrl_c_stops_the_running_tasks(uri, log, form):
    numbers(uri, rows=2000, per_fragment=1000)
    before = files_of(uri)

    def interrupt(progress):
        if log.ids():
            raise KeyboardInterrupt

    slow = form(doubling(log, lambda ids: time.sleep(0.05)))
    with pytest.raises(KeyboardInterrupt):
        lr.add_columns(uri, transform=slow, batch_size=1, progress=interrupt, **TYPED)
    calls = len(log.ids())
    time.sleep(0.5)
    assert len(log.ids()) == calls < 1000
    assert files_of(uri) == before


def test_a_killed_worker_costs_only_its_task(uri, log, form):
    numbers(uri)

    def die_once(ids):
        if 60 in ids and log.first_time("death"):
            os.kill(os.getpid(), signal.SIGKILL)

    transform = form(doubling(log, die_once))
    result = lr.add_columns(uri, transform=transform, batch_size=5, concurrency=1, **TYPED)
    assert (result.rows_updated, judged(uri)["y"]) == (100, DOUBLED)
    assert log.ids() == sorted([*range(100), *range(50, 60)])
    assert orphans(uri) == []


def test_a_half_written_file_of_a_killed_worker_is_removed(uri, log):
    numbers(uri, per_fragment=100)
    old = set(uri.glob("data/*"))

    def bulky(batch):
        written = [path for path in set(uri.glob("data/*")) - old if path.stat().st_size]
        if written and log.first_time("death"):
            log.note("death", files=list(map(str, written)))
            os.kill(os.getpid(), signal.SIGKILL)
        time.sleep(0 if log.notes("death") else 0.05)
        return {"y": [os.urandom(500_000) for _ in batch["id"]]}

    lr.add_columns(uri, transform=bulky, batch_size=4, output_schema=pa.schema({"y": pa.binary()}))
    assert len(log.notes("death")) == 1
    assert set(map(len, judged(uri)["y"])) == {500_000}
    assert orphans(uri) == []


def test_a_task_that_always_kills_its_worker_ends_the_job(uri, log, form):
    numbers(uri, per_fragment=100)
    before = files_of(uri)

    def die(ids):
        log.note("death")
        os.kill(os.getpid(), signal.SIGKILL)

    with pytest.raises(pennon.PennonError, match="Ray could not run a task"):
        lr.add_columns(uri, transform=form(doubling(log, die)), ray_remote_args={"max_retries": 1})
    assert (len(log.notes("death")), files_of(uri)) == (2, before)


def test_actors_that_died_idle_cost_a_task_no_retries(uri, log, monkeypatch):
    monkeypatch.setattr(Actors, "release_idle", lambda self: None)  # As while more calls follow.
    numbers(uri, rows=75)

    def take_all_along(ids):
        log.note("start")
        wait_until(lambda: len(log.notes("start")) >= 3)
        if 0 in ids and log.first_time("death"):
            wait_until(lambda: log.notes("two done"))
            for pid in sorted(log.values("start", "pid"), key=lambda pid: pid == os.getpid()):
                os.kill(pid, signal.SIGKILL)

    def progress(now):
        if now.fragments_done == 2:
            log.note("two done")

    transform = as_class(log, doubling(log, take_all_along))
    lr.add_columns(
        uri, transform=transform, progress=progress, ray_remote_args={"max_retries": 1}, **TYPED
    )
    assert judged(uri)["y"] == DOUBLED[:75]


@pytest.mark.parametrize("deaths", [1, 9])
def test_a_write_task_that_kills_its_worker(uri, log, deaths, monkeypatch):
    numbers(uri)
    make_sink = Sink.__init__

    def make_doomed_sink(sink, write_part, *more, **named):
        def write_and_die(*arguments):
            part = write_part(*arguments)
            if any(log.first_time(f"death {n}") for n in range(deaths)):
                os.kill(os.getpid(), signal.SIGKILL)
            return part

        make_sink(sink, write_and_die, *more, **named)

    monkeypatch.setattr(Sink, "__init__", make_doomed_sink)
    source = ray.data.from_arrow(pa.table({"id": range(100, 150)}))
    options = {
        "mode": "append",
        "schema": pa.schema({"id": pa.int64()}),
        "ray_remote_args": {"max_retries": 1},
    }
    with pytest.raises(pennon.PennonError) if deaths > 1 else nullcontext():
        lr.write_lance(source, uri, **options)
    assert judged(uri)["id"] == list(range(100 if deaths > 1 else 150))
    assert orphans(uri) == []


def test_labels_that_no_node_has(uri):
    numbers(uri)
    with pytest.raises(pennon.InvalidInputError, match="no node has the labels"):
        lr.add_columns(
            uri, transform={"y": "x"}, ray_remote_args={"label_selector": {"zone": "in(a,b)"}}
        )
    lr.add_columns(uri, transform={"y": "x"}, ray_remote_args={"label_selector": {"zone": "!a"}})


def test_ray_can_retry_exceptions(uri, log, form):
    numbers(uri, per_fragment=100)
    flaky = form(doubling(log, lambda ids: 1 / (not log.first_time("failure"))))
    lr.add_columns(uri, transform=flaky, ray_remote_args={"retry_exceptions": True})
    assert judged(uri)["y"] == DOUBLED


def test_a_killed_nodes_task_goes_to_another(uri, log, form, cluster):
    numbers(uri, per_fragment=20)
    node = cluster.add_node(num_cpus=1, object_store_memory=OBJECT_STORE)
    doomed = node.node_id

    def hang_if_doomed(ids):
        log.note("start")
        mine = [note for note in log.notes("start") if note["pid"] == os.getpid()]
        if mine[-1]["node"] == doomed and len(mine) > 2:
            log.note("hang")
            time.sleep(120)
        if mine[-1]["node"] != doomed:
            wait_until(lambda: log.notes("hang"))

    def kill(progress):
        if log.notes("hang") and node in cluster.worker_nodes:
            cluster.remove_node(node, allow_graceful=False)

    transform = form(doubling(log, hang_if_doomed))
    try:
        lr.add_columns(uri, transform=transform, batch_size=5, progress=kill, **TYPED)
        assert node not in cluster.worker_nodes
    finally:
        if node in cluster.worker_nodes:
            cluster.remove_node(node)
    assert judged(uri)["y"] == DOUBLED
    assert len(log.ids()) == 110
    assert orphans(uri) == []


def test_a_cluster_that_can_grow_is_waited_for_aloud(uri, log, cluster, caplog):
    numbers(uri, per_fragment=100)
    small = {"num_cpus": 0, "object_store_memory": OBJECT_STORE}
    nodes = [cluster.add_node(labels={"ray.io/node-group": "spot"}, **small)]

    def grow(progress):
        if "Waiting for a node" in caplog.text and len(nodes) == 1:
            nodes.append(cluster.add_node(resources={"licence": 1}, **small))

    needs = {"num_cpus": 0, "resources": {"licence": 1}}
    try:
        lr.add_columns(uri, transform=doubling(log), ray_remote_args=needs, progress=grow)
    finally:
        for node in nodes:
            cluster.remove_node(node)
    assert "licence: 1" in caplog.text
    assert log.values("call", "node") == [nodes[1].node_id]


DRIVER = """
import os, sys, time
import pennon.ray as lr
from pennon.ray._pools import Actors

uri, folder = sys.argv[1:]

def double(batch):
    first = batch["id"][0].as_py()
    with open(f"{folder}/calls", "a") as file:
        print(first, os.getpid(), file=file)
    while first == 60 and not os.path.exists(f"{folder}/go"):
        time.sleep(0.05)
    return {"y": batch["id"].to_numpy() * 2}

lr.add_columns(uri, transform=double, batch_size=5, concurrency=1, job_id="double")
"""


def test_a_killed_driver_resumes(uri, tmp_path):
    numbers(uri)
    command = [sys.executable, "-c", DRIVER, uri, tmp_path]
    path = tmp_path / "calls"
    path.touch()

    def calls():
        return [tuple(map(int, line.split())) for line in path.read_text().splitlines()]

    with subprocess.Popen(command) as driver:
        try:
            wait_until(lambda: 60 in dict(calls()))
        finally:
            driver.kill()
    wait_until(lambda: not is_running(dict(calls())[60]))
    # The worker may have had time to record its half of a fragment.
    (job,) = pennon.list_jobs(uri)
    assert (job.state, job.rows_done) in [("open", 50), ("open", 60)]
    assert "y" not in judged(uri)

    path.write_text("")
    (tmp_path / "go").touch()
    subprocess.run(command, check=True, timeout=120)
    assert [first for first, _ in calls()] == list(range(job.rows_done, 100, 5))
    assert judged(uri)["y"] == DOUBLED
    assert orphans(uri) == []


def test_an_abandoned_attempt_that_ends_late_removes_its_own_files(uri, monkeypatch):
    numbers(uri, per_fragment=100)
    sent, put = [], pennon.ray._pools.Tasks.start

    def record(self, job, backlog, *more):
        sent.extend((job, task) for task in backlog.tasks)
        put(self, job, backlog, *more)

    monkeypatch.setattr(pennon.ray._pools.Tasks, "start", record)
    lr.add_columns(uri, transform={"y": "id * 2"})
    done = files_of(uri)

    ((job, task),) = sent
    with pytest.raises(pennon.CommitConflictError, match="has ended"):
        pennon._native.run_task(ray.get(job), task, pennon._native.Access(), None, None)
    assert orphans(uri) == []
    assert files_of(uri) == done
    assert judged(uri)["y"] == DOUBLED
