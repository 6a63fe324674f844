"""From a function to a Typer command, with the groups of options that Typer lacks."""

import dataclasses
import inspect
from collections.abc import Callable
from typing import Any

import typer
from rich.markup import escape
from typer.core import TyperCommand


class _Command(TyperCommand):
    def format_help(self, ctx: Any, formatter: Any) -> None:
        """Prints the examples as they are: Rich would wrap them, and they are there to be copied."""
        examples, self.epilog = self.epilog, None
        super().format_help(ctx, formatter)
        formatter.write(f" Examples:{examples}")


def declare(app: typer.Typer, function: Callable[..., None], panel: str) -> None:
    """Adds a command, whose docstring is its help and ends with `Examples:`.

    A parameter that is a dataclass stands for its fields, so that commands can share options.
    """
    parameters = inspect.signature(function).parameters
    groups = {
        name: parameter.annotation
        for name, parameter in parameters.items()
        if dataclasses.is_dataclass(parameter.annotation)
    }
    flat = [
        member.replace(kind=inspect.Parameter.KEYWORD_ONLY)
        for name, parameter in parameters.items()
        for member in (_members(groups[name]) if name in groups else [parameter])
    ]

    def command(**values: Any) -> None:
        grouped = {
            name: group(**{member.name: values.pop(member.name) for member in _members(group)})
            for name, group in groups.items()
        }
        function(**grouped, **values)

    command.__signature__ = inspect.Signature(flat)  # type: ignore[attr-defined]
    command.__annotations__ = {parameter.name: parameter.annotation for parameter in flat}
    description, examples = (inspect.getdoc(function) or "").split("\n\nExamples:")
    paragraphs = (paragraph.replace("\n", " ") for paragraph in description.split("\n\n"))
    app.command(
        function.__name__.strip("_").replace("_", "-"),
        cls=_Command,
        help=escape("\n\n".join(paragraphs)),
        epilog=examples,
        rich_help_panel=panel,
    )(command)


def _members(group: Any) -> list[inspect.Parameter]:
    return list(inspect.signature(group).parameters.values())
