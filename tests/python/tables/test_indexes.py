"""pylance finds the same rows with and without its indexes, whatever Pennon has rewritten."""

import lance
import numpy as np
import pyarrow as pa
import pytest

import pennon
from support.tables import VERSIONS, files_of, judged

ROWS = 1200


@pytest.fixture(params=[False, True], ids=["addresses", "stable ids"])
def table(uri, request):
    vectors = np.random.default_rng(0).random(ROWS * 8, np.float32)
    rows = {
        "id": range(ROWS),
        "x": [i % 10 for i in range(ROWS)],
        "point": [{"a": i % 10, "b": i} for i in range(ROWS)],
        "text": ["old words"] * ROWS,
        "v": pa.FixedSizeListArray.from_arrays(vectors, 8),
    }
    return lance.write_dataset(
        pa.table(rows), uri, max_rows_per_file=300, enable_stable_row_ids=request.param
    )


def coverage(uri):
    return {
        index.name: {i for segment in index.segments for i in segment.fragment_ids}
        for index in lance.dataset(uri).describe_indices()
    }


def assert_truthful(uri, column="x", changed=None):
    table = lance.dataset(uri)
    for value in (3, 77):
        scan = {"columns": ["id"], "filter": f"{column} = {value}"}
        with_index = sorted(table.to_table(**scan)["id"].to_pylist())
        assert with_index == sorted(
            table.to_table(use_scalar_index=False, **scan)["id"].to_pylist()
        )
    assert changed is None or with_index == changed


CHANGED = list(range(303, 400, 10))


def change_x(uri):
    return pennon.update_columns(
        uri, transform={"x": "77"}, filter="x = 3 AND id BETWEEN 300 AND 400"
    )


@pytest.mark.parametrize("kind", ["BTREE", "BITMAP"])
def test_a_scalar_index_is_pruned_and_can_be_caught_up(uri, table, kind):
    table.create_scalar_index("x", kind)
    table.create_scalar_index("id", "BTREE")
    assert change_x(uri).indices_pruned == {"x_idx": 1}
    assert coverage(uri) == {"x_idx": {0, 2, 3}, "id_idx": {0, 1, 2, 3}}
    assert "ScalarIndexQuery" in lance.dataset(uri).scanner(filter="x = 3").explain_plan()
    assert_truthful(uri, changed=CHANGED)
    lance.dataset(uri).delete("id = 0")
    assert_truthful(uri, changed=CHANGED)
    lance.dataset(uri).optimize.compact_files(target_rows_per_fragment=600)
    assert_truthful(uri, changed=CHANGED)
    lance.dataset(uri).optimize.optimize_indices()
    assert_truthful(uri, changed=CHANGED)
    assert coverage(uri)["x_idx"] == {
        each.fragment_id for each in lance.dataset(uri).get_fragments()
    }


def test_an_index_that_loses_every_fragment_stays_empty(uri, table):
    table.create_scalar_index("x", "BTREE")
    assert pennon.update_columns(uri, transform={"x": "77"}).indices_pruned == {"x_idx": 4}
    lance.dataset(uri).delete("id > 1")
    assert_truthful(uri, changed=[0, 1])


def test_an_index_on_a_nested_field(uri, table):
    table.create_scalar_index("point.a", "BTREE", name="nested")
    result = pennon.update_columns(
        uri,
        transform=lambda batch: {"point": [{"a": 77, "b": 0}]},
        columns=["point"],
        filter="id = 3",
    )
    assert result.indices_pruned == {"nested": 1}
    assert_truthful(uri, "point.a", [3])


def test_a_full_text_index(uri, table):
    table.create_scalar_index("text", "INVERTED")
    assert pennon.update_columns(
        uri, transform={"text": "'fresh words'"}, filter="id = 700"
    ).indices_pruned == {"text_idx": 1}

    def search(word):
        return sorted(
            lance.dataset(uri).to_table(["id", "_score"], full_text_query=word)["id"].to_pylist()
        )

    assert search("fresh") == [700]
    assert search("old") == [i for i in range(ROWS) if i != 700]


def test_a_vector_index(uri, table):
    table.create_index("v", "IVF_FLAT", num_partitions=2)
    old = table.take([700], ["v"])["v"][0].as_py()
    result = pennon.update_columns(
        uri, transform=lambda batch: {"v": np.full((1, 8), 9.0)}, columns=["v"], filter="id = 700"
    )
    assert result.indices_pruned == {"v_idx": 1}
    for query in (old, [9.0] * 8):
        found = [
            lance.dataset(uri)
            .to_table(
                ["id", "_distance"],
                nearest={"column": "v", "q": query, "k": 3, "nprobes": 2, "use_index": use},
            )["id"]
            .to_pylist()
            for use in (True, False)
        ]
        assert found[0] == found[1]
        assert (700 in found[0]) == (query != old)


@pytest.mark.unjudged("pylance compacts such a table only on request")
def test_an_index_behind_a_compaction_with_deferred_remapping(uri):
    rows = pa.table({"id": range(ROWS), "x": [i % 10 for i in range(ROWS)]})
    table = lance.write_dataset(rows, uri, max_rows_per_file=300)
    table.create_scalar_index("x", "BTREE")
    table.optimize.compact_files(target_rows_per_fragment=600, defer_index_remap=True)
    assert b"__lance_frag_reuse" in min((uri / "_versions").glob("*.manifest")).read_bytes()
    assert change_x(uri).indices_pruned == {"x_idx": 1}
    assert_truthful(uri, changed=CHANGED)
    lance.dataset(uri).optimize.optimize_indices()
    assert_truthful(uri, changed=CHANGED)


def test_an_index_build_that_began_before_the_rewrite(uri, table):
    change_x(uri)
    table.create_scalar_index("x", "BTREE")
    assert_truthful(uri, changed=CHANGED)


def test_an_index_build_that_lands_during_the_rewrite(uri, table):
    def transform(batch):
        table.create_scalar_index("x", "BTREE")
        return {"x": [77]}

    assert pennon.update_columns(
        uri, transform=transform, columns=["x"], filter="id = 3"
    ).indices_pruned == {"x_idx": 1}
    assert_truthful(uri, changed=[3])


@pytest.mark.parametrize("asked", [False, True])
def test_compaction_keeps_indexes_truthful_and_loses_none_unasked(uri, table, asked):
    table.create_scalar_index("x", "BTREE")
    table.delete("id % 7 = 0")
    pennon.update_columns(uri, transform={"x": "77"}, filter="id = 1")
    metrics = pennon.dataset(uri).optimize.compact_files(compact_indexed=asked)
    assert metrics.indices_pruned == ({"x_idx": 3} if asked else {})
    assert (metrics.fragments_removed, metrics.fragments_added) == ((4, 2) if asked else (1, 1))
    assert_truthful(uri, changed=[1])
    lance.dataset(uri).optimize.optimize_indices()
    assert_truthful(uri, changed=[1])


def test_an_index_of_stable_row_ids_follows_a_compaction(uri, table):
    table.create_scalar_index("text", "INVERTED")
    table.delete("id % 7 = 0")
    metrics = pennon.dataset(uri).optimize.compact_files()
    assert metrics.fragments_removed == (4 if table.has_stable_row_ids else 0)
    assert coverage(uri) == {
        "text_idx": {each.fragment_id for each in lance.dataset(uri).get_fragments()}
    }
    found = lance.dataset(uri).to_table(["id", "_score"], full_text_query="old")["id"]
    assert sorted(found.to_pylist()) == [i for i in range(ROWS) if i % 7]


def test_dropping_a_column_drops_its_index_and_a_rename_keeps_it(uri, table):
    for column in ("x", "point.a"):
        table.create_scalar_index(column, "BTREE", name=column)
    ours = pennon.dataset(uri)
    ours.drop_columns(["point"])
    ours.alter_columns({"path": "x", "name": "z", "nullable": False})
    assert coverage(uri) == {"x": {0, 1, 2, 3}}
    assert_truthful(uri, "z")


NARROW_POINT = pa.struct([("a", pa.int8()), ("b", pa.int64())])


@pytest.mark.parametrize(
    ("indexed", "kind", "path", "data_type"),
    [
        ("x", "BTREE", "x", pa.int32()),
        ("point.a", "BITMAP", "point.a", pa.int32()),
        ("point.a", "BTREE", "point", NARROW_POINT),
        ("tags", "LABEL_LIST", "tags", pa.list_(pa.int32())),
    ],
)
def test_an_indexed_field_cannot_be_cast(uri, table, indexed, kind, path, data_type):
    table.add_columns(pa.table({"tags": [[i] for i in range(ROWS)]}))
    stale = pennon.dataset(uri)
    table.create_scalar_index(indexed, kind, name="mine")
    before = files_of(uri / "data")
    for ours in (pennon.dataset(uri), stale):
        with pytest.raises(pennon.InvalidInputError, match=r"index 'mine'.*drop_index"):
            ours.alter_columns({"path": path, "data_type": data_type})
        assert files_of(uri / "data") == before
    table.drop_index("mine")
    stale.alter_columns({"path": path, "data_type": data_type})
    assert stale.version == table.version + 1


def field_ids(uri):
    def walk(fields, prefix):
        for field in fields:
            yield prefix + field.name(), field.id()
            yield from walk(field.children(), f"{prefix}{field.name()}.")

    return dict(walk(lance.dataset(uri).lance_schema.fields(), ""))


@pytest.mark.parametrize("stable", [False, True])
@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize("whole", [False, True], ids=["field", "struct"])
def test_a_cast_keeps_the_ids_and_indexes_of_the_other_fields(uri, version, stable, whole):
    values = [{"a": i, "b": i % 10, "tags": [i % 4], "in": {"c": i}} for i in range(90)]
    options = {"data_storage_version": version, "enable_stable_row_ids": stable}
    rows = pa.table({"p": values, "id": range(90)})
    theirs = lance.write_dataset(rows, uri, max_rows_per_file=30, **options)
    theirs.create_scalar_index("p.b", "BTREE", name="b")
    theirs.create_scalar_index("p.tags", "LABEL_LIST", name="tags")
    theirs.delete("id = 13")
    before = field_ids(uri)

    narrow = pa.struct([("a", pa.int8()), *rows.field("p").type.fields[1:]])
    cast = {"path": "p", "data_type": narrow} if whole else {"path": "p.a", "data_type": pa.int8()}
    pennon.dataset(uri).alter_columns(cast)
    assert field_ids(uri) == {**before, "p.a": field_ids(uri)["p.a"]}
    assert field_ids(uri)["p.a"] > max(before.values())
    assert coverage(uri) == {"b": {0, 1, 2}, "tags": {0, 1, 2}}
    theirs = lance.dataset(uri)
    assert theirs.schema.field("p").type == narrow
    assert "ScalarIndexQuery" in theirs.scanner(filter="p.b = 3").explain_plan()
    assert judged(uri, ["p.a"], filter="p.b = 3")["p.a"] == [3, *range(23, 90, 10)]
    assert theirs.count_rows("array_has(p.tags, 1)") == 22
    assert judged(uri)["p"] == pennon.dataset(uri).to_table()["p"].to_pylist()
    pennon.dataset(uri).validate()

    theirs.insert(theirs.to_table(limit=1))
    theirs.update({"id": "-1"}, "id = 3")
    theirs.optimize.compact_files()
    assert_truthful(uri, "p.b")
    assert sorted(judged(uri)["p"], key=lambda p: p["a"]) == [values[0], *values[:13], *values[14:]]
