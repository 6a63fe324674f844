"""Async transforms, and how many calls are in flight."""

import asyncio
import functools
import os
import threading

import pyarrow as pa
import pyarrow.compute as pc
import pytest

import pennon
from support.tables import judged, numbers


async def double(batch, factor=2):
    await asyncio.sleep(0)
    return {"y": pc.multiply(batch["id"], factor)}


class Doubler:
    def __init__(self):
        self.loop = asyncio.get_running_loop()

    async def __call__(self, batch):
        assert asyncio.get_running_loop() is self.loop
        return await double(batch)


class Instance:
    async def __call__(self, batch):
        return await double(batch)


FORMS = {
    "function": double,
    "class": Doubler,
    "object": Instance(),
    "partial": functools.partial(double, factor=2),
    "declared": pennon.batch_udf(pa.schema({"y": pa.int64()}))(double),
    "plain around async": lambda batch: double(batch),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("in_a_loop", [False, True])
def test_every_form_runs(uri, form, in_a_loop):
    numbers(uri)

    def job():
        pennon.add_columns(uri, transform=FORMS[form], batch_size=7, job_id="job")

    async def cell():
        job()

    if in_a_loop:
        asyncio.run(cell())
    else:
        job()
    assert judged(uri)["y"] == list(range(0, 200, 2))


@pytest.mark.parametrize("per_fragment", [1, 40, 600])
@pytest.mark.parametrize("per_row", [False, True])
def test_hundreds_of_calls_take_few_threads_however_the_rows_are_spread(uri, per_fragment, per_row):
    numbers(uri, 600, per_fragment)
    full, now, peak, threads = asyncio.Event(), 0, 0, []
    before = len(os.listdir("/proc/self/task"))

    async def wait(value):
        nonlocal now, peak
        now += 1
        peak = max(peak, now)
        if now == 300:
            threads.append(len(os.listdir("/proc/self/task")))
            full.set()
        await full.wait()
        now -= 1
        return {"x": value}

    async def of_batch(batch):
        return await wait(batch["id"])

    async def of_row(id):
        return await wait(id)

    options = {"transform": pennon.per_row(of_row)} if per_row else {"transform": of_batch}
    pennon.update_columns(
        uri, columns=["x"], concurrency=300, batch_size=1 + 9 * per_row, timeout=60, **options
    )
    assert judged(uri)["x"] == list(range(600))
    assert peak == 300
    assert threads[0] < before + 100


@pytest.mark.parametrize("per_fragment", [1, 200])
def test_threads_are_all_used_however_the_rows_are_spread(uri, per_fragment):
    numbers(uri, 192, per_fragment)
    together = threading.Barrier(32, timeout=60)

    def wait(batch):
        together.wait()
        return {"x": batch["id"]}

    pennon.update_columns(uri, transform=wait, columns=["x"], batch_size=1, concurrency=32)
    assert judged(uri)["x"] == list(range(192))


@pytest.mark.parametrize("per_fragment", [25, 300])
def test_a_slow_call_holds_up_no_other(uri, per_fragment):
    numbers(uri, 300, per_fragment)
    seen, all_seen = set(), threading.Event()

    def copy(id):
        seen.add(id)
        if len(seen) == 300:
            all_seen.set()
        assert id not in (0, 30, 60) or all_seen.wait(60)
        return id

    pennon.update_columns(uri, transform=pennon.per_row(copy), columns=["x"], concurrency=4)
    assert judged(uri)["x"] == list(range(300))


@pytest.mark.parametrize("job", [{}, {"job_id": "job", "transform_version": "1"}])
def test_answers_behind_a_slow_call_stay_within_the_memory_limit(uri, job):
    numbers(uri, 100, 100)
    seen, all_seen, seen_meanwhile = set(), asyncio.Event(), []

    async def wide(id):
        seen.add(id)
        if len(seen) == 100:
            all_seen.set()
        if id == 0:
            await asyncio.wait([asyncio.create_task(all_seen.wait())], timeout=60 if job else 1.5)
            seen_meanwhile.append(len(seen))
        return str(id) * 100_000

    options = {"memory_limit": 16 << 20, "concurrency": 2, "batch_size": 2, "columns": ["text"]}
    pennon.update_columns(uri, transform=pennon.per_row(wide), **options, **job)
    assert judged(uri)["text"] == [str(i) * 100_000 for i in range(100)]
    # With a checkpoint they are put there, and the job goes on.
    assert seen_meanwhile == [100] if job else seen_meanwhile[0] < 60


def test_a_failure_cancels_the_other_calls(uri):
    numbers(uri, 2)
    started, cancelled = asyncio.Event(), threading.Event()

    async def y(id):
        if id == 1:
            await started.wait()
            raise KeyError("no luck")
        started.set()
        try:
            await asyncio.Event().wait()
        finally:
            cancelled.set()

    with pytest.raises(KeyError, match="no luck"):
        pennon.add_columns(uri, transform=pennon.per_row(y))
    assert cancelled.wait(60)


@pytest.mark.parametrize("error", [SystemExit, KeyboardInterrupt, asyncio.CancelledError])
def test_no_exception_ends_the_loop(uri, error):
    numbers(uri)

    async def fail(batch):
        raise error

    with pytest.raises(error):
        pennon.add_columns(uri, transform=fail, on_error="skip")
    assert pennon.add_columns(uri, transform=double).rows_updated == 100


def test_a_call_that_blocks_the_loop_spoils_no_later_job(uri):
    numbers(uri)
    release = threading.Event()

    async def block(batch):
        release.wait()

    with pytest.raises(pennon.CallTimeoutError):
        pennon.add_columns(uri, transform=block, timeout=0.2, retries=0)
    assert pennon.add_columns(uri, transform=double, timeout=60, retries=0).rows_updated == 100
    release.set()


def test_a_job_inside_an_async_transform_is_refused(uri):
    numbers(uri)

    async def nested(batch):
        return pennon.preview(uri, transform=double)

    with pytest.raises(pennon.InvalidInputError, match="cannot run a job with another"):
        pennon.add_columns(uri, transform=nested)
