"""Backfills that compute their values from the table's rows."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any, Literal, TypedDict, TypeVar, Unpack

import pyarrow as pa

from pennon import _native
from pennon._arguments import (
    Filter,
    fill,
    refuse_unknown,
    to_blob_options,
    to_choice,
    to_filter,
    to_names,
    to_sql_columns,
)
from pennon._calls.failures import RetryOn
from pennon._jobs.fingerprint import fingerprint
from pennon._jobs.progress import Progress, Report, reporting
from pennon._jobs.transforms import (
    Transform,
    checkpoint_id,
    declared_schema,
    to_callee,
)
from pennon._place import PlaceOptions, UriOrDataset, take_place
from pennon._results import JobResult, to_result
from pennon._safe_text import described
from pennon.errors import InvalidInputError, PennonError

_Result = TypeVar("_Result")
Executor = Callable[[_native.TaskSet], None]
NativeTransform = list[tuple[str, str]] | _native.Callee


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
    retries: int | None
    retry_on: RetryOn | None
    timeout: float | None
    rate_limit: float | None
    prepare_concurrency: int | None
    write_mode: Literal["columns", "rows", "auto"] | None
    commit_message: str | None
    external_blob_mode: str | None
    allow_external_blob_outside_bases: bool | None


class JobOptions(RunOptions, PlaceOptions, total=False):
    batch_size: int | None
    read_version: int | str | None


class TransformJob:
    """A call's arguments, checked and in the engine's form. `options` have no `PlaceOptions`.

    `columns` are those that an update overwrites; by default, those that the transform declares.
    """

    def __init__(
        self,
        transform: Transform,
        output_schema: pa.Schema | None,
        read_columns: Iterable[str] | None,
        filter: Filter | None,
        options: Mapping[str, Any],
        columns: Iterable[str] | None = None,
    ) -> None:
        refuse_unknown(options, JobOptions)
        filter = to_filter(filter)
        if filter is not None and not str(filter).strip():
            raise InvalidInputError("the filter is empty; pass None to match every row")
        rest = dict(options)
        constructor_kwargs = rest.pop("fn_constructor_kwargs", None)
        self.schema = declared_schema(transform, output_schema)
        declared = self.schema.names if self.schema else []
        self.columns = to_names("columns", declared if columns is None else columns)
        retry_on = rest.pop("retry_on", None)
        self.callee = to_callee(transform, constructor_kwargs, self.schema, self.columns, retry_on)
        inputs = None if read_columns is None else to_names("read_columns", read_columns)
        if self.callee:
            inputs = self.callee.read_columns(inputs)
        self.reports_progress = False
        self._progress = rest.pop("progress", None)
        self._passing_id = checkpoint_id(transform)
        if self._passing_id and rest.get("job_id"):
            raise InvalidInputError("give either a job_id or a checkpoint_file, not both")
        rest["job_id"] = rest.get("job_id") or self._passing_id
        if rest["job_id"] and callable(transform) and rest.get("transform_version") is None:
            rest["transform_version"] = fingerprint(transform, constructor_kwargs)
        self.options = fill(
            _native.JobOptions(),
            read_columns=inputs,
            filter=filter,
            blobs=to_blob_options(rest),
            on_error=to_choice("on_error", _native.OnError, rest.pop("on_error", None)),
            write_mode=to_choice("write_mode", _native.UpdateMode, rest.pop("write_mode", None)),
            transform_name=self.callee and self.callee.name,
            **rest,
        )
        self.transform: NativeTransform
        if self.callee:
            self.callee = replace(self.callee, rate_limit=self.options.rate_limit)
            self.transform = self.callee.to_native()
        elif isinstance(transform, Mapping):
            self.transform = to_sql_columns(transform)

    def run(
        self,
        start: Callable[[NativeTransform, _native.JobOptions, Report | None], _Result],
        uri: str,
        access: _native.Access,
    ) -> _Result:
        """Calls `start` with the engine's transform, options and progress callback."""
        with reporting(self._progress, "Backfilling") as report:
            self.reports_progress = report is not None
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

    def update(
        self,
        uri: str,
        access: _native.Access,
        executor: Executor | None = None,
    ) -> JobResult:
        self.options.access = access
        return to_result(
            self.run(
                lambda transform, options, report: _native.update_columns(
                    uri, transform, options, report, executor, self.columns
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
    filter: Filter | None = None,
    output_schema: pa.Schema | None = None,
    **options: Unpack[JobOptions],
) -> JobResult:
    """Adds the columns that `transform` computes, with one commit or none.

    Args:
        transform: SQL expressions by column name; a function from a `RecordBatch` to as many rows;
            or a class with such a `__call__`, constructed once for each worker. Either may be
            async, or be made by `per_row`.
        read_columns: What a function is given. By default, all top-level columns but blobs.
        filter: SQL or a pyarrow expression. Other rows never reach the transform, and get null.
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
    filter: Filter | None = None,
    **options: Unpack[JobOptions],
) -> JobResult:
    """Overwrites `columns` in the rows that match `filter`, with one commit or none.

    Other rows keep their values, and other columns keep their files. `columns` may be left out if
    the transform is SQL or declares its schema. The other arguments are those of `add_columns`.
    """
    rest = dict(options)
    place = take_place(uri, rest)
    job = TransformJob(transform, None, read_columns, filter, rest, columns)
    return job.update(*place.resolve())


def preview(
    table: UriOrDataset | None = None,
    *,
    transform: Transform,
    n: int = 10,
    columns: Iterable[str] | None = None,
    read_columns: Iterable[str] | None = None,
    filter: Filter | None = None,
    output_schema: pa.Schema | None = None,
    **options: Unpack[JobOptions],
) -> pa.Table:
    """Runs `transform` on the first `n` matching rows, and writes nothing.

    It takes the arguments of `add_columns` or `update_columns`. The result has the inputs, the new
    values as they would be stored, and `NAME (old)` for each column that exists. With
    `on_error="skip"`, `_error` says why a row failed.
    """
    rest = dict(options)
    place = take_place(table, rest)
    if type(n) is not int or not 0 < n < 2**63:
        raise InvalidInputError(f"n must be a positive integer, not {described(n)}")
    for name in ("job_id", "checkpoint_seconds", "transform_version", "commit_message"):
        rest.pop(name, None)  # They concern only what a job records.
    job = TransformJob(transform, output_schema, read_columns, filter, rest, columns)
    uri, job.options.access = place.resolve()
    existing = [] if columns is None else job.columns
    return _native.preview(uri, job.transform, job.options, n, existing, job.schema)
