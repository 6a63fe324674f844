"""The forms that a transform may take."""

import hashlib
import inspect
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from pennon._arguments import Uri, to_schema, to_sql_columns
from pennon._values.arrays import is_instance
from pennon._values.frames import series_as_frame, with_index_as_columns
from pennon._values.row_order import check_result_order
from pennon._values.streams import to_batch
from pennon.errors import InvalidInputError

Transform = Mapping[str, str] | Callable[..., Any]
_Function = Callable[[pa.RecordBatch], Any]
NativeTransform = list[tuple[str, str]] | Callable[[], _Function]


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
    own = None if inspect.isclass(transform) else getattr(transform, "output_schema", None)
    given = None if output_schema is None else to_schema("output_schema", output_schema)
    if own is None:
        return given
    own = to_schema("output_schema", own)
    if given is not None and given != own:
        raise InvalidInputError("output_schema differs from the transform's own")
    return own


def _result_for(batch: pa.RecordBatch, result: Any, schema: pa.Schema | None) -> pa.RecordBatch:
    result = series_as_frame(result)
    check_result_order(result, batch)
    if is_instance(result, "pandas", "DataFrame"):
        # The index tells which rows these are, and is a result only if `schema` says so.
        result = with_index_as_columns(result, schema.names if schema else ())
    return to_batch(result, schema)


def to_native(
    transform: Transform, constructor_kwargs: Mapping[str, Any] | None, schema: pa.Schema | None
) -> NativeTransform:
    """SQL, or what makes the function for each worker."""
    is_class = inspect.isclass(transform)
    if constructor_kwargs is not None and not is_class:
        raise InvalidInputError("fn_constructor_kwargs is for a transform that is a class")
    if isinstance(transform, Mapping):
        return to_sql_columns(transform)
    if not callable(transform):
        raise InvalidInputError(
            "transform must be a dict of SQL expressions by column name, a function or a class, "
            f"not {type(transform).__name__}"
        )
    if is_class and "__call__" not in dir(transform):
        raise InvalidInputError("a transform that is a class needs a __call__ method")

    def make() -> _Function:
        function = transform(**(constructor_kwargs or {})) if is_class else transform
        return lambda batch: _result_for(batch, function(batch), schema)

    return make
