"""Blobs as values to write, and as files to read."""

import contextlib
import io
import os
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from pennon import _native
from pennon.errors import InvalidInputError

_EXTENSION = "lance.blob.v2"
_PARTS = {"data": pa.large_binary(), "uri": pa.utf8(), "position": pa.uint64(), "size": pa.uint64()}
_STORAGE = pa.struct(_PARTS.items())


@dataclass(frozen=True)
class Blob:
    """Bytes; or an object's URI, and perhaps a range of it."""

    data: bytes | None = None
    uri: str | None = None
    position: int | None = None
    size: int | None = None

    def __post_init__(self) -> None:
        if (self.data is None) == (not self.uri):
            raise InvalidInputError("a blob needs either data or a uri; None is a null blob")
        if self.position is None and self.size is None:
            return
        if self.position is None or self.size is None or not self.uri:
            raise InvalidInputError("a blob's position and size go together, and with a uri")
        if self.position < 0 or self.size < 1:
            raise InvalidInputError(f"a blob cannot be {self.size} bytes at {self.position}")

    @staticmethod
    def from_bytes(data: bytes | bytearray | memoryview) -> "Blob":
        return Blob(data=bytes(data))

    @staticmethod
    def from_uri(uri: str, position: int | None = None, size: int | None = None) -> "Blob":
        return Blob(uri=uri, position=position, size=size)

    @staticmethod
    def empty() -> "Blob":
        return Blob(data=b"")


@dataclass(frozen=True)
class DatasetBasePath:
    """A folder, by its URI or absolute path, to which external blobs are stored relative."""

    path: str | os.PathLike[str]
    name: str | None = None
    is_dataset_root: bool = False
    id: int | None = None


class _BlobType(pa.ExtensionType):  # type: ignore[misc]
    def __init__(self, storage: pa.DataType) -> None:
        super().__init__(storage, _EXTENSION)

    def __arrow_ext_serialize__(self) -> bytes:
        return b""

    @classmethod
    def __arrow_ext_deserialize__(cls, storage: pa.DataType, serialized: bytes) -> pa.DataType:
        # Arrow has room for one class of this name. pylance's wins, so that it notices nothing.
        theirs = getattr(sys.modules.get("lance.blob"), "BlobType", None)
        return theirs.__arrow_ext_deserialize__(storage, serialized) if theirs else cls(storage)


with contextlib.suppress(pa.ArrowKeyError):
    pa.register_extension_type(_BlobType(_STORAGE))


def _blob_type() -> pa.DataType:
    return _BlobType.__arrow_ext_deserialize__(_STORAGE, b"")


def is_blob_value(value: object) -> bool:
    """Ours or pylance's."""
    return type(value).__name__ == "Blob" and all(hasattr(value, part) for part in _PARTS)


def _parts_of(value: Any) -> dict[str, Any] | None:
    if value is None:
        return None
    if isinstance(value, bytes | bytearray | memoryview):
        return {"data": value}
    if isinstance(value, str | os.PathLike):
        value = Blob(uri=value if isinstance(value, str) else os.path.abspath(value))
    if not is_blob_value(value):
        raise InvalidInputError(
            f"a blob is bytes, a URI, a path, a Blob or None, not {type(value).__name__}"
        )
    return {part: getattr(value, part) for part in _PARTS}


def blob_array(values: Iterable[Any]) -> pa.ExtensionArray:
    """From bytes, URIs, paths, `Blob`s and `None`."""
    storage = pa.array([_parts_of(value) for value in values], _STORAGE)
    return pa.ExtensionArray.from_storage(_blob_type(), storage)


def blob_field(
    name: str,
    *,
    nullable: bool = True,
    inline_size_threshold: int | None = None,
    dedicated_size_threshold: int | None = None,
    pack_file_size_threshold: int | None = None,
) -> pa.Field:
    """A blob column.

    Args:
        inline_size_threshold: Values of up to this many bytes lie in the data file; 64 KiB.
        dedicated_size_threshold: Larger ones than this get a file each; 4 MiB.
        pack_file_size_threshold: The size of the files that the others share; 1 GiB.
    """
    metadata = {}
    for key, value, least in (
        ("inline", inline_size_threshold, 0),
        ("dedicated", dedicated_size_threshold, 1),
        ("pack-file", pack_file_size_threshold, 1),
    ):
        if value is None:
            continue
        if type(value) is not int or value < least:
            raise InvalidInputError(f"the {key} threshold must be an integer from {least}")
        metadata[f"lance-encoding:blob-{key}-size-threshold"] = str(value)
    return pa.field(name, _blob_type(), nullable, metadata or None)


class _RawBlob(io.RawIOBase):
    def __init__(self, blob: _native.BlobFile) -> None:
        self._blob = blob
        self._position = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        position = offset + (0, self._position, self._blob.size)[whence]
        if position < 0:
            raise InvalidInputError("a position in a blob cannot be negative")
        self._position = position
        return position

    def readinto(self, buffer: Any) -> int:
        count = self._blob.read_at(self._position, memoryview(buffer).cast("B"))
        self._position += count
        return count

    def readall(self) -> bytes:
        return self.read(max(self._blob.size - self._position, 0)) or b""


class BlobFile(io.BufferedReader):
    """One blob as a seekable file. Only what is read is fetched, a buffer at a time."""

    def __init__(self, blob: _native.BlobFile, buffer_size: int) -> None:
        super().__init__(_RawBlob(blob), max(min(buffer_size, blob.size), 1))
        self._blob = blob

    def __repr__(self) -> str:
        return f"<pennon.BlobFile of {self.size()} bytes>"

    def size(self) -> int:
        return self._blob.size

    def readall(self) -> bytes:
        return self.read()

    def read_range(self, offset: int, length: int) -> bytes:
        """Leaves the file's position and buffer alone."""
        if min(offset, length) < 0 or offset + length > self.size():
            raise InvalidInputError(f"{self.size()} bytes do not hold {length} from {offset}")
        content = bytearray(length)
        self._blob.read_at(offset, memoryview(content))
        return bytes(content)

    def read_ranges(self, ranges: Iterable[tuple[int, int]]) -> list[bytes]:
        """`read_range` for each offset and length."""
        return [self.read_range(offset, length) for offset, length in ranges]
