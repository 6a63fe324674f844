"""HTML for notebooks. A `str` is always text, and is escaped as it enters an element."""

import html
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import TYPE_CHECKING

import pyarrow as pa

from pennon._display.coverage import Patch, coverage
from pennon._display.text import cell_texts, counted, result_facts, size_text, type_text
from pennon._safe_text import printable

if TYPE_CHECKING:
    from pennon._dataset import Dataset
    from pennon._results import JobResult

_ROWS = 5
_COLUMNS = 50
_PATCHES = 80
# Sizes and the map need every data file's metadata, which is too much to read unasked beyond this.
_FRAGMENTS = 500


@dataclass(frozen=True)
class _Element:
    markup: str


_Content = str | _Element


def _element(tag: str, *children: _Content, style: str = "") -> _Element:
    inner = "".join(
        child.markup if isinstance(child, _Element) else html.escape(printable(child))
        for child in children
    )
    attribute = f' style="{style}"' if style else ""
    # The class keeps MathJax from reading a cell's dollar signs as markup.
    return _Element(f'<{tag} class="tex2jax_ignore mathjax_ignore"{attribute}>{inner}</{tag}>')


def _table(header: Sequence[str], rows: Iterable[Sequence[_Content]]) -> _Element:
    def line(tag: str, cells: Sequence[_Content]) -> _Element:
        return _element("tr", *(_element(tag, cell, style="text-align:left") for cell in cells))

    head = [_element("thead", line("th", header))] if header else []
    return _element("table", *head, _element("tbody", *(line("td", row) for row in rows)))


def _strip(patches: Sequence[Patch]) -> _Element:
    runs = (
        _element(
            "span",
            style=f"flex:{len(list(run))};background:"
            f"linear-gradient({patch.oldest.colour} 50%,{patch.newest.colour} 50%)",
        )
        for patch, run in groupby(patches)
    )
    return _element("div", *runs, style="display:flex;width:20em;height:1em")


def _columns(dataset: "Dataset", fields: Sequence[pa.Field], fragments: int) -> list[_Element]:
    if not 0 < fragments <= _FRAGMENTS:
        return [_table(["Column", "Type"], ([field.name, type_text(field)] for field in fields))]
    layout = dataset._layout()
    covered = coverage([fragment.written_in for fragment in layout.fragments], _PATCHES)
    rows: list[list[_Content]] = [
        [field.name, type_text(field), size_text(column.stored_bytes), _strip(patches)]
        for field, column, patches in zip(fields, layout.columns, covered.rows, strict=False)
    ]
    legend = (
        _element("span", _element("span", "■ ", style=f"color:{shade.colour}"), f"{meaning} ")
        for shade, meaning in covered.legend.items()
    )
    header = ["Column", "Type", "Stored", "Fragments, by the version that last wrote them"]
    return [_table(header, rows), _element("p", *legend)]


def _first_rows(dataset: "Dataset", fields: Sequence[pa.Field]) -> _Element:
    names = [field.name for field in fields]
    rows = dataset.head(_ROWS)
    texts = [cell_texts(rows[field.name], field) for field in fields]
    return _table(names, zip(*texts, strict=True))


def dataset_html(dataset: "Dataset") -> str:
    """The columns, the map of fragments, and the first rows."""
    fields = list(dataset.schema)[:_COLUMNS]
    fragments = len(dataset.get_fragments())
    shown = f" (the first {_COLUMNS} are shown)" if len(dataset.schema) > _COLUMNS else ""
    title = _element(
        "p",
        _element("strong", dataset.uri),
        f", version {dataset.version}: {counted(dataset.count_rows(), 'row')} in "
        f"{counted(fragments, 'fragment')}, {counted(len(dataset.schema), 'column')}{shown}",
    )
    columns = _columns(dataset, fields, fragments)
    return _element("div", title, *columns, _first_rows(dataset, fields)).markup


def result_html(result: "JobResult") -> str:
    """The job's figures, and the first rows that failed."""
    facts = [
        ("Version", str(result.version)),
        ("Rows updated", f"{result.rows_updated:,}"),
        ("Fragments written", f"{result.fragments_written:,}"),
        *result_facts(result),
    ]
    tables = [_table([], facts)]
    if failures := result.errors.slice(0, _ROWS).to_pylist():
        rows = ([str(failure["_rowaddr"]), failure["message"]] for failure in failures)
        tables.append(_table(["Row address", "Error"], rows))
    return _element("div", *tables).markup
