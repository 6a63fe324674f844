"""From the forms in which people hold data to Arrow's record batches."""

import itertools
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import pyarrow as pa

from pennon._values.arrays import is_instance, refuse_polars_objects, to_array
from pennon._values.frames import check_index_fits, series_as_frame, with_index_as_columns
from pennon.errors import InvalidInputError


def _types_of(schema: pa.Schema | None) -> dict[str, pa.DataType]:
    """A field that only its metadata makes a blob gives no hint, since text is a URI there."""
    return {
        field.name: field.type
        for field in schema or []
        if b"lance-encoding:blob" not in (field.metadata or {})
    }


def _checked(data: Any) -> Any:
    """Makes a frame of a Series, and refuses the frames that Arrow would misread."""
    data = series_as_frame(data)
    if is_instance(data, "polars", "DataFrame") or is_instance(data, "polars", "LazyFrame"):
        for name, kind in data.collect_schema().items():
            refuse_polars_objects(name, kind)
    return data


def _from_columns(columns: Mapping[str, Any], schema: pa.Schema | None) -> pa.RecordBatch:
    hints = _types_of(schema)
    arrays = {}
    for name, values in columns.items():
        if not isinstance(name, str):
            raise InvalidInputError(f"a column's name must be a string, not {name!r}")
        arrays[name] = to_array(name, values, hints.get(name))
    for (name, array), (other, previous) in itertools.pairwise(reversed(arrays.items())):
        if len(array) != len(previous):
            raise InvalidInputError(
                f"column {name!r} has {len(array)} rows, but {other!r} has {len(previous)}"
            )
    return pa.record_batch(arrays)


def _from_pandas(frame: Any, schema: pa.Schema | None, target: pa.Schema | None) -> pa.Table:
    """With a `schema` that names columns, an index is kept only if it is one of them."""
    if target and not schema:
        check_index_fits(frame, target.names)
    hints = _types_of(schema or target)
    frame = with_index_as_columns(frame, schema.names if schema else None)
    objects = {
        i: to_array(name, column, hints.get(name))
        for i, (name, column) in enumerate(frame.items())
        if column.dtype == object
    }
    for i in objects:
        frame.isetitem(i, None)
    try:
        table = pa.Table.from_pandas(frame, preserve_index=False).replace_schema_metadata()
    except (pa.ArrowException, ValueError) as error:
        raise InvalidInputError("; ".join(map(str, error.args))) from error
    for i, values in objects.items():
        table = table.set_column(i, table.column_names[i], values)
    return table


def to_batch(
    data: Any, schema: pa.Schema | None = None, target: pa.Schema | None = None
) -> pa.RecordBatch:
    """Takes a batch, a table, a DataFrame or a dict of arrays. Schemas only help to read it."""
    data = _checked(data)
    if isinstance(data, pa.RecordBatch):
        return data
    if isinstance(data, Mapping):
        return _from_columns(data, schema or target)
    if is_instance(data, "pandas", "DataFrame"):
        data = _from_pandas(data, schema, target)
    elif not hasattr(data, "__arrow_c_stream__") or isinstance(data, pa.ChunkedArray):
        raise InvalidInputError(
            "expected a RecordBatch, a Table, a DataFrame or a dict of arrays by column name, "
            f"not {type(data).__name__}"
        )
    table = data if isinstance(data, pa.Table) else pa.table(data)
    arrays = [
        to_array(name, column)
        for name, column in zip(table.column_names, table.columns, strict=True)
    ]
    return pa.RecordBatch.from_arrays(arrays, schema=table.schema)


def _batches_of(
    pieces: Iterable[Any], schema: pa.Schema | None, target: pa.Schema | None
) -> Iterator[pa.RecordBatch]:
    for piece in pieces:
        if isinstance(piece, pa.Table) and piece.num_rows > 0:
            yield from piece.to_batches()
        else:
            yield to_batch(piece, schema, target)


def has_arrow_types(data: Any) -> bool:
    """Whether `data` is read in the same way whatever its columns are stored as."""
    is_pandas = is_instance(data, "pandas", "DataFrame") or is_instance(data, "pandas", "Series")
    return hasattr(data, "__arrow_c_stream__") and not is_pandas


def is_in_memory(data: Any) -> bool:
    """Whether all the rows exist at once. A generator may fill the same array for each batch."""
    whole = pa.Table | pa.RecordBatch | Mapping
    return isinstance(data, whole) or is_instance(data, "pandas", "DataFrame")


def to_stream(
    data: Any, schema: pa.Schema | None = None, target: pa.Schema | None = None
) -> tuple[pa.Schema, Iterator[pa.RecordBatch]]:
    """Also takes any Arrow stream, an iterable of batches, and a list of rows as dicts.

    With `schema`, the engine casts each batch to it. `target` is the schema of the table that
    the data is appended to.
    """
    data = _checked(data)
    if is_instance(data, "pandas", "DataFrame"):
        data = _from_pandas(data, schema, target)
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
    batches = _batches_of(data, schema, target)
    if schema is not None:
        return schema, batches
    first = next(batches, None)
    if first is None:
        raise InvalidInputError("there is no batch to take a schema from; give one")
    return first.schema, itertools.chain([first], batches)
