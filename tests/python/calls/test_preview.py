"""`pennon.preview`."""

import pyarrow as pa
import pytest

import pennon
from support.tables import files_of, judged, numbers


def test_it_shows_inputs_new_values_and_old_ones_and_writes_nothing(uri):
    numbers(uri).delete("id = 24")
    before, seen = files_of(uri), []

    async def transform(id, x):
        seen.append(id)
        return {"x": float(x + 1), "y": str(id)}

    options = {"filter": "id > 22", "n": 3, "job_id": "job", "concurrency": 3}
    shown = pennon.preview(pennon.dataset(uri), transform=pennon.per_row(transform), **options)
    assert shown == pa.table(
        {
            "id": [23, 25, 26],
            "x": [231, 251, 261],
            "x (old)": [230, 250, 260],
            "y": ["23", "25", "26"],
        }
    )
    assert (sorted(seen), files_of(uri)) == ([23, 25, 26], before)


@pytest.mark.parametrize(
    ("job", "options"),
    [
        (pennon.update_columns, {"transform": {"text": "id * 1.5"}}),
        (pennon.add_columns, {"transform": {"y": "id + x"}}),
        (pennon.update_columns, {"transform": pennon.per_row(lambda id: id), "columns": ["text"]}),
        (
            pennon.add_columns,
            {"transform": lambda batch: {"y": batch["id"]}, "output_schema": {"y": pa.float32()}},
        ),
    ],
)
def test_the_values_are_those_that_the_job_stores(uri, job, options):
    numbers(uri)
    shown = pennon.preview(uri, n=1000, **options)
    job(uri, **options)
    name = "y" if job is pennon.add_columns else "text"
    assert shown[name].to_pylist() == judged(uri)[name]


def test_rows_that_fail(uri):
    numbers(uri)
    options = {"transform": pennon.per_row(lambda id: [1, "a", 1 // (id - 2)][id]), "n": 3}
    with pytest.raises(ZeroDivisionError):
        pennon.preview(uri, columns=["x"], **options)
    shown = pennon.preview(uri, columns=["x"], on_error="skip", **options).to_pydict()
    assert (shown["x"], shown["_error"][0]) == ([1, None, None], None)
    assert "'a'" in shown["_error"][1]
    assert "ZeroDivisionError" in shown["_error"][2]


def test_no_row_matches(uri):
    numbers(uri)
    shown = pennon.preview(uri, transform={"x": "id"}, filter="id < 0")
    assert shown.to_pydict() == {"id": [], "x": [], "x (old)": []}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n": 0}, "positive integer"),
        ({"n": 100_001}, "1 to 100000 rows"),
        ({"dry_run": True}, "no dry run"),
        ({"columns": ["y"]}, "'y'"),
    ],
)
def test_refusals_come_before_any_call(uri, options, message):
    numbers(uri)
    with pytest.raises(pennon.InvalidInputError, match=message):
        pennon.preview(uri, transform=lambda batch: 1 / 0, **options)
