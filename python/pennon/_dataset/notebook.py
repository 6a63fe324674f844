"""A table as a notebook shows it."""

from collections.abc import Sequence
from itertools import groupby

import pyarrow as pa

from pennon import _native
from pennon._dataset.scanner import Scanner, scan_options
from pennon._display.coverage import Patch, coverage
from pennon._display.markup import Content, Element, element, html_table
from pennon._display.text import cell_texts, counted, size_text, type_text

_ROWS = 5
_COLUMNS = 50
_PATCHES = 80
# Sizes and the map need every data file's metadata, which is too much to read unasked beyond this.
_FRAGMENTS = 500


def _strip(patches: Sequence[Patch]) -> Element:
    runs = (
        element(
            "span",
            style=f"flex:{len(list(run))};background:"
            f"linear-gradient({patch.oldest.colour} 50%,{patch.newest.colour} 50%)",
        )
        for patch, run in groupby(patches)
    )
    return element("div", *runs, style="display:flex;width:20em;height:1em")


def _columns(dataset: _native.Dataset, fields: Sequence[pa.Field], fragments: int) -> list[Element]:
    if not 0 < fragments <= _FRAGMENTS:
        return [
            html_table(["Column", "Type"], ([field.name, type_text(field)] for field in fields))
        ]
    layout = dataset.layout()
    covered = coverage([fragment.written_in for fragment in layout.fragments], _PATCHES)
    rows: list[list[Content]] = [
        [field.name, type_text(field), size_text(column.stored_bytes), _strip(patches)]
        for field, column, patches in zip(fields, layout.columns, covered.rows, strict=False)
    ]
    legend = (
        element("span", element("span", "■ ", style=f"color:{shade.colour}"), f"{meaning} ")
        for shade, meaning in covered.legend.items()
    )
    header = ["Column", "Type", "Stored", "Fragments, by the version that last wrote them"]
    return [html_table(header, rows), element("p", *legend)]


def _first_rows(dataset: _native.Dataset, fields: Sequence[pa.Field]) -> Element:
    names = [field.name for field in fields]
    rows = Scanner(dataset, None, None, limit=_ROWS).to_table()
    texts = [cell_texts(rows[field.name], field) for field in fields]
    return html_table(names, zip(*texts, strict=True))


def dataset_html(dataset: _native.Dataset) -> str:
    """The columns, the map of fragments, and the first rows."""
    schema: pa.Schema = dataset.schema
    fields = list(schema)[:_COLUMNS]
    fragments = len(dataset.fragments())
    shown = f" (the first {_COLUMNS} are shown)" if len(schema) > _COLUMNS else ""
    rows = dataset.count_rows(scan_options([]))
    title = element(
        "p",
        element("strong", dataset.uri),
        f", version {dataset.version}: {counted(rows, 'row')} in "
        f"{counted(fragments, 'fragment')}, {counted(len(schema), 'column')}{shown}",
    )
    columns = _columns(dataset, fields, fragments)
    return element("div", title, *columns, _first_rows(dataset, fields)).markup
