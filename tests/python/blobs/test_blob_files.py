"""Blobs in single files, outside any table."""

import lance
import lance.file
import pyarrow as pa
import pytest

import pennon
import pennon.file
from support.blobs import content, images
from support.tables import VERSIONS

LEGACY = pa.field("image", pa.large_binary(), metadata={"lance-encoding:blob": "true"})
MIXED = [b"small", None, b"", content(0, 70_000)]


def both_read(path, expected):
    for engine in (lance, pennon):
        reader = engine.file.LanceFileReader(str(path))
        assert reader.read_all().to_table().to_pylist() == expected
        assert reader.take_rows([0, 3]).to_table().to_pylist() == [expected[0], expected[3]]


@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize("writer", [lance, pennon], ids=["pylance", "pennon"])
@pytest.mark.parametrize("values", [MIXED, [None] * 4, [b""] * 4], ids=["mixed", "null", "empty"])
def test_either_writer_gives_either_reader_the_bytes(uri, writer, version, values):
    blobs = pa.array(values, pa.large_binary())
    frames = pa.StructArray.from_arrays([blobs], fields=[LEGACY])
    rows = pa.table([blobs, frames], schema=pa.schema([LEGACY, ("frame", frames.type)]))
    with writer.file.LanceFileWriter(str(uri), rows.schema, version=version) as file:
        file.write_batch(rows)
    both_read(uri, rows.to_pylist())


@pytest.mark.parametrize("version", VERSIONS)
def test_a_blob_array_comes_back_as_bytes(uri, version):
    with pennon.file.LanceFileWriter(uri, version=version) as file:
        file.write_batch({"image": pennon.blob_array(MIXED), "id": range(4)})
    both_read(uri, [{"image": blob, "id": i} for i, blob in enumerate(MIXED)])


@pytest.mark.parametrize("version", VERSIONS)
def test_only_format_2_0_holds_a_list_of_blobs(uri, version):
    rows = pa.table({"clip": pa.array([[blob, b"x"] for blob in MIXED], pa.list_(LEGACY))})
    if version != "2.0":
        with pytest.raises(pennon.UnsupportedError, match=r"'clip'.*list of blobs"):
            pennon.file.LanceFileWriter(uri, rows.schema, version=version)
        return
    with pennon.file.LanceFileWriter(uri, version=version) as file:
        file.write_batch(rows)
    assert pennon.file.LanceFileReader(uri).read_all().to_table().to_pylist() == rows.to_pylist()


def test_such_a_file_of_format_2_2_works_in_a_table(uri):
    """Tables that Lance wrote before it had Blob v2 are like this one."""
    rows = pa.table([range(4), MIXED], schema=pa.schema([("id", pa.int64()), LEGACY]))
    with lance.file.LanceFileWriter(str(uri / "data/a.lance"), rows.schema, version="2.2") as file:
        file.write_batch(rows)
    entry = lance.fragment.DataFile("a.lance", [0, 1], [0, 1], 2, 2)
    fragments = [lance.FragmentMetadata(0, [entry], physical_rows=4)]
    lance.LanceDataset.commit(uri, lance.LanceOperation.Overwrite(rows.schema, fragments))
    assert pennon.dataset(uri).to_table() == lance.dataset(uri).to_table()

    pennon.update_columns(uri, transform={"image": "CAST('new' AS BINARY)"}, filter="id = 0")
    pennon.write_dataset(rows, uri, mode="append")
    assert pennon.dataset(uri).optimize.compact_files().fragments_added == 1
    assert images(uri) == images(uri, engine=pennon) == [b"new", *MIXED[1:], *MIXED]
