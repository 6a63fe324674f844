"""Changing the types inside a schema."""

from collections.abc import Callable

import pyarrow as pa

_Change = Callable[[pa.DataType], pa.DataType]


def _mapped(field: pa.Field, change: _Change) -> pa.Field:
    kind = field.type
    children = [_mapped(kind.field(i), change) for i in range(kind.num_fields)]
    if pa.types.is_struct(kind):
        return field.with_type(pa.struct(children))
    if pa.types.is_map(kind):
        return field.with_type(pa.map_(*children[0].type))
    if pa.types.is_list(kind):
        return field.with_type(pa.list_(children[0]))
    if pa.types.is_large_list(kind):
        return field.with_type(pa.large_list(children[0]))
    if pa.types.is_fixed_size_list(kind):
        return field.with_type(pa.list_(children[0], kind.list_size))
    return field.with_type(change(kind))


def mapped(schema: pa.Schema, change: _Change) -> pa.Schema:
    """Applies `change` to every type that has no fields, at any depth."""
    return pa.schema([_mapped(field, change) for field in schema], schema.metadata)
