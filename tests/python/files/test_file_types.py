"""Types and sizes that the generated matrix does not reach, in every format and both ways."""

import lance
import lance.arrow
import lance.file
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest

import pennon
import pennon.file
from support.arrays import POINT, make_array, seeded
from support.tables import VERSIONS, assert_same, unsliced

ROWS = 600
PACKED = {"lance-encoding:packed": "true"}
PAIR = pa.struct([pa.field("a", pa.int16(), False), pa.field("b", pa.float64(), False)])


def check_table(tmp_path, table, version, stored=None):
    """Each engine writes `table` and reads both results. Then it takes two backfills."""
    stored = table if stored is None else stored
    for engine in (pennon, lance):
        uri = tmp_path / engine.__name__
        engine.write_dataset(table, uri, data_storage_version=version)
        for reader in (pennon, lance):
            assert_same(reader.dataset(uri).to_table(), stored)
            assert_same(reader.dataset(uri).take([len(table) - 1]), stored[-1:])
        assert pennon.dataset(uri).schema.equals(lance.dataset(uri).schema, check_metadata=True)

    lance.dataset(uri).delete("_rowid = 1")
    field = table.schema.field(0)
    pennon.add_columns(
        uri,
        transform=lambda batch: {"copy": batch[field.name]},
        output_schema=pa.schema([field.with_name("copy")]),
    )
    pennon.update_columns(
        uri, transform=lambda batch: table[-1:], columns=[field.name], filter="_rowid = 2"
    )
    old = stored[0].combine_chunks()
    columns = [pa.concat_arrays([old[:1], middle, old[3:]]) for middle in (old[-1:], old[2:3])]
    for reader in (pennon, lance):
        assert_same(reader.dataset(uri).to_table(), pa.table(columns, [field.name, "copy"]))


def table_of(values, metadata=None):
    return pa.table([values], schema=pa.schema([pa.field("v", values.type, metadata=metadata)]))


@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize(
    ("view", "kind"),
    [
        (pa.string_view(), pa.string()),
        (pa.binary_view(), pa.binary()),
        (pa.list_(pa.string_view()), pa.list_(pa.string())),
        (pa.struct([("s", pa.binary_view())]), pa.struct([("s", pa.binary())])),
    ],
    ids=str,
)
def test_views_are_stored_as_plain_strings(tmp_path, version, view, kind):
    values = make_array(seeded(str(kind)), kind, ROWS, version=version)
    check_table(tmp_path, table_of(pa.array(values.to_pylist(), view)), version, table_of(values))


@pytest.mark.parametrize(
    ("version", "extra"),
    [(each, pa.binary(3)) for each in VERSIONS]
    + [(each, pa.list_(pa.float32(), 4)) for each in ("2.0", "2.2")]
    + [("2.2", pa.string()), ("2.2", pa.large_binary())],
    ids=str,
)
@pytest.mark.parametrize("nulls", ["none", "some"])
def test_packed_structs(tmp_path, version, extra, nulls):
    kind = pa.struct([*PAIR, pa.field("c", extra, False)])
    values = make_array(seeded(str(kind)), kind, ROWS, nulls, version=version)
    check_table(tmp_path, table_of(values, PACKED), version)
    (path, *_) = (tmp_path / "pennon" / "data").iterdir()
    (column,) = pennon.file.LanceFileReader(path).metadata().columns
    assert "packed" in column.pages[0].encoding


@pytest.mark.parametrize("version", VERSIONS)
def test_packed_structs_in_lists(tmp_path, version):
    kind = pa.list_(pa.field("item", PAIR, metadata=PACKED))
    check_table(tmp_path, table_of(make_array(seeded(), kind, ROWS, version=version)), version)


@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize("size", [None, 4])
def test_bfloat16(tmp_path, version, size):
    values = lance.arrow.bfloat16_array([None if i == 5 else i / 8 for i in range(ROWS)])
    values = values if size is None else pa.FixedSizeListArray.from_arrays(values, size)
    check_table(tmp_path, table_of(values), version)


@pytest.mark.parametrize(
    ("version", "kind"),
    [(each, pa.struct([])) for each in VERSIONS]
    + [(each, pa.struct([("none", pa.struct([])), ("n", pa.int8())])) for each in VERSIONS]
    + [("2.0", pa.list_(pa.struct([])))],
    ids=str,
)
def test_structs_without_fields(tmp_path, version, kind):
    row = [{}, {}] if pa.types.is_list(kind) else {"none": {}, "n": 1} if kind.num_fields else {}
    check_table(tmp_path, table_of(pa.array([row] * 5, kind)), version)


@pytest.mark.parametrize("version", VERSIONS)
def test_metadata_is_kept_at_every_depth(tmp_path, version):
    item = pa.field("element", pa.int8(), metadata={"unit": "µm"})
    kind = pa.struct([pa.field("sizes", pa.list_(item), metadata={"empty": ""})])
    unknown = {"ARROW:extension:name": "example.box", "ARROW:extension:metadata": "{}"}
    table = table_of(pa.array([{"sizes": [1]}] * 4, kind), unknown)
    table = table.replace_schema_metadata({"raw": b"\x01text", "owner": "labels"})
    check_table(tmp_path, table, version)
    for engine in ("pennon", "lance"):
        schema = lance.dataset(tmp_path / engine).schema
        assert schema.metadata == table.schema.metadata
        assert schema.field(0).equals(table.schema.field(0), check_metadata=True)


@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize("kind", [pa.large_binary(), pa.list_(pa.int32())], ids=str)
def test_one_value_larger_than_a_page(tmp_path, version, kind):
    numbers = np.random.default_rng(0).integers(2**31, size=3 << 20, dtype=np.int32)
    large = numbers.tobytes() if kind == pa.large_binary() else numbers
    values = pa.array([large[:4], None, large, large[:0], large[:9], large[1:]], kind)
    check_table(tmp_path, table_of(values), version)


@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize("item", [pa.int32(), POINT, pa.list_(pa.string())], ids=str)
@pytest.mark.parametrize("filled", [[], [0, 200_000, 200_001, 499_999]], ids=["none", "few"])
def test_very_long_runs_of_null_and_empty_lists(tmp_path, version, item, filled):
    rows = np.arange(500_000)
    lengths = np.isin(rows, filled) * 2
    items = make_array(seeded(), item, int(lengths.sum()), "none")
    mask = pa.array((rows // 130_000 % 2 == 0) & (lengths == 0))
    values = pa.ListArray.from_arrays(np.append(0, lengths.cumsum()), items, mask=mask)
    check_table(tmp_path, unsliced(table_of(values)), version)


@pytest.mark.parametrize("version", ["2.0", "2.2"])
def test_more_than_2_gib_of_strings_in_a_column(tmp_path, version):
    size, per_batch, batches = 1 << 19, 64, 66
    assert size * per_batch * batches > 2**31
    values = pa.array([f"{i:08}".ljust(size, "x") for i in range(per_batch)])
    table = table_of(values, {"lance-encoding:compression": "zstd"})
    path = tmp_path / "large.lance"
    with pennon.file.LanceFileWriter(path, version=version) as out:
        for _ in range(batches):
            out.write_batch(table)
    row = 0
    for batch in pennon.file.LanceFileReader(path).read_all(batch_size=1 << 20).to_batches():
        assert pc.all(pc.equal(pc.binary_length(batch[0]), size)).as_py()
        assert batch[0][-1] == values[(row + len(batch) - 1) % per_batch]
        row += len(batch)
    assert row == per_batch * batches
    for engine in (pennon.file, lance.file):
        taken = engine.LanceFileReader(str(path)).take_rows([1, row - 1]).to_table()
        assert_same(taken, table.take([1, per_batch - 1]))


@pytest.mark.parametrize(
    ("version", "field", "message"),
    [
        *(
            (each, field, "needs format 2.2")
            for each in ("2.0", "2.1")
            for field in [
                pa.field("v", pa.map_(pa.string(), pa.int8())),
                pa.field("v", pa.list_(POINT, 2)),
                pa.field("v", POINT, metadata=PACKED),
            ]
        ),
        ("2.1", pa.field("v", pa.struct([("a", pa.list_(pa.int8(), 2))]), metadata=PACKED), "2.2"),
        *(
            (each, field, message)
            for each in VERSIONS
            for field, message in [
                (pa.field("v", pa.month_day_nano_interval()), "cannot store the type"),
                (pa.field("v", pa.list_(pa.string(), 2)), "cannot store the type"),
                (
                    pa.field("v", pa.struct([("b", pa.bool_())]), metadata=PACKED),
                    "cannot hold bool",
                ),
            ]
        ),
        ("2.2", pa.field("v", pa.list_(pa.struct([]))), "list of structs without fields"),
    ],
    ids=str,
)
def test_what_a_format_cannot_store_is_refused_by_name(tmp_path, version, field, message):
    with pytest.raises(pennon.UnsupportedError, match=f"'v'.*{message}"):
        pennon.file.LanceFileWriter(tmp_path / "f", pa.schema([field]), version=version)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("version", VERSIONS)
def test_a_packed_struct_refuses_a_null_field(uri, version):
    table = table_of(pa.array([{"a": 1}, {"a": None}]), PACKED)
    with pytest.raises(pennon.InvalidInputError, match=r"column 'v'.*null in its field 'a'"):
        pennon.write_dataset(table, uri, data_storage_version=version)


@pytest.mark.parametrize("version", ["2.1", "2.2"])
@pytest.mark.parametrize("nullable", [True, False])
def test_a_page_of_null_structs_around_a_dictionary(uri, version, nullable):
    kind = pa.struct([pa.field("d", pa.dictionary(pa.int8(), pa.string()), nullable)])
    pennon.write_dataset({"v": pa.nulls(3, kind)}, uri, data_storage_version=version)
    table = lance.dataset(uri).to_table()
    table.validate(full=True)
    assert table["v"].null_count == 3
