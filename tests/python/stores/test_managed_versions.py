"""Commits through pylance's REST server, when it manages a table's versions."""

import signal
import threading
import time
from datetime import timedelta

import lance
import lance_namespace as ln
import pyarrow as pa
import pytest

import pennon
from support.namespace_servers import MANAGED, answer, ends, rest_catalog
from support.tables import files_of

CREATE = "/version/create"
DOUBLED = {"id": [1, 2, 3], "x": [2, 4, 6]}


@pytest.fixture
def catalog(tmp_path):
    with rest_catalog(tmp_path, **MANAGED) as catalog:
        write(catalog, [1, 2, 3])
        yield catalog


def write(catalog, ids, **options):
    rows = pa.table({"id": ids})
    lance.write_dataset(rows, namespace_client=catalog.judge, table_id=["t"], **options)


def judged(catalog):
    table = lance.dataset(namespace_client=catalog.judge, table_id=["t"])
    return table.version, table.to_table().to_pydict()


def double(catalog):
    return pennon.add_columns(transform={"x": "id * 2"}, **catalog.place("t"))


def uploads(root):
    return list(root.glob("t.lance/_versions/*.manifest-*"))


def test_every_kind_of_commit_goes_through_the_namespace(catalog, tmp_path):
    table = pennon.dataset(**catalog.place("t"))
    table = pennon.write_dataset({"id": [4]}, table, mode="append")
    table.add_columns({"x": "id * 2", "y": "0"})
    table.tags.create("wide", 3)
    table.drop_columns(["y"])
    table.delete("id = 4")
    table.checkout_version(2).restore()
    table = pennon.dataset(**catalog.place("t"))
    table.optimize.compact_files()
    assert judged(catalog) == (7, {"id": [1, 2, 3, 4]})
    assert catalog.calls(CREATE) == 6
    assert [each["version"] for each in table.versions()] == list(range(1, 8))
    assert pennon.dataset(version="wide", **catalog.place("t")).schema.names == ["id", "x", "y"]
    assert uploads(tmp_path) == []

    before = files_of(tmp_path)
    with pytest.raises(pennon.UnsupportedError, match="namespace manages"):
        table.cleanup_old_versions(timedelta(0), error_if_tagged_old_versions=False)
    assert files_of(tmp_path) == before


def test_the_old_naming_of_manifests_is_kept(catalog, tmp_path):
    catalog.judge.declare_table(ln.DeclareTableRequest(id=["old"]))
    lance.write_dataset(
        pa.table({"id": [1]}), tmp_path / "old.lance", enable_v2_manifest_paths=False
    )
    pennon.add_columns(transform={"x": "id"}, **catalog.place("old"))
    names = {path.name for path in tmp_path.glob("old.lance/_versions/*.manifest*")}
    assert names == {"1.manifest", "2.manifest"}


def test_the_namespace_says_which_version_is_the_latest(catalog):
    write(catalog, [4], mode="append")
    first = catalog.judge.list_table_versions(ln.ListTableVersionsRequest(id=["t"])).versions
    first = next(each for each in first if each.version == 1).to_dict()
    catalog.fail_once(ends("/version/list"), answer(200, versions=[first]))
    assert pennon.dataset(**catalog.place("t")).version == 1

    elsewhere = first | {"manifest_path": first["manifest_path"] + "-staged"}
    catalog.fail_once(ends("/version/list"), answer(200, versions=[elsewhere]))
    with pytest.raises(pennon.UnsupportedError, match="usual names"):
        pennon.dataset(**catalog.place("t"))

    table = pennon.dataset(**catalog.place("t"))
    second = first | {
        "version": 2,
        "manifest_path": first["manifest_path"].replace("614.m", "613.m"),
    }
    pages = {
        None: answer(200, versions=[second], page_token="2"),
        "2": answer(200, versions=[first]),
    }
    catalog.fault = lambda request: pages[request.query.get("page_token")]
    assert [each["version"] for each in table.versions()] == [1, 2]


@pytest.mark.parametrize("fault", [None, "drop"])
def test_a_rival_takes_the_version(catalog, tmp_path, fault):
    def rival(request):
        if ends(CREATE)(request) and catalog.calls(CREATE) == 1:
            write(catalog, [4], mode="append")
            return fault
        return None

    catalog.fault = rival
    pennon.write_dataset({"id": [5]}, mode="append", **catalog.place("t"))
    assert judged(catalog) == (3, {"id": [1, 2, 3, 4, 5]})
    assert uploads(tmp_path) == []


@pytest.mark.parametrize("fault", ["lose", "cut", "drop", "repeat", 500, 429])
def test_a_commit_lands_once_whatever_becomes_of_its_request(catalog, tmp_path, fault):
    struck = catalog.fail_once(ends(CREATE), fault)
    assert double(catalog).version == 2
    assert struck
    assert judged(catalog) == (2, DOUBLED)
    assert uploads(tmp_path) == []


@pytest.mark.parametrize("stale_listings", [0, 2])
@pytest.mark.parametrize("second", [answer(409, code=14, error="taken"), answer(404, error="gone")])
def test_a_repeated_request_counts_once_whatever_the_answer(
    catalog, tmp_path, second, stale_listings
):
    before = catalog.judge.list_table_versions(ln.ListTableVersionsRequest(id=["t"])).versions
    stale = [answer(200, versions=[each.to_dict() for each in before])] * stale_listings

    def repeat(request):
        if ends("/version/list")(request) and catalog.calls(CREATE) and stale:
            return stale.pop()
        if not ends(CREATE)(request) or catalog.calls(CREATE) > 1:
            return None
        (upload,) = uploads(tmp_path)
        catalog.judge.create_table_version(
            ln.CreateTableVersionRequest(id=["t"], version=2, manifest_path=str(upload)[1:])
        )
        return second

    catalog.fault = repeat
    pennon.write_dataset({"id": [4]}, mode="append", **catalog.place("t"))
    assert judged(catalog) == (2, {"id": [1, 2, 3, 4]})
    assert len(list(tmp_path.glob("t.lance/_transactions/*"))) == 2


def test_a_refusal_leaves_nothing(catalog, tmp_path):
    before = files_of(tmp_path)
    catalog.fail_once(ends(CREATE), answer(403, code=15, error="read only"))
    with pytest.raises(pennon.StorageError, match="403, read only"):
        double(catalog)
    assert files_of(tmp_path) == before


@pytest.mark.parametrize("first", ["lose", "drop"])
def test_an_unknown_outcome_deletes_nothing(catalog, tmp_path, first):
    def outage(request):
        if catalog.calls(CREATE) == 1 and ends(CREATE)(request):
            return first
        return 403 if catalog.calls(CREATE) else None

    catalog.fault = outage
    with pytest.raises(pennon.CommitUnknownError, match="version 2"):
        double(catalog)
    if first == "drop":
        # The request arrives after all.
        (upload,) = uploads(tmp_path)
        catalog.judge.create_table_version(
            ln.CreateTableVersionRequest(id=["t"], version=2, manifest_path=str(upload)[1:])
        )
    assert judged(catalog) == (2, DOUBLED)


def test_ctrl_c_during_the_request_deletes_nothing(catalog):
    class Interrupted(ln.LanceNamespace):
        namespace_id = catalog.judge.namespace_id
        describe_table = catalog.judge.describe_table
        list_table_versions = catalog.judge.list_table_versions

        def create_table_version(self, request):
            catalog.judge.create_table_version(request)
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
            time.sleep(60)

    def append():
        try:
            pennon.write_dataset(
                {"id": [4]}, mode="append", namespace_client=Interrupted(), table_id=["t"]
            )
        finally:
            time.sleep(0)

    with pytest.raises(KeyboardInterrupt):
        append()
    assert judged(catalog) == (2, {"id": [1, 2, 3, 4]})
