"""`status`, and how it shows."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, Unpack

import pyarrow as pa

from pennon import _native
from pennon._arguments import copy_fields, fill, refuse_unknown, to_names
from pennon._computed.definition import Definitions, to_stages
from pennon._display.markup import Content, element, html_table
from pennon._display.text import shortened, text_table
from pennon._place import PlaceOptions, UriOrDataset, to_place

_REASONS = ("new", "input_changed", "definition_changed", "edited", "failed")
_COUNTS = ("fresh", *_REASONS, "stale")
_LONGEST_TRANSFORM = 36
_BAR_COLOURS = {"fresh": "#2e9e5b", "stale": "#e8a317", "failed": "#d64545"}


@dataclass(frozen=True)
class ColumnStatus(Mapping[str, int]):
    """The live rows of a computed column. The counts before `stale` add up to all of them.

    It is also a mapping of those seven counts.
    """

    fresh: int
    new: int
    input_changed: int
    definition_changed: int
    edited: int
    """Rows whose output another writer has changed."""
    failed: int
    stale: int
    """The rows that a refresh of this column alone would write now."""
    columns: tuple[str, ...]
    """All that are computed together."""
    inputs: tuple[str, ...]
    transform: str
    """The SQL, or the name of the function."""
    version: str

    def __getitem__(self, count: str) -> int:
        if count not in _COUNTS:
            raise KeyError(count)
        value: int = getattr(self, count)
        return value

    def __iter__(self) -> Iterator[str]:
        return iter(_COUNTS)

    def __len__(self) -> int:
        return len(_COUNTS)

    def __eq__(self, other: object) -> bool:
        return Mapping.__eq__(self, other)


def _tree(stages: list[ColumnStatus]) -> Iterator[tuple[str, ColumnStatus]]:
    """Each stage after the lines that lead to it, below the last stage that it reads."""

    def parent_of(stage: ColumnStatus) -> int | None:
        needed = (i for i, other in enumerate(stages) if {*other.columns} & {*stage.inputs})
        return max(needed, default=None)

    def below(parent: int | None, indent: str) -> Iterator[tuple[str, ColumnStatus]]:
        children = [i for i, stage in enumerate(stages) if parent_of(stage) == parent]
        for i in children:
            branch, rest = ("└─ ", "   ") if i == children[-1] else ("├─ ", "│  ")
            yield ("" if parent is None else indent + branch), stages[i]
            yield from below(i, "" if parent is None else indent + rest)

    return below(None, "")


def _made_by(stage: ColumnStatus) -> str:
    if not stage.version:
        return shortened(stage.transform, _LONGEST_TRANSFORM)
    call = f"{stage.transform}({', '.join(stage.inputs)})"
    return f"{shortened(call, _LONGEST_TRANSFORM)} @ {shortened(stage.version, 20)}"


def _bar(stage: ColumnStatus) -> Content:
    total = stage.fresh + sum(stage[reason] for reason in _REASONS)
    shares = {
        "fresh": total - stage.stale - stage.failed,
        "stale": stage.stale,
        "failed": stage.failed,
    }
    parts = (
        element("span", style=f"flex:{rows};min-width:3px;background:{_BAR_COLOURS[kind]}")
        for kind, rows in shares.items()
        if rows
    )
    return element("div", *parts, style="display:flex;width:8em;height:0.9em")


class Status(Mapping[str, ColumnStatus]):
    """How fresh each computed column is in one version, each after those that it needs."""

    def __init__(self, table: _native.Dataset, computed: Definitions) -> None:
        self._table = table
        self._computed = [stage.native for stage in to_stages(computed, {})]
        self._stages = [
            replace(
                copy_fields(ColumnStatus, each), columns=(*each.columns,), inputs=(*each.inputs,)
            )
            for each in table.freshness(self._computed)
        ]
        self._columns = {name: stage for stage in self._stages for name in stage.columns}

    @property
    def version(self) -> int:
        return self._table.version

    def __getitem__(self, column: str) -> ColumnStatus:
        return self._columns[column]

    def __iter__(self) -> Iterator[str]:
        return iter(self._columns)

    def __len__(self) -> int:
        return len(self._columns)

    def rows(self, name: str, columns: Iterable[str] | None = None) -> pa.RecordBatchReader:
        """Streams the rows in which a column is stale or has failed, with the reason in `_status`.

        `columns` are as for a scan. By default they are all of the table's, and `_rowaddr`.
        """
        schema: pa.Schema = self._table.schema
        names = [*schema.names, "_rowaddr"] if columns is None else columns
        options = fill(_native.ScanOptions(), columns=to_names("columns", names))
        batches = self._table.scan_stale_rows(name, self._computed, options)
        return pa.RecordBatchReader.from_batches(batches.schema, batches)

    def _cells(self) -> tuple[list[str], list[tuple[ColumnStatus, list[str]]]]:
        rows = []
        for lines, stage in _tree(self._stages):
            why = (f"{stage[each]:,} {each.replace('_', ' ')}" for each in _REASONS if stage[each])
            name = lines + ", ".join(stage.columns)
            counts = [f"{stage.fresh:,}", f"{stage.stale:,}"]
            rows.append((stage, [name, _made_by(stage), *counts, ", ".join(why)]))
        return ["Column", "Made by", "Fresh", "Stale", "Not fresh because"], rows

    def _headline(self) -> str:
        if not self._stages:
            return f"Version {self.version} has no computed column."
        stale = [name for name, column in self.items() if column.stale]
        verdict = (
            f"{', '.join(stale)} {'is' if len(stale) == 1 else 'are'}" if stale else "nothing is"
        )
        return f"In version {self.version}, {verdict} stale."

    def __repr__(self) -> str:
        header, rows = self._cells()
        lines = [text_table(header, [cells for _, cells in rows], right=(2, 3))] if rows else []
        return "\n".join([*lines, shortened(self._headline(), 1000)])

    def _repr_html_(self) -> str:
        header, rows = self._cells()
        drawn: list[list[Any]] = [
            [element("code", name, style="white-space:pre"), made_by, _bar(stage), *rest]
            for stage, (name, made_by, *rest) in rows
        ]
        table = [html_table([*header[:2], "", *header[2:]], drawn, right=(3, 4))] if rows else []
        return element("div", *table, element("p", self._headline())).markup


def status(
    table: UriOrDataset | None = None, computed: Definitions = None, **options: Unpack[PlaceOptions]
) -> Status:
    """How fresh the computed columns of the latest version are. It calls no transform.

    Without `computed`, it judges by the definitions that the table records.
    """
    refuse_unknown(options, PlaceOptions)
    uri, access = to_place(table, **options).resolve()
    return Status(_native.Dataset.open(uri, None, access), computed)
