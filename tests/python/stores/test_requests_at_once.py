"""Work on many small fragments must not wait for an object store's replies one by one."""

import subprocess
import sys
import threading

import pyarrow as pa
import pytest

import pennon
from support.commits import theirs
from support.http_proxy import Proxy
from support.tables import noise

FRAGMENTS, ROWS = 12, 4
LIVE = [id for id in range(FRAGMENTS * ROWS) if id % ROWS != 3]
ONE_OF_EACH = list(range(1, FRAGMENTS * ROWS, ROWS))


class Gate(Proxy):
    """Holds the chosen requests back until eight of them wait together."""

    def __init__(self, bucket):
        super().__init__(bucket)
        self.chooses = lambda request: False
        self.opened = threading.Event()
        self.waiting = 0

    def answer(self, handler, request):
        if self.chooses(request):
            with self.lock:
                self.waiting += 1
                if self.waiting == 8:
                    self.opened.set()
            if not self.opened.wait(20):
                self.chooses = lambda request: False
        super().answer(handler, request)


@pytest.fixture
def gate(bucket):
    with Gate(bucket) as gate:
        yield gate


def create(bucket, gate, value_bytes=8, **options):
    """Each fragment has a deleted row."""
    rows = FRAGMENTS * ROWS
    data = pa.table({"id": range(rows), "x": [0] * rows, "noise": noise(rows, value_bytes)})
    options |= {"max_rows_per_file": ROWS, "storage_options": bucket.storage_options}
    pennon.write_dataset(data, bucket.uri, **options).delete(f"id % {ROWS} = 3")
    return data.take(LIVE), pennon.dataset(bucket.uri, storage_options=gate.storage_options)


def choose(gate, method, folder):
    gate.chooses = lambda request: request.method == method and f"/{folder}/" in request.path


def stored(bucket):
    return theirs(bucket).to_table().sort_by("id")


@pytest.mark.parametrize(
    "options", [{"on": "id"}, {"on": "id", "job_id": "job"}, {"on": "_rowaddr"}]
)
def test_a_merge(bucket, gate, options):
    _, table = create(bucket, gate)
    source = theirs(bucket).to_table(["id"], with_row_address=True)
    source = pa.table({options["on"]: source[options["on"]], "y": LIVE})
    choose(gate, "PUT", "table.lance/data")
    pennon.merge_columns(table, source, **options)
    assert gate.opened.is_set()
    assert stored(bucket)["y"].to_pylist() == LIVE


def test_a_delete(bucket, gate):
    _, table = create(bucket, gate)
    choose(gate, "PUT", "_deletions")
    table.delete(f"id % {ROWS} = 1")
    assert gate.opened.is_set()
    assert stored(bucket)["id"].to_pylist() == [id for id in LIVE if id not in ONE_OF_EACH]


# Files that one request opens, that are fetched whole, and that are read in parts.
@pytest.mark.parametrize("value_bytes", [8, 100_000, 300_000])
def test_a_compaction(bucket, gate, value_bytes):
    data, table = create(bucket, gate, value_bytes)
    choose(gate, "GET", "data")
    table.optimize.compact_files(materialize_deletions_threshold=0.1)
    assert gate.opened.is_set()
    assert len(theirs(bucket).get_fragments()) == 1
    assert theirs(bucket).to_table() == data


def test_a_compaction_that_cannot_read_a_fragment_leaves_nothing(bucket, gate):
    _, table = create(bucket, gate)
    before = set(bucket.objects())
    refused = theirs(bucket).get_fragments()[7].metadata.files[0].path
    gate.fault = lambda request: 403 if request.path.endswith(refused) else None
    with pytest.raises(pennon.StorageError, match=refused):
        table.optimize.compact_files(materialize_deletions_threshold=0.1)
    assert set(bucket.objects()) == before


def test_moving_rows(bucket, gate):
    data, table = create(bucket, gate, 100_000, enable_stable_row_ids=True)
    originals = {each.metadata.files[0].path for each in theirs(bucket).get_fragments()}
    # The new values are read again when the rows move.
    gate.chooses = lambda request: (
        request.method == "GET"
        and "/data/" in request.path
        and request.path.rpartition("/")[2] not in originals
    )
    table.update_columns({"x": "id"}, filter=f"id % {ROWS} = 1", write_mode="rows")
    assert gate.opened.is_set()
    moved = pa.array([id if id in ONE_OF_EACH else 0 for id in LIVE])
    assert stored(bucket) == data.set_column(1, "x", moved)


@pytest.mark.parametrize(
    "rows",
    [
        {"indices": [LIVE.index(id) for id in ONE_OF_EACH]},
        {"addresses": [fragment << 32 | 1 for fragment in range(FRAGMENTS)]},
        {"ids": ONE_OF_EACH},
    ],
)
def test_a_take_from_fragments_with_deletions(bucket, gate, rows):
    create(bucket, gate, enable_stable_row_ids=True)
    pennon.add_columns(
        bucket.uri,
        transform=lambda batch: {"blob": [b"%d" % id for id in batch["id"].to_pylist()]},
        output_schema=pa.schema([pennon.blob_field("blob")]),
        storage_options=bucket.storage_options,
    )
    table = pennon.dataset(bucket.uri, storage_options=gate.storage_options)
    choose(gate, "GET", "_deletions")
    taken = table.read_blobs("blob", **rows)
    assert gate.opened.is_set()
    assert [int(blob) for _, blob in taken] == ONE_OF_EACH


FEW_DESCRIPTORS = """
import os, resource
import pennon

resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64))
options = {{"max_rows_per_file": 1, "storage_options": {options!r}}}
table = pennon.write_dataset({{"id": range(100)}}, {uri!r}, **options)
table.add_columns({{"y": "id"}})
print(sum(table.to_table()["y"].to_pylist()), len(os.listdir("/proc/self/fd")))
"""


def test_connections_leave_descriptors_for_the_program(bucket):
    program = FEW_DESCRIPTORS.format(uri=bucket.uri, options=bucket.storage_options)
    total, descriptors = map(int, subprocess.check_output([sys.executable, "-c", program]).split())
    assert total == sum(range(100))
    assert descriptors <= 48
