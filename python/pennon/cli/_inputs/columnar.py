"""Parquet and Arrow files. Each is open only while it is read, since there may be thousands."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pyarrow as pa

from pennon._values.parquet import batches_of, open_parquet, partition_columns, schema_of
from pennon.cli._inputs.files import File
from pennon.cli._inputs.source import Source

_BATCH_BYTES = 32 << 20


def read_parquet(file: File, used: Sequence[str] | None) -> Source:
    """`used` names the columns that the command takes, if it does not take all."""

    def batches() -> Iterator[pa.RecordBatch]:
        with file.blamed():
            yield from batches_of(file.path, None, _BATCH_BYTES)

    with file.blamed(), open_parquet(file.path) as reader:
        return Source(schema_of(reader, file.name, used), batches(), reader.metadata.num_rows)


def _with_constant(source: Source, name: str, value: pa.Scalar) -> Source:
    if name in source.schema.names:
        return source
    batches = (each.append_column(name, pa.repeat(value, len(each))) for each in source.batches)
    schema = source.schema.append(pa.field(name, value.type))
    return replace(source, schema=schema, batches=batches)


def partitioned(sources: Sequence[Source], paths: Sequence[Path]) -> list[Source]:
    """Adds the columns that Spark and Hive keep only in the names of folders, as in `month=7/`."""
    result = list(sources)
    for name, values in partition_columns([path.as_posix() for path in paths]).items():
        result = [_with_constant(each, name, v) for each, v in zip(result, values, strict=True)]
    return result


def _checked(file: File, batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    """Arrow's reader trusts the offsets in a file."""
    with file.blamed():
        for batch in batches:
            batch.validate(full=True)
            yield batch


def read_arrow_stream(file: File, stream: Any) -> Source:
    with file.blamed():
        reader = pa.ipc.open_stream(stream)
    return Source(reader.schema, _checked(file, iter(reader)))


def read_arrow(file: File) -> Source:
    """The file format, also called Feather, or the stream format."""

    def opened(stream: pa.NativeFile) -> Any:
        is_file = next(file.blocks(), b"").startswith(b"ARROW1")
        return pa.ipc.open_file(stream) if is_file else pa.ipc.open_stream(stream)

    def batches() -> Iterator[pa.RecordBatch]:
        with file.open() as stream:
            reader = opened(stream)
            if isinstance(reader, pa.RecordBatchReader):
                yield from reader
            else:
                yield from map(reader.get_batch, range(reader.num_record_batches))

    with file.blamed(), file.open() as stream:
        return Source(opened(stream).schema, _checked(file, batches()))
