"""Pairs of transforms that differ in one place. Run as a script, it prints the hashes of `HASHED`.

A case is a module's source with a `?`, and the two texts that may stand there. Text after a line
`---` is the module `mine.settings`. `transform` takes no batch here, and its result must differ.
"""

import importlib
import json
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

from pennon._jobs.fingerprint import fingerprint

IMPORTS = """
import abc, argparse, array, collections, contextlib, dataclasses, datetime, decimal, enum
import fractions, functools, importlib, io, logging, operator, os, pathlib, queue, random, re
import sqlite3, string, sys, threading, types, typing, uuid, weakref, zoneinfo
import numpy as np, pandas as pd, pyarrow as pa, pyarrow.compute as pc
"""


def setting(value, use="S", one="1", other="2"):
    """A transform that reads the global `S`."""
    return f"S = {value}\ndef transform(): return {use}", one, other


def program(*lines, one="1", other="2"):
    return "\n".join(lines), one, other


def model(*members, make="Model()"):
    """A transform that is an object."""
    return program("class Model:", *(f"  {each}" for each in members), f"transform = {make}")


HASHED = {
    "constant": program("def transform(): return ?"),
    "type of a number": setting("?", one="1", other="1.0"),
    "sign of zero": setting("?", one="0.0", other="-0.0"),
    "text or bytes": setting("?", one="'a'", other="b'a'"),
    "list or tuple": setting("?", one="[1]", other="(1,)"),
    "nesting": setting("?", one="[[1], 2]", other="[[1, 2]]"),
    "order of a dict": setting("dict(?)", "list(S)", "a=1, b=2", "b=2, a=1"),
    "set": setting("{'a', 'b', 'c', 'd', ?}", "2 in S"),
    "set of objects": setting("{(c, pathlib.Path(c * ?)) for c in 'abcd'}", "min(S)"),
    "set in the code": program("def transform(): return 2 in {'a', 'b', 'c', 'd', ?}"),
    "subclass of set": program(
        "class Tags(set): pass", "S = Tags(['a', 'b', 'c', ?])", "transform = lambda: 2 in S"
    ),
    "list in itself": program("S = [?]", "S.append(S)", "transform = lambda: S[1][0]"),
    "sentinel": program(
        "A1, A2 = object(), object()", "S = A?", "transform = lambda: (S is A1, S is A2)"
    ),
    "DataFrame": setting("pd.DataFrame({'rate': [?], 'name': ['a']})"),
    "name of a column": setting("pd.DataFrame({'c?': [0]})"),
    "index of a Series": setting("pd.Series([0], index=[?])"),
    "categories": setting("pd.Categorical(['a'], ['a', 'b?'])"),
    "Template": setting("string.Template('?$x')", "S.substitute(x='')"),
    "dtype": setting("np.dtype('i?')"),
    "middle of a long array": setting("np.eye(1, 99999, 5000 + ?)", "S.argmax()"),
    "strided array": setting("np.array([0, 0, ?, 0])[::2]"),
    "array of objects": setting("np.array(['a?'], object)"),
    "mask of an array": setting("np.ma.masked_equal([1, 2], ?)"),
    "ufunc": setting("np.?", "S(0)", "sin", "cos"),
    "builtin": setting("?", "S(1, 2)", "min", "max"),
    "seed of NumPy": setting("np.random.default_rng(?)", "S.random()"),
    "seed of random": setting("random.Random(?).random", "S()"),
    "type of an Arrow array": setting("pa.array([1], '?')", "S.type", "int8", "uint8"),
    "slice of an Arrow table": setting("pa.table({'a': [0, 1, 2]}).slice(?, 1)"),
    "metadata of a schema": setting("pa.schema({'a': 'int8'}, {'k': '?'})", "S.metadata"),
    "Arrow's expression": setting("pc.field('x') > ?"),
    "flags of a pattern": setting("re.compile('a', re.?)", one="I", other="S"),
    "method of a pattern": setting("re.compile('?').match", "bool(S('1'))"),
    "method of a dict": setting("{'a': ?}.get", "S('a')"),
    "time zone": setting("datetime.timezone(datetime.timedelta(hours=?))"),
    "fraction": setting("fractions.Fraction(?, 3)"),
    "decimal context": setting("decimal.Context(prec=?)", "S.divide(1, 3)"),
    "UUID": setting("uuid.UUID(int=?)"),
    "deque": setting("collections.deque(maxlen=?)"),
    "array.array": setting("array.array('i', [?])"),
    "factory of a defaultdict": setting("collections.defaultdict(lambda: ?)", "S['a']"),
    "itemgetter": setting("operator.itemgetter(?)", "S('abc')"),
    "BytesIO": setting("io.BytesIO(b'?')", "S.getvalue()"),
    "parsed arguments": setting("argparse.Namespace(rate=?)"),
    "namedtuple": setting("collections.namedtuple('P', 'a b?')(0, 0)"),
    "vectorized function": setting("np.vectorize(lambda x: x + ?)", "S([1])"),
    "image": setting("importlib.import_module('PIL.Image').new('L', (1, 1), ?)", "S.tobytes()"),
    "global that pandas reads": setting("?", "pd.DataFrame({'x': [2]}).query('x > @S')"),
    "global that pandas evaluates": setting("?", "pd.eval('S + 0')"),
    "table that DuckDB finds by name": program(
        "import duckdb",
        "S, QUERY = pa.table({'k': [?]}), 'select k from S'",
        "transform = lambda: duckdb.sql(QUERY).fetchall()",
    ),
    "global in a comprehension": setting("?", "[S for _ in 'a']"),
    "list that the code changes": setting("[?]", "S.append(0) or S[0]"),
    "global that the code sets": program(
        "S = ?", "def transform():", "  global S", "  S += 0", "  return S"
    ),
    "default": program("def transform(k=?): return k"),
    "keyword default": program("def transform(*, k=?): return k"),
    "closure": program("transform = (lambda k: lambda: k)(?)"),
    "lambda on a shared line": program("both = (lambda: 1, lambda: 2)", "transform = both[? - 1]"),
    "function without a file": program("transform = eval('lambda: ?')"),
    "attribute of a function": program("def transform(): return transform.k", "transform.k = ?"),
    "docstring as a prompt": program("def transform():", "  '?'", "  return transform.__doc__"),
    "helper": program("def helper(): return ?", "transform = lambda: helper()"),
    "cached helper": program("@functools.cache", "def f(): return ?", "transform = lambda: f()"),
    "partial": program("transform = functools.partial(lambda k: k, k=?)"),
    "argument of a decorator": program(
        "times = lambda k: lambda f: functools.wraps(f)(lambda: f() * k)",
        "@times(?)",
        "def transform(): return 1",
    ),
    "under a library's decorator": program(
        "@contextlib.contextmanager",
        "def opened(): yield ?",
        "def transform():",
        "  with opened() as k: return k",
    ),
    "wrapper with a library's name": setting("functools.wraps(np.sum)(lambda: ?)", "S()"),
    "class attribute": model("k = ?", "def __call__(self): return self.k"),
    "dunder attribute": model("__version__ = ?", "def __call__(self): return self.__version__"),
    "property": model("k = property(lambda self: ?)", "def __call__(self): return self.k"),
    "cached property": model(
        "@functools.cached_property", "def k(self): return ?", "__call__ = lambda self: self.k"
    ),
    "static method": model("__call__ = staticmethod(lambda: ?)"),
    "attribute that is also assigned": model(
        "def __init__(self, k): self.k = k",
        "def __call__(self):",
        "  options = types.SimpleNamespace()",
        "  options.k = self.k",
        "  return options.k",
        make="Model(?)",
    ),
    "attribute that pickling drops": model(
        "def __init__(self, k): self.k = k",
        "def __getstate__(self): return {}",
        "def __call__(self): return self.k",
        make="Model(?)",
    ),
    "private slot": model(
        "__slots__ = ('__k',)",
        "def __init__(self, k): self.__k = k",
        "def __call__(self): return self.__k",
        make="Model(?)",
    ),
    "bound method": model(
        "def __init__(self, k): self.k = k", "def run(self): return self.k", make="Model(?).run"
    ),
    "overridden method": program(
        "class Base(abc.ABC):",
        "  def __call__(self): return ?",
        "class Model(Base):",
        "  def __call__(self): return super().__call__()",
        "transform = Model()",
    ),
    "dataclass": program(
        "@dataclasses.dataclass(frozen=True)",
        "class Model:",
        "  k: typing.Optional[int]",
        "  tags: frozenset[str] = frozenset('abcd')",
        "  def __call__(self): return self.k",
        "transform = Model(?)",
    ),
    "value of an enum": setting("enum.Enum('Mode', {'FAST': ?}).FAST", "S.value"),
    "beside a lock and a logger": setting(
        "threading.Lock(), logging.getLogger(__name__), ?", "S[2]"
    ),
    "own module": program(
        "import mine.settings", "transform = lambda: mine.settings.K", "---", "K = ?"
    ),
    "own module, set from outside": program(
        "from mine import settings", "settings.K = ?", "transform = lambda: settings.K", "---"
    ),
    "own module, by getattr": program(
        "from mine import settings", "transform = lambda: getattr(settings, 'K')", "---", "K = ?"
    ),
    "own module as a default": program(
        "from mine import settings", "transform = lambda s=settings: s.K", "---", "K = ?"
    ),
    "own module, imported late": program(
        "def transform():", "  from mine.settings import f", "  return f()", "---", "f = lambda: ?"
    ),
    "own package, imported late": program(
        "def transform():", "  import mine.settings", "  return mine.settings.K", "---", "K = ?"
    ),
    "attribute of a library's module": program("string.K = ?", "transform = lambda: string.K"),
}

# With the path and the type that the refusal names.
REFUSED = {
    "`self.model.weights`, of type generator": model(
        "def __init__(self, k): self.model = types.SimpleNamespace(weights=(x for x in [k]))",
        "def __call__(self): return next(self.model.weights)",
        make="Model(?)",
    ),
    "`S['a'][0]`, of type memoryview": setting("{'a': [memoryview(b'?')]}", "S['a'][0][0]"),
    "`S`, of type ReferenceType": setting("weakref.ref(?)", "S()", "int", "str"),
    "`S`, of type RoundOptions": setting("pc.RoundOptions(?)"),
    "`S`, of type ufunc": setting("np.frompyfunc(lambda x: x + ?, 1, 1)", "S(0)"),
    "`S`, of type _local": program("S = threading.local()", "S.k = ?", "transform = lambda: S.k"),
    "`S`, of type Connection": program(
        "S = sqlite3.connect(':memory:')",
        "S.execute('CREATE TABLE t AS SELECT ?')",
        "transform = lambda: S.execute('SELECT * FROM t').fetchall()",
    ),
    "`f`, of type _lru_cache_wrapper": program(
        "f = functools.cache(lambda: K)", "K = ?", "f()", "K = 0", "transform = lambda: f()"
    ),
    "`os.environ`, of type _Environ": program(
        "os.environ['K'] = '?'", "transform = lambda: os.environ['K']"
    ),
    "`os.getenv`, of type function": program(
        "os.environ['K'] = '?'", "def transform():", "  import os", "  return os.getenv('K')"
    ),
    "`os.path.expandvars`, of type function": program(
        "os.environ['K'] = '?'", "transform = lambda: os.path.expandvars('$K')"
    ),
    "`eval`, of type builtin_function_or_method": setting("?", "eval('S')"),
    "`globals`, of type builtin_function_or_method": setting("?", "globals()['S']"),
    "`sys.modules`, of type dict": setting("?", "sys.modules[__name__].S"),
    "`importlib.import_module`, of type function": program(
        "transform = lambda: importlib.import_module('mine.settings').K", "---", "K = ?"
    ),
    "`S.__pydantic_validator__`, of type SchemaValidator": program(
        "import pydantic", "class S(pydantic.BaseModel): k: int = ?", "transform = lambda: S().k"
    ),
}


@contextmanager
def loaded(source, text, name="user", preface=""):
    """The case's transform, from files in a new folder."""
    main, _, settings = source.replace("?", text).partition("\n---")
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "mine").mkdir()
        Path(folder, "mine/settings.py").write_text(preface + settings)
        Path(folder, f"{name}.py").write_text(preface + IMPORTS + main)
        sys.path.insert(0, folder)
        try:
            yield importlib.import_module(name).transform
        finally:
            sys.path.remove(folder)
            for each in (name, "mine", "mine.settings"):
                sys.modules.pop(each, None)


def hashes(**how):
    found = {}
    for case, (source, one, _) in HASHED.items():
        with loaded(source, one, **how) as transform:
            found[case] = fingerprint(transform, None)
    return found


if __name__ == "__main__":
    print(json.dumps(hashes()))
