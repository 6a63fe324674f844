"""Merges and jobs in a process whose memory the kernel caps."""

import json
import os
import subprocess
import sys

import lance
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

LIMIT = 32 << 20
# Beside the limit: the source's own batches, threads' stacks, and what the allocator keeps.
SLACK = 54 << 20

CAPPED = """
import json, re, resource, sys
import pyarrow.dataset, pyarrow.parquet
import pennon

cap, calls = json.loads(sys.argv[1])
used = int(re.search(r"VmData:\\s*(\\d+)", open("/proc/self/status").read())[1]) * 1024
resource.setrlimit(resource.RLIMIT_DATA, (used + cap, used + cap))
for name, arguments in calls:
    getattr(pennon, name)(**arguments)
"""


def capped(*calls, limit=LIMIT):
    calls = [(name, {**arguments, "memory_limit": limit}) for name, arguments in calls]
    settings = {
        "ARROW_DEFAULT_MEMORY_POOL": "system",
        "MALLOC_ARENA_MAX": "1",
        "OMP_NUM_THREADS": "2",
    }
    command = ["taskset", "-c", ",".join(map(str, sorted(os.sched_getaffinity(0))[:2]))]
    command += ["prlimit", f"--stack={512 << 10}", sys.executable, "-c", CAPPED]
    given = json.dumps([LIMIT + SLACK, calls], default=str)
    return subprocess.run(
        [*command, given], env=os.environ | settings, capture_output=True, text=True
    )


def merge(uri, source, **more):
    return "merge_columns", {"uri": uri, "source": source, "on": "id", **more}


def vectors(ids):
    values = np.add.outer(ids, np.arange(256)).astype(np.float32)
    return pa.FixedSizeListArray.from_arrays(values.ravel(), 256)


@pytest.mark.parametrize("way", ["at once", "file by file", "from a table"])
def test_a_source_ten_times_the_limit(uri, tmp_path, way):
    rows = 10 * LIMIT // 1024
    table = lance.write_dataset(pa.table({"id": range(rows)}), uri, max_rows_per_file=rows // 2)
    pieces = [
        pa.table({"id": ids, "v": vectors(ids)})
        for ids in np.split(np.random.default_rng(0).permutation(rows), 4)
    ]
    source = tmp_path / "source"
    if way == "from a table":
        lance.write_dataset(pa.concat_tables(pieces), source)
    else:
        source.mkdir()
        for index, piece in enumerate(pieces):
            pq.write_table(
                piece, source / f"{index}.parquet", use_dictionary=False, compression="none"
            )
    calls = [merge(uri, source)]
    if way == "file by file":
        table.add_columns(pieces[0].schema.field("v"))
        calls = [merge(uri, file, overwrite=True) for file in source.iterdir()]
    outcome = capped(*calls)
    assert outcome.returncode == 0, outcome.stderr
    for batch in lance.dataset(uri).to_batches():
        assert batch["v"].flatten().equals(vectors(batch["id"].to_numpy()).flatten())


def test_keys_many_times_the_limit(uri, tmp_path):
    ids = np.random.default_rng(0).permutation(3_000_000)

    def keys(numbers):
        return pa.compute.utf8_lpad(pa.array(numbers).cast(pa.string()), 40, "k")

    lance.write_dataset(
        pa.table({"id": keys(np.arange(len(ids)))}), uri, max_rows_per_file=len(ids)
    )
    lance.write_dataset(pa.table({"id": keys(ids), "y": ids}), tmp_path / "source")
    call = merge(uri, tmp_path / "source")
    # The cap is real: the same call fails if it may use more.
    assert capped(call, limit=1 << 30).returncode != 0
    outcome = capped(call)
    assert outcome.returncode == 0, outcome.stderr
    assert np.array_equal(lance.dataset(uri).to_table(["y"])["y"], np.arange(len(ids)))


def test_a_resumable_job_on_a_fragment_ten_times_the_limit(uri):
    ids = np.arange(10 * LIMIT // 1024)
    lance.write_dataset(pa.table({"id": ids, "v": vectors(ids)}), uri)
    arguments = {"uri": uri, "transform": {"w": "v"}, "job_id": "copy", "checkpoint_seconds": 0.05}
    outcome = capped(("add_columns", arguments))
    assert outcome.returncode == 0, outcome.stderr
    assert all(batch["w"].equals(batch["v"]) for batch in lance.dataset(uri).to_batches())
