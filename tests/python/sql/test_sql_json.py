"""JSON stays JSON through SQL. `test_sql_generated.py` compares the functions with pylance's."""

import lance
import pyarrow as pa
import pytest

import pennon

DOCS = ['{"lang": "en", "by": {"id": 1}}', '{"lang": "fr", "by": {"id": 2}, "tags": ["x"]}', None]


@pytest.fixture
def docs(uri):
    rows = {"id": range(3), "doc": pa.array(DOCS, pa.json_()), "text": DOCS}
    return lance.write_dataset(pa.table(rows), uri)


def ids(dataset, filter):
    return dataset.to_table(["id"], filter=filter)["id"].to_pylist()


@pytest.mark.parametrize(
    "condition",
    [
        "json_get_string(doc, 'lang') = 'fr'",
        "json_get_int(json_get(doc, 'by'), 'id') > 1",
        "json_extract(doc, '$.lang') = '\"fr\"'",
        "json_exists(doc, '$.tags')",
        "json_array_contains(doc, '$.tags', 'x')",
        "json_array_length(doc, '$.tags') = 1",
        "json_get(doc, 'by') = jsonb '{ \"id\": 2 }'",
    ],
)
def test_a_job_filters_on_json(uri, docs, condition):
    assert ids(docs, condition) == [1]
    pennon.add_columns(uri, transform={"hit": "true"}, filter=condition)
    assert ids(lance.dataset(uri), "hit") == [1]


@pytest.mark.parametrize(
    ("sql", "path", "expected"),
    [
        ("doc", "$.by.id", [1]),
        ("json_get(doc, 'by')", "$.id", [1]),
        ("json_get(text, 'by')", "$.id", [1]),
        ("CAST(text AS json)", "$.by.id", [1]),
        ("jsonb '[2]'", "$[0]", [0, 1, 2]),
        ("coalesce(json_get(doc, 'by'), '{\"id\": 2}')", "$.id", [1, 2]),
        ("CASE WHEN id > 0 THEN doc END", "$.by.id", [1]),
        ("nullif(doc, '')", "$.by.id", [1]),
        ("array_reverse([NULL, doc])[1]", "$.by.id", [1]),
        ("named_struct('d', doc).d", "$.by.id", [1]),
        ("make_map('k', doc)['k']", "$.by.id", [1]),
        ("array_transform([doc], d -> json_get(d, 'by'))[1]", "$.id", [1]),
    ],
)
def test_a_new_column_is_json(uri, docs, sql, path, expected):
    assert pennon.dataset(uri).to_table({"y": sql})["y"].type == pa.json_()
    pennon.add_columns(uri, transform={"y": sql})
    theirs = lance.dataset(uri)
    assert theirs.schema.field("y").type == pa.json_()
    assert ids(theirs, f"json_extract(y, '{path}') = '2'") == expected


@pytest.mark.parametrize("sql", ["CAST(doc AS string)", "coalesce(doc, text)", "nvl(doc, 'none')"])
def test_json_beside_other_text_is_a_string(uri, docs, sql):
    assert pennon.dataset(uri).to_table({"y": sql})["y"].type == pa.string()


def test_a_path_selects_runs_of_items(uri):
    """pylance judges only the first two rows: it runs out of memory on an empty array."""
    rows = pa.table({"doc": pa.array(["[1, 2, [3]]", "[1]", "[]"], pa.json_())})
    theirs = lance.write_dataset(rows.slice(0, 2), "memory://")
    lance.write_dataset(rows, uri)
    for run in ["1 to last", "0 to 1", "last - 9 to 9", "2 to 1", "last, 0 to 0"]:
        column = {"y": f"json_extract(doc, '$[{run}]')"}
        expected = [*theirs.to_table(column)["y"].to_pylist(), None]
        assert pennon.dataset(uri).to_table(column)["y"].to_pylist() == expected, run


def test_json_within_a_struct_stays_json(uri, docs):
    pennon.add_columns(uri, transform={"s": "named_struct('d', doc)"})
    pennon.add_columns(uri, transform={"y": "s.d"})
    theirs = lance.dataset(uri)
    assert ids(theirs, "json_exists(s.d, '$.tags') AND json_exists(y, '$.tags')") == [1]


def test_json_updates_json_and_strings(uri, docs):
    pennon.update_columns(uri, transform={"doc": "json_get(doc, 'by')", "text": "doc"})
    assert ids(lance.dataset(uri), "json_get_int(doc, 'id') = 2 AND text LIKE '%\"fr\"%'") == [1]


def test_a_computed_column_of_json_is_fresh(uri, docs):
    pennon.dataset(uri).refresh([pennon.Computed("y", "json_get(doc, 'by')")])
    refreshed = lance.dataset(uri)
    assert ids(refreshed, "json_get_int(y, 'id') = 2") == [1]
    pennon.dataset(uri).refresh()
    assert lance.dataset(uri).version == refreshed.version


def test_the_bytes_that_pylance_makes_of_json_can_be_searched(uri, docs):
    docs.add_columns({"by": "json_get(doc, 'by')"})
    assert docs.schema.field("by").type == pa.large_binary()
    assert ids(pennon.dataset(uri), "json_get_int(`by`, 'id') = 2") == [1]
    with pytest.raises(pennon.InvalidInputError, match="not in Lance's binary form"):
        ids(pennon.dataset(uri), "json_exists(CAST(text AS binary), '$')")
