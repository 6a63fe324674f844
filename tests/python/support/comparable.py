"""Arrow values in a form in which those that mean the same are equal, and no others."""

import numpy as np
import pyarrow as pa


def is_list(kind):
    return kind.num_fields == 1 and not pa.types.is_struct(kind)


def spans_of(lists):
    """The items that the lists span, and where each list starts among them; then the end."""
    if pa.types.is_fixed_size_list(lists.type):
        offsets = (lists.offset + np.arange(len(lists) + 1)) * lists.type.list_size
    else:
        offsets = lists.offsets.to_numpy().astype(np.int64)
    return lists.values[offsets[0] : offsets[-1]], offsets - offsets[0]


def items_of(lists):
    return spans_of(lists)[0]


def comparable(values):
    """An array without dictionaries, extensions or constraints. Floats become their bits."""
    if isinstance(values, pa.ChunkedArray):
        chunks = values.chunks or [pa.nulls(0, values.type)]
        return pa.concat_arrays([comparable(chunk) for chunk in chunks])
    kind = values.type
    if isinstance(kind, pa.BaseExtensionType):
        return comparable(values.storage)
    if pa.types.is_dictionary(kind):
        return comparable(values.dictionary_decode())
    if pa.types.is_null(kind):
        return pa.nulls(len(values))
    if pa.types.is_floating(kind):
        return values.view(pa.type_for_alias(f"uint{kind.bit_width}"))
    if pa.types.is_struct(kind) and kind.num_fields > 0:
        children = [comparable(values.field(i)) for i in range(kind.num_fields)]
        return pa.StructArray.from_arrays(children, kind.names, mask=values.is_null())
    if is_list(kind):
        items, offsets = spans_of(values)
        return pa.LargeListArray.from_arrays(offsets, comparable(items), mask=values.is_null())
    return values


def assert_equal(actual, expected, what):
    """Both are comparable arrays."""
    assert len(actual) == len(expected), f"{what}: {len(actual)} rows, not {len(expected)}"
    assert actual.type == expected.type, f"{what}: {actual.type}, not {expected.type}"
    if actual.equals(expected):
        return
    row = next(i for i in range(len(actual)) if not actual[i : i + 1].equals(expected[i : i + 1]))
    raise AssertionError(f"{what}, row {row}: {actual[row]!r:.300} != {expected[row]!r:.300}")
