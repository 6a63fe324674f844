"""Writing rows into a table."""

from collections.abc import Callable, Iterable
from functools import cache
from typing import Any, TypedDict, Unpack

import pyarrow as pa

from pennon import _native
from pennon._arguments import refuse_unknown, to_schema, write_options
from pennon._place import Place
from pennon._sources import Source, Target, is_files, read_files
from pennon._values.blobs import DatasetBasePath
from pennon._values.streams import has_arrow_types, is_in_memory, to_stream
from pennon.errors import InvalidInputError

_Resolve = Callable[[], tuple[str, _native.Access]]


class WriteOptions(TypedDict, total=False):
    """See `write_dataset`."""

    max_rows_per_file: int | None
    max_bytes_per_file: int | None
    data_storage_version: str | None
    enable_stable_row_ids: bool
    initial_bases: Iterable[DatasetBasePath] | None
    target_bases: Iterable[str] | None
    external_blob_mode: str | None
    allow_external_blob_outside_bases: bool


def _schema_at(uri: str, access: _native.Access) -> pa.Schema | None:
    try:
        return _native.Dataset.open(uri, None, access).schema
    except InvalidInputError as error:
        if "no Lance table" not in str(error):
            raise
        return None


def files_to_write(
    files: Any, place: Place, resolve: _Resolve, schema: pa.Schema | None, mode: str
) -> Source:
    """Text is read as the types of `schema`, or else of the table that it is appended to."""
    known = _schema_at(*resolve()) if schema is None and mode == "append" else schema
    target = Target({field.name: field for field in known or []})
    return read_files(files, target, place.storage_options)


def write_rows(
    data: Any,
    place: Place,
    resolve: _Resolve,
    schema: pa.Schema | None = None,
    *,
    mode: str,
    **options: Unpack[WriteOptions],
) -> tuple[_native.Dataset, _native.Access]:
    """Where it can, it refuses bad data before it calls `resolve`, which may declare the table."""
    refuse_unknown(options, WriteOptions)
    settings = write_options(mode, **options)
    schema = None if schema is None else to_schema("schema", schema)
    resolve = cache(resolve)
    stream = None
    if is_files(data):
        source = files_to_write(data, place, resolve, schema, mode)
        source.ingest_into(settings.blobs, options)
        stream = source.schema if schema is None else schema, source.batches()
    elif mode != "append" or schema is not None or has_arrow_types(data):
        stream = to_stream(data, schema)
    location, access = resolve()
    stream = stream or to_stream(data, target=_schema_at(location, access))
    settings.access = access
    settings.data_in_memory = is_in_memory(data)
    return _native.Dataset.write(location, *stream, settings), access
