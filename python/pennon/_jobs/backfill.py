"""Backfills that compute their values from the table's rows."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from typing import Any, Literal, TypedDict, TypeVar, Unpack

import pyarrow as pa

from pennon import _native
from pennon._arguments import fill, refuse_unknown, to_blob_options, to_choice, to_names
from pennon._jobs.fingerprint import fingerprint
from pennon._jobs.progress import Progress, Report, reporting
from pennon._jobs.transforms import (
    NativeTransform,
    Transform,
    checkpoint_id,
    declared_schema,
    to_native,
)
from pennon._place import PlaceOptions, UriOrDataset, take_place
from pennon._results import JobResult, to_result
from pennon.errors import InvalidInputError, PennonError

_Result = TypeVar("_Result")
Executor = Callable[[_native.TaskSet], None]


class RunOptions(TypedDict, total=False):
    """How a job runs. `None` stands for the default."""

    concurrency: int | None
    memory_limit: int | None
    conflict_retries: int | None
    dry_run: bool
    progress: bool | Callable[[Progress], object] | None
    fn_constructor_kwargs: Mapping[str, Any] | None
    job_id: str | None
    checkpoint_seconds: float | None
    transform_version: str | None
    on_error: Literal["fail", "skip"] | None
    max_errors: int | None
    external_blob_mode: str | None
    allow_external_blob_outside_bases: bool | None


class JobOptions(RunOptions, PlaceOptions, total=False):
    batch_size: int | None
    read_version: int | str | None


class TransformJob:
    """A call's arguments, checked and in the engine's form. `options` have no `PlaceOptions`."""

    def __init__(
        self,
        transform: Transform,
        output_schema: pa.Schema | None,
        read_columns: Iterable[str] | None,
        filter: str | None,
        options: Mapping[str, Any],
    ) -> None:
        refuse_unknown(options, JobOptions)
        if filter is not None and not str(filter).strip():
            raise InvalidInputError("the filter is empty; pass None to match every row")
        rest = dict(options)
        constructor_kwargs = rest.pop("fn_constructor_kwargs", None)
        self.schema = declared_schema(transform, output_schema)
        self.transform: NativeTransform = to_native(transform, constructor_kwargs, self.schema)
        self._progress = rest.pop("progress", None)
        self._passing_id = checkpoint_id(transform)
        if self._passing_id and rest.get("job_id"):
            raise InvalidInputError("give either a job_id or a checkpoint_file, not both")
        rest["job_id"] = rest.get("job_id") or self._passing_id
        if rest["job_id"] and callable(transform) and rest.get("transform_version") is None:
            rest["transform_version"] = fingerprint(transform, constructor_kwargs)
        self.options = fill(
            _native.JobOptions(),
            read_columns=None if read_columns is None else to_names("read_columns", read_columns),
            filter=filter,
            blobs=to_blob_options(rest),
            on_error=to_choice("on_error", _native.OnError, rest.pop("on_error", None)),
            **rest,
        )

    def run(
        self,
        start: Callable[[NativeTransform, _native.JobOptions, Report | None], _Result],
        uri: str,
        access: _native.Access,
    ) -> _Result:
        """Calls `start` with the engine's transform, options and progress callback."""
        with reporting(self._progress, "Backfilling") as report:
            result = start(self.transform, self.options, report)
        if self._passing_id and not self.options.dry_run:
            with suppress(PennonError):  # The job has succeeded, and may have left no record.
                _native.abort_job(uri, self._passing_id, access)
        return result

    def add(self, uri: str, access: _native.Access, executor: Executor | None = None) -> JobResult:
        self.options.access = access
        return to_result(
            self.run(
                lambda transform, options, report: _native.add_columns(
                    uri, transform, options, report, executor, self.schema
                ),
                uri,
                access,
            )
        )

    def targets(self, columns: Iterable[str] | None) -> list[str]:
        """The columns that an update overwrites: those given, or else those that it declares."""
        declared = self.schema.names if self.schema else []
        return to_names("columns", declared if columns is None else columns)

    def update(
        self,
        uri: str,
        access: _native.Access,
        columns: Iterable[str] | None,
        executor: Executor | None = None,
    ) -> JobResult:
        names = self.targets(columns)
        self.options.access = access
        return to_result(
            self.run(
                lambda transform, options, report: _native.update_columns(
                    uri, transform, options, report, executor, names
                ),
                uri,
                access,
            )
        )


def add_columns(
    uri: UriOrDataset | None = None,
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
    rest = dict(options)
    place = take_place(uri, rest)
    return TransformJob(transform, output_schema, read_columns, filter, rest).add(*place.resolve())


def update_columns(
    uri: UriOrDataset | None = None,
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
    rest = dict(options)
    place = take_place(uri, rest)
    job = TransformJob(transform, None, read_columns, filter, rest)
    return job.update(*place.resolve(), columns)
