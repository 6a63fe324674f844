"""Showing how far a job has come."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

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
    rows_failed: int = 0
    retries: int = 0
    """Calls that were made again after a passing failure."""


Report = Callable[[_native.Progress], object]


def _counts(now: _native.Progress, seconds: float) -> str:
    parts = [f"{now.rows_updated:,} rows", f"{now.rows_updated / (seconds or 1):,.0f}/s"]
    if now.retries:
        parts.append(f"{now.retries:,} {'retry' if now.retries == 1 else 'retries'}")
    if now.rows_failed:
        parts.append(f"{now.rows_failed:,} failed")
    return ", ".join(parts)


@contextmanager
def _terminal_bar(description: str) -> Iterator[Report]:
    from rich import progress
    from rich.console import Console
    from rich.control import Control
    from rich.segment import ControlType

    bar = progress.Progress(
        progress.TextColumn(description),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TextColumn("{task.fields[counts]}"),
        progress.TimeRemainingColumn(elapsed_when_finished=True),
        console=Console(stderr=True),
        auto_refresh=False,
        redirect_stdout=False,
    )
    task = bar.add_task(description, total=None, counts="")

    def report(now: _native.Progress) -> None:
        counts = _counts(now, bar.tasks[0].elapsed or 0)
        bar.update(task, completed=now.rows_scanned, total=now.rows_total or None, counts=counts)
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


class _NotebookBar:
    """Plain HTML that replaces itself, which every front end shows without an extension."""

    def __init__(self, description: str) -> None:
        self._description = description
        self._began = time.monotonic()
        self._rows_at_start: int | None = None
        self._handle: Any = None

    def __call__(self, now: _native.Progress) -> None:
        seconds = time.monotonic() - self._began
        if self._rows_at_start is None:  # A checkpoint's rows say nothing of the speed.
            self._rows_at_start = now.rows_scanned - now.rows_updated
        text, value = _counts(now, seconds), ""
        if now.rows_total:
            text = f"{100 * now.rows_scanned // now.rows_total}% {text}"
            value = f' value="{now.rows_scanned}" max="{now.rows_total}"'
        done, left = now.rows_scanned - self._rows_at_start, now.rows_total - now.rows_scanned
        if done > 0 and left > 0:
            text += f", {timedelta(seconds=round(seconds * left / done))} left"
        shown = {
            "text/plain": f"{self._description} {text}",
            "text/html": f"<div>{self._description} <progress{value}></progress> {text}</div>",
        }
        if self._handle is None:
            self._handle = sys.modules["IPython.display"].display(shown, raw=True, display_id=True)
        else:
            self._handle.update(shown, raw=True)


def _in_notebook() -> bool:
    ipython = sys.modules.get("IPython")
    return hasattr(ipython and ipython.get_ipython(), "kernel")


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
    elif progress and _in_notebook():
        yield _NotebookBar(description)
    elif progress and sys.stderr and sys.stderr.isatty():
        with _terminal_bar(description) as report:
            yield report
    else:
        yield None
