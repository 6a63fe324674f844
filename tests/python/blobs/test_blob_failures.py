"""Every kind of blob against every way in which a write fails.

A store that fails is in tests/api/blob_faults_test.cc and test_blobs_s3.py.
"""

import signal
import time
from functools import partial

import lance
import pyarrow as pa
import pytest

import pennon
from support.blobs import KINDS, field
from support.tables import files_of

ERRORS = {
    "raising": KeyError,
    "schema": pennon.InvalidInputError,
    "interrupt": KeyboardInterrupt,
    "refusal": pennon.CommitConflictError,
}


def fail_by(how, uri):
    if how == "raising":
        raise KeyError("broken")
    if how == "interrupt":
        signal.raise_signal(signal.SIGINT)
        time.sleep(5)
    if how == "refusal":
        lance.dataset(uri, version=1).restore()


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("how", ["raising", "schema", "interrupt", "refusal"])
@pytest.mark.parametrize("path", ["append", "add", "stream", "update"])
def test_nothing_is_left_behind(uri, outside, kind, how, path):
    outside.table(uri)
    given, _ = outside.values(60, seed=1, kinds=[kind])
    before, externals = files_of(uri / "data"), files_of(outside.folder)
    name = "image" if path in ("append", "update") else "new"
    schema = pa.schema([field(name)])

    def compute(ids):
        if 45 in ids:
            fail_by(how, uri)
        wrong = how == "schema" and 45 in ids
        return pa.record_batch({name: ids if wrong else pennon.blob_array([given[i] for i in ids])})

    stream = (compute(list(range(first, first + 5))) for first in range(0, 60, 5))
    job = {"transform": lambda batch: compute(batch["id"].to_pylist()), "batch_size": 5}
    run = {
        "append": lambda: pennon.write_dataset(stream, uri, schema, "append", max_rows_per_file=20),
        "add": lambda: pennon.add_columns(uri, output_schema=schema, **job),
        "stream": lambda: pennon.dataset(uri).add_columns(stream, reader_schema=schema),
        "update": lambda: pennon.update_columns(uri, columns=[name], **job),
    }[path]
    with pytest.raises(ERRORS[how]):
        run()
    assert (files_of(uri / "data"), files_of(outside.folder)) == (before, externals)
    assert not (uri / "_pennon").exists()


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("how", ["raising", "schema", "interrupt", "refusal"])
def test_a_failed_create_leaves_no_folder(uri, outside, kind, how):
    given, _ = outside.values(5, kinds=[kind])
    left = {}

    def stream():
        yield from [pa.record_batch({"image": pennon.blob_array(given)})] * 3
        if how == "schema":
            yield pa.record_batch({"image": [1]})
        elif how == "refusal":
            ours = files_of(uri)
            lance.write_dataset(pa.table({"id": [1]}), uri)
            left.update({k: v for k, v in files_of(uri).items() if k not in ours}, data=False)
        else:
            fail_by(how, uri)

    with pytest.raises(ERRORS[how]):
        pennon.write_dataset(
            stream(), uri, pa.schema([field()]), max_rows_per_file=6, initial_bases=[outside.base()]
        )
    assert (uri.exists(), files_of(uri)) == (how == "refusal", left)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("how", ["overflow", "refused cast", "refused compaction"])
def test_failed_maintenance_leaves_nothing(uri, outside, kind, how):
    given, _ = outside.values(24, kinds=[kind])
    numbers = pa.array([*range(23), 1000 if how == "overflow" else 23])
    structs = pa.StructArray.from_arrays(
        [numbers, lance.blob_array(given)], fields=[pa.field("n", pa.int64()), field()]
    )
    pennon.write_dataset({"s": structs}, uri, initial_bases=[outside.base()], max_rows_per_file=8)
    stale = pennon.dataset(uri)
    if how == "refused cast":
        lance.dataset(uri).restore()
    if how == "refused compaction":
        lance.dataset(uri).delete("s.n = 3")
    before = files_of(uri), files_of(outside.folder)
    cast = partial(stale.alter_columns, {"path": "s.n", "data_type": pa.int8()})
    run = stale.optimize.compact_files if how == "refused compaction" else cast
    with pytest.raises(ERRORS["schema" if how == "overflow" else "refusal"]):
        run()
    assert (files_of(uri), files_of(outside.folder)) == before
