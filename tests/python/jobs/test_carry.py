"""After a compaction, computed values move to the new fragments."""

import lance
import pyarrow as pa
import pytest

import pennon
from support import blobs
from support.incrementing import IN_ORDER, Increment, assert_incremented, call, crash, resume
from support.rivals import append, assert_no_orphans, by_id, clean_up, compact, rewrite
from support.tables import numbers

pytestmark = pytest.mark.parametrize("stable", [False, True], ids=["addresses", "stable ids"])
PLAIN = {"job_id": None, "transform_version": None}


@pytest.fixture
def table(uri, stable):
    return numbers(uri, enable_stable_row_ids=stable)


@pytest.mark.parametrize("engine", [lance, pennon])
@pytest.mark.parametrize("target", ["x", "y"])
@pytest.mark.parametrize("options", [PLAIN, {}], ids=["plain", "resumable"])
def test_no_row_is_computed_twice(uri, table, engine, target, options):
    table.delete("id % 7 = 0")

    def other():
        lance.dataset(uri).delete("id % 5 = 0")
        compact(uri, engine, rows=30)
        lance.dataset(uri).delete("id % 11 = 0")
        compact(uri, engine)

    transform = Increment(target=target, meanwhile=(61, other))
    result = call(uri, transform, filter="id % 2 = 1", **options)
    assert transform.seen == [i for i in range(1, 100, 2) if i % 7]
    live = [i for i in range(100) if i % 7 and i % 5 and i % 11]
    kept = {"x": lambda i: 10 * i, "y": lambda i: None}[target]
    assert by_id(uri, target) == {i: 10 * i + 1 if i % 2 else kept(i) for i in live}
    assert (result.rows_updated, result.fragments_written) == (sum(i % 2 for i in live), 1)
    assert_no_orphans(uri, [] if options else ["job"])


def test_a_checkpoint_is_carried_through_several_runs(uri, table):
    seen = crash(uri, 35)
    append(uri)
    compact(uri, rows=50)
    seen += crash(uri, 80)
    lance.dataset(uri).delete("id = 3")
    compact(uri)
    assert sorted(seen + resume(uri)[1]) == list(range(110))
    assert_incremented(uri, ids=[i for i in range(110) if i != 3])


@pytest.mark.parametrize("before", [True, False])
def test_a_changed_input_is_computed_again(uri, table, before):
    crash(uri, 99, "y")
    steps = [lambda: rewrite(uri, "x", {30: -1}), lambda: compact(uri)]
    for step in steps if before else reversed(steps):
        step()
    _, seen = resume(uri, "y")
    assert seen == [30, *range(95, 100)]
    assert by_id(uri, "y") == {i: 0 if i == 30 else 10 * i + 1 for i in range(100)}


def test_a_rewrite_that_orders_rows_anew_is_no_proof(uri, table, stable):
    if stable:
        pytest.skip("pylance has no way to give rewritten rows their ids")
    crash(uri, 99)
    made = lance.fragment.write_fragments(table.to_table().sort_by([("id", "descending")]), uri)
    group = lance.LanceOperation.RewriteGroup(
        [each.metadata for each in table.get_fragments()], made
    )
    lance.LanceDataset.commit(uri, lance.LanceOperation.Rewrite([group], []), read_version=1)
    assert len(resume(uri)[1]) == 100
    assert_incremented(uri)


def test_a_cleanup_leaves_only_the_proof_by_ids(uri, table, stable):
    crash(uri, 50)
    compact(uri)
    clean_up(uri)
    assert resume(uri)[1] == list(range(50 if stable else 0, 100))
    assert_incremented(uri)


def test_an_address_is_an_input_that_changes(uri, table):
    rivals = [lambda: compact(uri)]

    def transform(batch):
        while rivals:
            rivals.pop()()
        return {"y": batch["_rowaddr"]}

    pennon.add_columns(uri, transform=transform, read_columns=["_rowaddr"])
    rows = lance.dataset(uri).to_table(["y"], with_row_address=True)
    assert rows["y"].equals(rows["_rowaddr"])


def test_blobs_in_and_out(uri, outside, stable):
    images = outside.table(uri, enable_stable_row_ids=stable)
    seen = []

    def transform(batch):
        if not seen:
            compact(uri)
        seen.extend(batch["image"].to_pylist())
        return {
            "copy": pa.array(
                [each and each[::-1] for each in batch["image"].to_pylist()], pa.binary()
            )
        }

    schema = pa.schema([blobs.field("copy")])
    pennon.add_columns(
        uri, transform=transform, read_columns=["image"], output_schema=schema, **IN_ORDER
    )
    assert seen == images
    assert blobs.images(uri, "copy") == [each and each[::-1] for each in images]
    assert_no_orphans(uri)
