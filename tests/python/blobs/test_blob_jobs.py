"""Blobs in jobs and maintenance."""

from datetime import timedelta

import lance
import pyarrow as pa
import pyarrow.compute as pc
import pytest

import pennon
from support.blobs import KINDS, content, field, images, sidecars
from support.tables import VERSIONS, files_of, judged


def by_id(values, name="image"):
    return lambda batch: {name: pennon.blob_array([values[i] for i in batch["id"].to_pylist()])}


def clean_up(uri):
    return pennon.dataset(uri).cleanup_old_versions(timedelta(0))


def test_each_row_gets_its_own_bytes(uri, outside):
    read = outside.table(uri, rows=300, per_fragment=100)
    lance.dataset(uri).delete("id % 7 = 0")
    pennon.add_columns(
        uri, transform=lambda b: {"copy": b["image"]}, read_columns=["image"], batch_size=13
    )
    assert judged(uri)["copy"] == [data for i, data in enumerate(read) if i % 7]
    assert lance.dataset(uri).schema.field("copy").type == pa.large_binary()


def test_batches_are_capped_by_bytes(uri):
    sizes = [10] * 100 + [300_000] * 30 + [3 << 20] + [10] * 100
    pennon.write_dataset({"image": pennon.blob_array([content(1, size) for size in sizes])}, uri)
    seen = []

    def measure(batch):
        seen.append((batch.num_rows, batch.nbytes))
        return {"size": pc.binary_length(batch["image"])}

    pennon.add_columns(uri, transform=measure, read_columns=["image"], memory_limit=8 << 20)
    assert judged(uri)["size"] == sizes
    assert all(rows == 1 or size <= 1 << 20 for rows, size in seen)


def test_other_columns_touch_no_blob(uri):
    videos = pennon.blob_array(
        [content(i, size) for i, size in enumerate([60_000, 1 << 20, 5 << 20])]
    )
    lance.write_dataset(pa.table({"label": [1, 2, 3], "video": videos}), uri)
    before = sidecars(uri)
    result = pennon.update_columns(
        uri, transform=lambda b: {"label": [7]}, columns=["label"], filter="label = 2"
    )
    assert result.bytes_read + result.bytes_written < 20_000
    clean_up(uri)
    assert sidecars(uri) == before
    assert images(uri, "video") == videos.storage.field("data").to_pylist()


@pytest.mark.parametrize(
    "rows", ["id % 3 = 0", "id >= 25 AND id < 30", "id = 59", "_rowid IN (3, 4294967297)", None]
)
def test_replacing_some(uri, outside, rows):
    old = outside.table(uri)
    lance.dataset(uri).delete("id % 10 = 4")
    given, new = outside.values(60, seed=1)
    changed = judged(uri, ["id"], filter=rows, with_row_id=True)["id"]
    pennon.update_columns(uri, transform=by_id(given), columns=["image"], filter=rows)
    clean_up(uri)
    assert images(uri) == [(new if i in changed else old)[i] for i in judged(uri)["id"]]
    pennon.dataset(uri).validate()


def test_kept_sidecars_are_linked(uri, outside):
    given, _ = outside.values(30, kinds=["packed", "dedicated", "inline"])
    pennon.write_dataset(
        {"id": range(30), "image": given}, uri, pa.schema([("id", pa.int64()), field()])
    )
    before = set(sidecars(uri).values())
    row = [len(data) < 100 for data in given].index(True)
    pennon.update_columns(uri, transform={"image": "CAST('new' AS BINARY)"}, filter=f"id = {row}")
    after = sidecars(uri)
    assert (set(after.values()), len(after)) == (before, 2 * len(before))
    given[row] = b"new"
    assert images(uri) == given


@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize("nullable", [True, False])
def test_legacy_columns_as_targets(uri, version, nullable):
    kind = pa.field("image", pa.large_binary(), nullable, {"lance-encoding:blob": "true"})
    lance.write_dataset(
        pa.table({"id": range(40)}), uri, max_rows_per_file=20, data_storage_version=version
    )
    lance.dataset(uri).delete("id % 9 = 0")
    old = [None if nullable and i % 4 == 0 else content(i, i % 5 * 30_000) for i in range(40)]
    pennon.add_columns(uri, transform=by_id(old), output_schema=pa.schema([kind]))
    pennon.update_columns(
        uri,
        transform=lambda b: {"image": [b"new"] * len(b)},
        columns=["image"],
        filter="id % 3 = 1",
    )
    expected = [b"new" if i % 3 == 1 else old[i] for i in range(40) if i % 9]
    assert images(uri) == expected
    pennon.dataset(uri).optimize.compact_files()
    clean_up(uri)
    assert images(uri) == expected


def test_every_way_of_adding_resolves_uris(uri, outside):
    outside.table(uri, rows=12, per_fragment=5)
    given, read = outside.values(12, seed=2)
    pennon.add_columns(uri, transform=by_id(given, "a"), filter="id > 2")
    pennon.dataset(uri).add_columns(pa.table({"b": lance.blob_array(given)}))
    path = outside.folder / "one"
    path.write_bytes(b"one")
    pennon.add_columns(uri, transform={"c": f"'{path}'"}, output_schema=pa.schema([field("c")]))
    assert (images(uri, "a"), images(uri, "b")) == ([None] * 3 + read[3:], read)
    assert images(uri, "c") == [b"one"] * 12
    assert {each["blob_id"] for each in judged(uri)["c"]} == {1}


def test_a_cast_beside_a_blob_keeps_it(uri, outside):
    given, read = outside.values(12)
    fields = [pa.field("n", pa.int64()), field()]
    structs = pa.StructArray.from_arrays(
        [pa.array(range(12)), lance.blob_array(given)], fields=fields
    )
    lance.write_dataset(pa.table({"s": structs}), uri, initial_bases=[outside.base(lance)])
    kinds = lambda: [(b := s["image"]) and (b["kind"], b["blob_uri"]) for s in judged(uri)["s"]]  # noqa: E731
    before = kinds()
    pennon.dataset(uri).alter_columns({"path": "s.n", "data_type": pa.int8()})
    assert [each["image"] for each in images(uri, "s")] == read
    assert kinds() == before


def test_sidecars_go_with_their_data_files_and_no_sooner(uri, outside):
    read = outside.table(uri)
    externals = files_of(outside.folder)
    lance.dataset(uri).delete("id % 5 = 0")
    dataset = pennon.dataset(uri)
    dataset.tags.create("before", 1)
    old = sidecars(uri)
    dataset.optimize.compact_files()
    dataset.cleanup_old_versions(timedelta(0), error_if_tagged_old_versions=False)
    assert images(uri, version="before") == read
    dataset.tags.delete("before")
    clean_up(uri)
    assert not old.keys() & sidecars(uri).keys()
    assert len(list(uri.glob("data/*"))) == 2
    assert images(uri) == [data for i, data in enumerate(read) if i % 5]
    assert files_of(outside.folder) == externals
    assert dataset.optimize.compact_files().fragments_removed == 0


@pytest.mark.parametrize("kind", KINDS[:3])
def test_compaction_reclaims_dropped_blobs(uri, outside, kind):
    schema = pa.schema([("id", pa.int64()), field()])
    pennon.write_dataset(
        {"id": range(200), "image": outside.values(200, kinds=[kind])[0]}, uri, schema
    )
    dataset = pennon.dataset(uri)
    dataset.drop_columns(["image"])
    assert dataset.optimize.compact_files().fragments_removed == 1
    clean_up(uri)
    assert sum(files_of(uri / "data").values()) < 3000


def test_a_deleted_blob_is_gone_after_compaction_and_cleanup(uri):
    blobs = [content(row, 70_000) for row in range(20)]
    table = pennon.write_dataset({"id": range(20), "image": pennon.blob_array(blobs)}, uri)
    table.delete("id = 7")
    table.optimize.compact_files(materialize_deletions_threshold=0)
    clean_up(uri)
    del blobs[7]
    assert [path.read_bytes() for path in sidecars(uri)] == [b"".join(blobs)]
    assert images(uri) == blobs


def test_a_reference_that_a_cleanup_could_break_is_refused(uri):
    pennon.write_dataset({"image": pennon.blob_array([content(1, 70_000)])}, uri)
    (sidecar,) = sidecars(uri)
    options = {"mode": "append", "allow_external_blob_outside_bases": True}
    with pytest.raises(pennon.InvalidInputError, match="the table's own folders"):
        pennon.write_dataset({"image": pennon.blob_array([sidecar])}, uri, **options)
    (uri / "_DSC1.jpg").write_bytes(b"beside them")
    pennon.write_dataset({"image": pennon.blob_array([uri / "_DSC1.jpg"])}, uri, **options)
    pennon.dataset(uri).cleanup_old_versions(timedelta(0), delete_unverified=True)
    assert images(uri)[1] == b"beside them"


def test_a_clone_leaves_the_sidecars_of_its_source_alone(uri, outside, tmp_path):
    source = tmp_path / "source"
    read = outside.table(source)
    lance.dataset(source).shallow_clone(uri, 1)
    state = lambda: {path: path.stat().st_mtime_ns for path in source.rglob("*")}  # noqa: E731
    before = state()
    assert images(uri, engine=pennon) == read
    pennon.update_columns(uri, transform={"image": "CAST('new' AS BINARY)"}, filter="id = 0")
    pennon.dataset(uri).optimize.compact_files()
    pennon.dataset(uri).cleanup_old_versions(timedelta(0), delete_unverified=True)
    assert images(uri) == [b"new", *read[1:]]
    assert state() == before


def test_a_job_keeps_its_blobs_through_another_writers_compaction(uri, outside):
    outside.table(uri)
    given, read = outside.values(60, seed=1)
    pending = [lambda: lance.dataset(uri).optimize.compact_files()]

    def transform(batch):
        while pending:
            pending.pop()()
        return by_id(given, "new")(batch)

    pennon.add_columns(uri, transform=transform, output_schema=pa.schema([field("new")]))
    assert images(uri, "new") == read
    stats = pennon.dataset(uri).cleanup_old_versions(retain_versions=9, delete_unverified=True)
    assert stats.bytes_removed == 0


def test_cleanup_spares_a_base_that_lance_put_among_the_sidecars(uri):
    photo = uri / "data/my photos/1.blob"
    photo.parent.mkdir(parents=True)
    photo.write_bytes(b"cat")
    base = lance.DatasetBasePath(photo.parent.as_uri(), name="photos")
    data = pa.table({"image": lance.blob_array([photo.as_uri()])})
    lance.write_dataset(data, uri, initial_bases=[base])
    pennon.dataset(uri).cleanup_old_versions(timedelta(0), delete_unverified=True)
    assert images(uri) == [b"cat"]
