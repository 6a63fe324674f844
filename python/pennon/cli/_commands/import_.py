"""`import`."""

from typing import Annotated, Literal

import pyarrow as pa
from typer import Argument, Option

import pennon
from pennon._display.text import counted, type_text
from pennon._sources import Target, read_files
from pennon.cli._options import Blobs, Json, Table
from pennon.cli._output import Tally, show_json, show_summary
from pennon.cli._source_options import Input
from pennon.errors import InvalidInputError


def _schema_if_any(table: Table) -> pa.Schema:
    try:
        return table.open().schema
    except InvalidInputError:  # An append creates the table, or meets the same fault.
        return pa.schema([])


def import_(
    sources: Annotated[
        list[str],
        Argument(
            metavar="SOURCE",
            help="Parquet, Arrow, CSV or JSON Lines files; a folder; or - for standard input.",
        ),
    ],
    table: Table,
    reading: Input,
    blobs: Blobs,
    mode: Annotated[
        Literal["create", "append", "overwrite"], Option(help="Only create needs a new table.")
    ] = "create",
    max_rows_per_file: Annotated[
        int | None, Option(help="The most rows in a fragment; 1,048,576.")
    ] = None,
    data_storage_version: Annotated[
        str | None, Option(metavar="VERSION", help="The file format; the table's own, or 2.2.")
    ] = None,
    stable_row_ids: Annotated[
        bool, Option("--enable-stable-row-ids", help="Let rows keep their ids when they move.")
    ] = False,
    target_base: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="One of the table's bases, to hold the data. May be repeated."),
    ] = None,
    as_json: Json = False,
) -> None:
    """Write files into a table, with one commit or none.

    The files may be on any store. A folder of Parquet files, or of Spark's part files, is read as
    one source. Any other gives a row for each file, with its path, its size, and its content.

    Examples:
      pennon import events.parquet flights.lance
      pennon import august.csv events.lance --mode append
      pennon import photos/ photos.lance
    """
    known = _schema_if_any(table) if mode == "append" else pa.schema([])
    target = Target({each.name: each for each in known})
    source = read_files(reading.files(sources), target, table.access.get("storage_options", {}))
    tally = Tally("Importing", source.rows)
    with tally.watching(source.batches()) as batches:
        dataset = pennon.write_dataset(
            batches,
            table.uri,
            source.schema,
            mode,
            max_rows_per_file=max_rows_per_file,
            data_storage_version=data_storage_version,
            enable_stable_row_ids=stable_row_ids,
            target_bases=target_base,
            **blobs.arguments(ingest=source.links_to_files),
            **table.access,
        )
    types = {field.name: type_text(field) for field in dataset.schema}
    if as_json:
        return show_json({"version": dataset.version, "rows": tally.rows, "columns": types})
    headline = f"Imported {counted(tally.rows, 'row')}. The table is at version {dataset.version}."
    show_summary(headline, list(types.items()))
