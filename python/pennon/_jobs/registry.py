"""Finding jobs again, by their ids."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal, Unpack

from pennon import _native
from pennon._arguments import fill, refuse_unknown
from pennon._place import PlaceOptions, UriOrDataset, to_place


@dataclass(frozen=True)
class JobInfo:
    """A job that the table has a record of, as `list_jobs` gives it."""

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


def _resolve(uri: UriOrDataset | None, options: PlaceOptions) -> tuple[str, _native.Access]:
    refuse_unknown(options, PlaceOptions)
    return to_place(uri, **options).resolve()


def list_jobs(uri: UriOrDataset | None = None, **options: Unpack[PlaceOptions]) -> list[JobInfo]:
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
    uri: UriOrDataset | None = None, job_id: str | None = None, **options: Unpack[PlaceOptions]
) -> None:
    """Removes a job's files and frees its id. What it has committed stays."""
    location, access = _resolve(uri, options)
    _native.abort_job(location, fill(_native.JobOptions(), job_id=job_id).job_id, access)
