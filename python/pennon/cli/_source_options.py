"""The flags that say how to read a source."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Annotated, Any

import pyarrow as pa
from typer import Option

from pennon._sources.options import DateOrder, DecimalMark, Files, Format, Quoting
from pennon.cli._values import to_fields, to_names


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
    quoting: Annotated[Quoting | None, _csv("How a quote inside a cell is written.")] = None
    header_row: Annotated[int | None, _csv("The row that names the columns.", min=1)] = None
    last_row: Annotated[int | None, _csv("The last row of data.", min=1)] = None
    decimal: Annotated[DecimalMark | None, _csv("The decimal mark.")] = None
    date_order: Annotated[DateOrder | None, _csv("How to read 01/02/2026.")] = None
    null: Annotated[
        list[str] | None, _csv("A cell that means no value. May be repeated.", metavar="TEXT")
    ] = None
    keep_spaces: Annotated[bool, _csv("Do not trim text.", "--keep-spaces")] = False

    def files(self, names: Sequence[str]) -> Files:
        options: dict[str, Any] = asdict(self) | {"columns": to_names(self.columns)}
        types = pa.schema(to_fields(options.pop("type")))
        return Files(names, types=types, **options)
