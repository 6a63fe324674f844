"""What format 2.0 cannot hold, and what reading it costs."""

import lance
import lance.file
import numpy as np
import pyarrow as pa
import pytest

import pennon
import pennon.file
from support.arrays import POINT, make_array, seeded
from support.tables import assert_same, files_of, judged, numbers

FULL = {"x": 1, "name": "a"}
NULL_STRUCT = r"column 'p'.*format 2\.0 cannot store a null struct"


def points(batch):
    return {"p": pa.array([FULL] * len(batch), POINT)}


@pytest.mark.parametrize(
    "values",
    [
        pa.array([FULL, None], POINT),
        pa.array([[FULL], [None]], pa.list_(POINT)),
        pa.array([{"inner": None}], pa.struct([("inner", POINT)])),
        pa.array([{}, None], pa.struct([])),
    ],
    ids=lambda values: str(values.type),
)
def test_a_null_struct_is_refused(uri, values):
    with pytest.raises(pennon.InvalidInputError, match=NULL_STRUCT):
        pennon.write_dataset({"p": values}, uri, data_storage_version="2.0")
    assert not uri.exists()


def test_a_null_struct_that_a_null_list_hides_is_no_value(uri):
    items = pa.array([FULL, None, FULL], POINT)
    lists = pa.ListArray.from_arrays([0, 1, 2, 3], items, mask=pa.array([False, True, False]))
    pennon.write_dataset({"p": lists}, uri, data_storage_version="2.0")
    assert judged(uri) == {"p": [[FULL], None, [FULL]]}


def test_a_filter_may_not_leave_null_structs_in_a_file(uri):
    numbers(uri, data_storage_version="2.0").delete("id % 7 = 0")
    before = files_of(uri)
    with pytest.raises(pennon.InvalidInputError, match=NULL_STRUCT):
        pennon.add_columns(uri, transform=points, filter="id < 30")
    assert files_of(uri) == before

    # A fragment without a file for the column is null without storing anything.
    pennon.add_columns(uri, transform=points, filter="id < 25")
    table = judged(uri)
    assert table["p"] == [FULL if i < 25 else None for i in table["id"]]
    assert pennon.dataset(uri).to_table().to_pydict() == table
    before = files_of(uri)
    with pytest.raises(pennon.InvalidInputError, match=NULL_STRUCT):
        pennon.update_columns(uri, transform=points, columns=["p"], filter="id = 30")
    assert files_of(uri) == before


@pytest.mark.parametrize(
    "kind",
    [
        pa.int64(),
        pa.large_string(),
        pa.list_(pa.float32(), 5),
        pa.list_(POINT),
        pa.list_(pa.bool_()),
    ],
    ids=str,
)
def test_a_few_rows_cost_a_few_bytes(uri, kind):
    values = make_array(seeded(str(kind)), kind, 60_000, version="2.0")
    lance.write_dataset(pa.table({"v": values}), uri, data_storage_version="2.0")
    rows = [7, 30_000, 59_999]
    seen = []

    def transform(batch):
        seen.extend(batch["v"].to_pylist())
        return {"n": range(len(batch))}

    condition = f"_rowaddr IN {tuple(rows)}"
    result = pennon.add_columns(uri, transform=transform, read_columns=["v"], filter=condition)
    assert seen == values.take(rows).to_pylist()
    assert values.nbytes > 250_000
    assert 0 < result.bytes_read < 40_000


@pytest.mark.parametrize("version", ["2.0", "2.2"])
def test_a_dictionary_that_uses_every_key_still_has_room_for_nulls(tmp_path, version):
    keys = pa.array([*range(128), None] * 3, pa.int8())
    table = pa.table({"d": pa.DictionaryArray.from_arrays(keys, np.arange(128).astype(str))})
    with pennon.file.LanceFileWriter(tmp_path / "f", version=version) as out:
        out.write_batch(table)
    for engine in (pennon.file, lance.file):
        assert_same(engine.LanceFileReader(str(tmp_path / "f")).read_all().to_table(), table)


@pytest.mark.parametrize("compression", ["none", "zstd", "fsst"])
def test_damage_gives_an_error_that_names_the_file_or_valid_arrays(tmp_path, compression, round_):
    rng = seeded(compression, round_)
    kinds = [pa.list_(POINT), pa.list_(pa.bool_(), 3), pa.dictionary(pa.int8(), pa.string())]
    arrays = [make_array(rng, kind, 20, version="2.0") for kind in kinds]
    metadata = {"lance-encoding:compression": compression}
    schema = pa.schema([pa.field(f"c{i}", kind, metadata=metadata) for i, kind in enumerate(kinds)])
    path = tmp_path / "damaged.lance"
    with pennon.file.LanceFileWriter(path, version="2.0") as out:
        out.write_batch(pa.table(arrays, schema=schema))
    whole = path.read_bytes()
    metadata = pennon.file.LanceFileReader(path).metadata()
    buffers = [
        each for column in metadata.columns for page in column.pages for each in page.buffers
    ]
    stored = metadata.global_buffers[0]
    places = [
        place for each in buffers for place in range(each.position, each.position + each.size)
    ]
    places += range(stored.position + stored.size, len(whole) - 8)
    messages = []
    for place in rng.choice(places, 600):
        damaged = bytearray(whole)
        damaged[place] ^= 1 << int(rng.integers(8))
        with path.open("r+b") as file:
            file.write(damaged)
        try:
            reader = pennon.file.LanceFileReader(path)
            reader.read_all().to_table().validate(full=True)
            reader.take_rows([0, 7, 8, 19]).to_table().validate(full=True)
        except (pennon.CorruptDataError, pennon.UnsupportedError) as error:
            messages.append(str(error))
    assert len(messages) > 100
    assert [message for message in messages if "damaged.lance" not in message] == []


@pytest.mark.parametrize("how", ["stream", "transform", "merge", "cast"])
def test_pylance_can_cast_a_field_of_a_struct_that_pennon_wrote(uri, how):
    """It then finds the struct's own column by the ids in the data file's schema."""
    inner = pa.struct([("a", pa.float64()), ("b", pa.int8())])
    kind = pa.struct([("first", inner), ("second", inner)])
    rows = pa.table({"s": pa.array([{"first": (1, 2), "second": (3, 4)}], kind)})
    theirs = lance.write_dataset(pa.table({"id": [1], "x": [1]}), uri, data_storage_version="2.0")
    if how == "transform":
        pennon.add_columns(uri, transform=lambda batch: rows)
    elif how == "merge":
        pennon.merge_columns(uri, rows.append_column("id", [[1]]), on="id")
    elif how == "stream":
        pennon.dataset(uri).add_columns(rows)
    else:
        theirs.add_columns(rows)
        pennon.dataset(uri).alter_columns({"path": "s.second.b", "data_type": pa.int32()})
    lance.dataset(uri).alter_columns({"path": "s.second.b", "data_type": pa.int64()})
    assert lance.dataset(uri).to_table(["s"]).to_pylist() == rows.to_pylist()
