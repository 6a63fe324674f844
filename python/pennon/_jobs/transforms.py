"""The forms that a transform may take."""

import hashlib
import inspect
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from pennon._arguments import Uri, refuse_given, to_schema
from pennon._calls.callee import Callee
from pennon._calls.failures import RetryOn, check_retry_on
from pennon._calls.per_row import PerRow
from pennon.errors import InvalidInputError

Transform = Mapping[str, str] | Callable[..., Any]
_Function = Callable[[pa.RecordBatch], Any]


@dataclass(frozen=True)
class BatchUDF:
    """A function on batches, with the schema of what it returns."""

    func: _Function
    output_schema: pa.Schema | None = None
    checkpoint_file: Uri | None = None

    def __call__(self, batch: pa.RecordBatch) -> Any:
        return self.func(batch)


def batch_udf(
    output_schema: pa.Schema | None = None, checkpoint_file: Uri | None = None
) -> Callable[[_Function], BatchUDF]:
    """Declares the columns that the decorated function returns.

    `checkpoint_file` stands for a `job_id` that is forgotten once the job has committed. It is only
    a name, since checkpoints are kept in the table.
    """
    return lambda func: BatchUDF(func, output_schema, checkpoint_file)


def is_batch_udf(transform: Transform) -> bool:
    """Ours or pylance's."""
    return type(transform).__name__ == "BatchUDF"


def checkpoint_id(transform: Transform) -> str | None:
    """The `job_id` that the `checkpoint_file` of our `BatchUDF`, or of pylance's, stands for."""
    if not is_batch_udf(transform):
        return None
    cache = getattr(transform, "cache", None)
    path = getattr(transform, "checkpoint_file", None) if cache is None else cache.path
    if path is None:
        return None
    name = os.path.basename(path).encode("ascii", "ignore").decode()
    return f"{name[:40]}-{hashlib.sha256(os.fsencode(path)).hexdigest()[:8]}".lstrip("~")


def declared_schema(transform: Transform, output_schema: Any = None) -> pa.Schema | None:
    """The schema that the call or the transform declares. pylance's `BatchUDF` works too."""
    if isinstance(transform, PerRow):
        transform = transform.func
    own = None if inspect.isclass(transform) else getattr(transform, "output_schema", None)
    given = None if output_schema is None else to_schema("output_schema", output_schema)
    if own is None:
        return given
    own = to_schema("output_schema", own)
    if given is not None and given != own:
        raise InvalidInputError("output_schema differs from the transform's own")
    return own


def to_callee(
    transform: Transform,
    constructor_kwargs: Mapping[str, Any] | None,
    schema: pa.Schema | None,
    names: list[str],
    retry_on: RetryOn | None,
) -> Callee | None:
    """`None` for SQL. `names` are the columns that it computes, if they are known."""
    target: Any = transform
    if is_batch_udf(target):
        target = target.func
    if per_row := isinstance(target, PerRow):
        target = target.func
    is_class = inspect.isclass(target)
    if constructor_kwargs is not None and not is_class:
        raise InvalidInputError("fn_constructor_kwargs is for a transform that is a class")
    if isinstance(target, Mapping):
        refuse_given("SQL", retry_on=retry_on)
        return None
    if not callable(target):
        raise InvalidInputError(
            "transform must be a dict of SQL expressions by column name, a function or a class, "
            f"not {type(target).__name__}"
        )
    if is_class and "__call__" not in dir(target):
        raise InvalidInputError("a transform that is a class needs a __call__ method")
    check_retry_on(retry_on)
    return Callee(target, constructor_kwargs or {}, schema, per_row, names, retry_on)
