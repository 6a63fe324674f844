"""`Computed`, and its form for the engine."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, Literal, TypedDict, Unpack

import pyarrow as pa

from pennon import _native
from pennon._arguments import Filter, fill, refuse_unknown, to_choice, to_filter, to_names
from pennon._calls.failures import RetryOn
from pennon._computed.hashes import hash_of_arguments, hash_of_code
from pennon._jobs.backfill import TransformJob
from pennon._jobs.transforms import Transform, checkpoint_id
from pennon._safe_text import described
from pennon.errors import InvalidInputError


class CallOptions(TypedDict, total=False):
    """How a transform is called. `None` stands for the default. The last two are for Ray alone."""

    fn_constructor_kwargs: Mapping[str, Any] | None
    batch_size: int | None
    concurrency: int | None
    memory_limit: int | None
    conflict_retries: int | None
    checkpoint_seconds: float | None
    on_error: Literal["fail", "skip"] | None
    max_errors: int | None
    retries: int | None
    retry_on: RetryOn | None
    timeout: float | None
    rate_limit: float | None
    prepare_concurrency: int | None
    allow_external_blob_outside_bases: bool | None
    ray_remote_args: Mapping[str, Any] | None
    rows_per_task: int | None


class Computed:
    """The definition of a column, or of several that one transform computes together.

    Args:
        transform: SQL, as a string or as a dict by column name; or any Python transform. That of a
            single column may return just its values.
        read_columns: What a Python transform is given. `per_row` takes them from its parameters.
        version: A Python transform needs one. When it changes, or `fn_constructor_kwargs`,
            `read_columns` or `filter` do, every row is stale.
        filter: A SQL condition. The rows outside it are null.
        output_schema: The columns' types. By default, those of the SQL or of the first results.
        on_edit: When another writer changes an output, `"keep"` lets that stand until the row's
            inputs change. It is the default for Python. SQL is always recomputed.
        deduplicate: Whether rows with equal inputs share one call.
        track: For a large input, the small column that stands in for it when staleness is checked.
        options: See `docs/computed.md`.
    """

    def __init__(
        self,
        columns: str | Iterable[str],
        transform: str | Transform,
        *,
        read_columns: Iterable[str] | None = None,
        version: str | int | None = None,
        filter: Filter | None = None,
        output_schema: pa.Schema | None = None,
        on_edit: Literal["keep", "recompute"] | None = None,
        deduplicate: bool = False,
        track: Mapping[str, str] | None = None,
        **options: Unpack[CallOptions],
    ) -> None:
        refuse_unknown(options, CallOptions)
        self.columns = to_names("columns", [columns] if isinstance(columns, str) else columns)
        if isinstance(transform, str):
            if len(self.columns) != 1:
                raise InvalidInputError("SQL for several columns is a dict, by their names")
            transform = {self.columns[0]: transform}
        if checkpoint_id(transform):
            raise InvalidInputError("a refresh keeps its own checkpoints, and no checkpoint_file")
        if type(version) not in (str, int, type(None)):
            raise InvalidInputError(f"version must be text, not {described(version)}")
        self.transform = transform
        self.read_columns = None if read_columns is None else to_names("read_columns", read_columns)
        self.version = None if version is None else str(version)
        self.filter = to_filter(filter)
        self.output_schema = output_schema
        self.on_edit = on_edit
        self.deduplicate = deduplicate
        self.track = track
        self.options: dict[str, Any] = dict(options)
        Stage(self, {})

    def __repr__(self) -> str:
        version = "" if self.version is None else f", version={self.version!r}"
        return f"Computed({self.columns!r}{version})"


class Stage:
    """A definition, checked and in the engine's form. `defaults` are for options that it lacks."""

    def __init__(self, computed: Computed, defaults: Mapping[str, Any]) -> None:
        own = {name: value for name, value in computed.options.items() if value is not None}
        options = {**defaults, **own}
        self.ray_remote_args = options.pop("ray_remote_args", None)
        self.rows_per_task = options.pop("rows_per_task", None)
        self.concurrency = options.get("concurrency")
        if isinstance(computed.transform, Mapping) and "checkpoint_seconds" not in own:
            options.pop("checkpoint_seconds", None)
        job = TransformJob(
            computed.transform,
            computed.output_schema,
            computed.read_columns,
            computed.filter,
            options,
            computed.columns,
        )
        self.options = job.options
        self.callee = job.callee and replace(job.callee, may_omit_name=True)
        self.native = fill(
            _native.Computed(),
            columns=computed.columns,
            transform=self.callee.to_native() if self.callee else job.transform,
            version=computed.version,
            arguments=hash_of_arguments(options.get("fn_constructor_kwargs")),
            code=self.callee and hash_of_code(self.callee.target),
            on_edit=to_choice("on_edit", _native.OnEdit, computed.on_edit),
            deduplicate=computed.deduplicate,
            track=computed.track,
            options=self.options,
        )
        if job.schema is not None:
            self.native.set_output_schema(job.schema)


Definitions = Computed | Iterable[Computed] | None


def to_stages(computed: Definitions, defaults: Mapping[str, Any]) -> list[Stage]:
    if computed is None:
        return []
    listed = list(computed) if isinstance(computed, Iterable) else [computed]
    if not listed or not all(isinstance(each, Computed) for each in listed):
        raise InvalidInputError(
            f"computed must be a list of pennon.Computed, not {described(computed)}"
        )
    return [Stage(each, defaults) for each in listed]
