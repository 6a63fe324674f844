"""The index of a pandas DataFrame or Series, which Arrow has no place for."""

import sys
from collections.abc import Collection, Mapping
from typing import Any

import pyarrow as pa

from pennon._arrays import is_instance
from pennon.errors import InvalidInputError


def with_index_as_columns(frame: Any, only: Collection[str] | None = None) -> Any:
    """Makes a last column of each named level of the index, or of those in `only`."""
    pandas = sys.modules["pandas"]
    result = frame.copy(deep=False)
    result.index = pandas.RangeIndex(len(frame))
    for position, name in enumerate(frame.index.names):
        if name is None or (only is not None and (name not in only or name in frame.columns)):
            continue
        level = frame.index.get_level_values(position)
        if name not in result.columns:
            result[name] = level
        elif not level.equals(pandas.Index(result[name])):
            raise InvalidInputError(
                f"{name!r} names both the frame's index and a column with other values; "
                "rename one, or drop the index with reset_index(drop=True)"
            )
    return result


def _is_reordered(level: Any, batch: pa.RecordBatch) -> bool:
    """Whether it has the batch's row numbers, or the values of its column, in another order."""
    pandas = sys.modules["pandas"]
    if level.name in batch.schema.names and not pa.types.is_nested(batch[level.name].type):
        own = pandas.Index(batch[level.name].to_pandas())
        return not level.equals(own) and bool(level.isin(own).all() and own.isin(level).all())
    if not pandas.api.types.is_integer_dtype(level) or level.is_monotonic_increasing:
        return False
    return bool(level.sort_values().equals(pandas.RangeIndex(len(batch))))


def check_order(result: Any, batch: pa.RecordBatch) -> None:
    """Refuses a transform's frame, or a Series in its dict, whose index shows that rows moved."""
    parts = result.items() if isinstance(result, Mapping) else [(None, result)]
    for name, part in parts:
        if not (is_instance(part, "pandas", "DataFrame") or is_instance(part, "pandas", "Series")):
            continue
        levels = map(part.index.get_level_values, range(part.index.nlevels))
        if len(part) == len(batch) and any(_is_reordered(level, batch) for level in levels):
            what = "the transform's frame" if name is None else f"column {name!r}"
            raise InvalidInputError(
                f"the index of {what} shows that its rows are not in the batch's order; put them "
                "back, as sort_index() does, or if they are in order, use reset_index(drop=True)"
            )
