"""JSON Lines. A first pass finds the types, since any line may bring a new field."""

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property, partial
from itertools import chain
from typing import Any

import pyarrow as pa

from pennon._display.text import type_text
from pennon._sources.options import Files
from pennon._sources.source import BAD_VALUE, Part, Target, cast, first_fault, require, unified
from pennon._sources.source_file import SourceFile
from pennon._values.arrays import is_text, parts_of, to_array
from pennon._values.types import mapped

_BLOCK = 4 << 20
_CURE = "; types= can give it one, and columns= can leave it out"
# Arrow would unify uint64 with int64 as int64, so the first pass holds it as this type.
_UNSIGNED = pa.decimal128(20, 0)


class _Number(str):
    """A number as the file spells it."""


_AS_SPELLED = json.JSONDecoder(parse_float=_Number, parse_int=_Number)


def _needs_digits(kind: pa.DataType) -> bool:
    return bool(pa.types.is_integer(kind) or pa.types.is_decimal(kind) or is_text(kind))


def _fitted(value: Any, kind: pa.DataType, may_round: bool) -> Any:
    """Gives each number in the form from which the engine converts it to its type exactly."""
    if isinstance(value, list):
        return [_fitted(each, getattr(kind, "value_type", kind), may_round) for each in value]
    if isinstance(value, dict):
        types = {each.name: each.type for each in kind} if pa.types.is_struct(kind) else {}
        other = getattr(kind, "item_type", pa.null())
        return {k: _fitted(each, types.get(k, other), may_round) for k, each in value.items()}
    kind = kind.value_type if pa.types.is_dictionary(kind) else kind
    if isinstance(value, float) and _needs_digits(kind):
        raise ValueError(f"{value} has no digits; write null for a missing value")
    if not isinstance(value, _Number):
        return value
    if pa.types.is_integer(kind) and (number := Decimal(value)).adjusted() < 20:
        return str(int(number) if number == int(number) else value)
    if _needs_digits(kind):
        return str(value)
    return float(value) if may_round and pa.types.is_floating(kind) else json.loads(value)


def _has_boolean_as_float(values: list[Any], kind: pa.DataType) -> bool:
    if pa.types.is_list(kind):
        return _has_boolean_as_float([*chain.from_iterable(filter(None, values))], kind.value_type)
    if pa.types.is_struct(kind):
        return any(
            _has_boolean_as_float([v.get(f.name) for v in values if v], f.type) for f in kind
        )
    return kind == pa.float64() and bool in set(map(type, values))


def _inferred(name: str, values: list[Any]) -> pa.Array:
    array = to_array(name, values)
    if _has_boolean_as_float(values, array.type):
        raise ValueError("it has both numbers and booleans")
    return array


@dataclass
class _Block:
    """Some lines that are not empty, by their numbers."""

    file: SourceFile
    lines: dict[int, str]

    @cached_property
    def rows(self) -> list[dict[str, Any]]:
        rows = []
        for number, line in self.lines.items():
            try:
                rows.append(json.loads(line))
            except (ValueError, RecursionError):
                rows.append(None)
            if not isinstance(rows[-1], dict):
                raise self.file.error("JSON Lines needs one whole object on each line", number)
        return rows

    @cached_property
    def spelled_rows(self) -> list[dict[str, Any]]:
        return [_AS_SPELLED.decode(line) for line in self.lines.values()]

    def names(self, target: Target) -> list[str]:
        names = dict.fromkeys(chain.from_iterable(self.rows))
        return [name for name in names if name in (target.chosen or names)]

    def _converted(
        self, convert: Callable[[int], pa.Array], fault: str, cure: str = ""
    ) -> pa.Array:
        try:
            return convert(len(self.lines))
        except BAD_VALUE as error:
            number = list(self.lines)[first_fault(len(self.lines), convert)]
            cause = str(error.__cause__ or error).rsplit(" (row ", 1)[0]
            raise self.file.error(f"{fault}: {cause}{cure}", number) from None

    def inferred(self, name: str) -> pa.Array:
        values = [row.get(name) for row in self.rows]
        fault = f"no one type holds all values of column {name!r}"
        return self._converted(lambda count: _inferred(name, values[:count]), fault, _CURE)

    def typed(self, field: pa.Field, may_round: bool) -> pa.Array:
        name, kind = field.name, field.type
        with suppress(*BAD_VALUE):
            values = to_array(name, [row.get(name) for row in self.rows], kind)
            has_floats = any(map(pa.types.is_floating, parts_of(values.type)))
            if not (has_floats and any(map(_needs_digits, parts_of(kind)))):
                return cast(values, field)

        def exactly(count: int) -> pa.Array:
            fitted = [_fitted(row.get(name), kind, may_round) for row in self.spelled_rows[:count]]
            return cast(to_array(name, fitted, kind), field)

        return self._converted(exactly, f"column {name!r} cannot be read as {type_text(field)}")


def _blocks(file: SourceFile, encoding: str) -> Iterator[_Block]:
    first = 1
    with file.text(encoding) as text:
        while lines := text.readlines(_BLOCK):
            yield _Block(file, {i: line for i, line in enumerate(lines, first) if line.strip()})
            first += len(lines)


def _batches(file: SourceFile, encoding: str, target: Target) -> Iterator[pa.RecordBatch]:
    for block in _blocks(file, encoding):
        columns = {
            name: block.typed(target.fields[name], name in target.typed)
            if name in target.fields
            else block.inferred(name)
            for name in block.names(target)
        }
        yield pa.record_batch(columns or {"": pa.nulls(len(block.lines))})


def _replacing(schema: pa.Schema, old: pa.DataType, new: pa.DataType) -> pa.Schema:
    return mapped(schema, lambda kind: new if kind == old else kind)


def read_json_lines(found: Sequence[SourceFile], files: Files, target: Target) -> list[Part]:
    """A column gets its type from the target, or else from its values in all files."""
    readers, new = [], [pa.schema([])]
    names: dict[str, None] = {}
    seen: dict[str, None] = {}
    for file in found:
        encoding, rows = files.encoding or file.encoding(), 0
        for block in _blocks(file, encoding):
            names |= dict.fromkeys(present := block.names(target))
            seen |= dict.fromkeys(block.rows[0] if block.rows else ())
            types = {n: block.inferred(n).type for n in present if n not in target.fields}
            new.append(_replacing(pa.schema(types), pa.uint64(), _UNSIGNED))
            rows += len(block.lines)
        readers.append((file, partial(_batches, file, encoding, target), rows))
    if not any(rows for _, _, rows in readers):
        raise found[0].error("it is empty")
    require(target.chosen or [], [*(seen | names), *found[0].partition], found[0].name)
    inferred = _replacing(unified(new, f"the lines of {found[0].name}"), _UNSIGNED, pa.uint64())
    fields = {**target.fields, **{each.name: each for each in inferred}}
    schema = pa.schema(fields[name].with_name(name).with_nullable(True) for name in names)
    return [Part(file, schema, read, rows) for file, read, rows in readers]
