"""The list of commands, and the way in."""

import io
import sys
from collections.abc import Callable, Sequence
from typing import Annotated

import typer

import pennon
from pennon.cli import _failures
from pennon.cli._commands import backfill, computed, export, history, import_, info, look, upkeep
from pennon.cli._declare import declare

_COMMANDS: list[Callable[..., None]] = [
    computed.refresh,
    computed.status,
    computed.undeclare,
    backfill.add_columns,
    backfill.update_columns,
    backfill.merge_columns,
    upkeep.jobs,
    info.info,
    look.head,
    history.versions,
    history.restore,
    history.tag,
    history.branch,
    history.drop_columns,
    import_.import_,
    export.export,
    upkeep.compact,
    upkeep.cleanup,
    upkeep.validate,
]


def _show_version(asked: bool) -> None:
    if asked:
        print(f"pennon {pennon.__version__}")
        raise typer.Exit


def _pennon(
    context: typer.Context,
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show Pennon's version.")
    ] = False,
) -> None:
    """Fast, safe backfills for Lance tables. Each command's --help has examples."""
    if context.invoked_subcommand is None:
        print(context.get_help())


def _application() -> typer.Typer:
    app = typer.Typer(
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["--help", "-h"], "max_content_width": 100},
    )
    app.callback(invoke_without_command=True)(_pennon)
    for command in _COMMANDS:
        declare(app, command)
    return app


def main(arguments: Sequence[str] | None = None) -> int:
    """Runs a command line, by default the process's own, and returns its exit code."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # The locale may lack a cell's letters.
    try:
        with _failures.showing_notes():
            code: int | None = _application()(arguments, prog_name="pennon", standalone_mode=False)
    except _failures.EXPECTED as error:
        return _failures.report(error)
    return code or 0
