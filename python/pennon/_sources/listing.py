"""From the names that a user gives to files and their format."""

import os
import re
import shutil
import sys
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path, PurePath
from typing import BinaryIO, NoReturn
from urllib.parse import unquote

import pyarrow as pa

from pennon import _native
from pennon._arguments import local_path
from pennon._display.text import counted
from pennon._sources.options import Format
from pennon._sources.source_file import COMPRESSIONS, SourceFile, note
from pennon.errors import InvalidInputError

ARROW_STREAM = b"\xff\xff\xff\xff"

_ENDINGS: dict[Format, tuple[str, ...]] = {
    "parquet": (".parquet", ".pq"),
    "arrow": (".arrow", ".arrows", ".feather", ".ipc"),
    "csv": (".csv", ".tsv", ".tab", ".txt"),
    "jsonl": (".jsonl", ".ndjson", ".json"),
}
_MAGIC: dict[bytes, Format] = {b"PAR1": "parquet", b"ARROW1": "arrow", ARROW_STREAM: "arrow"}
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
# The folder of such a table also holds rows that were removed, or never committed.
_TABLES = {
    "Lance": r"_versions/",
    "Delta": r"(.*/)?_delta_log/",
    "Hudi": r"(.*/)?\.hoodie/",
    "Iceberg": r"(.*/)?metadata/[^/]*\.metadata\.json",
}
_NO_PARTITION = "__HIVE_DEFAULT_PARTITION__"

Listing = dict[str, SourceFile]
"""By their paths from the folder, in order. A file that was named itself has the path `""`."""


def _raise(error: OSError) -> NoReturn:
    raise error


def _spooled(pipe: BinaryIO, name: str) -> SourceFile:
    spool = tempfile.NamedTemporaryFile(prefix="pennon-")  # noqa: SIM115
    shutil.copyfileobj(pipe, spool)
    spool.flush()
    return SourceFile(spool.name, name, spool.tell(), spool=spool)


def _local_files(path: Path) -> Listing:
    def file_at(at: Path) -> SourceFile:
        return SourceFile(str(at.absolute()), str(at), at.stat().st_size)

    if path.is_file():
        return {"": file_at(path)}
    if not path.is_dir():
        with path.open("rb") as pipe:
            return {"": _spooled(pipe, str(path))}
    found, left_out = [], []
    for parent, folders, names in os.walk(path, onerror=_raise):
        for each in (Path(parent, name) for name in names + folders):
            if each.is_file():
                found.append(each)
            elif each.is_symlink() or not each.is_dir():
                left_out.append(each)
    if left_out:
        count = counted(len(left_out), "path")
        note(f"left out {count} (links to folders, or not plain files), such as {min(left_out)}")
    return {each.relative_to(path).as_posix(): file_at(each) for each in sorted(found)}


def files_at(name: str, storage_options: Mapping[str, str]) -> Listing:
    """Leaves out what is hidden, and the Lance tables in a folder, such as the target."""
    if name == "-":
        return {"": _spooled(sys.stdin.buffer, "standard input")}
    if (path := local_path(name)) is not None:
        found = _local_files(Path(path)) if os.path.exists(path) else {}
    else:
        depth = name.rstrip("/").count("/") + 1
        found = {
            unquote("/".join(uri.split("/")[depth:])): SourceFile(uri, uri, size, storage_options)
            for uri, size in _native.PlainFile.find(name, storage_options).items()
        }
    for kind, mark in _TABLES.items():
        if any(map(re.compile(mark).match, found)):
            cure = "`pennon export` or `pennon.dataset`" if kind == "Lance" else "its own library"
            raise InvalidInputError(f"{name} holds a {kind} table; read its rows with {cure}")
    tables = tuple({at.split("/_versions/")[0] + "/" for at in found if "/_versions/" in at})
    kept = {
        at: each for at, each in found.items() if not (at.startswith(tables) or "/." in f"/{at}")
    }
    # Hadoop puts a hidden checksum beside each file.
    if left_out := [at for at in found.keys() - kept.keys() if not at.endswith(".crc")]:
        count = counted(len(left_out), "file")
        note(f"left out {count} (hidden, or in a table), such as {min(left_out)}")
    if not kept:
        raise InvalidInputError(f"there is no file {name}, nor a folder with files")
    return kept


def format_by_name(file: SourceFile) -> Format | None:
    path = PurePath(file.location.lower())
    ending = (path.with_suffix("") if path.suffix in COMPRESSIONS else path).suffix
    return next((format for format, endings in _ENDINGS.items() if ending in endings), None)


def format_by_content(file: SourceFile) -> Format | None:
    start = file.start()
    return next((format for magic, format in _MAGIC.items() if start.startswith(magic)), None)


def format_of(file: SourceFile) -> Format:
    if format := format_by_content(file):
        return format
    if file.start().startswith(_WORKBOOKS):
        raise file.error("this is a workbook or an archive; save the sheet as CSV")
    if format := format_by_name(file):
        return format
    raise file.error("its name does not tell the format; give its format=")


def partitioned(listing: Listing) -> Sequence[SourceFile]:
    """Adds what Spark and Hive keep only in the names of folders, as in `month=7/`."""
    partitions = [
        dict(unquote(folder).split("=", 1) for folder in path.split("/")[:-1] if "=" in folder)
        for path in listing
    ]
    columns = {}
    for name in dict.fromkeys(name for each in partitions for name in each):
        texts = [each.get(name, _NO_PARTITION) for each in partitions]
        columns[name] = pa.array([None if t == _NO_PARTITION else t for t in texts], pa.string())
        with suppress(pa.ArrowInvalid):
            numbers = columns[name].cast(pa.int64())
            if numbers.cast(pa.string()) == columns[name]:
                columns[name] = numbers
    return [
        replace(file, partition={name: values[i] for name, values in columns.items()})
        for i, file in enumerate(listing.values())
    ]
