"""Tables that one of Lance's settings has changed: they are read, backfilled and maintained."""

import os
import struct
import time
from datetime import timedelta

import lance
import lance.file
import pyarrow as pa
import pyarrow.compute as pc
import pytest

import pennon
import pennon.file
from support.blobs import content, field, images
from support.histories import FEATURES
from support.rivals import by_id
from support.tables import append_to_manifest, files_of, fragment_files, judged, numbers

NOW = timedelta(0)
LINEAGE = ["id", "_rowid", "_row_created_at_version", "_row_last_updated_at_version"]
SPILLED, MANAGED, SEEDS, INLINE = 1 << 11, 1 << 14, 1 << 16, 1 << 19


def varint(number):
    return bytes([number & 127 | 128]) + varint(number >> 7) if number > 127 else bytes([number])


def has_flag(uri, flag):
    """Whether the newest manifest sets it, which it must do for readers and writers alike."""
    data = min((uri / "_versions").glob("*.manifest")).read_bytes()
    rest = iter(data[struct.unpack("<q", data[-16:-8])[0] + 4 : -16])

    def number(first):
        return first & 127 | (number(next(rest)) << 7 if first > 127 else 0)

    values = {}
    for first in rest:
        tag, value = number(first), number(next(rest))
        values[tag >> 3] = [next(rest) for _ in range(value)] if tag & 7 == 2 else value
    assert values.get(9, 0) & flag == values.get(10, 0) & flag
    return bool(values.get(9, 0) & flag)


def test_inline_deletions(uri):
    theirs = numbers(uri)
    theirs.update_config(FEATURES["inline deletions"])
    theirs.delete("id IN (3, 30)")
    assert not (uri / "_deletions").exists()
    table = pennon.dataset(uri)
    assert table.add_columns({"y": "x + 1"}).rows_updated == 98
    table.delete("id = 4")
    assert has_flag(uri, INLINE)
    table.update({"x": "0"}, "id = 31", write_mode="rows")
    assert not has_flag(uri, INLINE)
    table.cleanup_old_versions(NOW, delete_unverified=True)
    assert by_id(uri, "y") == {id: 10 * id + 1 for id in range(100) if id not in (3, 4, 30)}


@pytest.fixture(params=["2.0", "2.2"])
def spilled(uri, request):
    theirs = numbers(uri, enable_stable_row_ids=True, data_storage_version=request.param)
    theirs.update_config(FEATURES["spilled lineage"])
    theirs.delete("id % 3 = 0")
    theirs.optimize.compact_files()
    theirs.update({"x": "-1"}, "id IN (4, 50)")
    assert has_flag(uri, SPILLED)
    return pennon.dataset(uri)


def test_spilled_lineage_is_read(uri, spilled):
    assert spilled.to_table(LINEAGE).to_pydict() == judged(uri, LINEAGE)
    path = uri / "data" / fragment_files(uri)[0][0][0]
    assert pennon.file.LanceFileReader(path).read_all().to_table()["_rowid"][0].as_py() == 1


def test_spilled_lineage_outlives_the_columns_that_share_its_file(uri, spilled):
    before = judged(uri, LINEAGE[:3])
    spilled.update_columns({"id": "id", "x": "x", "text": "text"})
    spilled.add_columns({"y": "1"})
    spilled.drop_columns(["x", "text"])
    spilled.cleanup_old_versions(NOW, delete_unverified=True)
    assert judged(uri, LINEAGE[:3]) == before


@pytest.mark.parametrize("most_bytes", ["0", "30", "100000"])
def test_a_compaction_spills_lineage_as_the_table_says(uri, spilled, most_bytes):
    lance.dataset(uri).update_config({"lance.row_lineage.inline_max_bytes": most_bytes})
    before = judged(uri, LINEAGE)
    table = pennon.dataset(uri)
    assert table.optimize.compact_files().fragments_added == 1
    table.cleanup_old_versions(NOW, delete_unverified=True)
    assert judged(uri, LINEAGE) == before
    spilled_ids = [id for _, ids in fragment_files(uri)[0] for id in ids if id < 0]
    assert spilled_ids == {"0": [-3, -4, -5], "30": [-3], "100000": []}[most_bytes]
    assert has_flag(uri, SPILLED) == bool(spilled_ids)
    assert table.optimize.compact_files().fragments_added == 0


def test_a_zone_map_is_right_after_a_backfill_of_a_seeded_column(uri):
    theirs = numbers(uri)
    theirs.update_config(FEATURES["zone seeds"])
    theirs.create_scalar_index("x", "ZONEMAP")
    theirs.insert(pa.table({"id": [100, 101], "x": [1, 2], "text": ["a", "b"]}))
    assert has_flag(uri, SEEDS)
    pennon.update_columns(uri, transform={"x": "5000"}, filter="id IN (1, 101)")
    pennon.dataset(uri, 1).restore()
    assert has_flag(uri, SEEDS)
    pennon.dataset(uri, pennon.dataset(uri).version - 1).restore()
    for _ in range(2):
        assert sorted(judged(uri, ["id"], filter="x = 5000")["id"]) == [1, 101]
        lance.dataset(uri).optimize.optimize_indices()


SIZES = [40, 700, 3000, 0, 700, None] * 4
IMAGES = [None if size is None else content(i, size) for i, size in enumerate(SIZES)]


def write_images(uri, managed=True, **options):
    schema = pa.schema([("id", pa.int64()), field(engine=lance)])
    rows = pa.table([pa.array(range(len(IMAGES))), lance.blob_array(IMAGES)], schema=schema)
    metadata = {"lance.blob.managed": "true"} if managed else None
    return lance.write_dataset(
        rows.replace_schema_metadata(metadata), uri, max_rows_per_file=6, **options
    )


def objects(uri):
    return {path: path.read_bytes() for path in uri.rglob("*.blob")}


def by_row(uri):
    return [image for _, image in sorted(zip(judged(uri)["id"], images(uri), strict=True))]


def test_managed_blobs_are_read_in_every_way(uri):
    write_images(uri)
    table = pennon.dataset(uri)
    assert {each["kind"] for each in table.to_table()["image"].to_pylist() if each} == {0, 4}
    assert images(uri, engine=pennon) == IMAGES
    assert [data for _, data in table.read_blobs("image", indices=[2, 1])] == [IMAGES[2], IMAGES[1]]
    assert table.take_blobs("image", indices=[4])[0].read() == IMAGES[4]
    table.add_columns(lambda batch: {"size": pc.binary_length(batch["image"])}, ["image"])
    assert judged(uri)["size"] == SIZES
    next(iter(objects(uri))).write_bytes(b"short")
    with pytest.raises(pennon.CorruptDataError, match="cut short"):
        table.validate()
    table.drop_columns(["image"])


def test_updates_and_compactions_copy_no_managed_blob_that_is_wholly_in_use(uri):
    write_images(uri)
    before, table = objects(uri), pennon.dataset(uri)
    table.update_columns(
        lambda batch: {"image": [b"new"]}, columns=["image"], filter="id = 0", job_id="j"
    )
    table.update({"id": "id"}, "id = 2", write_mode="rows")
    table.optimize.compact_files()
    table.cleanup_old_versions(NOW, delete_unverified=True)
    assert objects(uri) == before
    assert by_row(uri) == [b"new", *IMAGES[1:]]


def test_no_byte_of_a_deleted_managed_blob_outlives_a_compaction_and_a_cleanup(uri):
    write_images(uri).delete("id IN (1, 2)")
    table = pennon.dataset(uri)
    table.optimize.compact_files()
    table.cleanup_old_versions(NOW)
    stored = b"".join(path.read_bytes() for path in uri.rglob("*") if path.is_file())
    assert [IMAGES[id] in stored for id in (1, 2, 4)] == [False, False, True]
    assert by_row(uri) == [IMAGES[0], *IMAGES[3:]]


@pytest.mark.parametrize("writer", ["pylance", "a job of Pennon"])
def test_a_cleanup_keeps_the_sidecars_that_a_compaction_has_adopted(uri, writer):
    write_images(uri, managed=False).update_schema_metadata({"lance.blob.managed": "true"})
    if writer != "pylance":
        same = {"columns": ["image"], "read_columns": ["image"], "job_id": "j"}
        pennon.update_columns(uri, transform=lambda batch: batch, **same)
    lance.dataset(uri).optimize.compact_files()
    assert any(each and each["blob_uri"].startswith("data/") for each in judged(uri)["image"])
    table = pennon.dataset(uri)
    for _ in range(2):
        table.cleanup_old_versions(NOW, delete_unverified=True)
    assert len(list(uri.glob("data/*.lance"))) == 1
    assert images(uri) == IMAGES
    table.drop_columns(["image"])
    table.cleanup_old_versions(NOW)
    assert objects(uri) == {}


def test_a_cleanup_spares_a_young_managed_blob_that_no_version_names(uri):
    write_images(uri)
    young, old = uri / "_blobs/young.blob", uri / "_blobs/old.blob"
    for each in (young, old):
        each.write_bytes(b"x")
    os.utime(old, (time.time() - 8 * 86400,) * 2)
    pennon.dataset(uri).cleanup_old_versions(NOW)
    assert (young.exists(), old.exists()) == (True, False)
    assert images(uri) == IMAGES


@pytest.mark.parametrize("compactor", [lance, pennon])
def test_a_branch_shares_the_managed_blobs_of_its_parent(uri, compactor):
    write_images(uri)
    main = pennon.dataset(uri)
    branch = main.create_branch("trial")
    compactor.dataset(branch.uri).optimize.compact_files()
    pennon.dataset(branch).cleanup_old_versions(NOW, delete_unverified=True)
    assert objects(uri / "tree") == {}
    main.insert({"id": [0]}, mode="overwrite")
    main.cleanup_old_versions(NOW, delete_unverified=True)
    assert images(branch.uri) == images(branch.uri, engine=pennon) == IMAGES
    assert has_flag(uri, MANAGED)


def test_managed_blobs_under_another_base(uri, tmp_path):
    base = lance.DatasetBasePath(str(tmp_path / "cold"), name="cold")
    write_images(uri, initial_bases=[base], target_bases=["cold"])
    table = pennon.dataset(uri)
    table.optimize.compact_files()
    table.cleanup_old_versions(NOW, delete_unverified=True)
    assert images(uri) == images(uri, engine=pennon) == IMAGES


def test_a_cleanup_keeps_detached_versions_and_their_files(uri):
    numbers(uri, 4)
    fragments = lance.fragment.write_fragments(pa.table({"id": [4], "x": [4], "text": ["t"]}), uri)
    append = lance.LanceOperation.Append(fragments)
    detached = lance.LanceDataset.commit(uri, append, read_version=1, detached=True).version
    pennon.write_dataset({"id": [0]}, uri, mode="overwrite")
    table = pennon.write_dataset({"id": [1]}, uri, mode="overwrite")
    done = table.cleanup_old_versions(NOW, delete_unverified=True)
    assert (done.old_versions, done.data_files_removed) == (2, 1)
    assert lance.dataset(uri, detached).to_table()["id"].to_pylist() == [0, 1, 2, 3, 4]


@pytest.mark.parametrize(
    ("bit", "name", "readable"),
    [
        (6, "overlay files", False),
        (7, "indexes that carry extra columns", True),
        (9, "fragment reuse with stable row ids", False),
        (10, "the newer fragment-reuse index", True),
        (12, "a tree of fragments", False),
        (13, "indexes that carry columns apart from their keys", False),
        (15, "field ids that are never reused", True),
        (17, "clustering", True),
        (20, "an unknown feature", False),
    ],
)
def test_any_other_feature_is_refused_by_its_name(uri, bit, name, readable):
    numbers(uri, 4)
    for_readers = b"" if bit in (15, 17) else b"\x48" + varint(1 << bit)
    append_to_manifest(uri, for_readers + b"\x50" + varint(1 << bit))
    before = files_of(uri)
    with pytest.raises(
        pennon.UnsupportedError,
        match=f"cannot {'write to' if readable else 'read'} a table that uses {name}",
    ):
        pennon.add_columns(uri, transform={"y": "1"})
    assert files_of(uri) == before
