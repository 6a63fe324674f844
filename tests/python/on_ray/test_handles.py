"""An open table in place of a URI, and writes under other base paths."""

import lance
import pyarrow as pa
import pyarrow.compute as pc
import pytest
import ray

import pennon
import pennon.ray as lr
from support.buckets import on_every_store
from support.namespace_servers import Unity


@on_every_store
def test_every_function_takes_a_dataset_with_its_storage_options(bucket):
    access = {"storage_options": bucket.storage_options}
    old = pennon.write_dataset({"id": [1]}, bucket.uri, **access)
    lr.write_lance(ray.data.from_arrow(pa.table({"id": [2]})), old, mode="append")
    assert lr.read_lance(old).take_all() == [{"id": 1}]

    lr.add_columns(old, transform={"x": "id * 2"})
    lr.update_columns(old, transform={"x": "x + 1"})
    lr.merge_columns(old, {"id": [2], "y": ["b"]}, on="id")
    assert lr.compact_files(old).fragments_removed == 2

    found = lance.dataset(bucket.uri, **access).to_table().to_pydict()
    assert found == {"id": [1, 2], "x": [3, 5], "y": [None, "b"]}
    assert old.version == 1


def test_the_handle_of_a_branch_takes_every_job_there(uri):
    lance.write_dataset(pa.table({"id": [1], "meta": [{"w": 0}]}), uri).create_branch("trial")
    branch = lance.dataset(uri).checkout_version(("trial", None))
    lr.write_lance(ray.data.from_arrow(pa.table({"id": [2]})), branch, mode="append")
    lr.add_columns(branch, transform={"meta.score": "id * 2"})
    lr.update_columns(branch, transform=lambda batch: {"meta.w": batch["id"]}, columns=["meta.w"])
    lr.merge_columns(branch, {"id": [2], "y": ["b"]}, on="id")
    lr.refresh(branch, [pennon.Computed("z", "meta.w + meta.score")])
    assert lr.compact_files(uri, branch="trial").fragments_removed == 2

    assert lance.dataset(uri).version == 1
    assert lr.read_lance(branch).count() == 1
    found = lr.read_lance(uri, branch="trial", columns=["y", "z"], filter=pc.field("id") > 1)
    assert found.take_all() == [{"y": "b", "z": 6}]


def test_a_write_into_other_bases_leaves_only_its_committed_files(uri, tmp_path):
    bases = [pennon.DatasetBasePath(str(tmp_path / name), name=name) for name in "ab"]
    options = {"target_bases": ["a", "b"], "max_rows_per_file": 10}
    lr.write_lance(ray.data.range(40, override_num_blocks=1), uri, initial_bases=bases, **options)
    written = sorted(tmp_path.glob("[ab]/*"))
    assert len(written) == 4
    assert not list(uri.glob("data/*"))
    wrong = ray.data.from_arrow([pa.table({"id": ["1"] * 10}), pa.table({"id": ["one"]})])
    with pytest.raises(pennon.InvalidInputError, match="'one'"):
        lr.write_lance(wrong, uri, mode="append", concurrency=1, **options)
    assert sorted(tmp_path.glob("[ab]/*")) == written
    assert sorted(lance.dataset(uri).to_table()["id"].to_pylist()) == list(range(40))


def test_a_table_is_created_in_a_catalog_whose_client_has_errors_of_its_own(tmp_path):
    with Unity() as unity:
        place = unity.catalog(tmp_path) | {"table_id": ["main", "db", "t"]}
        for mode in ("create", "append"):
            lr.write_lance(ray.data.from_arrow(pa.table({"x": [1]})), mode=mode, **place)
        lr.add_columns(transform={"y": "x + 1"}, **place)
    assert lance.dataset(tmp_path / "main/db/t").to_table().to_pydict() == {
        "x": [1, 1],
        "y": [2, 2],
    }


def test_workers_read_files_as_a_local_call_does(bucket, uri, tmp_path):
    for part, (day, text) in enumerate([(1, "id;v\n1;1,234\n"), (2, "ID;V\n2;0,5\n")]):
        bucket.put(f"in/day={day}/part-{part}.csv", text.encode())
    folder = bucket.uri.replace("table.lance", "in")
    lr.write_lance(pennon.Files(folder, storage_options=bucket.storage_options), uri)
    (tmp_path / "more.jsonl").write_text('{"id": 2.0, "w": [1]}')
    lr.merge_columns(uri, tmp_path / "more.jsonl", on="id")
    rows = lance.dataset(uri).to_table().sort_by("id").to_pydict()
    assert rows == {"id": [1, 2], "v": [1.234, 0.5], "day": [1, 2], "w": [None, [1]]}

    (tmp_path / "photos").mkdir()
    (tmp_path / "photos/a.jpg").write_bytes(b"jpeg")
    lr.write_lance(tmp_path / "photos", tmp_path / "photos.lance")
    blobs = lance.dataset(tmp_path / "photos.lance").to_table(blob_handling="all_binary")
    assert blobs["content"].to_pylist() == [b"jpeg"]
