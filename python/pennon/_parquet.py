"""Reading Parquet files in bounded memory."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.fs

from pennon._arguments import local_path
from pennon._safe_text import masked, secrets_in
from pennon.errors import InvalidInputError, StorageError

_BATCH_ROWS = 65_536
_NO_PARTITION = "__HIVE_DEFAULT_PARTITION__"
_S3_OPTIONS = {
    "access_key_id": "access_key",
    "secret_access_key": "secret_key",
    "session_token": "session_token",
    "region": "region",
    "endpoint": "endpoint_override",
    "endpoint_url": "endpoint_override",
}


def _locate(uri: str, storage_options: Mapping[str, str]) -> tuple[Any, str]:
    if (local := local_path(uri)) is not None:
        return pyarrow.fs.LocalFileSystem(), os.path.abspath(local)
    if not uri.startswith("s3://"):
        filesystem, path = pyarrow.fs.FileSystem.from_uri(uri)
        return filesystem, path
    # Arrow would quote them in pieces, as a bucket and a key.
    if ":" in uri.split("/")[2]:
        raise InvalidInputError("the s3:// URI holds a password; pass it in storage_options")
    given = {key.lower().removeprefix("aws_"): value for key, value in storage_options.items()}
    arguments = {name: given[key] for key, name in _S3_OPTIONS.items() if key in given}
    return pyarrow.fs.S3FileSystem(**arguments), uri.removeprefix("s3://").rstrip("/")


def open_parquet(path: object, filesystem: Any = None) -> Any:
    from pyarrow import parquet

    return parquet.ParquetFile(path, filesystem=filesystem, buffer_size=1 << 20, pre_buffer=False)


def batches_of(file: Any, batch_bytes: int) -> Iterator[pa.RecordBatch]:
    for index in range(file.num_row_groups):
        group = file.metadata.row_group(index)
        fitting = batch_bytes * group.num_rows // max(group.total_byte_size, 1)
        yield from file.iter_batches(min(max(fitting, 1), _BATCH_ROWS), [index])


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

    filesystem: Any
    location: str
    constants: Mapping[str, pa.Scalar]
    dropped: Sequence[str]

    def batches(self, memory_limit: int) -> Iterator[pa.RecordBatch]:
        try:
            with open_parquet(self.location, self.filesystem) as file:
                for batch in batches_of(file, memory_limit // 8):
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
    from pyarrow import dataset

    try:
        filesystem, path = _locate(uri, storage_options)
        found = dataset.dataset(path, filesystem=filesystem, format="parquet")
    except FileNotFoundError:
        raise InvalidInputError(f"there is no Lance table or Parquet file at {uri}") from None
    except pa.ArrowInvalid as error:
        raise InvalidInputError(f"{uri} is neither a Lance table nor Parquet: {error}") from None
    except OSError as error:
        message = masked(f"cannot read {uri}: {error}", secrets_in(storage_options))
        raise StorageError(message) from None
    if not found.files:
        raise InvalidInputError(f"there is no Lance table or Parquet file at {uri}")

    # pandas stores the index of a frame that was shuffled or filtered.
    index = [name for name in found.schema.names if name.startswith("__index_level_")]
    schema = pa.schema(field for field in found.schema if field.name not in index)
    constants = partition_columns([name.removeprefix(path) for name in found.files])
    constants = {name: values for name, values in constants.items() if name not in schema.names}
    for name, values in constants.items():
        schema = schema.append(pa.field(name, values.type))
    return schema, [
        ParquetFile(
            filesystem, location, {name: values[i] for name, values in constants.items()}, index
        )
        for i, location in enumerate(found.files)
    ]


def read_parquet(
    uri: str, storage_options: Mapping[str, str], memory_limit: int
) -> tuple[pa.Schema, Iterator[pa.RecordBatch]]:
    schema, files = find_parquet(uri, storage_options)
    return schema, (batch for file in files for batch in file.batches(memory_limit))
