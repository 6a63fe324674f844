"""The staged job, for any engine."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any, Self, Unpack

import pyarrow as pa

from pennon import _native
from pennon._arguments import fill, refuse_unknown, to_schema
from pennon._jobs.merge import Keys, SharedOptions, staged_options
from pennon._place import Place, PlaceOptions, UriOrDataset, take_place, to_place
from pennon._results import JobResult, to_result
from pennon._values.streams import to_stream
from pennon.errors import InvalidInputError

Map = Callable[[Callable[["AlignmentTask"], bytes], list["AlignmentTask"]], Iterable[bytes]]


class StagedOptions(SharedOptions, PlaceOptions, total=False):
    read_version: int | str | None


@dataclass(frozen=True)
class AlignmentTask:
    """A share of an alignment. It can be pickled, and is safe to run more than once."""

    _place: Place
    _job: bytes = field(repr=False)
    _task: bytes = field(repr=False)

    def run(self) -> bytes:
        return _native.run_task(self._job, self._task, self._place.resolve()[1], None, None)


def _to_bytes(argument: str, values: Iterable[bytes], maker: str) -> list[bytes]:
    listed = list(values) if isinstance(values, Iterable) else [values]
    if not all(isinstance(each, bytes) for each in listed):
        raise InvalidInputError(f"{argument} must be a list of what {maker} returned")
    return listed


class AlignmentPlan:
    """One try at committing a staged job. It stays in the process that made it."""

    def __init__(self, native: _native.AlignmentPlan, place: Place) -> None:
        self._native = native
        job = native.job
        self.tasks = [AlignmentTask(place, job, task) for task in native.tasks]
        """One for each fragment that gets values."""

    def commit(self, results: Iterable[bytes]) -> JobResult:
        """Takes what each task returned. After a conflict, the job may plan again."""
        return to_result(self._native.commit(_to_bytes("results", results, "the tasks' run")))


class StagedJob:
    """A backfill whose values any workers write, for any rows and in any order.

    It can be pickled, and owns its parts until it commits or is aborted. See `docs/merges.md`.
    """

    def __init__(self, native: _native.StagedJob, place: Place) -> None:
        self._native = native
        self._place = place

    @classmethod
    def create(
        cls,
        uri: UriOrDataset | None = None,
        schema: pa.Schema | None = None,
        *,
        on: Keys,
        overwrite: bool = False,
        **options: Unpack[StagedOptions],
    ) -> Self:
        """`schema` is that of the new values. The other arguments are those of `merge_columns`."""
        refuse_unknown(options, StagedOptions)
        rest = dict(options)
        place = take_place(uri, rest)
        settings = staged_options(on, None, overwrite, rest)
        location, settings.access = place.resolve()
        native = _native.StagedJob.create(location, to_schema("schema", schema), settings)
        return cls(native, place.pinned(location))

    @classmethod
    def open(
        cls,
        uri: UriOrDataset | None = None,
        job_id: str | None = None,
        **options: Unpack[PlaceOptions],
    ) -> Self:
        refuse_unknown(options, PlaceOptions)
        place = to_place(uri, **options)
        location, access = place.resolve()
        checked = fill(_native.StagedOptions(), job_id=job_id).job_id
        return cls(_native.StagedJob.open(location, checked, access), place.pinned(location))

    def __repr__(self) -> str:
        return f"<pennon.StagedJob {self.job_id!r}, on version {self.read_version}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return rejoin, (self._native.serialize(), self._place)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.abort()

    @property
    def job_id(self) -> str:
        """One that starts with `~` was made up."""
        return self._native.job_id

    @property
    def read_version(self) -> int:
        return self._native.read_version

    def write(self, data: Any) -> bytes:
        """Makes a durable part of `data`, which has the `on` columns and the values."""
        return self._native.write(*to_stream(data, _ANY))

    def parts(self) -> list[bytes]:
        """All that `write` has returned, in any process."""
        return self._native.parts()

    def plan_alignment(self, parts: Iterable[bytes], *, map: Map | None = None) -> AlignmentPlan:
        """Checks what other writers have done, and matches keys.

        Args:
            map: Such as a process pool's, to run the key-matching tasks. By default, local threads.
        """

        def execute(tasks: _native.TaskSet) -> None:
            assert map is not None
            job = tasks.job
            for result in map(
                AlignmentTask.run, [AlignmentTask(self._place, job, task) for task in tasks.tasks]
            ):
                tasks.accept(result)

        given = _to_bytes("parts", parts, "write")
        return AlignmentPlan(self._native.plan_alignment(given, map and execute), self._place)

    def abort(self) -> None:
        """Removes the job and its files, unless it has committed."""
        self._native.abort()


# The engine checks each batch against the job's own schema.
_ANY = pa.schema([])


def rejoin(job: bytes, place: Place) -> StagedJob:
    return StagedJob(_native.StagedJob.deserialize(job, place.resolve()[1]), place)
