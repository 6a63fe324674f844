"""From the forms in which people hold data to Arrow's record batches."""

import itertools
import os
import sys
from collections.abc import Iterable, Iterator, Mapping
from operator import index
from typing import Any

import pyarrow as pa

from pennon._blobs import blob_array, is_blob_value
from pennon.errors import InvalidInputError


def _is_instance(value: object, module: str, name: str) -> bool:
    """Needs no import: whoever has such a value has imported its module."""
    return module in sys.modules and isinstance(value, getattr(sys.modules[module], name))


def _holds_blobs(values: Any) -> bool:
    """Whether some are `Blob`s or paths, or URIs beside bytes, which Arrow would take for more."""
    if not isinstance(values, list | tuple) and str(getattr(values, "dtype", "")) != "object":
        return False
    kinds = dict(zip(map(type, values), values, strict=True)).values()
    if any(is_blob_value(each) or isinstance(each, os.PathLike) for each in kinds):
        return True
    has_bytes = any(isinstance(each, bytes | bytearray | memoryview) for each in kinds)
    return has_bytes and any(isinstance(each, str) for each in kinds)


def _to_array(name: str, values: Any, hint: pa.DataType | None) -> pa.Array:
    if isinstance(values, pa.Array):
        return values
    if isinstance(values, pa.ChunkedArray):
        return values.chunk(0) if values.num_chunks == 1 else values.combine_chunks()
    if _is_instance(values, "torch", "Tensor"):
        values = values.numpy(force=True)
    try:
        if _is_instance(values, "numpy", "ndarray") and values.ndim > 1:
            array = pa.array(values.reshape(-1))
            for size in reversed(values.shape[1:]):
                array = pa.FixedSizeListArray.from_arrays(array, size)
            return array
        if isinstance(values, str | bytes):
            raise TypeError("one value is given where one for each row is needed")
        if _holds_blobs(values):
            return blob_array(values)
        try:
            array = pa.array(values, hint)
        except OverflowError:  # Such as a hash, which only an unsigned type holds.
            array = pa.array([value and index(value) for value in values], pa.uint64())
    except (pa.ArrowException, TypeError, ValueError, OverflowError) as error:
        raise InvalidInputError(f"column {name!r}: {error}") from error
    return _to_array(name, array, hint)


def _from_columns(columns: Mapping[str, Any], schema: pa.Schema | None) -> pa.RecordBatch:
    hints = {field.name: field.type for field in schema or []}
    arrays = {}
    for name, values in columns.items():
        if not isinstance(name, str):
            raise InvalidInputError(f"a column's name must be a string, not {name!r}")
        # The engine casts safely, which Arrow's conversion of Python's numbers does not.
        hint = hints.get(name)
        arrays[name] = _to_array(name, values, hint if hint and pa.types.is_map(hint) else None)
    for (name, array), (other, previous) in itertools.pairwise(reversed(arrays.items())):
        if len(array) != len(previous):
            raise InvalidInputError(
                f"column {name!r} has {len(array)} rows, but {other!r} has {len(previous)}"
            )
    return pa.record_batch(arrays)


def _from_pandas(frame: Any) -> pa.Table:
    blobs = {
        i: blob_array(column.where(column.notna(), None))
        for i, (_, column) in enumerate(frame.items())
        if _holds_blobs(column)
    }
    if blobs:
        frame = frame.copy(deep=False)
        for i in blobs:
            frame.isetitem(i, None)
    try:
        table = pa.Table.from_pandas(frame, preserve_index=False).replace_schema_metadata()
    except (pa.ArrowException, ValueError) as error:
        raise InvalidInputError("; ".join(map(str, error.args))) from error
    for i, values in blobs.items():
        table = table.set_column(i, table.column_names[i], values)
    return table


def to_batch(data: Any, schema: pa.Schema | None = None) -> pa.RecordBatch:
    """Takes a batch, a table, a DataFrame or a dict of arrays. `schema` only helps to read them."""
    if isinstance(data, pa.RecordBatch):
        return data
    if isinstance(data, Mapping):
        return _from_columns(data, schema)
    if _is_instance(data, "pandas", "DataFrame"):
        data = _from_pandas(data)
    elif not hasattr(data, "__arrow_c_stream__") or isinstance(data, pa.ChunkedArray):
        raise InvalidInputError(
            "expected a RecordBatch, a Table, a DataFrame or a dict of arrays by column name, "
            f"not {type(data).__name__}"
        )
    table = data if isinstance(data, pa.Table) else pa.table(data)
    arrays = [
        _to_array(name, column, None)
        for name, column in zip(table.column_names, table.columns, strict=True)
    ]
    return pa.RecordBatch.from_arrays(arrays, schema=table.schema)


def _batches_of(pieces: Iterable[Any], schema: pa.Schema | None) -> Iterator[pa.RecordBatch]:
    for piece in pieces:
        if isinstance(piece, pa.Table) and piece.num_rows > 0:
            yield from piece.to_batches()
        else:
            yield to_batch(piece, schema)


def to_stream(
    data: Any, schema: pa.Schema | None = None
) -> tuple[pa.Schema, Iterator[pa.RecordBatch]]:
    """Also takes any Arrow stream, an iterable of batches, and a list of rows as dicts.

    With `schema`, the engine casts each batch to it.
    """
    if _is_instance(data, "pandas", "DataFrame"):
        data = _from_pandas(data)
    elif hasattr(data, "scanner") and not hasattr(data, "__arrow_c_stream__"):
        data = data.scanner()
    if hasattr(data, "to_reader"):
        data = data.to_reader()
    elif hasattr(data, "__arrow_c_stream__") and not isinstance(data, pa.RecordBatchReader):
        data = pa.RecordBatchReader.from_stream(data)
    if isinstance(data, pa.RecordBatchReader):
        return schema or data.schema, iter(data)

    if isinstance(data, list) and data and isinstance(data[0], Mapping):
        names = dict.fromkeys(itertools.chain(schema.names if schema else [], *data))
        data = {name: [row.get(name) for row in data] for name in names}
    if isinstance(data, Mapping | str | bytes) or not isinstance(data, Iterable):
        data = [data]
    batches = _batches_of(data, schema)
    if schema is not None:
        return schema, batches
    first = next(batches, None)
    if first is None:
        raise InvalidInputError("there is no batch to take a schema from; give one")
    return first.schema, itertools.chain([first], batches)
