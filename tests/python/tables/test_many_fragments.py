"""A table of 100,000 fragments, which all name one file."""

import lance
import pyarrow as pa
import pytest

import pennon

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
