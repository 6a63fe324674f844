"""`Files`: what to read, and how."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, Literal, get_args

import pyarrow as pa

from pennon._arguments import to_uri
from pennon.errors import InvalidInputError

Format = Literal["parquet", "arrow", "csv", "jsonl", "blobs"]
Quoting = Literal["double", "backslash", "none"]
DecimalMark = Literal["point", "comma"]
DateOrder = Literal["dmy", "mdy"]

_CHOICES = {"format": Format, "quoting": Quoting, "decimal": DecimalMark, "date_order": DateOrder}
_FOR_CSV = "delimiter quoting header_row last_row decimal date_order null keep_spaces"


@dataclass(frozen=True)
class Files:
    """Files as a source of rows, for `write_dataset` and `merge_columns`.

    A plain path or URI serves too. `Files` adds the options that settle what a file leaves open.

    Args:
        paths: One file or folder, or several files of one format, on any store.
        format: By default, as the content or the name tells.
        columns: Only these columns. A merge also reads its keys.
        types: The types of some columns, by name or as a schema.
        encoding: The encoding of CSV or JSON Lines, such as `cp1251`.
        delimiter: One character, or `tab`. This and the following options are for CSV.
        quoting: Whether a quote inside a quoted cell is doubled or follows a backslash. With
            `none`, a quote is a character like any other.
        header_row: The row that names the columns. Rows count from 1.
        last_row: The last row of data.
        decimal: The decimal mark.
        date_order: How to read 01/02/2026.
        null: Cells that mean no value.
        keep_spaces: Whether to keep the spaces around text that is not quoted.
        storage_options: For the files' store. By default, the table's own.
    """

    paths: str | os.PathLike[str] | Sequence[str | os.PathLike[str]]
    _: KW_ONLY
    format: Format | None = None
    columns: Sequence[str] | None = None
    types: Mapping[str, pa.DataType] | pa.Schema | None = None
    encoding: str | None = None
    delimiter: str | None = None
    quoting: Quoting | None = None
    header_row: int | None = None
    last_row: int | None = None
    decimal: DecimalMark | None = None
    date_order: DateOrder | None = None
    null: str | Sequence[str] | None = None
    keep_spaces: bool = False
    storage_options: Mapping[str, str] | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        for name, choices in _CHOICES.items():
            if getattr(self, name) not in (None, *get_args(choices)):
                raise InvalidInputError(f"{name}= takes one of {', '.join(get_args(choices))}")
        for name in ("header_row", "last_row"):
            if (row := getattr(self, name)) is not None and not (type(row) is int and row > 0):
                raise InvalidInputError(f"{name}= takes a row's number, which counts from 1")


def names_in(files: Files) -> list[str]:
    paths: Any = files.paths if isinstance(files.paths, list | tuple) else [files.paths]
    if not paths:
        raise InvalidInputError("no file is named")
    return [to_uri(each) for each in paths]


def refuse_unused(files: Files, format: Format) -> None:
    unused = [] if format == "csv" else _FOR_CSV.split()
    for name in unused + ([] if format in ("csv", "jsonl") else ["encoding"]):
        if getattr(files, name):
            raise InvalidInputError(f"{name}= does not apply to the format {format}")
