"""Backfills whose values come from outside the table."""

import os
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, Literal, TypedDict, Unpack

import pyarrow as pa

from pennon import _native
from pennon._arguments import (
    fill,
    local_path,
    refuse_unknown,
    to_access,
    to_blob_options,
    to_choice,
    to_names,
    to_uri,
)
from pennon._jobs.progress import Progress, reporting
from pennon._place import PlaceOptions, UriOrDataset, is_open_table, take_place, to_place
from pennon._results import JobResult, to_result
from pennon._sources import Files, Source, Target, is_files, read_files
from pennon._values.streams import is_in_memory, to_stream
from pennon.errors import InvalidInputError

_ROW_KEYS = ("_rowid", "_rowaddr", "_rowoffset")

Keys = str | Iterable[str]
Stream = tuple[pa.Schema, Iterator[pa.RecordBatch]]


class SharedOptions(TypedDict, total=False):
    """`None` stands for the default."""

    job_id: str | None
    memory_limit: int | None
    external_blob_mode: str | None
    allow_external_blob_outside_bases: bool | None


class MergeRunOptions(SharedOptions, total=False):
    concurrency: int | None
    conflict_retries: int | None
    dry_run: bool
    write_mode: Literal["columns", "rows", "auto"] | None
    commit_message: str | None
    progress: bool | Callable[[Progress], object] | None


class MergeOptions(MergeRunOptions, PlaceOptions, total=False):
    read_version: int | str | None


def _to_keys(argument: str, keys: Keys) -> list[str]:
    return to_names(argument, [keys] if isinstance(keys, str) else keys)


def staged_options(
    on: Keys, right_on: Keys | None, overwrite: bool, options: Mapping[str, Any]
) -> _native.StagedOptions:
    rest = dict(options)
    return fill(
        _native.StagedOptions(),
        on=_to_keys("on", on),
        right_on=None if right_on is None else _to_keys("right_on", right_on),
        overwrite=overwrite,
        blobs=to_blob_options(rest),
        **rest,
    )


def merge_options(
    on: Keys, right_on: Keys | None, overwrite: bool, options: Mapping[str, Any]
) -> _native.MergeOptions:
    """`options` have no `PlaceOptions`. It leaves `progress` to the caller."""
    refuse_unknown(options, MergeOptions)
    rest = {name: value for name, value in options.items() if name != "progress"}
    own = {
        name: rest.pop(name, None)
        for name in ("concurrency", "conflict_retries", "dry_run", "commit_message")
    }
    own["write_mode"] = to_choice("write_mode", _native.UpdateMode, rest.pop("write_mode", None))
    return fill(_native.MergeOptions(), job=staged_options(on, right_on, overwrite, rest), **own)


def _read_table(table: _native.Dataset, memory_limit: int) -> Stream:
    # Blobs come as bytes, and the table's own schema keeps them blobs.
    options = fill(_native.ScanOptions(), blob_handling=_native.BlobHandling.all_binary)
    options.memory_limit = memory_limit
    return table.schema, table.scan(options)


def _find_table(uri: str, access: _native.Access) -> _native.Dataset | None:
    local = local_path(uri)
    if uri.endswith(".parquet") if local is None else not os.path.isdir(local):
        return None
    try:
        plain = to_access(access.storage_options, access.base_store_params)
        return _native.Dataset.open(uri, None, plain)
    except InvalidInputError as error:
        if "no Lance table" not in str(error):
            raise
        return None


def _target(schema: pa.Schema, job: _native.StagedOptions) -> Target:
    """A key is read as the type of the column that it is matched to."""
    known = {field.name: field for field in schema}
    key_types = known | {name: pa.field(name, pa.uint64()) for name in _ROW_KEYS}
    source_keys = job.right_on or job.on
    if len(source_keys) != len(job.on):
        raise InvalidInputError("right_on must name as many columns as on=")
    for key, source_key in zip(job.on, source_keys, strict=True):
        if key not in key_types:
            raise InvalidInputError(f"the table has no column {key!r}; it has {', '.join(known)}")
        known[source_key] = key_types[key]
    return Target(known, source_keys, job.memory_limit // 32)


def find_source(
    source: Any,
    uri: str,
    access: _native.Access,
    job: _native.StagedOptions,
    options: Mapping[str, Any],
) -> Any:
    """Opens a name as the engine's table or as a `Source`. Anything else stays as it is.

    `uri` and `access` are those of the table that it is merged into.
    """
    if not is_files(source):
        return source
    if not isinstance(source, Files) and (table := _find_table(to_uri(source), access)) is not None:
        return table
    schema = _native.Dataset.open(uri, job.read_version, access).schema
    files = read_files(source, _target(schema, job), access.storage_options)
    files.ingest_into(job.blobs, options)
    return files


def open_source(
    source: Any, settings: _native.MergeOptions, schema: pa.Schema | None = None
) -> Stream:
    """Takes what `find_source` gives, and tells `settings` whether its batches must be copied."""
    share = settings.job.memory_limit // 4
    settings.batches_last = is_in_memory(source) or isinstance(source, Source | _native.Dataset)
    if isinstance(source, Source):
        own, batches = source.schema, source.batches()
    elif isinstance(table := getattr(source, "_native", source), _native.Dataset):
        own, batches = _read_table(table, share)
    elif "lance" in sys.modules and isinstance(source, sys.modules["lance"].LanceDataset):
        own, batches = source.schema, source.to_batches(blob_handling="all_binary")
    elif is_open_table(source):
        uri, own_access = to_place(source).resolve()
        own, batches = _read_table(_native.Dataset.open(uri, source.version, own_access), share)
    else:
        return to_stream(source, schema)
    return schema or own, batches


def merge_here(
    uri: str, source: Stream, settings: _native.MergeOptions, progress: Any
) -> JobResult:
    """On this process's threads."""
    with reporting(progress, "Merging") as report:
        return to_result(_native.merge_columns(uri, *source, settings, report))


def merge_columns(
    uri: UriOrDataset | None = None,
    source: Any = None,
    *,
    on: Keys,
    right_on: Keys | None = None,
    overwrite: bool = False,
    **options: Unpack[MergeOptions],
) -> JobResult:
    """Joins the columns of `source` to the table's rows, with one commit or none.

    Args:
        source: Rows in any order and of any size: an Arrow stream, a DataFrame, an iterable of
            batches, a Lance table, `Files`, or the path or URI of a table, a file or a folder.
        on: Key columns, `_rowid`, `_rowaddr`, or `_rowoffset` with a `read_version`. A key may
            occur only once in the source, and a null matches nothing.
        right_on: What the source calls them, if that differs.
        overwrite: Whether the source's columns may be existing ones. Unmatched rows then keep their
            values; in new columns they get null.
        options: See `docs/merges.md`.
    """
    rest = dict(options)
    place = take_place(uri, rest)
    settings = merge_options(on, right_on, overwrite, rest)
    location, settings.job.access = place.resolve()
    source = find_source(source, location, settings.job.access, settings.job, options)
    stream = open_source(source, settings)
    return merge_here(location, stream, settings, options.get("progress"))
