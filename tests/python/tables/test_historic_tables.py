"""Tables that old Lance releases wrote, from `../shared` beside the checkout."""

import shutil

import lance
import pyarrow as pa
import pytest

import pennon
from support.paths import ROOT
from support.tables import assert_same, files_of

TABLES = ROOT.parent / "shared" / "historic-tables"
CURRENT = [
    "0.15.0-early-v2",
    "0.15.0-empty",
    "0.16.0-mislabelled-version",
    "0.18.2-index-without-details",
    "0.20.0-two-indexes",
    "0.27.0-text-index",
    "0.27.1-vector-index",
    "0.36.0-btree-index",
    "1.0.1-reordered-struct",
    "index-without-file-sizes",
]
LEGACY = "legacy-0.7.5-deletions"

pytestmark = pytest.mark.skipif(not TABLES.is_dir(), reason=f"there is no {TABLES}")


def copy_of(name, uri):
    shutil.copytree(TABLES / name, uri, copy_function=shutil.copyfile)
    for directory in [uri, *uri.rglob("*/")]:
        directory.chmod(0o755)


def test_no_table_is_left_out():
    assert {path.name for path in TABLES.iterdir() if path.is_dir()} == {*CURRENT, LEGACY}


@pytest.mark.parametrize("name", CURRENT)
def test_every_version_reads_as_pylance_reads_it(name):
    for version in (each["version"] for each in lance.dataset(TABLES / name).versions()):
        theirs = lance.dataset(TABLES / name, version)
        ours = pennon.dataset(TABLES / name, version=version)
        assert_same(ours.to_table(with_row_id=True), theirs.to_table(with_row_id=True))
        rows = list(range(theirs.count_rows()))[::-3]
        assert_same(ours.take(rows), theirs.take(rows))


@pytest.mark.parametrize("name", CURRENT)
def test_a_copy_takes_a_backfill(uri, name):
    copy_of(name, uri)
    before = lance.dataset(uri).to_table(with_row_address=True)
    indices = [index.name for index in lance.dataset(uri).describe_indices()]
    pennon.add_columns(uri, transform={"added": "CAST(_rowaddr AS STRING)"})
    old = before.drop_columns("_rowaddr")
    if len(old) > 0:
        # The first row takes the values of the last, in every old column.
        pennon.update_columns(
            uri, transform=lambda batch: old[-1:], columns=old.column_names, filter="_rowaddr = 0"
        )
    expected = pa.concat_tables([old[-1:], old[1:]])
    expected = expected.append_column("added", before["_rowaddr"].cast(pa.string()))
    theirs = lance.dataset(uri)
    assert theirs.data_storage_version == "2.0"
    assert [index.name for index in theirs.describe_indices()] == indices
    assert_same(theirs.to_table(), expected)
    assert_same(pennon.dataset(uri).to_table(), expected)
    first = old.schema.field(0)
    if len(old) > 0 and pa.types.is_integer(first.type):
        value = old[0][-1].as_py()
        assert theirs.count_rows(f"{first.name} = {value}") == expected[0].to_pylist().count(value)


def test_the_legacy_format_is_refused_with_the_way_to_migrate(uri):
    copy_of(LEGACY, uri)
    before = files_of(uri)
    with pytest.raises(pennon.UnsupportedError, match=r"format 0\.1.*lance\.write_dataset"):
        pennon.add_columns(uri, transform={"added": "1"})
    assert files_of(uri) == before
