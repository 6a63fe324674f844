"""`info`."""

from collections.abc import Iterator
from typing import Any

from rich.cells import cell_len
from rich.console import RenderableType
from rich.text import Text

from pennon import Dataset
from pennon._display.coverage import NO_FILE, Patch, coverage
from pennon._display.text import counted, size_text, type_text
from pennon.cli._options import Json, Table, Version
from pennon.cli._output import console, grid, plain, show, show_json, tell
from pennon.errors import InvalidInputError, UnsupportedError

_MAP_WIDTH = 72
_WIDEST_PATCH = 4
_ENCODINGS_SHOWN = 2

_Facts = dict[str, Any]


def _stale_rows(dataset: Dataset) -> dict[str, int]:
    """A definition that another tool has broken must not hide the rest of the table."""
    try:
        return {name: column.stale for name, column in dataset.status().items()}
    except (InvalidInputError, UnsupportedError) as error:
        tell("warning", f"it cannot be told what is stale: {error}")
        return {}


def _facts(dataset: Dataset) -> _Facts:
    layout, stale = dataset._layout(), _stale_rows(dataset)
    return {
        "uri": dataset.uri,
        "branch": dataset.branch,
        "version": dataset.version,
        "format": dataset.data_storage_version,
        "rows": dataset.count_rows(),
        "columns": [
            {
                "name": field.name,
                "type": type_text(field),
                "nullable": field.nullable,
                "stored_bytes": column.stored_bytes,
                "encodings": column.encodings,
                "stale_rows": stale.get(field.name),
            }
            for field, column in zip(dataset.schema, layout.columns, strict=True)
        ],
        "indexes": [
            {"name": index.name, "columns": index.columns, "fragments": index.fragments}
            for index in layout.indexes
        ],
        "fragments": [
            {
                "id": fragment.fragment_id,
                "rows": fragment.count_rows(),
                "deleted_rows": fragment.num_deletions,
                "written_in": laid_out.written_in,
            }
            for fragment, laid_out in zip(dataset.get_fragments(), layout.fragments, strict=True)
        ],
    }


def _title(facts: _Facts) -> Iterator[RenderableType]:
    deleted = sum(fragment["deleted_rows"] for fragment in facts["fragments"])
    stored = sum(column["stored_bytes"] for column in facts["columns"])
    yield plain(facts["uri"], "bold")
    yield plain(
        f"Version {facts['version']}, format {facts['format']}: {counted(facts['rows'], 'row')}"
        + (f" ({deleted:,} more are deleted)" if deleted else "")
        + f" in {counted(len(facts['fragments']), 'fragment')}, {size_text(stored)}"
    )


def _encodings_text(pages: dict[str, int]) -> str:
    commonest = sorted(pages, key=lambda encoding: -pages[encoding])
    others = len(commonest) - _ENCODINGS_SHOWN
    return "; ".join(commonest[:_ENCODINGS_SHOWN] + ([f"{others} more"] if others > 0 else []))


def _freshness(stale_rows: int | None) -> Text:
    if stale_rows is None:
        return Text()
    return Text(f"{stale_rows:,} stale", "bold yellow") if stale_rows else Text("fresh", "green")


def _columns(facts: _Facts) -> Iterator[RenderableType]:
    computed = any(column["stale_rows"] is not None for column in facts["columns"])
    rows = (
        [
            column["name"],
            column["type"] + ("" if column["nullable"] else " not null"),
            size_text(column["stored_bytes"]),
            *([_freshness(column["stale_rows"])] if computed else []),
            _encodings_text(column["encodings"]),
        ]
        for column in facts["columns"]
    )
    yield ""
    yield grid(["Column", "Type", "Stored", *["Computed"] * computed, "Encodings"], rows, right=[2])


def _indexes(facts: _Facts) -> Iterator[RenderableType]:
    total = counted(len(facts["fragments"]), "fragment")
    rows = [
        [index["name"], ", ".join(index["columns"]), f"{index['fragments']:,} of {total}"]
        for index in facts["indexes"]
    ]
    if rows:
        yield ""
        yield grid(["Index", "Columns", "Covers"], rows)


def _drawn(patch: Patch, width: int, in_colour: bool) -> Text:
    newest, oldest = patch.newest, patch.oldest
    if not in_colour or newest == NO_FILE:
        return Text((newest.letter if newest == oldest else newest.letter.lower()) * width)
    if newest == oldest:
        return Text("▇" * width, newest.colour)
    return Text("▄" * width, newest.colour + ("" if oldest == NO_FILE else f" on {oldest.colour}"))


def _map(facts: _Facts) -> Iterator[RenderableType]:
    fragments, names = facts["fragments"], [column["name"] for column in facts["columns"]]
    if not (fragments and names):
        return
    out = console()
    in_colour = bool(out.color_system) and not out.no_color and out.encoding.startswith("utf")
    room = min(_MAP_WIDTH, max(out.width - max(map(cell_len, names)) - 2, out.width // 2))
    covered = coverage([fragment["written_in"] for fragment in fragments], room)
    width = min(_WIDEST_PATCH, room // len(covered.rows[0]))
    strips = (Text().join(_drawn(patch, width, in_colour) for patch in row) for row in covered.rows)
    legend = [
        Text.assemble(_drawn(Patch(shade, shade), 1, in_colour), " ", meaning)
        for shade, meaning in covered.legend.items()
    ]
    if covered.has_mixed_patches:
        legend.append(Text(f"{'▄' if in_colour else 'lower case:'} only some of these fragments"))
    yield ""
    yield plain("Fragments, by the version that last wrote them", "bold")
    yield grid([], zip(names, strips, strict=True))
    yield Text("   ").join(legend)


def info(table: Table, version: Version = None, as_json: Json = False) -> None:
    """Show the columns, the indexes and a map of the fragments.

    Each column comes with its size and encodings, and a computed one with its stale rows. The map
    has a row for each, coloured by the version that last wrote it in each fragment. It shows what a
    backfill has covered.

    Examples:
      pennon info events.lance
      pennon info events.lance --version 1 --json
    """
    facts = _facts(table.open(version))
    if as_json:
        return show_json(facts)
    show(*_title(facts), *_columns(facts), *_indexes(facts), *_map(facts))
