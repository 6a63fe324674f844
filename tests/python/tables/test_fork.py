"""What is open when the process forks. Each program runs apart, and kills a child that hangs."""

import subprocess
import sys
import textwrap

import lance.file
import numpy as np
import pytest

import pennon
import pennon.file
from support.tables import numbers

ROWS = 100_000
PRELUDE = """
import os, signal, sys, threading, traceback
import pyarrow as pa, pennon, pennon.file
uri = sys.argv[1]

def in_child(work):
    if (child := os.fork()) == 0:
        signal.alarm(60)
        try:
            work()
        except BaseException:
            traceback.print_exc()
            os._exit(1)
        os._exit(0)
    assert os.waitpid(child, 0)[1] == 0

def refusal(work):
    try:
        work()
    except pennon.InvalidInputError as error:
        return str(error)
"""


def run(program, uri):
    code = PRELUDE + textwrap.dedent(program)
    subprocess.run([sys.executable, "-W", "ignore", "-c", code, uri], check=True, timeout=600)


@pytest.mark.parametrize(
    ("read", "expected"),
    [
        ("table.to_batches(batch_size=1000)", f"range({ROWS})"),
        (
            "table.to_batches(filter='c0 % 3 = 0', offset=3000, limit=20_000)",
            "range(9000, 69_000, 3)",
        ),
        ("pa.RecordBatchReader.from_stream(table.scanner())", f"range({ROWS})"),
        ("file.read_range(5, 90_000, batch_size=1000).to_batches()", "range(5, 90_005)"),
    ],
    ids=["scan", "filtered", "stream", "file"],
)
def test_child_and_parent_both_get_the_rest_of_a_read(uri, read, expected):
    columns = {f"c{i}": np.arange(ROWS) * (1 + 7918 * i) for i in range(16)}
    pennon.write_dataset(columns, uri, max_rows_per_file=2500)
    with pennon.file.LanceFileWriter(uri / "single") as writer:
        writer.write_batch(columns)
    program = f"""
        table, file = pennon.dataset(uri), pennon.file.LanceFileReader(uri + "/single")

        def finish():
            rest = [row for batch in batches for row in batch["c0"].to_pylist()]
            assert first + rest == list({expected})

        for attempt in range(12):
            batches = iter({read})
            first = [row for _ in range(attempt % 3) for row in next(batches)["c0"].to_pylist()]
            in_child(finish)
            in_child(lambda: globals().pop("batches"))
            finish()
    """
    run(program, uri)


def test_a_scan_that_another_thread_is_reading_gives_rows_or_an_error(uri):
    pennon.write_dataset({"s": np.arange(10 * ROWS).astype(str)}, uri)
    program = """
        def finish():
            message = refusal(lambda: list(batches))
            assert message is None or "another thread was reading" in message

        for _ in range(6):
            batches = pennon.dataset(uri).to_batches(filter="regexp_like(s, '^(1|2)+x')")
            thread = threading.Thread(target=list, args=(batches,))
            thread.start()
            in_child(finish)
            thread.join()
    """
    run(program, uri)


def test_a_half_read_blob_goes_on_in_both(uri):
    pennon.write_dataset({"image": pennon.blob_array([bytes(range(256)) * 8000])}, uri)
    program = """
        (file,) = pennon.dataset(uri).take_blobs("image", indices=[0])
        first = file.read(1000)

        def finish():
            assert first + file.read() == bytes(range(256)) * 8000

        in_child(finish)
        finish()
    """
    run(program, uri)


def test_a_child_cannot_write_into_its_parents_file(uri):
    program = """
        writer = pennon.file.LanceFileWriter(uri, data_cache_bytes=1 << 20)
        batch = pa.record_batch({"noise": [os.urandom(1 << 20)]})

        def meddle():
            assert "before a fork" in refusal(lambda: writer.write_batch(batch))
            assert "before a fork" in refusal(writer.close)

        for _ in range(3):
            writer.write_batch(batch)
            in_child(meddle)
        writer.close()
    """
    run(program, uri)
    noise = lance.file.LanceFileReader(str(uri)).read_all().to_table()["noise"]
    assert (len(noise), len(noise.unique())) == (3, 1)


def test_a_fork_while_another_thread_begins_the_first_scan(uri):
    numbers(uri, 5000, 1000)
    program = """
        import threading

        table = pennon.dataset(uri)
        threading.Thread(target=table.to_table).start()
        for _ in range(4):
            in_child(table.to_table)
    """
    run(program, uri)
