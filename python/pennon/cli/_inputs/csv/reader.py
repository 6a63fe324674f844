"""The two passes, and what is settled for all columns together."""

import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import pyarrow as pa

from pennon.cli._inputs.csv.cells import Cells, IrregularError, Sheet
from pennon.cli._inputs.csv.column import Column, Conventions
from pennon.cli._inputs.csv.layout import folded, layout_of
from pennon.cli._inputs.files import File
from pennon.cli._inputs.options import Input
from pennon.cli._inputs.source import Source, Target, require
from pennon.cli._values import to_fields, to_names

_TOTALS = re.compile(r"(grand |sub)?(totals?|sum|summe|gesamt|totale|totaal):?", re.IGNORECASE)


def _positions(sheet: Sheet, expected: Collection[str], chosen: list[str]) -> dict[str, int]:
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


def _refuse_unnamed(sheet: Sheet, batch: Sequence[Cells]) -> None:
    for i, (name, cells) in enumerate(zip(sheet.layout.names, batch, strict=True), 1):
        if not name and cells.text.null_count < len(cells.text):
            raise sheet.file.error(
                f"column {i} has values but no name; --columns picks the others, and --header-row "
                "names another header",
                sheet.layout.header_row,
            )


def _refuse_totals(batch: Sequence[Cells]) -> None:
    last = [cells.at(len(cells.rows) - 1) for cells in batch]
    first = next(cell for cell in last if cell.text)
    if _TOTALS.fullmatch(first.text):
        raise first.file.error(
            f"this looks like a row of totals; --last-row {first.row - 1} leaves it out, and "
            f"--last-row {first.row} keeps it",
            first.row,
        )


def _survey(
    sheet: Sheet, columns: Sequence[Column], positions: dict[str, int], options: Input
) -> int:
    """Returns the number of rows."""
    rows, batch = 0, []
    for batch in sheet.batches():
        if not options.columns:
            _refuse_unnamed(sheet, batch)
        for column in columns:
            column.survey(batch[positions[column.name]])
        rows += len(batch[0].rows)
    if batch and options.last_row is None:
        _refuse_totals(batch)
    return rows


def _shown(columns: Sequence[Column], ways: dict[str, str], flag: str) -> str | None:
    """The one of two `ways` that some cell proves and none rules out."""
    proofs = {way: (each, cell) for each in columns for way in ways if (cell := each.example(way))}
    if len(proofs) > 1:
        (way, (column, cell)), (_, (other, against)) = proofs.items()
        raise cell.error(
            column.name,
            f"has {ways[way]}, unlike {against.text!r} in row {against.row} of {other.name!r}; "
            f"give {flag}, and --type NAME=string for a column that differs",
        )
    return next(iter(proofs), None)


def _decimal(columns: Sequence[Column], sheets: Sequence[Sheet]) -> str:
    ways = {"point": "a decimal point", "comma": "a decimal comma"}
    if shown := _shown(columns, ways, "--decimal"):
        return shown
    by_commas = all(sheet.layout.delimiter == "," for sheet in sheets)
    for column in columns:
        if (cell := column.example("two ways")) and not (by_commas and "." in cell.text):
            message = "may have decimals or thousands; give --decimal point or --decimal comma"
            raise cell.error(column.name, message)
    return "point"


def _date_order(columns: Sequence[Column]) -> str:
    if shown := _shown(columns, {"dmy": "the day first", "mdy": "the month first"}, "--date-order"):
        return shown
    for column in columns:
        if cell := column.example("open order"):
            message = "may have the day or the month first; give --date-order dmy or mdy"
            raise cell.error(column.name, message)
    return "dmy"


def read_csv(files: Sequence[File], options: Input, target: Target, scratch: Path) -> Source:
    """The files must have the same columns, in any order."""
    typed = {field.name: field for field in to_fields(options.type)}
    known = target.fields | typed
    chosen = to_names(options.columns) or []
    chosen = list(dict.fromkeys([*target.keys, *chosen])) if chosen else []
    expected = dict.fromkeys([*known, *target.keys, *chosen])

    places: dict[Sheet, dict[str, int]] = {}
    for file in files:
        sheet = Sheet(file, layout_of(file, options, expected), options)
        places[sheet] = _positions(sheet, expected, chosen)
        expected |= dict.fromkeys(places[sheet])
    names = chosen or list(dict.fromkeys(name for each in places.values() for name in each))
    columns = [Column(name, known.get(name), options.null or []) for name in names]

    rows = 0
    for sheet, positions in places.items():
        require([*target.keys, *typed, *names], list(positions), sheet.file.name)
        with suppress(IrregularError):
            rows += _survey(sheet, columns, positions, options)
            continue
        sheet.tidy(scratch)
        rows += _survey(sheet, columns, positions, options)

    for column in columns:
        column.refuse_strays()
    conventions = Conventions(
        options.decimal or _decimal(columns, list(places)),
        options.date_order or _date_order(columns),
        options.keep_spaces,
    )
    schema = pa.schema([column.settle(conventions) for column in columns])

    def batches() -> Iterator[pa.RecordBatch]:
        for sheet, positions in places.items():
            for batch in sheet.batches():
                arrays = [
                    column.convert(batch[positions[column.name]], field, conventions)
                    for column, field in zip(columns, schema, strict=True)
                ]
                yield pa.RecordBatch.from_arrays(arrays, schema=schema)

    return Source(schema, batches(), rows)
