"""Parquet files as a merge's source."""

import os
from collections.abc import Iterator, Mapping
from typing import Any

import pyarrow as pa
import pyarrow.fs

from pennon.errors import InvalidInputError, StorageError

_S3_OPTIONS = {
    "access_key_id": "access_key",
    "secret_access_key": "secret_key",
    "session_token": "session_token",
    "region": "region",
    "endpoint": "endpoint_override",
    "endpoint_url": "endpoint_override",
}


def _locate(uri: str, storage_options: Mapping[str, str]) -> tuple[Any, str]:
    if not uri.startswith("s3://"):
        return pyarrow.fs.FileSystem.from_uri(uri if "://" in uri else os.path.abspath(uri))
    given = {key.lower().removeprefix("aws_"): value for key, value in storage_options.items()}
    arguments = {name: given[key] for key, name in _S3_OPTIONS.items() if key in given}
    return pyarrow.fs.S3FileSystem(**arguments), uri.removeprefix("s3://").rstrip("/")


def find_parquet(uri: str, storage_options: Mapping[str, str]) -> Any:
    """One file, or all that are below a folder, as a `pyarrow.dataset`."""
    from pyarrow import dataset

    try:
        filesystem, path = _locate(uri, storage_options)
        found = dataset.dataset(path, filesystem=filesystem, format="parquet")
    except FileNotFoundError:
        raise InvalidInputError(f"there is no Lance table or Parquet file at {uri}") from None
    except pa.ArrowInvalid as error:
        raise InvalidInputError(f"{uri} is neither a Lance table nor Parquet: {error}") from None
    except OSError as error:
        raise StorageError(f"cannot read {uri}: {error}") from error
    if not found.files:
        raise InvalidInputError(f"there is no Lance table or Parquet file at {uri}")
    return found


def read_parquet(
    uri: str, storage_options: Mapping[str, str], memory_limit: int
) -> tuple[pa.Schema, Iterator[pa.RecordBatch]]:
    from pyarrow import parquet

    found = find_parquet(uri, storage_options)

    def batches() -> Iterator[pa.RecordBatch]:
        for name in found.files:
            with parquet.ParquetFile(
                name, filesystem=found.filesystem, buffer_size=1 << 20, pre_buffer=False
            ) as file:
                for group in range(file.num_row_groups):
                    size = file.metadata.row_group(group)
                    rows = size.num_rows * (memory_limit // 8) // max(size.total_byte_size, 1)
                    yield from file.iter_batches(min(rows + 1, 1 << 16), [group])

    return found.schema, batches()
