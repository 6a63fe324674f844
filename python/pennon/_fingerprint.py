"""The default `transform_version`: a hash of what decides a function's results.

It covers the source of the function or class, and of the user's own code that this refers to; and
defaults, closures, globals and attributes that hold plain values. It leaves out paths, the names of
modules, and whatever the code itself changes, such as a counter or a cache. Checkpoints store it,
so the same code must give the same hash in every release.
"""

import ast
import dataclasses
import dis
import functools
import hashlib
import inspect
import itertools
import site
import sysconfig
import textwrap
from collections.abc import Iterator, Mapping
from datetime import date, time, timedelta
from decimal import Decimal
from enum import Enum
from pathlib import PurePath
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import pyarrow as pa

_SCALARS = (type(None), bool, int, float, complex, str, bytes, range)
_PRINTABLE = (date, time, timedelta, Decimal, PurePath)
_MUTATORS = {
    *("add", "append", "appendleft", "clear", "discard", "extend", "insert", "pop", "popitem"),
    *("put", "remove", "setdefault", "sort", "update"),
}
_LIBRARIES = (sysconfig.get_path("stdlib"), site.getusersitepackages(), *site.getsitepackages())


def fingerprint(transform: object, constructor_kwargs: Mapping[str, Any] | None) -> str:
    digest = hashlib.sha256()
    walk = _Walk()
    for part in (*walk.code(transform), *walk.value(dict(constructor_kwargs or {}))):
        digest.update(part.encode(errors="backslashreplace") + b"\0")
    return digest.hexdigest()[:16]


def _is_own(thing: Any) -> bool:
    """Whether it is the user's code, and not a library's."""
    try:
        return not inspect.getfile(thing).startswith((*_LIBRARIES, "<frozen"))
    except (TypeError, OSError):
        return getattr(thing, "__module__", None) == "__main__"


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


class _Walk:
    def __init__(self) -> None:
        self._open: list[object] = []
        self._changed: set[str] = set()

    def value(self, value: Any) -> Iterator[str]:
        """Anything that is not plain, nor the user's code, counts as the same."""
        if any(value is each for each in self._open):
            return
        self._open.append(value)
        yield from self._parts(value)
        self._open.pop()

    def _parts(self, value: Any) -> Iterator[str]:
        if isinstance(value, Enum):
            yield value.name
        elif hasattr(type(value), "__array_interface__") and not value.dtype.hasobject:
            yield from (value.dtype.str, str(value.shape))
            yield hashlib.sha256(value.tobytes()).hexdigest()
        elif isinstance(value, _SCALARS):
            yield repr(value)
        elif isinstance(value, (*_PRINTABLE, pa.DataType, pa.Scalar)):
            yield str(value)
        elif isinstance(value, Mapping):
            yield from self._unordered(value.items())
        elif isinstance(value, set | frozenset):
            yield from self._unordered(value)
        elif isinstance(value, list | tuple):
            yield str(len(value))
            for each in value:
                yield from self.value(each)
        elif isinstance(value, functools.partial | MethodType) or (
            not isinstance(value, ModuleType)
            and _is_own(value if isinstance(value, FunctionType | type) else type(value))
        ):
            yield from self.code(value)
        elif isinstance(value, FunctionType | type):
            yield value.__name__
        elif type(value).__name__ in ("Namespace", "SimpleNamespace"):
            yield from self.value(vars(value))
        if callable(value) and (inner := inspect.getattr_static(value, "__wrapped__", None)):
            yield from self.value(inner)

    def _unordered(self, items: Any) -> list[str]:
        return sorted("\0".join(self.value(item)) for item in items)

    def code(self, thing: Any) -> Iterator[str]:
        """A function, a class or an object, wherever it comes from."""
        if type(thing).__name__ == "BatchUDF":
            yield from self.code(thing.func)
        elif isinstance(thing, functools.partial):
            yield from (*self.code(thing.func), *self.value((thing.args, thing.keywords)))
        elif isinstance(thing, MethodType):
            yield from (*self.code(thing.__func__), *self.value(thing.__self__))
        elif isinstance(thing, FunctionType):
            yield from self._function(thing)
        elif isinstance(thing, type):
            for kind in thing.__mro__:
                if kind is thing or _is_own(kind):
                    yield from self._members(vars(kind))
        else:
            yield getattr(thing, "__name__", "")
            yield from self.code(type(thing))
            if dataclasses.is_dataclass(thing):
                names = [field.name for field in dataclasses.fields(thing)]
                yield from self._members({name: getattr(thing, name) for name in names})
            else:
                yield from self._members(getattr(thing, "__dict__", {}))

    def _members(self, members: Mapping[str, Any]) -> Iterator[str]:
        # Functions first, to learn which of the others they change.
        for name in sorted(members, key=lambda name: (not callable(members[name]), name)):
            member = members[name]
            if isinstance(member, staticmethod | classmethod | property):
                member = member.fget if isinstance(member, property) else member.__func__
            written = isinstance(member, FunctionType) and member.__code__.co_filename != "<string>"
            if name.startswith("__") and not (written or name == "__call__"):
                continue
            if f".{name}" not in self._changed:
                yield from (name, *self.value(member))

    def _function(self, function: FunctionType) -> Iterator[str]:
        code = function.__code__
        steps = [step for each in _nested(code) for step in dis.get_instructions(each)]
        if definition := _definition(code):
            yield definition[0]
            changed = _changed_by(definition[1])
        else:  # As at a prompt. This alone depends on the version of Python.
            for step in steps:
                yield step.opname
                if not isinstance(step.argval, CodeType):
                    yield from self.value(step.argval)
            changed = {s.argval for s in steps if s.opname in ("STORE_GLOBAL", "STORE_DEREF")}
            changed |= {
                str(one.argval)
                for one, following in itertools.pairwise(steps)
                if isinstance(following.argval, str) and following.argval in _MUTATORS
            }
        if code.co_name not in ("__init__", "__post_init__"):
            self._changed |= {name for name in changed if name.startswith(".")}
        yield from self.value((function.__defaults__ or (), function.__kwdefaults__ or {}))
        names = [step.argval for step in steps if step.opname == "LOAD_GLOBAL"]
        seen = {name: function.__globals__.get(name) for name in names}
        for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
            try:
                seen[name] = cell.cell_contents
            except ValueError:
                continue
        used = {name for each in _nested(code) for name in each.co_names}
        for name, value in sorted(seen.items()):
            if isinstance(value, ModuleType) and _is_own(value):
                yield from self._members({k: v for k, v in vars(value).items() if k in used})
            elif name not in changed and value is not None:
                yield from self.value(value)
