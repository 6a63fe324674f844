"""`head`."""

from typing import Annotated

from typer import Option

from pennon._display.text import counted
from pennon.cli._options import Columns, Filter, Json, Table, Version
from pennon.cli._output import show_json, tell
from pennon.cli._rows import rows_as_json, show_rows
from pennon.cli._values import to_names


def head(
    table: Table,
    rows: Annotated[int, Option("--rows", "-n", min=0, help="How many.")] = 10,
    columns: Columns = None,
    filter: Filter = None,
    version: Version = None,
    as_json: Json = False,
) -> None:
    """Show the first rows.

    Long values are cut, except with --json. A blob's bytes are not read.

    Examples:
      pennon head events.lance
      pennon head events.lance -n 3 --columns id,arr_delay --filter "month = 7" --json
    """
    dataset = table.open(version)
    first = dataset.head(rows, columns=to_names(columns), filter=filter)
    if as_json:
        show_json(rows_as_json(first))
    elif hidden := show_rows(first, dataset.schema):
        more = counted(len(hidden), "more column")
        tell("note", f"no room for {more}, which --columns can show: {', '.join(hidden)}")
