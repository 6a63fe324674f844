"""Showing how far a job has come."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from pennon import _native
from pennon._arguments import copy_fields
from pennon._log import logger
from pennon.errors import InvalidInputError


@dataclass(frozen=True)
class Progress:
    """What a progress callback is given. The totals grow if work must be redone."""

    rows_scanned: int
    """Physical rows, matching or not."""
    rows_total: int
    """0 while a merge reads its source."""
    rows_updated: int
    fragments_done: int
    fragments_total: int


Report = Callable[[_native.Progress], object]


@contextmanager
def _bar(description: str) -> Iterator[Report]:
    from rich import progress
    from rich.console import Console
    from rich.control import Control
    from rich.segment import ControlType

    bar = progress.Progress(
        progress.TextColumn(description),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TextColumn("{task.fields[rows]:,} rows, {task.fields[rate]:,.0f}/s"),
        progress.TimeRemainingColumn(elapsed_when_finished=True),
        console=Console(stderr=True),
        auto_refresh=False,
        redirect_stdout=False,
    )
    task = bar.add_task(description, total=None, rows=0, rate=0)

    def report(now: _native.Progress) -> None:
        rate = now.rows_updated / (bar.tasks[0].elapsed or 1)
        bar.update(
            task,
            completed=now.rows_scanned,
            total=now.rows_total or None,
            rows=now.rows_updated,
            rate=rate,
        )
        # Not before the first report, so that a refused job shows only its error.
        bar.start()
        bar.refresh()

    def make_way(record: object) -> bool:
        """Clears the bar's line for a message of the log. The next report draws the bar below."""
        if bar.live.is_started and bar.console.is_terminal:
            erase = Control(ControlType.CARRIAGE_RETURN, (ControlType.ERASE_IN_LINE, 2))
            bar.console.control(erase)
        return True

    logger.addFilter(make_way)
    try:
        yield report
    finally:
        logger.removeFilter(make_way)
        if bar.live.is_started:
            bar.stop()


@contextmanager
def reporting(
    progress: bool | Callable[[Progress], object] | None, description: str
) -> Iterator[Report | None]:
    """`True`, the default, is a bar where someone can see it: on a terminal or in a notebook."""
    progress = True if progress is None else progress
    if callable(progress):
        yield lambda now: progress(copy_fields(Progress, now))
    elif not isinstance(progress, bool):
        raise InvalidInputError("progress must be True, False or a function")
    elif progress and ("ipykernel" in sys.modules or (sys.stderr and sys.stderr.isatty())):
        with _bar(description) as report:
            yield report
    else:
        yield None
