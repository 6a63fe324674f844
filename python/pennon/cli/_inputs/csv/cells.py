"""A file's cells as text.

Arrow reads a regular file in place. It knows nothing of ragged rows, and lets a stray quote swallow
the rows after it. So any other file is first copied through Python's strict parser.
"""

import csv
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce
from itertools import islice
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from pennon.cli._inputs.csv.layout import Layout
from pennon.cli._inputs.files import File
from pennon.cli._inputs.options import Input
from pennon.errors import InvalidInputError

_BLOCK = 4 << 20


class IrregularError(Exception):
    """The file needs `Sheet.tidy`."""


@dataclass(frozen=True)
class Cells:
    """Some cells of one column. The empty ones are null."""

    file: File
    rows: pa.Array
    raw: pa.Array
    text: pa.Array
    """Trimmed."""

    def at(self, i: int) -> "Cell":
        return Cell(self.file, self.rows[i].as_py(), self.text[i].as_py())


@dataclass(frozen=True)
class Cell:
    file: File
    row: int
    text: str

    def error(self, column: str, message: str) -> InvalidInputError:
        shown = self.text if len(self.text) <= 60 else self.text[:57] + "..."
        return self.file.error(f"{shown!r} in column {column!r} {message}", self.row)


def _is_suspect(raw: pa.Array) -> bool:
    """A line break, or a quote that Arrow did not take for one because a space came first."""
    return bool(pc.any(pc.match_substring_regex(raw, r'[\r\n]|^ +"')).as_py())


class Sheet:
    def __init__(self, file: File, layout: Layout, options: Input) -> None:
        self.file = file
        self.layout = layout
        self._last_row = options.last_row
        self._skips_spaces = layout.delimiter != " " and not options.keep_spaces
        self._copy: Path | None = None
        self._block = _BLOCK

    def _strict_rows(self) -> Iterator[list[str]]:
        names, delimiter, row = self.layout.names, self.layout.delimiter, 0
        named = max(i for i, name in enumerate(names, 1) if name)
        with self.file.text(self.layout.encoding) as text:
            reader = csv.reader(
                text, delimiter=delimiter, skipinitialspace=self._skips_spaces, strict=True
            )
            try:
                for row, cells in enumerate(islice(reader, self._last_row), 1):
                    if row <= self.layout.header_row or not "".join(cells).strip():
                        cells.clear()
                    elif len(cells) < named or "".join(cells[len(names) :]).strip():
                        raise self.file.error(
                            f"it has {len(cells)} cells between {delimiter!r}, and the header has "
                            f"{named}; mend it, or see --delimiter, --header-row and --last-row",
                            row,
                        )
                    yield (cells + [""] * len(names))[: len(names)]
            except csv.Error:
                message = "a quote is not closed, or one inside a cell is not doubled"
                raise self.file.error(message, row + 1) from None

    def tidy(self, scratch: Path) -> None:
        """Makes a regular copy with the same row numbers, or names the row that is at fault."""
        with tempfile.NamedTemporaryFile(
            "w", encoding="utf-8", newline="", dir=scratch, delete=False
        ) as copy:
            write = csv.writer(copy, delimiter=self.layout.delimiter).writerow
            longest = max(map(write, self._strict_rows()))
        self._copy = Path(copy.name)
        self._block = max(_BLOCK, 4 * longest)  # A row must fit in a block.

    def _raw_batches(self) -> Iterator[pa.RecordBatch]:
        if not (self._copy or self.layout.is_plain):
            raise IrregularError
        names = [str(i) for i in range(len(self.layout.names))]
        try:
            yield from arrow_csv.open_csv(
                self._copy or self.file.path,
                arrow_csv.ReadOptions(
                    block_size=self._block,
                    column_names=names,
                    skip_rows=0 if self._copy else self.layout.header_row,
                ),
                arrow_csv.ParseOptions(
                    delimiter=self.layout.delimiter,
                    newlines_in_values=True,
                    ignore_empty_lines=False,
                ),
                arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
            )
        except pa.ArrowInvalid:
            if self._copy:
                raise
            raise IrregularError from None

    def batches(self) -> Iterator[list[Cells]]:
        """The rows that are not empty, by column."""
        first = 1 if self._copy else self.layout.header_row + 1
        with self.file.blamed():
            for batch in self._raw_batches():
                if self._last_row is not None:
                    batch = batch.slice(0, max(self._last_row + 1 - first, 0))
                if not self._copy and any(map(_is_suspect, batch.columns)):
                    raise IrregularError
                rows = pa.arange(first, first + batch.num_rows)
                first += batch.num_rows
                trimmed = [pc.utf8_trim_whitespace(raw) for raw in batch.columns]
                texts = [pc.if_else(pc.equal(text, ""), None, text) for text in trimmed]
                kept = reduce(pc.or_, map(pc.is_valid, texts))
                if kept.false_count:
                    rows, batch = rows.filter(kept), batch.filter(kept)
                    texts = [text.filter(kept) for text in texts]
                if len(rows):
                    pairs = zip(batch.columns, texts, strict=True)
                    yield [Cells(self.file, rows, raw, text) for raw, text in pairs]
