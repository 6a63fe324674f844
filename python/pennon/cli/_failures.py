"""From an exception to one line and an exit code."""

import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import fields

import pyarrow as pa
import typer

from pennon import errors
from pennon._sources.source_file import NOTES
from pennon.cli._output import tell
from pennon.cli._source_options import Input


class TransformError(Exception):
    """The user's own code raised."""


# The first that fits applies. `docs/command-line.md` promises these numbers.
_EXIT_CODES: dict[type[Exception], int] = {
    TransformError: 1,
    typer.TyperException: 2,
    errors.InvalidInputError: 2,
    errors.CommitConflictError: 3,
    errors.CorruptDataError: 5,
    errors.UnsupportedError: 6,
    errors.CommitUnknownError: 7,
    errors.CallTimeoutError: 1,
    OSError: 4,
    errors.PennonError: 1,
    MemoryError: 1,
    pa.ArrowNotImplementedError: 6,
    pa.ArrowException: 2,
    UnicodeError: 2,
}
ROWS_WERE_SKIPPED = 8
ROWS_ARE_STALE = 9
EXPECTED = tuple(_EXIT_CODES)
"""Any other exception is a fault of Pennon's, and keeps its traceback."""

# The engine's messages name Python's arguments.
_FLAGS = {
    "overwrite=True": "--overwrite",
    "on=": "--on",
    "types=": "--type",
    "output_schema": "--type",
    "read_columns": "--read",
    "fn_constructor_kwargs": "--init",
    "namespace_properties": "--namespace-property",
    "storage_options": "--storage-option",
    "the mode append or overwrite": "--mode append or --mode overwrite",
} | {
    name: "--" + name.replace("_", "-")
    for name in (
        "allow_external_blob_outside_bases",
        "base_store_params",
        "batch_size",
        "checkpoint_seconds",
        "commit_seconds",
        "conflict_retries",
        "dead_bytes_threshold",
        "external_blob_mode",
        "keep_values",
        "materialize_deletions_threshold",
        "max_errors",
        "max_rows_per_file",
        "memory_limit",
        "namespace_impl",
        "on_error",
        "prepare_concurrency",
        "rate_limit",
        "read_version",
        "retain_versions",
        "retry_on",
        "right_on",
        "target_rows_per_fragment",
        "transform_version",
        "write_mode",
    )
}
_FLAGS |= {f"{each.name}=": "--" + each.name.replace("_", "-") for each in fields(Input)}
_QUOTED = r"""(?<!\w)(?:'[^']*'|"[^"]*")"""
_ARGUMENT = re.compile(rf"{_QUOTED}|(?<!\S)({'|'.join(_FLAGS)})(?:(?<==)(\d+|'\w+'))?(?![\w'])")
# They are not quoted, since a stray space turns an option's secret value into an argument.
_EXTRA_ARGUMENTS = re.compile("Got unexpected extra argument.*")
_EXTRA_ADVICE = "too many arguments; an option takes one value, in quotes if it has spaces"


def _as_flag(found: re.Match[str]) -> str:
    """Quoted text is the user's own, and stays as it is."""
    if not found[1]:
        return found[0]
    return f"{_FLAGS[found[1]]} {found[2] or ''}".replace("'", "").rstrip()


def _message(error: Exception) -> str:
    if isinstance(error, typer.TyperException):
        context = getattr(error, "ctx", None)
        hint = f"; see '{context.command_path} --help'" if context else ""
        text = " ".join(error.format_message().split()).rstrip(".")
        return _EXTRA_ARGUMENTS.sub(_EXTRA_ADVICE, text) + hint
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}"
    first, *rest = (str(error) or type(error).__name__).split("\n")
    if isinstance(error, errors.PennonError):
        first = _ARGUMENT.sub(_as_flag, first)
    # A SQL error goes on with the expression, and a caret that means nothing on one line.
    return " ".join([first, *(line.strip() for line in rest if line.strip(" ^"))])


class _Notes(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        tell("note", _ARGUMENT.sub(_as_flag, record.getMessage()))


@contextmanager
def showing_notes() -> Iterator[None]:
    """Tells the user what the reader of files has chosen for them."""
    handler = _Notes()
    NOTES.addHandler(handler)
    NOTES.propagate = False
    try:
        yield
    finally:
        NOTES.removeHandler(handler)
        NOTES.propagate = True


def report(error: Exception) -> int:
    """Tells the user of an `EXPECTED` error, and returns the exit code."""
    tell("error", _message(error))
    return next(code for kind, code in _EXIT_CODES.items() if isinstance(error, kind))
