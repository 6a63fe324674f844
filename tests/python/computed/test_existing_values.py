"""Values that the table cannot vouch for are neither overwritten nor accepted unasked."""

import lance
import pyarrow as pa
import pytest

import pennon
from pennon import Computed
from support.definitions import computed_rows, first, function
from support.rivals import append, by_id, rewrite
from support.tables import numbers


@pytest.mark.parametrize("engine", [pennon, lance])
def test_a_cast_output_is_not_taken_for_corrected(uri, engine):
    numbers(uri)
    pennon.refresh(uri, [function()])
    engine.dataset(uri).alter_columns({"path": "y", "data_type": pa.int32()})
    with pytest.raises(pennon.InvalidInputError, match="'y': it was cast"):
        pennon.refresh(uri, [function()])
    assert computed_rows(uri, [function()], keep_values=["y"]) == {"y": 0}
    assert computed_rows(uri, [function(version="2")]) == {"y": 100}
    with pytest.raises(pennon.InvalidInputError, match="makes 'y' int8, but it is int32"):
        pennon.refresh(uri, [function(output_schema=pa.schema([("y", pa.int8())]))])


def test_force_takes_a_column_over_and_changes_its_kind(uri):
    numbers(uri)
    assert computed_rows(uri, [function("x", "id")], force=["x"], limit=10) == {"x": 10}
    assert computed_rows(uri, [function("x", "id")]) == {"x": 90}
    with pytest.raises(pennon.InvalidInputError, match="declared as a function"):
        pennon.refresh(uri, [Computed("x", "id * 2")])
    pennon.refresh(uri, [Computed("x", "id * 2")], force=["x"])
    assert lance.dataset(uri).schema.names == ["id", "x", "text"]
    assert by_id(uri, "x") == {i: 2 * i for i in range(100)}


@pytest.mark.parametrize("change", ["cast", "fewer columns", "track"])
def test_keep_values_does_not_accept_a_value_whose_inputs_have_changed(uri, change):
    numbers(uri)
    pair = pennon.per_row(lambda x: {"y": x, "z": x})
    computed = [Computed(["y", "z"], pair, version="1")]
    pennon.refresh(uri, computed)
    rewrite(uri, "x", {2: 7})
    if change == "cast":
        lance.dataset(uri).alter_columns({"path": "y", "data_type": pa.int32()})
        assert pennon.status(uri)["y"].stale == 100
    elif change == "fewer columns":
        computed = [function()]
    else:
        computed = [Computed(["y", "z"], pair, version="1", track={"x": "id"})]
    assert computed_rows(uri, computed, keep_values=["y"])["y"] == 1
    assert (by_id(uri, "y")[2], pennon.status(uri)["y"].fresh) == (7, 100)


def test_a_correction_stands_when_other_columns_are_hashed(uri):
    numbers(uri)
    pennon.refresh(uri, [function()])
    rewrite(uri, "y", {3: -1})
    tracked = [function(track={"x": "text"})]
    assert computed_rows(uri, tracked) == {"y": 99}
    pennon.dataset(uri).alter_columns({"path": "x", "name": "w"})
    wider = [Computed("y", first, read_columns=["w", "id"], version="1")]
    assert (computed_rows(uri, wider), by_id(uri, "y")[3]) == ({"y": 99}, -1)
    rewrite(uri, "w", {3: 5})
    assert (computed_rows(uri, wider), by_id(uri, "y")[3]) == ({"y": 1}, 5)


def test_values_that_keep_values_did_not_reach_are_not_overwritten(uri):
    def interrupt(progress):
        if lance.dataset(uri).version > 1:
            raise KeyboardInterrupt

    numbers(uri)
    with pytest.raises(KeyboardInterrupt):
        pennon.refresh(uri, [function("x", "id")], keep_values=["x"], progress=interrupt)
    with pytest.raises(pennon.InvalidInputError, match="keep_values has yet to finish"):
        pennon.refresh(uri, [function("x", "id")])
    assert computed_rows(uri, [function("x", "id")], keep_values=["x"]) == {"x": 0}
    assert computed_rows(uri, [function("x", "id")]) == {"x": 0}
    assert by_id(uri, "x")[4] == 40


@pytest.mark.parametrize("way", ["drop", "rename"])
@pytest.mark.parametrize(
    "definition", [Computed("y", "x * 2"), function()], ids=["sql", "function"]
)
def test_a_column_that_takes_the_place_of_an_output_is_left_alone(uri, definition, way):
    numbers(uri)
    pennon.refresh(uri, [definition])
    table = lance.dataset(uri)
    if way == "drop":
        table.drop_columns(["y"])
        table.add_columns({"y": "id + 500"})
    else:
        table.add_columns({"gold": "id + 500"})
        table.alter_columns({"path": "y", "name": "old"})
        table.alter_columns({"path": "gold", "name": "y"})
    with pytest.raises(pennon.InvalidInputError, match=r"cast or replaced|never declared"):
        pennon.refresh(uri, [definition])
    assert by_id(uri, "y")[1] == 501


def test_undeclared_sql_leaves_no_mark(uri):
    numbers(uri)
    schema = lance.dataset(uri).schema
    pennon.refresh(uri, [Computed("x", "id")], force=["x"])
    append(uri)
    assert computed_rows(uri) == {"x": 10}
    pennon.undeclare(uri, "x")
    assert lance.dataset(uri).schema.equals(schema, check_metadata=True)


@pytest.mark.parametrize("kind", [pa.binary(), pa.large_binary()])
def test_stamps_that_came_back_as_plain_binary_still_serve(uri, kind):
    numbers(uri)
    pennon.refresh(uri, [function(reads="text")])
    rows = lance.dataset(uri).to_table()
    types = [pa.int64(), pa.int64(), pa.large_string(), pa.large_string(), kind]
    lance.write_dataset(
        rows.cast(pa.schema(zip(rows.column_names, types, strict=True))), uri, mode="overwrite"
    )
    lance.dataset(uri).update({"text": "'new'"}, "id = 4")
    assert computed_rows(uri, [function(reads="text")]) == {"y": 1}
    assert computed_rows(uri, [function(reads="text", version="2")], keep_values=["y"]) == {"y": 0}
    assert pennon.status(uri)["y"].fresh == 100
    assert pennon.dataset(uri).schema.names == ["id", "x", "text", "y"]
