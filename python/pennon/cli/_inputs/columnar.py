"""Parquet and Arrow files. Each is open only while it is read, since there may be thousands."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import pyarrow as pa

from pennon.cli._inputs.files import File
from pennon.cli._inputs.source import Source

_BATCH_BYTES = 32 << 20
_BATCH_ROWS = 65_536
_NO_PARTITION = "__HIVE_DEFAULT_PARTITION__"


def read_parquet(file: File) -> Source:
    from pyarrow import parquet

    def opened() -> Any:
        return parquet.ParquetFile(file.path, buffer_size=1 << 20, pre_buffer=False)

    def batches() -> Iterator[pa.RecordBatch]:
        with file.blamed(), opened() as reader:
            for i in range(reader.num_row_groups):
                group = reader.metadata.row_group(i)
                fitting = _BATCH_BYTES * group.num_rows // max(group.total_byte_size, 1)
                yield from reader.iter_batches(min(max(fitting, 1), _BATCH_ROWS), [i])

    with file.blamed(), opened() as reader:
        return Source(reader.schema_arrow, batches(), reader.metadata.num_rows)


def _partition_of(path: Path) -> dict[str, str | None]:
    pairs = (unquote(folder).split("=", 1) for folder in path.parent.parts if "=" in folder)
    return {name: None if value == _NO_PARTITION else value for name, value in pairs}


def _with_constant(source: Source, name: str, value: pa.Scalar) -> Source:
    if name in source.schema.names:
        return source
    batches = (each.append_column(name, pa.repeat(value, len(each))) for each in source.batches)
    schema = source.schema.append(pa.field(name, value.type))
    return replace(source, schema=schema, batches=batches)


def partitioned(sources: Sequence[Source], paths: Sequence[Path]) -> list[Source]:
    """Adds the columns that Spark and Hive keep only in the names of folders, as in `month=7/`."""
    partitions = [_partition_of(path) for path in paths]
    result = list(sources)
    for name in dict.fromkeys(name for each in partitions for name in each):
        values = pa.array([each.get(name) for each in partitions], pa.string())
        try:
            numbers = values.cast(pa.int64())
            values = numbers if numbers.cast(pa.string()) == values else values
        except pa.ArrowInvalid:
            pass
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
