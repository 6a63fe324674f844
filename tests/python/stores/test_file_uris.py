"""Every spelling of a local place, wherever a URI is taken."""

from pathlib import Path
from urllib.parse import quote

import lance
import pyarrow as pa
import pytest
from pyarrow import parquet

import pennon
from pennon.file import LanceFileReader, LanceFileWriter
from support.tables import judged


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """Its name needs escaping. Nothing may appear in the working directory."""
    for name in ("a b", "elsewhere"):
        (tmp_path / name).mkdir()
    monkeypatch.chdir(tmp_path / "elsewhere")
    yield tmp_path / "a b"
    assert not list((tmp_path / "elsewhere").iterdir())


@pytest.fixture(params=["file:", "FILE:", "file://", "file://localhost"])
def top(request, folder):
    return request.param + quote(str(folder))


def test_a_table_and_a_file(folder, top):
    lance.write_dataset(pa.table({"x": [1]}), f"{top}/t")
    assert pennon.write_dataset({"x": [2]}, f"{top}/t", mode="append").uri == str(folder / "t")
    assert judged(folder / "t") == {"x": [1, 2]}
    with LanceFileWriter(f"{top}/f") as writer:
        writer.write_batch(pa.table({"x": [3]}))
    assert LanceFileReader(folder / "f").num_rows() == 1


def test_a_namespace(folder, top):
    place = {"namespace_impl": "dir", "namespace_properties": {"root": top}, "table_id": ["t"]}
    pennon.write_dataset({"x": [1]}, f"{top}/t.lance", **place)
    assert judged(folder / "t.lance") == {"x": [1]}


def test_sources(folder, top):
    pennon.write_dataset({"id": [1]}, folder / "t")
    pennon.write_dataset({"id": [1], "a": [2]}, folder / "source")
    parquet.write_table(pa.table({"id": [1], "b": [3]}), folder / "source.parquet")
    for name in ("source", "source.parquet"):
        pennon.merge_columns(folder / "t", f"{top}/{name}", on="id")
    assert judged(folder / "t") == {"id": [1], "a": [2], "b": [3]}


def test_base_paths_and_external_blobs(folder, top):
    (folder / "blob").write_bytes(b"content")
    rows = {"b": pennon.blob_array([f"{top}/blob", folder / "blob"])}
    uri = folder.parent / "t"
    table = pennon.write_dataset(rows, uri, initial_bases=[pennon.DatasetBasePath(top, "base")])
    for reader in (table, lance.dataset(uri)):
        assert [blob.read() for blob in reader.take_blobs("b", indices=[0, 1])] == [b"content"] * 2


def test_base_store_params(folder, top, bucket):
    (folder / "blob").write_bytes(b"content")
    table = pennon.write_dataset(
        {"b": pennon.blob_array([folder / "blob"])},
        bucket.uri,
        allow_external_blob_outside_bases=True,
        storage_options=bucket.storage_options,
        base_store_params={top: {}},
    )
    assert table.read_blobs("b", indices=[0]) == [(0, b"content")]


def test_the_command_line(cli, folder, top):
    (folder / "a.csv").write_text("id\n1\n")
    (folder / "b.csv").write_text("id,b\n1,2\n")
    cli(f"import {top}/a.csv {top}/t")
    cli(f"merge-columns {top}/t {top}/b.csv --on id")
    cli(f"export {top}/t {top}/out.parquet")
    assert parquet.read_table(folder / "out.parquet").to_pydict() == {"id": [1], "b": [2]}


@pytest.mark.parametrize(
    ("uri", "why"),
    [
        ("file:t", "relative path"),
        ("file://host/t", "names a host"),
        ("file:/t%00x", "null byte"),
        (Path("s3://bucket/t"), "starts with s3:/ and not s3://"),
    ],
)
def test_a_broken_uri_is_not_taken_for_a_relative_path(folder, uri, why):
    with pytest.raises(pennon.InvalidInputError, match=why):
        pennon.write_dataset({"x": [1]}, uri)


@pytest.mark.parametrize("path", ["./file:/t", "file.lance", "10:30/t", "run:/t"])
def test_a_relative_path_may_hold_a_colon(tmp_path, monkeypatch, path):
    monkeypatch.chdir(tmp_path)
    assert pennon.write_dataset({"x": [1]}, path).uri == str(tmp_path / path)
