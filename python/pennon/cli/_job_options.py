"""The options of the three backfill commands, and the engine's arguments for them."""

import importlib
import importlib.util
import sys
from dataclasses import asdict, dataclass
from types import ModuleType
from typing import Annotated, Any, Literal

from typer import Option

import pennon
from pennon.cli import _transforms
from pennon.cli._values import to_bytes, to_literal, to_names, to_pairs, to_version
from pennon.errors import InvalidInputError, UnsupportedError


def _given(**arguments: Any) -> dict[str, Any]:
    """The engine holds the defaults, and refuses what does not apply."""
    return {name: value for name, value in arguments.items() if value is not None}


def _transform(help: str, *flags: str, metavar: str | None = None) -> Any:
    return Option(*flags, help=help, metavar=metavar, rich_help_panel="Transform")


def _job(help: str, *flags: str, metavar: str | None = None) -> Any:
    return Option(*flags, help=help, metavar=metavar, rich_help_panel="Job")


def _ray(help: str, *flags: str) -> Any:
    return Option(*flags, help=help, rich_help_panel="Ray")


@dataclass(frozen=True)
class Computation:
    """How the new values are computed."""

    expressions: Annotated[
        list[str] | None,
        _transform("A column and its expression. May be repeated.", "--set", metavar="NAME=SQL"),
    ] = None
    transform: Annotated[
        str | None,
        _transform("A Python function or class: file.py:name or module:name.", metavar="CODE"),
    ] = None
    read: Annotated[
        list[str] | None,
        _transform("The columns that it is given. By default, all but blobs.", metavar="NAMES"),
    ] = None
    init: Annotated[
        list[str] | None,
        _transform("An argument for the class, as JSON or text.", metavar="NAME=VALUE"),
    ] = None
    batch_size: Annotated[int | None, _transform("The most rows in one call; 1024.")] = None
    on_error: Annotated[
        Literal["fail", "skip"] | None, _transform("With skip, failing rows keep their values.")
    ] = None
    max_errors: Annotated[int | None, _transform("The most rows to skip.")] = None
    check: Annotated[
        bool, _transform("Exit with 8 if any row was skipped. The commit stands.", "--check")
    ] = False
    retries: Annotated[
        int | None, _transform("Further tries of a call after a passing failure; 5.")
    ] = None
    retry_on: Annotated[
        list[str] | None,
        _transform("What counts as passing: an exception or a test of one.", metavar="CODE"),
    ] = None
    timeout: Annotated[float | None, _transform("Seconds for one call.")] = None
    rate_limit: Annotated[float | None, _transform("Calls a second, for the whole job.")] = None
    prepare_concurrency: Annotated[
        int | None, _transform("Threads for the class's prepare method; all cores.")
    ] = None
    preview: Annotated[
        int | None, _transform("Show the results for N rows, and write nothing.", metavar="N")
    ] = None
    traceback: Annotated[bool, _transform("Show where it raised.", "--traceback")] = False
    checkpoint_seconds: Annotated[
        float | None, _job("The most work that a worker loses in a crash; 30.")
    ] = None
    transform_version: Annotated[
        str | None, _job("Identifies the transform in a checkpoint, in place of its hash.")
    ] = None

    def arguments(self) -> dict[str, Any]:
        """Runs the user's module, if there is one."""
        if (self.expressions is None) == (self.transform is None):
            raise InvalidInputError("give either --set 'NAME = SQL' or --transform file.py:name")
        init = {name: to_literal(text) for name, text in to_pairs("--init", self.init).items()}
        return _given(
            transform=to_pairs("--set", self.expressions)
            if self.transform is None
            else _transforms.load(self.transform, init),
            read_columns=to_names(self.read),
            fn_constructor_kwargs=init or None,
            batch_size=self.batch_size,
            on_error=self.on_error,
            max_errors=self.max_errors,
            retries=self.retries,
            retry_on=_transforms.load_retry_test(self.retry_on) if self.retry_on else None,
            timeout=self.timeout,
            rate_limit=self.rate_limit,
            prepare_concurrency=self.prepare_concurrency,
            checkpoint_seconds=self.checkpoint_seconds,
            transform_version=self.transform_version,
        )


@dataclass(frozen=True)
class Job:
    """How any job runs."""

    dry_run: Annotated[bool, _job("Check and count, and write nothing.", "--dry-run")] = False
    job_id: Annotated[
        str | None, _job("Names the job, so that the same command goes on where it stopped.")
    ] = None
    concurrency: Annotated[
        int | None, _job("The most calls at once; 1 for local Python, 16 if async, else all cores.")
    ] = None
    memory_limit: Annotated[
        str | None, _job("For Pennon's own buffers in one process; 1GiB.", metavar="SIZE")
    ] = None
    read_version: Annotated[
        str | None, _job("The version or tag to plan on; the latest.", metavar="VERSION")
    ] = None
    conflict_retries: Annotated[
        int | None, _job("Rounds of redoing work after other writers; 10.")
    ] = None
    write_mode: Annotated[
        Literal["columns", "rows", "auto"] | None,
        _job("For columns that exist: rewrite them, or move the changed rows; columns."),
    ] = None
    commit_message: Annotated[str | None, _job("For the table's history.")] = None
    quiet: Annotated[bool, _job("Show no progress bar.", "--no-progress")] = False

    def arguments(self) -> dict[str, Any]:
        return _given(
            dry_run=self.dry_run,
            job_id=self.job_id,
            concurrency=self.concurrency,
            memory_limit=to_bytes("--memory-limit", self.memory_limit),
            read_version=to_version(self.read_version),
            conflict_retries=self.conflict_retries,
            write_mode=self.write_mode,
            commit_message=self.commit_message,
            progress=not self.quiet,
        )


def _require_ray(ray: bool) -> None:
    if ray and importlib.util.find_spec("ray") is None:
        raise UnsupportedError("--ray needs Ray: pip install 'pennon[ray]'")


def engine_for(ray: bool) -> ModuleType:
    """The module whose jobs to call. Load the transform first."""
    if not ray:
        return pennon
    _require_ray(ray)
    if module := sys.modules.get(_transforms.FILE_MODULE):
        # Other machines do not have the file.
        importlib.import_module("ray.cloudpickle").register_pickle_by_value(module)
    return importlib.import_module("pennon.ray")


@dataclass(frozen=True)
class Cluster:
    """Where a job runs."""

    ray: Annotated[bool, _ray("Run on Ray: at RAY_ADDRESS, or else here.", "--ray")] = False
    num_cpus: Annotated[float | None, _ray("CPUs for each worker.")] = None
    num_gpus: Annotated[float | None, _ray("GPUs for each worker.")] = None
    rows_per_task: Annotated[int | None, _ray("Split fragments that are larger.")] = None

    def __post_init__(self) -> None:
        _require_ray(self.ray)
        for name in _given(**asdict(self)).keys() - {"ray"}:
            if not self.ray:
                raise InvalidInputError(f"--{name.replace('_', '-')} needs --ray")

    def arguments(self) -> dict[str, Any]:
        resources = _given(num_cpus=self.num_cpus, num_gpus=self.num_gpus)
        return _given(ray_remote_args=resources or None, rows_per_task=self.rows_per_task)
