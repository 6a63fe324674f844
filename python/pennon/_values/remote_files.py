"""Files on an object store, which pyarrow reads through the engine and so with its options."""

import io
from collections.abc import Mapping
from dataclasses import dataclass, field
from urllib.parse import unquote

import pyarrow as pa

from pennon import _native


class _Reader(io.RawIOBase):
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
class RemoteFiles:
    """It can be pickled for a worker."""

    storage_options: Mapping[str, str] = field(repr=False)

    def find(self, uri: str) -> dict[str, str]:
        """The URI of the file, or of each below the folder, with its path from there as stored.

        As Spark does, it leaves out the names that begin with `_` or `.`.
        """
        depth = uri.rstrip("/").count("/") + 1
        below = {
            found: found.split("/")[depth:]
            for found in _native.PlainFile.find(uri, self.storage_options)
        }
        return {
            found: unquote("/".join(names))
            for found, names in below.items()
            if not any(name.startswith(("_", ".")) for name in names)
        }

    def open(self, uri: str) -> pa.NativeFile:
        return pa.PythonFile(_Reader(_native.PlainFile.open(uri, self.storage_options)), "r")
