"""`refresh`, `status` and `undeclare`."""

import importlib
import sys
import time
from collections.abc import Iterator
from contextlib import redirect_stdout
from dataclasses import asdict, dataclass
from typing import Annotated, Any, Literal

from rich.text import Text
from typer import Argument, Exit, Option

import pennon
from pennon._computed.refresh import Refresher, RefreshResult
from pennon._display.text import counted
from pennon._results import failure_facts
from pennon.cli import _failures, _transforms
from pennon.cli._job_options import engine_for
from pennon.cli._options import Filter, Json, Table, Version
from pennon.cli._output import grid, plain, show, show_json, show_summary, tell
from pennon.cli._rows import result_as_json
from pennon.cli._values import to_bytes, to_names
from pennon.errors import InvalidInputError

_Names = list[str] | None
Definitions = Annotated[
    str | None,
    Option(
        "--computed", metavar="CODE", help="A list of pennon.Computed: file.py:name or module:name."
    ),
]
Traceback = Annotated[bool, Option("--traceback", help="Show where your code raised.")]


@dataclass(frozen=True)
class Work:
    """What a refresh does."""

    columns: Annotated[
        _Names, Option("--columns", "-c", metavar="NAMES", help="Only these, and what they need.")
    ] = None
    filter: Filter = None
    limit: Annotated[int | None, Option(help="The most rows to compute for each column.")] = None
    force: Annotated[
        _Names, Option(metavar="NAMES", help="Recompute these in every row, corrections too.")
    ] = None
    keep_values: Annotated[
        _Names, Option(metavar="NAMES", help="Accept the values that these have, with no call.")
    ] = None
    retry_failed: Annotated[bool, Option("--retry-failed", help="Try failed rows again.")] = False
    write_mode: Annotated[
        Literal["auto", "columns", "rows"] | None,
        Option(help="Rewrite columns, or move the changed rows; auto."),
    ] = None
    commit_seconds: Annotated[
        float | None, Option(help="How often finished fragments are committed; 300.")
    ] = None
    checkpoint_seconds: Annotated[
        float | None, Option(help="The most work that a crash loses; 30.")
    ] = None
    commit_message: Annotated[str | None, Option(help="For the table's history.")] = None
    memory_limit: Annotated[
        str | None, Option(metavar="SIZE", help="For Pennon's own buffers in one process; 1GiB.")
    ] = None
    dry_run: Annotated[bool, Option("--dry-run", help="Count, and write nothing.")] = False

    def arguments(self) -> dict[str, Any]:
        lists = {
            name: to_names(getattr(self, name)) for name in ("columns", "force", "keep_values")
        }
        return (
            asdict(self) | lists | {"memory_limit": to_bytes("--memory-limit", self.memory_limit)}
        )


def _show_refreshed(result: RefreshResult, as_json: bool) -> None:
    if as_json:
        show_json({name: result_as_json(each) for name, each in result.items()})
    else:
        header, rows = result._cells()
        show(grid(header, rows, right=range(1, len(header))), plain(result._headline(), "bold"))
    for names, each in result._stages:
        if each.rows_failed:
            label, message = failure_facts(each)[0]
            rows_failed = counted(each.rows_failed, "row")
            tell("warning", f"{names[0]} failed in {rows_failed}. {label}: {message}")


def _run(refresher: Refresher, traceback: bool) -> RefreshResult:
    # What a transform prints is not the result.
    with redirect_stdout(sys.stderr), _transforms.blamed(traceback):
        return refresher.run()


def _watch(refresher: Refresher, seconds: float, traceback: bool, as_json: bool) -> None:
    """It outlasts an outage or a conflict, but no failure that the next run would meet too."""
    passing = (pennon.StorageError, pennon.CommitConflictError, pennon.CallTimeoutError)
    while True:
        time.sleep(seconds)
        try:
            result = _run(refresher, traceback)
        except (*passing, _failures.TransformError) as error:
            _failures.report(error)
            continue
        if any(each.rows_updated or each.rows_failed for each in result.values()):
            _show_refreshed(result, as_json)


def refresh(
    table: Table,
    work: Work,
    computed: Definitions = None,
    watch: Annotated[
        float | None,
        Option(
            metavar="SECONDS",
            min=0,
            help="Refresh again after each such pause, with the models loaded.",
        ),
    ] = None,
    ray: Annotated[bool, Option("--ray", help="Run on Ray: at RAY_ADDRESS, or else here.")] = False,
    quiet: Annotated[bool, Option("--no-progress", help="Show no progress bar.")] = False,
    traceback: Traceback = False,
    as_json: Json = False,
) -> None:
    """Compute the stale rows of computed columns.

    It adds the columns that are missing, and commits as it goes. Without --computed, it refreshes
    the SQL columns that the table records.

    Examples:
      pennon refresh docs.lance --computed pipeline.py:computed
      pennon refresh docs.lance --computed pipeline.py:computed --limit 1000
      pennon refresh docs.lance --computed pipeline.py:computed --ray --watch 60
    """
    if watch is not None and (work.force or work.keep_values or work.dry_run):
        raise InvalidInputError("--force, --keep-values and --dry-run are for one run, not --watch")
    with redirect_stdout(sys.stderr), _transforms.blamed(traceback):
        definitions = _transforms.load_definitions(computed)
    kind = Refresher
    if engine_for(ray) is not pennon:
        kind = importlib.import_module("pennon.ray._refresh").Refresher
    options = table.access | work.arguments() | {"progress": not quiet}
    with kind(table.uri, definitions, options, keep_loaded=watch is not None) as refresher:
        _show_refreshed(_run(refresher, traceback), as_json)
        if watch is not None:
            _watch(refresher, watch, traceback, as_json)


def status(
    table: Table,
    computed: Definitions = None,
    check: Annotated[bool, Option("--check", help="Exit with 9 if anything is stale.")] = False,
    version: Version = None,
    traceback: Traceback = False,
    as_json: Json = False,
) -> None:
    """Show how fresh the computed columns are.

    It needs no code, and calls none. With --computed, it judges by those definitions.

    Examples:
      pennon status docs.lance
      pennon status docs.lance --computed pipeline.py:computed --check
    """
    with redirect_stdout(sys.stderr), _transforms.blamed(traceback):
        definitions = _transforms.load_definitions(computed)
    found = table.open(version).status(definitions)
    if as_json:
        show_json({name: asdict(column) for name, column in found.items()})
    else:
        header, rows = found._cells()
        styled: Iterator[list[str | Text]] = (
            [
                name,
                plain(made_by, "dim"),
                fresh,
                plain(stale, "bold yellow" if each.stale else "green"),
                why,
            ]
            for each, (name, made_by, fresh, stale, why) in rows
        )
        show(
            *([grid(header, styled, right=[2, 3])] if rows else []),
            plain(found._headline(), "bold"),
        )
    if check and any(column.stale for column in found.values()):
        raise Exit(_failures.ROWS_ARE_STALE)


def undeclare(
    table: Table, column: Annotated[str, Argument(help="A computed column.")], as_json: Json = False
) -> None:
    """Make a computed column a plain one.

    Its values stay. Its definition and its stamps go.

    Examples:
      pennon undeclare docs.lance clean
    """
    version = pennon.undeclare(table.uri, column, **table.access)
    if as_json:
        return show_json({"version": version})
    show_summary(f"{column} is no longer computed. The table is at version {version}.")
