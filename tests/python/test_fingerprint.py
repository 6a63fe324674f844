"""The default `transform_version`, as a checkpoint's refusal shows it."""

import importlib.util
import itertools
import re

import pytest

import pennon
from support import numbers

MODULE = """
import functools
import numpy as np

THRESHOLD = 0.5
LIMITS = {"low": 1, "names": {"a", "b"}}
WEIGHTS = np.array([1.0, 2.0])
CACHE = {}
calls = []


def helper(value):
    return value * 2


def make(scale):
    def transform(batch, bias=3):
        calls.append(batch)
        CACHE["last"] = batch.num_rows
        used = THRESHOLD, LIMITS, WEIGHTS, helper(scale), bias
        return {"x": batch["x"]}

    return transform


class Model:
    depth = 4

    def __init__(self, size=5):
        self.size = size
        self.count = 0

    def __call__(self, batch):
        self.count += 1
        return {"x": batch["x"], **self.more()}

    def more(self):
        return {}


function = make(7)
instance = Model(8)
partial = functools.partial(function, bias=9)
short, other = (lambda batch: {"x": batch["x"]}), (lambda batch: {"x": batch["id"]})
"""
NAMES = ["function", "Model", "instance", "partial", "short"]
counter = itertools.count()


@pytest.fixture
def load(tmp_path):
    def load(source):
        path = tmp_path / f"module{next(counter)}.py"
        path.write_text(source)
        spec = importlib.util.spec_from_file_location(path.stem, path)
        module = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
        return module

    return load


def refuses(uri, transform, job_id, **options):
    try:
        pennon.update_columns(uri, transform=transform, columns=["x"], job_id=job_id, **options)
    except pennon.InvalidInputError as error:
        return re.search(r"another transform_version: '(\w+)'", str(error))[1]
    return None


@pytest.mark.parametrize(
    ("old", "new", "changed"),
    [
        ("import functools", "# Moved down.\nimport functools", []),
        ("0.5", "0.6", ["function", "partial"]),
        ('"b"', '"c"', ["function", "partial"]),
        ("2.0", "2.5", ["function", "partial"]),
        ("value * 2", "value * 3", ["function", "partial"]),
        ("make(7)", "make(6)", ["function", "partial"]),
        ("bias=3", "bias=2", ["function", "partial"]),
        ("bias=9", "bias=2", ["partial"]),
        ("depth = 4", "depth = 5", ["Model", "instance"]),
        ("return {}", "return dict()", ["Model", "instance"]),
        ("Model(8)", "Model(9)", ["instance"]),
        ('batch["id"]', 'batch["text"]', []),
        ('batch["x"]}), (', 'batch["id"]}), (', ["short"]),
    ],
)
def test_what_makes_another_transform(uri, load, old, new, changed):
    numbers(uri, 5)
    first, second = load(MODULE), load(MODULE.replace(old, new))
    # Twice, since running it changes its caches and counters.
    assert not any(refuses(uri, getattr(first, name), name) for name in NAMES * 2)
    assert [name for name in NAMES if refuses(uri, getattr(second, name), name)] == changed


def test_the_recorded_version_can_be_passed_and_never_changes(uri, load):
    numbers(uri, 5)
    model = load(MODULE).Model
    assert not refuses(uri, model, "job", fn_constructor_kwargs={"size": 1})
    recorded = refuses(uri, model, "job", fn_constructor_kwargs={"size": 2})
    assert recorded == "a72f7e0fffc1fc84"
    assert not refuses(uri, model, "job", transform_version=recorded)


def test_a_function_without_a_source(uri):
    numbers(uri, 5)
    one, same, other = (eval(f"lambda batch: dict(x=[{n}] * 5)") for n in (1, 1, 2))
    assert [bool(refuses(uri, each, "job")) for each in (one, same, other)] == [False, False, True]
