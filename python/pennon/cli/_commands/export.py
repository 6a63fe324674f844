"""`export`."""

import io
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any, BinaryIO, Literal, cast

import pyarrow as pa
from typer import Argument, Option

from pennon import _native
from pennon._arguments import local_path
from pennon._display.text import counted, size_text
from pennon._values.types import mapped
from pennon.cli._options import Columns, Filter, Json, Table, Version
from pennon.cli._output import Tally, show_json, show_summary
from pennon.cli._values import to_names
from pennon.errors import InvalidInputError

_ROW_GROUP_BYTES = 64 << 20


def _write_parquet(file: BinaryIO, schema: pa.Schema, batches: Iterable[pa.RecordBatch]) -> None:
    from pyarrow import parquet

    with parquet.ParquetWriter(file, schema, compression="zstd") as writer:
        group, size = [], 0
        for batch in batches:
            group.append(batch)
            size += batch.nbytes
            if size >= _ROW_GROUP_BYTES:
                writer.write_table(pa.Table.from_batches(group))
                group, size = [], 0
        if group:
            writer.write_table(pa.Table.from_batches(group))


def _write_arrow(file: BinaryIO, schema: pa.Schema, batches: Iterable[pa.RecordBatch]) -> None:
    # This format has one dictionary for a column, where a table has one for each page.
    decoded = mapped(schema, lambda kind: kind.value_type if pa.types.is_dictionary(kind) else kind)
    with pa.ipc.new_file(file, decoded) as writer:
        for batch in batches:
            writer.write_batch(batch if decoded == schema else batch.cast(decoded))


def _write_stream(file: BinaryIO, schema: pa.Schema, batches: Iterable[pa.RecordBatch]) -> None:
    # Closing marks the stream as whole, so a failure must not close it.
    writer = pa.ipc.new_stream(file, schema)
    for batch in batches:
        writer.write_batch(batch)
    writer.close()


_WRITERS = {"parquet": _write_parquet, "arrow": _write_arrow, "arrows": _write_stream}
_FORMATS = {name: name for name in _WRITERS} | {"pq": "parquet", "feather": "arrow", "ipc": "arrow"}


class _Target(io.RawIOBase):
    """A file on any store. It appears only once `finish` has succeeded."""

    def __init__(self, name: str, storage_options: Mapping[str, str], overwrite: bool) -> None:
        if (local := local_path(name)) is None:
            exists = bool(_native.PlainFile.find(name, storage_options))
        elif not (path := Path(local)).parent.is_dir():
            raise InvalidInputError(f"there is no folder {path.parent}")
        elif (exists := path.exists()) and not path.is_file():
            raise InvalidInputError(f"{path} is not a file; - writes to standard output")
        if exists and not overwrite:
            raise InvalidInputError(f"{name} exists; --overwrite replaces it")
        self._file = _native.PlainFileWriter.create(name, storage_options)
        self.size = 0

    def writable(self) -> bool:
        return True

    def write(self, data: Any, /) -> int:
        self._file.append(data := bytes(data))
        self.size += len(data)
        return len(data)

    def finish(self) -> None:
        self._file.finish()

    def close(self) -> None:
        vars(self).pop("_file", None)  # The engine removes a file that was not finished.


def export(
    table: Table,
    target: Annotated[
        str, Argument(metavar="FILE", help="A path or a URI, or - for standard output.")
    ],
    format: Annotated[
        Literal["parquet", "arrow", "arrows"] | None,
        Option(help="By default, as the name ends. arrows is Arrow's stream format."),
    ] = None,
    columns: Columns = None,
    filter: Filter = None,
    version: Version = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace the file.")] = False,
    as_json: Json = False,
) -> None:
    """Write a table's rows as Parquet or Arrow.

    Blobs are written as their bytes. The file appears only once it is whole.

    Examples:
      pennon export events.lance all.parquet
      pennon export events.lance july.arrow --columns id,late --filter "month = 7"
    """
    piped = target == "-"
    name = format or ("arrows" if piped else _FORMATS.get(Path(target).suffix[1:].lower()))
    if name is None:
        raise InvalidInputError(f"{target} does not end in .parquet or .arrow; give --format")
    if piped and (as_json or sys.stdout.isatty()):
        raise InvalidInputError("with -, the rows go to standard output: pipe it, without --json")

    dataset = table.open(version)
    scan = dataset.scanner(to_names(columns), filter, blob_handling="all_binary")
    tally = Tally("Exporting", None if filter else dataset.count_rows())
    with tally.watching(scan.to_batches()) as batches:
        if piped:
            return _WRITERS[name](sys.stdout.buffer, scan.projected_schema, batches)
        with _Target(target, table.access.get("storage_options", {}), overwrite) as file:
            _WRITERS[name](cast(BinaryIO, file), scan.projected_schema, batches)
            file.finish()
    size = file.size
    if as_json:
        return show_json({"version": dataset.version, "rows": tally.rows, "bytes": size})
    show_summary(f"Exported {counted(tally.rows, 'row')} to {target}, {size_text(size)}.")
