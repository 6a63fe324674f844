"""The default `transform_version`: a hash of every value that a transform can reach.

A value is hashed whole, or else refused. Code is hashed as compiled, since its file may have been
edited after it was loaded. Checkpoints store the hash, so a change here is an upgrade step.
"""

import builtins
import copyreg
import functools
import hashlib
import importlib
import inspect
import logging
import os
import pickle
import sys
import threading
from collections.abc import Mapping
from types import CodeType, FunctionType, MappingProxyType, MethodType, ModuleType
from typing import Any

from pennon._jobs.code_origin import Parts, closure_of, is_global, named_by, release_of
from pennon._jobs.transforms import is_batch_udf
from pennon._values.arrays import is_instance
from pennon.errors import InvalidInputError

_PLAIN = {type(None), bool, int, float, complex, str}
_NO_SETTING = {logging.Logger, logging.RootLogger, type(threading.Lock()), type(threading.RLock())}
# What these give is decided while the transform runs.
_OPEN_ENDED = (eval, exec, globals, builtins.__import__, importlib.import_module, sys.modules)
_ENVIRONMENT = (os.environ, os.environb, os.getenv, os.getenvb, os.path.expandvars)
# Their pickles hold addresses, so no other process could resume.
_UNSTABLE = (("torch", "Tensor"), ("pydantic_core", "SchemaValidator"))
# Python's own notes in a class or a module.
_BOOKKEEPING = {
    *("__builtins__", "__cached__", "__file__", "__loader__", "__name__", "__package__"),
    *("__path__", "__spec__", "__static_attributes__", "__warningregistry__"),
    *("__dict__", "__firstlineno__", "__slotnames__", "__weakref__", "_abc_impl"),
}
_PARTIAL = ("func", "args", "keywords", "__dict__")
_CODE = (
    *("co_code", "co_consts", "co_names", "co_varnames", "co_freevars", "co_cellvars"),
    *("co_argcount", "co_posonlyargcount", "co_kwonlyargcount", "co_flags", "co_exceptiontable"),
)


def fingerprint(transform: Any, constructor_kwargs: Mapping[str, Any] | None) -> str:
    """Raises `InvalidInputError` for a value that it cannot hash."""
    inner = transform = transform.func if is_batch_udf(transform) else transform
    while isinstance(inner := inspect.unwrap(inner), functools.partial):
        inner = inner.func
    walk = _Walk(home=str(getattr(inner, "__module__", "")).partition(".")[0], seen={})
    walk.add("Python", sys.version_info[:2])
    walk.add(transform.__name__ if inspect.isfunction(transform) else "self", transform)
    walk.add("fn_constructor_kwargs", dict(constructor_kwargs or {}))
    return walk.hash.hexdigest()[:16]


def _attributes(path: str, state: Any) -> Parts:
    """`state` is what `__getstate__` gives: often a dict, or one more with the slots."""
    for each in state if type(state) is tuple else [state]:
        if type(each) is dict and all(type(name) is str for name in each):
            yield path, (names := tuple(name for name in each if name != "__module__"))
            yield from ((f"{path}.{name}", each[name]) for name in names)
        else:
            yield path, each


class _Walk:
    def __init__(self, home: str, seen: dict[int, tuple[int, object]], rough: bool = False) -> None:
        """`home` is the transform's package. A `rough` walk only orders the members of a set."""
        self.hash = hashlib.sha256()
        # The place of each object in the walk; and the object, which keeps its id from reuse.
        self._home, self._seen, self._rough = home, seen, rough

    def add(self, path: str, value: Any) -> None:
        kind = type(value)
        try:
            if kind in _PLAIN or (kind is tuple and _PLAIN.issuperset(map(type, value))):
                self.hash.update(f"{value!a},".encode())
            elif kind in (bytes, pickle.PickleBuffer):
                content = pickle.PickleBuffer(value).raw()
                self.hash.update(b"bytes " + hashlib.sha256(content).digest())
            elif id(value) in self._seen:
                self.hash.update(b"again %d," % self._seen[id(value)][0])
            else:
                if kind is not tuple:  # Python shares equal tuples as it likes.
                    self._seen[id(value)] = len(self._seen), value
                self.hash.update(b"(")
                for part in self._parts(path, value):
                    self.add(*part)
                self.hash.update(b")")
        except InvalidInputError:
            raise
        except Exception as error:
            raise InvalidInputError(
                f"the transform reaches `{path:.200}`, of type {kind.__qualname__}, which cannot "
                f"be hashed ({error!s:.200}), so a resumed job could not tell whether it has "
                "changed. Pass a transform_version of your own, and change it whenever the "
                "transform's results would change"
            ) from error

    def _is_own(self, module: str) -> bool:
        return release_of(module, self._home) is None

    def _rank(self, path: str, member: Any) -> str:
        if type(member) in _PLAIN:
            return ascii(member)
        known, walk = len(self._seen), _Walk(self._home, self._seen, rough=True)
        walk.add(path, member)
        while len(self._seen) > known:
            self._seen.popitem()
        return walk.hash.hexdigest()

    def _parts(self, path: str, value: Any) -> Parts:
        kind = type(value)
        if any(value is each for each in (*_OPEN_ENDED, *_ENVIRONMENT)):
            raise TypeError("what it gives is known only when the transform runs")
        if any(is_instance(value, *each) for each in _UNSTABLE):
            raise TypeError("its pickle differs in each process")
        if kind in _NO_SETTING or value is sys.stdout or value is sys.stderr:
            return
        yield path, kind.__name__
        if kind in (list, tuple):
            yield from ((f"{path}[{index}]", each) for index, each in enumerate(value))
        elif kind in (dict, MappingProxyType):
            for key, each in list(value.items()):
                yield f"a key of {path}", key
                yield f"{path}[{repr(key) if type(key) in _PLAIN else '...'}]", each
        elif kind in (set, frozenset):
            rank = functools.partial(self._rank, path := f"a member of {path}")
            yield from ((path, each) for each in sorted(() if self._rough else value, key=rank))
        elif kind is CodeType:
            yield path, tuple(getattr(value, name) for name in _CODE)
        elif kind is FunctionType:
            yield from self._function(path, value)
        elif kind is MethodType:
            yield from ((path, value.__func__), (path, value.__self__))
        elif kind is functools.partial:
            yield from ((f"{path}.{name}", getattr(value, name)) for name in _PARTIAL)
        elif kind is property:
            yield path, (value.fget, value.fset, value.fdel)
        elif kind in (staticmethod, classmethod):
            yield path, value.__func__
        elif issubclass(kind, type | ModuleType):
            yield from self._namespace(value)
        else:
            yield from self._object(path, value)

    def _installed(self, path: str, module: str, name: str) -> Parts:
        yield path, (module, name, release_of(module, self._home))

    def _function(self, path: str, function: FunctionType) -> Parts:
        module = sys.modules.get(name := function.__globals__.get("__name__", ""))
        own = getattr(module, "__dict__", None) is not function.__globals__ or self._is_own(name)
        place = function.__module__, function.__qualname__
        if not own and is_global(function, *place) and not self._is_own(place[0]):
            yield from self._installed(path, *place)
            return
        code = function.__code__
        yield path, (function.__name__, function.__doc__, code, function.__annotations__)
        yield f"{path}.__defaults__", function.__defaults__
        yield f"{path}.__kwdefaults__", function.__kwdefaults__
        yield from _attributes(path, vars(function))
        for variable, value in closure_of(function).items():
            yield from ((path, variable), (variable, value))
        yield from named_by(function, self._home) if own else self._installed(path, name, "")

    def _namespace(self, value: type | ModuleType) -> Parts:
        path = value.__name__
        members = {name: each for name, each in vars(value).items() if name not in _BOOKKEEPING}
        if isinstance(value, ModuleType):
            if sys.modules.get(path) is value and not self._is_own(path):
                yield from self._installed(path, path, "")
                return
        else:
            place = value.__module__, value.__qualname__
            is_compiled = value.__flags__ & 1 << 8  # Py_TPFLAGS_IMMUTABLETYPE
            if not self._is_own(place[0]) and (is_compiled or is_global(value, *place)):
                yield from self._installed(path, *place)
                return
            yield path, (path, type(value), value.__bases__)
            if "__dataclass_fields__" in members and f"{value.__doc__}".startswith(f"{path}("):
                del members["__doc__"]  # Python wrote it from the fields, with their addresses.
        yield from _attributes(path, members)

    def _object(self, path: str, value: Any) -> Parts:
        """Pickle's protocol shows what a library's object holds, and raises if nothing can."""
        kind = type(value)
        reducer = copyreg.dispatch_table.get(kind)
        reduced: Any = reducer(value) if reducer else value.__reduce_ex__(5)
        if isinstance(reduced, str):
            module = getattr(value, "__module__", None)  # SciPy's ufuncs do not say.
            module = module or pickle.whichmodule(value, reduced)  # type: ignore[attr-defined]
            if is_global(value, module, reduced) and not self._is_own(module):
                yield from self._installed(path, module, reduced)
            elif kind.__name__ == "_lru_cache_wrapper" and not value.cache_info().currsize:
                yield path, (value.__wrapped__, value.cache_parameters())
            else:
                raise TypeError("it does not show what it holds")
            return
        parts: list[Any] = [*reduced, None, None, None, None]
        make, arguments, state, items, pairs, setter = parts[:6]
        if isinstance(value, set | frozenset):  # Its pickle lists the members in any order.
            arguments = (frozenset(value),)
        yield from _attributes(path, state)
        yield from ((path, each) for each in (kind, make, *arguments, setter))
        yield from ((path, list(items or ())), (path, list(pairs or ())))
        if any(self._is_own(base.__module__) for base in kind.__mro__):
            # The user's own pickling may leave out a model, which a local job still uses.
            yield from _attributes(path, object.__getstate__(value))
