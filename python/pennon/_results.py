"""What jobs report."""

from dataclasses import dataclass, fields
from datetime import datetime
from typing import Literal, Unpack

import pyarrow as pa

from pennon import _native
from pennon._arguments import Uri, fill, refuse_unknown
from pennon._display import result_html
from pennon._place import Place, PlaceOptions

_ERRORS = pa.schema([("_rowaddr", pa.uint64()), ("message", pa.string())])


@dataclass(frozen=True)
class JobResult:
    """What a job did; or, after a dry run, the rows and fragments that it would write."""

    version: int
    """The version that the job made, or else the one that it last saw."""
    rows_updated: int
    rows_pending: int
    """Matching rows that were appended while the job ran, and have no new values."""
    rows_unmatched: int
    """Rows of a merge's source that matched no live row."""
    rows_failed: int
    errors: pa.Table
    """The `_rowaddr` and the `message` of each row that `on_error="skip"` left as it was."""
    fragments_written: int
    bytes_read: int
    bytes_written: int
    indices_pruned: dict[str, int]
    """How many fragments each index no longer covers, by the index's name."""
    seconds: dict[str, float]
    """By stage. The stages overlap, and `read`, `transform` and `write` add up over threads."""

    def _repr_html_(self) -> str:
        return result_html(self)


def to_result(native: _native.JobResult) -> JobResult:
    failures = native.errors
    errors = pa.table([[each[i] for each in failures] for i in range(2)], schema=_ERRORS)
    own = {"rows_failed": len(failures), "errors": errors}
    rest = {f.name: getattr(native, f.name) for f in fields(JobResult) if f.name not in own}
    return JobResult(**own, **rest)


@dataclass(frozen=True)
class JobInfo:
    job_id: str
    """One that starts with `~` was made up, for a job that was given none."""
    operation: str
    state: Literal["open", "committed"]
    rows_done: int
    """The table's physical rows that need no more work; or the rows in a staged job's parts."""
    rows_total: int
    bytes_held: int
    version: int
    """The version that it made, or else the one that it began on."""
    updated: datetime


def _resolve(uri: Uri | None, options: PlaceOptions) -> tuple[str, _native.Access]:
    refuse_unknown(options, PlaceOptions)
    return Place(uri, **options).resolve()


def list_jobs(uri: Uri | None = None, **options: Unpack[PlaceOptions]) -> list[JobInfo]:
    """The jobs that hold files in the table, and those with a `job_id` that have committed."""
    return [
        JobInfo(
            job.job_id,
            job.operation,
            "committed" if job.committed else "open",
            job.rows_done,
            job.rows_total,
            job.bytes_held,
            job.version,
            datetime.fromtimestamp(job.updated),
        )
        for job in _native.list_jobs(*_resolve(uri, options))
    ]


def abort_job(
    uri: Uri | None = None, job_id: str | None = None, **options: Unpack[PlaceOptions]
) -> None:
    """Removes a job's files and frees its id. What it has committed stays."""
    location, access = _resolve(uri, options)
    _native.abort_job(location, fill(_native.JobOptions(), job_id=job_id).job_id, access)
