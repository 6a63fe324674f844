"""Reading Parquet files in bounded memory."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from typing import Any
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.fs

from pennon import _native
from pennon._arguments import local_path
from pennon._safe_text import masked, secrets_in
from pennon._values.remote_files import RemoteFiles
from pennon.errors import InvalidInputError, StorageError

_BATCH_ROWS = 65_536
_NO_PARTITION = "__HIVE_DEFAULT_PARTITION__"


def _files_at(
    uri: str, storage_options: Mapping[str, str]
) -> tuple[RemoteFiles | None, dict[str, str]]:
    """Where each file is, and its path from the folder."""
    if (local := local_path(uri)) is None:
        remote = RemoteFiles(dict(storage_options))
        return remote, remote.find(uri)
    from pyarrow import dataset

    path = os.path.abspath(local)
    found = dataset.dataset(path, filesystem=pyarrow.fs.LocalFileSystem(), format="parquet")
    return None, {name: name.removeprefix(path) for name in found.files}


def open_parquet(path: Any, remote: RemoteFiles | None = None, int96_unit: str = "ns") -> Any:
    from pyarrow import parquet

    return parquet.ParquetFile(
        path if remote is None else remote.open(path),
        buffer_size=1 << 20,
        pre_buffer=False,
        coerce_int96_timestamp_unit=int96_unit,
    )


def schema_of(file: Any, location: str, used: Sequence[str] | None = None) -> pa.Schema:
    """Refuses a file whose named index is only a range in pandas' metadata, unless it is not used.

    Arrow keeps that metadata when it sorts the rows, and nothing in the file shows whether it did.
    """
    schema = file.schema_arrow
    for index in (schema.pandas_metadata or {}).get("index_columns", []):
        name = index["name"] if isinstance(index, dict) else None
        if name is not None and name not in schema.names and (used is None or name in used):
            raise InvalidInputError(
                f"{location} does not store its index {name!r}, only a range in pandas' metadata, "
                "which is wrong if the rows were sorted or cut since; save the frame with "
                "to_parquet(index=True), or with index=False to leave the index out"
            )
    return schema


def _unwrapped(name: str, nanos: pa.Array, micros: pa.Array) -> pa.Array:
    """The reading of an INT96 column that is right, since nanoseconds wrap outside 1677 to 2262."""
    from pyarrow import compute

    with suppress(InvalidInputError):
        _native.convert(pa.record_batch({name: micros}), pa.schema([(name, nanos.type)]), 0)
        return nanos
    if pa.types.is_timestamp(nanos.type):
        wrapped = compute.multiply(micros.view(pa.int64()), 1000)
        if wrapped == nanos.view(pa.int64()):
            return micros
    raise InvalidInputError(
        f"column {name!r} has INT96 times outside the years 1677 to 2262, which can be read only "
        "in a top-level column without nanoseconds"
    )


def batches_of(
    path: object, remote: RemoteFiles | None, batch_bytes: int
) -> Iterator[pa.RecordBatch]:
    """A batch's times are in microseconds if they do not fit the nanoseconds of `schema_of`."""
    with open_parquet(path, remote) as file, ExitStack() as stack:
        int96: list[str] = []
        if any(column.physical_type == "INT96" for column in file.schema):  # As Spark writes times.
            coarse = stack.enter_context(open_parquet(path, remote, "us"))
            fields = zip(file.schema_arrow, coarse.schema_arrow, strict=True)
            int96 = [ours.name for ours, other in fields if ours.type != other.type]
        for index in range(file.num_row_groups):
            group = file.metadata.row_group(index)
            fitting = batch_bytes * group.num_rows // max(group.total_byte_size, 1)
            rows = min(max(fitting, 1), _BATCH_ROWS)
            twins = coarse.iter_batches(rows, [index], int96) if int96 else iter(())
            for batch in file.iter_batches(rows, [index]):
                twin: Any = next(twins, None)
                for name in int96:
                    times = _unwrapped(name, batch[name], twin[name])
                    batch = batch.set_column(batch.schema.get_field_index(name), name, times)
                yield batch


def partition_columns(paths: Sequence[str]) -> dict[str, pa.Array]:
    """What Spark and Hive keep only in the names of folders, as in `month=7/`, for each file."""
    partitions = [
        dict(unquote(folder).split("=", 1) for folder in path.split("/")[:-1] if "=" in folder)
        for path in paths
    ]
    columns = {}
    for name in dict.fromkeys(name for each in partitions for name in each):
        texts = [each.get(name, _NO_PARTITION) for each in partitions]
        columns[name] = pa.array([None if t == _NO_PARTITION else t for t in texts], pa.string())
        with suppress(pa.ArrowInvalid):
            numbers = columns[name].cast(pa.int64())
            if numbers.cast(pa.string()) == columns[name]:
                columns[name] = numbers
    return columns


@dataclass(frozen=True)
class ParquetFile:
    """One file of a source, which any process can read."""

    remote: RemoteFiles | None
    location: str
    constants: Mapping[str, pa.Scalar]
    dropped: Sequence[str]

    def batches(self, memory_limit: int) -> Iterator[pa.RecordBatch]:
        try:
            for batch in batches_of(self.location, self.remote, memory_limit // 8):
                for name, value in self.constants.items():
                    batch = batch.append_column(name, pa.repeat(value, len(batch)))
                yield batch.drop_columns([n for n in self.dropped if n in batch.schema.names])
        except pa.ArrowInvalid as error:
            raise InvalidInputError(f"{self.location} is not Parquet: {error}") from None
        except OSError as error:
            raise StorageError(f"cannot read {self.location}: {error}") from None


def find_parquet(
    uri: str, storage_options: Mapping[str, str]
) -> tuple[pa.Schema, list[ParquetFile]]:
    """One file, or all that are below a folder."""
    try:
        remote, paths = _files_at(uri, storage_options)
        files = list(paths)
        if not files:
            raise FileNotFoundError
        with open_parquet(files[0], remote) as first:
            stored = schema_of(first, files[0])
    except FileNotFoundError:
        raise InvalidInputError(f"there is no Lance table or Parquet file at {uri}") from None
    except pa.ArrowInvalid as error:
        raise InvalidInputError(f"{uri} is neither a Lance table nor Parquet: {error}") from None
    except OSError as error:
        message = masked(f"cannot read {uri}: {error}", secrets_in(storage_options))
        raise StorageError(message) from None

    # pandas stores the index of a frame that was shuffled or filtered.
    index = [name for name in stored.names if name.startswith("__index_level_")]
    schema = pa.schema(field for field in stored if field.name not in index)
    constants = partition_columns(list(paths.values()))
    constants = {name: values for name, values in constants.items() if name not in schema.names}
    for name, values in constants.items():
        schema = schema.append(pa.field(name, values.type))
    return schema, [
        ParquetFile(
            remote, location, {name: values[i] for name, values in constants.items()}, index
        )
        for i, location in enumerate(files)
    ]


def read_parquet(
    uri: str, storage_options: Mapping[str, str], memory_limit: int
) -> tuple[pa.Schema, Iterator[pa.RecordBatch]]:
    schema, files = find_parquet(uri, storage_options)
    return schema, (batch for file in files for batch in file.batches(memory_limit))
