"""The rules on keys and on LanceDB's columns hold on a cluster too."""

import json

import lance
import pyarrow as pa
import pytest
import ray.data

import pennon
import pennon.ray as lr
from support.tables import judged


def test_the_columns_that_lancedb_derives_are_protected(uri):
    functions = json.dumps([{"source_column": "text", "vector_column": "vector"}])
    rows = pa.table({"id": [1], "text": ["a"], "vector": [[1.0]]})
    theirs = lance.write_dataset(
        rows.replace_schema_metadata({"embedding_functions": functions}), uri
    )
    theirs.add_columns(pa.field("y", pa.int64(), metadata={"computed_column": "true"}))
    for name, value, message in [("y", 3, "computed column"), ("text", "b", "would go stale")]:
        source = ray.data.from_arrow(pa.table({"id": [1], name: [value]}))
        with pytest.raises(pennon.InvalidInputError, match=message):
            lr.merge_columns(uri, source, on="id", overwrite=True)
        with pytest.raises(pennon.InvalidInputError, match=message):
            lr.update_columns(uri, transform={name: repr(value)})
    with pytest.raises(pennon.InvalidInputError, match="computed column"):
        lr.write_lance(ray.data.from_arrow(pa.table({"id": [2], "y": [3]})), uri, mode="append")
    assert lance.dataset(uri).version == theirs.version


def test_a_merged_column_brings_no_primary_key(uri, tmp_path):
    key = pa.field("doc", pa.int64(), False, {"lance-schema:unenforced-primary-key": "true"})
    source = pa.table([[7], ["b"]], schema=pa.schema([key, ("url", pa.string())]))
    lance.write_dataset(source, tmp_path / "source.lance")
    lance.write_dataset(pa.table({"url": ["a", "b"]}), uri)
    lr.merge_columns(uri, str(tmp_path / "source.lance"), on="url")
    assert judged(uri)["doc"] == [None, 7]
