"""The options that say how to read a source."""

from collections.abc import Container
from dataclasses import dataclass, fields
from typing import Annotated, Any, Literal

from typer import Option

from pennon.errors import InvalidInputError

Format = Literal["parquet", "arrow", "csv", "jsonl", "blobs"]


def _source(help: str, *flags: str, metavar: str | None = None) -> Any:
    return Option(*flags, help=help, metavar=metavar, rich_help_panel="Source")


def _csv(help: str, *flags: str, **more: Any) -> Any:
    return Option(*flags, help=help, rich_help_panel="CSV, where the file does not tell", **more)


@dataclass(frozen=True)
class Input:
    """Each field has the name of its flag."""

    format: Annotated[Format | None, _source("By default, as the name ends.")] = None
    columns: Annotated[
        list[str] | None, _source("Only these columns.", "--columns", "-c", metavar="NAMES")
    ] = None
    type: Annotated[
        list[str] | None,
        _source("A column's type, such as zip=string. May be repeated.", metavar="NAME=TYPE"),
    ] = None
    encoding: Annotated[str | None, _csv("Such as cp1251 or shift_jis.", metavar="NAME")] = None
    delimiter: Annotated[str | None, _csv("One character, or tab.", metavar="CHAR")] = None
    header_row: Annotated[int | None, _csv("The row that names the columns.", min=1)] = None
    last_row: Annotated[int | None, _csv("The last row of data.", min=1)] = None
    decimal: Annotated[Literal["point", "comma"] | None, _csv("The decimal mark.")] = None
    date_order: Annotated[Literal["dmy", "mdy"] | None, _csv("How to read 01/02/2026.")] = None
    null: Annotated[
        list[str] | None, _csv("A cell that means no value. May be repeated.", metavar="TEXT")
    ] = None
    keep_spaces: Annotated[bool, _csv("Do not trim text.", "--keep-spaces")] = False

    def allow_only(self, names: Container[str], source: str) -> None:
        for field in fields(self):
            if field.name not in names and getattr(self, field.name) != field.default:
                flag = field.name.replace("_", "-")
                raise InvalidInputError(f"--{flag} does not apply to {source}")
