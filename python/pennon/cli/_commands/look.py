"""`head` and `versions`."""

from typing import Annotated

from typer import Option

from pennon._display.text import counted
from pennon.cli._options import Columns, Filter, Json, Table, Version
from pennon.cli._output import grid, show, show_json, tell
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


def versions(table: Table, as_json: Json = False) -> None:
    """List the versions that cleanup has left, with their tags.

    Examples:
      pennon versions events.lance
    """
    dataset = table.open()
    tags: dict[int, list[str]] = {}
    for name, tag in sorted(dataset.tags.list().items()):
        if tag["branch"] is None:
            tags.setdefault(tag["version"], []).append(name)
    listed = [each | {"tags": tags.get(each["version"], [])} for each in dataset.versions()]
    if as_json:
        return show_json(listed)
    rows = (
        [str(each["version"]), f"{each['timestamp']:%Y-%m-%d %H:%M:%S}", ", ".join(each["tags"])]
        for each in listed
    )
    show(grid(["Version", "Committed", "Tags"], rows, right=[0]))
