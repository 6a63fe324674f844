"""`refresh` and `undeclare`."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack
from typing import Any, Literal, Self, TypedDict, Unpack

from pennon import _native
from pennon._arguments import Filter, fill, refuse_unknown, to_choice, to_filter, to_names
from pennon._calls.instance_pool import InstancePool
from pennon._computed.definition import Definitions, to_stages
from pennon._display.markup import element, html_table
from pennon._display.text import size_text, text_table
from pennon._jobs.backfill import Executor
from pennon._jobs.progress import Progress, Report, reporting
from pennon._place import PlaceOptions, UriOrDataset, take_place, to_place
from pennon._results import JobResult, to_result
from pennon._safe_text import described
from pennon.errors import InvalidInputError

_DEFAULTS_FOR_STAGES = ("memory_limit", "conflict_retries", "checkpoint_seconds")


class RefreshRunOptions(TypedDict, total=False):
    """`None` stands for the default. The last three are for the definitions that lack their own."""

    columns: Iterable[str] | None
    filter: Filter | None
    limit: int | None
    force: Iterable[str] | None
    keep_values: Iterable[str] | None
    retry_failed: bool | None
    write_mode: Literal["auto", "columns", "rows"] | None
    commit_seconds: float | None
    commit_message: str | None
    dry_run: bool | None
    progress: bool | Callable[[Progress], object] | None
    memory_limit: int | None
    conflict_retries: int | None
    checkpoint_seconds: float | None


class RefreshOptions(RefreshRunOptions, PlaceOptions, total=False):
    pass


class RefreshResult(Mapping[str, JobResult]):
    """A result for each column, in the order in which they were refreshed.

    Columns that are computed together share one.
    """

    def __init__(self, stages: Iterable[tuple[list[str], JobResult]]) -> None:
        self._stages = list(stages)
        self._results = {name: result for names, result in self._stages for name in names}

    def __getitem__(self, column: str) -> JobResult:
        return self._results[column]

    def __iter__(self) -> Iterator[str]:
        return iter(self._results)

    def __len__(self) -> int:
        return len(self._results)

    def __repr__(self) -> str:
        header, rows = self._cells()
        return f"{text_table(header, rows, right=range(1, len(header)))}\n{self._headline()}"

    def _repr_html_(self) -> str:
        header, rows = self._cells()
        table = html_table(header, rows, right=range(1, len(header)))
        return element("div", table, element("p", self._headline())).markup

    def _headline(self) -> str:
        last = self._stages[-1][1]
        if last.dry_run:
            return "This was a dry run. A refresh would compute at most these rows."
        return f"The table is at version {last.version}."

    def _cells(self) -> tuple[list[str], list[list[str]]]:
        """A figure that is rarely other than zero shows only if it is."""
        results = [result for _, result in self._stages]
        rare = {"Moved": "rows_moved", "Failed": "rows_failed", "Pending": "rows_pending"}
        counts = {"Computed": "rows_computed", "Updated": "rows_updated"} | {
            title: name for title, name in rare.items() if any(getattr(r, name) for r in results)
        }
        header = ["Column", *counts, *([] if results[0].dry_run else ["Written", "Time"])]
        rows = [
            [
                ", ".join(names),
                *(f"{getattr(result, name):,}" for name in counts.values()),
                size_text(result.bytes_written),
                f"{result.seconds['total']:.2f} s",
            ][: len(header)]
            for names, result in self._stages
        ]
        return header, rows


class Refresher:
    """A call's arguments, checked. With `keep_loaded`, its runs share their models."""

    def __init__(
        self,
        table: UriOrDataset | None,
        computed: Definitions,
        options: Mapping[str, Any],
        keep_loaded: bool = False,
    ) -> None:
        refuse_unknown(options, RefreshOptions)
        rest = dict(options)
        self.place = take_place(table, rest)
        self._progress = rest.pop("progress", None)
        self.reports_progress = False
        defaults = {name: rest.pop(name, None) for name in _DEFAULTS_FOR_STAGES}
        self.stages = to_stages(computed, defaults)
        for stage in self.stages:
            if keep_loaded and stage.callee:
                stage.native.transform = InstancePool(stage.callee).to_native()
        for name in ("columns", "force", "keep_values"):
            rest[name] = None if rest.get(name) is None else to_names(name, rest[name])
        if rest["columns"] == []:
            raise InvalidInputError("columns is empty; pass None to refresh them all")
        rest["filter"] = to_filter(rest.get("filter"))
        if rest["filter"] is not None and not str(rest["filter"]).strip():
            raise InvalidInputError("the filter is empty; pass None to match every row")
        self.options = fill(
            _native.RefreshOptions(),
            write_mode=to_choice("write_mode", _native.UpdateMode, rest.pop("write_mode", None)),
            for_recorded=fill(_native.JobOptions(), **defaults | {"checkpoint_seconds": None}),
            **rest,
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        pass

    def run(self) -> RefreshResult:
        return self._run_with(*self.place.resolve(), None)

    def _run_with(
        self, uri: str, access: _native.Access, for_recorded: Executor | None
    ) -> RefreshResult:
        self.options.access = access
        report: Report | None = None
        with ExitStack() as bar:

            def begin_stage(column: str) -> None:
                nonlocal report
                bar.close()
                report = bar.enter_context(reporting(self._progress, f"Refreshing {column}"))
                self.reports_progress = report is not None

            stages = _native.refresh(
                uri,
                [stage.native for stage in self.stages],
                self.options,
                begin_stage,
                lambda now: report and report(now),
                for_recorded,
            )
        return RefreshResult((each.columns, to_result(each.result)) for each in stages)


def refresh(
    table: UriOrDataset | None = None,
    computed: Definitions = None,
    **options: Unpack[RefreshOptions],
) -> RefreshResult:
    """Adds the computed columns that are missing, and computes exactly the stale rows.

    It commits as it goes. After a crash, the same call goes on where it stopped.

    Args:
        computed: The definitions, in any order. Without them the recorded SQL columns are
            refreshed, and a Python one that is stale is an error.
        options: Among them `columns`, `filter` and `limit`, to do only part of the work; `force`,
            to recompute columns; and `keep_values`, to accept their values. See `docs/computed.md`.
    """
    return Refresher(table, computed, options).run()


def undeclare(
    table: UriOrDataset | None = None, name: str | None = None, **options: Unpack[PlaceOptions]
) -> int:
    """Keeps a computed column's values, and drops its definition and its stamps.

    That includes the columns which are computed with it. Returns the table's new version.
    """
    refuse_unknown(options, PlaceOptions)
    if not isinstance(name, str):
        raise InvalidInputError(f"name must be that of a column, not {described(name)}")
    uri, access = to_place(table, **options).resolve()
    return _native.undeclare(uri, name, access)
