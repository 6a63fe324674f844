"""Refuses pandas data that is matched to rows by position, unless its index shows their order."""

from collections.abc import Iterator, Mapping
from importlib.util import find_spec
from typing import Any, TypeAlias

import pyarrow as pa

from pennon._values.arrays import is_instance
from pennon.errors import InvalidInputError

Rows: TypeAlias = pa.RecordBatch | pa.Table


def _labelled_parts(data: Any) -> Iterator[tuple[str, Any]]:
    """The frames and Series in `data`. Arrow data that was made from a frame keeps its index."""
    for name, part in data.items() if isinstance(data, Mapping) else [(None, data)]:
        what = "the frame" if name is None else f"column {name!r}"
        if is_instance(part, "pandas", "DataFrame") or is_instance(part, "pandas", "Series"):
            yield what, part
        elif isinstance(part, Rows) and part.schema.pandas_metadata and find_spec("pandas"):
            levels = part.schema.pandas_metadata.get("index_columns", [])
            frame = part.select([each for each in part.schema.names if each in levels]).to_pandas()
            yield what, part.to_pandas() if frame.index.has_duplicates else frame


def _is_row_numbers(index: Any) -> bool:
    return index.names == [None] and index.dtype.kind in "iu" and not index.hasnans


def _is_fresh(index: Any) -> bool:
    """Whether it counts from 0, as in a new frame, and perhaps again, as in concatenated ones."""
    if not _is_row_numbers(index):
        return False
    numbers = index.to_numpy()
    follows = (numbers[1:] == 0) | (numbers[1:] == numbers[:-1] + 1)
    return bool((numbers[:1] == 0).all() and follows.all())


def _follows_rows(level: Any, rows: Rows) -> bool:
    """Whether one level of an index has the numbers of `rows`, or a column of theirs, in order."""
    import pandas

    numbers = pandas.RangeIndex(len(rows))
    if level.name in rows.schema.names:
        columns = [rows[level.name]]
    elif level.dtype.kind in "iu" and level.sort_values().equals(numbers):
        # A sort also leaves such numbers, so a column that has them too proves nothing.
        return level.name is None and level.equals(numbers)
    else:
        columns = rows.columns
    flat = (each for each in columns if not pa.types.is_nested(each.type))
    return any(level.equals(pandas.Index(each.to_pandas())) for each in flat)


def _is_in_order(part: Any, rows: Rows) -> bool:
    import numpy

    index = part.index
    if len(index) < 2 or _is_fresh(index):
        return True
    if not all(_follows_rows(index.get_level_values(i), rows) for i in range(index.nlevels)):
        return False
    if index.is_unique:
        return True
    # Rows with one label may have changed places, which is harmless only if they are equal.
    labels, _ = index.factorize(use_na_sentinel=False)
    return bool(part.iloc[numpy.unique(labels, return_index=True)[1][labels]].equals(part))


def _refusal(what: str, whose: str) -> InvalidInputError:
    return InvalidInputError(
        f"the index of {what} does not show that its rows are in the {whose}'s order. If they are, "
        "as after lookup.loc[keys], use reset_index(drop=True). If they were sorted or grouped, "
        f"put them back: sort_index() does so only while the index holds the {whose}'s row numbers"
    )


def check_result_order(result: Any, batch: pa.RecordBatch) -> None:
    """For what a transform made of `batch`. A wrong row count is left to the engine."""
    for what, part in _labelled_parts(result):
        if len(part) == len(batch) and not _is_in_order(part, batch):
            raise _refusal(what, "batch")


def _checked_pieces(pieces: Any) -> Iterator[Any]:
    """Row numbers must rise through all pieces, or else count from 0 as new frames do."""
    seen: dict[str, tuple[int, bool, bool]] = {}
    for piece in pieces:
        for what, part in _labelled_parts(piece):
            if len(index := part.index) == 0:
                continue
            if not _is_row_numbers(index):
                raise _refusal(what, "table")
            last, rising, fresh = seen.get(what, (-1, True, True))
            rising &= index[0] > last and index.is_monotonic_increasing and index.is_unique
            fresh &= _is_fresh(index)
            if not (rising or fresh):
                raise _refusal(what, "table")
            seen[what] = index[-1], rising, fresh
        yield piece


def in_table_order(data: Any, table: Any) -> Any:
    """`data` for new columns of the `Dataset`, without an index that only repeats its columns."""
    if isinstance(data, list | tuple):
        return list(_checked_pieces(data))
    if isinstance(data, Iterator) and not hasattr(data, "__arrow_c_stream__"):
        return _checked_pieces(data)
    for what, part in _labelled_parts(data):
        index = part.index
        if _is_row_numbers(index) and index.is_monotonic_increasing and index.is_unique:
            continue  # A filter leaves gaps, and the table may have been written from its result.
        keys = [name for name in index.names if name in table.schema.names]
        if not (_is_in_order(part, table.to_table(keys)) if keys else _is_fresh(index)):
            raise _refusal(what, "table")
        if part is data:
            return data.reset_index(drop=True)
    return data
