"""Loading the user's Python transform, and reporting its exceptions."""

import importlib
import importlib.util
import inspect
import sys
import traceback
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType
from typing import Any

from pennon._calls.per_row import PerRow
from pennon._computed.definition import Computed
from pennon.cli._failures import TransformError
from pennon.errors import InvalidInputError, PennonError

FILE_MODULE = "__transform__"
"""The name of a file's module. Its own name might be that of another, such as `select`."""
_NOT_THE_USERS = ("pennon.", "importlib", "contextlib")


def _run_file(flag: str, path: Path) -> ModuleType:
    if flag == "--retry-on":
        raise InvalidInputError(f"{flag} takes a name from the transform's file without the file")
    spec = importlib.util.spec_from_file_location(FILE_MODULE, path.resolve())
    if not (path.is_file() and spec and spec.loader):
        raise InvalidInputError(f"{flag}: there is no file {path}")
    sys.path.append(str(path.resolve().parent))  # It may import its neighbours.
    module = sys.modules[FILE_MODULE] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def _import(flag: str, name: str) -> ModuleType:
    sys.path.append(str(Path.cwd()))
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError as error:
        if not f"{name}.".startswith(f"{error.name}."):
            raise  # The module is there, and lacks another.
        raise InvalidInputError(f"{flag}: there is no module {name!r}") from None


def _check_constructor(kind: type, init: Mapping[str, Any]) -> None:
    try:
        inspect.signature(kind).bind(**init)
    except TypeError as error:
        raise InvalidInputError(f"--init does not suit {kind.__name__}: {error}") from None
    except ValueError:  # A class that is written in C has no signature.
        pass


def _look_up(flag: str, reference: str) -> Any:
    place, _, name = reference.rpartition(":")
    if not (place and name):
        raise InvalidInputError(f"{flag} takes file.py:name or module:name, not {reference!r}")
    found: Any = _run_file(flag, Path(place)) if place.endswith(".py") else _import(flag, place)
    for part in name.split("."):
        found = getattr(found, part, None)
    return found


def load_definitions(reference: str | None) -> list[Computed] | None:
    """A `Computed`, a list of them, or a function that returns either."""
    if reference is None:
        return None
    found = _look_up("--computed", reference)
    found = (
        found() if inspect.isfunction(found) and not inspect.signature(found).parameters else found
    )
    listed = list(found) if isinstance(found, list | tuple) else [found]
    if not all(isinstance(each, Computed) for each in listed):
        raise InvalidInputError(f"--computed: {reference} is no list of pennon.Computed")
    return listed


def _find(flag: str, reference: str) -> Callable[..., Any]:
    if not callable(found := _look_up(flag, reference)):
        place, _, name = reference.rpartition(":")
        raise InvalidInputError(f"{flag}: {place} has no function or class {name!r}")
    code: Callable[..., Any] = found
    return code


def load(reference: str, init: Mapping[str, Any]) -> Callable[..., Any]:
    """`file.py:name` or `module:name`. A class must take `init`."""
    transform = _find("--transform", reference)
    if inspect.isclass(kind := transform.func if isinstance(transform, PerRow) else transform):
        _check_constructor(kind, init)
    return transform


def _in_full(name: str) -> str:
    own = sys.modules.get(FILE_MODULE)
    if ":" in name:
        return name
    return f"{FILE_MODULE if hasattr(own, name) else 'builtins'}:{name}"


def load_retry_test(references: list[str]) -> Any:
    """One function, or exception types. A bare name is the transform's file's, or a built-in."""
    found = [_find("--retry-on", _in_full(each)) for each in references]
    return found[0] if len(found) == 1 else found


def _described(error: BaseException) -> str:
    error = getattr(error, "cause", None) or error  # Ray wraps it.
    places = list(getattr(error, "__notes__", []))
    own = [
        f"at {Path(frame.f_code.co_filename).name}, line {line}"
        for frame, line in traceback.walk_tb(error.__traceback__)
        if not frame.f_globals.get("__name__", "").startswith(_NOT_THE_USERS)
    ]
    where = "; ".join(own[:1] + places)
    return f"{type(error).__name__}: {error}" + (f" ({where})" if where else "")


@contextmanager
def blamed(show_traceback: bool) -> Iterator[None]:
    """Takes any exception but Pennon's for the transform's. Its `OSError` is not the store's."""
    try:
        yield
    except PennonError:
        raise
    except (Exception, SystemExit) as error:
        if show_traceback:
            traceback.print_exception(error)
        hint = "" if show_traceback else "; --traceback shows more"
        raise TransformError(f"the transform raised {_described(error)}{hint}") from error
