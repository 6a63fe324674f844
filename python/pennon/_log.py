"""The engine's messages, as records of the standard logger `pennon`."""

import atexit
import logging

from pennon import _native
from pennon._safe_text import masked, printable

# It has no handler of its own. A `NullHandler` would also silence the warnings of `pennon.ray`.
logger = logging.getLogger("pennon")


def forward(level: int, message: str) -> None:
    """The engine calls this on any of its threads."""
    if logger.isEnabledFor(level):
        logger.log(level, printable(masked(message)))


def connect() -> None:
    _native.set_log_sink(forward)
    # The engine's threads may outlive the interpreter. This runs before `logging` shuts down.
    atexit.register(_native.set_log_sink, None)
