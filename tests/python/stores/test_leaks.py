"""No message, repr or stored record shows a credential or a raw control character."""

import pickle
import re
import traceback
from pathlib import Path
from urllib.parse import quote

import pyarrow as pa
import pytest

import pennon
from pennon.file import LanceFileReader, LanceFileWriter
from support.http_proxy import Proxy
from support.namespace_servers import answer, ends, rest_catalog

SECRET = "hush1/hush2+hush3"
KEYS = {"aws_access_key_id": "me", "aws_secret_access_key": SECRET}
# No request is sent with these, or else none leaves the machine.
NOWHERE = {"aws_endpoint": "http://127.0.0.1:9", "allow_http": "true", "aws_region": "us-east-1"}
ROWS = {"id": [1]}
NASTY = "\x1b[31m\r\n\x07\x9b"
CONTROL = re.compile("[\x00-\x1f\x7f-\x9f]")


def failure_of(call, *arguments, **options):
    """The message, once all that Python would print is known to hold no secret."""
    with pytest.raises(pennon.PennonError) as caught:
        call(*arguments, **options)
    error = caught.value
    assert "hush" not in "".join([*traceback.format_exception(error), repr(error)])
    assert str(pickle.loads(pickle.dumps(error))) == str(error)
    return str(error)


@pytest.fixture
def table(uri):
    return pennon.write_dataset(ROWS, uri)


@pytest.mark.parametrize(
    ("options", "why"),
    [
        (KEYS | {"aws_session_token": None}, "'aws_session_token' is NoneType"),
        (KEYS | {"allow_http": True}, "'allow_http' is bool"),
        ({"aws_secret_access_key": SECRET.encode()}, "'aws_secret_access_key' is bytes"),
        (KEYS | {1: SECRET}, "a key is int"),
        (list(KEYS.items()), "not list"),
        (SECRET, "not str"),
    ],
)
def test_options_of_a_wrong_type(uri, options, why):
    for message in (
        failure_of(pennon.dataset, uri, storage_options=options),
        failure_of(pennon.dataset, uri, base_store_params={"s3://b": options}),
        failure_of(pennon.write_dataset, ROWS, uri, storage_options=options),
        failure_of(pennon.add_columns, uri, transform={"y": "1"}, storage_options=options),
        failure_of(pennon.list_jobs, uri, storage_options=options),
        failure_of(LanceFileReader, uri, storage_options=options),
        failure_of(LanceFileWriter, uri, storage_options=options),
    ):
        assert why in message
    place = {"namespace_impl": "rest", "table_id": ["t"]}
    assert "namespace" in failure_of(pennon.dataset, namespace_properties=options, **place)


def test_options_in_the_wrong_place(uri):
    assert "<dict>" in failure_of(pennon.dataset, uri, KEYS)
    assert "<dict>" in failure_of(pennon.dataset, KEYS)
    assert "<dict>" in failure_of(pennon.dataset, namespace_impl=KEYS, table_id=["t"])
    assert "<dict>" in failure_of(LanceFileWriter, uri, KEYS)
    assert "<dict>" in failure_of(pennon.write_dataset, ROWS, uri, KEYS)
    assert "base_store_params" in failure_of(pennon.dataset, uri, base_store_params=KEYS)


@pytest.mark.parametrize(
    "name", ["allow_http", "timeout", "client_max_retries", "aws_region", "aws_secret_acess_key"]
)
def test_a_secret_under_the_wrong_name(name):
    options = NOWHERE | KEYS | {name: SECRET + "!"}
    assert name in failure_of(pennon.dataset, "s3://b/t", storage_options=options)


@pytest.mark.parametrize(
    "place",
    [
        f"s3://me:{SECRET}@bucket/t",
        f"s3:/me:{SECRET}@bucket/t",
        "s3://hush@bucket/t",
        "s3://bucket/t?X-Amz-Credential=hush&X-Amz-Signature=hush",
        "s3+ddb://bad bucket/t?ddbTableName=t&other=hush",
        "az://container/t?sv=1&sig=hush",
        f"file://me:{SECRET}@host/t",
        f"ftp://me:{SECRET}@127.0.0.1/t",
        "https://127.0.0.1/t?Signature=hush",
    ],
)
def test_credentials_in_a_uri(uri, table, place):
    failure_of(pennon.dataset, place, storage_options=NOWHERE | KEYS)
    failure_of(pennon.merge_columns, uri, place, on="id", storage_options=NOWHERE | KEYS)
    failure_of(table.add_columns, {"y": "1"}, read_columns=[place])
    properties = {"namespace_impl": "dir", "namespace_properties": {"root": place}}
    failure_of(pennon.dataset, table_id=["t"], storage_options=NOWHERE | KEYS, **properties)


@pytest.mark.parametrize("place", [f"s3://me:{SECRET}@b/t.parquet", "https://b/t.parquet?sig=hush"])
def test_credentials_in_the_uri_of_a_source_a_blob_or_a_base(uri, table, place):
    options = {"storage_options": NOWHERE | KEYS}
    failure_of(pennon.merge_columns, uri, place, on="id", **options)
    failure_of(table.add_bases, [pennon.DatasetBasePath(place)])
    blobs = {"b": pennon.blob_array([place])}
    failure_of(pennon.write_dataset, blobs, f"{uri}2", allow_external_blob_outside_bases=True)


def test_a_store_that_repeats_the_request(bucket):
    signatures = []

    def echo(request):
        signatures.append(request.headers["authorization"].rpartition("=")[2])
        token = request.headers["x-amz-security-token"]
        said = f"{token} {quote(token, '')} {signatures[-1]} {request.headers['authorization']}"
        return 403, f"<Error><Code>Odd</Code><Message>{said} \x1b</Message></Error>".encode()

    with Proxy(bucket) as proxy:
        proxy.fault = echo
        options = proxy.storage_options | {"aws_access_key_id": "hush-key", "token": SECRET}
        message = failure_of(pennon.dataset, bucket.uri, storage_options=options)
    assert "Odd, *** *** ***" in message
    assert signatures[0] not in message
    assert not CONTROL.search(message)


def test_a_namespace_that_repeats_the_request(tmp_path):
    with rest_catalog(tmp_path) as catalog:
        said = f"{SECRET} {quote(SECRET, '')} postgres://me:hush@db/x {NASTY}"
        catalog.fail_once(ends("/describe"), answer(401, error=said))
        place = catalog.place("t", **{"header.Authorization": f"Bearer {SECRET}"})
        message = failure_of(pennon.dataset, **place)
    assert "401, *** *** postgres://***@db/x" in message
    assert not CONTROL.search(message)


def test_a_job_stores_no_credential(uri, table):
    def fetch(batch):
        raise OSError(f"403 for https://me:{SECRET}@host/a.jpg?size=9&X-Amz-Signature={SECRET}")

    result = pennon.add_columns(
        uri,
        transform=fetch,
        output_schema=pa.schema([("n", pa.int64())]),
        filter="true",
        on_error="skip",
        job_id="j",
        storage_options=KEYS,
        base_store_params={"s3://b": KEYS},
    )
    assert result.errors["message"].to_pylist() == [
        "OSError: 403 for https://***@host/a.jpg?size=9&X-Amz-Signature=***"
    ]
    assert (uri / "_pennon/jobs/j/job").exists()
    assert not [path for path in uri.rglob("*") if path.is_file() and b"hush" in path.read_bytes()]


@pytest.mark.parametrize(
    "words",
    [
        f"--storage-option aws_secret_access_key {SECRET}",
        f"--storage-option aws_secret_access_key= {SECRET}",
        f"--storage-option aws_secret_access_key:{SECRET}==",
        f"--storage-option allow_http=true,aws_secret_access_key={SECRET}",
        f"--storage-option endpoint=http://127.0.0.1:9,secret_key={SECRET}",
        f"--storage-option allow_http=true aws_secret_access_key={SECRET}",
        f"--storage-options=aws_secret_access_key={SECRET}",
        f"--namespace-impl rest --namespace-property header.Authorization=Bearer {SECRET}",
        f"""--base-store-params '{{"s3://b": {{"token": "{SECRET}", "allow_http": true}}}}'""",
    ],
)
def test_slips_on_the_command_line(cli, words):
    assert "hush" not in cli.error(f"info s3://b/t {words}")


def test_a_secret_that_the_command_line_takes_for_a_file(cli):
    assert "hush" not in cli.error(f"import aws_secret_access_key={SECRET} t")
    assert "hush" not in cli.error("import https://127.0.0.1/a.csv?sig=hush t", code=6)


@pytest.mark.parametrize(
    "text", ["http://host:9000/a@b", "abfss://files@account/t?id=7", "key=1/author=me", "é 日本"]
)
def test_other_text_is_quoted_as_it_is(table, text):
    assert text in failure_of(table.drop_columns, [text])


def test_control_characters_in_errors_are_spelled_out(uri, tmp_path):
    table = pennon.write_dataset({"id": [1], NASTY: [2]}, uri)
    for message in (
        failure_of(pennon.dataset, tmp_path / NASTY),
        failure_of(table.drop_columns, [NASTY + "?"]),
        failure_of(table.tags.create, NASTY, 1),
        failure_of(pennon.merge_columns, uri, tmp_path / f"{NASTY}.parquet", on="id"),
    ):
        assert r"\x1b[31m\r\n\x07\x9b" in message
        assert not CONTROL.search(message)


def test_a_sql_error_keeps_its_caret_in_place(table):
    *_, line, caret = failure_of(table.count_rows, "'\x1b' = 'a' AND wrong = 1").split("\n")
    assert not CONTROL.search(line)
    assert line[caret.index("^") :] == "wrong = 1"


@pytest.mark.unjudged("pylance takes no control characters in a path")
def test_an_error_that_another_library_reads_is_spelled_out(tmp_path):
    table = pennon.write_dataset(ROWS, tmp_path / f"é{NASTY}")
    next(Path(table.uri).glob("data/*")).unlink()
    with pytest.raises(OSError, match=r"é\\x1B") as caught:
        pa.table(table)
    assert not CONTROL.search(str(caught.value))


@pytest.mark.unjudged("pylance takes no control characters in a path")
def test_reprs_spell_control_characters_out(tmp_path):
    def parse(batch):
        raise ValueError(f"cannot parse {NASTY}")

    table = pennon.write_dataset({NASTY: range(5)}, tmp_path / NASTY)
    schema = pa.schema([("n", pa.int64())])
    result = pennon.add_columns(
        table.uri,
        transform=parse,
        filter="true",
        output_schema=schema,
        on_error="skip",
        job_id=NASTY,
    )
    assert NASTY in result.errors["message"][0].as_py()
    assert r"cannot parse \x1b[31m" in repr(result)
    file = LanceFileReader(next(Path(table.uri).glob("data/*")))
    for shown in (table, result, pennon.list_jobs(table.uri), file.metadata()):
        assert not CONTROL.search(repr(shown))
    assert not CONTROL.search(table._repr_html_() + result._repr_html_())


@pytest.mark.parametrize("value", ["", "aws_secret_access_key", None])
@pytest.mark.parametrize("key", [f"aws_secret_access_key: {SECRET}", SECRET, "hushhush"])
def test_a_secret_in_the_key_of_an_option(key, value):
    options = NOWHERE | KEYS | {key: value}
    assert "'***'" in failure_of(pennon.dataset, "s3://b/t", storage_options=options)
