"""`--verbose`, which every command takes."""

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated

from typer import Option

from pennon._log import logger

Verbose = Annotated[
    int,
    Option(
        "--verbose",
        "-v",
        count=True,
        metavar="",
        show_default=False,
        help="Log what is planned, redone, retried and committed. Twice, it logs more.",
    ),
]


class _ToStandardError(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        # A progress bar replaces `sys.stderr` while it shows, and puts such lines above itself.
        sys.stderr.write(self.format(record) + "\n")


@contextmanager
def logging_to_standard_error(verbosity: int) -> Iterator[None]:
    if not verbosity:
        yield
        return
    handler = _ToStandardError()
    handler.setFormatter(logging.Formatter("%(asctime)s %(message)s", "%H:%M:%S"))
    level, propagate = logger.level, logger.propagate
    logger.setLevel(logging.INFO if verbosity == 1 else logging.DEBUG)
    logger.propagate = False  # A transform's module may give the root logger a handler too.
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)
        logger.propagate = propagate
        logger.setLevel(level)
