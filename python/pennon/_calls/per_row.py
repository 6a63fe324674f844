"""Transforms of one row at a time."""

import functools
import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from pennon._safe_text import described
from pennon._values.arrays import is_instance
from pennon.errors import InvalidInputError


class PerRow:
    """What `per_row` returns. Calling it calls the function or the class."""

    def __init__(self, func: Callable[..., Any]) -> None:
        functools.update_wrapper(self, func, updated=())
        self.func = func

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self.func(*args, **kwargs)


def per_row(fn: Callable[..., Any]) -> PerRow:
    """Makes a transform of a function of one row, plain or async; or of a class with such a call.

    Its parameters name the columns that it reads, and are given Python values. It returns a value,
    or a dict for several columns. `concurrency`, `retries` and `rate_limit` then count rows.
    """
    if not callable(fn):
        raise InvalidInputError(f"per_row takes a function or a class, not {described(fn)}")
    return fn if isinstance(fn, PerRow) else PerRow(fn)


def columns_named_by(function: Callable[..., Any], given: list[str] | None) -> list[str] | None:
    """The columns to read. `given` may choose fields of those, or fill `**kwargs`."""
    try:
        signature = inspect.signature(function)
    except ValueError:
        raise InvalidInputError("per_row cannot see the parameters of this function") from None
    parameters = signature.parameters.values()
    if any(each.kind in (each.POSITIONAL_ONLY, each.VAR_POSITIONAL) for each in parameters):
        raise InvalidInputError(
            "per_row passes the columns by name, so its function must allow that"
        )
    if given is not None:
        try:
            signature.bind(**{name.partition(".")[0]: None for name in given})
        except TypeError as error:
            raise InvalidInputError(f"read_columns does not suit the function: {error}") from None
        return given
    if any(each.kind is each.VAR_KEYWORD for each in parameters):
        return None
    bound = function.keywords if isinstance(function, functools.partial) else {}
    return [each.name for each in parameters if each.name not in bound]


def as_columns(result: Any, names: Sequence[str], function_name: str) -> Mapping[str, Any]:
    """A row's result as columns of one row. `names` are the targets, if the job knows them."""
    is_one_value = len(names) == 1 and not (isinstance(result, Mapping) and [*result] == [*names])
    if is_one_value:
        result = {names[0]: result}
    elif not isinstance(result, Mapping):
        if names or not function_name.isidentifier():
            raise InvalidInputError(
                f"the function must return a dict by column name, not {type(result).__name__}"
                + ("" if names else "; or name its column in output_schema")
            )
        result = {function_name: result}
    return {name: _as_column(value) for name, value in result.items()}


def _as_column(value: Any) -> Any:
    """An array becomes a vector, as a row of a 2-D array does."""
    is_array = is_instance(value, "numpy", "ndarray") or is_instance(value, "torch", "Tensor")
    return value[None] if is_array and 0 not in value.shape else [value]
