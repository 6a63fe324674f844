"""Backfills that compute their values from the table's rows."""

import dataclasses
import pickle
from collections.abc import Callable, Iterable, Mapping
from typing import Any, Unpack

import pyarrow as pa
import ray

from pennon import _native
from pennon._arguments import Filter, fill, refuse_unknown
from pennon._dataset import open_place
from pennon._jobs import backfill
from pennon._jobs.backfill import TransformJob
from pennon._jobs.transforms import Transform, is_batch_udf
from pennon._place import UriOrDataset, take_place
from pennon._results import JobResult
from pennon.errors import InvalidInputError
from pennon.ray._errors import portable, unwrapped
from pennon.ray._executor import Executor, pickled
from pennon.ray._merge import columns_before
from pennon.ray._pools import kill_unfinished
from pennon.ray._request import RemoteArgs, Request
from pennon.ray._worker import Site


class JobOptions(backfill.JobOptions, total=False):
    ray_remote_args: RemoteArgs | None
    rows_per_task: int | None


class _Call:
    """A call's arguments, checked. `job` may be adjusted before it runs."""

    def __init__(
        self,
        uri: UriOrDataset | None,
        transform: Transform,
        output_schema: pa.Schema | None,
        read_columns: Iterable[str] | None,
        filter: Filter | None,
        options: Mapping[str, Any],
        columns: Iterable[str] | None = None,
    ) -> None:
        refuse_unknown(options, JobOptions)
        rest = dict(options)
        self.place = take_place(uri, rest)
        remote_args, concurrency = rest.pop("ray_remote_args", None), rest.pop("concurrency", None)
        rows_per_task = rest.pop("rows_per_task", None)
        self.job = TransformJob(transform, output_schema, read_columns, filter, rest, columns)
        callee = self.job.callee
        self.request = Request(remote_args, concurrency, bool(callee and callee.is_class))
        # A worker makes many such calls at once, so `concurrency` counts calls too.
        counts_calls = callee and (callee.asynchronous or callee.per_row)
        calls = concurrency if counts_calls else None
        fill(self.job.options, rows_per_task=rows_per_task, concurrency=calls)

    def run(self, start: Callable[[str, _native.Access, Executor], JobResult]) -> JobResult:
        transform = pickled(self.job.callee) if self.job.callee else None
        uri, access = self.place.resolve()
        site = Site(self.place.pinned(uri))
        plain = self.request.without_resources()
        with Executor(site, self.request, plain, transform, self._is_watched) as executor:
            return start(uri, access, executor)

    def _is_watched(self) -> bool:
        """A task that skips rows must learn whether the transform has worked anywhere else."""
        return self.job.reports_progress or self.job.options.on_error == _native.OnError.skip


def add_columns(
    uri: UriOrDataset | None = None,
    *,
    transform: Transform,
    read_columns: Iterable[str] | None = None,
    filter: Filter | None = None,
    output_schema: pa.Schema | None = None,
    reader_schema: pa.Schema | None = None,
    **options: Unpack[JobOptions],
) -> JobResult:
    """`pennon.add_columns`, with a Ray task for each fragment.

    Args:
        reader_schema: lance-ray's name for `output_schema`.
        options: Also `ray_remote_args`, for the tasks that call the transform, and `rows_per_task`,
            which splits larger fragments. `concurrency` bounds the tasks.
    """
    if reader_schema is not None and output_schema is not None:
        raise InvalidInputError("give either output_schema or reader_schema, not both")
    schema = output_schema if reader_schema is None else reader_schema
    call = _Call(uri, transform, schema, read_columns, filter, options)
    return call.run(call.job.add)


def update_columns(
    uri: UriOrDataset | None = None,
    *,
    transform: Transform,
    columns: Iterable[str] | None = None,
    read_columns: Iterable[str] | None = None,
    filter: Filter | None = None,
    **options: Unpack[JobOptions],
) -> JobResult:
    """`pennon.update_columns`, with the options of this module's `add_columns`."""
    call = _Call(uri, transform, None, read_columns, filter, options, columns)
    return call.run(call.job.update)


def _preview(pickled_arguments: pa.Buffer) -> pa.Table:
    with portable():
        return backfill.preview(**pickle.loads(pickled_arguments))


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
    """`pennon.preview`, in one Ray task with `ray_remote_args`."""
    call = _Call(table, transform, output_schema, read_columns, filter, options, columns)
    local = {
        name: options.get(name) for name in backfill.JobOptions.__annotations__ if name in options
    }
    local |= {"concurrency": call.job.options.concurrency, "progress": None}
    arguments = {
        "table": table,
        "transform": transform,
        "n": n,
        "columns": None if columns is None else call.job.columns,
        "read_columns": call.job.options.read_columns,
        "filter": filter,
        "output_schema": output_schema,
    }
    with unwrapped():
        call.request.room()
        # A process that has loaded a model must not linger.
        wanted = {
            name: call.request.options[name]
            for name in call.request.options.keys() - {"max_restarts"}
        }
        task: Any = ray.remote(**wanted | {"max_calls": 1})(_preview)
        ref = task.remote(pickled(arguments | local))
        try:
            return ray.get(ref)
        finally:
            kill_unfinished([ref])


def add_columns_from(
    uri: UriOrDataset | None = None,
    *,
    transform: Transform,
    read_columns: Iterable[str] | None = None,
    filter: Filter | None = None,
    output_schema: pa.Schema | None = None,
    **options: Unpack[JobOptions],
) -> JobResult:
    """As `add_columns`; but a function that is no `BatchUDF` is given a dict of Python lists, and
    by default it reads blobs too."""
    call = _Call(uri, transform, output_schema, read_columns, filter, options)
    job = call.job
    if job.callee and not job.callee.per_row:
        if not is_batch_udf(transform):
            job.callee = dataclasses.replace(job.callee, takes_lists=True)
        if read_columns is None:
            table = open_place(call.place, job.options.read_version)
            as_bytes = table.scanner(blob_handling="all_binary").projected_schema
            if as_bytes != table.scanner().projected_schema:
                job.options.read_columns = columns_before(table, job.options.job_id)
    return call.run(job.add)
