"""A `Dataset` in place of a URI."""

import lance
import pyarrow as pa
import ray

import pennon
import pennon.ray as lr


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
