"""Reading, writing and compacting a table on Ray."""

import os
from collections.abc import Iterable, Mapping
from functools import cache
from typing import TYPE_CHECKING, Any, TypedDict, Unpack

import pyarrow as pa

from pennon import _native
from pennon._arguments import (
    Filter,
    Version,
    copy_fields,
    fill,
    refuse_unknown,
    to_schema,
    write_options,
)
from pennon._dataset import open_place
from pennon._dataset.maintenance import CompactionMetrics
from pennon._dataset.scanner import Columns
from pennon._dataset.writing import files_to_write
from pennon._place import PlaceOptions, UriOrDataset, is_open_table, to_place
from pennon._sources import Files, is_files
from pennon._values.blobs import DatasetBasePath
from pennon.errors import InvalidInputError
from pennon.ray._executor import Executor
from pennon.ray._merge import is_ray_dataset
from pennon.ray._request import RemoteArgs, Request, check_count
from pennon.ray._worker import Site

if TYPE_CHECKING:
    import ray.data


class ScannerOptions(TypedDict, total=False):
    columns: Columns | None
    filter: Filter | None
    batch_size: int | None
    with_row_id: bool | None
    with_row_address: bool | None
    blob_handling: str | None


class DatasetOptions(TypedDict, total=False):
    version: Version | None
    base_store_params: Mapping[str, Mapping[str, str]] | None


class CompactionOptions(TypedDict, total=False):
    target_rows_per_fragment: int | None
    materialize_deletions: bool | None
    materialize_deletions_threshold: float | None
    dead_bytes_threshold: float | None
    compact_indexed: bool | None
    num_threads: int | None


def _given(options: Mapping[str, Any] | None, known: type, **more: object) -> dict[str, Any]:
    """Without those that are `None`."""
    pairs = (*(options or {}).items(), *more.items())
    given = {name: value for name, value in pairs if value is not None}
    refuse_unknown(given, known)
    return given


def read_lance(
    uri: UriOrDataset | None = None,
    *,
    columns: Columns | None = None,
    filter: Filter | None = None,
    scanner_options: ScannerOptions | None = None,
    dataset_options: DatasetOptions | None = None,
    fragment_ids: Iterable[int] | None = None,
    with_metadata: bool = False,
    ray_remote_args: RemoteArgs | None = None,
    concurrency: int | None = None,
    override_num_blocks: int | None = None,
    **options: Unpack[PlaceOptions],
) -> "ray.data.Dataset":
    """The live rows of one version that match `filter`, with blobs as their bytes.

    Args:
        dataset_options: May give a `version` or a tag. By default, that of an open table, or else
            the latest at this call.
        with_metadata: Adds `_rowaddr`, which `merge_columns_from` needs, and `_fragid`.
    """
    import ray.data

    from pennon.ray._source import LanceSource, read

    request = Request(ray_remote_args, concurrency)
    opening = _given(dataset_options, DatasetOptions)
    where = _given(options, PlaceOptions)
    handle: Any = uri if is_open_table(uri) and "branch" not in where else None
    version = opening.pop("version", None if handle is None else handle.version)
    if any(where.setdefault(name, value) != value for name, value in opening.items()):
        raise InvalidInputError("base_store_params conflicts with the one in dataset_options")
    scanning = _given(scanner_options, ScannerOptions, columns=columns, filter=filter)
    table = open_place(to_place(uri, **where), version)
    source = LanceSource(table, scanning, fragment_ids, with_metadata)
    request.room()
    compute = ray.data.TaskPoolStrategy(concurrency)
    return read(source, request.given, compute=compute, override_num_blocks=override_num_blocks)


def write_lance(
    ds: "ray.data.Dataset | Files | str | os.PathLike[str]",
    uri: UriOrDataset | None = None,
    *,
    schema: pa.Schema | None = None,
    mode: str = "create",
    min_rows_per_file: int | None = None,
    max_rows_per_file: int = 64 << 20,
    max_bytes_per_file: int | None = None,
    data_storage_version: str | None = None,
    enable_stable_row_ids: bool = False,
    initial_bases: Iterable[DatasetBasePath] | None = None,
    target_bases: Iterable[str] | None = None,
    external_blob_mode: str | None = None,
    allow_external_blob_outside_bases: bool = False,
    ray_remote_args: RemoteArgs | None = None,
    concurrency: int | None = None,
    stream: bool = False,
    batch_size: int | None = None,
    resume_rows: int = 0,
    **options: Unpack[PlaceOptions],
) -> None:
    """`pennon.write_dataset` for a Ray dataset: workers write the files, and one commit follows.

    Args:
        ds: A Ray dataset; or `Files`, a path or a URI, which the workers must be able to read.
        min_rows_per_file: A task gathers blocks until it has so many rows; 1,048,576.
        stream: Writes fragments of `batch_size` rows (1,024), after skipping `resume_rows`.
    """
    if not (is_ray_dataset(ds) or is_files(ds)):
        raise InvalidInputError(f"ds must be a Ray dataset or files, not {type(ds).__name__}")
    from pennon.ray._blocks import Sink, schema_of
    from pennon.ray._source import rows_of

    refuse_unknown(options, PlaceOptions)
    if mode == "append" and uri is not None and options.get("table_id") is not None:
        raise InvalidInputError("to append, give either a uri or a namespace, not both")
    place = to_place(uri, creating=True, **options)
    request = Request(ray_remote_args, concurrency)
    if not stream and (batch_size is not None or resume_rows):
        raise InvalidInputError("batch_size and resume_rows need stream=True")
    check_count("batch_size", batch_size)
    check_count("resume_rows", resume_rows or None)
    check_count("min_rows_per_file", min_rows_per_file)
    check_count("max_rows_per_file", max_rows_per_file)
    if (min_rows_per_file or 1) > max_rows_per_file:
        raise InvalidInputError("min_rows_per_file cannot be more than max_rows_per_file")
    settings = write_options(
        mode=mode,
        initial_bases=initial_bases,
        target_bases=target_bases,
        external_blob_mode=external_blob_mode,
        allow_external_blob_outside_bases=allow_external_blob_outside_bases,
        max_rows_per_file=min(max_rows_per_file, batch_size or 1024)
        if stream
        else max_rows_per_file,
        max_bytes_per_file=max_bytes_per_file,
        data_storage_version=data_storage_version,
        enable_stable_row_ids=enable_stable_row_ids,
    )
    rows: Any = ds
    columns = None if schema is None else to_schema("schema", schema)
    resolve = cache(place.resolve)
    if is_files(ds):
        source = files_to_write(ds, place, resolve, columns, mode)
        source.ingest_into(settings.blobs, {"external_blob_mode": external_blob_mode})
        rows = rows_of(source, request.placement())
        columns = source.schema if columns is None else columns
    columns = schema_of(rows) if columns is None else columns
    if columns is None:
        if mode == "append":
            return
        raise InvalidInputError("the Ray dataset is empty, so a new table needs a schema")
    rows = rows.split_at_indices([resume_rows])[1] if resume_rows else rows
    location, settings.access = resolve()
    least = min_rows_per_file or min(1 << 20, settings.max_rows_per_file)
    sink = Sink(_write_part, Site(place.pinned(location)), columns, min_rows=least)
    _native.Dataset.write_from_parts(
        location, columns, lambda job: sink.run(job, rows, request), settings
    )


def _write_part(*arguments: Any) -> bytes:
    return _native.Dataset.write_part(*arguments)  # The engine's own cannot be pickled.


def compact_files(
    uri: UriOrDataset | None = None,
    *,
    compaction_options: CompactionOptions | None = None,
    num_workers: int = 4,
    ray_remote_args: RemoteArgs | None = None,
    **options: Unpack[PlaceOptions],
) -> CompactionMetrics | None:
    """`Dataset.optimize.compact_files`, with a task for each group of fragments.

    Returns `None` if there was nothing to do. `num_workers` and the option `num_threads` both bound
    the tasks that run at once.
    """
    refuse_unknown(options, PlaceOptions)
    given = _given(compaction_options, CompactionOptions)
    threads = given.pop("num_threads", num_workers)
    check_count("num_workers", num_workers)
    check_count("num_threads", threads)
    request = Request(ray_remote_args, min(num_workers, threads))
    settings = fill(_native.CompactionOptions(), **given)
    table = open_place(to_place(uri, **options), None)
    with Executor(Site(table._place), request) as executor:
        _, metrics = table._native.compact_files(settings, executor)
    return (
        copy_fields(CompactionMetrics, metrics)
        if metrics.fragments_removed or metrics.held_back_by
        else None
    )
