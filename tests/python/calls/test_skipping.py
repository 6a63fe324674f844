"""`on_error="skip"`."""

import asyncio

import lance
import pyarrow as pa
import pyarrow.compute as pc
import pytest

import pennon
from support.rivals import compact
from support.tables import files_of, judged, numbers

BAD = [0, 41, 42, 99]
SKIP = {"on_error": "skip", "batch_size": 16}


def fragile(target, error=ValueError, bad=BAD):
    def transform(batch):
        for row in set(batch["id"].to_pylist()) & set(bad):
            raise error(f"image {row} is corrupt")
        return {target: pc.add(batch["x"], 1)}

    return transform


@pytest.mark.parametrize("concurrency", [1, 3])
@pytest.mark.parametrize("options", [{}, {"job_id": "j", "checkpoint_seconds": 0}])
def test_failing_rows_keep_their_values_and_are_listed(uri, concurrency, options):
    numbers(uri)
    result = pennon.update_columns(
        uri,
        transform=fragile("x"),
        columns=["x"],
        concurrency=concurrency,
        max_errors=4,
        **SKIP,
        **options,
    )
    assert judged(uri)["x"] == [10 * i + (i not in BAD) for i in range(100)]
    assert (result.rows_updated, result.rows_failed) == (96, 4)
    assert result.errors.to_pydict() == {
        "_rowaddr": [i // 25 << 32 | i % 25 for i in BAD],
        "message": [f"ValueError: image {i} is corrupt" for i in BAD],
    }
    if options:
        again = pennon.update_columns(uri, transform=fragile("x"), columns=["x"], job_id="j")
        assert again.errors == result.errors


def test_a_new_column_takes_its_type_from_the_first_rows_that_work(uri):
    numbers(uri)
    result = pennon.add_columns(uri, transform=fragile("y", bad=range(30)), **SKIP)
    assert (judged(uri)["y"], result.rows_failed) == ([None] * 30 + list(range(301, 1000, 10)), 30)


def test_sql(uri):
    numbers(uri)
    result = pennon.add_columns(uri, transform={"y": "100 / (id - 50)"}, on_error="skip")
    assert judged(uri)["y"][49:52] == [-100, None, 100]
    assert result.errors["_rowaddr"].to_pylist() == [2 << 32]


class Unloadable:
    def __init__(self):
        raise FileNotFoundError("no model")

    def __call__(self, batch):
        return batch


@pytest.mark.parametrize(
    ("transform", "options", "error", "message"),
    [
        (fragile("y"), {"max_errors": 3}, ValueError, "is corrupt"),
        (fragile("y", KeyboardInterrupt), {}, KeyboardInterrupt, "is corrupt"),
        (fragile("y", MemoryError), {}, MemoryError, "is corrupt"),
        (
            fragile("y", bad=range(100)),
            {},
            pennon.InvalidInputError,
            "every row.*image 0 is corrupt",
        ),
        (Unloadable, {}, FileNotFoundError, "no model"),
        (lambda batch: {"y": [1]}, {}, pennon.InvalidInputError, "1 rows for a batch of"),
        (
            fragile("y"),
            {"output_schema": pa.schema([pa.field("y", pa.int64(), False)])},
            pennon.InvalidInputError,
            "must be nullable",
        ),
    ],
)
def test_what_still_ends_the_job(uri, transform, options, error, message):
    numbers(uri)
    before = files_of(uri)
    with pytest.raises(error, match=message):
        pennon.add_columns(uri, transform=transform, **SKIP, **options)
    assert files_of(uri) == before


def test_retries_do_not_get_around_max_errors(uri):
    numbers(uri)
    options = {"transform": fragile("y"), "job_id": "job", **SKIP}
    for _ in range(5):
        with pytest.raises(ValueError, match=r"is corrupt|more than max_errors"):
            pennon.add_columns(uri, max_errors=2, **options)
    assert pennon.add_columns(uri, max_errors=4, **options).rows_failed == 4


@pytest.mark.parametrize("odd", [[], [1.0, 2.0, 3.0], ["a", "b"], "text"])
def test_a_value_that_does_not_fit_fails_only_its_row(uri, odd):
    numbers(uri)

    def embed(batch):
        return {"v": [odd if i == 70 else [1.0, 2.0] for i in batch["id"].to_pylist()]}

    options = {"transform": embed, "output_schema": pa.schema({"v": pa.list_(pa.float32(), 2)})}
    with pytest.raises(pennon.InvalidInputError, match=r"\(row 20 of"):
        pennon.add_columns(uri, **options)
    result = pennon.add_columns(uri, on_error="skip", **options)
    assert judged(uri)["v"] == [None if i == 70 else [1, 2] for i in range(100)]
    assert result.errors["_rowaddr"].to_pylist() == [(2 << 32) + 20]
    assert "column 'v'" in result.errors["message"][0].as_py()


@pytest.mark.parametrize(
    ("result", "message", "most_calls"),
    [
        (lambda rows: None, "not NoneType", 1),
        (lambda rows: {"z": [1] * rows}, "'x' is missing", 4),
        (lambda rows: {"x": ["a"] * rows}, "every row of the first 100", 4),
        (lambda rows: 1 / 0, "every row of the first 100.*ZeroDivisionError", 230),
    ],
)
def test_a_broken_transform_ends_the_job_early(uri, result, message, most_calls):
    numbers(uri, 20_000, 20_000)
    calls = []

    def transform(batch):
        calls.append(batch)
        return result(len(batch))

    with pytest.raises(pennon.InvalidInputError, match=message):
        pennon.update_columns(uri, transform=transform, columns=["x"], on_error="skip")
    assert len(calls) <= most_calls


@pytest.mark.parametrize("reject", [lambda rows: 1 / 0, lambda rows: ["a"] * rows])
@pytest.mark.parametrize(("rows", "per_fragment"), [(20_000, 10_000), (2000, 60)])
def test_bad_rows_that_start_later_fragments_do_not(uri, reject, rows, per_fragment):
    numbers(uri, rows, per_fragment)
    bad = range(per_fragment, per_fragment + 300)

    def transform(batch):
        ids = batch["id"].to_pylist()
        return {"x": reject(len(ids)) if any(i in bad for i in ids) else ids}

    options = {"columns": ["x"], "read_columns": ["id"], "on_error": "skip", "batch_size": 100}
    for _ in range(20):  # Which fragment's rows come first is up to the threads.
        assert pennon.update_columns(uri, transform=transform, **options).rows_failed == 300


@pytest.mark.parametrize("concurrency", [1, 2, 8])
def test_bad_rows_that_start_a_later_batch_do_not(uri, concurrency):
    numbers(uri, 3000, 3000)

    def transform(batch):
        return {"x": [1 // (not 1023 <= i < 1224) for i in batch["id"].to_pylist()]}

    options = {"columns": ["x"], "on_error": "skip", "concurrency": concurrency}
    assert pennon.update_columns(uri, transform=transform, **options).rows_failed == 201


@pytest.mark.parametrize("sql", [False, True])
@pytest.mark.parametrize("bad", [99, 100])
def test_the_first_100_rows_alone_decide(uri, sql, bad):
    numbers(uri, 4000, 60)

    def transform(batch):
        return {"x": [1 // (i >= bad) for i in batch["id"].to_pylist()]}

    given = {"x": f"1 / CAST(id >= {bad} AS bigint)"} if sql else transform
    for _ in range(10):
        try:
            result = pennon.update_columns(uri, transform=given, columns=["x"], on_error="skip")
            outcome = result.rows_failed
        except pennon.InvalidInputError as error:
            outcome = "every row of the first 100" in str(error) and "broken"
        assert outcome == {99: 99, 100: "broken"}[bad]


@pytest.mark.parametrize("per_fragment", [7, 150, 5000])
def test_a_broken_transform_ends_the_job_early_on_many_fragments(uri, per_fragment):
    numbers(uri, 100 * per_fragment, per_fragment)
    calls = []
    with pytest.raises(pennon.InvalidInputError, match="every row of the first 100"):
        pennon.add_columns(uri, transform=lambda batch: calls.append(1) or 1 / 0, on_error="skip")
    assert len(calls) < 1000


@pytest.mark.parametrize("reject", [lambda: 1 / 0, lambda: "no number"])
def test_rejections_that_come_back_before_the_answers_do_not(uri, reject):
    numbers(uri, 600, 300)
    rejected, many = [], asyncio.Event()

    async def x(id):
        if id % 2 == 0:
            await many.wait()
            return id
        rejected.append(id)
        if len(rejected) == 100:
            asyncio.get_running_loop().call_later(0.3, many.set)
        return reject()

    options = {"columns": ["x"], "on_error": "skip", "concurrency": 250}
    assert pennon.update_columns(uri, transform=pennon.per_row(x), **options).rows_failed == 300


def test_few_rows_that_all_fail_are_reported_if_a_filter_chose_them(uri):
    numbers(uri, 50)
    options = {"transform": fragile("x", bad=range(50)), "columns": ["x"], **SKIP}
    assert pennon.update_columns(uri, filter="id < 3", **options).rows_failed == 3
    with pytest.raises(pennon.InvalidInputError, match="every row"):
        pennon.update_columns(uri, **options)


def test_many_bad_rows_do_not_make_a_resumed_job_look_broken(uri):
    numbers(uri, 300, 300)
    job = {"transform": fragile("x", bad=range(1, 300)), "columns": ["x"], "job_id": "job", **SKIP}
    with pytest.raises(ValueError, match="is corrupt"):
        pennon.update_columns(uri, max_errors=200, **job)
    assert pennon.update_columns(uri, **job).rows_failed == 299


@pytest.mark.parametrize("stable", [False, True])
def test_failed_rows_are_found_again_after_a_compaction(uri, stable):
    key = pa.field("message", pa.string(), False, {"lance-schema:unenforced-primary-key": "true"})
    schema = pa.schema([("id", pa.int64()), ("x", pa.int64()), key])
    rows = pa.table([range(100), range(100), [f"key {i}" for i in range(100)]], schema=schema)
    lance.write_dataset(rows, uri, max_rows_per_file=25, enable_stable_row_ids=stable)
    lance.dataset(uri).delete("id = 1")
    job = {"transform": fragile("y"), "job_id": "job", **SKIP}
    errors = pennon.add_columns(uri, **job).errors
    compact(uri)
    assert pennon.add_columns(uri, **job).errors == errors
    assert errors["message (key)"].to_pylist() == [f"key {i}" for i in BAD]
    assert ("_rowid" in errors.column_names) == stable
    if stable:
        assert lance.dataset(uri)._take_rows(errors["_rowid"].to_pylist())["id"].to_pylist() == BAD
