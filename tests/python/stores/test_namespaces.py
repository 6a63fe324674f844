"""Tables by their ids, in namespaces that pylance makes, serves and judges."""

import pickle
import ssl
import subprocess
from concurrent.futures import ThreadPoolExecutor

import lance
import lance_namespace as ln
import pyarrow as pa
import pytest
from lance.namespace import DirectoryNamespace

import pennon
from support.namespace_servers import (
    MANAGED,
    answer,
    ends,
    rest_catalog,
    run_without,
    storage_properties,
)
from support.tables import files_of

ROWS = pa.table({"id": [1, 2, 3]})
V1 = {"manifest_enabled": "false"}


def in_dir(root, *table_id, **properties):
    return {
        "namespace_impl": "dir",
        "namespace_properties": {"root": str(root), **properties},
        "table_id": list(table_id),
    }


def make(judge, *table_id):
    for depth in range(1, len(table_id)):
        judge.create_namespace(ln.CreateNamespaceRequest(id=list(table_id[:depth])))
    return lance.write_dataset(ROWS, namespace_client=judge, table_id=list(table_id))


def read(judge, *table_id, **options):
    table = lance.dataset(namespace_client=judge, table_id=list(table_id), **options)
    return table.to_table().to_pydict()


def tables(judge, *parent):
    return sorted(judge.list_tables(ln.ListTablesRequest(id=list(parent))).tables)


def backfill(place):
    assert pennon.dataset(**place).to_table() == ROWS
    pennon.add_columns(transform={"x": "id * 2"}, **place)
    pennon.update_columns(transform={"x": "0"}, filter="id = 2", **place)
    pennon.write_dataset({"id": [4], "x": [8]}, mode="append", **place)
    return {"id": [1, 2, 3, 4], "x": [2, 0, 6, 8]}


@pytest.mark.parametrize(
    ("properties", "table_id"),
    [
        (V1, ["t"]),
        ({}, ["t"]),
        ({"dir_listing_enabled": "false"}, ["t"]),
        (MANAGED, ["a", "b", "t"]),
        ({}, ["a", "it's é\\ #?"]),
        ({}, ["a", "50%$"]),
    ],
)
def test_jobs_in_a_directory_that_pylance_made(tmp_path, properties, table_id):
    judge = DirectoryNamespace(root=str(tmp_path), **properties)
    make(judge, *table_id)
    expected = backfill(in_dir(tmp_path, *table_id, **properties))
    assert read(judge, *table_id) == expected


@pytest.mark.parametrize("properties", [V1, {}, {"dir_listing_enabled": "false"}])
def test_pylance_takes_over_a_directory_that_pennon_made(tmp_path, properties):
    for name in "tu":
        pennon.write_dataset(ROWS, **in_dir(tmp_path, name, **properties))
    assert (tmp_path / "__manifest").exists() == (properties != V1)
    judge = DirectoryNamespace(root=str(tmp_path), **properties)
    assert read(judge, "t") == ROWS.to_pydict()
    with pytest.raises(ln.TableAlreadyExistsError):
        make(judge, "u")
    make(judge, "v")
    judge.drop_table(ln.DropTableRequest(id=["t"]))
    assert tables(judge) == ["u", "v"]
    with pytest.raises(pennon.InvalidInputError, match=r"no table \['t'\]"):
        pennon.dataset(**in_dir(tmp_path, "t", **properties))
    with pytest.raises(pennon.InvalidInputError, match="already exists"):
        pennon.write_dataset(ROWS, **in_dir(tmp_path, "v", **properties))


def test_rivals_declare_each_table_once(tmp_path):
    judge = DirectoryNamespace(root=str(tmp_path))
    make(judge, "a", "first")

    def write(i):
        if i % 4 == 3:
            return lance.write_dataset(ROWS, namespace_client=judge, table_id=["a", f"their{i}"])
        return pennon.write_dataset(ROWS, mode="overwrite", **in_dir(tmp_path, "a", f"t{i % 2}"))

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(write, range(8)))
    assert tables(judge, "a") == ["first", "t0", "t1", "their3", "their7"]
    assert len(list(tmp_path.glob("*_a$*"))) == 5
    assert read(judge, "a", "t1") == ROWS.to_pydict()


def test_a_directory_on_s3(bucket):
    root, properties = f"s3://{bucket.name}/lake", storage_properties(bucket)
    judge = DirectoryNamespace(root=root, **properties)
    judge.create_namespace(ln.CreateNamespaceRequest(id=["a"]))
    place = in_dir(root, "a", "t", **properties)
    pennon.write_dataset(ROWS, **place)
    # The namespace's options win, however they are spelled.
    expected = backfill(place | {"storage_options": {"ENDPOINT": "ftp://no", "token": "stale"}})
    assert read(judge, "a", "t", storage_options=bucket.storage_options) == expected


def test_what_a_directory_lacks_or_refuses(tmp_path):
    make(DirectoryNamespace(root=str(tmp_path)), "a", "t")
    old = DirectoryNamespace(root=str(tmp_path), **V1)
    make(old, "gone")
    old.deregister_table(ln.DeregisterTableRequest(id=["gone"]))
    before = files_of(tmp_path)
    for table_id in (["t"], ["a"], ["a$t"], ["gone"], [f"../{tmp_path.name}/gone"]):
        with pytest.raises(pennon.InvalidInputError, match="there is no table"):
            pennon.dataset(**in_dir(tmp_path, *table_id))
    for place, why in [
        (in_dir(tmp_path, "gone"), "deregistered"),
        (in_dir(tmp_path, "a"), "is a namespace"),
        (in_dir(tmp_path, "b", "t"), "no namespace 'b'"),
        (in_dir(tmp_path, "../t"), "cannot hold"),
        (in_dir(tmp_path, "a", "u", **V1), "manifest_enabled"),
        (in_dir(tmp_path, "u", rot="x"), "no property 'rot'"),
        (in_dir(tmp_path, "u") | {"uri": tmp_path / "elsewhere"}, "chooses where"),
        (in_dir(tmp_path, "u") | {"mode": "upsert"}, "mode must be"),
    ]:
        with pytest.raises(pennon.InvalidInputError, match=why):
            pennon.write_dataset(ROWS, **place)
    assert files_of(tmp_path) == before
    assert pennon.write_dataset(ROWS, tmp_path / "u.lance", **in_dir(tmp_path, "u")).version == 1


@pytest.mark.parametrize(
    ("key", "value", "readable"),
    [
        ("lance.namespace.manifest.reader_feature_flags", "2", False),
        ("lance.namespace.manifest.writer_feature_flags", "2", True),
        ("table_version_management", "true", False),
    ],
)
def test_a_directory_with_an_unknown_feature(tmp_path, key, value, readable):
    make(DirectoryNamespace(root=str(tmp_path)), "t")
    lance.dataset(tmp_path / "__manifest").update_metadata({key: value})
    with pytest.raises(pennon.UnsupportedError, match="__manifest"):
        pennon.write_dataset(ROWS, **in_dir(tmp_path, "u"))
    if readable:
        assert pennon.dataset(**in_dir(tmp_path, "t")).count_rows() == 3
    else:
        with pytest.raises(pennon.UnsupportedError, match="__manifest"):
            pennon.dataset(**in_dir(tmp_path, "t"))


@pytest.mark.parametrize(
    ("place", "why"),
    [
        ({}, "either a uri, or"),
        (in_dir("lake", "t") | {"uri": "t.lance"}, "not both"),
        ({"uri": "t.lance", "table_id": ["t"]}, "not both"),
        ({"table_id": ["t"]}, "namespace_impl must"),
        ({"namespace_impl": "dir"}, "needs a table_id"),
        (in_dir("lake"), "one or more names"),
        (in_dir("lake") | {"table_id": "t"}, "list of names"),
        (in_dir("lake", "t", manifest_enabled=False), "must be a string"),
        ({"namespace_impl": "dir", "table_id": ["t"]}, "'root'"),
        ({"namespace_impl": "rest", "table_id": ["t"]}, "'uri'"),
        ({"namespace_impl": "no.Such", "table_id": ["t"]}, "cannot connect"),
    ],
)
def test_a_table_is_named_in_exactly_one_way(place, why):
    with pytest.raises(pennon.InvalidInputError, match=why):
        pennon.dataset(**place)
    for job in (pennon.add_columns, pennon.update_columns):
        with pytest.raises(pennon.InvalidInputError, match=why):
            job(transform={"x": "1"}, **place)


def test_an_open_dataset_takes_no_other_place(tmp_path):
    table = pennon.write_dataset(ROWS, **in_dir(tmp_path, "t"))
    with pytest.raises(pennon.InvalidInputError, match="does not apply"):
        table.add_columns({"x": "1"}, **in_dir(tmp_path, "u"))
    with pytest.raises(pennon.InvalidInputError, match="does not apply"):
        pennon.write_dataset(ROWS, table, **in_dir(tmp_path, "u"))


def test_a_pickle_finds_the_same_table_or_none(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    judge = DirectoryNamespace(root=str(tmp_path / "lake"))
    make(judge, "a", "t")
    place = in_dir("lake", "a", "t")
    pickled = pickle.dumps(pennon.write_dataset(ROWS, mode="append", **place))
    pennon.write_dataset(ROWS, mode="append", **place)
    monkeypatch.chdir(tmp_path / "lake")
    assert pickle.loads(pickled).count_rows() == 6
    judge.drop_table(ln.DropTableRequest(id=["a", "t"]))
    with pytest.raises(pennon.InvalidInputError, match="no table"):
        pickle.loads(pickled)
    lance.write_dataset(ROWS, namespace_client=judge, table_id=["a", "t"])
    with pytest.raises(pennon.InvalidInputError, match="not at"):
        pickle.loads(pickled)


@pytest.mark.parametrize("properties", [{}, MANAGED])
def test_jobs_through_the_rest_server(tmp_path, properties):
    with rest_catalog(tmp_path / "a lake", **properties) as catalog:
        make(catalog.judge, "a", "té")
        place = catalog.place("a", "té", **{"header.x-api-key": "sesame"})
        expected = backfill(place)
        assert read(catalog.judge, "a", "té") == expected
        assert catalog.calls("/version/create") == (3 if properties else 0)
        assert {request.headers["x-api-key"] for request in catalog.requests} == {"sesame"}

        table = pennon.write_dataset(ROWS, **catalog.place("a", "new", delimiter="."))
        assert read(catalog.judge, "a", "new") == ROWS.to_pydict()
        assert pickle.loads(pickle.dumps(table)).to_table() == ROWS


def test_failures_of_the_rest_server(tmp_path):
    with rest_catalog(tmp_path) as catalog:
        make(catalog.judge, "t")
        with pytest.raises(pennon.InvalidInputError, match=r"\['u'\].*404"):
            pennon.dataset(**catalog.place("u"))
        with pytest.raises(pennon.InvalidInputError, match="delimiter"):
            pennon.dataset(**catalog.place("a$b"))
        for fault in (503, 429, "drop"):
            struck = catalog.fail_once(ends("/describe"), fault)
            assert pennon.dataset(**catalog.place("t")).count_rows() == 3
            assert struck
        struck = catalog.fail_once(ends("/declare"), "lose")
        pennon.write_dataset(ROWS, **catalog.place("u"))
        assert struck
        assert read(catalog.judge, "u") == ROWS.to_pydict()

        catalog.fail_once(ends("/describe"), answer(401, code=16, error="who is sesame?"))
        with pytest.raises(pennon.StorageError, match=r"401, who is \*\*\*"):
            pennon.dataset(**catalog.place("t", **{"header.Authorization": "Bearer sesame"}))


def test_the_rest_server_over_tls(tmp_path):
    key, certificate = str(tmp_path / "key"), str(tmp_path / "certificate")
    command = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=another-name"
    files = ["-keyout", key, "-out", certificate]
    subprocess.run(command.split() + files, check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    tls.load_verify_locations(certificate)
    tls.verify_mode = ssl.CERT_REQUIRED
    properties = {
        "tls.ssl_ca_cert": certificate,
        "tls.assert_hostname": "false",
        "tls.cert_file": certificate,
        "tls.key_file": key,
    }
    with rest_catalog(tmp_path / "lake", tls) as catalog:
        make(catalog.judge, "t")
        assert pennon.dataset(**catalog.place("t", **properties)).count_rows() == 3
        for lacking in ("tls.ssl_ca_cert", "tls.assert_hostname"):
            rest = {name: value for name, value in properties.items() if name != lacking}
            with pytest.raises(pennon.StorageError, match=r"certificate|match"):
                pennon.dataset(**catalog.place("t", **rest))


def test_other_namespaces_come_through_connect_or_as_a_client(tmp_path):
    judge = DirectoryNamespace(root=str(tmp_path), ops_metrics_enabled="true", **MANAGED)
    table = pennon.write_dataset(ROWS, namespace_client=judge, table_id=["t"])
    assert judge.retrieve_ops_metrics()["create_table_version"] == 1
    place = in_dir(tmp_path, "t", **MANAGED)
    expected = backfill(place | {"namespace_impl": "lance.namespace.DirectoryNamespace"})
    assert read(judge, "t") == expected
    assert pennon.dataset(namespace_client=judge, table_id=["t"], version=1).to_table() == ROWS
    with pytest.raises(pennon.InvalidInputError, match="namespace_client cannot be sent"):
        pickle.dumps(table)


JOB = """
for place in json.loads(sys.argv[1]):
    try:
        print(pennon.add_columns(transform={"x": "id * 2"}, **place).version)
        pennon.write_dataset({"id": [7]}, **place | {"table_id": [place["table_id"][-1] + "2"]})
    except pennon.UnsupportedError as error:
        print(error)
"""


def test_pylance_is_not_needed(tmp_path):
    old = DirectoryNamespace(root=str(tmp_path / "v1"), **V1)
    make(old, "t")
    with rest_catalog(tmp_path / "v2", **MANAGED) as catalog:
        make(catalog.judge, "a", "t")
        make(catalog.judge, "u")
        places = [
            in_dir(tmp_path / "v1", "t"),
            in_dir(tmp_path / "v2", "a", "t"),
            catalog.place("u"),
        ]
        printed = run_without(["lance", "lance_namespace"], JOB, places)
        assert printed.startswith("2\n2\n")
        assert "pennon[namespaces]" in printed
        assert run_without(["lance"], JOB, places[2:]) == "2\n"
        for judge, *table_id in [(old, "t"), (catalog.judge, "a", "t"), (catalog.judge, "u")]:
            assert read(judge, *table_id)["x"] == [2, 4, 6]
            assert read(judge, table_id[-1] + "2") == {"id": [7]}
