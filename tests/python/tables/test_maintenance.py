"""Deleting, altering, restoring, tagging, compacting and validating, as pylance sees them."""

import lance
import numpy as np
import pyarrow as pa
import pytest

import pennon
import pennon.file
from support.arrays import POINT, make_array, seeded, types_of
from support.tables import VERSIONS, assert_same, files_of, fragment_files, judged, numbers


def test_delete(uri):
    numbers(uri).delete("id = 1")
    ours = pennon.dataset(uri)
    assert ours.delete("id < 3 OR id >= 75") == {"num_deleted_rows": 27}
    assert ours.delete("id < 0") == {"num_deleted_rows": 0}
    assert (ours.version, len(ours.get_fragments())) == (3, 3)
    lance.dataset(uri).validate()
    lance.dataset(uri).delete("id = 4")
    assert judged(uri)["id"] == [3, *range(5, 75)]
    with pytest.raises(pennon.InvalidInputError, match="empty"):
        ours.delete("")


@pytest.fixture
def nested(uri):
    points = pa.array([{"x": 1, "name": "a"}, {"x": 2, "name": None}, None], POINT)
    table = pa.table({"id": [1, 2, 300], "gap": [1, None, 3], "p": points})
    lance.write_dataset(table, uri, max_rows_per_file=2)
    return pennon.dataset(uri)


def test_renames_and_nullability_write_no_data(uri, nested):
    before = fragment_files(uri)
    nested.alter_columns(
        {"path": "id", "name": "gap", "nullable": False},
        {"path": "gap", "name": "id"},
        {"path": "p", "name": "point"},
        {"path": "p.x", "name": "across"},
    )
    assert fragment_files(uri) == before
    assert not lance.dataset(uri).schema.field("gap").nullable
    assert judged(uri, ["gap", "id", "point.across"]) == {
        "gap": [1, 2, 300],
        "id": [1, None, 3],
        "point.across": [1, 2, None],
    }
    assert nested.schema == lance.dataset(uri).schema


def test_a_cast_keeps_its_place_and_shares_a_commit_with_a_rename(uri, nested):
    nested.alter_columns(
        {"path": "id", "data_type": pa.string(), "name": "key"},
        {"path": "p.x", "data_type": pa.float32()},
    )
    assert nested.version == 2
    kind = pa.struct([("x", pa.float32()), ("name", pa.string())])
    assert lance.dataset(uri).schema == pa.schema(
        [("key", pa.string()), ("gap", pa.int64()), ("p", kind)]
    )
    assert judged(uri, ["key", "p"]) == {
        "key": ["1", "2", "300"],
        "p": [{"x": 1, "name": "a"}, {"x": 2, "name": None}, None],
    }
    lance.dataset(uri).validate()


@pytest.mark.parametrize(
    ("alteration", "message"),
    [
        ({"path": "gap", "nullable": False}, "'gap' is not nullable"),
        ({"path": "p.name", "nullable": False}, "'name' is not nullable"),
        ({"path": "id", "data_type": pa.int8()}, "column 'id'.*300"),
        ({"path": "id", "data_type": POINT}, "cannot store"),
        ({"path": "id", "name": "gap"}, "two fields"),
        ({"path": "id", "name": "a.b"}, "without a dot"),
        ({"path": "idd", "name": "a"}, "did you mean"),
        ({"path": "id"}, "changes nothing"),
        ({"path": "id", "type": pa.int8()}, "an alteration is"),
    ],
)
def test_a_refused_alteration_leaves_nothing(uri, nested, alteration, message):
    before = files_of(uri)
    with pytest.raises(pennon.InvalidInputError, match=message):
        nested.alter_columns(alteration)
    assert files_of(uri) == before


def test_drop_columns(uri, nested):
    nested.add_columns({"own_file": "id"})
    nested.drop_columns(["gap", "p.name", "own_file"])
    assert judged(uri) == {"id": [1, 2, 300], "p": [{"x": 1}, {"x": 2}, None]}
    assert [len(files) for files in fragment_files(uri)] == [1, 1]
    with pytest.raises(pennon.InvalidInputError, match="drop it whole"):
        nested.drop_columns(["p.x"])
    with pytest.raises(pennon.InvalidInputError, match="at least one column"):
        nested.drop_columns(["id", "p"])
    nested.add_columns(pa.field("blank", pa.int8()))
    nested.drop_columns(["id", "p"])
    assert judged(uri) == nested.to_table().to_pydict() == {"blank": [None] * 3}


def test_restore_reuses_no_fragment_id_or_row_id(uri):
    numbers(uri, enable_stable_row_ids=True).create_scalar_index("x", "BTREE")
    pennon.write_dataset({"id": [7]}, uri, mode="append").drop_columns(["x"])
    old = pennon.dataset(uri, 2)
    old.restore()
    assert old.version == 5
    assert judged(uri) == lance.dataset(uri, 2).to_table().to_pydict()
    assert [index.name for index in lance.dataset(uri).describe_indices()] == ["x_idx"]
    pennon.write_dataset({"id": [8]}, uri, mode="append")
    assert judged(uri, ["_rowid", "_rowaddr"], filter="x IS NULL") == {
        "_rowid": [101],
        "_rowaddr": [5 << 32],
    }


def test_tags_are_shared_with_pylance(uri):
    theirs = numbers(uri)
    theirs.delete("id = 0")
    theirs.tags.create("theirs", 1)
    tags = pennon.dataset(uri).tags
    tags.create("ours")
    tags.create("copy", "theirs")
    created = theirs.tags.list()["theirs"]["created_at"]
    tags.update("theirs", 2)
    assert theirs.tags.list()["theirs"]["created_at"] == created
    tags.delete("copy")
    assert {name: tag["version"] for name, tag in theirs.tags.list().items()} == {
        "ours": 2,
        "theirs": 2,
    }
    assert tags.list()["ours"] == {
        key: theirs.tags.list()["ours"][key] for key in ("version", "branch", "manifest_size")
    }
    assert lance.dataset(uri, "ours").version == tags.get_version("ours") == 2
    for call, message in [
        (lambda: tags.create("ours", 1), "already exists"),
        (lambda: tags.create("../up", 1), "cannot be a tag"),
        (lambda: tags.create("late", 9), "no version 9"),
        (lambda: tags.update("none", 1), "no tag"),
        (lambda: tags.delete("none"), "no tag"),
    ]:
        with pytest.raises(pennon.InvalidInputError, match=message):
            call()


def test_versions_are_stamped_on_exactly_the_changed_rows(uri):
    def lineage():
        rows = judged(
            uri, ["id", "_rowid", "_row_created_at_version", "_row_last_updated_at_version"]
        )
        return {i: tuple(rest) for i, *rest in zip(*rows.values(), strict=True)}

    pennon.write_dataset({"id": range(50)}, uri, max_rows_per_file=20, enable_stable_row_ids=True)
    pennon.write_dataset({"id": range(50, 60)}, uri, mode="append")
    pennon.add_columns(uri, transform={"y": "id"}, filter="id % 7 = 0")
    pennon.update_columns(uri, transform={"y": "0"}, filter="id % 5 = 0")
    pennon.dataset(uri).delete("id % 3 = 0")
    created = {i: 1 + (i >= 50) for i in range(60) if i % 3}
    expected = {
        i: (i, at, 4 if i % 5 == 0 else 3 if i % 7 == 0 else at) for i, at in created.items()
    }
    assert lineage() == expected
    pennon.dataset(uri).optimize.compact_files()
    assert lineage() == expected
    lance.dataset(uri).validate()
    assert lance.dataset(uri)._take_rows([59, 1])["id"].to_pylist() == [59, 1]


@pytest.mark.parametrize("version", VERSIONS)
def test_compaction_keeps_every_type(uri, version):
    rng = seeded("compaction", version)
    nulls = "none" if version == "2.0" else "some"
    columns = {
        f"c{i}": make_array(rng, kind, 900, nulls) for i, kind in enumerate(types_of(version))
    }
    pennon.write_dataset(
        {"id": range(900), **columns}, uri, max_rows_per_file=200, data_storage_version=version
    )
    ours = pennon.dataset(uri)
    ours.delete("id % 13 = 0")
    pennon.add_columns(uri, transform={"sparse": "id"}, filter="id < 100")
    ours = pennon.dataset(uri)
    ours.add_columns(pa.field("blank", pa.string()))
    before = lance.dataset(uri).to_table()
    assert ours.optimize.compact_files(target_rows_per_fragment=400) == pennon.CompactionMetrics(
        5, 2, 11, 2, {}, {}
    )
    assert_same(lance.dataset(uri).to_table(), before)
    lance.dataset(uri).validate()
    assert ours.optimize.compact_files(target_rows_per_fragment=400).fragments_removed == 0


def test_compaction_copies_pages_and_reclaims_overwritten_and_dropped_columns(uri):
    def vectors(seed):
        return pa.FixedSizeListArray.from_arrays(
            np.random.default_rng(seed).random(8000 * 128, np.float32), 128
        )

    texts = [f"{i} " * 40 for i in range(8000)]
    lance.write_dataset(
        pa.table({"v": vectors(0), "w": vectors(1), "text": texts, "n": range(8000)}), uri
    )
    ours = pennon.dataset(uri)
    (original,) = (uri / "data").iterdir()
    pages = pennon.file.LanceFileReader(original).metadata().columns[2].pages
    text_bytes = [
        original.read_bytes()[b.position : b.position + b.size]
        for page in pages
        for b in page.buffers
    ]

    pennon.update_columns(uri, transform={"n": "n + 1"})
    assert pennon.dataset(uri).optimize.compact_files().fragments_removed == 0
    pennon.update_columns(uri, transform=lambda batch: {"v": batch["w"]}, columns=["v"])
    ours = pennon.dataset(uri)
    ours.drop_columns(["w"])
    assert ours.optimize.compact_files().fragments_removed == 1
    ours.cleanup_old_versions(retain_versions=1)
    (compacted,) = (uri / "data").iterdir()
    assert compacted.stat().st_size < 1.05 * (vectors(1).nbytes + sum(map(len, text_bytes)))
    assert all(each in compacted.read_bytes() for each in text_bytes)
    assert_same(
        lance.dataset(uri).to_table(),
        pa.table({"v": vectors(1), "text": texts, "n": range(1, 8001)}),
    )


def test_a_shallow_clone_takes_jobs_and_never_touches_its_source(uri, tmp_path):
    source = numbers(uri)
    source.delete("id = 3")
    clone = tmp_path / "clone.lance"
    source.shallow_clone(clone, source.version)
    before = files_of(uri)
    pennon.update_columns(clone, transform={"x": "-1"}, filter="id < 5")
    ours = pennon.dataset(clone)
    ours.delete("id = 99")
    ours.validate()
    expected = [-1] * 4 + list(range(50, 990, 10))
    assert judged(clone)["x"] == expected
    ours.optimize.compact_files()
    ours.cleanup_old_versions(retain_versions=1, delete_unverified=True)
    assert judged(clone)["x"] == expected
    assert files_of(uri) == before


def test_files_under_another_base_are_read_and_new_ones_go_under_the_root(uri, tmp_path):
    base = lance.DatasetBasePath(str(tmp_path / "elsewhere"), name="other")
    numbers(uri, initial_bases=[base], target_bases=["other"])
    before = files_of(tmp_path / "elsewhere")
    pennon.add_columns(uri, transform={"y": "x"})
    assert judged(uri)["y"] == list(range(0, 1000, 10))
    assert len(before) == len(files_of(uri / "data")) == 4
    assert files_of(tmp_path / "elsewhere") == before


@pytest.mark.unjudged("it damages its table")
def test_validate_names_a_file_that_is_wrong(uri):
    numbers(uri).delete("id = 1")
    pennon.update_columns(uri, transform={"x": "0"})
    pennon.dataset(uri).validate()
    victim = uri / "data" / fragment_files(uri)[2][1][0]
    victim.write_bytes(victim.read_bytes()[1:])
    with pytest.raises(pennon.CorruptDataError, match=victim.name):
        pennon.dataset(uri).validate()
    victim.unlink()
    with pytest.raises(pennon.StorageError, match=victim.name):
        pennon.dataset(uri).validate()
