"""Bringing a worker's exception to the caller as itself."""

import copyreg
import pickle
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from ray import cloudpickle
from ray.exceptions import RayError, RayTaskError

from pennon.errors import PennonError


def _can_pickle(value: object) -> bool:
    try:
        pickle.loads(cloudpickle.dumps(value))
    except Exception:
        return False
    return True


def _rebuild(kind: type[BaseException], args: tuple[Any, ...]) -> BaseException:
    error = kind.__new__(kind)
    error.args = args
    return error


def _reduce(error: BaseException) -> tuple[Any, ...]:
    args = tuple(each if _can_pickle(each) else repr(each) for each in error.args)
    state = {name: value for name, value in vars(error).items() if _can_pickle(value)}
    return _rebuild, (type(error), args), state


@contextmanager
def portable() -> Iterator[None]:
    """Pickle fails on an exception that has a constructor of its own, or holds such as a lock."""
    try:
        yield
    except Exception as error:
        if not _can_pickle(error):
            copyreg.pickle(type(error), _reduce)
        raise


@contextmanager
def unwrapped() -> Iterator[None]:
    """Raises a task's exception itself. Its cause is Ray's, which shows the worker's traceback."""
    try:
        yield
    except RayTaskError as error:
        cause: BaseException = error
        while isinstance(cause, RayTaskError):
            cause = cause.cause
        if isinstance(cause, RayError):
            raise  # Ray Data's own report of a step before ours.
        raise cause from error
    except RayError as error:
        raise PennonError(f"Ray could not run a task: {error}") from error
