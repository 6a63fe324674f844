"""Any type can be a target, whatever rows are deleted, matched or left alone."""

import lance
import numpy as np
import pyarrow as pa
import pytest

import pennon
import pennon.file
from support.arrays import DISTRIBUTIONS, FIXED_NOT_NULL, NULLS, POINT, make_array, seeded, types_of
from support.tables import VERSIONS, assert_same, files_of, fragment_files, judged, numbers

ROWS = 3000
MATCHES = {
    "id >= 700 AND id < 1900": lambda ids: (ids >= 700) & (ids < 1900),
    "id % 97 = 3": lambda ids: ids % 97 == 3,
    "id % 5 <> 0": lambda ids: ids % 5 != 0,
}


def pick(values, ids):
    return pa.concat_arrays([values]).take(ids)


@pytest.mark.parametrize(
    ("version", "kind"), [(each, kind) for each in VERSIONS for kind in types_of(each)], ids=str
)
def test_every_type_is_added_and_updated(uri, version, kind, round_):
    rng = seeded(version, str(kind), round_)

    def some_values():
        return make_array(rng, kind, ROWS, rng.choice(NULLS), rng.choice(DISTRIBUTIONS), version)

    old = some_values()
    table = pa.table({"id": np.arange(ROWS), "old": old})
    writer = pennon if kind in FIXED_NOT_NULL else lance
    writer.write_dataset(table, uri, max_rows_per_file=1200, data_storage_version=version)
    lance.dataset(uri).delete("id % 11 = 0 OR id BETWEEN 1500 AND 1600")
    ids = lance.dataset(uri).to_table(["id"])["id"].to_numpy()
    expected = {"old": old, "new": pa.nulls(ROWS, kind)}

    steps = list(MATCHES.items())
    if version == "2.0" and pa.types.is_struct(kind):
        steps[0] = ("id >= 0", lambda ids: ids >= 0)  # No row may be left null.
    for step, (condition, matches) in enumerate(steps):
        values = some_values()
        names = ["new"] if step == 0 else ["old", "new"]
        job = {
            "transform": lambda batch, values=values, names=names: dict.fromkeys(
                names, pick(values, batch["id"])
            ),
            "read_columns": ["id"],
            "filter": condition,
            "batch_size": 500,
        }
        if step == 0:
            pennon.add_columns(uri, output_schema=pa.schema([("new", kind)]), **job)
        else:
            pennon.update_columns(uri, columns=names, **job)
        rows = np.arange(ROWS)
        for name in names:
            both = pa.concat_arrays([expected[name], values])
            expected[name] = both.take(rows + ROWS * matches(rows))
        wanted = pa.table({"id": ids, **{name: pick(each, ids) for name, each in expected.items()}})
        assert_same(lance.dataset(uri).to_table(), wanted)
        assert_same(pennon.dataset(uri).to_table(), wanted)


@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize("nullable", [True, False])
@pytest.mark.parametrize("deleted", ["id < 10", "id >= 10 AND id < 20", "id >= 20", "id <> 17"])
def test_wholly_deleted_batches(uri, version, nullable, deleted):
    numbers(uri, rows=30, per_fragment=30, data_storage_version=version).delete(deleted)
    live = judged(uri)["id"]
    strict = pa.struct(
        [pa.field("tags", pa.list_(pa.string()), False), pa.field("n", pa.int8(), False)]
    )
    kinds = {
        "number": (pa.int64(), lambda i: i),
        "word": (pa.dictionary(pa.int8(), pa.string()), str),
        "vector": (pa.list_(pa.float32(), 2), lambda i: [i, i]),
        "nested": (strict, lambda i: {"tags": [str(i)], "n": i}),
    }
    batches = []

    def transform(batch):
        batches.append(ids := batch["id"].to_pylist())
        return {name: [make(i) for i in ids] for name, (_, make) in kinds.items()}

    schema = pa.schema([pa.field(name, kind, nullable) for name, (kind, _) in kinds.items()])
    pennon.add_columns(uri, transform=transform, output_schema=schema, batch_size=10)
    assert all(batches)
    assert [i for batch in batches for i in batch] == live
    assert judged(uri, list(kinds)) == {
        name: [make(i) for i in live] for name, (_, make) in kinds.items()
    }


@pytest.mark.parametrize("version", VERSIONS)
def test_a_list_of_structs_is_retired_whole_and_new_ids_lie_above_its_children(uri, version):
    points = pa.array([[{"x": i, "name": "a"}] for i in range(4)], pa.list_(POINT))
    lance.write_dataset(
        pa.table({"id": range(4), "points": points}), uri, data_storage_version=version
    )
    pennon.update_columns(
        uri, transform=lambda batch: {"points": [[]]}, columns=["points"], filter="id = 1"
    )
    pennon.add_columns(uri, transform={"later": "id"})
    old, new, later = (ids for _, ids in fragment_files(uri)[0])
    assert set(old) == {0, -2}
    assert new[-2:] == [3, 4]
    assert later == [5]
    assert [len(row) for row in judged(uri)["points"]] == [1, 0, 1, 1]


def test_a_dropped_columns_id_is_not_given_out_while_a_file_lists_it(uri):
    numbers(uri).drop_columns(["text"])
    pennon.dataset(uri).add_columns(pa.field("fresh", pa.string()))
    assert judged(uri)["fresh"] == [None] * 100


def test_a_null_struct_stays_distinct_from_a_struct_of_nulls(uri):
    blank = {"x": None, "name": None}
    full = {"x": 1, "name": "a"}
    lance.write_dataset(
        pa.table({"id": range(5), "p": pa.array([None, blank, full, full, full], POINT)}), uri
    )
    pennon.update_columns(
        uri, transform=lambda batch: {"p": [blank, None]}, columns=["p"], filter="id IN (2, 3)"
    )
    assert judged(uri)["p"] == [None, blank, blank, None, full]


def test_results_are_cast_to_the_columns_type_and_may_be_sliced(uri):
    kind = pa.list_(pa.float32(), 2)
    lance.write_dataset(pa.table({"id": range(4), "v": pa.array([[0, 0]] * 4, kind)}), uri)
    doubles = pa.array([[9.0], [0.5, 1.5], None, [2.0, 3.0]], pa.list_(pa.float64()))
    job = {"columns": ["v"], "filter": "id > 0"}
    pennon.update_columns(uri, transform=lambda batch: {"v": doubles[1:]}, **job)
    assert lance.dataset(uri).to_table(["v"]) == pa.table(
        {"v": pa.array([[0, 0], [0.5, 1.5], None, [2, 3]], kind)}
    )
    with pytest.raises(pennon.InvalidInputError, match=r"'v'.*1 items is given where 2"):
        pennon.update_columns(uri, transform=lambda batch: {"v": doubles[:3]}, **job)
    with pytest.raises(pennon.InvalidInputError, match=r"'v'.*overflows"):
        pennon.update_columns(uri, transform=lambda batch: {"v": np.full((3, 2), 1e300)}, **job)


def test_a_computed_column_is_refused_and_keeps_its_metadata(uri):
    field = pa.field("made", pa.int64(), metadata={"computed_column": "true"})
    lance.write_dataset(pa.table([[1], [2]], schema=pa.schema([("id", pa.int64()), field])), uri)
    before = files_of(uri)
    with pytest.raises(pennon.InvalidInputError, match="computed column"):
        pennon.update_columns(uri, transform={"made": "0"})
    assert files_of(uri) == before
    pennon.update_columns(uri, transform={"id": "made"})
    pennon.add_columns(uri, transform={"other": "made"})
    assert lance.dataset(uri).schema.field("made").equals(field, check_metadata=True)


def pages_of(uri, column):
    """The bytes of each page of a column in the first fragment."""
    path, fields = next(each for each in fragment_files(uri)[0] if column in each[1])
    content = (uri / "data" / path).read_bytes()
    pages = (
        pennon.file.LanceFileReader(uri / "data" / path)
        .metadata()
        .columns[fields.index(column)]
        .pages
    )
    return [
        b"".join(content[b.position : b.position + b.size] for b in page.buffers) for page in pages
    ]


@pytest.mark.parametrize("version", VERSIONS)
def test_untouched_pages_are_copied_as_they_are(uri, version):
    texts = [f"{i:07} is a number" for i in range(300_000)]
    table = pa.table({"id": range(len(texts)), "text": texts})
    lance.write_dataset(
        table.to_reader(50_000), uri, data_storage_version=version, data_cache_bytes=1 << 20
    )
    before = pages_of(uri, 1)
    pennon.update_columns(uri, transform={"text": "'new'"}, filter="id = 120000")
    texts[120_000] = "new"
    assert judged(uri)["text"] == texts
    assert len(before) > 3
    assert sum(page not in pages_of(uri, 1) for page in before) == 1


VECTOR = pa.list_(pa.float32(), 128)


@pytest.mark.parametrize(
    ("version", "kind", "nulls"),
    [("2.0", VECTOR, False)]
    + [("2.2", kind, nulls) for kind in (VECTOR, pa.binary()) for nulls in (False, True)],
    ids=str,
)
def test_untouched_ranges_of_pages_with_wide_values_are_copied(uri, version, kind, nulls):
    rows = 12_000
    raw = np.random.default_rng(0).random(rows * 128, np.float32)
    mask = pa.array(nulls & (np.arange(rows) % 9 == 0))
    values = pa.FixedSizeListArray.from_arrays(raw, 128, mask=mask)
    if kind == pa.binary():
        values = pa.array(
            [row.tobytes() for row in raw.reshape(rows, -1)], mask=mask.to_numpy(False)
        )
    lance.write_dataset(
        pa.table({"id": range(rows), "v": values}), uri, data_storage_version=version
    )
    (before,) = pages_of(uri, 1)
    pennon.update_columns(
        uri,
        transform=lambda batch: {"v": values[1:3]},
        columns=["v"],
        read_columns=[],
        filter="id IN (6001, 6002)",
    )
    expected = pa.concat_arrays([values[:6001], values[1:3], values[6003:]])
    assert_same(lance.dataset(uri).to_table(["v"]), pa.table({"v": expected}))
    assert_same(
        lance.dataset(uri).take([6000, 6003, rows - 1], ["v"]),
        pa.table({"v": expected.take([6000, 6003, rows - 1])}),
    )
    head, _, tail = pages_of(uri, 1)
    assert head[: 2 << 20] == before[: 2 << 20]
    assert tail[: 2 << 20] in before
