"""Files as blobs, with a row for each. The engine copies the bytes, so any size will do."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import pyarrow as pa

from pennon._sources.listing import Listing
from pennon._sources.source import Part
from pennon._sources.source_file import SourceFile
from pennon._values.blobs import blob_array, blob_field

_BATCH_ROWS = 1024
_SCHEMA = pa.schema([("path", pa.string()), ("size", pa.int64()), blob_field("content")])


def _batches(rows: Sequence[tuple[str, SourceFile]]) -> Iterator[pa.RecordBatch]:
    paths, files = zip(*rows, strict=True)
    uris = [Path(f.location).as_uri() if f.storage_options is None else f.location for f in files]
    yield pa.record_batch([paths, [file.size for file in files], blob_array(uris)], _SCHEMA)


def read_as_blobs(files: Listing) -> list[Part]:
    rows = list(files.items())
    for path, file in rows:
        if any("\ud800" <= letter <= "\udfff" for letter in path + file.location):
            raise file.error("its name is not UTF-8")
    shares = (rows[start : start + _BATCH_ROWS] for start in range(0, len(rows), _BATCH_ROWS))
    return [Part(some[0][1], _SCHEMA, partial(_batches, some), len(some)) for some in shares]
