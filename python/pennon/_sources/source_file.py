"""One file of a source, on any store, as bytes and as text."""

import io
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import PurePath
from typing import TextIO

import pyarrow as pa

from pennon import _native
from pennon._log import logger
from pennon._safe_text import printable
from pennon.errors import InvalidInputError, PennonError

COMPRESSIONS = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd", ".lz4": "lz4"}
NOTES = logger.getChild("sources")

_BLOCK = 1 << 20
_ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
# Western text does not have four accents in a row, nor UTF-8's spelling of one.
_NOT_WESTERN = re.compile(rb"[\x80-\xff]{4}|\xc3[\xa0-\xbf]")


def note(message: str) -> None:
    """Tells the user of a choice that was made for them."""
    NOTES.warning(printable(message))


class _RemoteReader(io.RawIOBase):
    def __init__(self, file: _native.PlainFile) -> None:
        self._file = file
        self._position = 0

    def readable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET, /) -> int:
        self._position = offset + (0, self._position, self._file.size)[whence]
        return self._position

    def read(self, size: int | None = -1, /) -> bytes:
        data = self._file.read(self._position, self._file.size if size in (None, -1) else size or 0)
        self._position += len(data)
        return data


@dataclass(frozen=True)
class SourceFile:
    """It can be read more than once, and pickled for a worker."""

    location: str
    """An absolute path, or a URI."""
    name: str
    """For messages."""
    size: int
    storage_options: Mapping[str, str] | None = field(default=None, repr=False)
    """`None` for a local file."""
    partition: Mapping[str, pa.Scalar] = field(default_factory=dict)
    """The values that the names of its folders give to all of its rows."""
    spool: object = None
    """For a pipe, the temporary file at `location`, which lasts as long as this object."""

    def open(self) -> pa.NativeFile:
        """Decompresses, if the name ends in `.gz` or the like."""
        if self.storage_options is None:
            stored = pa.OSFile(self.location)
        else:
            remote = _native.PlainFile.open(self.location, self.storage_options, self.size)
            stored = pa.PythonFile(_RemoteReader(remote), "r")
        compression = COMPRESSIONS.get(PurePath(self.location).suffix.lower())
        return pa.input_stream(stored, compression, _BLOCK) if compression else stored

    def start(self) -> bytes:
        with self.blamed(), self.open() as stream:
            return bytes(stream.read(8))

    def error(self, message: str, row: int | None = None) -> InvalidInputError:
        error = InvalidInputError(f"{self.name}{f', row {row}' if row else ''}: {message}")
        if re.search(r" \w+=", message):
            error.add_note("Such options go to pennon.Files(path, ...), in the place of the path.")
        return error

    @contextmanager
    def blamed(self) -> Iterator[None]:
        """Arrow's messages name no file, and it reports damage as an `OSError` without a number."""
        try:
            yield
        except (pa.ArrowException, OSError) as error:
            if isinstance(error, PennonError) or getattr(error, "errno", None):
                raise
            raise self.error(str(error)) from None

    def encoding(self) -> str:
        import chardet

        with self.blamed(), self.open() as stream:
            blocks = iter(partial(stream.read, _BLOCK), b"")
            first = next(blocks, b"")
            sample = (
                next((b for b in blocks if not b.isascii()), first) if first.isascii() else first
            )
        found = chardet.detect(
            sample, max_bytes=_BLOCK, include_encodings=_ENCODINGS, compat_names=False
        )["encoding"]
        if found == "cp1252":
            if _NOT_WESTERN.search(sample):
                raise self.error("this is not UTF-8, UTF-16 or Windows-1252; give its encoding=")
            note(f"{self.name} is read as Windows-1252; encoding= names another")
        return found if found and found != "ascii" else "utf-8"

    @contextmanager
    def text(self, encoding: str) -> Iterator[TextIO]:
        """Line ends are left as they are."""
        try:
            marked = "utf-8-sig" if re.fullmatch("utf[-_]?8", encoding.lower()) else encoding
            with self.blamed(), pa.input_stream(self.open(), None, _BLOCK) as stream:
                yield io.TextIOWrapper(stream, marked, newline="")
        except LookupError:
            raise InvalidInputError(f"encoding= cannot be {encoding!r}") from None
        except UnicodeError:
            raise self.error(f"this is not {encoding} text; encoding= names another") from None
