"""Drivers that are killed. Each is a fork of one helper process, which saves importing again."""

import json
import os
import random
import subprocess
import sys
import time
from pathlib import Path

import lance
import pytest

import pennon
from rivals import assert_no_orphans, clean_up
from support import files_of, judged, numbers

ROWS = 400


@pytest.fixture(scope="module")
def run():
    """Runs a job and kills it at the given change to the table's files, if it gets that far."""
    script = Path(__file__).with_name("killed_driver.py")
    with subprocess.Popen(
        [sys.executable, script], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as helper:

        def run(uri, job, at=None, after=None):
            print(json.dumps([str(uri), job, at, after]), file=helper.stdin, flush=True)
            return json.loads(helper.stdout.readline())

        yield run
        helper.stdin.close()


@pytest.mark.parametrize("job", ["update", "merge"])
def test_killed_at_random_points_and_resumed(tmp_path, run, job, round_):
    numbers(tmp_path / "whole", ROWS, 100)
    changes = run(tmp_path / "whole", job)["changes"]
    rng = random.Random(round_)
    kills = around_the_commit = 0
    for attempt in range(500):
        uri = tmp_path / str(attempt)
        numbers(uri, ROWS, 100)
        # The second kill strikes a run that has resumed. A third of all come near the commit.
        for _ in range(2):
            near = rng.random() < 1 / 3
            report = run(
                uri, job, rng.randrange(16 if near else changes), "attempts" if near else None
            )
            kills += report["killed"]
            around_the_commit += report["killed"] and near
        committed = lance.dataset(uri).version == 2
        last = run(uri, job)
        assert (last["killed"], last["version"], lance.dataset(uri).version) == (False, 2, 2)
        assert not (committed and last["rows_computed"])
        assert judged(uri)["x"] == list(range(1, 10 * ROWS, 10))
        assert_no_orphans(uri, ["job"])
        if kills >= (50 if job == "update" else 20):
            break
    assert kills >= 20
    assert around_the_commit >= 3


def test_a_kill_loses_little_work(uri, run):
    numbers(uri, ROWS, ROWS)
    assert run(uri, "update", 0, "receipts/0/240-")["killed"]
    assert run(uri, "update")["rows_computed"] <= ROWS - 260


@pytest.mark.parametrize("job", ["plain update", "plain merge"])
@pytest.mark.parametrize("later", [False, True])
def test_cleanup_sweeps_what_a_job_without_an_id_left(uri, run, job, later):
    numbers(uri, ROWS, 100)
    before = files_of(uri)
    assert run(uri, job, 1, ".lance")["killed"]
    pennon.dataset(uri).cleanup_old_versions()
    assert len(files_of(uri)) > len(before)
    if later:
        for path in uri.rglob("*"):
            os.utime(path, (time.time() - 8 * 86400,) * 2)
        pennon.dataset(uri).cleanup_old_versions()
    else:
        clean_up(uri, pennon)
    assert files_of(uri) == before
