"""Blobs written by one engine and read by the other."""

import itertools
import subprocess
import sys

import lance
import pandas as pd
import pyarrow as pa
import pytest
from lance.file import LanceFileReader

import pennon
import pennon.file
from support.blobs import KINDS, content, field, images
from support.tables import VERSIONS, judged

LEGACY = pa.field("image", pa.large_binary(), metadata={"lance-encoding:blob": "true"})
both_ways = pytest.mark.parametrize(("writer", "reader"), [(lance, pennon), (pennon, lance)])


def one_column(values, kind):
    return pa.table([values], schema=pa.schema([kind]))


@both_ways
def test_every_kind(uri, outside, writer, reader):
    expected = outside.table(uri, engine=writer)
    assert images(uri, engine=reader) == expected
    ours, theirs = pennon.dataset(uri), lance.dataset(uri)
    assert ours.schema == theirs.schema
    assert ours.to_table().equals(theirs.to_table())
    assert {each["kind"] for each in judged(uri)["image"] if each} == {0, 1, 2, 3}
    rows = [59, 3, 3, *range(20, 45)]
    assert ours.read_blobs("image", indices=rows) == theirs.read_blobs("image", indices=rows)
    files = reader.dataset(uri).take_blobs("image", indices=rows)
    assert [file and file.read() for file in files] == [expected[row] for row in rows]
    assert ours.count_rows("image.size > 100") == theirs.count_rows("image.size > 100") == 20
    ours.validate()


def test_blobs_go_where_lance_puts_them(tmp_path):
    sizes = [1, 65536, 65537, 4 << 20, (4 << 20) + 1, 70000]
    data = one_column(pennon.blob_array([content(1, n) for n in sizes]), pennon.blob_field("image"))
    places = []
    for engine in (lance, pennon):
        engine.write_dataset(data, tmp_path / engine.__name__)
        described = judged(tmp_path / engine.__name__)["image"]
        places.append([(d["kind"], d["blob_id"], d["kind"] and d["position"]) for d in described])
    assert places[0] == places[1]


@both_ways
def test_nested(uri, outside, writer, reader):
    given, read = outside.values(24)
    blobs = lance.blob_array(given)
    hidden = [row % 5 == 0 for row in range(24)]
    fields = [pa.field("n", pa.int64()), field()]
    structs = pa.StructArray.from_arrays(
        [pa.array(range(24)), blobs], fields=fields, mask=pa.array(hidden)
    )
    offsets = [0, *[0] * 16, *range(3, 25, 3)]
    lists = pa.ListArray.from_arrays(offsets, blobs, type=pa.list_(field("item")))
    writer.write_dataset(
        pa.table({"s": structs, "l": lists}), uri, initial_bases=[outside.base(writer)]
    )
    assert images(uri, "s", reader) == [
        None if hidden[n] else {"n": n, "image": read[n]} for n in range(24)
    ]
    assert images(uri, "l", reader) == [read[a:b] for a, b in itertools.pairwise(offsets)]
    found = reader.dataset(uri).read_blobs("s.image", indices=[5, 1, 2])
    assert found == [(5, None), (1, read[1]), (2, read[2])]
    assert pennon.dataset(uri).to_table().equals(lance.dataset(uri).to_table())


@both_ways
@pytest.mark.parametrize("version", VERSIONS)
def test_legacy(uri, writer, reader, version):
    values = [content(1, 100_000), None, b"", b"abc", None] * 3
    blobs = pa.array(values, pa.large_binary())
    mask = pa.array([version != "2.0" and row == 3 for row in range(15)])
    structs = pa.StructArray.from_arrays([blobs], fields=[LEGACY], mask=mask)
    data = one_column(blobs, LEGACY).append_column("s", structs)
    writer.write_dataset(data, uri, data_storage_version=version)
    assert images(uri, engine=reader) == values
    assert images(uri, "s", reader) == structs.to_pylist()
    assert [
        f and f.read() for f in reader.dataset(uri).take_blobs("image", indices=[*range(15)])
    ] == values
    assert pennon.dataset(uri).to_table().equals(lance.dataset(uri).to_table())
    assert pennon.dataset(uri).schema == lance.dataset(uri).schema
    (path,) = uri.glob("data/*.lance")
    ours = pennon.file.LanceFileReader(path).read_all().to_table()
    assert ours.equals(LanceFileReader(str(path)).read_all().to_table())


def test_absolute_and_ingested(tmp_path, outside):
    given, read = outside.values(6, kinds=["external"])
    data = one_column(pennon.blob_array(given), field())
    with pytest.raises(pennon.InvalidInputError, match=r"photo.*none of the table's base paths"):
        pennon.write_dataset(data, tmp_path / "refused")
    assert not (tmp_path / "refused").exists()
    for writer, reader in [(lance, pennon), (pennon, lance)]:
        writer.write_dataset(
            data, tmp_path / writer.__name__, allow_external_blob_outside_bases=True
        )
        assert images(tmp_path / writer.__name__, engine=reader) == read
    pennon.write_dataset(data, tmp_path / "ingested", external_blob_mode="ingest")
    for path in outside.folder.iterdir():
        path.unlink()
    assert images(tmp_path / "ingested") == read


@pytest.mark.parametrize("holder", [dict, pd.DataFrame])
def test_a_uri_beside_bytes_is_not_taken_for_bytes(uri, outside, holder):
    path = outside.folder / "cat"
    path.write_bytes(b"cat")
    columns = {
        "id": [1, 2, 3],
        "uri": [bytearray(b"a"), str(path), None],
        "path": [b"a", path, None],
        "blob": [lance.Blob.from_bytes(b"a"), pennon.Blob.from_uri(path.as_uri()), None],
    }
    data = holder(columns)
    pennon.write_dataset(data, uri, external_blob_mode="ingest")
    assert data["path"][1] == path
    assert judged(uri, blob_handling="all_binary") == {
        name: [1, 2, 3] if name == "id" else [b"a", b"cat", None] for name in columns
    }


def test_the_longest_base_wins_and_can_come_later(uri, outside):
    outside.table(uri, rows=6)
    (outside.folder / "deep").mkdir()
    (outside.folder / "deep/a").write_bytes(b"a")
    (outside.folder / "deeper").write_bytes(b"b")
    dataset = pennon.dataset(uri).add_bases([pennon.DatasetBasePath(outside.folder / "deep")])
    paths = [outside.folder / "deep/a", outside.folder / "deeper"]
    pennon.write_dataset({"image": pennon.blob_array(paths)}, dataset, mode="append")
    stored = [(each["blob_id"], each["blob_uri"]) for each in judged(uri)["image"][6:]]
    assert stored == [(2, "a"), (1, "deeper")]
    assert images(uri)[6:] == [b"a", b"b"]
    with pytest.raises(pennon.InvalidInputError, match="has the path, name or id of base 1"):
        dataset.add_bases([outside.base(lance)])


def test_a_missing_object_names_the_row_and_the_uri(uri, outside):
    outside.table(uri)
    row, blob = next(
        (i, b) for i, b in enumerate(judged(uri)["image"]) if i > 20 and b and b["kind"] == 3
    )
    (outside.folder / blob["blob_uri"]).unlink()
    dataset = pennon.dataset(uri)
    assert dataset.to_table().num_rows == 60
    message = f"row {row - 20} of fragment 1.*{blob['blob_uri']}"
    with pytest.raises(pennon.StorageError, match=message):
        images(uri, engine=pennon)
    with pytest.raises(pennon.StorageError, match=message):
        dataset.take_blobs("image", indices=[0, row])


@pytest.mark.parametrize("stable", [False, True])
def test_a_deleted_row_is_an_error_not_a_gap(uri, outside, stable):
    read = outside.table(uri, enable_stable_row_ids=stable)
    ids = judged(uri, [], with_row_id=True)["_rowid"]
    lance.dataset(uri).delete("id = 25")
    dataset = pennon.dataset(uri)
    assert [data for _, data in dataset.read_blobs("image", ids=[ids[41], ids[2]])] == [
        read[41],
        read[2],
    ]
    for fetch in (dataset.take_blobs, dataset.read_blobs):
        with pytest.raises(pennon.InvalidInputError, match=r"deleted|no live row"):
            fetch("image", ids=[ids[2], ids[25], ids[41]])
        with pytest.raises(pennon.InvalidInputError, match="not a blob column"):
            fetch("id", indices=[0])


def test_a_blob_file_is_a_file(uri):
    data = b"one\ntwo\n" + content(1, 100_000)
    table = pennon.write_dataset({"image": pennon.blob_array([b"before", data, b"after"])}, uri)
    with table.take_blobs("image", indices=[1], buffer_size=1000)[0] as file:
        assert (file.readline(), file.tell(), file.size()) == (b"one\n", 4, len(data))
        assert file.read_ranges([(5000, 3), (0, 0)]) == [data[5000:5003], b""]
        assert (file.seek(4, 1), file.read(5000), file.read()) == (8, data[8:5008], data[5008:])
        assert (file.seek(10, 2), file.read(1)) == (len(data) + 10, b"")
        with pytest.raises(pennon.InvalidInputError, match="do not hold"):
            file.read_range(len(data), 1)
    with pytest.raises(pennon.InvalidInputError, match="buffer_size"):
        table.take_blobs("image", indices=[1], buffer_size=-1)


def test_a_large_blob_is_never_loaded_whole(uri, outside):
    video = outside.folder / "video"
    with video.open("wb") as file:
        file.seek(600 << 20)
        file.write(b"the end")
    script = f"""
import resource, pennon, pyarrow as pa
peak = lambda: resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10
data = pa.table({{"n": [1, 2], "video": pennon.blob_array([{str(video)!r}, b"x"])}})
before = peak()
table = pennon.write_dataset(data, {str(uri)!r}, external_blob_mode="ingest")
table.delete("n = 2")
table.optimize.compact_files()
(file,) = table.take_blobs("video", indices=[0])
file.seek(-7, 2)
assert (file.read(), file.size(), file.read_range(5, 2)) == (b"the end", (600 << 20) + 7, bytes(2))
assert peak() - before < 100, peak() - before
"""
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize("order", ["pennon, lance", "lance, pennon"])
def test_either_import_order(uri, order):
    script = f"""
import {order}, pyarrow as pa
for maker, writer, mode in [(pennon, lance, "create"), (lance, pennon, "append")]:
    writer.write_dataset(pa.table({{"b": maker.blob_array([b"a", None])}}), {str(uri)!r}, mode=mode)
for engine in (pennon, lance):
    table = engine.dataset({str(uri)!r})
    assert table.schema == pa.schema([pennon.blob_field("b")]) == pa.schema([lance.blob_field("b")])
    assert [data for _, data in table.read_blobs("b", indices=[0, 1, 2, 3])] == [b"a", None] * 2
"""
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (pa.array([{"data": b"a", "uri": "/a"}]), "either data or a uri"),
        (pa.array([{"uri": "/a", "size": 3}]), "go together"),
        (pa.array([{"uri": "/a", "position": 0, "size": 0}]), "cannot be 0 bytes"),
        (pa.array(["cat.jpg"]), "neither a URI nor an absolute path"),
        (pa.array([1]), "not as int64"),
    ],
)
def test_values_that_make_no_sense(uri, values, message):
    with pytest.raises(pennon.InvalidInputError, match=f"'image'.*{message}"):
        pennon.write_dataset({"image": values}, uri, pa.schema([field()]))


def test_descriptions_cannot_be_written(uri, outside, tmp_path):
    outside.table(uri)
    for target, mode in [(tmp_path / "copy", "create"), (uri, "append")]:
        with pytest.raises(pennon.InvalidInputError, match="all_binary"):
            pennon.write_dataset(pennon.dataset(uri), target, mode=mode)
    with pytest.raises(pennon.UnsupportedError, match=r"needs format 2\.2"):
        pennon.write_dataset(
            {"b": pennon.blob_array([b""])}, tmp_path / "old", data_storage_version="2.1"
        )


@pytest.mark.parametrize("kind", KINDS[1:3])
@pytest.mark.unjudged("it damages its table")
def test_a_damaged_sidecar_is_named(uri, kind, outside):
    pennon.write_dataset({"image": outside.values(2, kinds=[kind])[0]}, uri, pa.schema([field()]))
    path = next(uri.glob("data/*/*.blob"))
    path.write_bytes(b"short")
    for read in (lambda: images(uri, engine=pennon), pennon.dataset(uri).validate):
        with pytest.raises(pennon.CorruptDataError, match=path.name):
            read()
