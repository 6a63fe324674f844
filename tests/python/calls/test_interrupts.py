"""Ctrl-C and a kill, in a process whose call hangs."""

import signal
import subprocess
import sys
import time

import pytest

import pennon
from pennon._calls.callee import Instance
from support.tables import judged, numbers

DRIVER = """
import asyncio, ctypes, os, sys, threading
import pennon

def plain(id):
    if id == 5:
        print("hanging", flush=True)
        threading.Event().wait()
    return id

def native(id):
    if id == 5:
        print("hanging", flush=True)
        while True:
            try:
                ctypes.CDLL(None).pause()
            except KeyboardInterrupt:
                print("The job is stopping", file=sys.stderr, flush=True)
    return id

async def waiting(id):
    if id == 5:
        print("hanging", flush=True)
        await asyncio.Event().wait()
    return id

pennon.update_columns(
    sys.argv[1], transform=pennon.per_row(globals()[sys.argv[2]]), columns=["x"], job_id="job",
    transform_version="1", concurrency=int(sys.argv[3]), checkpoint_seconds=0.1,
)
"""


def hanging_job(uri, function, concurrency, rows):
    """Returns once the job has recorded that many rows."""
    command = [sys.executable, "-c", DRIVER, uri, function, str(concurrency)]
    process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
    assert process.stdout.readline() == "hanging\n"
    while pennon.list_jobs(uri)[0].rows_done < rows:
        assert process.poll() is None
        time.sleep(0.05)
    return process


def assert_resumes_with(uri, wanted):
    assert judged(uri)["x"] == list(range(0, 200, 10))
    seen = []
    transform = pennon.per_row(lambda id: seen.append(id) or id)
    pennon.update_columns(
        uri, transform=transform, columns=["x"], job_id="job", transform_version="1"
    )
    assert (seen, judged(uri)["x"]) == (wanted, list(range(20)))


@pytest.mark.parametrize(("function", "concurrency"), [("plain", 2), ("waiting", 2), ("native", 1)])
def test_a_second_interrupt_ends_the_job(uri, function, concurrency):
    numbers(uri, 20)
    with hanging_job(uri, function, concurrency, 19 if concurrency > 1 else 5) as process:
        process.send_signal(signal.SIGINT)
        assert "The job is stopping" in process.stderr.readline()
        time.sleep(0.2)  # Two signals at once count as one.
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == -signal.SIGINT
    assert_resumes_with(uri, [5] if concurrency > 1 else list(range(5, 20)))


def test_a_kill_loses_no_answer_that_waited_behind_a_call(uri):
    numbers(uri, 20)
    with hanging_job(uri, "waiting", 4, 19) as process:
        process.kill()
    assert_resumes_with(uri, [5])


@pytest.mark.parametrize("error", [KeyboardInterrupt, SystemExit])
@pytest.mark.parametrize("on_error", ["fail", "skip"])
def test_a_signal_just_after_an_answer_stops_the_job(uri, monkeypatch, error, on_error):
    numbers(uri)
    answer = Instance._answer

    def answer_and_be_interrupted(*arguments):
        answer(*arguments)
        raise error

    monkeypatch.setattr(Instance, "_answer", answer_and_be_interrupted)
    with pytest.raises(error):
        pennon.add_columns(uri, transform=lambda batch: {"y": batch["x"]}, on_error=on_error)
    assert "y" not in judged(uri)
