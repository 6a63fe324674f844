"""A source's file, as bytes and as text."""

import codecs
import io
import re
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TextIO

import pyarrow as pa

from pennon.cli._output import tell
from pennon.errors import InvalidInputError, PennonError

_BLOCK = 1 << 20
_MARKS = {
    codecs.BOM_UTF8: "utf-8-sig",
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
# Western text does not have four accents in a row, nor UTF-8's spelling of one.
_NOT_WESTERN = re.compile(rb"[\x80-\xff]{4}|\xc3[\xa0-\xbf]")


@dataclass(frozen=True)
class File:
    """A local file, which can be read more than once."""

    path: Path
    name: str
    """For messages."""

    def open(self) -> pa.NativeFile:
        """Decompresses, if the name ends in `.gz` or the like."""
        return pa.input_stream(self.path)

    def blocks(self) -> Iterator[bytes]:
        with self.open() as stream:
            while block := stream.read(_BLOCK):
                yield block

    def error(self, message: str, row: int | None = None) -> InvalidInputError:
        return InvalidInputError(f"{self.name}{f', row {row}' if row else ''}: {message}")

    @contextmanager
    def blamed(self) -> Iterator[None]:
        """Arrow's messages name no file, and it reports damage as an `OSError` without a number."""
        try:
            yield
        except (pa.ArrowException, OSError) as error:
            if isinstance(error, PennonError) or getattr(error, "errno", None):
                raise
            raise self.error(str(error)) from None

    @contextmanager
    def text(self, encoding: str) -> Iterator[TextIO]:
        """Line ends are left as they are."""
        try:
            with self.blamed(), io.TextIOWrapper(self.open(), encoding, newline="") as text:
                yield text
        except UnicodeError:
            name = encoding.removesuffix("-sig")
            raise self.error(f"this is not {name} text; --encoding names another") from None


def _is_utf8(file: File) -> bool:
    try:
        deque(codecs.iterdecode(file.blocks(), "utf-8"), maxlen=0)
    except UnicodeError:
        return False
    return True


def encoding_of(file: File, given: str | None) -> str:
    """Python's name for it. UTF-8 is always `utf-8-sig`."""
    if given is not None:
        try:
            "a".encode(given)
        except LookupError:
            raise InvalidInputError(f"--encoding: there is no encoding {given!r}") from None
        return "utf-8-sig" if codecs.lookup(given).name == "utf-8" else given
    with file.blamed():
        start = next(file.blocks(), b"")
        for mark, encoding in _MARKS.items():
            if start.startswith(mark):
                return encoding
        if start[:4].count(0) == 2:
            return "utf-16-le" if start[0] else "utf-16-be"
        if _is_utf8(file):
            return "utf-8-sig"
        if any(map(_NOT_WESTERN.search, file.blocks())):
            raise file.error("this is not UTF-8, UTF-16 or Windows-1252 text; give its --encoding")
    tell("note", f"{file.name} is read as Windows-1252; --encoding names another")
    return "cp1252"
