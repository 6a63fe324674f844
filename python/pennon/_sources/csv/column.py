"""One column: what its cells show of its type, and their values."""

import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from pennon._display.text import is_blob, type_text
from pennon._sources.csv import dates, numbers
from pennon._sources.csv.cells import Cell, Cells
from pennon._sources.source import BAD_VALUE, cast, first_fault
from pennon._values.arrays import to_array
from pennon.errors import InvalidInputError

# These are null only where they cannot be text: NA is also Namibia.
_MISSING = pa.array(["na", "n/a", "#n/a", "null", "none"])
_TRUE, _FALSE = ["true", "yes", "y", "t", "1"], ["false", "no", "n", "f", "0"]
_KINDS = {"number": numbers.ANY, "date": dates.ANY, "boolean": "true|false"}
_AS_TEXT = "types= can keep the column as a string"
_ANYTHING = "(?s:.*)"
# What to look for in each kind of column: a pattern that a cell has, and one that it lacks.
_TRAITS: dict[str, dict[str, tuple[str, str | None]]] = {
    "number": {
        "stray": (_ANYTHING, numbers.ANY),
        "code": (numbers.CODE, None),
        "long": (numbers.LONG, None),
        "point": (numbers.NUMBER["point"], numbers.NUMBER["comma"]),
        "comma": (numbers.NUMBER["comma"], numbers.NUMBER["point"]),
        "two ways": (numbers.TWO_WAYS, None),
        "fraction by point": (_ANYTHING, numbers.INTEGER["point"]),
        "fraction by comma": (_ANYTHING, numbers.INTEGER["comma"]),
    },
    "date": {
        "stray": (_ANYTHING, dates.ANY),
        "open order": (dates.OPEN_ORDER, None),
        "dmy": (dates.DAY_FIRST, None),
        "mdy": (dates.MONTH_FIRST, None),
        "timed": (dates.TIMED, None),
        "zoned": (dates.ZONED, None),
        "not zoned": (_ANYTHING, dates.ZONED),
        "nanoseconds": (dates.NANOSECONDS, None),
    },
    "boolean": {"stray": (_ANYTHING, _KINDS["boolean"])},
    "text": {},
}


@dataclass(frozen=True)
class Conventions:
    """How a source writes its values."""

    decimal: str
    date_order: str


def _matching(text: pa.Array, pattern: str) -> pa.Array:
    return pc.match_substring_regex(text, f"^(?:{pattern})$", ignore_case=True)


def _without(text: pa.Array, unwanted: pa.Array) -> pa.Array:
    return pc.if_else(unwanted, None, text) if unwanted.true_count else text


def _loses_digits(text: pa.Array) -> bool:
    doubtful = text.filter(_matching(text, numbers.DOUBTFUL))
    return not all(map(numbers.survives_as_float, doubtful.to_pylist()))


def _kind_of(kind: pa.DataType) -> str:
    if pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind):
        return "number"
    if pa.types.is_date(kind) or pa.types.is_timestamp(kind):
        return "date"
    return "boolean" if pa.types.is_boolean(kind) else "text"


class Column:
    """Call `survey` with all cells, then `settle`, then `convert`."""

    def __init__(
        self, name: str, known: pa.Field | None, nulls: Sequence[str], quoted: bool
    ) -> None:
        """`quoted` says that the file marks its cells as text, even if they look like numbers."""
        self.name = name
        self._quoted = quoted
        self._known = known
        self._nulls = pa.array(["", *nulls], pa.string())
        self._kind = None if known is None else _kind_of(known.type)
        self._found: dict[str, Cell] = {}

    def _present(self, cells: Cells, as_text: bool) -> pa.Array:
        text = cells.text if as_text else pc.utf8_trim_whitespace(cells.text)
        text = _without(text, pc.is_in(text, self._nulls))
        return text if as_text else _without(text, pc.is_in(pc.ascii_lower(text), _MISSING))

    def survey(self, cells: Cells) -> None:
        if self._kind == "text":
            return
        text = self._present(cells, as_text=False)
        if not (count := len(text) - text.null_count):
            return
        if self._kind is None:
            shares = ((kind, _matching(text, _KINDS[kind]).true_count / count) for kind in _KINDS)
            self._kind = next((kind for kind, share in shares if share >= 0.5), "text")
        if self._kind == "number":
            text = _without(text, _matching(text, numbers.PLAIN))
        distinct = text.unique().drop_null()
        for trait, (has, lacks) in _TRAITS[self._kind].items():
            if trait not in self._found:
                found = distinct if has == _ANYTHING else distinct.filter(_matching(distinct, has))
                found = found.filter(pc.invert(_matching(found, lacks))) if lacks else found
                if len(found):
                    self._found[trait] = cells.at(text.index(found[0]).as_py())
        is_number = self._kind == "number"
        if (
            self._known is None
            and is_number
            and (self._quoted or "code" in self._found or _loses_digits(distinct))
        ):
            self._kind, self._found = "text", {}

    def example(self, trait: str) -> Cell | None:
        """The first cell with one of the `_TRAITS`."""
        return self._found.get(trait)

    def refuse_strays(self) -> None:
        if self._known is None and (stray := self.example("stray")):
            raise stray.error(
                self.name,
                f"is not a {self._kind}, as others are; null= reads it as no value, and {_AS_TEXT}",
            )

    def settle(self, conventions: Conventions) -> pa.Field:
        found = self._found
        if self._known is not None:
            return self._known.with_name(self.name).with_nullable(True)
        if self._kind == "number":
            is_whole = f"fraction by {conventions.decimal}" not in found
            if is_whole or "long" not in found:
                return pa.field(self.name, pa.int64() if is_whole else pa.float64())
            self._kind = "text"
        if self._kind == "date" and "timed" in found:
            if "zoned" in found and "not zoned" in found:
                message = f"has no offset from UTC, as others have; {_AS_TEXT}"
                raise found["not zoned"].error(self.name, message)
            unit = "ns" if "nanoseconds" in found else "us"
            return pa.field(self.name, pa.timestamp(unit, "UTC" if "zoned" in found else None))
        others = {"date": pa.date32(), "boolean": pa.bool_()}
        return pa.field(self.name, others.get(self._kind or "text", pa.string()))

    def _values(self, text: pa.Array, field: pa.Field, conventions: Conventions) -> pa.Array:
        kind = field.type
        if self._kind == "number":
            if conventions.decimal == "point" and "stray" not in self._found:
                with suppress(InvalidInputError):
                    return cast(text, field)
            text = numbers.respelled(text, conventions.decimal, pa.types.is_integer(kind))
        elif self._kind == "date":
            with suppress(InvalidInputError):
                return cast(text, field)
            text = dates.respelled(text, conventions.date_order, pa.types.is_timestamp(kind))
        elif self._kind == "boolean":
            text = pc.ascii_lower(text)
            for words in (_TRUE, _FALSE):
                text = pc.if_else(pc.is_in(text, pa.array(words)), words[0], text)
        elif pa.types.is_nested(kind) and not is_blob(field):
            parsed = [each and json.loads(each) for each in text.to_pylist()]
            return cast(to_array(self.name, parsed, kind), field)
        return cast(text, field)

    def convert(self, cells: Cells, field: pa.Field, conventions: Conventions) -> pa.Array:
        text = self._present(cells, as_text=_kind_of(field.type) == "text")
        with suppress(*BAD_VALUE):
            return self._values(text, field, conventions)
        fault = first_fault(len(text), lambda count: self._values(text[:count], field, conventions))
        message = f"cannot be read as {type_text(field)}{self._advice(field)}"
        raise cells.at(fault).error(self.name, message)

    def _advice(self, field: pa.Field) -> str:
        if self._known is None:
            return f"; mend it, or {_AS_TEXT}"
        if self._kind == "date" and "zoned" in self._found and not getattr(field.type, "tz", None):
            return ", which has no zone, and so takes no offset from UTC"
        if getattr(field.type, "tz", None) and "not zoned" in self._found:
            return "; mend it, or if the zone skips or repeats that time, add its offset from UTC"
        return "; mend it, or read it as no value with null="
