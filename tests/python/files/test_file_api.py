"""`pennon.file`, beside pylance's classes of the same names."""

import struct

import lance
import lance.file
import pyarrow as pa
import pytest

import pennon
import pennon.file
from support.arrays import POINT, make_array, seeded, types_of
from support.tables import VERSIONS, assert_same

ENGINES = [pennon.file, lance.file]


@pytest.fixture
def path(tmp_path):
    return str(tmp_path / "file.lance")


def sample(version):
    kinds = {
        "id": pa.int64(),
        "shape": pa.struct([("corner", POINT), ("sides", pa.list_(pa.float32()))]),
        "text": pa.string(),
    }
    rng = seeded(version)
    return pa.table(
        {name: make_array(rng, kind, 3000, version=version) for name, kind in kinds.items()}
    )


def write(engine, path, table, version, **options):
    with engine.LanceFileWriter(path, table.schema, version=version, **options) as out:
        out.write_batch(table)


@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize("writer", ENGINES)
@pytest.mark.parametrize(
    "columns",
    [["text", "id"], ["shape"], ["shape.corner.name"], ["text", "shape.corner.x", "shape.sides"]],
    ids=str,
)
def test_projections_match(path, version, writer, columns):
    write(writer, path, sample(version), version)
    ours, theirs = (engine.LanceFileReader(path, columns=columns) for engine in ENGINES)
    assert_same(ours.read_all().to_table(), theirs.read_all().to_table())
    assert_same(
        ours.take_rows([9, 2, 9]).to_table(), theirs.take_rows([2, 9]).to_table().take([1, 0, 1])
    )


@pytest.mark.parametrize("version", VERSIONS)
def test_nothing_of_an_unprojected_column_is_read(tmp_path, path, version):
    table = sample(version)
    write(pennon.file, path, table, version)
    content = bytearray((tmp_path / "file.lance").read_bytes())
    (table_start,) = struct.unpack_from("<Q", content, len(content) - 32)
    start, size = struct.unpack_from("<QQ", content, table_start)
    content[start : start + size] = b"\xff" * size  # The metadata of the first column.
    (tmp_path / "file.lance").write_bytes(content)
    reader = pennon.file.LanceFileReader(path, columns=["shape", "text"])
    assert_same(reader.read_all().to_table(), table.drop_columns("id"))
    with pytest.raises(pennon.CorruptDataError, match=r"file\.lance, column 0"):
        pennon.file.LanceFileReader(path)


@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize("writer", ENGINES)
def test_metadata_statistics_and_global_buffers_match(path, version, writer):
    table = sample(version).replace_schema_metadata({"early": "1"})
    with writer.LanceFileWriter(path, table.schema, version=version, max_page_bytes=8000) as out:
        out.write_batch(table)
        out.add_schema_metadata("late", "2")
        buffers = {out.add_global_buffer(data): data for data in (b"abc", bytes(100_000))}
    readers = [engine.LanceFileReader(path) for engine in ENGINES]

    def facts(reader):
        metadata = reader.metadata()
        return {
            "rows": (reader.num_rows(), metadata.num_rows),
            "schema": (metadata.schema, metadata.schema.metadata),
            "buffers": [(each.position, each.size) for each in metadata.global_buffers],
            "contents": {index: bytes(reader.read_global_buffer(index)) for index in buffers},
            "pages": [
                [[(each.position, each.size) for each in page.buffers] for page in column.pages]
                for column in metadata.columns
            ],
            "sizes": [(c.num_pages, c.size_bytes) for c in reader.file_statistics().columns],
        }

    ours, theirs = map(facts, readers)
    assert ours == theirs
    assert ours["schema"][1] == {b"early": b"1", b"late": b"2"}
    assert ours["contents"] == buffers
    assert readers[0].metadata().version == version


@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize("writer", ENGINES)
@pytest.mark.parametrize("batches", [[], [0, 0], [0, 2, 0, 1, 0]], ids=str)
def test_empty_batches_and_files_without_rows(path, version, writer, batches):
    rng = seeded(version)
    arrays = [make_array(rng, kind, 3, "none") for kind in types_of(version)]
    table = pa.table(arrays, [f"c{i}" for i in range(len(arrays))])
    pieces = [table.to_batches()[0][:rows] for rows in batches]
    with writer.LanceFileWriter(path, table.schema, version=version) as out:
        for piece in pieces:
            out.write_batch(pa.concat_batches([piece]))
    expected = pa.Table.from_batches(pieces, table.schema)
    for engine in ENGINES:
        reader = engine.LanceFileReader(path)
        assert_same(reader.read_all().to_table(), expected)
        assert reader.num_rows() == len(expected)
    assert_same(pennon.file.LanceFileReader(path).take_rows([]).to_table(), expected[:0])


def test_wrong_requests_say_what_is_wrong(path):
    write(pennon.file, path, sample("2.2"), "2.2")
    reader = pennon.file.LanceFileReader(path)
    for request, message in [
        (lambda: reader.read_range(2999, 2), "3000 rows does not have 2 from row 2999"),
        (lambda: reader.take_rows([3000]), "no row 3000"),
        (lambda: reader.read_all(batch_size=0), "batch_size"),
        (lambda: reader.read_global_buffer(1), "none numbered 1"),
        (lambda: pennon.file.LanceFileReader(path, columns=["shape.side"]), "did you mean"),
    ]:
        with pytest.raises(pennon.InvalidInputError, match=message):
            request()


@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize("earlier", [False, True])
def test_a_failed_writer_leaves_what_was_there(tmp_path, path, version, earlier):
    table = pa.table({"a": range(100_000)})
    if earlier:
        write(pennon.file, path, table[:3], version)
    before = {each.name: each.read_bytes() for each in tmp_path.iterdir()}

    def failing_stream():
        yield table
        raise TimeoutError

    for rest, error in [
        ({"a": ["one"]}, pennon.InvalidInputError),
        (failing_stream(), TimeoutError),
    ]:
        out = pennon.file.LanceFileWriter(path, version=version, max_page_bytes=1000)
        out.write_batch(table)
        with pytest.raises(error):
            out.write_batch(rest)
        with pytest.raises(pennon.InvalidInputError, match="closed"):
            out.write_batch(table)
        assert {each.name: each.read_bytes() for each in tmp_path.iterdir()} == before

    with pytest.raises(KeyError), pennon.file.LanceFileWriter(path, table.schema, version=version):
        raise KeyError
    pennon.file.LanceFileWriter(path, version=version).write_batch(table)  # Never closed.
    assert {each.name: each.read_bytes() for each in tmp_path.iterdir()} == before


@pytest.mark.parametrize(
    ("version", "message"),
    [
        ("0.1", r"format 0\.1.*lance\.write_dataset"),
        ("2.3", r"format 2\.3.*Use 2\.0, 2\.1 or 2\.2"),
    ],
)
def test_other_formats_are_refused_with_what_to_do(uri, path, version, message):
    table = pa.table({"a": [1, 2]})
    lance.write_dataset(table, uri, data_storage_version=version)
    for request in [
        lambda: pennon.dataset(uri),
        lambda: pennon.file.LanceFileReader(next((uri / "data").iterdir())),
        lambda: pennon.file.LanceFileWriter(path, table.schema, version=version),
        lambda: pennon.write_dataset(table, path, data_storage_version=version),
    ]:
        with pytest.raises(pennon.UnsupportedError, match=message):
            request()
