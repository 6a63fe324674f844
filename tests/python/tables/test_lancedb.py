"""Pennon refuses what LanceDB refuses for the columns that it derives, and allows the rest."""

import json

import lance
import lancedb
import numpy as np
import pyarrow as pa
import pytest
from lancedb.embeddings import TextEmbeddingFunction, get_registry, register
from lancedb.pydantic import LanceModel, Vector

import pennon
from support.tables import files_of, judged

# The published LanceDB guards such a column, but no longer declares one.
COMPUTED = {
    "computed_column": "true",
    "computed_column.kind": "sql",
    "computed_column.expression": "x * 2 + s.a",
    "computed_column.inputs": '["s.a","x"]',
    "computed_refresh.source_signature": "{}",
}


def with_computed(uri, marks=COMPUTED):
    rows = pa.table({"id": [1], "x": [1], "s": [{"a": 1, "b": 2}]})
    lance.write_dataset(rows, uri).add_columns(pa.field("y", pa.int64(), metadata=marks))


@register("length")
class Length(TextEmbeddingFunction):
    def ndims(self):
        return 2

    def generate_embeddings(self, texts):
        return [np.array([len(text), 1], np.float32) for text in texts]


def with_embedding(uri):
    function = get_registry().get("length").create()

    class Document(LanceModel):
        id: int
        text: str = function.SourceField()
        vector: Vector(2) = function.VectorField()

    table = lancedb.connect(uri.parent).create_table(uri.stem, schema=Document)
    table.add([{"id": 1, "text": "abc"}])


def with_metadata(uri, metadata):
    vectors = pa.array([[3, 1]], pa.list_(pa.float32(), 2))
    rows = pa.table({"id": [1], "text": ["abc"], "vector": vectors}, metadata=metadata)
    lance.write_dataset(rows, uri)


def with_embedding_of_rust(uri):
    definition = {"source_column": "text", "dest_column": "vector", "embedding_name": "length"}
    kinds = [{"kind": "Physical"}, {"kind": "Physical"}, {"kind": {"Embedding": definition}}]
    with_metadata(uri, {"lancedb::column_definitions": json.dumps(kinds)})


def drop(*names):
    return (lambda table: table.drop_columns(list(names)),) * 2


def alter(path, **change):
    theirs = {"rename" if key == "name" else key: value for key, value in change.items()}
    return (
        lambda table: table.alter_columns({"path": path, **theirs}),
        lambda table: table.alter_columns({"path": path, **change}),
    )


def update(**sql):
    return (
        lambda table: table.update(values_sql=sql),
        lambda table: pennon.update_columns(table.uri, transform=sql),
    )


def append(**row):
    return (
        lambda table: table.add([row]),
        lambda table: pennon.write_dataset([row], table.uri, mode="append"),
    )


EMBEDDING_CHANGES = {
    "update source": (update(text="'z'"), True),
    "update both": (update(text="'z'", vector="vector"), False),
    "update vector": (update(vector="vector"), False),
    "update other": (update(id="2"), False),
    "drop source": (drop("text"), True),
    "drop vector": (drop("vector"), True),
    "drop both": (drop("text", "vector"), True),
    "drop other": (drop("id"), False),
    "rename source": (alter("text", name="z"), True),
    "rename vector": (alter("vector", name="z"), True),
    "cast source": (alter("text", data_type=pa.large_string()), False),
}
CHANGES = {
    with_computed: {
        "update it": (update(y="3"), True),
        "update input": (update(x="3"), False),
        "append value": (append(id=2, x=1, y=3), True),
        "append null": (append(id=2, x=1, y=None), True),
        "append without": (append(id=2, x=1), False),
        "drop it": (drop("y"), False),
        "drop input": (drop("x"), True),
        "drop with input": (drop("x", "y"), False),
        "drop beside nested input": (drop("s.b"), True),
        "drop other": (drop("id"), False),
        "rename it": (alter("y", name="z"), False),
        "rename input": (alter("x", name="z"), True),
        "rename nested input": (alter("s.a", name="z"), True),
        "rename parent of input": (alter("s", name="z"), True),
        "cast it": (alter("y", data_type=pa.int32()), True),
        "cast input": (alter("x", data_type=pa.int32()), True),
        "cast other": (alter("id", data_type=pa.int32()), False),
        "require input": (alter("x", nullable=False), False),
    },
    with_embedding: EMBEDDING_CHANGES,
    with_embedding_of_rust: EMBEDDING_CHANGES,
}


@pytest.mark.parametrize(("make", "name"), [(m, name) for m in CHANGES for name in CHANGES[m]])
def test_both_refuse_the_same_changes(uri, tmp_path, make, name):
    (theirs, ours), refused = CHANGES[make][name]
    make(uri)
    make(tmp_path / "twin.lance")
    twin = lancedb.connect(tmp_path).open_table("twin")
    if not refused:
        theirs(twin)
        ours(pennon.dataset(uri))
        assert judged(uri) == judged(tmp_path / "twin.lance")
        return
    with pytest.raises(ValueError, match=r"computed|embedding"):
        theirs(twin)
    before = files_of(uri)
    with pytest.raises(pennon.InvalidInputError, match="LanceDB"):
        ours(pennon.dataset(uri))
    assert files_of(uri) == before


def stage(uri, values):
    rows = pa.table({"id": [1], **values})
    job = pennon.StagedJob.create(uri, schema=rows.schema.remove(0), on="id", overwrite=True)
    plan = job.plan_alignment([job.write(rows)])
    plan.commit([task.run() for task in plan.tasks])


WRITES = {
    "function": lambda uri, values: pennon.update_columns(
        uri, transform=lambda _: values, columns=list(values)
    ),
    "merge": lambda uri, values: pennon.merge_columns(
        uri, {"id": [1], **values}, on="id", overwrite=True
    ),
    "staged": stage,
}


@pytest.mark.parametrize("route", WRITES)
def test_no_job_writes_a_computed_column(uri, route):
    with_computed(uri)
    with pytest.raises(pennon.InvalidInputError, match="'y' is a LanceDB computed column"):
        WRITES[route](uri, {"y": [3]})


@pytest.mark.parametrize("route", WRITES)
def test_a_job_writes_a_source_only_with_its_vector(uri, route):
    with_embedding(uri)
    with pytest.raises(pennon.InvalidInputError, match="'vector' would go stale"):
        WRITES[route](uri, {"text": ["z"]})
    WRITES[route](uri, {"text": ["z"], "vector": [[1.0, 1.0]]})
    table = lancedb.connect(uri.parent).open_table(uri.stem)
    table.add([{"id": 2, "text": "longer"}])
    found = table.search("y").limit(1).to_list()[0]
    assert (found["text"], found["_distance"]) == ("z", 0)


def test_the_spelling_of_lancedb_for_javascript_is_known(uri):
    function = {"name": "f", "model": {"a": [1]}, "sourceColumn": "text", "vectorColumn": "vector"}
    with_metadata(uri, {"embedding_functions": json.dumps([function])})
    with pytest.raises(pennon.InvalidInputError, match="'vector' would go stale"):
        pennon.update_columns(uri, transform={"text": "'z'"})


def test_a_definition_that_cannot_be_read_is_not_ignored(uri):
    with_metadata(uri, {"embedding_functions": '[{"source_column": "te'})
    with pytest.raises(pennon.InvalidInputError, match="'embedding_functions' cannot be read"):
        pennon.update_columns(uri, transform={"text": "'z'"})


def test_a_copy_without_the_vector_has_no_embedding_to_protect(uri, tmp_path):
    with_embedding(uri)
    copy = pennon.write_dataset(pennon.dataset(uri).to_table(["id", "text"]), tmp_path / "copy")
    assert b"embedding_functions" in copy.schema.metadata
    pennon.update_columns(copy.uri, transform={"text": "'z'"})
    assert judged(copy.uri)["text"] == ["z"]


def test_a_computed_column_of_another_table_arrives_as_an_ordinary_one(uri, tmp_path):
    with_computed(tmp_path / "source")
    pennon.write_dataset({"id": [1]}, uri)
    pennon.merge_columns(uri, lance.dataset(tmp_path / "source").to_table(["id", "y"]), on="id")
    lancedb.connect(uri.parent).open_table(uri.stem).update(values={"y": 3})
    assert not lance.dataset(uri).schema.field("y").metadata


@pytest.mark.parametrize("change", [drop("y"), alter("y", name="z"), alter("x", nullable=False)])
def test_the_fields_of_a_registered_function_stay_as_they_are(uri, change):
    with_computed(uri, {**COMPUTED, "computed_column.kind": "function"})
    with pytest.raises(pennon.InvalidInputError, match="LanceDB"):
        change[1](pennon.dataset(uri))


@pytest.mark.parametrize(
    "change", [drop("x"), alter("x", name="z"), alter("x", data_type=pa.int8())]
)
def test_a_column_that_is_declared_meanwhile_counts(uri, change):
    with_computed(uri)
    with pytest.raises(pennon.InvalidInputError, match="computed column 'y' reads it"):
        change[1](pennon.dataset(uri, 1))


def test_an_embedding_that_is_declared_during_a_job_counts(uri):
    with_metadata(uri, None)

    def declare(batch):
        functions = json.dumps([{"source_column": "text", "vector_column": "vector"}])
        lance.dataset(uri).update_schema_metadata({"embedding_functions": functions})
        return {"text": ["z"]}

    with pytest.raises(pennon.InvalidInputError, match="'vector' would go stale"):
        pennon.update_columns(uri, transform=declare, columns=["text"])
    assert judged(uri)["text"] == ["abc"]
