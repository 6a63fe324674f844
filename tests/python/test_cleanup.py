"""What `cleanup_old_versions` removes, and what it never does."""

import os
import time
from datetime import timedelta

import lance
import pyarrow as pa
import pytest

import pennon
from support import append_to_manifest, files_of, judged, numbers

NOW = timedelta(0)


@pytest.fixture
def table(uri):
    """Five versions, of which the last shares no data file with the first."""
    theirs = numbers(uri)
    theirs.create_scalar_index("x", "BTREE")
    theirs.delete("id = 1")
    pennon.update_columns(uri, transform={"x": "1"})
    return pennon.write_dataset({"id": [1, 2]}, uri, mode="overwrite")


def plant(path, days):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(b"12345")
    os.utime(path, (time.time() - days * 86_400,) * 2)
    return path


def versions(uri):
    return [each["version"] for each in lance.dataset(uri).versions()]


def test_it_removes_what_only_old_versions_name(uri, table):
    before = files_of(uri)
    assert table.cleanup_old_versions().old_versions == 0
    planned = table.cleanup_old_versions(NOW, dry_run=True)
    assert files_of(uri) == before

    stats = table.cleanup_old_versions(NOW)
    after = files_of(uri)
    assert stats == planned
    assert stats.bytes_removed == sum(before.values()) - sum(after.values())
    assert (
        stats.old_versions,
        stats.data_files_removed,
        stats.deletion_files_removed,
        stats.transaction_files_removed,
    ) == (4, 8, 1, 4)
    assert stats.index_files_removed > 0
    assert sorted(name.split("/")[0] for name in after if "/" in name) == [
        "_transactions",
        "_versions",
        "_versions",
        "data",
    ]
    assert judged(uri) == {"id": [1, 2]}


def test_retained_and_tagged_versions_stay_whole(uri, table):
    expected = {version: lance.dataset(uri, version).to_table() for version in (2, 4, 5)}
    lance.dataset(uri).tags.create("keep", 2)
    before = files_of(uri)
    with pytest.raises(pennon.InvalidInputError, match=r"nothing was removed.*'keep'"):
        table.cleanup_old_versions(retain_versions=2)
    assert files_of(uri) == before
    table.cleanup_old_versions(retain_versions=2, error_if_tagged_old_versions=False)
    assert {
        version: lance.dataset(uri, version).to_table() for version in versions(uri)
    } == expected
    assert lance.dataset(uri, 2).count_rows("x = 50") == 1


def test_a_branch_keeps_its_files(uri):
    theirs = numbers(uri)
    theirs.delete("id = 1")
    branch = theirs.create_branch("team/trial")
    branch.insert(pa.table({"id": [100]}))
    expected = branch.to_table()
    ours = pennon.write_dataset({"id": [1]}, uri, mode="overwrite")
    assert ours.cleanup_old_versions(NOW, delete_unverified=True).old_versions == 1
    assert lance.dataset(uri).checkout_version(("team/trial", None)).to_table() == expected


def test_unnamed_files_go_after_a_week_and_foreign_ones_never(uri, table):
    old = [
        plant(uri / name, 8)
        for name in ("data/a.lance", "data/a/1.blob", "_versions/.tmp_a", "_transactions/a.txn")
    ]
    young = plant(uri / "data/b.lance", 6)
    foreign = [
        plant(uri / name, 99)
        for name in ("data/notes.txt", "README", "_pennon/job/a.lance", "data_2/a.lance")
    ]
    table.cleanup_old_versions()
    assert not any(path.exists() for path in [*old, uri / "data/a"])
    assert young.exists()
    table.cleanup_old_versions(delete_unverified=True)
    assert not young.exists()
    assert all(path.exists() for path in foreign)


def test_a_running_job_keeps_its_inputs_its_outputs_and_the_log(uri):
    numbers(uri).delete("id = 99")
    seen = []

    def transform(batch):
        seen.extend(batch["id"].to_pylist())
        if len(seen) == 60:
            other = pennon.write_dataset({"id": [100]}, uri, mode="append")
            other.delete("id >= 75 AND id < 100")
            stats = other.cleanup_old_versions(NOW, delete_unverified=True)
            assert (stats.old_versions, stats.data_files_removed) == (1, 0)
        return {"y": batch["id"]}

    result = pennon.add_columns(uri, transform=transform, batch_size=5)
    assert (len(seen), result.rows_pending) == (99, 1)
    assert judged(uri)["y"] == [*range(75), None]


def test_the_lease_of_a_killed_job_expires(uri, table):
    lease = plant(uri / f"_pennon/leases/v1-2-{int(time.time())}-abc", 0)
    table.cleanup_old_versions(NOW)
    assert versions(uri) == [2, 3, 4, 5]
    plant(lease, 1)
    table.cleanup_old_versions(NOW)
    assert versions(uri) == [5]
    assert not lease.exists()


@pytest.mark.parametrize(
    "confuse",
    [
        lambda uri: plant(uri / "_refs/tags/odd.json", 0),
        lambda uri: plant(uri / "_refs/branches/odd.json", 0),
        lambda uri: plant(uri / "_versions/d9223372036854775809.manifest", 0),
        lambda uri: plant(uri / "_pennon/leases/v2-1-1-a", 0),
        lambda uri: max((uri / "_versions").glob("*.manifest")).write_bytes(b"damaged"),
        lambda uri: append_to_manifest(uri, b"\x50\x80\x80\x04"),  # An unknown writer flag.
        lambda uri: append_to_manifest(
            uri, b"\x12\x05\x08\x63\xfa\x07\x00"
        ),  # An unknown field in a fragment.
    ],
)
def test_it_removes_nothing_where_it_does_not_understand(uri, table, confuse):
    confuse(uri)
    before = files_of(uri)
    with pytest.raises(pennon.PennonError, match="nothing was removed"):
        table.cleanup_old_versions(NOW, delete_unverified=True)
    assert files_of(uri) == before


def test_a_base_inside_the_data_folder_is_left_alone(uri):
    base = lance.DatasetBasePath(str(uri / "data" / "hot"), name="hot")
    numbers(uri, initial_bases=[base], target_bases=["hot"])
    pennon.dataset(uri).cleanup_old_versions(NOW, delete_unverified=True)
    assert judged(uri)["id"] == list(range(100))
