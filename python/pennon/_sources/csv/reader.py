"""The two passes, and what is settled for all columns together."""

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace
from functools import partial

import pyarrow as pa

from pennon._sources.csv.cells import Cells, QuotingError, Sheet
from pennon._sources.csv.column import Column, Conventions
from pennon._sources.csv.layout import folded, layout_of
from pennon._sources.options import Files, Quoting
from pennon._sources.source import Part, Target, require
from pennon._sources.source_file import SourceFile, note
from pennon.errors import InvalidInputError

_TOTALS = re.compile(r"(grand |sub)?(totals?|sum|summe|gesamt|totale|totaal):?", re.IGNORECASE)


def _positions(
    sheet: Sheet, expected: Collection[str], chosen: Sequence[str] | None
) -> dict[str, int]:
    """Of the named columns. A name that is `expected` but for case or spacing becomes that."""
    header, positions = sheet.layout.names, {}
    for i, name in enumerate(header):
        alike = [each for each in expected if folded(each) == folded(name) and each not in header]
        if name and name not in expected and alike:
            if len(alike) > 1:
                raise sheet.file.error(f"{name!r} may mean {alike[0]!r} or {alike[1]!r}; rename it")
            name = alike[0]
        if name in positions and (not chosen or name in chosen):
            raise sheet.file.error(f"two columns are named {name!r}", sheet.layout.header_row)
        if name:
            positions[name] = i
    return positions


def _refuse_unnamed(sheet: Sheet, batch: Sequence[Cells], before: int) -> None:
    """Except for a first column that counts the rows, as pandas does from 0 and R from 1."""
    for i, (name, cells) in enumerate(zip(sheet.layout.names, batch, strict=True), 1):
        texts = [] if name else cells.text.to_pylist()
        counts = ([str(n) for n in range(at, at + len(texts))] for at in (before, before + 1))
        if any(texts) and not (i == 1 and texts in counts):
            raise sheet.file.error(
                f"column {i} has values but no name; columns= picks the others, and header_row= "
                "names another header",
                sheet.layout.header_row,
            )


def _refuse_totals(batch: Sequence[Cells]) -> None:
    last = [cells.at(len(cells.rows) - 1) for cells in batch]
    first = next((cell for cell in last if cell.text), last[0])
    if _TOTALS.fullmatch(first.text):
        raise first.file.error(
            f"this looks like a row of totals; last_row={first.row - 1} leaves it out, and "
            f"last_row={first.row} keeps it",
            first.row,
        )


def _survey(sheet: Sheet, columns: Sequence[Column], positions: dict[str, int]) -> int:
    """Returns the number of rows."""
    rows, batch = 0, []
    for batch in sheet.batches():
        if not sheet.options.columns:
            _refuse_unnamed(sheet, batch, rows)
        for column in columns:
            column.survey(batch[positions[column.name]])
        rows += len(batch[0].rows)
    if batch and sheet.options.last_row is None:
        _refuse_totals(batch)
    return rows


def _survey_all(
    places: Sequence[tuple[Sheet, dict[str, int]]], new_columns: Callable[[], list[Column]]
) -> tuple[list[Sheet], list[Column], list[int]]:
    """Takes the first quoting that all files keep to, unless the user has named one."""
    first, errors = places[0][0], []
    usual: list[Quoting] = ["double", "backslash", "none"]
    usual = usual if first.layout.delimiter == "\t" else usual[:2]
    for quoting in [first.options.quoting] if first.options.quoting else usual:
        sheets, columns = [replace(sheet, quoting=quoting) for sheet, _ in places], new_columns()
        try:
            counts = [_survey(s, columns, at) for s, (_, at) in zip(sheets, places, strict=True)]
        except QuotingError as error:
            errors.append(error)
            continue
        if errors:
            note(f"{first.file.name} is read with quoting={quoting!r}")
        return sheets, columns, counts
    raise InvalidInputError(*errors[0].args)


def _shown(columns: Sequence[Column], ways: dict[str, str], flag: str) -> str | None:
    """The one of two `ways` that some cell proves and none rules out."""
    proofs = {way: (each, cell) for each in columns for way in ways if (cell := each.example(way))}
    if len(proofs) > 1:
        (way, (column, cell)), (_, (other, against)) = proofs.items()
        raise cell.error(
            column.name,
            f"has {ways[way]}, unlike {against.text!r} in row {against.row} of {other.name!r}; "
            f"give {flag}, and types= for a column that is text",
        )
    return next(iter(proofs), None)


def _decimal(columns: Sequence[Column], sheets: Sequence[Sheet]) -> str:
    ways = {"point": "a decimal point", "comma": "a decimal comma"}
    shown = _shown(columns, ways, "decimal=")
    delimiters = {sheet.layout.delimiter for sheet in sheets}
    # Those who write decimal commas use semicolons. Elsewhere, 1,2 may as well be a list.
    doubtful = shown == "comma" and delimiters != {";"}
    for column in columns:
        if not (cell := column.example("two ways")):
            continue
        by_default = not shown and delimiters == {","} and "." in cell.text
        if not (shown or by_default) or (
            doubtful and "." in cell.text and not column.example("comma")
        ):
            message = "may have decimals or thousands; give decimal='point' or decimal='comma'"
            raise cell.error(column.name, message)
    if doubtful:
        note(f"{sheets[0].file.name} is read with decimal commas; types= can keep a column as text")
    return shown or "point"


def _date_order(columns: Sequence[Column]) -> str:
    if shown := _shown(columns, {"dmy": "the day first", "mdy": "the month first"}, "date_order="):
        return shown
    for column in columns:
        if cell := column.example("open order"):
            message = "may have the day or the month first; give date_order='dmy' or mdy"
            raise cell.error(column.name, message)
    return "dmy"


def _batches(
    sheet: Sheet, columns: dict[int, Column], schema: pa.Schema, conventions: Conventions
) -> Iterator[pa.RecordBatch]:
    for batch in sheet.batches():
        pairs = zip(columns.items(), schema, strict=True)
        arrays = [column.convert(batch[i], field, conventions) for (i, column), field in pairs]
        yield pa.RecordBatch.from_arrays(arrays, schema=schema)


def read_csv(found: Sequence[SourceFile], options: Files, target: Target) -> list[Part]:
    """The files must have the same columns, in any order. Empty ones are passed over."""
    expected = dict.fromkeys([*target.fields, *target.keys, *(target.chosen or [])])
    places = []
    for file in found:
        if layout := layout_of(file, options, expected):
            sheet = Sheet(file, layout, options, "double")
            places.append((sheet, _positions(sheet, expected, target.chosen)))
            expected |= dict.fromkeys(places[-1][1])
    if not places:
        raise found[0].error("it is empty")
    stored = dict.fromkeys(name for _, positions in places for name in positions)
    in_folders = [name for name in found[0].partition if name not in stored]
    names = [name for name in target.chosen or stored if name not in in_folders]
    for sheet, positions in places:
        require([*target.keys, *target.typed, *names], [*positions, *in_folders], sheet.file.name)
    nulls = [options.null] if isinstance(options.null, str) else options.null or []
    quoted = {name for sheet, at in places for name in names if at[name] in sheet.layout.quoted}
    sheets, columns, counts = _survey_all(
        places, lambda: [Column(n, target.fields.get(n), nulls, n in quoted) for n in names]
    )
    for column in columns:
        column.refuse_strays()
    conventions = Conventions(
        options.decimal or _decimal(columns, sheets), options.date_order or _date_order(columns)
    )
    schema = pa.schema([column.settle(conventions) for column in columns])
    placed = ({positions[each.name]: each for each in columns} for _, positions in places)
    return [
        Part(sheet.file, schema, partial(_batches, sheet, own, schema, conventions), rows)
        for sheet, own, rows in zip(sheets, placed, counts, strict=True)
    ]
