"""Tables of very many fragments. The 100,000 of the fixture all name one file."""

import lance
import numpy as np
import pyarrow as pa
import pytest

import pennon
from support.memory_growth import within

FRAGMENTS = 100_000

pytestmark = pytest.mark.unjudged("pylance takes minutes to scan so many fragments")


@pytest.fixture
def table(uri):
    first = lance.write_dataset(pa.table({"x": [1]}), uri)
    copies = [first.get_fragments()[0].metadata] * (FRAGMENTS - 1)
    return lance.LanceDataset.commit(uri, lance.LanceOperation.Append(copies), read_version=1)


def sizes(uri):
    """Of the newest manifest and of its transaction."""
    newest = max((uri / "_transactions").iterdir(), key=lambda path: int(path.name.split("-")[0]))
    return min((uri / "_versions").glob("*.manifest")).stat().st_size, newest.stat().st_size


def test_a_transaction_follows_the_fragments_that_change(uri, table):
    addresses = [fragment << 32 for fragment in range(0, FRAGMENTS, FRAGMENTS // 10)]
    pennon.merge_columns(uri, {"_rowaddr": addresses, "x": [2] * 10}, on="_rowaddr", overwrite=True)
    assert sizes(uri)[1] < 2000
    assert lance.dataset(uri).take([9999, 10_000])["x"].to_pylist() == [1, 2]


def test_a_very_large_transaction_is_not_inlined(uri, table):
    field = pa.field("y", pa.int64(), metadata={"note": "n" * (15 << 20)})
    pennon.dataset(uri).add_columns(field)
    manifest, transaction = sizes(uri)
    assert 20 << 20 < transaction < manifest < 1.1 * transaction
    judge = lance.dataset(uri)
    assert isinstance(judge.read_transaction(judge.version).operation, lance.LanceOperation.Merge)


def test_a_scan_does_not_grow_with_the_small_files_that_it_has_read(uri):
    ids = np.arange(200_000)
    vectors = pa.FixedSizeListArray.from_arrays(np.ones(256 * len(ids), np.float32), 256)
    rows = pa.table({"id": ids, "label": ids % 7, "vector": vectors})
    lance.write_dataset(rows, uri, max_rows_per_file=100)
    scan = "sum(map(len, pennon.dataset(uri).to_batches()))"
    assert within(rows.nbytes // 3, uri, scan) == len(rows)
