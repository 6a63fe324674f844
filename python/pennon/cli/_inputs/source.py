"""What every reader is given and gives, and the changes that apply to any format."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

import pyarrow as pa

import pennon
from pennon import _native
from pennon._display.text import is_blob, type_text
from pennon.errors import InvalidInputError


@dataclass(frozen=True)
class Target:
    """What the command knows of the columns before it reads them."""

    fields: dict[str, pa.Field] = field(default_factory=dict)
    """The types that text is read as, by the source's names."""
    keys: Sequence[str] = ()
    """The source must have these."""


@dataclass(frozen=True)
class Source:
    schema: pa.Schema
    batches: Iterator[pa.RecordBatch]
    rows: int | None = None
    links_to_files: bool = False
    """Its blobs are paths, whose bytes the engine should take in."""


def require(names: Iterable[str], present: Sequence[str], source: str) -> None:
    for name in names:
        if name not in present:
            known = ", ".join(map(repr, present))
            raise InvalidInputError(f"{source} has no column {name!r}; it has {known}")


def cast(values: pa.Array, wanted: pa.Field, first_row: int = 0) -> pa.Array:
    """The engine's conversion. Text becomes a blob as its URI."""
    if values.type == wanted.type:
        return values
    if is_blob(wanted) and not pa.types.is_large_binary(wanted.type):
        return pennon.blob_array(values.to_pylist())
    schema = pa.schema([("values", wanted.type)])
    batch: pa.RecordBatch = _native.convert(pa.record_batch({"values": values}), schema, first_row)
    return batch[0]


def _column(batch: pa.RecordBatch, wanted: pa.Field, first_row: int) -> pa.Array:
    if wanted.name not in batch.schema.names:
        return pa.nulls(batch.num_rows, wanted.type)
    try:
        return cast(batch[wanted.name], wanted, first_row)
    except InvalidInputError as error:
        message = f"column {wanted.name!r} cannot be read as {type_text(wanted)}: {error}"
        raise InvalidInputError(message) from None


def converted(batch: pa.RecordBatch, schema: pa.Schema, first_row: int) -> pa.RecordBatch:
    columns = [_column(batch, each, first_row) for each in schema]
    return pa.RecordBatch.from_arrays(columns, schema=schema)


def conformed(source: Source, schema: pa.Schema) -> Source:
    """Picks and converts columns by name. Those that the source lacks are null."""

    def batches() -> Iterator[pa.RecordBatch]:
        rows = 0
        for batch in source.batches:
            yield converted(batch, schema, rows)
            rows += batch.num_rows

    return source if source.schema == schema else replace(source, schema=schema, batches=batches())


def unified(schemas: Sequence[pa.Schema], what: str) -> pa.Schema:
    """Has every column, in a type that holds all of its values."""
    try:
        schema = pa.unify_schemas(schemas, promote_options="permissive")
    except pa.ArrowException as error:
        raise InvalidInputError(f"{what} do not agree: {error}") from None
    everywhere = set(schema.names).intersection(*(each.names for each in schemas))
    fields = [each if each.name in everywhere else each.with_nullable(True) for each in schema]
    return pa.schema(fields, schema.metadata)


def joined(sources: Sequence[Source]) -> Source:
    schema = unified([source.schema for source in sources], "the files")
    counts = [source.rows for source in sources if source.rows is not None]
    return Source(
        schema,
        (batch for source in sources for batch in conformed(source, schema).batches),
        sum(counts) if len(counts) == len(sources) else None,
    )
