"""What `cleanup_old_versions` removes, and what it never does."""

import os
import time
from datetime import timedelta
from pathlib import Path

import lance
import pyarrow as pa
import pytest

import pennon
from support.blobs import images
from support.tables import append_to_manifest, files_of, judged, numbers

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
        lambda uri: append_to_manifest(uri, b"\x50\x80\x80\x40"),  # An unknown writer flag.
        lambda uri: append_to_manifest(
            uri, b"\x12\x05\x08\x63\xfa\x07\x00"
        ),  # An unknown field in a fragment.
    ],
)
@pytest.mark.unjudged("it damages its table")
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


def test_a_base_inside_the_folder_of_indices_is_left_alone(uri):
    base = lance.DatasetBasePath(str(uri / "_indices" / "hot"), name="hot")
    numbers(uri, initial_bases=[base], target_bases=["hot"])
    pennon.dataset(uri).cleanup_old_versions(NOW, delete_unverified=True)
    assert judged(uri)["id"] == list(range(100))


def refer(uri, *targets, **options):
    """Has pylance write these URIs as the table's external blobs."""
    rows = pa.table({"image": lance.blob_array([str(target) for target in targets])})
    lance.write_dataset(
        rows, uri, mode="overwrite", allow_external_blob_outside_bases=True, **options
    )
    return pennon.dataset(uri)


@pytest.mark.parametrize(
    "name",
    [
        "data/images/a.blob",
        "data/two words%/a.blob",
        "data/a.lance",
        "_deletions/a.bin",
        "_indices/photos/a.jpg",
        "_transactions/a.txn",
        "_versions/.tmp_a",
        "_pennon/leases/a.jpg",
        "_pennon/jobs/photos/a.jpg",
        "_pennon/jobs/photos/cats/a.jpg",
    ],
)
def test_an_external_blob_is_spared_in_any_folder_until_no_version_has_it(uri, name):
    path, litter = plant(uri / name, 8), plant(uri / "data/images/b.blob", 8)
    table = refer(uri, path.as_uri())
    assert table.cleanup_old_versions(NOW).bytes_removed == 5
    assert images(uri) == [b"12345"]
    assert not litter.exists()
    pennon.write_dataset({"id": [1]}, uri, mode="overwrite").cleanup_old_versions(NOW)
    assert not path.exists()


@pytest.mark.parametrize("base", ["..", ".", "data", "data/images"])
def test_an_external_blob_is_spared_through_a_base(uri, base):
    path = plant(uri / "data/images/a.blob", 8)
    bases = [lance.DatasetBasePath(os.path.normpath(uri / base), name="near")]
    table = refer(uri, path.as_uri(), initial_bases=bases)
    assert judged(uri)["image"][0]["blob_id"] > 0
    table.cleanup_old_versions(NOW)
    assert images(uri) == [b"12345"]


@pytest.mark.parametrize("target", [".", "data", "data/images", "data/images/a.blob"])
def test_an_external_blob_is_spared_through_a_symbolic_link(uri, tmp_path, target):
    plant(uri / "data/images/a.blob", 8)
    (tmp_path / "link").symlink_to(uri / target)
    alias = tmp_path / "link" / Path("data/images/a.blob").relative_to(target)
    refer(uri, alias.as_uri()).cleanup_old_versions(NOW)
    assert images(uri) == [b"12345"]


@pytest.mark.parametrize("keeper", ["age", "tag", "branch"])
def test_an_external_blob_of_any_kept_version_is_spared(uri, keeper):
    path = plant(uri / "data/images/a.blob", 8)
    if keeper == "branch":
        pennon.write_dataset({"image": pennon.blob_array([b"inline"])}, uri)
        lance.write_dataset(
            pa.table({"image": lance.blob_array([path.as_uri()])}),
            lance.dataset(uri).create_branch("trial"),
            mode="append",
            allow_external_blob_outside_bases=True,
        )
    else:
        refer(uri, path.as_uri())
    if keeper == "tag":
        lance.dataset(uri).tags.create("keep", 1)
    table = pennon.write_dataset({"id": [1]}, uri, mode="overwrite")
    table.cleanup_old_versions(None if keeper == "age" else NOW, error_if_tagged_old_versions=False)
    version = ("trial", None) if keeper == "branch" else 1
    kept = lance.dataset(uri).checkout_version(version).to_table(blob_handling="all_binary")
    assert kept["image"][-1].as_py() == b"12345"


def test_a_nested_external_blob_is_spared(uri):
    path = plant(uri / "data/images/a.blob", 8)
    frames = pa.StructArray.from_arrays([lance.blob_array([path.as_uri()])], ["image"])
    clips = pa.table({"clip": pa.ListArray.from_arrays([0, 1], frames)})
    lance.write_dataset(clips, uri, allow_external_blob_outside_bases=True)
    pennon.dataset(uri).cleanup_old_versions(NOW)
    assert images(uri, "clip") == [[{"image": b"12345"}]]


def test_files_of_a_removed_version_stay_while_blobs_refer_to_them(uri):
    pennon.write_dataset({"image": pennon.blob_array([bytes(100_000)])}, uri)
    files = [*uri.glob("data/*.lance"), *uri.glob("data/*/*.blob")]
    expected = [path.read_bytes() for path in files]
    assert len(files) == 2
    stats = refer(uri, *map(Path.as_uri, files)).cleanup_old_versions(NOW)
    assert (stats.old_versions, stats.data_files_removed) == (1, 0)
    assert images(uri) == expected


def test_a_blob_that_is_an_old_manifest_stops_the_cleanup(uri):
    numbers(uri)
    (manifest,) = uri.glob("_versions/*.manifest")
    table = refer(uri, manifest.as_uri())
    before = files_of(uri)
    with pytest.raises(pennon.InvalidInputError, match=rf"nothing was removed.*{manifest.name}"):
        table.cleanup_old_versions(NOW)
    assert files_of(uri) == before


def test_nothing_is_removed_if_the_external_blobs_cannot_be_known(uri):
    path = plant(uri / "data/images/a.blob", 8)
    table = refer(uri, path.as_uri())
    next(uri.glob("data/*.lance")).write_bytes(b"damaged")
    with pytest.raises(pennon.CorruptDataError, match=r"nothing was removed.*'image'"):
        table.cleanup_old_versions(NOW)
    assert path.exists()
