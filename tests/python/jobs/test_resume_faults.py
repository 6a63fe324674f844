"""Jobs with an id, when their checkpoints or their commits are in trouble."""

import re
from datetime import timedelta

import lance
import pyarrow as pa
import pytest

import pennon
from support import blobs
from support.buckets import on_every_store
from support.http_proxy import Proxy
from support.incrementing import JOB, assert_incremented, crash, resume
from support.rivals import assert_no_orphans
from support.tables import files_of, numbers


@pytest.mark.parametrize(
    "damage", ["record", "later format", "receipt", "missing file", "cut file"]
)
def test_a_damaged_checkpoint(uri, damage):
    numbers(uri)
    crash(uri, 50)
    record = uri / "_pennon/jobs/job/job"
    data = next(record.parent.glob("*/data/*"))
    if damage.endswith("file"):
        for each in (data, uri / "data" / data.name):
            each.unlink() if damage == "missing file" else each.write_bytes(each.read_bytes()[:-1])
        assert len(resume(uri)[1]) == 75
        return assert_incremented(uri)
    path = next(record.parent.glob("*/receipts/0/*")) if damage == "receipt" else record
    path.write_bytes(b"\x08\x03" if damage == "later format" else path.read_bytes()[:30])
    before = files_of(uri)
    with pytest.raises(
        pennon.UnsupportedError if damage == "later format" else pennon.CorruptDataError,
        match="_pennon",
    ):
        resume(uri)
    assert files_of(uri) == before
    if damage != "later format":
        pennon.abort_job(uri, "job")
        assert_no_orphans(uri)
    return None


@pytest.mark.parametrize("kind", blobs.KINDS)
@pytest.mark.parametrize("method", ["PUT", "GET"])
def test_checkpoint_writes_and_reads_that_fail(bucket, outside, kind, method):
    direct = {"storage_options": bucket.storage_options}
    numbers(bucket.uri, **direct)
    values = [outside.value(kind, i) for i in range(100)]
    seen = []

    def transform(batch):
        seen.extend(ids := batch["id"].to_pylist())
        return {"image": lance.blob_array([values[i][0] for i in ids])}

    def add(storage_options):
        schema = pa.schema([blobs.field()])
        pennon.add_columns(
            bucket.uri,
            transform=transform,
            output_schema=schema,
            storage_options=storage_options,
            allow_external_blob_outside_bases=True,
            **JOB,
        )

    def held():
        return {key: size for key, size in bucket.objects().items() if "/_pennon/" in key}

    with Proxy(bucket) as proxy:
        later = re.compile("/receipts/[23]/")
        proxy.fault = lambda r: 403 if r.method == "PUT" and later.search(r.path) else None
        with pytest.raises(pennon.StorageError, match="cannot write a checkpoint"):
            add(proxy.storage_options)
        kept = held()
        assert len({key.split("/data/")[1][:36] for key in kept if "/data/" in key}) == 2
        if method == "GET":
            proxy.fault = lambda r: 403 if r.method == "GET" and "/receipts/1/" in r.path else None
            with pytest.raises(pennon.StorageError, match="receipts/1"):
                add(proxy.storage_options)
            assert held() == kept
    seen.clear()
    add(bucket.storage_options)
    assert seen == list(range(50, 100))
    assert blobs.images(bucket.uri, **direct) == [read for _, read in values]
    assert (list(held()), bucket.uploads()) == (["table.lance/_pennon/jobs/job/job"], [])


@pytest.mark.parametrize("kind", blobs.KINDS)
def test_blobs_in_pieces_of_a_fragment(uri, outside, kind):
    expected = outside.table(uri)
    before = files_of(uri)
    values = [outside.value(kind, 5000 + i) for i in range(60)]

    def update(stop):
        def transform(batch):
            ids = batch["id"].to_pylist()
            return {"image": lance.blob_array([values[i][0] for i in ids if i != stop or 1 / 0])}

        options = JOB | {"read_columns": ["id"], "filter": "id % 4 > 0", "checkpoint_seconds": 0}
        return pennon.update_columns(uri, transform=transform, columns=["image"], **options)

    with pytest.raises(ZeroDivisionError):
        update(50)
    assert before.items() <= files_of(uri).items()
    for lost in list(uri.glob("_pennon/**/*.blob"))[:1]:
        (uri / "data" / lost.parent.name / lost.name).unlink(missing_ok=True)
        lost.unlink()
    assert update(None).rows_updated == 45
    assert blobs.images(uri) == [values[i][1] if i % 4 else expected[i] for i in range(60)]
    assert_no_orphans(uri, ["job"])


@pytest.mark.parametrize("landed", [False, True])
@pytest.mark.parametrize("then", ["resume", "hide", "abort"])
@on_every_store
def test_a_commit_whose_outcome_was_unknown(bucket, landed, then):
    direct = {"storage_options": bucket.storage_options}
    table = numbers(bucket.uri, **direct)
    before = bucket.objects()
    with Proxy(bucket) as proxy:
        cut_off = []

        def fault(request):
            if cut_off and request.path.endswith(".manifest"):
                return 403 if request.method == "GET" else "drop"
            if request.method == "PUT" and request.path.endswith(".manifest"):
                cut_off.append(request)
                return "lose" if landed else "drop"
            return None

        proxy.fault = fault
        with pytest.raises(pennon.CommitUnknownError):
            resume(bucket.uri, storage_options=proxy.storage_options | {"client_max_retries": "2"})
    if then == "hide":
        table = lance.dataset(bucket.uri, **direct)
        table.optimize.compact_files()
        table.delete("id = 100")
        table.cleanup_old_versions(timedelta(0))
        with pytest.raises(pennon.CommitUnknownError, match="may have committed version 2"):
            resume(bucket.uri, **direct)
    elif then == "abort":
        pennon.abort_job(bucket.uri, "job", **direct)
        added = {key.split("/")[1] for key in bucket.objects().keys() - before.keys()}
        assert added == {"_versions", "_transactions", *["data"] * landed}
    else:
        result, seen = resume(bucket.uri, **direct)
        assert (result.version, seen, sum("/data/" in key for key in bucket.objects())) == (
            2,
            [],
            8,
        )
    applied = landed or then == "resume"
    assert lance.dataset(bucket.uri, **direct).to_table()["x"].to_pylist() == list(
        range(applied, 1000, 10)
    )
