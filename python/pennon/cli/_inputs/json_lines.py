"""JSON Lines. A first pass finds the types, since any line may bring a new field."""

import json
from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import Any

import pyarrow as pa
from pyarrow import json as arrow_json

from pennon.cli._inputs.files import File, encoding_of
from pennon.cli._inputs.json_numbers import RoundedError, exact
from pennon.cli._inputs.options import Input
from pennon.cli._inputs.source import Source, Target, converted, unified
from pennon.cli._types import mapped
from pennon.cli._values import to_fields, to_names

_BLOCK = 8 << 20
_NUMBERS_AS_TEXT = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str)


def _as_written(kind: pa.DataType) -> pa.DataType:
    """Arrow takes some strings for times, and only in the blocks where all look like one."""
    return pa.string() if pa.types.is_timestamp(kind) else kind


def _find_bad_line(file: File, lines: list[str], first: int) -> None:
    for row, line in enumerate(lines, first):
        try:
            is_object = not line.strip() or isinstance(json.loads(line), dict)
        except ValueError:
            is_object = False
        if not is_object:
            raise file.error("JSON Lines needs one whole object on each line", row)


def _tables(
    file: File, encoding: str, schema: pa.Schema
) -> Iterator[tuple[pa.Table, list[str], int]]:
    """Each comes with its lines and the first one's number. Fields not in `schema` are inferred."""
    first = 1
    with file.text(encoding) as text:
        while lines := text.readlines(_BLOCK):
            if block := "".join(lines).strip().encode():
                try:
                    table = arrow_json.read_json(
                        pa.BufferReader(block),
                        arrow_json.ReadOptions(use_threads=False, block_size=len(block) + 1),
                        arrow_json.ParseOptions(explicit_schema=schema),
                    )
                except pa.ArrowInvalid as error:
                    _find_bad_line(file, lines, first)
                    message, _, row = str(error).partition(" in row ")
                    raise file.error(message, first + int(row) if row else None) from None
                yield table, lines, first
            first += len(lines)


def _exact_column(
    file: File, table: pa.Table, rows: Callable[[], list[Any]], field: pa.Field, is_typed: bool
) -> pa.Array:
    name = field.name
    try:
        values = table[name].combine_chunks()
        return exact(values, lambda: [row.get(name) for row in rows()], field.type, is_typed)
    except RoundedError as error:
        cure = (
            "write it as a string, or leave the column out with --columns"
            if pa.types.is_struct(field.type)
            else f"give a type that holds it, such as --type {name}=uint64 or {name}=list<uint64>, "
            "or float64 to allow that"
        )
        raise file.error(f"in column {name!r}, {error}; {cure}") from None


def _with_numbers_as_text(file: File, lines: list[str], first: int) -> list[Any]:
    try:
        return [_NUMBERS_AS_TEXT.decode(line.strip()) for line in lines if line.strip()]
    except ValueError:
        _find_bad_line(file, lines, first)
        raise


def read_json_lines(file: File, options: Input, target: Target) -> Source:
    """A column gets its type from `--type`, from the target, or else from its values."""
    encoding = encoding_of(file, options.encoding)
    typed = {field.name: field for field in to_fields(options.type)}
    known = target.fields | typed
    # Arrow reads a decimal exactly, whether it is written as a number or as a string.
    decimals = pa.schema(
        (name, each.type) for name, each in known.items() if pa.types.is_decimal(each.type)
    )
    schemas, count = [], 0
    for table, _, _ in _tables(file, encoding, decimals):
        present = [each for each in table.schema if each.name not in decimals.names]
        present += [each for each in decimals if table[each.name].null_count < table.num_rows]
        schemas.append(mapped(pa.schema(present), _as_written))
        count += table.num_rows
    if not count:
        raise file.error("it is empty")
    found = unified(schemas, f"the lines of {file.name}")
    used = {*target.keys, *(to_names(options.columns) or found.names)}
    schema = pa.schema(
        known.get(each.name, each).with_name(each.name) if each.name in used else each
        for each in found
    )

    def batches() -> Iterator[pa.RecordBatch]:
        done = 0
        for read, lines, first in _tables(file, encoding, found):
            table = read
            rows = cache(partial(_with_numbers_as_text, file, lines, first))
            for i, name in enumerate(table.schema.names):
                if name in used:
                    values = _exact_column(file, table, rows, schema.field(name), name in typed)
                    table = table.set_column(i, name, values)
            for batch in table.to_batches():
                yield converted(batch, schema, done)
                done += batch.num_rows

    return Source(schema, batches(), count)
