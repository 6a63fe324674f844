"""Pennon's exceptions. A transform's own exception reaches the caller unchanged."""

from pennon._safe_text import safe_message


class PennonError(RuntimeError):
    """The base of all the others. Its message has no credential and no control character."""

    def __init__(self, *args: object) -> None:
        super().__init__(*(safe_message(each) if isinstance(each, str) else each for each in args))


class InvalidInputError(PennonError, ValueError):
    """A wrong name, type, expression, option or value. Nothing was changed."""


class UnsupportedError(PennonError, NotImplementedError):
    """A valid request or table that Pennon cannot serve safely."""


class StorageError(PennonError, OSError):
    """The store failed, or a file is missing."""


class CorruptDataError(PennonError, OSError):
    """Stored bytes are damaged. The message names the file."""


class CallTimeoutError(PennonError, TimeoutError):
    """A call of the transform passed its `timeout` on every try."""


class CommitConflictError(PennonError, OSError):
    """Another writer's commit rules this one out. Nothing was committed."""


class CommitUnknownError(PennonError, OSError):
    """The commit may have landed, so no file was deleted. Look at the table before a retry."""
