"""Passing failures, timeouts, the rate, and what a resumed job asks for."""

import asyncio
import logging
import random
import threading
import time
from collections import Counter

import pyarrow as pa
import pytest

import pennon
from support.rivals import assert_no_orphans, by_id, compact
from support.tables import files_of, judged, numbers

JOB = {"job_id": "job", "transform_version": "1"}


def failing(error, times=1):
    """A transform whose first calls raise, and the sizes of all its batches."""
    sizes = []

    def transform(batch):
        sizes.append(len(batch))
        if len(sizes) <= times:
            error()
        return {"y": batch["id"]}

    return transform, sizes


def lost():
    raise ConnectionResetError("lost")


def wrapped():
    try:
        lost()
    except OSError:
        raise RuntimeError("the service failed")  # noqa: B904


def grouped():
    raise ExceptionGroup("tasks", [KeyError(), TimeoutError()])


def blamed_on_the_row():
    try:
        lost()
    except OSError:
        raise ValueError("a dead link") from None


@pytest.mark.parametrize("error", [lost, wrapped, grouped])
def test_a_passing_failure_is_retried_whole(uri, error, caplog):
    numbers(uri, 20)
    caplog.set_level(logging.INFO, "pennon")
    (transform, sizes), reports = failing(error), []
    result = pennon.add_columns(uri, transform=transform, on_error="skip", progress=reports.append)
    assert (sizes, result.retries, reports[-1].retries, result.rows_failed) == ([20, 20], 1, 1, 0)
    assert "fragment 0, rows 0 to 19: retry 1 in " in caplog.text


def test_an_outage_ends_the_job_and_halves_nothing(uri):
    numbers(uri, 20)
    before, (transform, sizes) = files_of(uri), failing(lost, 100)
    with pytest.raises(ConnectionResetError, match="try 3, the last that retries allows"):
        pennon.add_columns(uri, transform=transform, on_error="skip", retries=2)
    assert (sizes, files_of(uri)) == ([20] * 3, before)


def test_what_the_caller_is_handling_is_no_cause(uri):
    numbers(uri, 1)
    transform, sizes = failing(lambda: 1 / 0)
    try:
        lost()
    except OSError:
        with pytest.raises(ZeroDivisionError):
            pennon.add_columns(uri, transform=transform)
    assert sizes == [1]


@pytest.mark.parametrize(
    ("error", "retry_on", "retried"),
    [
        (blamed_on_the_row, None, False),
        (blamed_on_the_row, ValueError, True),
        (blamed_on_the_row, [KeyError, ValueError], True),
        (blamed_on_the_row, lambda error: "dead" in str(error), True),
        (lost, (ValueError,), False),
        (lost, lambda error: False, False),
    ],
)
def test_retry_on_replaces_the_test(uri, error, retry_on, retried):
    numbers(uri, 2)
    transform, sizes = failing(error)
    pennon.add_columns(uri, transform=transform, on_error="skip", retry_on=retry_on)
    assert sizes == ([2, 2] if retried else [2, 1, 1])


@pytest.mark.parametrize("asynchronous", [False, True])
@pytest.mark.parametrize("hangs", [1, 2])
def test_a_call_that_hangs_is_given_up(uri, asynchronous, hangs):
    numbers(uri, 1)
    calls, release = [], threading.Event()

    def plain(id):
        calls.append(id)
        return -1 if len(calls) <= hangs and release.wait() else len(calls)

    async def waiting(id):
        calls.append(id)
        return await asyncio.Event().wait() if len(calls) <= hangs else len(calls)

    options = {"columns": ["x"], "timeout": 0.5, "retries": 1, "on_error": "skip"}
    options["transform"] = pennon.per_row(waiting if asynchronous else plain)
    if hangs == 2:
        with pytest.raises(pennon.CallTimeoutError, match="within its timeout"):
            pennon.update_columns(uri, **options)
    else:
        assert pennon.update_columns(uri, **options).retries == 1
    release.set()
    assert judged(uri)["x"] == [0 if hangs == 2 else 2]


@pytest.mark.parametrize("concurrency", [1, 20])
def test_the_rate_holds_across_fragments(uri, concurrency):
    numbers(uri, 40, 3)
    began, times = time.monotonic(), []
    transform = pennon.per_row(lambda id: {"y": times.append(time.monotonic()) or id})
    pennon.add_columns(uri, transform=transform, rate_limit=50, concurrency=concurrency)
    assert len(times) == 40
    assert all(at - began >= i / 50 - 0.01 for i, at in enumerate(sorted(times)))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"retries": -1}, "negative"),
        ({"timeout": 0}, "timeout must be positive"),
        ({"rate_limit": float("nan")}, "rate_limit must be positive"),
        ({"retry_on": "OSError"}, "retry_on must be"),
        ({"retry_on": int}, "retry_on must be"),
        ({"concurrency": 1025}, "1 to 1024"),
        ({"prepare_concurrency": 2}, "has a prepare method"),
        ({"transform": {"y": "id"}, "retries": 1}, "not for SQL"),
        ({"transform": {"y": "id"}, "retry_on": OSError}, "does not apply to SQL"),
    ],
)
def test_wrong_options(uri, options, message):
    numbers(uri)
    with pytest.raises(pennon.InvalidInputError, match=message):
        pennon.add_columns(uri, **{"transform": lambda batch: batch, **options})


def test_a_blocked_loop_lets_no_burst_through(uri):
    numbers(uri, 40)
    after_the_block = []

    async def y(id):
        if id == 0:
            time.sleep(0.5)
        after_the_block.append(time.monotonic())
        return id

    pennon.add_columns(uri, transform=pennon.per_row(y), rate_limit=50, concurrency=40)
    assert after_the_block[-1] - after_the_block[0] >= 35 / 50


@pytest.mark.parametrize("compacts", [False, True])
@pytest.mark.parametrize("target", ["update", "nullable", "required", "inferred"])
@pytest.mark.parametrize("options", [{}, {"filter": "id % 3 > 0"}, {"checkpoint_seconds": 0}])
def test_no_answer_is_asked_for_twice_however_often_the_job_stops(
    uri, target, options, compacts, round_
):
    if target == "required" and "filter" in options:
        options = {"concurrency": 100}
    numbers(uri, 150, 60, enable_stable_row_ids=round_ % 2 == 0).delete("id % 11 = 0")
    rng, answered = random.Random(round_), Counter()

    async def negate(id):
        await asyncio.sleep(rng.random() / 200)
        if rng.random() < 0.1:
            raise ConnectionError
        answered[id] += 1
        return {name: -id}

    name = "x" if target == "update" else "y"
    schema = pa.schema([pa.field("y", pa.int64(), target == "nullable")])
    job = {"transform": pennon.per_row(negate), "retries": 0, "batch_size": 10, **JOB, **options}
    job |= {"update": {"columns": ["x"]}, "inferred": {}}.get(target, {"output_schema": schema})
    stops = 0
    result = None
    while not result:
        try:
            result = (pennon.update_columns if target == "update" else pennon.add_columns)(
                uri, **job
            )
        except ConnectionError:
            stops += 1
            if compacts and stops == 2:
                compact(uri)
    live = [i for i in range(150) if i % 11]
    wanted = [i for i in live if i % 3 or "filter" not in options]
    others = {i: 10 * i if target == "update" else None for i in live}
    assert by_id(uri, name) == others | {i: -i for i in wanted}
    assert answered == dict.fromkeys(wanted, 1)
    assert stops > 1
    assert_no_orphans(uri, ["job"])


@pytest.mark.parametrize("between", [lambda uri: None, compact])
def test_a_resumed_job_tries_its_failed_rows_again(uri, between):
    numbers(uri, 100, 50)
    bad, seen = {3, 4, 70}, []

    def y(id):
        seen.append(id)
        if id == 99 and 3 in bad:
            raise KeyboardInterrupt
        return 1 // (id not in bad)

    job = {"transform": pennon.per_row(y), "on_error": "skip", **JOB}
    with pytest.raises(KeyboardInterrupt):
        pennon.add_columns(uri, **job)
    left = set(range(100)) - set(seen) | bad | {99}
    between(uri)
    bad.remove(3)
    seen.clear()
    assert pennon.add_columns(uri, **job).rows_failed == 2
    assert sorted(seen) == sorted(left)
    assert judged(uri)["y"] == [None if i in bad else 1 for i in range(100)]
