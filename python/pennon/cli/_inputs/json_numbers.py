"""Gives back the digits that Arrow's JSON reader loses.

Arrow reads a field as float64 once any of its numbers has a fraction or is too large for int64.
"""

from collections.abc import Callable
from decimal import Decimal
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from pennon._display.text import type_text

_Written = Callable[[], list[Any]]
# Each type holds every integer up to its limit.
_LIMITS = {pa.float16(): 2**11, pa.float32(): 2**24, pa.float64(): 2**53}
_TEXT = (pa.string(), pa.large_string(), pa.string_view())


class RoundedError(Exception):
    """An integer is bound for a float type that does not hold it."""


def _as_integer(text: str | None) -> str | None:
    """Spells `7.0` and `1e3` as integers. The engine refuses the text of any other number."""
    if text is None or not (number := Decimal(text)).is_finite():
        return text
    return str(int(number)) if number == number.to_integral_value() else text


def _refuse_rounding(values: pa.Array, written: _Written, kind: pa.DataType) -> None:
    if pc.greater_equal(pc.abs(values), float(_LIMITS[kind])).true_count:
        for text, stored in zip(written(), values.cast(kind).to_pylist(), strict=True):
            if text and text.lstrip("-").isdigit() and int(text) != stored:
                raise RoundedError(f"{text} would be rounded as {type_text(pa.field('', kind))}")


def exact(
    values: pa.Array, written: _Written, wanted: pa.DataType | None, may_round: bool
) -> pa.Array:
    """Turns the floats that are bound for integers, decimals or text into their text in the file.

    `written` gives the same values with numbers as text. It is slow, so it is called only at need.
    `wanted` is None for a new column. `may_round` lets an integer become the nearest float64.
    """
    kind = values.type
    if wanted is not None and pa.types.is_dictionary(wanted):
        wanted = wanted.value_type
    if pa.types.is_struct(kind) and kind.num_fields:
        is_known = wanted is not None and pa.types.is_struct(wanted)
        types = {each.name: each.type for each in wanted or ()} if is_known else {}

        def child(name: str) -> _Written:
            return lambda: [each.get(name) if each else None for each in written()]

        children = [
            exact(each, child(name), types.get(name), may_round)
            for name, each in zip(kind.names, values.flatten(), strict=True)
        ]
        return pa.StructArray.from_arrays(children, kind.names, mask=values.is_null())
    if pa.types.is_list(kind):
        items = exact(
            values.values,
            lambda: [item for each in written() for item in each or ()],
            getattr(wanted, "value_type", None),
            may_round,
        )
        if items.type == kind.value_type:
            return values
        return pa.ListArray.from_arrays(values.offsets, items, mask=values.is_null())
    if may_round and wanted == pa.float64() and kind in (pa.int64(), pa.float64()):
        return values.cast(wanted, safe=False)
    if kind != pa.float64():
        return values
    wanted = kind if wanted is None else wanted
    if pa.types.is_integer(wanted):
        return pa.array(map(_as_integer, written()), pa.string())
    if pa.types.is_decimal(wanted) or wanted in _TEXT:
        return pa.array(written(), pa.string())
    if wanted in _LIMITS:
        _refuse_rounding(values, written, wanted)
    return values
