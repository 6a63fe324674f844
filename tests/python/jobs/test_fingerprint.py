"""The default `transform_version`, as a checkpoint's refusal shows it."""

import importlib.util
import itertools
import re
import sys

import pytest

import pennon
from support.tables import numbers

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


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("re.compile('a')", "re.compile('b')"),
        ("pa.array([1])", "pa.array([2])"),
        ("pc.field('x') > 1", "pc.field('x') > 2"),
        ("np.array(['a'], object)", "np.array(['b'], object)"),
        ("bytearray(1)", "bytearray(2)"),
        ("min", "max"),
        ("np.sin", "np.cos"),
        ("dict(a=1, b=2)", "dict(b=2, a=1)"),
        ("Scaler().fit(1)", "Scaler().fit(2)"),
        ("[Image.new('L', (1, 1)), 1]", "[Image.new('L', (1, 1)), 2]"),
    ],
)
def test_values_that_count(uri, load, one, other):
    numbers(uri, 5)
    source = """
import re, numpy as np, pyarrow as pa, pyarrow.compute as pc
from PIL import Image

class Scaler:
    def fit(self, mean):
        self.mean = mean
        return self

SETTING = {}
transform = lambda batch: [SETTING, dict(x=batch["x"])][1]
"""
    outcomes = [
        refuses(uri, load(source.format(each)).transform, "job") for each in (one, one, other)
    ]
    assert list(map(bool, outcomes)) == [False, False, True]


@pytest.mark.parametrize(
    "source",
    [
        "import mine.helpers\ntransform = lambda batch: mine.helpers.compute(batch)",
        "def transform(batch):\n    from mine import helpers\n    return helpers.compute(batch)",
    ],
)
def test_the_users_other_modules_count(uri, load, tmp_path, monkeypatch, source):
    numbers(uri, 5)
    outcomes = []
    for attempt, column in enumerate(["x", "x", "id"]):
        (package := tmp_path / str(attempt) / "mine").mkdir(parents=True)
        (package / "helpers.py").write_text(
            f"def compute(batch):\n    return dict(x=batch[{column!r}])"
        )
        with monkeypatch.context() as patch:
            patch.syspath_prepend(package.parent)
            outcomes.append(bool(refuses(uri, load(source).transform, "job")))
        for name in ("mine", "mine.helpers"):
            sys.modules.pop(name, None)
    assert outcomes == [False, False, True]


def test_the_recorded_version_can_be_passed_and_never_changes(uri, load):
    numbers(uri, 5)
    model = load(MODULE).Model
    assert not refuses(uri, model, "job", fn_constructor_kwargs={"size": 1})
    recorded = refuses(uri, model, "job", fn_constructor_kwargs={"size": 2})
    assert recorded == "20358c4ee20264ae"
    assert not refuses(uri, model, "job", transform_version=recorded)


def test_a_function_without_a_source(uri):
    numbers(uri, 5)
    one, same, other = (eval(f"lambda batch: dict(x=[{n}] * 5)") for n in (1, 1, 2))
    assert [bool(refuses(uri, each, "job")) for each in (one, same, other)] == [False, False, True]
