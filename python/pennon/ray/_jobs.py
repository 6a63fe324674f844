"""Backfills that compute their values from the table's rows."""

import inspect
from collections.abc import Callable, Iterable, Mapping
from typing import Any, Unpack

import pyarrow as pa

from pennon import _native
from pennon._arguments import fill, refuse_unknown
from pennon._dataset import open_place
from pennon._jobs import backfill
from pennon._jobs.backfill import TransformJob
from pennon._jobs.transforms import Transform, is_batch_udf
from pennon._place import UriOrDataset, take_place
from pennon._results import JobResult
from pennon.errors import InvalidInputError
from pennon.ray._executor import Executor, pickled
from pennon.ray._merge import columns_before
from pennon.ray._request import RemoteArgs, Request
from pennon.ray._worker import Factory, Function, Site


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
        filter: str | None,
        options: Mapping[str, Any],
    ) -> None:
        refuse_unknown(options, JobOptions)
        rest = dict(options)
        self.place = take_place(uri, rest)
        self._request = Request(
            rest.pop("ray_remote_args", None),
            rest.pop("concurrency", None),
            inspect.isclass(transform),
        )
        rows_per_task = rest.pop("rows_per_task", None)
        self.job = TransformJob(transform, output_schema, read_columns, filter, rest)
        fill(self.job.options, rows_per_task=rows_per_task)

    def run(self, start: Callable[[str, _native.Access, Executor], JobResult]) -> JobResult:
        transform = pickled(self.job.transform) if callable(self.job.transform) else None
        uri, access = self.place.resolve()
        site = Site(self.place.pinned(uri))
        plain = self._request.without_resources()
        with Executor(site, self._request, plain, transform) as executor:
            return start(uri, access, executor)


def add_columns(
    uri: UriOrDataset | None = None,
    *,
    transform: Transform,
    read_columns: Iterable[str] | None = None,
    filter: str | None = None,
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
    filter: str | None = None,
    **options: Unpack[JobOptions],
) -> JobResult:
    """`pennon.update_columns`, with the options of this module's `add_columns`."""
    call = _Call(uri, transform, None, read_columns, filter, options)
    return call.run(lambda uri, access, executor: call.job.update(uri, access, columns, executor))


def _given_lists(factory: Factory) -> Factory:
    def make() -> Function:
        function = factory()
        return lambda batch: function(batch.to_pydict())

    return make


def add_columns_from(
    uri: UriOrDataset | None = None,
    *,
    transform: Transform,
    read_columns: Iterable[str] | None = None,
    filter: str | None = None,
    output_schema: pa.Schema | None = None,
    **options: Unpack[JobOptions],
) -> JobResult:
    """As `add_columns`; but a function that is no `BatchUDF` is given a dict of Python lists, and
    by default it reads blobs too."""
    call = _Call(uri, transform, output_schema, read_columns, filter, options)
    job = call.job
    if callable(job.transform):
        if not is_batch_udf(transform):
            job.transform = _given_lists(job.transform)
        if read_columns is None:
            table = open_place(call.place, job.options.read_version)
            as_bytes = table.scanner(blob_handling="all_binary").projected_schema
            if as_bytes != table.scanner().projected_schema:
                job.options.read_columns = columns_before(table, job.options.job_id)
    return call.run(job.add)
