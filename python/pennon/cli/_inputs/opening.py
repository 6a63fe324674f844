"""From the names on a command line to the reader for their format."""

import shutil
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import pyarrow as pa

from pennon._arguments import local_path
from pennon.cli._inputs import columnar, folder
from pennon.cli._inputs.csv import read_csv
from pennon.cli._inputs.files import File
from pennon.cli._inputs.json_lines import read_json_lines
from pennon.cli._inputs.options import Format, Input
from pennon.cli._inputs.source import Source, Target, conformed, joined, require
from pennon.cli._values import to_fields, to_names
from pennon.errors import InvalidInputError

_ENDINGS: dict[Format, tuple[str, ...]] = {
    "parquet": (".parquet", ".pq"),
    "arrow": (".arrow", ".arrows", ".feather", ".ipc"),
    "csv": (".csv", ".tsv", ".tab", ".txt"),
    "jsonl": (".jsonl", ".ndjson", ".json"),
}
_COMPRESSED = (".gz", ".bz2", ".zst", ".lz4")
_ARROW_STREAM = b"\xff\xff\xff\xff"
_MAGIC: dict[bytes, Format] = {b"PAR1": "parquet", b"ARROW1": "arrow", _ARROW_STREAM: "arrow"}
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_ANY_FORMAT = ("format", "columns", "type")


def is_table(name: str) -> bool:
    return folder.is_table_folder(Path(name))


def _format_by_name(path: Path) -> Format | None:
    ending = (path.with_suffix("") if path.suffix in _COMPRESSED else path).suffix.lower()
    return next((format for format, endings in _ENDINGS.items() if ending in endings), None)


def _format_of(file: File) -> Format:
    with file.blamed(), file.open() as stream:
        start = stream.read(8)
    if start.startswith(_WORKBOOKS):
        raise file.error("this is a workbook or an archive; save the sheet as CSV")
    by_content = (format for magic, format in _MAGIC.items() if start.startswith(magic))
    if format := next(by_content, None) or _format_by_name(file.path):
        return format
    raise file.error("its name does not tell the format; give --format")


def _spooled(stream: Any, name: str, scratch: Path) -> File:
    """A pipe can be read only once."""
    with tempfile.NamedTemporaryFile(dir=scratch, delete=False) as copy:
        shutil.copyfileobj(stream, copy)
    return File(Path(copy.name), name)


def _file(name: str, scratch: Path) -> File:
    path = Path(name)
    if name == "-":
        return _spooled(sys.stdin.buffer, "standard input", scratch)
    if local_path(name) is None:
        raise InvalidInputError(f"{name} is not a local file; copy it here, or pipe it to -")
    if not (name and path.exists()):
        raise InvalidInputError(f"there is no file {name}")
    if is_table(name):
        raise InvalidInputError(f"{name} is a Lance table; `pennon export {name} -` streams it")
    if path.is_dir():
        raise InvalidInputError(f"{name} is a folder, so it must be the only source")
    if path.is_file():
        return File(path, name)
    with path.open("rb") as pipe:
        return _spooled(pipe, name, scratch)


def _shaped(source: Source, options: Input, target: Target, typed: Sequence[str] = ()) -> Source:
    """Applies `--columns` and `--type`. The columns `typed` also get the target's types."""
    fields = {name: target.fields[name] for name in typed if name in target.fields}
    fields |= {field.name: field for field in to_fields(options.type)}
    chosen = to_names(options.columns)
    require([*target.keys, *(chosen or []), *fields], source.schema.names, "the source")
    names = dict.fromkeys([*target.keys, *chosen]) if chosen else source.schema.names
    shaped = [fields.get(name, source.schema.field(name)).with_name(name) for name in names]
    # pandas' own metadata describes an index and columns that may not last.
    metadata = {k: v for k, v in (source.schema.metadata or {}).items() if k != b"pandas"}
    return conformed(source, pa.schema(shaped, metadata))


def _read(
    files: Sequence[File], root: Path | None, options: Input, target: Target, scratch: Path
) -> Source:
    formats = {options.format or _format_of(file) for file in files}
    if len(formats) > 1:
        raise InvalidInputError(f"the sources must be of one format, not {sorted(formats)}")
    if formats == {"csv"}:
        return read_csv(files, options, target, scratch)
    if formats == {"jsonl"}:
        options.allow_only([*_ANY_FORMAT, "encoding"], "JSON Lines")
        source = joined([read_json_lines(file, options, target) for file in files])
        return _shaped(source, options, target, source.schema.names)
    options.allow_only(_ANY_FORMAT, f"the format {min(formats)}")
    if formats == {"blobs"}:
        names = [str(file.path.relative_to(root)) if root else file.name for file in files]
        return _shaped(folder.read_as_blobs([file.path for file in files], names), options, target)
    if formats == {"parquet"}:
        chosen = to_names(options.columns)
        used = [*target.keys, *chosen] if chosen else None
        parts = [columnar.read_parquet(file, used) for file in files]
    else:
        parts = [columnar.read_arrow(file) for file in files]
    if root:
        parts = columnar.partitioned(parts, [file.path.relative_to(root) for file in files])
    return _shaped(joined(parts), options, target)


def _read_folder(root: Path, options: Input, target: Target, scratch: Path) -> Source:
    paths = folder.files_under(root)
    # Spark and Hive leave such files as _SUCCESS beside their data.
    data = [
        path for path in paths if not any(p.startswith("_") for p in path.relative_to(root).parts)
    ]
    is_parquet = {_format_by_name(path) for path in data} == {"parquet"}
    format = options.format or ("parquet" if is_parquet else "blobs")
    files = [File(path, str(path)) for path in (paths if format == "blobs" else data or paths)]
    return _read(files, root, replace(options, format=format), target, scratch)


def _is_piped_arrow(options: Input) -> bool:
    peek = getattr(sys.stdin.buffer, "peek", None)
    return options.format in (None, "arrow") and bool(peek and peek(4).startswith(_ARROW_STREAM))


@contextmanager
def open_source(names: Sequence[str], options: Input, target: Target) -> Iterator[Source]:
    """`names` are files of one format, or one folder. `-` is standard input."""
    names = [local_path(name) or name for name in names]
    with tempfile.TemporaryDirectory(prefix="pennon-") as name:
        scratch, first = Path(name), names[0]
        if len(names) == 1 and first == "-" and _is_piped_arrow(options):
            options.allow_only(_ANY_FORMAT, "the format arrow")
            file = File(Path(first), "standard input")
            yield _shaped(columnar.read_arrow_stream(file, sys.stdin.buffer), options, target)
        elif len(names) == 1 and first and Path(first).is_dir() and not is_table(first):
            yield _read_folder(Path(first), options, target, scratch)
        else:
            yield _read([_file(name, scratch) for name in names], None, options, target, scratch)
