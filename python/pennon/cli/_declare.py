"""From a function to a Typer command, with the groups of options that Typer lacks."""

import dataclasses
import inspect
from collections.abc import Callable
from typing import Any

import typer
from typer.core import TyperCommand

from pennon.cli._verbose import Verbose, logging_to_standard_error


class _Command(TyperCommand):
    """Plain help. Typer's panels cut long flags short, and wrap examples that are to be copied."""

    def format_options(self, ctx: Any, formatter: Any) -> None:
        sections: dict[str, list[tuple[str, str]]] = {"Arguments": [], "Options": []}
        for parameter in self.get_params(ctx):
            usual = "Arguments" if parameter.param_type_name == "argument" else "Options"
            if record := parameter.get_help_record(ctx):
                title = getattr(parameter, "rich_help_panel", None) or usual
                sections.setdefault(title, []).append(record)
        for title, records in sections.items():
            with formatter.section(title):
                formatter.write_dl(records)

    def format_epilog(self, ctx: Any, formatter: Any) -> None:
        formatter.write(f"\nExamples:{self.epilog}")


def declare(app: typer.Typer, function: Callable[..., None]) -> None:
    """Adds a command, whose docstring is its help and ends with `Examples:`.

    A parameter that is a dataclass stands for its fields, so that commands can share options.
    Every command also gets `--verbose`.
    """
    parameters = inspect.signature(function).parameters
    groups: dict[str, Any] = {
        name: parameter.annotation
        for name, parameter in parameters.items()
        if dataclasses.is_dataclass(parameter.annotation)
    }
    flat = [
        member.replace(kind=inspect.Parameter.KEYWORD_ONLY)
        for name, parameter in parameters.items()
        for member in (_members(groups[name]) if name in groups else [parameter])
    ]
    flat.append(
        inspect.Parameter("verbose", inspect.Parameter.KEYWORD_ONLY, default=0, annotation=Verbose)
    )

    def command(verbose: int, **values: Any) -> None:
        grouped = {
            name: group(**{member.name: values.pop(member.name) for member in _members(group)})
            for name, group in groups.items()
        }
        with logging_to_standard_error(verbose):
            function(**grouped, **values)

    command.__signature__ = inspect.Signature(flat)  # type: ignore[attr-defined]
    command.__annotations__ = {parameter.name: parameter.annotation for parameter in flat}
    description, examples = (inspect.getdoc(function) or "").split("\n\nExamples:")
    app.command(
        function.__name__.strip("_").replace("_", "-"),
        cls=_Command,
        help=description,
        epilog=examples,
    )(command)


def _members(group: Any) -> list[inspect.Parameter]:
    return list(inspect.signature(group).parameters.values())
