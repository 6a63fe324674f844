"""A pylance dataset or a LanceDB table in place of a URI."""

import asyncio
import shutil

import lance
import lancedb
import pyarrow as pa
import pytest

import pennon
from support.namespace_servers import MANAGED, rest_catalog
from support.tables import judged, numbers


def in_lancedb(uri, **options):
    folder, name = str(uri).rsplit("/", 1)
    return lancedb.connect(folder, **options).open_table(name.removesuffix(".lance"))


def by_tag(uri, **options):
    lance.dataset(uri, **options).tags.create("t", ("trial", None))
    return lance.dataset(uri, "t", **options)


HANDLES = {
    "checked out": lambda uri, **o: lance.dataset(uri, **o).checkout_version(("trial", None)),
    "by its folder": lambda uri, **o: lance.dataset(f"{uri}/tree/trial", **o),
    "by a tag": by_tag,
    "lancedb": lambda uri, **o: in_lancedb(uri, **o).branches.checkout("trial"),
    "lancedb to_lance": lambda uri, **o: in_lancedb(uri, **o).branches.checkout("trial").to_lance(),
}


@pytest.mark.parametrize("way", HANDLES)
def test_a_handle_brings_its_branch_and_its_storage_options(bucket, way):
    access = {"storage_options": bucket.storage_options}
    numbers(bucket.uri, 4, **access).create_branch("trial")
    handle = HANDLES[way](bucket.uri, **access)
    pennon.write_dataset({"id": [4], "x": [40]}, handle, mode="append")
    pennon.update_columns(handle, transform={"x": "x + 1"})
    pennon.refresh(handle, [pennon.Computed("y", "-x")])
    assert pennon.dataset(handle).branch == "trial"
    main = lance.dataset(bucket.uri, **access)
    assert main.version == 1
    assert main.checkout_version(("trial", None)).to_table()["y"].to_pylist() == [
        -1,
        -11,
        -21,
        -31,
        -41,
    ]


@pytest.mark.parametrize("opener", [lance.dataset, in_lancedb])
def test_a_handle_on_main(uri, opener):
    numbers(uri, 2).create_branch("trial")
    handle = opener(uri)
    pennon.add_columns(handle, transform={"y": "1"})
    pennon.add_columns(handle, transform={"z": "2"}, branch="trial")
    assert list(judged(uri)) == ["id", "x", "text", "y"]
    assert list(judged(uri / "tree/trial")) == ["id", "x", "text", "z"]
    with pytest.raises(pennon.InvalidInputError, match="storage_options does not apply"):
        pennon.dataset(handle, storage_options={})


def test_lancedb_reads_what_was_written_through_its_table(tmp_path):
    options = {"new_table_enable_stable_row_ids": "true"}
    database = lancedb.connect(tmp_path, storage_options=options)
    table = database.create_table("docs", pa.table({"id": [1, 2], "text": ["a", "b"]}))
    labels = database.create_table("labels", pa.table({"id": [2], "label": ["main"]}))
    trial = labels.branches.create("trial")
    trial.update(values={"label": "trial"})
    pennon.merge_columns(table, trial, on="id")
    table.checkout_latest()
    assert table.search().where("label = 'trial'").to_list() == [
        {"id": 2, "text": "b", "label": "trial"}
    ]


@pytest.mark.parametrize("library", ["pylance", "lancedb"])
def test_a_handle_commits_through_the_namespace_that_manages_it(tmp_path, library):
    with rest_catalog(tmp_path, **MANAGED) as catalog:
        place = {"namespace_client": catalog.judge, "table_id": ["t"]}
        handle = lance.write_dataset(pa.table({"id": [1]}), **place)
        if library == "lancedb":
            handle = lancedb.connect_namespace("rest", {"uri": catalog.endpoint}).open_table("t")
        else:
            client = lance.namespace.RestNamespace(uri=catalog.endpoint)
            handle = lance.dataset(namespace_client=client, table_id=["t"])
        pennon.add_columns(handle, transform={"x": "id * 2"})
        assert catalog.calls("/version/create") == 1
        assert lance.dataset(**place).to_table().to_pydict() == {"id": [1], "x": [2]}


def test_a_handle_that_cannot_say_where_it_is_is_refused(uri):
    handle = numbers(uri, 2)
    del handle._storage_options
    with pytest.raises(pennon.UnsupportedError, match="give the URI"):
        pennon.add_columns(handle, transform={"y": "1"})

    async def open_table():
        return await (await lancedb.connect_async(uri.parent)).open_table(uri.stem)

    with pytest.raises(pennon.UnsupportedError, match="AsyncTable"):
        pennon.add_columns(asyncio.run(open_table()), transform={"y": "1"})


def test_a_relative_path_leads_to_no_other_table(tmp_path, monkeypatch):
    numbers(tmp_path / "a/t.lance", 2)
    monkeypatch.chdir(tmp_path / "a")
    handle = lance.dataset("t.lance")
    pennon.add_columns(handle, transform={"y": "1"})
    shutil.copytree(tmp_path / "a", tmp_path / "b", copy_function=shutil.copy)
    monkeypatch.chdir(tmp_path / "b")
    with pytest.raises(pennon.InvalidInputError, match="another working directory"):
        pennon.update_columns(handle, transform={"y": "2"})
