"""Limits, retries, progress and previews on a cluster."""

import asyncio
import itertools
import time

import pyarrow as pa
import pytest

import pennon
import pennon.ray as lr
from on_ray.witness import orphans, wait_until
from support.tables import judged, numbers

Y = pa.schema({"y": pa.int64()})


def test_the_rate_is_the_whole_jobs(uri, log):
    numbers(uri, 60, 4)
    transform = pennon.per_row(lambda id: log.note("call") or id)
    lr.add_columns(uri, transform=transform, output_schema=Y, rate_limit=20)
    assert judged(uri)["y"] == list(range(60))
    assert len(set(log.values("call", "pid"))) > 1
    times = sorted(log.values("call", "time"))
    assert times[-1] - times[0] >= 57 / 20


def test_concurrency_counts_the_calls_of_all_workers_and_the_last_task_gets_all(uri, log):
    numbers(uri, 2, 1)
    pennon.write_dataset({"id": range(2, 42), "x": [0] * 40, "text": [""] * 40}, uri, mode="append")

    class Model:
        def __init__(self):
            self.running, self.full = 0, asyncio.Event()

        async def __call__(self, id):
            log.note("step", change=1)
            self.running += 1
            if self.running == 12:
                self.full.set()
            if id >= 2:
                await self.full.wait()
            self.running -= 1
            log.note("step", change=-1)
            return id

    lr.add_columns(
        uri, transform=pennon.per_row(Model), output_schema=Y, concurrency=12, timeout=120
    )
    assert judged(uri)["y"] == list(range(42))
    assert max(itertools.accumulate(log.values("step", "change"))) == 12


def test_progress_moves_during_a_task(uri, tmp_path):
    numbers(uri, 10)
    heard = tmp_path / "heard"

    def y(id, tries=itertools.count()):  # noqa: B008
        if next(tries) == 0:
            raise ConnectionError
        if id == 9:
            wait_until(heard.exists)
        return id // (id != 3)

    def progress(now):
        if (now.rows_updated, now.rows_failed, now.retries, now.fragments_done) == (8, 1, 1, 0):
            heard.touch()

    options = {"read_columns": ["id"], "output_schema": Y, "concurrency": 2, "on_error": "skip"}
    result = lr.add_columns(uri, transform=pennon.per_row(y), progress=progress, **options)
    assert (result.rows_updated, result.rows_failed, result.retries) == (9, 1, 1)


def test_an_outage_keeps_every_answer(uri, log, tmp_path):
    numbers(uri, 90, 30)
    up = tmp_path / "up"

    class Model:
        def prepare(self, id):
            return id

        async def __call__(self, id):
            await asyncio.sleep(0.01)
            if id in (10, 45) and not up.exists():
                raise ConnectionError("down")
            log.note("call", ids=[id])
            return id

    job = {"job_id": "job", "transform_version": "1", "retries": 1, "on_error": "skip"}
    job["rows_per_task"] = 17
    with pytest.raises(ConnectionError, match="down"):
        lr.add_columns(uri, transform=pennon.per_row(Model), output_schema=Y, **job)
    up.touch()
    lr.add_columns(uri, transform=pennon.per_row(Model), output_schema=Y, **job)
    assert judged(uri)["y"] == log.ids() == list(range(90))
    assert not orphans(uri)


def test_a_failed_job_waits_for_a_long_call_of_another_task(uri, log, tmp_path):
    numbers(uri, 2, 1)
    up = tmp_path / "up"

    def y(batch):
        (id,) = batch["id"].to_pylist()
        if id == 0 and not up.exists():
            wait_until(lambda: log.ids() == [1])
            raise ConnectionError("down")
        log.note("call", ids=[id])
        time.sleep(0 if up.exists() else 8)  # Longer than other tasks are given to stop.
        return {"y": [id]}

    job = {"job_id": "job", "transform_version": "1", "retries": 0, "output_schema": Y}
    with pytest.raises(ConnectionError, match="down"):
        lr.add_columns(uri, transform=y, **job)
    up.touch()
    lr.add_columns(uri, transform=y, **job)
    assert judged(uri)["y"] == log.ids() == [0, 1]


@pytest.mark.parametrize("per_fragment", [30, 300])
def test_a_broken_transform_ends_the_job(uri, per_fragment):
    numbers(uri, 600, per_fragment)
    with pytest.raises(pennon.InvalidInputError, match="every row of the first"):
        lr.update_columns(uri, transform=lambda batch: 1 / 0, columns=["x"], on_error="skip")


def test_a_fragment_of_bad_rows_does_not(uri):
    numbers(uri, 300, 150)
    transform = pennon.per_row(lambda id: id // (id < 150))
    options = {"columns": ["x"], "on_error": "skip", "concurrency": 1}
    assert lr.update_columns(uri, transform=transform, **options).rows_failed == 150


def test_a_preview_runs_on_a_worker_with_its_resources(uri, log):
    numbers(uri)
    transform = pennon.per_row(lambda id: log.note("call") or id)
    options = {"columns": ["x"], "n": 2, "ray_remote_args": {"num_gpus": 1}}
    shown = lr.preview(pennon.dataset(uri), transform=transform, **options)
    assert shown.to_pydict() == {"id": [0, 1], "x": [0, 1], "x (old)": [0, 10]}
    assert all(log.values("call", "gpus"))
