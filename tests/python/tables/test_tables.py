"""Tables that pylance writes and Pennon reads, and the reverse."""

import pickle

import lance
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import pennon
from support.arrays import POINT, make_array, seeded
from support.tables import VERSIONS, append_to_manifest, assert_same, files_of, judged, numbers


@pytest.fixture(scope="module", params=[False, True], ids=["addresses", "stable ids"])
def worn(request, tmp_path_factory):
    """Several files a fragment, absent fields, both kinds of deletion file, and moved rows."""
    uri = tmp_path_factory.mktemp("worn")
    rng = seeded("worn")
    rows = 40_000
    table = pa.table(
        {
            "id": range(rows),
            "point": make_array(rng, POINT, rows),
            "tags": make_array(rng, pa.list_(pa.string()), rows),
        }
    )
    theirs = lance.write_dataset(
        table, uri, max_rows_per_file=12_000, enable_stable_row_ids=request.param
    )
    theirs.add_columns({"twice": "id * 2"})
    theirs.add_columns(pa.field("absent", pa.list_(pa.float32(), 2)))
    theirs.delete("id < 12000 AND id % 2 = 0 OR id % 1000 = 1")
    theirs.update({"twice": "-1"}, "id % 777 = 5")
    assert {file.suffix for file in (uri / "_deletions").iterdir()} == {".arrow", ".bin"}
    return pennon.dataset(uri), lance.dataset(uri)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"columns": ["twice", "id"], "with_row_id": True, "with_row_address": True},
        {"columns": ["point.name", "_rowaddr", "id"]},
        {"columns": {"next": "id + 1", "name": "point.name"}, "filter": "twice < 0"},
        {"filter": "id % 13 = 0 AND point.x > 0", "batch_size": 100},
        {"filter": "id > 100000"},
        {"columns": ["id"], "filter": "_rowid % 100 = 3"},
        {"offset": 17_000, "limit": 9000},
        {"filter": "absent IS NULL AND id % 2 = 1", "offset": 5990, "limit": 20},
    ],
    ids=str,
)
def test_scans_match(worn, options):
    ours, theirs = worn
    expected = theirs.to_table(**options)
    assert ours.to_table(**options).to_pydict() == expected.to_pydict()
    assert ours.scanner(**options).count_rows() == len(expected)
    assert max(map(len, ours.to_batches(**options)), default=0) <= options.get(
        "batch_size", 1 << 16
    )


def test_takes_counts_and_fragments_match(worn):
    ours, theirs = worn
    assert ours.schema == theirs.schema
    assert ours.count_rows() == theirs.count_rows()
    rows = [*seeded("take").integers(ours.count_rows(), size=200), 5, 5, 0, ours.count_rows() - 1]
    assert_same(ours.take(rows), theirs.take(rows))
    assert (
        ours.take(np.array([7, 3]), ["_rowid", "id"]).to_pydict()
        == theirs.take([7, 3], ["_rowid", "id"]).to_pydict()
    )
    assert len(ours.take([])) == 0
    with pytest.raises(pennon.InvalidInputError, match=f"no row {ours.count_rows()} "):
        ours.take([ours.count_rows()])
    for mine, other in zip(ours.get_fragments(), theirs.get_fragments(), strict=True):
        assert (mine.fragment_id, mine.count_rows()) == (other.fragment_id, other.count_rows())
        assert_same(ours.to_table(fragments=[mine]), other.to_table())


def test_a_dataset_is_an_arrow_stream_and_can_be_pickled(worn):
    ours, theirs = worn
    assert_same(pa.table(pickle.loads(pickle.dumps(ours))), theirs.to_table())
    assert (
        pa.table(ours.scanner(["id"], limit=3))
        == ours.head(3, columns=["id"])
        == theirs.head(3, columns=["id"])
    )


@pytest.mark.parametrize("v2_names", [False, True])
def test_versions_open_and_grow_under_either_naming(uri, v2_names):
    numbers(uri, enable_v2_manifest_paths=v2_names)
    first = pennon.dataset(uri)
    pennon.write_dataset({"id": [100]}, uri, mode="append")
    lance.write_dataset(pa.table({"id": [101]}), uri, mode="append")
    pennon.write_dataset({"other": ["a"]}, uri, mode="overwrite")
    assert (first.version, first.latest_version) == (1, 4)
    for version in range(1, 5):
        assert_same(
            first.checkout_version(version).to_table(), lance.dataset(uri, version).to_table()
        )
    assert judged(uri) == {"other": ["a"]}
    assert lance.dataset(uri, 3).to_table().to_pydict()["x"][-3:] == [990, None, None]
    assert {len(name.stem) for name in (uri / "_versions").glob("*.manifest")} == {
        20 if v2_names else 1
    }
    times = [
        [round(v["timestamp"].timestamp(), 2) for v in each.versions()]
        for each in (first, lance.dataset(uri))
    ]
    assert times[0] == pytest.approx(times[1], abs=0.02)


@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize("stable", [False, True])
def test_pylance_reads_and_changes_what_we_create(uri, version, stable):
    field = pa.field("id", pa.int64(), False, {"unit": "none"})
    schema = pa.schema([field, ("p", POINT)], {"owner": "labels"})
    table = pa.table(
        [pa.array(range(1000)), make_array(seeded(version), POINT, 1000, version=version)],
        schema=schema,
    )
    pennon.write_dataset(
        table,
        uri,
        max_rows_per_file=300,
        data_storage_version=version,
        enable_stable_row_ids=stable,
    )
    theirs = lance.dataset(uri)
    theirs.validate()
    assert theirs.schema.equals(schema, check_metadata=True)
    assert (theirs.data_storage_version, theirs.has_stable_row_ids) == (version, stable)
    assert [each.count_rows() for each in theirs.get_fragments()] == [300, 300, 300, 100]
    assert_same(theirs.to_table(), table)
    theirs.delete("id < 500")
    theirs.optimize.compact_files()
    assert_same(pennon.dataset(uri).to_table(with_row_id=True), theirs.to_table(with_row_id=True))


ROWS = pa.table({"a": [1, 2], "b": ["x", None]})


@pytest.mark.parametrize(
    "make",
    [
        lambda: ROWS.to_batches()[0],
        ROWS.to_pydict,
        ROWS.to_pylist,
        lambda: pd.DataFrame(ROWS.to_pydict(), index=[5, 6]),
        lambda: ROWS.to_reader(1),
        lambda: (batch for batch in [ROWS[:1], ROWS[:0], ROWS[1:]]),
    ],
)
def test_data_may_come_in_many_forms(uri, make):
    pennon.write_dataset(make(), uri)
    assert judged(uri) == ROWS.to_pydict()


def test_an_empty_table_takes_columns_and_rows(uri):
    pennon.write_dataset([], uri, schema=ROWS.schema)
    pennon.add_columns(uri, transform={"c": "a + 1"})
    assert judged(uri) == {"a": [], "b": [], "c": []}
    pennon.write_dataset(ROWS, uri, mode="append")
    assert judged(uri) == {**ROWS.to_pydict(), "c": [None, None]}


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (ROWS, {"mode": "create"}, "already exists"),
        (ROWS, {"mode": "upsert"}, "mode must be"),
        ({"aa": [1]}, {}, "did you mean .a"),
        ([{"a": 1, "typo": 2}], {"schema": ROWS.schema}, "'typo' is not expected"),
        ({"a": ["one"]}, {}, "column 'a'"),
        (ROWS, {"data_storage_version": "2.1"}, "is in format 2.2"),
        (ROWS, {"enable_stable_row_ids": True}, "when a table is created"),
        ({"b": pa.array([b"\xff"]).view(pa.string())}, {}, "column 'b'.*UTF-8"),
    ],
)
def test_a_refused_write_leaves_nothing(uri, data, options, message):
    pennon.write_dataset(ROWS, uri)
    before = files_of(uri)
    with pytest.raises(pennon.InvalidInputError, match=message):
        pennon.write_dataset(data, uri, **{"mode": "append", **options})
    assert files_of(uri) == before


def test_a_failing_stream_raises_its_own_error_and_creates_nothing(uri):
    def batches():
        yield from ROWS.to_batches() * 3
        raise TimeoutError("the source went away")

    with pytest.raises(TimeoutError, match="went away"):
        pennon.write_dataset(batches(), uri, max_rows_per_file=2)
    assert not uri.exists()
    with pytest.raises(pennon.InvalidInputError, match="no Lance table at"):
        pennon.dataset(uri)


def test_unknown_feature_flags_are_refused_by_name(uri):
    numbers(uri)
    append_to_manifest(uri, b"\x50\x80\x80\x40")  # Writer flags: 1048576.
    assert pennon.dataset(uri).count_rows() == 100
    with pytest.raises(pennon.UnsupportedError, match=r"cannot write.*feature flag 1048576"):
        pennon.add_columns(uri, transform={"y": "1"})
    append_to_manifest(uri, b"\x48\x40")  # Reader flags: 64.
    with pytest.raises(pennon.UnsupportedError, match=r"cannot read.*overlay files"):
        pennon.dataset(uri)


def test_what_we_do_not_understand_passes_through_a_commit(uri):
    theirs = numbers(uri)
    theirs.update_config({"team": "vision"})
    theirs.update_metadata({"licence": "CC0"})
    unknown = b"\xfa\x07\x06future"  # Field 127.
    append_to_manifest(uri, unknown)
    pennon.update_columns(uri, transform={"x": "0"})
    assert unknown in min((uri / "_versions").glob("*.manifest")).read_bytes()
    theirs = lance.dataset(uri)
    assert (theirs.config()["team"], theirs.metadata) == ("vision", {"licence": "CC0"})


def test_a_commit_is_what_other_writers_need(uri):
    numbers(uri)
    pennon.update_columns(uri, transform={"x": "0"}, filter="id = 30")
    theirs = lance.dataset(uri)
    update = theirs.read_transaction(2).operation
    assert isinstance(update, lance.LanceOperation.Update)
    assert ([each.id for each in update.updated_fragments], update.fields_modified) == ([1], [1])
    manifest = min((uri / "_versions").glob("*.manifest")).read_bytes()
    (record,) = (uri / "_transactions").glob("1-*.txn")
    assert record.read_bytes() in manifest
    assert b"\x0a\x06pennon\x12\x051.0.0" in manifest
