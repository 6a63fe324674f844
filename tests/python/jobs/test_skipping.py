"""`on_error="skip"`."""

import pyarrow as pa
import pyarrow.compute as pc
import pytest

import pennon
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
