"""Results go to standard output, and all else to standard error.

Stored text may hold anything, so it reaches Rich only through `plain`.
"""

import json
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime

import pyarrow as pa
from rich.console import Console, RenderableType
from rich.table import Table
from rich.text import Text

from pennon._safe_text import masked, printable

_UNLIMITED = 1_000_000


def plain(text: str, style: str = "") -> Text:
    return Text(printable(text), style)


def console() -> Console:
    """Nothing is wrapped or cut for a pipe or a file."""
    return Console(width=None if sys.stdout.isatty() else _UNLIMITED)


def show(*parts: RenderableType) -> None:
    out = console()
    with out.capture() as captured:
        for part in parts:
            out.print(part)
    print("\n".join(line.rstrip() for line in captured.get().split("\n")), end="", flush=True)


def show_json(value: object) -> None:
    """One line of ASCII. Times get their offset from UTC."""

    def time_text(moment: datetime) -> str:
        return moment.astimezone().isoformat()

    print(json.dumps(value, default=time_text, allow_nan=False), flush=True)


def tell(kind: str, message: str) -> None:
    """One line on standard error, such as an `error` or a `note`."""
    label = (f"{kind}: ", "bold red" if kind == "error" else "bold yellow")
    Console(stderr=True, soft_wrap=True).print(Text.assemble(label, plain(masked(message))))


def grid(
    header: Sequence[str], rows: Iterable[Sequence[str | Text]], right: Iterable[int] = ()
) -> Table:
    """A table without rules. The columns at the positions `right` are aligned as numbers."""
    table = Table(box=None, pad_edge=False, show_header=bool(header))
    numbers = set(right)
    for i, name in enumerate(header):
        table.add_column(plain(name), justify="right" if i in numbers else "left", overflow="fold")
    for row in rows:
        table.add_row(*(plain(cell) if isinstance(cell, str) else cell for cell in row))
    return table


def show_summary(headline: str, facts: Sequence[tuple[str, str]] = ()) -> None:
    lines = (Text.assemble(plain(f"  {label}: ", "dim"), plain(value)) for label, value in facts)
    show(plain(headline, "bold"), *lines)


class Tally:
    """Counts the rows that pass through it, with a bar if standard error is a terminal."""

    def __init__(self, verb: str, total: int | None) -> None:
        self.rows = 0
        self._verb = verb
        self._total = total

    @contextmanager
    def watching(self, batches: Iterable[pa.RecordBatch]) -> Iterator[Iterator[pa.RecordBatch]]:
        from rich import progress

        bar = progress.Progress(
            progress.TextColumn(self._verb),
            progress.BarColumn(),
            progress.TextColumn("{task.completed:,.0f} rows"),
            progress.TimeRemainingColumn(),
            console=Console(stderr=True),
            transient=True,
            redirect_stdout=False,
            disable=not sys.stderr.isatty(),
        )
        task = bar.add_task(self._verb, total=self._total)

        def passing() -> Iterator[pa.RecordBatch]:
            for batch in batches:
                yield batch
                self.rows += batch.num_rows
                bar.update(task, completed=self.rows)

        with bar:
            yield passing()
