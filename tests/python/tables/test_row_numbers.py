"""`_rowoffset` and the versions of rows, beside pylance."""

import lance
import pyarrow as pa
import pytest

import pennon
from support.rivals import by_id
from support.tables import judged, numbers

CREATED, UPDATED = "_row_created_at_version", "_row_last_updated_at_version"


@pytest.fixture
def theirs(uri):
    table = numbers(uri, 40, 10, enable_stable_row_ids=True)
    table.delete("id % 7 = 0 OR id BETWEEN 17 AND 22")
    table.insert(pa.table({"id": [40, 41], "x": [1, 2]}))
    table.update({"x": "0"}, "id IN (3, 40)")
    return table


@pytest.mark.parametrize("name", ["_rowoffset", CREATED, UPDATED])
def test_every_way_of_reading_agrees_with_pylance(uri, theirs, name):
    for read in (
        lambda table: table.to_table(["id", name]),
        lambda table: table.to_table([name], filter="id > 12", offset=3, limit=15),
        lambda table: table.to_table({"next": f"{name} + 1"}),
        lambda table: table.take([20, 0, 20], [name]),
        lambda table: table.get_fragments()[2].to_table(columns=[name]),
    ):
        assert read(pennon.dataset(uri)).to_pydict() == read(theirs).to_pydict()


def test_they_serve_as_filters(uri, theirs):
    table = pennon.dataset(uri)
    assert table.to_table(filter="_rowoffset IN (2, 25)") == theirs.take([2, 25])
    table.add_columns({"born": CREATED}, filter=f"{UPDATED} > 1")
    assert {id: born for id, born in by_id(uri, "born").items() if born} == {3: 1, 40: 3, 41: 3}
    assert table.delete(f"{CREATED} = 3") == {"num_deleted_rows": 2}


def test_what_cannot_be_told_is_refused(uri, theirs, tmp_path):
    table = pennon.dataset(uri)
    for call in (
        lambda: table.add_columns({"n": "_rowoffset"}),
        lambda: table.update_columns({"x": "1"}, filter="_rowoffset < 3"),
        lambda: table.delete("_rowoffset < 3"),
    ):
        with pytest.raises(pennon.InvalidInputError, match="only a scan or a take"):
            call()
    with pytest.raises(pennon.InvalidInputError, match="changes when a row moves"):
        table.refresh([pennon.Computed("v", UPDATED)])
    assert table.latest_version == theirs.version
    plain = pennon.write_dataset({"id": [1]}, tmp_path / "plain")
    for call in (plain.count_rows, plain.delete):
        with pytest.raises(pennon.InvalidInputError, match="stable row ids"):
            call(f"{CREATED} > 0")


def test_a_typed_null_writes_no_data(uri):
    numbers(uri)
    pennon.add_columns(uri, transform={"a": "CAST(NULL AS string)", "b": "NULL::int + 1"})
    assert [len(each.data_files()) for each in lance.dataset(uri).get_fragments()] == [1] * 4
    assert lance.dataset(uri).schema.field("a").type == pa.string()
    pennon.add_columns(uri, transform={"c": "CAST(NULL AS int)", "d": "1"})
    pennon.update_columns(uri, transform={"x": "CAST(NULL AS int)"})
    rows = judged(uri)
    assert [set(rows[name]) for name in "abcdx"] == [{None}, {None}, {None}, {1}, {None}]
