"""Parquet and Arrow files. Each is open only while it is read, since there may be thousands."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.compute as pc

from pennon._sources.source import Part, Target, cast
from pennon._sources.source_file import SourceFile
from pennon.errors import InvalidInputError

_BATCH_ROWS = 65_536


@contextmanager
def _parquet(file: SourceFile, int96_unit: str = "ns") -> Iterator[Any]:
    from pyarrow import parquet

    with file.blamed(), file.open() as stored:
        yield parquet.ParquetFile(
            stored, buffer_size=1 << 20, pre_buffer=False, coerce_int96_timestamp_unit=int96_unit
        )


def _unwrapped(file: SourceFile, name: str, nanos: pa.Array, micros: pa.Array) -> pa.Array:
    """The reading of an INT96 column that is right, since nanoseconds wrap outside 1677 to 2262."""
    with suppress(InvalidInputError):
        cast(micros, pa.field(name, nanos.type))
        return nanos
    is_plain = pa.types.is_timestamp(nanos.type)
    if is_plain and pc.multiply(micros.view(pa.int64()), 1000) == nanos.view(pa.int64()):
        return micros
    raise file.error(
        f"column {name!r} has INT96 times outside the years 1677 to 2262, which can be read only "
        "in a top-level column without nanoseconds"
    )


def _parquet_batches(file: SourceFile, names: list[str], size: int) -> Iterator[pa.RecordBatch]:
    """A batch's times are in microseconds if they do not fit the schema's nanoseconds."""
    with _parquet(file) as fine, ExitStack() as stack:
        int96: list[str] = []
        if any(column.physical_type == "INT96" for column in fine.schema):  # As Spark writes times.
            coarse = stack.enter_context(_parquet(file, "us"))
            int96 = [n for n in names if fine.schema_arrow.field(n) != coarse.schema_arrow.field(n)]
        for index in range(fine.num_row_groups):
            group = fine.metadata.row_group(index)
            rows = min(max(size * group.num_rows // max(group.total_byte_size, 1), 1), _BATCH_ROWS)
            twins = coarse.iter_batches(rows, [index], int96) if int96 else iter(())
            for batch in fine.iter_batches(rows, [index], names):
                twin: Any = next(twins, None)
                for name in int96:
                    times = _unwrapped(file, name, batch[name], twin[name])
                    batch = batch.set_column(batch.schema.get_field_index(name), name, times)
                yield batch


def read_parquet(target: Target, file: SourceFile) -> Part:
    with _parquet(file) as reader:
        schema, rows = reader.schema_arrow, reader.metadata.num_rows
        int96 = [column.path for column in reader.schema if column.physical_type == "INT96"]
    for name in set(int96) & set(schema.names) & set(target.fields):
        if getattr(target.fields[name].type, "unit", "ns") != "ns":  # It holds more years.
            coarse = schema.field(name).with_type(pa.timestamp("us"))
            schema = schema.set(schema.get_field_index(name), coarse)
    # Arrow keeps pandas' metadata when it sorts the rows, and nothing shows whether it did.
    for index in (schema.pandas_metadata or {}).get("index_columns", []):
        name = index["name"] if isinstance(index, dict) else None
        if name is not None and name not in schema.names and name in (target.chosen or [name]):
            raise InvalidInputError(
                f"{file.name} does not store its index {name!r}, only a range in pandas' metadata, "
                "which is wrong if the rows were sorted or cut since; save the frame with "
                "to_parquet(index=True), or with index=False to leave the index out"
            )
    names = [name for name in schema.names if name in (target.chosen or [name])]
    return Part(file, schema, partial(_parquet_batches, file, names, target.batch_bytes), rows)


def _checked(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    """Arrow's reader trusts the offsets in a file."""
    for batch in batches:
        batch.validate(full=True)
        yield batch


@contextmanager
def _arrow(file: SourceFile) -> Iterator[Any]:
    """The file format, also called Feather, or the stream format."""
    is_file = file.start().startswith(b"ARROW1")
    with file.blamed(), file.open() as stored:
        yield pa.ipc.open_file(stored) if is_file else pa.ipc.open_stream(stored)


def _arrow_batches(file: SourceFile) -> Iterator[pa.RecordBatch]:
    with _arrow(file) as reader:
        is_stream = isinstance(reader, pa.RecordBatchReader)
        batches = reader if is_stream else map(reader.get_batch, range(reader.num_record_batches))
        yield from _checked(batches)


def read_arrow(file: SourceFile) -> Part:
    with _arrow(file) as reader:
        return Part(file, reader.schema, partial(_arrow_batches, file))


class _Pipe:
    """Refuses a stream that stops before Arrow's end marker, as when its writer has died."""

    closed = False

    def __init__(self, file: SourceFile, pipe: BinaryIO) -> None:
        self._file, self._pipe = file, pipe

    def read(self, size: int) -> bytes:
        if len(data := self._pipe.read(size)) < size:
            raise self._file.error("the Arrow stream is cut short; its writer may have failed")
        return data


def read_arrow_stream(pipe: BinaryIO, name: str) -> Part:
    """Its rows can be read only once, and only in this process."""
    file = SourceFile("", name, 0, spool=pipe)
    with file.blamed():
        reader = pa.ipc.open_stream(_Pipe(file, pipe))
    return Part(file, reader.schema, partial(_checked, reader))
