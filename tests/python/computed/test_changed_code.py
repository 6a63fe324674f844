"""No column mixes the values of two versions of code, or is wiped by a broken one."""

import time

import lance
import pyarrow as pa
import pytest

import pennon
from pennon import Computed
from pennon._computed.hashes import hash_of_code
from support.definitions import computed_rows, function, negated
from support.rivals import by_id, rewrite
from support.tables import numbers


def test_changed_code_needs_a_new_version_or_keep_values(uri):
    numbers(uri)
    pennon.refresh(uri, [function()])
    with pytest.raises(pennon.InvalidInputError, match=r"code has changed.*still '1'"):
        pennon.refresh(uri, [function(transform=negated)])
    rewrite(uri, "x", {1: 5})
    assert computed_rows(uri, [function(transform=negated)], keep_values=["y"]) == {"y": 1}
    assert computed_rows(uri, [function(transform=negated)]) == {"y": 0}
    assert computed_rows(uri, [function(version="2")], keep_values=["y"]) == {"y": 0}
    assert computed_rows(uri, [function(reads="id", version="2")], keep_values=["y"]) == {"y": 0}
    assert computed_rows(uri, [function(transform=negated, version="3")]) == {"y": 100}


def test_code_that_never_gave_a_value_may_be_mended(uri):
    numbers(uri)
    typed = {"output_schema": pa.schema([("y", pa.int64())])}
    with pytest.raises(ZeroDivisionError):
        pennon.refresh(uri, [function(transform=lambda batch: 1 / 0, **typed)])
    assert computed_rows(uri, [function(**typed)]) == {"y": 100}
    assert pennon.list_jobs(uri) == []


SOURCE = """
import functools
LIMIT, calls, seen = 5, 0, []
def helper(x): return x > LIMIT
class Model:
    loads, SCALE = 0, 2
    def __init__(self): Model.loads += 1
    def __call__(self, batch):
        global calls
        calls += 1
        seen.append(batch)
        return helper(round(batch, ndigits=1)) and batch in {"a", "b", "c"} and self.SCALE
"""


@pytest.mark.parametrize(
    ("old", "new", "differs"),
    [
        ("x > LIMIT", "x >= LIMIT", True),
        ("= 5, 0", "= 6, 0", True),
        ("= 0, 2", "= 0, 3", True),
        ("ndigits", "digits", True),
        ('"c"', '"d"', True),
        ("= 5, 0, []", "= 5, 9, [1]", False),
        ("= 0, 2", "= 7, 2", False),
        ("        global", '        """Words."""\n\n        # More.\n        global', False),
    ],
)
def test_what_counts_as_changed_code(old, new, differs):
    def hashed(source):
        exec(source, scope := {"__name__": "__main__"})
        return hash_of_code(scope["Model"])

    assert (hashed(SOURCE) != hashed(SOURCE.replace(old, new))) == differs


@pytest.mark.parametrize(
    ("source", "differs"),
    [
        ("STEPS = [lambda x: x * N]\ndef f(b): return STEPS[0](b)", True),
        ("STEPS = {'a': lambda x: x * N}\ndef f(b): return STEPS['a'](b)", True),
        ("WORD = re.compile('N')\ndef f(b): return WORD.match(b)", True),
        ("K = np.float32(N)\ndef f(b): return b * K", True),
        ("K = frozenset([1, N])\ndef f(b): return b in K", True),
        ("class E(enum.Enum): K = N\ndef f(b): return b * E.K.value", True),
        ("g = np.vectorize(lambda x: x * N)\ndef f(b): return g(b)", True),
        ("class f:\n  k = functools.cached_property(lambda self: N)", True),
        ("f = functools.singledispatch(len)\nf.register(int, lambda x: x * N)", True),
        ("f = (lambda k: lambda b: b * k)(N)", True),
        ("num_rows = N\ndef f(b): return b.num_rows", False),
    ],
)
def test_what_the_code_reaches(source, differs):
    def hashed(number):
        imports = "import enum, functools, re, numpy as np\n"
        exec(imports + source.replace("N", number), scope := {"__name__": "__main__"})
        return hash_of_code(scope["f"])

    assert hashed("2") == hashed("2")
    assert (hashed("2") != hashed("3")) == differs


def test_a_harmless_edit_does_not_accept_the_values_of_the_old_version(uri):
    numbers(uri)
    pennon.refresh(uri, [function()])
    pennon.refresh(uri, [function(transform=negated, version="2")], limit=10)
    edited = [function(transform=lambda batch: negated(batch), version="2")]
    assert computed_rows(uri, edited, keep_values=["y"], limit=5) == {"y": 5}
    assert computed_rows(uri, edited) == {"y": 85}
    assert by_id(uri, "y") == {i: -10 * i for i in range(100)}


def test_an_earlier_version_cannot_come_back_with_other_code_while_it_has_rows(uri):
    numbers(uri)
    pennon.refresh(uri, [function()])
    pennon.refresh(uri, [function(version="2")], limit=1)
    with pytest.raises(pennon.InvalidInputError, match="version '1' gave with other code"):
        pennon.refresh(uri, [function(transform=negated)])
    pennon.refresh(uri, [function(version="2")])
    assert computed_rows(uri, [function(transform=negated)]) == {"y": 100}


def test_changed_code_must_be_forced_on_all_rows(uri):
    stops = [True]

    def stopping(batch):
        if stops and batch["x"][0].as_py() >= 500:
            while lance.dataset(uri).count_rows("y < 0") == 0:
                time.sleep(0.01)
            raise ZeroDivisionError
        return negated(batch)

    numbers(uri)
    pennon.refresh(uri, [function()])
    changed = [function(transform=stopping, concurrency=1)]
    with pytest.raises(pennon.InvalidInputError, match="code has changed"):
        pennon.refresh(uri, changed, force=["y"], limit=1)
    with pytest.raises(ZeroDivisionError):
        pennon.refresh(uri, changed, force=["y"], commit_seconds=0)
    for either in (changed, [function()]):
        with pytest.raises(pennon.InvalidInputError, match="code has changed"):
            pennon.refresh(uri, either)
    stops.clear()
    pennon.refresh(uri, changed, force=["y"])
    assert computed_rows(uri, changed) == {"y": 0}
    assert by_id(uri, "y") == {i: -10 * i for i in range(100)}


@pytest.mark.parametrize("rows", [50, 400])
@pytest.mark.parametrize(
    ("version", "options"), [("2", {}), ("2", {"retry_failed": True}), ("1", {"force": ["y"]})]
)
def test_a_broken_transform_wipes_nothing_however_often_it_is_tried(uri, rows, version, options):
    weights = [1]

    def model(x):
        return x * weights[0]

    def y(version, **more):
        return [Computed("y", pennon.per_row(model), version=version, on_error="skip", **more)]

    numbers(uri, rows)
    pennon.refresh(uri, y("1"))
    weights.clear()
    broken = y(version, checkpoint_seconds=0, **({"filter": "id > 2"} if version == "2" else {}))
    for _ in range(3):
        with pytest.raises(pennon.InvalidInputError, match="failed on every row"):
            pennon.refresh(uri, broken, commit_seconds=0, **options)
        assert lance.dataset(uri).count_rows("y IS NULL") == 0
    weights.append(2)
    assert pennon.refresh(uri, broken, **options)["y"].rows_failed == 0
    assert by_id(uri, "y")[7] == 140
