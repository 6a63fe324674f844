"""Small fragments go out together, and large ones are split."""

import os
import time

import pyarrow as pa
import pytest

import pennon
import pennon.ray as lr
from on_ray.witness import as_class, doubling, orphans, wait_until
from pennon.ray._backlog import Backlog
from support.tables import judged, numbers

TYPED = {"output_schema": pa.schema({"y": pa.int64()})}


@pytest.fixture
def bundles(monkeypatch):
    """For each bundle that has come back: its tasks, and those that were run."""
    seen, settle = [], Backlog.settle

    def watched(self, bundle, ran):
        seen.append((len(bundle), len(ran.results)))
        return settle(self, bundle, ran)

    monkeypatch.setattr(Backlog, "settle", watched)
    return seen


@pytest.mark.parametrize("on_actors", [False, True])
def test_quick_tasks_go_out_together_and_survive_a_death(uri, log, bundles, on_actors):
    numbers(uri, 400, 1)

    def die_once(ids):
        if ids == [100] and log.first_time("death"):
            os._exit(1)

    transform = doubling(log, die_once)
    lr.add_columns(uri, transform=as_class(log, transform) if on_actors else transform, **TYPED)
    assert judged(uri)["y"] == list(range(0, 800, 2))
    assert sum(ran for _, ran in bundles) == 400 > len(bundles)
    assert orphans(uri) == []


def test_a_worker_gives_back_the_tasks_behind_a_slow_one(uri, log, bundles, monkeypatch):
    numbers(uri, 6, 1)
    monkeypatch.setattr(
        Backlog, "take", lambda self: [self.tasks.popleft() for _ in range(len(self))]
    )
    slow = doubling(log, lambda ids: time.sleep(1.1 if ids == [2] else 0))
    lr.add_columns(uri, transform=slow, **TYPED)
    assert bundles[0] in [(6, 1), (6, 2), (6, 3)]
    assert log.ids() == list(range(6))
    assert judged(uri)["y"] == list(range(0, 12, 2))


@pytest.mark.parametrize(
    ("per_fragment", "options", "tasks"),
    [
        (20_000, {"concurrency": 2}, 2),
        (20_000, {"concurrency": 1}, 1),
        (20_000, {"concurrency": 2, "rows_per_task": 20_000}, 1),
        (10_000, {"concurrency": 2}, 2),
    ],
)
def test_fragments_are_split_if_workers_would_idle(uri, log, per_fragment, options, tasks):
    numbers(uri, 20_000, per_fragment).delete("id = 7")
    lr.add_columns(uri, transform=doubling(log), batch_size=20_000, **TYPED, **options)
    assert len(log.notes("call")) == tasks
    assert judged(uri)["y"] == [2 * i for i in range(20_000) if i != 7]
    assert orphans(uri) == []


def test_a_refresh_splits_a_fragment_only_if_most_of_it_is_stale(uri, log):
    table = numbers(uri, 20_000, 20_000)
    options = {"read_columns": ["id", "x"], "batch_size": 20_000, "concurrency": 2}
    computed = [pennon.Computed("y", doubling(log), version="1", **TYPED, **options)]
    lr.refresh(uri, computed)
    assert len(log.notes("call")) == 2
    table.checkout_latest()
    table.merge_insert("id").when_matched_update_all().execute(
        pa.table({"id": [1, 19_999], "x": [0, 0]})
    )
    assert lr.refresh(uri, computed)["y"].rows_computed == 2
    assert len(log.notes("call")) == 3
    assert sorted(judged(uri)["y"]) == list(range(0, 40_000, 2))


@pytest.mark.parametrize(("rows", "per_fragment"), [(20_000, 20_000), (300, 150)])
def test_bad_rows_of_a_later_task_do_not_make_the_transform_look_broken(
    uri, log, rows, per_fragment
):
    numbers(uri, rows, per_fragment)
    first_bad = rows // 2

    def negate(batch):
        ids = batch["id"].to_pylist()
        if ids[0] == 0:
            wait_until(lambda: len(log.notes("bad")) == 150, 20)
            time.sleep(0.5)
        if any(first_bad <= each < first_bad + 150 for each in ids):
            if len(ids) == 1:
                log.note("bad")
            raise ValueError("bad")
        return {"x": [-each for each in ids]}

    result = lr.update_columns(uri, transform=negate, columns=["x"], on_error="skip", concurrency=2)
    assert (result.rows_updated, result.rows_failed) == (rows - 150, 150)
