"""Rows of a table on the terminal, or as JSON."""

import base64
import math
from dataclasses import fields
from itertools import accumulate

import pyarrow as pa
from rich.cells import cell_len

from pennon._display.text import cell_texts, temporal_text, unwrapped
from pennon._results import JobResult
from pennon.cli._output import console, grid, plain, show


def _to_json(value: pa.Scalar) -> object:
    """What JSON has no form for becomes text."""
    value = unwrapped(value)
    if not value.is_valid:
        return None
    if isinstance(value, pa.ListScalar):
        return [_to_json(item) for item in value.values]
    if isinstance(value, pa.StructScalar):
        return {field.name: _to_json(value[i]) for i, field in enumerate(value.type)}
    if pa.types.is_temporal(value.type):
        return temporal_text(value)
    # An older pyarrow gives float16 as NumPy's.
    item = float(value.as_py()) if pa.types.is_floating(value.type) else value.as_py()
    if isinstance(item, bytes):
        return base64.b64encode(item).decode()
    if pa.types.is_decimal(value.type) or (isinstance(item, float) and not math.isfinite(item)):
        return str(item)
    return item


def show_rows(rows: pa.Table, schema: pa.Schema) -> list[str]:
    """Returns the columns that had no room. `schema` tells a blob's descriptor from a struct."""
    fields = [
        schema.field(each.name) if each.name in schema.names else each for each in rows.schema
    ]
    texts = [list(cell_texts(column, field)) for column, field in zip(rows, fields, strict=True)]
    widths = (
        2 + max(map(cell_len, [field.name, *cells]))
        for field, cells in zip(fields, texts, strict=True)
    )
    room = console().width + 2
    fitting = max(1, sum(end <= room for end in accumulate(widths)))
    cells = [
        [
            plain(text, "" if value.is_valid else "dim")
            for text, value in zip(column, values, strict=True)
        ]
        for column, values in zip(texts[:fitting], rows, strict=False)
    ]
    numbers = [
        i
        for i, field in enumerate(fields)
        if pa.types.is_integer(field.type) or pa.types.is_floating(field.type)
    ]
    show(grid(rows.column_names[:fitting], zip(*cells, strict=True), right=numbers))
    return list(rows.column_names[fitting:])


def rows_as_json(rows: pa.Table) -> list[object]:
    return [_to_json(row) for row in rows.to_struct_array()] if len(rows) else []


def result_as_json(result: JobResult) -> dict[str, object]:
    values = {field.name: getattr(result, field.name) for field in fields(result)}
    return values | {"errors": rows_as_json(result.errors)}
