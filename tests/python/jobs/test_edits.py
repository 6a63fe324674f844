"""Cells that pylance edits while a job runs, and writers that never stop."""

import random

import lance
import pyarrow as pa
import pyarrow.compute as pc
import pytest

import pennon
from support.rivals import assert_no_orphans, by_id, clean_up, compact, rewrite
from support.tables import judged

ROWS = 40
KEY = {"lance-schema:unenforced-primary-key": "true"}


@pytest.fixture(params=["addresses", "stable ids", "primary key"])
def table(uri, request):
    key = pa.field("id", pa.int64(), False, KEY if request.param == "primary key" else None)
    rows = {
        "id": range(ROWS),
        "x": [10 * i for i in range(ROWS)],
        "label": [f"old {i % 3}" for i in range(ROWS)],
        "score": [0] * ROWS,
    }
    schema = pa.schema([key, ("x", pa.int64()), ("label", pa.string()), ("score", pa.int64())])
    return lance.write_dataset(
        pa.table(rows, schema),
        uri,
        max_rows_per_file=10,
        enable_stable_row_ids=request.param == "stable ids",
    )


def upsert(uri, rows):
    """Sets some columns of the rows with these ids, and inserts those that are new."""
    table = lance.dataset(uri)
    source = pa.table(rows, pa.schema([table.schema.field(name) for name in rows]))
    table.merge_insert("id").when_matched_update_all().when_not_matched_insert_all().execute(source)


def update(uri, where, **values):
    lance.dataset(uri).update(values, where)


def label(uri, *others, columns=("label",), **options):
    """Labels the rows by `x`, and lets the other writers in at its first call."""
    others, seen = list(others), []

    def transform(batch):
        while others:
            others.pop(0)()
        seen.extend(batch["id"].to_pylist())
        values = {"label": [f"model {x}" for x in batch["x"].to_pylist()], "score": batch["x"]}
        return {name: values[name] for name in columns}

    options = {"transform": transform, "columns": columns, "read_columns": ["id", "x"], **options}
    return pennon.update_columns(uri, **options), seen


def modelled(uri):
    return {i: f"model {x}" for i, x in by_id(uri, "x").items()}


EDITS = {
    "in place": lambda uri: rewrite(uri, "label", {5: "human"}),
    "update": lambda uri: update(uri, "id = 5", label="'human'"),
    "upsert": lambda uri: upsert(uri, {"id": [5, 6], "label": ["human", "old 0"]}),
    "our update": lambda uri: pennon.update_columns(
        uri, transform={"label": "'human'"}, filter="id = 5"
    ),
}
LATER = {
    "nothing": lambda uri: None,
    "compaction": compact,
    "update": lambda uri: update(uri, "id < 9", score="1"),
    "upsert": lambda uri: upsert(uri, {"id": [4, 5, 6], "x": [1, 2, 3]}),
}


@pytest.mark.parametrize("later", LATER)
@pytest.mark.parametrize("edit", EDITS)
def test_an_edit_survives_wherever_its_row_goes(uri, table, edit, later):
    result, _ = label(uri, lambda: EDITS[edit](uri), lambda: LATER[later](uri))
    assert by_id(uri, "label") == modelled(uri) | {5: "human"}
    assert (result.rows_updated, result.rows_kept, result.rows_pending) == (ROWS - 1, 1, 0)
    assert_no_orphans(uri)


def test_labels_that_change_places_are_edits(uri, table):
    result, _ = label(uri, lambda: upsert(uri, {"id": [0, 1], "label": ["old 1", "old 0"]}))
    assert by_id(uri, "label") == modelled(uri) | {0: "old 1", 1: "old 0"}
    assert result.rows_kept == 2


@pytest.mark.parametrize("edit", EDITS)
@pytest.mark.parametrize("pieces", [{}, {"job_id": "job", "transform_version": "1"}])
def test_the_other_targets_of_an_edited_row_are_computed(uri, table, edit, pieces):
    options = pieces and {**pieces, "checkpoint_seconds": 0, "batch_size": 3}
    result, _ = label(uri, lambda: EDITS[edit](uri), columns=("label", "score"), **options)
    assert by_id(uri, "label") == modelled(uri) | {5: "human"}
    assert by_id(uri, "score") == by_id(uri, "x")
    assert (result.rows_updated, result.rows_kept) == (ROWS, 1)


@pytest.mark.parametrize("edit", EDITS)
@pytest.mark.parametrize("columns", [["label"], ["label", "score"]])
def test_a_merge_keeps_what_was_edited_since_its_version(uri, table, edit, columns):
    EDITS[edit](uri)
    values = {"id": range(ROWS), "label": ["vendor"] * ROWS, "score": [1] * ROWS}
    options = {"on": "id", "overwrite": True, "read_version": 1}
    source = {name: values[name] for name in ["id", *columns]}
    foreseen = pennon.merge_columns(uri, source, dry_run=True, **options)
    result = pennon.merge_columns(uri, source, **options)
    assert by_id(uri, "label") == dict.fromkeys(range(ROWS), "vendor") | {5: "human"}
    assert set(judged(uri)["score"]) == {len(columns) - 1}
    for each in (foreseen, result):
        assert (each.rows_updated, each.rows_kept, each.rows_unmatched) == (38 + len(columns), 1, 0)


@pytest.mark.parametrize(
    ("x", "labels", "counts"),
    [
        ([0, 1, 2, 3], ["b", "a", "model 2", "model 3"], (2, 2, 0)),
        ([1, 0, 2, 3], ["b", "a", "model 2", "a"], (1, 0, 3)),  # `x` could be the key too.
    ],
)
def test_rows_are_paired_by_any_key_or_else_pending_unless_they_are_null(uri, x, labels, counts):
    rows = {"id": [0, 0, 1, 1], "part": [0.5, 1.5] * 2, "x": range(4), "label": [*"ab", None, "a"]}
    table = lance.write_dataset(pa.table(rows), uri)
    edited = pa.table(rows | {"x": x, "label": ["b", "a", None, "a"]})
    swap = table.merge_insert(["id", "part"]).when_matched_update_all()
    result, _ = label(uri, lambda: swap.execute(edited))
    found = lance.dataset(uri).to_table().sort_by([("id", "ascending"), ("part", "ascending")])
    assert found["label"].to_pylist() == labels
    assert (result.rows_updated, result.rows_kept, result.rows_pending) == counts


@pytest.mark.parametrize("move", [compact, lambda uri: update(uri, "id > 35", score="1")])
def test_an_appended_row_keeps_its_value_among_the_old_rows(uri, table, move):
    rows = {"id": [100, 101], "x": [1, 2], "label": ["given", None], "score": [0, 0]}
    result, _ = label(
        uri, lambda: lance.dataset(uri).insert(pa.table(rows, table.schema)), lambda: move(uri)
    )
    assert by_id(uri, "label") == modelled(uri) | {100: "given"}
    assert (result.rows_updated, result.rows_pending) == (ROWS + 1, 1)


@pytest.mark.parametrize("compacted", [False, True])
def test_an_edit_whose_log_a_cleanup_has_removed_is_not_overwritten(uri, table, compacted):
    def fail():
        raise ZeroDivisionError

    job = {"job_id": "job", "transform_version": "1"}
    with pytest.raises(ZeroDivisionError):
        label(uri, fail, **job)
    rewrite(uri, "label", {5: "human"})
    update(uri, "id = 25", label="'human'")
    if compacted:
        compact(uri)
    upsert(uri, {"id": [100], "x": [1]})
    clean_up(uri)
    before = by_id(uri, "label")
    result, _ = label(uri, **job)
    left = range(ROWS) if compacted else [5, 25]
    assert by_id(uri, "label") == modelled(uri) | {i: before[i] for i in left}
    assert (result.rows_kept, result.rows_pending) == ((0, ROWS) if compacted else (2, 0))


def test_a_job_that_may_write_no_row_is_not_committed(uri, table):
    job = {"job_id": "job", "transform_version": "1"}
    with pytest.raises(ZeroDivisionError):
        label(uri, lambda: 1 / 0, **job)
    compact(uri)
    lance.dataset(uri).delete("id = 0")
    clean_up(uri)
    with pytest.raises(pennon.CommitConflictError, match="abort the job and run it anew"):
        label(uri, **job)
    pennon.abort_job(uri, "job")
    assert label(uri, **job)[0].rows_updated == ROWS - 1


def test_a_staged_job_overwrites_hidden_edits_only_when_it_is_told_to(uri, table):
    schema = pa.schema([("label", pa.string())])
    options = {"on": "id", "overwrite": True, "job_id": "job"}

    def finish(job):
        plan = job.plan_alignment(job.parts())
        return plan.commit([task.run() for task in plan.tasks])

    job = pennon.StagedJob.create(uri, schema, **options)
    job.write({"id": [1, 2], "label": ["vendor"] * 2})
    compact(uri)
    lance.dataset(uri).delete("id = 0")
    clean_up(uri)
    with pytest.raises(pennon.CommitConflictError, match="later read_version"):
        finish(job)
    latest = lance.dataset(uri).version
    job = pennon.StagedJob.create(uri, schema, read_version=latest, **options)
    assert (finish(job).rows_updated, by_id(uri, "label")[2]) == (2, "vendor")


def test_random_writers_lose_no_edit(uri, table, round_):
    rng, edited = random.Random(round_), {}

    def strike():
        i, text = rng.randrange(ROWS), f"human {rng.random()}"
        kind = rng.randrange(7)
        if kind < 3:
            edited[i] = text
        [
            lambda: rewrite(uri, "label", {i: text}),
            lambda: update(uri, f"id = {i}", label=repr(text)),
            lambda: upsert(uri, {"id": [i], "label": [text]}),
            lambda: rewrite(uri, "x", {i: -i}),
            lambda: update(uri, f"id % 7 = {i % 7}", x="x + 1"),
            lambda: upsert(uri, {"id": rng.sample(range(ROWS), 3), "score": [1, 2, 3]}),
            lambda: compact(uri, rows=15),
        ][kind]()

    result, _ = label(uri, *[strike] * 12)
    assert by_id(uri, "label") == modelled(uri) | edited
    assert (result.rows_updated, result.rows_kept) == (ROWS - len(edited), len(edited))


@pytest.mark.parametrize(
    "change", [rewrite, lambda uri, _, x: upsert(uri, {"id": [5], "x": [x[5]]})]
)
def test_a_writer_that_never_stops_costs_only_its_row(uri, table, change):
    seen = []

    def transform(batch):
        seen.extend(batch["id"].to_pylist())
        change(uri, "x", {5: -len(seen)})
        return {"y": pc.add(batch["x"], 1)}

    result = pennon.add_columns(uri, transform=transform, conflict_retries=2)
    assert by_id(uri, "y") == {i: 10 * i + 1 for i in range(ROWS)} | {5: None}
    assert (result.rows_updated, result.rows_pending, len(seen)) == (ROWS - 1, 1, ROWS + 2)
    assert_no_orphans(uri)


def test_a_merge_lands_beside_a_writer_that_never_stops(uri, table):
    def progress(now):
        if lance.dataset(uri).schema.names[-1] != "y":
            update(uri, "id = 5", x="x + 1")

    source = {"id": range(ROWS), "y": range(ROWS)}
    result = pennon.merge_columns(uri, source, on="id", progress=progress, conflict_retries=2)
    assert by_id(uri, "y") == {i: i for i in range(ROWS)} | {5: None}
    assert result.rows_updated == ROWS - 1
    assert result.rows_pending >= 1


@pytest.mark.parametrize(
    ("change", "refused"),
    [
        (lambda uri: rewrite(uri, "x", {5: 1}), True),
        (lambda uri: update(uri, "id = 5", x="1"), True),
        (lambda uri: (upsert(uri, {"id": [5], "x": [1]}), compact(uri)), True),
        (lambda uri: rewrite(uri, "x", {5: 50}), False),
        (lambda uri: (update(uri, "id = 5", score="1"), compact(uri)), False),
        (lambda uri: upsert(uri, {"id": [5], "score": [1]}), False),
    ],
)
def test_a_read_version_is_refused_if_its_inputs_have_changed(uri, table, change, refused):
    change(uri)
    options = {"transform": {"y": "x"}, "read_version": 1}
    if refused:
        with pytest.raises(pennon.CommitConflictError, match="the input 'x' was changed"):
            pennon.add_columns(uri, **options)
    else:
        pennon.add_columns(uri, **options)
        assert by_id(uri, "y") == {i: 10 * i for i in range(ROWS)}


@pytest.mark.parametrize("transform", ["function", "sql"])
def test_a_repack_redoes_nothing(uri, table, transform):
    table.add_columns({"z": "x + 1"})
    repacks, reports = [], []

    def progress(now):
        reports.append(now)
        if not repacks:
            repack = {"max_data_files_per_fragment": 1, "scope": "repack_columns"}
            repacks.append(lance.dataset(uri).optimize.compact_files(**repack))

    given = {"y": "z"} if transform == "sql" else lambda batch: {"y": batch["z"]}
    assert pennon.add_columns(uri, transform=given, progress=progress).version == 4
    assert reports[-1].rows_total == ROWS
    assert by_id(uri, "y") == by_id(uri, "z")


def test_counts_leave_out_rows_that_were_deleted(uri):
    lance.write_dataset(pa.table({"id": range(6000), "y": [0] * 6000}), uri)

    def transform(batch):
        if lance.dataset(uri).version == 1:
            lance.dataset(uri).delete("id % 4 = 0")
        return {"y": [1 // (i not in (4, 6)) for i in batch["id"].to_pylist()]}

    options = {"columns": ["y"], "filter": "id % 2 = 0", "on_error": "skip"}
    result = pennon.update_columns(uri, transform=transform, **options)
    assert (result.rows_updated, result.rows_failed) == (lance.dataset(uri).count_rows("y = 1"), 1)


def test_a_bad_row_counts_once_through_a_compaction(uri, table):
    rivals = [lambda: compact(uri)]

    def transform(batch):
        while rivals:
            rivals.pop()()
        return {"y": [1 / (i - 7) for i in batch["id"].to_pylist()]}

    result = pennon.add_columns(uri, transform=transform, on_error="skip", max_errors=1)
    assert (result.rows_failed, result.rows_updated) == (1, ROWS - 1)
