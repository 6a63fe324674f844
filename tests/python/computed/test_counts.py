"""A refresh is judged by the rows that it gives to its transforms."""

import shutil
import zlib

import lance
import pytest

import pennon
from support.http_proxy import Proxy
from support.pipeline import WAYS, Pipeline, embedding_of
from support.rivals import assert_no_orphans

ROWS = 100_000


@pytest.fixture(params=["disk", "s3"])
def place(request, uri):
    if request.param == "disk":
        return uri, None
    bucket = request.getfixturevalue("bucket")
    return bucket.uri, bucket.storage_options


@pytest.mark.parametrize("stable", [False, True])
def test_a_pipeline_through_its_days(place, stable):
    table = Pipeline(*place).create(ROWS, 25_000, enable_stable_row_ids=stable)

    def assert_settled():
        version = table.lance().version
        assert (table.refresh(), table.lance().version) == ((0, 0), version)
        assert not any(column.stale for column in table.status().values())

    assert table.refresh(limit=1000) == (1000, 1000)
    assert table.refresh(filter="id >= 90000") == (10_000, 10_000)
    assert table.refresh() == (ROWS - 11_000, ROWS - 11_000)
    assert_settled()
    first_day = table.lance().version

    for number, way in enumerate(WAYS):
        ids = range(number, ROWS, ROWS // 10)
        table.edit(way, "text", {id: f"{way} {id}" for id in ids})
        changed = sum(embedding_of(f"{way} {id}") != embedding_of(f"text {id}") for id in ids)
        assert (way, table.status()["embedding"].input_changed) == (way, 10)
        assert (way, table.refresh()) == (way, (10, changed))
        assert table.result["embedding"].rows_computed == 10
        assert_settled()
    table.pennon().update_columns({"text": "text || '!'"}, filter="id % 10000 = 77")
    stale_day = table.lance().version
    assert table.refresh()[0] == 10

    table.append(range(ROWS, ROWS + 500))
    assert table.refresh() == (500, 500)
    table.edit("pylance update", "other", {5: 1, 60_000: 1})
    table.edit("merge in place", "other", {6: 1})
    table.lance().delete("id % 1000 = 999")
    assert table.refresh() == (0, 0)

    table.lance(first_day).restore()
    assert_settled()
    table.lance(stale_day).restore()
    assert table.refresh()[0] == 10

    table.compact()
    assert table.refresh() == (0, 0)
    table.compact(rows=10**7)
    table.edit("pylance update", "other", {7: 1})
    table.compact()
    table.clean_up()
    assert table.refresh() == (0, 0)
    assert_settled()

    table.version = "2"
    differing = sum(zlib.crc32(text.encode()) % 100 == 0 for (text,) in table.rows("text").values())
    assert table.refresh() == (ROWS, differing)
    assert 900 < differing < 1100
    assert_settled()
    table.assert_right()


def test_a_fresh_table_is_checked_without_opening_a_data_file(bucket):
    table = Pipeline(bucket.uri, bucket.storage_options).create(400, 100)
    table.refresh()
    table.edit("pylance update", "text", {5: "new"})
    table.refresh(write_mode="rows")
    table.lance().delete("id = 7")
    with Proxy(bucket) as proxy:
        table.access = {"storage_options": proxy.storage_options}
        assert table.refresh() == (0, 0)
        assert table.status()["label"].fresh == 399
        assert [r for r in proxy.requests if "/data/" in r.path or r.method == "PUT"] == []


@pytest.mark.parametrize("engine", ["lance", "pennon"])
def test_seals_follow_a_compaction(uri, engine):
    table = Pipeline(uri).create(40_000, 10_000)
    table.refresh()
    table.compact(engine)
    assert table.refresh() == (0, 0)
    assert max(result.bytes_read for result in table.result.values()) < 50_000


def test_copies_of_a_table(uri, tmp_path):
    table = Pipeline(uri).create(1000, 300)
    table.refresh()
    table.edit("pylance update", "text", {5: "new"})
    lance.write_dataset(table.lance(), tmp_path / "scanned.lance")
    for copy in (shutil.copytree(uri, tmp_path / "copied.lance"), tmp_path / "scanned.lance"):
        assert Pipeline(copy).refresh() == (1, 1)
        Pipeline(copy).assert_right()


def test_existing_values_are_adopted_without_a_call(uri):
    table = Pipeline(uri).create(3000, 1000)
    table.refresh()
    table.lance().create_scalar_index("label", "BTREE")
    for name in ("label", "embedding"):
        pennon.undeclare(uri, name)
    assert table.lance().schema.names == ["id", "text", "other", "embedding", "label"]
    with pytest.raises(pennon.InvalidInputError, match=r"never declared.*keep_values.*force"):
        table.refresh()
    nulls = table.lance().count_rows("embedding IS NULL")
    assert table.refresh(keep_values=["embedding", "label"], write_mode="columns") == (nulls, nulls)
    assert table.refresh() == (0, 0)
    table.assert_right()
    assert_no_orphans(uri)


def test_adopting_writes_only_stamps(uri):
    vectors = {"id": range(4000), "v": [[float(i)] * 256 for i in range(4000)]}
    pennon.write_dataset(vectors, uri, max_rows_per_file=1000)
    never = pennon.Computed("v", lambda batch: 1 / 0, read_columns=["id"], version="1")
    result = pennon.refresh(uri, [never], keep_values=["v"])["v"]
    assert (result.rows_computed, result.rows_updated) == (0, 4000)
    assert result.bytes_written < 4000 * 30
    assert pennon.status(uri)["v"].fresh == 4000


def test_a_new_version_with_the_same_values_leaves_the_index(uri):
    table = Pipeline(uri).create(3000, 1000)
    table.refresh()
    table.lance().create_scalar_index("label", "BTREE", name="labels")
    same = [
        pennon.Computed(
            "label", table.computed()[0].transform, read_columns=["embedding"], version="2"
        )
    ]
    result = pennon.refresh(uri, same)["label"]
    assert (result.rows_computed, result.indices_pruned) == (3000, {})
    assert table.lance().stats.index_stats("labels")["num_unindexed_rows"] == 0
    assert pennon.status(uri, same)["label"].fresh == 3000
    assert_no_orphans(uri)


def test_a_dry_run_counts_and_changes_nothing(uri):
    table = Pipeline(uri).create(500, 200)

    def counted(**options):
        version = table.lance().version
        assert (table.refresh(dry_run=True, **options), table.lance().version) == ((0, 0), version)
        return [result.rows_computed for result in table.result.values()]

    assert (counted(), counted(limit=250), counted(filter="id < 7")) == (
        [500] * 2,
        [250] * 2,
        [7] * 2,
    )
    table.refresh()
    table.edit("pylance update", "text", {5: "new", 400: "new"})
    assert (counted(), counted(force=["label"])) == ([2, 2], [2, 500])
