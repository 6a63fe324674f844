"""Whose code a module is, and which values a function's code names."""

import builtins
import dis
import functools
import hashlib
import importlib.metadata
import importlib.util
import inspect
import itertools
import os
import re
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import suppress
from importlib.machinery import EXTENSION_SUFFIXES
from types import CodeType, FunctionType
from typing import Any

Parts = Iterator[tuple[str, Any]]
"""Values, each after the path by which an error names it."""

_STANDARD = os.path.join(sysconfig.get_path("stdlib"), "")
_INSTALLED = r"/(site|dist)-packages/"
_QUERYING = {"sql", "query", "execute", "eval", "evaluate", "from_query"}


@functools.cache
def _providers(package: str) -> list[str]:
    """The distributions that hold it. `packages_distributions` is slow: it lists every file."""
    names = []
    for each in importlib.metadata.distributions():
        paths = each.read_text("top_level.txt") or each.read_text("RECORD") or ""
        if re.search(rf"\n{re.escape(package)}[/.\s]", f"\n{paths}\n"):
            names.append(each.name)
    return names


@functools.cache
def _release(package: str) -> str:
    """Its version and the installer's hashes of its Python files, which tell two builds apart."""
    lines = []
    for each in map(importlib.metadata.distribution, _providers(package)):
        record = (each.read_text("RECORD") or "").splitlines()
        lines += [each.version, *(x for x in record if x.startswith(package) and ".py," in x)]
    return hashlib.sha256("\n".join(sorted(set(lines))).encode()).hexdigest()


def release_of(module: str, home: str) -> str | None:
    """What identifies the code of an installed module, without importing it.

    It is `None` for the user's own module. The package `home` is the user's, even if installed.
    """
    package = module.partition(".")[0]
    spec = getattr(sys.modules.get(module), "__spec__", None)
    with suppress(ValueError):  # A module that was made by hand has no spec.
        spec = spec or importlib.util.find_spec(package)
    if not spec or package == "__main__":
        return None
    place = spec.origin or next(iter(spec.submodule_search_locations or ()), "")
    if re.search(_INSTALLED, place):
        if package != home and _providers(package):
            return "" if package == "pennon" else _release(package)
    elif place in ("built-in", "frozen") or package == "pennon" or place.startswith(_STANDARD):
        return ""
    if place.endswith(tuple(EXTENSION_SUFFIXES)):
        raise TypeError("it is compiled code of no installed package")
    return None


def is_users_source(module: str, home: str) -> bool:
    """Whether a loaded module is the user's. Unlike `release_of`, it reads no package's records."""
    package = module.partition(".")[0]
    if package == "pennon" or package in sys.stdlib_module_names:
        return False
    place = getattr(sys.modules.get(module), "__file__", None) or ""
    return package == home or not re.search(_INSTALLED, place)


def is_global(value: object, module: str, name: str) -> bool:
    """Whether that module holds `value` under that dotted name."""
    found: object = sys.modules.get(module)
    for part in name.split("."):
        found = getattr(found, part, None)
    return found is value


def nested_code(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from nested_code(constant)


def _imported(function: FunctionType, name: str, level: int, members: Any, home: str) -> Parts:
    """The user's own module is imported now, since its values may come from anywhere."""
    if not level and (release := release_of(name, home)) is not None:
        yield name, release
        if not release:  # The standard library is cheap to load, and holds `os.environ`.
            used = {each for code in nested_code(function.__code__) for each in code.co_names}
            held = vars(importlib.import_module(name))
            yield from ((f"{name}.{each}", held[each]) for each in sorted(used & held.keys()))
        return
    module = __import__(name, function.__globals__, None, members, level)
    yield from ((each, getattr(module, each)) for each in members or ())
    if not members:
        yield module.__name__, module


def closure_of(function: FunctionType) -> dict[str, Any]:
    variables = {}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # It is not set yet.
            variables[name] = cell.cell_contents
    variables.pop("__classdict__", None)  # Python's copy of a class's members, for annotations.
    return variables


def _named_in_queries(code: CodeType, scope: dict[str, Any]) -> Parts:
    """DuckDB, Polars and pandas look the words of a query up among their caller's globals."""
    if _QUERYING.isdisjoint(code.co_names):
        return
    texts = [*code.co_consts, *map(scope.get, (*code.co_names, *code.co_freevars))]
    words = {word for text in texts if isinstance(text, str) for word in re.findall(r"\w+", text)}
    for word in sorted(words & scope.keys()):
        yield from ((word, word), (word, scope[word]))


def named_by(function: FunctionType, home: str) -> Parts:
    """The variables that it reads and what it imports. Of a module, only the attribute it takes."""
    shared = vars(builtins) | function.__globals__
    scopes = {"LOAD_GLOBAL": shared, "LOAD_NAME": shared, "LOAD_DEREF": closure_of(function)}
    for code in nested_code(function.__code__):
        yield from _named_in_queries(code, function.__globals__ | scopes["LOAD_DEREF"])
        steps = [step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG"]
        for index, step in enumerate(steps):
            if step.opname == "IMPORT_NAME":
                level, members = (each.argval for each in steps[index - 2 : index])
                yield from _imported(function, step.argval, level, members, home)
            elif step.opname in scopes and step.argval in scopes[step.opname]:
                path, value = step.argval, scopes[step.opname][step.argval]
                for after in itertools.islice(steps, index + 1, None):
                    taken = after.opname in ("LOAD_ATTR", "LOAD_METHOD")
                    if not (taken and inspect.ismodule(value) and hasattr(value, after.argval)):
                        break
                    path, value = f"{path}.{after.argval}", getattr(value, after.argval)
                yield from ((path, path), (path, value))
