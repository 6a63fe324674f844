"""`pennon.per_row`."""

import functools
import subprocess
import sys
from decimal import Decimal

import lance
import numpy as np
import pyarrow as pa
import pytest

import pennon
from pennon import per_row
from support.tables import judged, numbers


def test_parameters_name_the_inputs_and_the_function_names_the_column(uri):
    numbers(uri)

    @per_row
    def total(x, id=None):
        return x + id

    assert total(1, 2) == 3
    pennon.add_columns(uri, transform=total, filter="id < 90", job_id="job")
    assert judged(uri)["total"] == [11 * i if i < 90 else None for i in range(100)]


def y(id, k):
    return k * id


class Scaler:
    def __init__(self, factor):
        self.factor = factor

    def __call__(self, id):
        return {"y": id * self.factor}


class Prepared:
    def prepare(self, id):
        return [id, id]

    async def __call__(self, pair):
        return {"y": sum(pair)}


@pytest.mark.parametrize(
    ("function", "options"),
    [
        (lambda id: {"y": 2 * id}, {}),
        (lambda id: 2 * id, {"output_schema": pa.schema({"y": pa.int32()})}),
        (functools.partial(lambda id, k: {"y": k * id}, k=2), {}),
        (lambda **row: {"y": row["x"] // 5}, {}),
        (lambda **row: {"y": 2 * row.pop("id") + len(row)}, {"read_columns": ["id"]}),
        (functools.partial(y, k=2), {}),
        (Scaler, {"fn_constructor_kwargs": {"factor": 2}}),
        (Scaler(2), {}),
        (Prepared, {}),
    ],
)
def test_forms(uri, function, options):
    numbers(uri)
    pennon.add_columns(uri, transform=per_row(function), concurrency=3, **options)
    assert judged(uri)["y"] == list(range(0, 200, 2))


def test_new_columns_get_types_that_suit_all_the_first_rows(uri):
    numbers(uri, 20)

    def values(id):
        return {
            "score": [None, 1, 0.5][min(id, 2)],
            "tags": ["a"] * id,
            "vector": np.full(3, id, np.float32),
            "tokens": np.arange(id),
        }

    pennon.add_columns(uri, transform=per_row(values))
    assert lance.dataset(uri).schema.types[3:] == [
        pa.float64(),
        pa.list_(pa.string()),
        pa.list_(pa.float32(), 3),
        pa.list_(pa.int64()),
    ]
    rows = judged(uri)
    assert (rows["score"][:3], rows["tokens"][:3]) == ([None, 1, 0.5], [[], [0], [0, 1]])


def test_an_odd_first_value_fails_only_its_row(uri):
    numbers(uri)
    transform = per_row(lambda id: {"y": id or "none"})
    assert pennon.add_columns(uri, transform=transform, on_error="skip").rows_failed == 1
    assert judged(uri)["y"] == [None, *range(1, 100)]


@pytest.mark.parametrize("late", [lambda id: id / 2, lambda id: Decimal(id**3) / 8])
def test_a_type_that_was_guessed_too_narrow_fails_no_row(uri, late):
    numbers(uri, 1000, 1000)
    transform = per_row(lambda id: {"y": late(id) if id >= 900 else 0})
    with pytest.raises(pennon.InvalidInputError, match="anew with an output_schema"):
        pennon.add_columns(uri, transform=transform, on_error="skip")


def test_a_vector_of_another_length_fails_only_its_row(uri):
    numbers(uri, 1000, 1000)
    transform = per_row(lambda id: {"y": [] if id == 900 else np.ones(2)})
    assert pennon.add_columns(uri, transform=transform, on_error="skip").rows_failed == 1


def test_an_answer_with_other_columns_spoils_no_other(uri):
    numbers(uri, 20)
    odd, seen = {0}, []
    transform = per_row(lambda id: seen.append(id) or {"error" if id in odd else "y": id})
    job = {"transform": transform, "job_id": "job", "transform_version": "1"}
    with pytest.raises(pennon.InvalidInputError, match="'error' is not expected"):
        pennon.add_columns(uri, **job)
    odd.clear()
    pennon.add_columns(uri, **job)
    assert (judged(uri)["y"], seen) == (list(range(20)), [*range(20), 0])


def test_a_dict_is_the_value_of_a_single_struct_column(uri):
    numbers(uri, 3)
    schema = pa.schema({"box": pa.struct({"w": pa.int64(), "h": pa.int64()})})
    pennon.add_columns(uri, transform=per_row(lambda id: {"w": id, "h": 1}), output_schema=schema)
    assert judged(uri)["box"] == [{"w": i, "h": 1} for i in range(3)]


@pytest.mark.parametrize(
    ("function", "options", "message"),
    [
        (lambda idd: 1, {}, "idd"),
        (lambda *row: 1, {}, "by name"),
        (lambda id: 1, {"read_columns": ["x"]}, "read_columns does not suit"),
        (lambda id: 1, {}, "name its column in output_schema"),
        (lambda id: None, {"output_schema": pa.schema({"a": "int8", "b": "int8"})}, "a dict"),
        ("text", {}, "takes a function or a class"),
    ],
)
def test_refusals(uri, function, options, message):
    numbers(uri)
    with pytest.raises(pennon.InvalidInputError, match=message):
        pennon.add_columns(uri, transform=per_row(function), on_error="skip", **options)


def test_threads_that_answer_while_arrow_imports_pandas(uri):
    numbers(uri)
    code = f"""
import pennon, time
slow = pennon.per_row(lambda id: time.sleep(0.01) or id)
pennon.update_columns({str(uri)!r}, transform=slow, columns=["x"], concurrency=4)
"""
    subprocess.run([sys.executable, "-c", code], check=True)
    assert judged(uri)["x"] == list(range(100))


def test_the_hash_covers_the_function(uri):
    numbers(uri)

    def job(factor):
        transform = per_row(lambda id: {"y": factor * id // (id - 50)})
        pennon.add_columns(uri, transform=transform, job_id="job")

    with pytest.raises(ZeroDivisionError):
        job(1)
    with pytest.raises(pennon.InvalidInputError, match="another transform_version"):
        job(2)
