"""The default `transform_version`: a hash of what decides a function's results.

It covers the source of the function or class, and of the user's own code that this refers to; and
defaults, closures, globals and attributes that hold plain values. It leaves out paths, the names of
modules, and whatever the code itself changes, such as a counter or a cache. Checkpoints store it,
so the same code must give the same hash in every release.
"""

import ast
import dis
import functools
import hashlib
import importlib.util
import inspect
import itertools
import os
import re
import site
import sys
import sysconfig
import textwrap
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from datetime import date, time, timedelta
from decimal import Decimal
from enum import Enum
from pathlib import Path, PurePath
from types import BuiltinFunctionType, CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

_SCALARS = (type(None), bool, int, float, complex, str, bytes, bytearray, range)
_PRINTABLE = (date, time, timedelta, Decimal, PurePath, pa.DataType, pa.Scalar, pc.Expression)
_MUTATORS = {
    *("add", "append", "appendleft", "clear", "discard", "extend", "insert", "pop", "popitem"),
    *("put", "remove", "setdefault", "sort", "update"),
}
_LIBRARIES = (sysconfig.get_path("stdlib"), site.getusersitepackages(), *site.getsitepackages())


def fingerprint(transform: object, constructor_kwargs: Mapping[str, Any] | None) -> str:
    walk = _Walk()
    arguments = sorted((constructor_kwargs or {}).items())
    return _digest([*walk.code(transform), walk.value(arguments)])[:16]


def _is_own(thing: Any) -> bool:
    """Whether it is the user's code, and not a library's."""
    try:
        return not inspect.getfile(thing).startswith((*_LIBRARIES, "<frozen"))
    except (TypeError, OSError):
        if isinstance(thing, ModuleType):  # A package without a file.
            return any(not each.startswith(_LIBRARIES) for each in getattr(thing, "__path__", ()))
        name = getattr(thing, "__module__", "")
        return name == "__main__" or name not in sys.modules


def _nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _nested(constant)


def _definition(code: CodeType) -> tuple[str, ast.AST] | None:
    """Its own text, without decorators or whatever shares a lambda's line; and its tree."""
    try:
        text = "".join(inspect.findsource(code)[0])
        tree = ast.parse(text)
    except (OSError, SyntaxError):
        return None
    spots = [(line, at or 0) for line, _, at, end in code.co_positions() if line and (at or end)]

    def fits(node: ast.AST) -> bool:
        if isinstance(node, ast.FunctionDef):
            first = min([node.lineno, *(each.lineno for each in node.decorator_list)])
            return (node.name, first) == (code.co_name, code.co_firstlineno)
        if not isinstance(node, ast.Lambda) or code.co_name != "<lambda>":
            return False
        begin, end = (
            (node.lineno, node.col_offset),
            (node.end_lineno or 0, node.end_col_offset or 0),
        )
        return node.lineno == code.co_firstlineno and all(begin <= spot <= end for spot in spots)

    found = [node for node in ast.walk(tree) if fits(node)]
    if not found:
        return None
    source = ast.get_source_segment(text, found[-1], padded=True) or ""
    if isinstance(found[-1], ast.Lambda):
        return " ".join(source.split()), found[-1]
    return textwrap.dedent(source), found[-1]


def _changed_by(tree: ast.AST) -> set[str]:
    """The variables that this code changes, and with a leading dot, the attributes."""
    changed: set[str] = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.Global | ast.Nonlocal):
            changed.update(node.names)
        target: ast.AST | None = None
        if isinstance(node, ast.Attribute) and node.attr in _MUTATORS:
            target = node.value
        elif isinstance(node, ast.Attribute | ast.Subscript) and not isinstance(node.ctx, ast.Load):
            target = node
        while isinstance(target, ast.Subscript):
            target = target.value
        if isinstance(target, ast.Name | ast.Attribute):
            changed.add(target.id if isinstance(target, ast.Name) else f".{target.attr}")
    return changed


def _digest(parts: Iterable[str]) -> str:
    return hashlib.sha256("\0".join(parts).encode(errors="backslashreplace")).hexdigest()


def _names_in(code: CodeType) -> set[str]:
    return {name for each in _nested(code) for name in each.co_names}


def _imported_sources(function: FunctionType, steps: list[dis.Instruction]) -> Iterator[str]:
    """Of the user's modules that it imports as it runs, which may not be loaded yet."""
    module = ""
    for index, step in enumerate(steps):
        if step.opname == "IMPORT_NAME":
            level = steps[index - 2].argval
            name = module = "." * (level if isinstance(level, int) else 0) + step.argval
        elif step.opname == "IMPORT_FROM":
            name = module + ("" if module.endswith(".") else ".") + step.argval
        else:
            continue
        # From the top down, so that no library is loaded just to look inside it.
        for part in (name.split(".")[0] or name, name):
            try:
                spec = importlib.util.find_spec(part, function.__globals__.get("__package__"))
            except (ImportError, ValueError, AttributeError):
                break
            places = spec and (spec.submodule_search_locations or [spec.origin or ""])
            if not places or not os.path.exists(place := places[0]) or place.startswith(_LIBRARIES):
                break
            if spec and spec.origin and spec.origin.endswith(".py"):
                yield Path(spec.origin).read_text(errors="replace")


def _plain(value: Any) -> str | None:
    """Nothing for a container, for code, and for an object whose content it cannot tell."""
    numpy = sys.modules.get("numpy")
    if isinstance(value, Enum):
        return value.name
    if numpy and isinstance(value, numpy.ndarray | numpy.generic) and not value.dtype.hasobject:
        return f"{value.dtype.str} {value.shape} {hashlib.sha256(value.tobytes()).hexdigest()}"
    if isinstance(value, _SCALARS):
        return repr(value)
    if isinstance(value, re.Pattern):
        return f"{value.pattern!r} {value.flags}"
    if isinstance(value, _PRINTABLE):
        return str(value)
    if isinstance(value, BuiltinFunctionType) or (numpy and isinstance(value, numpy.ufunc)):
        return str(value.__name__)
    return None


class _Walk:
    def __init__(self) -> None:
        # With the object, which keeps its id from being used again.
        self._known: dict[int, tuple[object, str]] = {}
        self._used = {"__call__"}
        self._changed: set[str] = set()

    def value(self, value: Any) -> str:
        """Anything that is not plain, nor the user's code, counts as the same."""
        if (plain := _plain(value)) is not None:
            return plain
        if id(value) not in self._known:
            self._known[id(value)] = value, ""  # What it is inside itself.
            self._known[id(value)] = value, _digest(self._parts(value))
        return self._known[id(value)][1]

    def _parts(self, value: Any) -> Iterator[str]:
        kind = type(value).__name__
        if isinstance(value, pa.Array | pa.ChunkedArray | pa.RecordBatch | pa.Table):
            yield repr(value.to_pylist())
        elif kind in ("ndarray", "Series", "Index") and hasattr(value, "tolist"):
            yield self.value(value.tolist())
        elif isinstance(value, Mapping):
            yield from map(self.value, value.items())
        elif isinstance(value, set | frozenset):
            yield from sorted(map(self.value, value))
        elif isinstance(value, list | tuple):
            yield from map(self.value, value)
        elif kind in ("Namespace", "SimpleNamespace"):
            yield self.value(vars(value))
        elif isinstance(value, functools.partial | MethodType) or _is_own(
            value if isinstance(value, FunctionType | type) else type(value)
        ):
            yield from self.code(value)
        elif isinstance(value, FunctionType | type):
            yield value.__name__
        if callable(value) and (inner := inspect.getattr_static(value, "__wrapped__", None)):
            yield self.value(inner)

    def code(self, thing: Any) -> Iterator[str]:
        """A function, a class or an object, wherever it comes from."""
        if type(thing).__name__ == "BatchUDF":
            yield from self.code(thing.func)
        elif isinstance(thing, functools.partial):
            yield from self.code(thing.func)
            yield self.value((thing.args, sorted(thing.keywords.items())))
        elif isinstance(thing, MethodType):
            self._used.add(thing.__name__)
            yield from (*self.code(thing.__func__), self.value(thing.__self__))
        elif isinstance(thing, FunctionType):
            yield from self._function(thing)
        elif isinstance(thing, type):
            yield from self._class(thing)
        else:
            yield from self._class(type(thing))
            names = [*getattr(thing, "__dict__", {}), *getattr(type(thing), "__slots__", ())]
            yield from self._members({name: getattr(thing, name, None) for name in names})

    def _class(self, kind: type) -> Iterator[str]:
        members: dict[str, Any] = {}
        for base in reversed(kind.__mro__):
            for name, member in vars(base).items() if base is kind or _is_own(base) else ():
                if isinstance(member, staticmethod | classmethod | property):
                    member = member.fget if isinstance(member, property) else member.__func__
                # An overridden method may still be called.
                members[name] = (member, members[name]) if name in members else (member,)
        methods = [
            (name, member.__code__)
            for name, (member, *_) in members.items()
            if isinstance(member, FunctionType)
        ]
        # What a call changes in the object is its state, and not its settings.
        while reached := [each for each in methods if each[0] in self._used]:
            methods = [each for each in methods if each not in reached]
            for _, code in reached:
                self._used |= _names_in(code)
                if definition := _definition(code):
                    self._changed |= _changed_by(definition[1])
        for name, (member, *_) in list(members.items()):
            written = isinstance(member, FunctionType) and member.__code__.co_filename != "<string>"
            if name.startswith("__") and not (written and _is_own(member)) and name != "__call__":
                del members[name]
        yield from self._members(members)

    def _members(self, members: Mapping[str, Any]) -> Iterator[str]:
        for name in sorted(members):
            if f".{name}" not in self._changed:
                yield from (name, self.value(members[name]))

    def _module(self, module: ModuleType, used: set[str], depth: int = 0) -> Iterator[str]:
        for name in sorted(used & vars(module).keys()) if _is_own(module) and depth < 8 else ():
            member = vars(module)[name]
            if isinstance(member, ModuleType):
                yield from self._module(member, used, depth + 1)
            else:
                yield self.value(member)

    def _function(self, function: FunctionType) -> Iterator[str]:
        code = function.__code__
        steps = [step for each in _nested(code) for step in dis.get_instructions(each)]
        if definition := _definition(code):
            yield definition[0]
            changed = _changed_by(definition[1])
        else:  # As at a prompt. This alone depends on the version of Python.
            yield from (f"{step.opname} {self.value(step.argval)}" for step in steps)
            changed = {s.argval for s in steps if s.opname in ("STORE_GLOBAL", "STORE_DEREF")}
            changed |= {
                str(one.argval)
                for one, following in itertools.pairwise(steps)
                if isinstance(following.argval, str) and following.argval in _MUTATORS
            }
        if "." not in code.co_qualname.rpartition("<locals>.")[2]:  # Not a method.
            self._used |= _names_in(code)
            self._changed |= changed
        yield self.value((function.__defaults__, function.__kwdefaults__))
        yield from _imported_sources(function, steps)
        names = [step.argval for step in steps if step.opname == "LOAD_GLOBAL"]
        seen = {name: function.__globals__.get(name) for name in names}
        for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
            with suppress(ValueError):  # It is not set yet.
                seen[name] = cell.cell_contents
        for name, value in sorted(seen.items()):
            if isinstance(value, ModuleType):
                yield from self._module(value, _names_in(code))
            elif name not in changed:
                yield self.value(value)
