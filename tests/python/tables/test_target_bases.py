"""Writing data files under a table's other base paths."""

from datetime import timedelta

import lance
import pyarrow as pa
import pytest

import pennon
from support.blobs import content, field, images
from support.tables import files_of, judged


@pytest.fixture
def bases(tmp_path):
    return [
        pennon.DatasetBasePath(str(tmp_path / "hot"), name="hot"),
        pennon.DatasetBasePath(str(tmp_path / "cold"), name="cold", is_dataset_root=True),
    ]


def test_the_bases_take_the_files_in_turn(uri, tmp_path, bases):
    options = {"max_rows_per_file": 2, "target_bases": ["hot", f"file://{bases[1].path}/"]}
    table = pennon.write_dataset({"id": range(6)}, uri, initial_bases=bases, **options)
    table.insert({"id": [6]}, target_bases=["cold"])
    table.insert({"id": [7]})
    folders = [tmp_path / "hot", tmp_path / "cold/data", uri / "data"]
    assert [len(list(each.glob("*.lance"))) for each in folders] == [2, 2, 1]
    table.add_columns({"x": "id"})
    table.cleanup_old_versions(timedelta(0), delete_unverified=True)
    assert judged(uri) == {"id": list(range(8)), "x": list(range(8))}
    table.insert({"id": [9]}, mode="overwrite", target_bases=["hot"])
    assert [file.base_id for file in lance.dataset(uri).get_fragments()[0].metadata.files] == [1]


@pytest.mark.parametrize("base", ["hot", "cold"])
def test_sidecars_go_along(uri, bases, base):
    blobs = [content(size, size) for size in (40, 700, 3000)]
    rows = pa.table([pennon.blob_array(blobs)], schema=pa.schema([field()]))
    pennon.write_dataset(rows, uri, initial_bases=bases, target_bases=[base])
    assert images(uri) == images(uri, engine=pennon) == blobs


def test_a_base_on_an_object_store(uri, bucket):
    base = pennon.DatasetBasePath(f"{bucket.uri}/far", name="far")
    access = {"base_store_params": {base.path: bucket.storage_options}}
    table = pennon.write_dataset(
        {"id": [1]}, uri, initial_bases=[base], target_bases=["far"], **access
    )
    assert len(bucket.objects()) == 1
    assert lance.dataset(uri, **access).to_table() == table.to_table()
    table.insert({"id": [2]}, mode="overwrite")


def test_a_failed_write_leaves_nothing_under_a_base(uri, tmp_path, bases):
    table = pennon.write_dataset({"id": [0]}, uri, initial_bases=bases)
    with pytest.raises(pennon.InvalidInputError, match="no base with the name or path 'warm'"):
        table.insert({"id": [1]}, target_bases=["warm"])
    with pytest.raises(pennon.InvalidInputError, match="'one'"):
        table.insert(
            [pa.table({"id": ["1"]}), pa.table({"id": ["one"]})],
            target_bases=["hot"],
            max_rows_per_file=1,
        )
    assert not any(files_of(tmp_path / "hot").values())
