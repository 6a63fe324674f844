"""A file's cells as text. Python's strict parser splits them, and so names the row at fault."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, tee
from typing import Any

import pyarrow as pa

from pennon._sources.csv.layout import Layout
from pennon._sources.options import Files, Quoting
from pennon._sources.source_file import SourceFile
from pennon.errors import InvalidInputError

_BLOCK = 1 << 20
_ESCAPE = re.compile(r'(\\\\)|\\"')


class QuotingError(InvalidInputError):
    """The file may be sound with another quoting."""


@dataclass(frozen=True)
class Cell:
    file: SourceFile
    row: int
    text: str

    def error(self, column: str, message: str) -> InvalidInputError:
        shown = self.text if len(self.text) <= 60 else self.text[:57] + "..."
        return self.file.error(f"{shown!r} in column {column!r} {message}", self.row)


@dataclass(frozen=True)
class Cells:
    """Some cells of one column."""

    file: SourceFile
    rows: Sequence[int]
    text: pa.Array

    def at(self, i: int) -> Cell:
        return Cell(self.file, self.rows[i], self.text[i].as_py())


@dataclass(frozen=True)
class Sheet:
    file: SourceFile
    layout: Layout
    options: Files
    quoting: Quoting

    def _misquoted(self, message: str, row: int) -> QuotingError:
        return QuotingError(*self.file.error(f"{message}; see quoting=", row).args)

    def _unquoted(self, cells: list[str], record: str) -> Iterator[str]:
        """Quotes keep a cell's spaces, and only between them is a backslash an escape."""
        for cell in cells:
            bare = cell if self.options.keep_spaces else cell.strip()
            escapes = self.quoting == "backslash" and "\\" in cell
            if (bare != cell or escapes) and '"' + cell.replace('"', '""') + '"' in record:
                bare = cell.replace("\\\\", "\\") if escapes else cell
            yield bare

    def _rows(self, text: Iterable[str]) -> Iterator[tuple[int, list[str], int]]:
        """Each row below the header that is not empty, with its number and its size."""
        delimiter, width, row, read = self.layout.delimiter, len(self.layout.names), 0, 0
        named = max(i for i, name in enumerate(self.layout.names, 1) if name)
        trims, quotes = not self.options.keep_spaces, self.quoting != "none"
        if self.quoting == "backslash":
            text = (_ESCAPE.sub(lambda found: found[1] or '""', line) for line in text)
        text, lines = tee(text)
        dialect: Any = {"skipinitialspace": trims and delimiter != " ", "strict": True}
        dialect["quoting"] = csv.QUOTE_MINIMAL if quotes else csv.QUOTE_NONE
        reader = csv.reader(text, delimiter=delimiter, **dialect)
        try:
            for row, cells in enumerate(islice(reader, self.options.last_row), 1):
                record, read = next(lines), read + 1
                if read < reader.line_num:
                    spanned = [record, *islice(lines, reader.line_num - read)]
                    record, read = "".join(spanned), reader.line_num
                    if {line.count("\t") + 1 for line in spanned} == {width} and width > 1:
                        raise self._misquoted("a quoted cell seems to swallow whole rows", row)
                if quotes and '"' in record:
                    cells = list(self._unquoted(cells, record))
                elif trims:
                    cells = list(map(str.strip, cells))
                # pandas writes a null as "", where a bare one would make an empty row.
                is_null = width == 1 and record.startswith('""')
                if row <= self.layout.header_row or not (any(cells) or is_null):
                    continue
                if len(cells) != width:
                    if len(cells) < named or any(cells[width:]):
                        raise self._ragged(len(cells), named, row, '"' in record)
                    cells = (cells + [""] * width)[:width]
                yield row, cells, len(record)
        except csv.Error:
            message = "a quote is not closed, or one inside a cell is not doubled"
            raise self._misquoted(message, row + 1) from None

    def _ragged(self, cells: int, named: int, row: int, has_quotes: bool) -> InvalidInputError:
        message = (
            f"it has {cells} cells between {self.layout.delimiter!r}, and the header has {named}; "
            "mend it, or see delimiter=, header_row= and last_row="
        )
        return self._misquoted(message, row) if has_quotes else self.file.error(message, row)

    def batches(self) -> Iterator[list[Cells]]:
        """The rows, by column."""
        with self.file.text(self.layout.encoding) as text:
            remaining = self._rows(text)
            while True:
                numbers, flat, room = [], [], _BLOCK
                for number, cells, size in remaining:
                    numbers.append(number)
                    flat += cells
                    if (room := room - size) <= 0:
                        break
                if not numbers:
                    return
                width = len(self.layout.names)
                columns = (pa.array(flat[i::width], pa.string()) for i in range(width))
                yield [Cells(self.file, numbers, column) for column in columns]
