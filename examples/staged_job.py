"""Adds a column on a plain process pool, with work that is not cut along the table's fragments.

Usage: python examples/staged_job.py [FOLDER]

Each worker takes one user's events, wherever they lie, and ranks them. They share only the
table's folder, so they could as well be machines.
"""

import multiprocessing
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

import pennon

ROWS = 200_000
USERS = 8


def rank_events(job: pennon.StagedJob, uri: Path, user: int) -> bytes:
    table = pennon.dataset(uri, job.read_version)
    events = table.to_table(["_rowaddr", "amount"], filter=f"user_id = {user}")
    ranks = pc.rank(events["amount"], sort_keys="descending")
    return job.write({"_rowaddr": events["_rowaddr"], "rank": ranks})


def run(task: pennon.AlignmentTask) -> bytes:
    return task.run()


def main(folder: Path) -> None:
    uri = folder / "events.lance"
    rng = np.random.default_rng(0)
    events = {"user_id": rng.integers(USERS, size=ROWS), "amount": rng.random(ROWS)}
    pennon.write_dataset(events, uri, max_rows_per_file=ROWS // 5)

    schema = pa.schema([("rank", pa.int32())])
    with (
        pennon.StagedJob.create(uri, schema, on="_rowaddr") as job,
        ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool,
    ):
        parts = pool.map(partial(rank_events, job, uri), range(USERS))
        plan = job.plan_alignment(parts, map=pool.map)
        result = plan.commit(pool.map(run, plan.tasks))

    print(f"Version {result.version}: {result.rows_updated:,} rows in {len(plan.tasks)} fragments.")
    print("Each user's largest amount:")
    for row in pennon.dataset(uri).to_table(filter="rank = 1").sort_by("user_id").to_pylist():
        print(f"  user {row['user_id']}: {row['amount']:.6f}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1] if len(sys.argv) > 1 else scratch))
