"""`head` and `versions`."""

import base64
import math
from itertools import accumulate
from typing import Annotated

import pyarrow as pa
from rich.cells import cell_len
from typer import Option

from pennon._display.text import cell_texts, counted, temporal_text, unwrapped
from pennon.cli._options import Columns, Filter, Json, Table, Version
from pennon.cli._output import console, grid, plain, show, show_json, tell
from pennon.cli._values import to_names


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
    item = value.as_py()
    if isinstance(item, bytes):
        return base64.b64encode(item).decode()
    if pa.types.is_decimal(value.type) or (isinstance(item, float) and not math.isfinite(item)):
        return str(item)
    return item


def _show_rows(rows: pa.Table, schema: pa.Schema) -> None:
    # The table's own field tells a blob's descriptor from a struct.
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
    if hidden := rows.column_names[fitting:]:
        more = counted(len(hidden), "more column")
        tell("note", f"no room for {more}, which --columns can show: {', '.join(hidden)}")


def head(
    table: Table,
    rows: Annotated[int, Option("--rows", "-n", min=0, help="How many.")] = 10,
    columns: Columns = None,
    filter: Filter = None,
    version: Version = None,
    as_json: Json = False,
) -> None:
    """Show the first rows.

    Long values are cut, except with --json. A blob's bytes are not read.

    Examples:
      pennon head events.lance
      pennon head events.lance -n 3 --columns id,arr_delay --filter "month = 7" --json
    """
    dataset = table.open(version)
    first = dataset.head(rows, columns=to_names(columns), filter=filter)
    if as_json:
        show_json([_to_json(row) for row in first.to_struct_array()])
    else:
        _show_rows(first, dataset.schema)


def versions(table: Table, as_json: Json = False) -> None:
    """List the versions that cleanup has left, with their tags.

    Examples:
      pennon versions events.lance
    """
    dataset = table.open()
    tags: dict[int, list[str]] = {}
    for name, tag in sorted(dataset.tags.list().items()):
        if tag["branch"] is None:
            tags.setdefault(tag["version"], []).append(name)
    listed = [each | {"tags": tags.get(each["version"], [])} for each in dataset.versions()]
    if as_json:
        return show_json(listed)
    rows = (
        [str(each["version"]), f"{each['timestamp']:%Y-%m-%d %H:%M:%S}", ", ".join(each["tags"])]
        for each in listed
    )
    show(grid(["Version", "Committed", "Tags"], rows, right=[0]))
