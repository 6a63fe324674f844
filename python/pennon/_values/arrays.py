"""One column of Python, NumPy or PyTorch values as an Arrow array with the same values.

The engine then converts the array to its column's type. Arrow is never told that type, since it
would cut numbers to fit. Where its own choice of a type would change a value, this module chooses.
"""

import bisect
import datetime
import importlib
import itertools
import os
import sys
from collections.abc import Iterator, Mapping, Set
from contextlib import suppress
from numbers import Number
from operator import index
from typing import Any

import pyarrow as pa

from pennon._values.blobs import blob_array, is_blob_value
from pennon.errors import InvalidInputError

_FAULTS = (pa.ArrowException, TypeError, ValueError, OverflowError)


class _RowFault(ValueError):
    pass


def is_about_a_row(error: InvalidInputError) -> bool:
    """Whether `to_array` raised it for some row's value, and not for the form of the column."""
    return isinstance(error.__cause__, _RowFault)


def _if_imported(name: str) -> Any:
    """The module or `None`. It waits for an import on another thread, such as Arrow's of pandas."""
    return sys.modules.get(name) and importlib.import_module(name)


def is_instance(value: object, module: str, name: str) -> bool:
    """Needs no import: whoever has such a value has imported its module."""
    return isinstance(value, getattr(_if_imported(module), name, ()))


def _one_of_each_class(values: Any) -> list[Any]:
    classes = dict(zip(map(type, values), values, strict=True))
    return [each for each in classes.values() if each is not None]


def is_text(kind: pa.DataType) -> bool:
    return kind in (pa.string(), pa.large_string(), pa.string_view())


def _is_bytes(kind: pa.DataType) -> bool:
    plain = kind in (pa.binary(), pa.large_binary(), pa.binary_view())
    return plain or pa.types.is_fixed_size_binary(kind)


def _holds_blobs(values: list[Any], hint: pa.DataType | None) -> bool:
    """Whether some are `Blob`s or paths, or URIs beside bytes, which Arrow would take for more."""
    samples = _one_of_each_class(values)
    if any(is_blob_value(each) or isinstance(each, os.PathLike) for each in samples):
        return True
    if hint and (is_text(hint) or _is_bytes(hint)):
        return False
    has_bytes = any(isinstance(each, bytes | bytearray | memoryview) for each in samples)
    return has_bytes and any(isinstance(each, str) for each in samples)


def parts_of(kind: pa.DataType) -> Iterator[pa.DataType]:
    yield kind
    if pa.types.is_dictionary(kind):
        yield kind.value_type
    for i in range(kind.num_fields):
        yield from parts_of(kind.field(i).type)


def _kind_of_time(value: Any) -> object:
    """Values of different kinds have no common Arrow type that keeps them all."""
    if isinstance(value, datetime.datetime):
        return datetime.datetime, value.tzinfo is None
    if isinstance(value, datetime.time) and value.tzinfo is not None:
        raise ValueError(f"a time of day cannot keep the zone of {value}")
    return datetime.timedelta if isinstance(value, datetime.timedelta) else type(value)


def _in_several_zones(times: list[Any]) -> bool:
    """Whether the first one's zone would show another clock for any of them."""
    zone = times[0].tzinfo
    others = (each for each in times if each.tzinfo is not zone)
    return any(each.utcoffset() != each.astimezone(zone).utcoffset() for each in others)


def _own_date(time: Any) -> Any:
    if time.time() != datetime.time() or getattr(time, "nanosecond", 0):
        raise ValueError(f"{time} is not a date, since it has a time of day")
    return time.date()


def _times(values: list[Any], inferred: pa.Array, hint: pa.DataType | None) -> pa.Array:
    """Arrow reads all values as it does the first, and drops the nanoseconds that pandas adds."""
    given = [each for each in values if each is not None]
    kinds = {_kind_of_time(each): each for each in given}
    if len(kinds) > 1:
        first, second, *_ = kinds.values()
        raise ValueError(f"{second!r} is not the same kind of time as {first!r}")
    if getattr(inferred.type, "tz", None) and _in_several_zones(given):
        if hint and pa.types.is_date(hint):
            return pa.array([each and _own_date(each) for each in values])
        if hint and not getattr(hint, "tz", None):
            raise ValueError(
                f"times in several zones cannot be stored as {hint}; convert them to one"
            )
        # The zone must not be UTC, or a column without a zone would take the others too.
        inferred = inferred.cast(pa.array([next(v for v in given if v.utcoffset())]).type)
    if pa.types.is_timestamp(inferred.type) and any(getattr(v, "nanosecond", 0) for v in given):
        return pa.array(values, pa.timestamp("ns", inferred.type.tz))
    if pa.types.is_duration(inferred.type) and any(getattr(v, "nanoseconds", 0) for v in given):
        return pa.array(values, pa.duration("ns"))
    return inferred


def _scalars(values: list[Any], hint: pa.DataType | None) -> pa.Array:
    if hint and any(map(is_text, parts_of(hint))):
        samples = _one_of_each_class(values)
        numbers = [each for each in samples if isinstance(each, Number)]
        if numbers and len({pa.infer_type([each]).id for each in samples}) > 1:
            # Arrow would give them one type, and so write 1 and True as '1.0'.
            kinds = " and ".join(type(each).__name__ for each in samples)
            raise ValueError(f"a mix of {kinds} cannot be stored as text; use str() on each")
    if any(_in_plain_units(each) is not each for each in values if hasattr(each, "dtype")):
        values = list(map(_in_plain_units, values))
    try:
        array = pa.array(values)
    except OverflowError:  # Such as a hash, which only an unsigned type holds.
        return pa.array([value and index(value) for value in values], pa.uint64())
    return _times(values, array, hint) if pa.types.is_temporal(array.type) else array


def _without_missing(values: list[Any], from_pandas: bool) -> list[Any]:
    """Puts None for pandas' NA and NaT, and for its NaN where that stands among other things."""
    pandas = _if_imported("pandas")
    if pandas is None:
        return values
    values = [None if each is pandas.NA or each is pandas.NaT else each for each in values]
    if from_pandas and not all(map(pandas.api.types.is_number, _one_of_each_class(values))):
        return [None if isinstance(each, float) and each != each else each for each in values]
    return values


def _is_list(value: object) -> bool:
    return isinstance(value, list | tuple) or is_instance(value, "numpy", "ndarray")


def _in_plain_units(times: Any) -> Any:
    """Arrow would read a NumPy unit such as 10 s as 1 s. Other values stay as they are."""
    if not (is_instance(times, "numpy", "ndarray") or is_instance(times, "numpy", "generic")):
        return times
    if times.dtype.kind not in "mM":
        return times
    unit, step = sys.modules["numpy"].datetime_data(times.dtype)
    if step == 1:
        return times
    plain = times.astype(f"{times.dtype.kind}8[{unit}]")
    if (plain.astype(times.dtype).view("i8") != times.view("i8")).any():
        raise ValueError(f"a value of {times.dtype} is out of range")
    return plain


def _items_of(items: Any) -> Any:
    """The items of a list, with None for those that NumPy masks."""
    if is_instance(items, "numpy", "matrix"):  # Each of its rows is a matrix again.
        return items.A
    if not is_instance(items, "numpy.ma", "MaskedArray") or items.ndim != 1:
        return items
    mask = sys.modules["numpy.ma"].getmaskarray(items)
    return [None if hidden else each for each, hidden in zip(items.data, mask, strict=True)]


def _holds_masks(values: list[Any], kind: pa.DataType) -> bool:
    """Whether a masked array is among the lists, at any depth, of `values`, which have `kind`."""
    if "numpy.ma" not in sys.modules or not kind.num_fields:
        return False
    present = [each for each in values if each is not None]
    if pa.types.is_struct(kind):
        rows = [each for each in present if isinstance(each, dict)]
        return any(_holds_masks([row.get(f.name) for row in rows], f.type) for f in kind)
    if any(is_instance(each, "numpy.ma", "MaskedArray") for each in _one_of_each_class(present)):
        return True
    item = kind.field(0).type
    return item.num_fields > 0 and _holds_masks(
        list(itertools.chain.from_iterable(filter(_is_list, present))), item
    )


def _is_faithful(array: pa.Array, values: list[Any], hint: pa.DataType | None) -> bool:
    """Whether Arrow's own reading of `values` is sure to have changed none."""
    parts = list(parts_of(array.type))
    if any(map(pa.types.is_temporal, parts)) or _holds_masks(values, array.type):
        return False
    has_fractions = any(pa.types.is_floating(each) or pa.types.is_decimal(each) for each in parts)
    return not (has_fractions and hint and any(map(is_text, parts_of(hint))))


def _offsets(lists: list[Any]) -> pa.Array:
    lengths = (0 if each is None else len(each) for each in lists)
    return pa.array(itertools.accumulate(lengths, initial=0), pa.int32())


def _by_parts(values: list[Any], hint: pa.DataType | None, from_pandas: bool) -> pa.Array:
    """Takes lists, structs and maps apart, so that their items are read like a column."""
    values = _without_missing(values, from_pandas)
    present = [each for each in values if each is not None]
    nulls = pa.array([each is None for each in values], pa.bool_())
    if not present:
        return pa.nulls(len(values))
    if hint and pa.types.is_map(hint):
        pairs = [
            pair for each in present for pair in (each.items() if isinstance(each, dict) else each)
        ]
        keys = _objects([key for key, _ in pairs], hint.key_type, from_pandas)
        items = _objects([item for _, item in pairs], hint.item_type, from_pandas)
        if keys.null_count:
            raise ValueError("a map cannot have a null key")
        keys = keys if pairs else pa.array([], hint.key_type)
        return pa.MapArray.from_arrays(_offsets(values), keys, items, mask=nulls)
    if all(map(_is_list, present)):
        flat = list(itertools.chain.from_iterable(map(_items_of, present)))
        items = _objects(flat, getattr(hint, "value_type", None), from_pandas)
        return pa.ListArray.from_arrays(_offsets(values), items, mask=nulls)
    if all(isinstance(each, dict) for each in present):
        hints = {f.name: f.type for f in hint} if hint and pa.types.is_struct(hint) else {}
        names = list(dict.fromkeys(itertools.chain(*present, hints)))
        fields = [
            _objects(
                [row.get(name) if row else None for row in values], hints.get(name), from_pandas
            )
            for name in names
        ]
        return pa.StructArray.from_arrays(fields, names, mask=nulls)
    return _scalars(values, hint)


def _objects(values: list[Any], hint: pa.DataType | None, from_pandas: bool) -> pa.Array:
    """`hint` tells which dicts are maps, and which mixes of values would change."""
    if not (hint and any(map(pa.types.is_map, parts_of(hint)))):
        with suppress(*_FAULTS):
            array = pa.array(values)
            if _is_faithful(array, values, hint):
                return array
    return _by_parts(values, hint, from_pandas)


def _column(values: list[Any], hint: pa.DataType | None, from_pandas: bool) -> pa.Array:
    """Says which row is the first that cannot join those before it."""

    def fault(count: int) -> Exception | None:
        try:
            _objects(values[:count], hint, from_pandas)
        except _FAULTS as error:
            return error
        return None

    if _holds_blobs(values, hint):
        return blob_array(values)
    with suppress(*_FAULTS):
        return _objects(values, hint, from_pandas)
    row = bisect.bisect(range(len(values)), False, key=lambda row: fault(row + 1) is not None)
    raise _RowFault(f"{fault(row + 1)} (row {row} of its batch)")


def _read(values: Any, hint: pa.DataType | None) -> pa.Array | pa.ChunkedArray:
    if is_instance(values, "torch", "Tensor"):
        values = values.numpy(force=True)
    if isinstance(values, str | bytes):
        raise TypeError("one value is given where one for each row is needed")
    if isinstance(values, Mapping | Set):
        raise TypeError(f"a {type(values).__name__} is given where a list of values is needed")
    if is_instance(values, "numpy", "ndarray"):
        if is_instance(values, "numpy", "matrix"):  # It stays 2-D when it is flattened.
            values = values.A
        if values.ndim > 1:
            array = _read(values.reshape(-1), None)
            for size in reversed(values.shape[1:]):
                array = pa.FixedSizeListArray.from_arrays(array, size)
            return array
        if values.dtype.kind in "SU":  # Arrow would end each value at its first zero byte.
            return pa.array(
                values.tolist(), pa.binary() if values.dtype.kind == "S" else pa.string()
            )
        values = _in_plain_units(values)
        if values.dtype.kind == "O":
            values = values.tolist()
    elif str(getattr(values, "dtype", "")) == "object" and hasattr(values, "isna"):
        # In pandas, a NaN in place of a whole value means none. Inside a vector it is a number.
        missing = values.isna().tolist()
        given = [None if gap else each for each, gap in zip(values.tolist(), missing, strict=True)]
        return _column(given, hint, True)
    if isinstance(values, list):
        return _column(values, hint, False)
    if any(hasattr(values, name) for name in ("dtype", "__arrow_array__", "__arrow_c_array__")):
        return pa.array(values)
    return _column(list(values), hint, False)


def refuse_polars_objects(name: str, kind: Any) -> None:
    """Polars hands Arrow the addresses of Python objects in place of their values."""
    if kind == sys.modules["polars"].Object:
        raise InvalidInputError(
            f"column {name!r} has Polars' type Object, which holds no Arrow values; "
            "convert it to another type, or give its to_list()"
        )


def to_array(name: str, values: Any, hint: pa.DataType | None = None) -> pa.Array:
    """`hint` is the column's type, if that is known."""
    if is_instance(values, "polars", "Series"):
        refuse_polars_objects(name, values.dtype)
    if not isinstance(values, pa.Array | pa.ChunkedArray):
        try:
            values = _read(values, hint)
        except _FAULTS as error:
            raise InvalidInputError(f"column {name!r}: {error}") from error
    if isinstance(values, pa.ChunkedArray):
        return values.chunk(0) if values.num_chunks == 1 else values.combine_chunks()
    return values
