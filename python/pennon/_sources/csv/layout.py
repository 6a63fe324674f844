"""Where the table lies in a file: its delimiter and its header, told from the first rows."""

import csv
import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice
from statistics import median_high
from typing import Any

from pennon._sources.csv import dates, numbers
from pennon._sources.options import Files
from pennon._sources.source_file import SourceFile, note
from pennon.errors import InvalidInputError

_SAMPLE_LINES = 200
_DELIMITERS = ",;\t|"
_VALUE = re.compile(f"{numbers.ANY}|{dates.ANY}", re.IGNORECASE)

_Rows = Sequence[Sequence[str]]


@dataclass(frozen=True)
class Layout:
    encoding: str
    delimiter: str
    header_row: int
    """Rows count from 1, as a spreadsheet shows them."""
    names: list[str]
    """Trimmed, and empty where the header has none."""
    quoted: Collection[int]
    """The columns whose cells have needless quotes, in a file whose numbers have none."""


def folded(name: str) -> str:
    """The same for names that differ in case or spacing."""
    return re.sub(r"[\s_-]+", "", unicodedata.normalize("NFKC", name).casefold())


def _rows(lines: Sequence[str], delimiter: str) -> list[list[str]]:
    rows = csv.reader(lines, delimiter=delimiter, skipinitialspace=delimiter != " ")
    return [[cell.strip() for cell in row] for row in rows]


def _widths(rows: _Rows) -> list[int]:
    return [len(row) for row in rows if any(row) and not (len(row) == 1 and row[0][0] == "#")]


def _regularity(rows: _Rows) -> int:
    """How many rows have the commonest number of cells, if that makes a table."""
    widths = _widths(rows)
    most = max(Counter(width for width in widths if width > 1).values(), default=0)
    return most if 2 * most >= len(widths) else 0


def _delimiter(file: SourceFile, lines: Sequence[str], options: Files) -> str:
    if (given := options.delimiter) is not None:
        given = "\t" if given in ("tab", r"\t") else given
        if len(given) != 1 or not given.isascii() or given in '"\r\n':
            raise InvalidInputError(f"delimiter= takes one character, or tab, not {given!r}")
        return given
    if declared := re.fullmatch(r'"?sep=([\t!#-~])"?\s*', lines[0]):
        return declared[1]
    start = (options.header_row or 1) - 1
    scores = {each: _regularity(_rows(lines, each)[start:]) for each in _DELIMITERS}
    best = [each for each in _DELIMITERS if scores[each] == max(scores.values())]
    if len(best) == 1 or not scores[best[0]]:
        return best[0]
    if "\t" in best:  # No one types a tab into every row.
        return "\t"
    raise file.error(f"both {best[0]!r} and {best[1]!r} split it evenly; give the delimiter=")


def _filled(row: Sequence[str]) -> int:
    return sum(map(bool, row))


def _below_titles(rows: _Rows) -> list[int]:
    """The positions of the rows that may be the header."""
    width = min(max(map(_filled, rows)), median_high(_widths(rows) or [1]))

    def is_title(row: Sequence[str], below: Sequence[str]) -> bool:
        if row[0].startswith("# ") and below and not any(map(_VALUE.fullmatch, below)):
            return True  # Above values, it would be NumPy's header.
        if _filled(row) == 1:  # But pandas leaves the first of two names empty.
            return width > 2 or (width == 2 and bool(row[0])) or row[0].startswith("sep=")
        return _filled(row) == 2 < width and (row[0].endswith(":") or row[0].startswith("# "))

    filled = [i for i, row in enumerate(rows) if any(row)]
    below = [*(rows[i] for i in filled[1:]), []]
    return [i for i, under in zip(filled, below, strict=False) if not is_title(rows[i], under)]


def _header_row(file: SourceFile, rows: _Rows, delimiter: str, expected: Collection[str]) -> int:
    candidates = _below_titles(rows)
    if not candidates:
        raise file.error("it has no header; header_row= says where that is")
    wanted = set(map(folded, expected))
    hits = {i: len(wanted.intersection(map(folded, rows[i]))) for i in candidates}
    # Only near the top, since a cell of data may happen to hold a column's name.
    best = max(candidates, key=lambda i: hits[i] if i < candidates[0] + 10 else 0)
    if not hits[best] and (value := next(filter(_VALUE.fullmatch, rows[best]), None)):
        raise file.error(
            f"{value!r} looks like a value, not a column's name; add a header, or say where it "
            "is with header_row=",
            best + 1,
        )
    is_bare = best == len(rows[0]) == 1 and not rows[0][0].startswith(("#", "sep="))
    if is_bare and delimiter != "," and not (hits[1] or any(map(_VALUE.fullmatch, chain(*rows)))):
        raise file.error(
            f"this may be a title, or the name of one column whose text has {delimiter!r}; give "
            "header_row=2, or a delimiter= that the file lacks",
            1,
        )
    if any(map(any, rows[:best])):
        note(f"{file.name}: the header is in row {best + 1}; header_row= names another")
    return best + 1


def _quoted(lines: Sequence[str], delimiter: str) -> set[int]:
    cells: set[tuple[int, Any]] = set()
    for line in lines:
        with suppress(ValueError, csv.Error):  # This reading takes each bare cell for a float.
            (row,) = csv.reader([line], delimiter=delimiter, quoting=csv.QUOTE_NONNUMERIC)
            cells.update(enumerate(row))
    bare = {i for i, cell in cells if isinstance(cell, float)}
    return {i for i, cell in cells if bare and i not in bare and cell and delimiter not in cell}


def layout_of(file: SourceFile, options: Files, expected: Collection[str]) -> Layout | None:
    """`expected` are names that the header may have. An empty file has no layout."""
    csv.field_size_limit(2**31 - 1)
    encoding = options.encoding or file.encoding()
    with file.text(encoding) as text:
        lines = list(islice(text, _SAMPLE_LINES + (options.header_row or 0)))
    if not any(map(str.strip, lines)):
        return None
    delimiter = _delimiter(file, lines, options)
    rows = _rows(lines, delimiter)
    header_row = options.header_row or _header_row(file, rows, delimiter, expected)
    if header_row > len(rows) or not any(rows[header_row - 1]):
        raise file.error("header_row= names an empty row", header_row)
    names = [" ".join(name.split()) for name in rows[header_row - 1]]
    return Layout(encoding, delimiter, header_row, names, _quoted(lines[header_row:], delimiter))
