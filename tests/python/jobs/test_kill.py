"""Drivers that are killed. Each is a fork of one helper process, which saves importing again."""

import itertools
import json
import os
import random
import shutil
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path

import lance
import pytest

import pennon
from support.rivals import assert_no_orphans, clean_up
from support.tables import files_of, judged, numbers

ROWS = 400


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """Runs a job, and kills it at the given call to the file system, if it gets that far."""
    here, switch = Path(__file__).parent, tmp_path_factory.mktemp("switch") / "switch.so"
    subprocess.run(["cc", "-shared", "-fPIC", "-o", switch, here / "kill_switch.c"], check=True)
    with subprocess.Popen(
        [sys.executable, here / "killed_driver.py"],
        env=os.environ | {"LD_PRELOAD": str(switch)},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    ) as helper:

        def run(uri, job, fatal_call=-1):
            print(json.dumps([str(uri), job, fatal_call]), file=helper.stdin, flush=True)
            return json.loads(helper.stdout.readline())

        yield run
        helper.stdin.close()


def calls_of(run, job, folder, per_fragment=100):
    numbers(folder / "whole", ROWS, per_fragment)
    return run(folder / "whole", job)["calls"]


@pytest.mark.parametrize("job", ["update", "merge", "spilled merge"])
def test_killed_at_up_to_fifty_points_and_resumed(tmp_path, run, job, round_):
    calls = calls_of(run, job, tmp_path)
    rng = random.Random(round_)
    outcomes = Counter()
    for attempt, point in enumerate(rng.sample(range(calls - 5), min(50, calls - 5))):
        uri = tmp_path / str(attempt)
        numbers(uri, ROWS, 100)
        # The number of checkpoints, and so of calls, depends on how the threads interleave.
        while not run(uri, job, point)["killed"]:
            shutil.rmtree(uri)
            numbers(uri, ROWS, 100)
            point -= 1
        committed = lance.dataset(uri).version == 2
        outcomes[committed, any(uri.glob("_pennon/jobs/job/*/attempts/*"))] += 1
        if attempt % 2:
            run(uri, job, rng.randrange(calls - point))
        last = run(uri, job)
        assert (last["version"], lance.dataset(uri).version) == (2, 2)
        assert not (committed and last["rows_computed"])
        assert judged(uri)["x"] == list(range(1, 10 * ROWS, 10))
        assert_no_orphans(uri, ["job"])
    # Some struck while it set out to commit, and some just after it had.
    assert outcomes[False, True] > 0
    assert outcomes[True, True] > 0


def test_killed_at_every_point_of_the_commit(tmp_path, run):
    for point in itertools.count():
        uri = tmp_path / str(point)
        numbers(uri, 20, 20)
        if not run(uri, "update", point)["killed"]:
            break
        recorded = (
            any(uri.glob("_pennon/jobs/job/*/receipts/0/0-*")) or lance.dataset(uri).version == 2
        )
        assert run(uri, "update")["rows_computed"] == (0 if recorded else 20)
        assert (lance.dataset(uri).version, judged(uri)["x"]) == (2, list(range(1, 200, 10)))
        assert_no_orphans(uri, ["job"])
    assert point > 20


def test_a_kill_loses_only_the_unfinished_piece(uri, tmp_path, run):
    numbers(uri, ROWS, ROWS)
    assert run(uri, "update", calls_of(run, "update", tmp_path, ROWS) // 3)["killed"]
    (job,) = pennon.list_jobs(uri)
    assert job.rows_done >= 40  # Two batches. How many more depends on how the threads interleave.
    assert run(uri, "update")["rows_computed"] == ROWS - job.rows_done


@pytest.mark.parametrize("job", ["plain update", "plain merge"])
@pytest.mark.parametrize("later", [False, True])
def test_cleanup_sweeps_what_a_job_without_an_id_left(uri, tmp_path, run, job, later):
    numbers(uri, ROWS, 100)
    before = files_of(uri)
    assert run(uri, job, calls_of(run, job, tmp_path) // 3)["killed"]
    pennon.dataset(uri).cleanup_old_versions()
    assert len(files_of(uri)) > len(before)
    if later:
        for path in uri.rglob("*"):
            os.utime(path, (time.time() - 8 * 86400,) * 2)
        pennon.dataset(uri).cleanup_old_versions()
    else:
        clean_up(uri, pennon)
    assert files_of(uri) == before
