"""Lance's cleanup takes new files from an object store, just before they are committed."""

from datetime import timedelta

import pyarrow as pa
import pytest

import pennon
from support.commits import theirs
from support.http_proxy import Proxy
from support.tables import numbers

X = [10 * id for id in range(99)]
NEGATED = [-x for x in X]


@pytest.fixture
def cleaned(bucket):
    """Options for a table on which that happens at the first look for newer versions that follows
    the writing of a data file."""
    numbers(bucket.uri, storage_options=bucket.storage_options)
    removed = []

    def clean_up_once(request):
        wrote = any(each.method == "PUT" and "/data/" in each.path for each in proxy.requests)
        if wrote and not removed and "_versions" in request.query.get("prefix", ""):
            table = theirs(bucket)
            table.delete("id = 99")  # A cleanup spares files that are newer than all versions.
            report = table.cleanup_old_versions(timedelta(0), delete_unverified=True)
            removed.append(report.data_files_removed)

    with Proxy(bucket) as proxy:
        proxy.fault = clean_up_once
        yield {"storage_options": proxy.storage_options}
    assert removed[0] > 0


def stored(bucket):
    return theirs(bucket).to_table().sort_by("id")["x"].to_pylist()


@pytest.mark.parametrize("job_id", [None, "job"])
@pytest.mark.parametrize("write_mode", ["columns", "rows"])
def test_an_update_redoes_its_work(bucket, cleaned, job_id, write_mode):
    options = {"job_id": job_id, "write_mode": write_mode, **cleaned}
    pennon.update_columns(bucket.uri, transform={"x": "-x"}, **options)
    assert stored(bucket) == NEGATED


@pytest.mark.parametrize("write_mode", ["columns", "rows"])
def test_a_merge_redoes_its_work(bucket, cleaned, write_mode):
    source = {"id": range(99), "x": NEGATED}
    options = {"overwrite": True, "write_mode": write_mode, **cleaned}
    pennon.merge_columns(bucket.uri, source, on="id", **options)
    assert stored(bucket) == NEGATED


def test_an_append_fails_without_a_commit(bucket, cleaned):
    with pytest.raises(pennon.StorageError, match="removed before its commit"):
        pennon.write_dataset(pa.table({"id": [100]}), bucket.uri, mode="append", **cleaned)
    assert stored(bucket) == X
