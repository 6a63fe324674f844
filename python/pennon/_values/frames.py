"""The index of a pandas DataFrame or Series, which Arrow has no place for."""

import sys
from collections.abc import Collection
from typing import Any

from pennon._values.arrays import is_instance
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


def series_as_frame(data: Any) -> Any:
    """A Series of pandas or Polars is one column, under its name. Other data stays as it is."""
    if not (is_instance(data, "pandas", "Series") or is_instance(data, "polars", "Series")):
        return data
    if not (isinstance(data.name, str) and data.name):
        raise InvalidInputError("a Series needs its column's name; give it one with rename('name')")
    return data.to_frame()


def check_index_fits(frame: Any, columns: Collection[str]) -> None:
    """Refuses to append a named level of the index to a table whose `columns` lack it."""
    for name in frame.index.names:
        if name is not None and name not in columns and name not in frame.columns:
            raise InvalidInputError(
                f"the table has no column {name!r} for the frame's index of that name; "
                "add the column first, or leave the index out with reset_index(drop=True)"
            )
