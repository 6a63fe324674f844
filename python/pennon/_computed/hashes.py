"""What a table records of a Python transform: a hash of its code, and one of its settings.

The hash of the code only guards against forgetting a new version. Unlike a job's fingerprint it
must stay the same for months, so it leaves out installed packages and whatever a run may change.
"""

import dataclasses
import dis
import enum
import functools
import hashlib
import inspect
import json
import numbers
import os
import re
import sys
from collections.abc import Iterator, Mapping
from types import CodeType, FunctionType, MethodType
from typing import Any

from pennon._jobs.code_origin import closure_of, is_users_source, nested_code
from pennon.errors import InvalidInputError

_GLOBAL_LOADS = ("LOAD_GLOBAL", "LOAD_NAME")


def _short_hash(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def _as_data(value: Any) -> Any:
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, enum.Enum):
        return value.name
    if isinstance(value, set | frozenset):
        return sorted(value)
    if isinstance(value, bytes):
        return value.hex()
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return dataclasses.asdict(value)
    raise TypeError(f"a value of type {type(value).__qualname__} is none")


def hash_of_arguments(constructor_kwargs: Mapping[str, Any] | None) -> str:
    """Only a hash is stored, since the arguments may hold a secret."""
    if not constructor_kwargs:
        return ""
    try:
        return _short_hash(json.dumps(dict(constructor_kwargs), sort_keys=True, default=_as_data))
    except (TypeError, ValueError) as error:
        raise InvalidInputError(
            "fn_constructor_kwargs are part of the definition, so they must be plain data such as "
            f"text, numbers, lists and dicts, but {error}. Make it in the constructor"
        ) from None


def _is_constant(value: Any) -> bool:
    if type(value) in (tuple, frozenset):
        return all(map(_is_constant, value))
    return isinstance(value, numbers.Real | str | bytes | re.Pattern | enum.Enum)


def _literal(value: Any) -> str:
    """The same text in each process, in which the members of a set come in another order."""
    if type(value) is frozenset:
        return ascii(sorted(map(_literal, value)))
    if type(value) is tuple:
        return ascii([_literal(item) for item in value])
    if isinstance(value, re.Pattern):
        return ascii((value.pattern, value.flags))
    if isinstance(value, enum.Enum):
        return ascii((value.name, _literal(value.value) if _is_constant(value.value) else ""))
    return ascii(value)


def _code_in(value: Any) -> list[Any]:
    """What a wrapper or a container holds. A run may add anything but code to the latter."""
    held = [inspect.getattr_static(value, name, None) for name in ("__wrapped__", "pyfunc")]
    if isinstance(value, functools.cached_property):
        held.append(value.func)
    if isinstance(value, FunctionType) and "dispatch" in vars(value):
        value = dict(vars(value).get("registry", {}))
    if type(value) in (dict, list, tuple):
        members = value.values() if type(value) is dict else value
        held += [each for each in members if isinstance(each, FunctionType | type)]
    return [each for each in held if each is not None]


class _CodeWalk:
    """Visits the user's own functions and classes that a transform can reach."""

    def __init__(self, home: str) -> None:
        self._home = home
        self._seen: dict[int, object] = {}
        self._lines: list[str] = []
        self._constants: list[tuple[str, str]] = []
        self._assigned: set[str] = set()

    def text(self) -> str:
        """A variable that the code itself assigns, such as a counter, is no constant."""
        fixed = [each for each in self._constants if each[0] not in self._assigned]
        return "\n".join([*self._lines, ascii(fixed)])

    def _is_own(self, module: object) -> bool:
        return is_users_source(str(module), self._home)

    def visit(self, value: Any) -> None:
        if id(value) in self._seen:
            return
        self._seen[id(value)] = value
        if isinstance(value, functools.partial):
            self._visit_named(dict(enumerate(value.args)) | value.keywords)
            self.visit(value.func)
        elif isinstance(value, MethodType):
            self.visit(value.__func__)
            self.visit(value.__self__)
        elif isinstance(value, staticmethod | classmethod | property):
            self.visit(value.fget if isinstance(value, property) else value.__func__)
        elif isinstance(value, FunctionType):
            self._visit_function(value)
        elif isinstance(value, type):
            for base in filter(lambda each: self._is_own(each.__module__), value.__mro__):
                members = vars(base).items()
                self._visit_named({k: v for k, v in members if callable(v) or k[:2] != "__"})
        else:
            self.visit(type(value))
        for inner in _code_in(value):
            self.visit(inner)

    def _visit_named(self, values: Mapping[Any, Any]) -> None:
        for name, value in values.items():
            if _is_constant(value):
                self._constants.append((name, _literal(value)))
            else:
                self.visit(value)

    def _visit_function(self, function: FunctionType) -> None:
        if not self._is_own(function.__globals__.get("__name__")):
            return
        defaults = dict(enumerate(function.__defaults__ or ())) | (function.__kwdefaults__ or {})
        self._visit_named(defaults)
        self._visit_named(closure_of(function))
        for code in nested_code(function.__code__):
            self._lines.append(" ".join(self._steps(code)))
            scope = function.__globals__
            loaded = [x.argval for x in dis.get_instructions(code) if x.opname in _GLOBAL_LOADS]
            used = {name: scope[name] for name in loaded if name in scope}
            self._visit_named({k: v for k, v in used.items() if not k.startswith("__")})
            for module in filter(inspect.ismodule, used.values()):
                if self._is_own(module.__name__):
                    held = vars(module)
                    self._visit_named({name: held[name] for name in code.co_names if name in held})

    def _steps(self, code: CodeType) -> Iterator[str]:
        """Neither comments, docstrings nor the numbers of lines show in them."""
        for step in dis.get_instructions(code):
            if step.opname in ("STORE_GLOBAL", "STORE_DEREF", "STORE_ATTR"):
                self._assigned.add(step.argval)
            yield step.opname
            if step.opname == "KW_NAMES":
                yield _literal(code.co_consts[step.arg or 0])
            elif not isinstance(step.argval, CodeType):
                yield _literal(step.argval)


def hash_of_code(transform: Any) -> str:
    """`SCHEME:HASH`. Each version of Python compiles in its own way, and so has its own scheme."""
    inner = transform
    while isinstance(inner := inspect.unwrap(inner), functools.partial):
        inner = inner.func
    walk = _CodeWalk(home=str(getattr(inner, "__module__", "")).partition(".")[0])
    walk.visit(transform)
    return f"{sys.implementation.cache_tag}:{_short_hash(walk.text())}"
