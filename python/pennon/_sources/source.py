"""What the reader of each format is given, and what it gives."""

import bisect
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import pyarrow as pa

from pennon import _native
from pennon._display.text import is_blob, type_text
from pennon._sources.source_file import SourceFile
from pennon._values.blobs import blob_array
from pennon.errors import InvalidInputError

BAD_VALUE = (pa.ArrowException, ValueError, OverflowError)


@dataclass(frozen=True)
class Target:
    """What is known of the columns before they are read."""

    fields: Mapping[str, pa.Field] = field(default_factory=dict)
    """The types that text is read as, by the source's names."""
    keys: Sequence[str] = ()
    """The source must have these."""
    batch_bytes: int = 32 << 20
    chosen: Sequence[str] | None = None
    """The only columns to read, with the keys."""
    typed: Mapping[str, pa.Field] = field(default_factory=dict)
    """Those of `fields` that the user gave."""


@dataclass(frozen=True)
class Part:
    """The rows of one file. `read` can be pickled for a worker."""

    file: SourceFile
    schema: pa.Schema
    read: Callable[[], Iterator[pa.RecordBatch]]
    rows: int | None = None

    def batches(self, schema: pa.Schema) -> Iterator[pa.RecordBatch]:
        """Picks and converts columns by name. Those that the file lacks are null."""
        done = 0
        with self.file.blamed():
            for batch in self.read():
                columns = [self._column(batch, each, done) for each in schema]
                yield pa.RecordBatch.from_arrays(columns, schema=schema)
                done += batch.num_rows

    def _column(self, batch: pa.RecordBatch, wanted: pa.Field, first_row: int) -> pa.Array:
        if wanted.name in batch.schema.names:
            values = batch[wanted.name]
        else:
            values = pa.repeat(self.file.partition.get(wanted.name), batch.num_rows)
        try:
            return cast(values, wanted, first_row)
        except InvalidInputError as error:
            message = f"column {wanted.name!r} cannot be read as {type_text(wanted)}: {error}"
            raise self.file.error(message) from None


@dataclass(frozen=True)
class Source:
    schema: pa.Schema
    parts: Sequence[Part]
    links_to_files: bool = False
    """Whether its blobs are URIs, whose bytes the engine should take in."""

    def batches(self) -> Iterator[pa.RecordBatch]:
        return (batch for part in self.parts for batch in part.batches(self.schema))

    @property
    def rows(self) -> int | None:
        counts = [part.rows for part in self.parts if part.rows is not None]
        return sum(counts) if len(counts) == len(self.parts) else None

    def ingest_into(self, blobs: _native.BlobOptions, options: Mapping[str, object]) -> None:
        """Has a folder's files copied into the table, unless `options` say otherwise."""
        if self.links_to_files and options.get("external_blob_mode") is None:
            blobs.external_blob_mode = _native.ExternalBlobMode.ingest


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
        return blob_array(values.to_pylist())
    schema = pa.schema([("values", wanted.type)])
    batch: pa.RecordBatch = _native.convert(pa.record_batch({"values": values}), schema, first_row)
    return batch[0]


def first_fault(count: int, convert: Callable[[int], object]) -> int:
    """The position of the first bad one among `count` values. `convert` takes so many of them."""

    def fails(position: int) -> bool:
        try:
            convert(position + 1)
        except BAD_VALUE:
            return True
        return False

    return bisect.bisect(range(count - 1), False, key=fails)


def unified(schemas: Sequence[pa.Schema], what: str) -> pa.Schema:
    """Has every column, in a type that holds all of its values."""
    try:
        schema = pa.unify_schemas(schemas, promote_options="permissive")
    except pa.ArrowException as error:
        raise InvalidInputError(f"{what} do not agree: {error}") from None
    everywhere = set(schema.names).intersection(*(each.names for each in schemas))
    fields = [each if each.name in everywhere else each.with_nullable(True) for each in schema]
    return pa.schema(fields, schema.metadata)
