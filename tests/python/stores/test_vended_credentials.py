"""Credentials that a namespace hands out, and that expire."""

import logging
import pickle
import threading
import time
import traceback

import lance
import pytest
from lance_namespace import DescribeTableResponse

import pennon
from support.buckets import on_stores
from support.http_proxy import Proxy
from support.namespace_servers import (
    MANAGED,
    Vendor,
    answer,
    rest_catalog,
    run_without,
    storage_properties,
)
from support.tables import assert_same, numbers


@pytest.fixture
def vendor(bucket):
    numbers(bucket.uri, storage_options=bucket.storage_options)
    properties = storage_properties(bucket) | MANAGED
    with rest_catalog(f"s3://{bucket.name}", **properties) as catalog, Proxy(bucket) as gate:
        vendor = Vendor(catalog, gate, bucket, bucket.uri, life=2)
        vendor.place = catalog.place("table")
        yield vendor


def told(caught):
    """All that an error could show, with the errors that it hides."""
    error, text = caught.value, ""
    while error:
        text += "".join(traceback.format_exception(error)) + repr(error)
        error = error.__context__
    return text


def test_a_job_outlives_its_first_credentials(vendor, bucket, caplog, capfd):
    caplog.set_level(logging.DEBUG)
    waited = []

    def slow(batch):
        if not waited:
            waited.append(vendor.outlive())
        return {"y": batch["x"]}

    own = {"access_key_id": "mine", "secret_access_key": "wrong"}
    pennon.add_columns(transform=slow, storage_options=own, **vendor.place)
    judge = lance.dataset(bucket.uri, storage_options=bucket.storage_options).to_table()
    assert judge["y"].to_pylist() == list(range(0, 1000, 10))
    assert vendor.refused == []
    assert len({request.headers["x-amz-security-token"] for request in vendor.gate.requests}) > 1

    table = pennon.dataset(**vendor.place)
    pickled = pickle.dumps(table)
    assert pickle.loads(pickled).count_rows("y > 0") == 99
    stored = b"".join(map(bucket.get, bucket.objects()))
    shown = [repr(table), caplog.text, *capfd.readouterr(), (pickled + stored).decode("latin-1")]
    assert vendor.leaks("".join(shown)) == []


def test_a_checkpoint_holds_no_credentials(vendor, bucket):
    def transform(batch):
        return {"y": [1 / (row - 99) for row in batch["id"].to_pylist()]}

    job = {"transform": transform, "job_id": "job", "memory_limit": 1 << 20, **vendor.place}
    with pytest.raises(ZeroDivisionError) as caught:
        pennon.add_columns(**job)
    assert sum("/receipts/" in key for key in bucket.objects()) == 3
    stored = b"".join(map(bucket.get, bucket.objects()))
    assert vendor.leaks(stored.decode("latin-1") + told(caught)) == []
    assert pennon.add_columns(on_error="skip", **job).rows_updated == 99


def test_renewal_lasts_as_long_as_any_reader_and_no_longer(vendor):
    others = set(threading.enumerate())
    scanner = pennon.dataset(**vendor.place).scanner()
    (renewal,) = (each for each in set(threading.enumerate()) - others if "pennon" in each.name)
    vendor.outlive()
    assert scanner.to_table().num_rows == 100
    del scanner
    renewal.join(60)
    assert not renewal.is_alive()


def test_requests_wait_for_a_late_renewal_and_then_say_why_none_came(vendor):
    table = pennon.dataset(**vendor.place)
    secret = vendor.issued[0]["aws_secret_access_key"]
    vendor.outage = answer(403, code=15, error=f"{secret} was revoked")
    vendor.outlive()
    with pytest.raises(pennon.StorageError, match=r"not renewed.*was revoked") as caught:
        table.to_table()
    assert vendor.leaks(told(caught)) == []

    vendor.outage = None
    table = pennon.dataset(**vendor.place)
    vendor.outage = 403
    vendor.outlive()
    vendor.outage = None
    assert table.to_table().num_rows == 100
    assert vendor.refused == []


def test_errors_quote_no_credentials(vendor):
    vendor.life = 600
    table = pennon.dataset(**vendor.place)
    keys = vendor.issued[0]
    echo = f"<Error><Code>Odd</Code><Message>{' '.join(keys.values())}</Message></Error>"
    vendor.gate.fault = lambda request: (403, echo.encode())
    with pytest.raises(pennon.StorageError, match="Odd") as caught:
        table.to_table()
    assert vendor.leaks(told(caught)) == []

    vendor.outage = answer(200, location="s3://b/t", storage_options={"aws_token": ["hush"]})
    with pytest.raises(pennon.StorageError, match="malformed") as caught:
        pennon.dataset(**vendor.place)
    assert "hush" not in told(caught)


FORK = """
import os, time
table = pennon.dataset(**json.loads(sys.argv[1]))
if child := os.fork():
    sys.exit(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
time.sleep(3)
table.add_columns({"y": "x"})
print(table.version)
"""


def test_a_forked_child_renews_its_own(vendor):
    code = "import warnings; warnings.simplefilter('ignore', DeprecationWarning)" + FORK
    assert run_without(["lance"], code, vendor.place) == "2\n"
    assert vendor.refused == []


@on_stores("google", "azure")
def test_the_other_stores_take_new_credentials_too(bucket, tmp_path):
    judge = numbers(bucket.uri, storage_options=bucket.storage_options)
    name = "google_storage_token" if bucket.uri.startswith("gs:") else "azure_storage_token"
    with rest_catalog(tmp_path) as catalog:

        def describe(request):
            count = catalog.calls("/describe")
            expiry = int(1000 * (time.time() + (2 if count == 1 else 600)))
            bucket.server.tokens.add(f"token-{count}")
            options = {name: f"token-{count}", "expires_at_millis": str(expiry), "s3.secret": "odd"}
            return answer(200, location=bucket.uri, storage_options=options)

        catalog.fault = describe
        table = pennon.dataset(storage_options=bucket.storage_options, **catalog.place("table"))
        time.sleep(2)
        bucket.server.tokens.remove("token-1")
        assert_same(table.to_table(), judge.to_table())
        bucket.server.tokens.remove("token-2")
        with pytest.raises(pennon.StorageError, match="401"):
            table.checkout_latest()


def test_a_catalog_may_name_its_server_and_keys_as_iceberg_does(bucket):
    numbers(bucket.uri, storage_options=bucket.storage_options)
    given = bucket.storage_options
    vended = {
        "s3.endpoint": given["aws_endpoint"],
        "s3.access-key-id": given["aws_access_key_id"],
        "s3.secret-access-key": given["aws_secret_access_key"],
        "s3.delete.num-threads": "4",
    }

    class Client:
        def describe_table(self, request):
            return DescribeTableResponse(location=bucket.uri, storage_options=vended)

    with Proxy(bucket) as own_server:
        own = own_server.storage_options | {"aws_secret_access_key": "for another store"}
        table = pennon.dataset(namespace_client=Client(), table_id=["t"], storage_options=own)
        assert table.to_table().num_rows == 100
    assert own_server.requests == []
