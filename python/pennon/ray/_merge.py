"""Backfills whose values come from a Ray dataset, or from any other source."""

import sys
from collections.abc import Callable, Collection, Iterator, Mapping
from typing import TYPE_CHECKING, Any, Unpack

import pyarrow as pa

from pennon import _native
from pennon._arguments import refuse_unknown
from pennon._dataset import Dataset, open_place
from pennon._jobs import merge
from pennon._jobs.merge import Keys, find_source, merge_options, open_source
from pennon._jobs.progress import reporting
from pennon._place import Place, UriOrDataset, take_place
from pennon._results import JobResult, to_result
from pennon._sources import Files, Source
from pennon.errors import InvalidInputError
from pennon.ray._executor import Executor
from pennon.ray._request import RemoteArgs, Request, check_count
from pennon.ray._worker import Site

if TYPE_CHECKING:
    import ray.data

_ADDRESS = "_rowaddr"


class MergeOptions(merge.MergeOptions, total=False):
    ray_remote_args: RemoteArgs | None


def is_ray_dataset(source: object) -> bool:
    return "ray.data" in sys.modules and isinstance(source, sys.modules["ray.data"].Dataset)


def columns_before(table: Dataset, job_id: str) -> list[str]:
    """The table's columns as the job first saw them, so that the same call is the same job."""
    for job in _native.list_jobs(table.uri, table._access) if job_id else []:
        if job.job_id == job_id:
            table = table.checkout_version(job.version - job.committed)
    names: list[str] = table.schema.names
    return names


def _write_part(
    job: bytes, schema: pa.Schema, batches: Iterator[pa.RecordBatch], access: _native.Access
) -> bytes:
    return _native.StagedJob.deserialize(job, access).write(schema, batches)


def _schema_of(rows: "ray.data.Dataset", ignored: Collection[str] = ()) -> pa.Schema:
    from pennon.ray._blocks import schema_of

    if (schema := schema_of(rows, ignored)) is None:
        raise InvalidInputError("the Ray dataset is empty, so its columns are not known")
    return schema


class _Call:
    """A call's arguments, checked."""

    def __init__(
        self,
        uri: UriOrDataset | None,
        on: Keys,
        right_on: Keys | None,
        overwrite: bool,
        options: Mapping[str, Any],
    ) -> None:
        refuse_unknown(options, MergeOptions)
        rest = dict(options)
        place = take_place(uri, rest)
        self.request = Request(rest.pop("ray_remote_args", None), rest.pop("concurrency", None))
        self._progress = rest.get("progress")
        self.settings = merge_options(on, right_on, overwrite, rest)
        self.uri, self.settings.job.access = place.resolve()
        self.site = Site(place.pinned(self.uri))

    def from_cluster(
        self,
        rows: "ray.data.Dataset",
        schema: pa.Schema,
        ignored: Collection[str] = (),
        batch_size: int | None = None,
    ) -> JobResult:
        from pennon.ray import _blocks

        if self.settings.dry_run:
            blocks = rows.iter_batches(batch_size=None, batch_format=None)
            return self.from_here(schema, _blocks.to_batches(blocks, ignored))
        sink = _blocks.Sink(_write_part, self.site, schema, ignored, batch_size)
        return self._run(schema, lambda job: sink.run(job, rows, self.request))

    def from_here(self, schema: pa.Schema, batches: Iterator[pa.RecordBatch]) -> JobResult:
        if self.settings.dry_run:
            return merge.merge_here(self.uri, (schema, batches), self.settings, self._progress)

        def write_parts(job: bytes) -> list[bytes]:
            self.request.room()
            return [_write_part(job, schema, batches, self.settings.job.access)]

        return self._run(schema, write_parts)

    def _run(self, schema: pa.Schema, write_parts: Callable[[bytes], list[bytes]]) -> JobResult:
        with (
            Executor(self.site, self.request) as executor,
            reporting(self._progress, "Merging") as report,
        ):
            return to_result(
                _native.merge_parts(self.uri, schema, write_parts, self.settings, report, executor)
            )


def _on_cluster(
    source: Any, access: _native.Access, placement: RemoteArgs
) -> "tuple[ray.data.Dataset, pa.Schema] | None":
    """What `find_source` gives, as a Ray dataset, if workers can read it."""
    if not (isinstance(source, Source | _native.Dataset | Dataset) or is_ray_dataset(source)):
        return None
    from pennon.ray import _source

    if is_ray_dataset(source):
        return source, _schema_of(source)
    if isinstance(source, Source):
        return _source.rows_of(source, placement), source.schema
    if isinstance(source, _native.Dataset):
        stores = {name: getattr(access, name) for name in ("storage_options", "base_store_params")}
        source = Dataset(source, Place(source.uri, **stores), access)
    # Blobs come as bytes, and the table's own schema keeps them blobs.
    return _source.read(_source.LanceSource(source, {}, None, False), placement), source.schema


def merge_columns(
    uri: UriOrDataset | None = None,
    source: Any = None,
    *,
    on: Keys,
    right_on: Keys | None = None,
    overwrite: bool = False,
    **options: Unpack[MergeOptions],
) -> JobResult:
    """`pennon.merge_columns`, with keys matched and rows aligned on the cluster.

    Workers read a `source` that is a Ray dataset, a Pennon dataset, a path, a URI, or `Files` on an
    object store. The driver reads any other.
    """
    call = _Call(uri, on, right_on, overwrite, options)
    job = call.settings.job
    found = find_source(source, call.uri, job.access, job, options)
    on_driver = isinstance(source, Files) and any(
        p.file.storage_options is None for p in found.parts
    )
    if not on_driver and (remote := _on_cluster(found, job.access, call.request.placement())):
        return call.from_cluster(*remote)
    return call.from_here(*open_source(found, call.settings))


def merge_columns_from(
    uri: UriOrDataset | None = None,
    ds: "ray.data.Dataset | None" = None,
    *,
    batch_size: int | None = None,
    require_full_coverage: bool = True,
    **options: Unpack[MergeOptions],
) -> JobResult:
    """Adds the columns of `ds` that the table lacks, by `_rowaddr`. It ignores the others.

    Args:
        ds: Rows in any order, such as from `read_lance(..., with_metadata=True)`.
        batch_size: The most rows that a worker hands to the engine at once; by default, a block.
        require_full_coverage: Whether every live row must get a value. Otherwise it gets null.
    """
    if ds is None or not is_ray_dataset(ds):
        raise InvalidInputError(f"ds must be a Ray dataset, not {type(ds).__name__}")
    check_count("batch_size", batch_size)
    call = _Call(uri, _ADDRESS, None, False, options)
    call.settings.require_full_coverage = bool(require_full_coverage)
    job = call.settings.job
    table = open_place(call.site.place, job.read_version)
    ignored = {*columns_before(table, job.job_id), "_fragid", "_rowid"}
    schema = _schema_of(ds, ignored)
    if _ADDRESS not in schema.names:
        raise InvalidInputError(
            "ds must contain '_rowaddr', which read_lance(..., with_metadata=True) gives"
        )
    if len(schema) == 1:
        raise InvalidInputError(
            "ds has no new columns; merge_columns(..., overwrite=True) replaces existing ones"
        )
    return call.from_cluster(ds, schema, ignored, batch_size)
