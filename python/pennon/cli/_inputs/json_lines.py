"""JSON Lines. A first pass finds the types, since any line may bring a new field."""

import json
import re
from collections.abc import Iterator, Mapping

import pyarrow as pa
from pyarrow import json as arrow_json

from pennon.cli._inputs.files import File, encoding_of
from pennon.cli._inputs.source import Source, unified
from pennon.cli._types import mapped

_BLOCK = 8 << 20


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


def _refuse_rounding(file: File, block: bytes, table: pa.Table, schema: pa.Schema) -> None:
    for field in table.schema:
        if field.type == pa.float64() and field.name not in schema.names:
            name = re.escape(json.dumps(field.name, ensure_ascii=False).encode())
            if found := re.search(name + rb"\s*:\s*(-?\d{17,})\s*[,}]", block):
                raise file.error(
                    f"{found[1].decode()} would be rounded; give --type {field.name}=uint64, "
                    f"or --type {field.name}=float64 to allow that"
                )


def _tables(file: File, encoding: str, schema: pa.Schema) -> Iterator[pa.Table]:
    """Fields that `schema` lacks are inferred."""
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
                _refuse_rounding(file, block, table, schema)
                yield table
            first += len(lines)


def read_json_lines(file: File, given: str | None, known: Mapping[str, pa.Field]) -> Source:
    encoding = encoding_of(file, given)
    # Arrow would infer a double for a long number, so these are read as they are asked for.
    wide = pa.schema(
        (name, each.type)
        for name, each in known.items()
        if each.type in ("uint64", "double") or pa.types.is_decimal(each.type)
    )
    schemas, rows = [], 0
    for table in _tables(file, encoding, wide):
        present = [each for each in table.schema if each.name not in wide.names]
        present += [each for each in wide if table[each.name].null_count < table.num_rows]
        schemas.append(mapped(pa.schema(present), _as_written))
        rows += table.num_rows
    if not rows:
        raise file.error("it is empty")
    schema = unified(schemas, f"the lines of {file.name}")
    batches = (batch for each in _tables(file, encoding, schema) for batch in each.to_batches())
    return Source(schema, batches, rows)
