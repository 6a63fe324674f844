"""Eight processes, half of them pylance, commit 400 times to one table; and threads write many."""

import multiprocessing
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor

import lance
import pyarrow as pa

import pennon
from support.buckets import on_every_store

WRITERS, COMMITS = 8, 50


def write(number, uri, storage, start):
    """Appends rows, deletes some of its own and counts in a row of its own. Returns what stands."""
    ours = number % 2 == 0
    engine = pennon if ours else lance
    alive, count, done = [], 0, 0
    start.wait()
    while done < COMMITS:
        try:
            if done % 5 == 3:
                engine.dataset(uri, **storage).delete(f"id = {alive[0]}")
                alive.pop(0)
            elif done % 5 == 4:
                change, own = {"n": "n + 1"}, f"id = {number}"
                if ours:
                    pennon.update_columns(uri, transform=change, filter=own, **storage)
                else:
                    lance.dataset(uri, **storage).update(change, own)
                count += 1
            else:
                new = 1000 * (number + 1) + done
                engine.write_dataset(
                    pa.table({"id": [new], "n": [0]}), uri, mode="append", **storage
                )
                alive.append(new)
            done += 1
        except OSError as error:  # A commit that is refused is not acknowledged.
            if not any(word in str(error).lower() for word in ("conflict", "concurrent")):
                raise
    return {number: count} | dict.fromkeys(alive, 0)


def test_nothing_acknowledged_is_lost_on_disk(uri):
    assert_nothing_acknowledged_is_lost(uri, {})


@on_every_store
def test_nothing_acknowledged_is_lost_in_a_bucket(bucket):
    assert_nothing_acknowledged_is_lost(bucket.uri, {"storage_options": bucket.storage_options})


def assert_nothing_acknowledged_is_lost(uri, storage):
    pennon.write_dataset({"id": range(WRITERS), "n": [0] * WRITERS}, uri, **storage)

    context = multiprocessing.get_context("spawn")
    with context.Manager() as manager, ProcessPoolExecutor(WRITERS, context) as pool:
        start = manager.Barrier(WRITERS, timeout=300)
        writers = [pool.submit(write, number, uri, storage, start) for number in range(WRITERS)]
        expected = sorted(row for writer in writers for row in writer.result().items())

    for engine in (lance, pennon):
        table = engine.dataset(uri, **storage)
        assert table.version == 1 + WRITERS * COMMITS
        assert sorted(zip(*table.to_table().to_pydict().values(), strict=True)) == expected


MANY_SMALL_FILES = """
import resource, sys
from concurrent.futures import ThreadPoolExecutor
import pennon

def write(name):
    uri = f"{sys.argv[1]}/{name}"
    pennon.write_dataset({"x": range(100)}, uri, max_rows_per_file=1)
    return pennon.update_columns(uri, transform={"x": "x + 1"}).rows_updated

resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64))
print(sum(ThreadPoolExecutor(3).map(write, "abc")))
"""


def test_writers_of_small_files_keep_few_of_them_open(tmp_path):
    assert subprocess.check_output([sys.executable, "-c", MANY_SMALL_FILES, tmp_path]) == b"300\n"
