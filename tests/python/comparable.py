"""Arrow values in a form in which those that mean the same are equal, and no others."""

import pyarrow as pa
import pyarrow.compute as pc


def is_list(kind):
    return kind.num_fields == 1 and not pa.types.is_struct(kind)


def items_of(lists):
    """The items of the lists that are not null, and each list's length."""
    if pa.types.is_map(lists.type):
        lists = lists.view(pa.list_(lists.type.field(0)))
    present = lists.drop_null() if lists.null_count > 0 else lists
    # `flatten` fails for an empty array of some types.
    items = present.flatten() if len(present) > 0 else lists.values[:0]
    return items, pc.list_value_length(lists).fill_null(0)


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
        children = [comparable(child) for child in values.flatten()]
        return pa.StructArray.from_arrays(children, kind.names, mask=values.is_null())
    if is_list(kind):
        items, lengths = items_of(values)
        ends = pc.cumulative_sum(lengths.cast(pa.int64()))
        offsets = pa.concat_arrays([pa.array([0], pa.int64()), ends])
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
