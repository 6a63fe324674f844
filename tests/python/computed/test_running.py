"""A refresh while it runs: its commits, its crashes, and other writers."""

import os
import signal
import subprocess
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
import pyarrow.compute as pc
import pytest

import pennon
from support.pipeline import WAYS, Pipeline
from support.rivals import assert_no_orphans, by_id
from support.tables import files_of, numbers


def once(event):
    done = []
    return lambda texts: done or done.append(event())


@pytest.mark.parametrize("checkpoint_seconds", [0, 30])
def test_readers_see_finished_fragments_and_the_model_is_loaded_once(uri, checkpoint_seconds):
    numbers(uri, 600, 100)
    loads, seen = [], []

    class Model:
        def __init__(self):
            loads.append(1)

        def __call__(self, batch):
            deadline = time.monotonic() + 20
            while 599 in batch["id"].to_pylist() and not seen and time.monotonic() < deadline:
                if done := pennon.dataset(uri).count_rows("y IS NOT NULL"):
                    seen.append(done)
            return pc.negate(batch["id"])

    y = pennon.Computed("y", Model, read_columns=["id"], version="1", batch_size=25)
    result = pennon.refresh(uri, [y], commit_seconds=0, checkpoint_seconds=checkpoint_seconds)["y"]
    assert (len(loads), seen[0] % 100, result.rows_computed, result.rows_updated) == (
        1,
        0,
        600,
        600,
    )
    assert by_id(uri, "y") == {i: -i for i in range(600)}
    assert len(files_of(uri / "data")) == 12
    assert_no_orphans(uri)


KILLED = """
import os, signal, sys, time, pennon, pyarrow.compute as pc
uri, log, commit_seconds = sys.argv[1:]
left = [int(os.environ["CALLS"])]
def negate(batch):
    with open(log, "a") as out:
        print(*batch["id"].to_pylist(), file=out)
    left[0] -= 1
    if left[0] == 0:
        os.kill(os.getpid(), signal.SIGKILL)
    time.sleep(0.02)
    return pc.negate(batch["id"])
options = {"version": "1", "batch_size": 10, "memory_limit": 16 << 20}
y = pennon.Computed("y", negate, read_columns=["id"], **options)
pennon.refresh(uri, [y], checkpoint_seconds=0, commit_seconds=float(commit_seconds))
"""


@pytest.mark.parametrize("commit_seconds", [0, 300])
def test_killed_again_and_again(uri, tmp_path, commit_seconds):
    numbers(uri, 400, 100)
    log, kills = tmp_path / "log", [1, 2, 9, 14]
    for calls in [*kills, 0]:
        command = [sys.executable, "-c", KILLED, uri, log, str(commit_seconds)]
        done = subprocess.run(command, env=os.environ | {"CALLS": str(calls)}, check=False)
        assert done.returncode == (-signal.SIGKILL if calls else 0)
    counts = Counter(log.read_text().split())
    # The call that is killed is lost, and the one before it may not be written yet.
    assert len(counts) == 400
    assert counts.total() <= 400 + 30 * len(kills)
    assert by_id(uri, "y") == {i: -i for i in range(400)}
    assert pennon.list_jobs(uri) == []


def test_a_failed_refresh_keeps_its_answers(uri):
    table = Pipeline(uri).create(300, 100)
    table.options = {"batch_size": 20, "memory_limit": 16 << 20}
    table.meanwhile = lambda texts: "text 250" in texts and 1 / 0
    with pytest.raises(ZeroDivisionError):
        table.refresh()
    assert [job.operation for job in pennon.list_jobs(uri)] == ["refresh"]
    table.meanwhile = None
    table.compact()
    assert table.refresh() == (60, 300)
    table.assert_right()
    assert_no_orphans(uri)


@pytest.mark.parametrize("mode", ["columns", "rows"])
@pytest.mark.parametrize("way", WAYS)
def test_inputs_that_are_edited_meanwhile(uri, way, mode):
    table = Pipeline(uri).create(300, 100)
    table.refresh()
    table.version = "3"
    table.meanwhile = once(lambda: table.edit(way, "text", {3: "a", 250: "b"}))
    assert table.refresh(write_mode=mode)[0] <= 302
    table.assert_right()
    assert_no_orphans(uri)


def test_a_correction_that_is_made_meanwhile_stays(uri):
    table = Pipeline(uri).create(300, 100)
    table.refresh()
    mine = [1.0] * 16
    table.version = "3"
    table.meanwhile = once(lambda: table.edit("merge in place", "embedding", {3: mine}))
    assert table.refresh() == (300, 1)
    assert (table.rows("embedding")[3], table.status()["embedding"].edited) == ((mine,), 1)


def test_rows_that_are_appended_meanwhile_wait_in_every_stage(uri):
    table = Pipeline(uri).create(100, 100)
    table.meanwhile = once(lambda: table.append(range(100, 107)))
    table.options = {"output_schema": pa.schema([("embedding", pa.list_(pa.float32(), 16))])}
    assert table.refresh() == (100, 100)
    assert [result.rows_pending for result in table.result.values()] == [7, 7]
    assert table.refresh() == (7, 7)


def test_a_busy_writer_cannot_starve_it(uri):
    table = Pipeline(uri).create(200, 100)
    table.refresh()
    table.version, edits = "3", iter(range(1000))
    table.meanwhile = lambda texts: table.edit("pylance upsert", "text", {0: f"{next(edits)}"})
    table.refresh(conflict_retries=2)
    assert (table.result["embedding"].rows_pending, table.status()["embedding"].stale) == (1, 1)


def test_a_restore_meanwhile_makes_it_begin_anew(uri):
    table = Pipeline(uri).create(200, 100)
    table.refresh()
    fresh = table.lance().version
    table.append(range(200, 210))
    table.meanwhile = once(table.lance(fresh).restore)
    table.refresh()
    table.assert_right()
    assert_no_orphans(uri)


def test_another_definition_meanwhile_is_a_conflict(uri):
    table, other = Pipeline(uri).create(200, 100), Pipeline(uri)
    table.refresh()
    table.version, other.version = "2", "3"
    table.meanwhile = once(other.refresh)
    with pytest.raises(pennon.CommitConflictError, match=r"'embedding'.*redefined"):
        table.refresh()
    other.assert_right()


@pytest.mark.parametrize("commit_seconds", [0, 300])
def test_several_at_once(uri, commit_seconds):
    table = Pipeline(uri).create(2000, 200)
    for version in "12":
        drivers = [Pipeline(uri) for _ in range(3)]
        for driver in [table, *drivers]:
            driver.version, driver.options = version, {"batch_size": 50}
        with ThreadPoolExecutor() as pool:
            list(pool.map(lambda each: each.refresh(commit_seconds=commit_seconds), drivers))
        table.assert_right()
        assert table.refresh() == (0, 0)
    assert pennon.list_jobs(uri) == []


@pytest.mark.parametrize("mode", ["columns", "rows"])
def test_a_forced_run_that_was_stopped_goes_on(uri, mode):
    numbers(uri, 100, 10)
    seen, factor, budget = [], [1], [1000]

    def scale(batch):
        if len(seen) >= budget[0]:
            raise ZeroDivisionError
        time.sleep(0.03)  # Leaves time for commits in between.
        seen.extend(batch["id"].to_pylist())
        return pc.multiply(batch["id"], factor[0])

    y = [pennon.Computed("y", scale, read_columns=["id"], version="1", concurrency=1)]
    pennon.refresh(uri, y)
    seen[:], factor[0], budget[0] = [], 3, 70
    with pytest.raises(ZeroDivisionError):
        pennon.refresh(uri, y, force=["y"], commit_seconds=0, write_mode=mode)
    budget[0] = 1000
    pennon.refresh(uri, y, force=["y"], commit_seconds=0, write_mode=mode)
    assert (sorted(seen), by_id(uri, "y")) == (list(range(100)), {i: 3 * i for i in range(100)})
