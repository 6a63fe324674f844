"""Single Lance files, outside any table."""

import os
import threading
from collections.abc import Iterable
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from types import TracebackType
from typing import Any, Self

import pyarrow as pa

from pennon import _native
from pennon._arguments import (
    StorageOptions,
    Uri,
    fill,
    to_access,
    to_names,
    to_positions,
    to_schema,
    to_uri,
)
from pennon._values.streams import to_stream
from pennon.errors import InvalidInputError

__all__ = [
    "LanceBufferDescriptor",
    "LanceColumnMetadata",
    "LanceColumnStatistics",
    "LanceFileMetadata",
    "LanceFileReader",
    "LanceFileStatistics",
    "LanceFileWriter",
    "LancePageMetadata",
    "ReaderResults",
]


@dataclass(frozen=True)
class LanceBufferDescriptor:
    position: int
    size: int


@dataclass(frozen=True)
class LancePageMetadata:
    num_rows: int
    buffers: list[LanceBufferDescriptor]
    encoding: str
    """For people, such as `mini-block dictionary bit-packed`."""


@dataclass(frozen=True)
class LanceColumnMetadata:
    pages: list[LancePageMetadata]


@dataclass(frozen=True)
class LanceFileMetadata:
    # Arrow's own text for a schema shows control characters in names raw.
    schema: pa.Schema = field(repr=False)
    version: str
    num_rows: int
    num_data_bytes: int
    num_column_metadata_bytes: int
    num_global_buffer_bytes: int
    global_buffers: list[LanceBufferDescriptor]
    """The first holds the schema."""
    columns: list[LanceColumnMetadata]
    """The stored columns. A nested field may have several."""


@dataclass(frozen=True)
class LanceColumnStatistics:
    num_pages: int
    size_bytes: int


@dataclass(frozen=True)
class LanceFileStatistics:
    columns: list[LanceColumnStatistics]


def _buffers(buffers: Iterable[_native.BufferInfo]) -> list[LanceBufferDescriptor]:
    return [LanceBufferDescriptor(buffer.position, buffer.size) for buffer in buffers]


def _size(column: LanceColumnMetadata) -> int:
    return sum(buffer.size for page in column.pages for buffer in page.buffers)


class ReaderResults:
    """The rows of one read, which can be consumed once."""

    def __init__(self, reader: pa.RecordBatchReader) -> None:
        self._reader = reader

    def to_batches(self) -> pa.RecordBatchReader:
        return self._reader

    def to_table(self) -> pa.Table:
        return self._reader.read_all()


class LanceFileReader:
    """Reads one file. Nothing of the columns outside `columns` is read, not even their metadata."""

    def __init__(
        self,
        path: Uri,
        storage_options: StorageOptions | None = None,
        columns: Iterable[str] | None = None,
    ) -> None:
        names = None if columns is None else to_names("columns", columns)
        self._native = _native.FileReader.open(
            to_uri(path), to_access(storage_options).storage_options, names
        )

    def num_rows(self) -> int:
        return self._native.num_rows

    def read_all(self, *, batch_size: int = 1024) -> ReaderResults:
        return self.read_range(0, self.num_rows(), batch_size=batch_size)

    def read_range(self, start: int, num_rows: int, *, batch_size: int = 1024) -> ReaderResults:
        batches = self._native.read_range(*to_positions([start, num_rows, batch_size]))
        return ReaderResults(pa.RecordBatchReader.from_batches(batches.schema, batches))

    def take_rows(self, indices: Iterable[int], *, batch_size: int = 1024) -> ReaderResults:
        """The rows may come in any order, and repeat."""
        if batch_size < 1:
            raise InvalidInputError("batch_size must be positive")
        rows: pa.Table = self._native.take(to_positions(indices))
        return ReaderResults(rows.to_reader(batch_size))

    def read_global_buffer(self, index: int) -> bytes:
        return self._native.read_global_buffer(index)

    def metadata(self) -> LanceFileMetadata:
        """Of the whole file, whatever the projection."""
        stored = self._native.metadata()
        columns = [
            LanceColumnMetadata(
                [
                    LancePageMetadata(page.rows, _buffers(page.buffers), page.encoding)
                    for page in pages
                ]
            )
            for pages in stored.columns
        ]
        return LanceFileMetadata(
            schema=self._native.file_schema,
            version=stored.version,
            num_rows=self.num_rows(),
            num_data_bytes=sum(map(_size, columns)),
            num_column_metadata_bytes=stored.column_metadata_bytes,
            num_global_buffer_bytes=sum(buffer.size for buffer in stored.global_buffers),
            global_buffers=_buffers(stored.global_buffers),
            columns=columns,
        )

    def file_statistics(self) -> LanceFileStatistics:
        columns = self.metadata().columns
        return LanceFileStatistics(
            [LanceColumnStatistics(len(each.pages), _size(each)) for each in columns]
        )


class LanceFileWriter:
    """Writes one file, which appears when it is closed. After a failure there is none.

    Without `schema`, the first batch gives it. `data_cache_bytes` bounds the memory for the values
    of all columns together, and is 256 MiB by default. Besides, about 200 bytes a page are kept for
    the footer. Thousands of columns make pages small and many, so give them a large cache.

    A blob column is stored as `large_binary` with the metadata `lance-encoding:blob`, which both
    Pennon and pylance read back as bytes.
    """

    def __init__(
        self,
        path: Uri,
        schema: pa.Schema | None = None,
        *,
        data_cache_bytes: int | None = None,
        version: str | None = None,
        storage_options: StorageOptions | None = None,
        max_page_bytes: int | None = None,
    ) -> None:
        self._path = to_uri(path)
        self._options = fill(
            _native.FileWriterOptions(),
            data_cache_bytes=data_cache_bytes,
            version=version,
            storage_options=storage_options,
            max_page_bytes=max_page_bytes,
        )
        self._locks: dict[int, threading.Lock] = {}
        self._native: _native.FileWriter | None = None
        self._closed = False
        if schema is not None:
            self._open(to_schema("schema", schema))

    def _locked(self) -> AbstractContextManager[bool]:
        # Each process has its own lock, since a thread that a forked child lacks may hold another.
        return self._locks.setdefault(os.getpid(), threading.Lock())

    def _open(self, schema: pa.Schema | None = None) -> _native.FileWriter:
        if self._closed:
            raise InvalidInputError("the writer is closed")
        if self._native is None:
            if schema is None:
                raise InvalidInputError("the writer has no schema yet; give one, or write a batch")
            self._native = _native.FileWriter.create(self._path, schema, self._options)
        return self._native

    def write_batch(self, batch: Any) -> None:
        """Takes a batch or a table. Columns are matched by name and cast safely."""
        schema, batches = to_stream(batch)
        with self._locked():
            writer = self._open(schema)
            try:
                for each in batches:
                    writer.write(each)
            except BaseException:
                writer.abandon()
                raise

    def add_schema_metadata(self, key: str, value: str) -> None:
        with self._locked():
            self._open().add_schema_metadata(key, value)

    def add_global_buffer(self, data: bytes) -> int:
        """Returns the index by which `LanceFileReader.read_global_buffer` finds it."""
        with self._locked():
            return self._open().add_global_buffer(bytes(data))

    def close(self) -> int | None:
        """Makes the file durable, and returns its number of rows; `None` if it was closed."""
        with self._locked():
            if self._closed:
                return None
            writer = self._open()
            self._closed = True
            return writer.finish()

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        trace: TracebackType | None,
    ) -> None:
        if error is None:
            self.close()
            return
        with self._locked():
            self._closed = True
            if self._native is not None:
                self._native.abandon()
