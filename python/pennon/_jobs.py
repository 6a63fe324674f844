"""Backfills on local threads."""

import difflib
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, TypedDict, TypeVar, Unpack

import pyarrow as pa

from pennon import _native
from pennon._arguments import (
    Uri,
    copy_fields,
    fill,
    to_blob_options,
    to_names,
)
from pennon._display import result_html
from pennon._place import Place, PlaceOptions
from pennon._progress import Progress, reporting
from pennon._transforms import Transform, declared_schema, to_native
from pennon.errors import InvalidInputError

_Result = TypeVar("_Result")


class RunOptions(TypedDict, total=False):
    """How a job runs. `None` stands for the default."""

    concurrency: int | None
    memory_limit: int | None
    conflict_retries: int | None
    dry_run: bool
    progress: bool | Callable[[Progress], object] | None
    fn_constructor_kwargs: Mapping[str, Any] | None
    external_blob_mode: str | None
    allow_external_blob_outside_bases: bool | None


class JobOptions(RunOptions, PlaceOptions, total=False):
    batch_size: int | None
    read_version: int | str | None


@dataclass(frozen=True)
class JobResult:
    """What a job did; or, after a dry run, the rows and fragments that it would write."""

    version: int
    """The version that the job made, or else the one that it last saw."""
    rows_updated: int
    rows_pending: int
    """Matching rows that were appended while the job ran, and have no new values."""
    fragments_written: int
    bytes_read: int
    bytes_written: int
    indices_pruned: dict[str, int]
    """How many fragments each index no longer covers, by the index's name."""
    seconds: dict[str, float]
    """By stage. The stages overlap, and `read`, `transform` and `write` add up over threads."""

    def _repr_html_(self) -> str:
        return result_html(self)


def run_job(
    start: Callable[..., _Result],
    transform: Transform,
    schema: pa.Schema | None,
    read_columns: Iterable[str] | None,
    filter: str | None,
    options: Mapping[str, Any],
    access: _native.Access | None = None,
) -> _Result:
    """Calls `start` with the engine's transform, options and progress callback."""
    for name in options.keys() - JobOptions.__annotations__.keys():
        nearest = difflib.get_close_matches(name, JobOptions.__annotations__, n=1)
        hint = f"; did you mean {nearest[0]!r}?" if nearest else ""
        raise InvalidInputError(f"there is no option {name!r}{hint}")
    if filter is not None and not str(filter).strip():
        raise InvalidInputError("the filter is empty; pass None to match every row")
    rest = dict(options)
    native = to_native(transform, rest.pop("fn_constructor_kwargs", None), schema)
    progress = rest.pop("progress", None)
    names = None if read_columns is None else to_names("read_columns", read_columns)
    blobs = to_blob_options(rest)
    settings = fill(
        _native.JobOptions(), read_columns=names, filter=filter, access=access, blobs=blobs, **rest
    )
    with reporting(True if progress is None else progress, "Backfilling") as report:
        return start(native, settings, report)


def add_columns(
    uri: Uri | None = None,
    *,
    transform: Transform,
    read_columns: Iterable[str] | None = None,
    filter: str | None = None,
    output_schema: pa.Schema | None = None,
    **options: Unpack[JobOptions],
) -> JobResult:
    """Adds the columns that `transform` computes, with one commit or none.

    Args:
        transform: SQL expressions by column name; a function from a `RecordBatch` to as many rows;
            or a class with such a `__call__`, constructed once for each worker.
        read_columns: What a function is given. By default, all top-level columns but blobs.
        filter: A SQL condition. Other rows never reach the transform, and get null.
        output_schema: The new columns. By default they are nullable, with the types of the SQL or
            of the first batch.
        options: See `docs/backfills.md`.
    """
    schema = declared_schema(transform, output_schema)
    rest = dict(options)
    location, access = Place.take(uri, rest).resolve()
    result = run_job(
        lambda native, settings, report: _native.add_columns(
            location, native, settings, report, schema
        ),
        transform,
        schema,
        read_columns,
        filter,
        rest,
        access,
    )
    return copy_fields(JobResult, result)


def update_columns(
    uri: Uri | None = None,
    *,
    transform: Transform,
    columns: Iterable[str] | None = None,
    read_columns: Iterable[str] | None = None,
    filter: str | None = None,
    **options: Unpack[JobOptions],
) -> JobResult:
    """Overwrites `columns` in the rows that match `filter`, with one commit or none.

    Other rows keep their values, and other columns keep their files. `columns` may be left out if
    the transform is SQL or declares its schema. The other arguments are those of `add_columns`.
    """
    schema = declared_schema(transform)
    names = to_names("columns", (schema.names if schema else []) if columns is None else columns)
    rest = dict(options)
    location, access = Place.take(uri, rest).resolve()
    result = run_job(
        lambda native, settings, report: _native.update_columns(
            location, native, settings, report, names
        ),
        transform,
        schema,
        read_columns,
        filter,
        rest,
        access,
    )
    return copy_fields(JobResult, result)
