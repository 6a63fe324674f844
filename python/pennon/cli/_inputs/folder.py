"""Folders: the files in them, and those files as blobs."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NoReturn

import pyarrow as pa

import pennon
from pennon._display.text import counted
from pennon.cli._inputs.source import Source
from pennon.cli._output import tell
from pennon.errors import InvalidInputError

_BATCH_ROWS = 1024


def _raise(error: OSError) -> NoReturn:
    raise error


def is_table_folder(path: Path) -> bool:
    return (path / "_versions").is_dir()


def _is_wanted(path: Path) -> bool:
    if path.name.startswith("."):
        return False
    return not (path.is_symlink() or is_table_folder(path)) if path.is_dir() else path.is_file()


def files_under(folder: Path) -> list[Path]:
    """In order. Leaves out what is hidden, links to folders, and tables, such as the target."""
    found, left_out = [], []
    for parent, folders, names in os.walk(folder, onerror=_raise):
        unwanted = {name for name in folders + names if not _is_wanted(Path(parent, name))}
        left_out += [Path(parent, name) for name in unwanted]
        found += [Path(parent, name) for name in names if name not in unwanted]
        folders[:] = [name for name in folders if name not in unwanted]
    if left_out:
        count = counted(len(left_out), "path")
        tell("note", f"left out {count} (hidden, or not plain files), such as {min(left_out)}")
    if not found:
        raise InvalidInputError(f"{folder} holds no files")
    return sorted(found)


def read_as_blobs(paths: Sequence[Path], names: Sequence[str]) -> Source:
    """The engine copies the bytes, so that a file may be larger than memory."""
    for path in paths:
        if any("\ud800" <= letter <= "\udfff" for letter in str(path)):
            raise InvalidInputError(f"the name of {path} is not UTF-8")
    fields = [("path", pa.string()), ("size", pa.int64()), pennon.blob_field("content")]
    schema = pa.schema(fields)

    def batches() -> Iterator[pa.RecordBatch]:
        for start in range(0, len(paths), _BATCH_ROWS):
            some = paths[start : start + _BATCH_ROWS]
            sizes = [path.stat().st_size for path in some]
            content = pennon.blob_array(path.absolute().as_uri() for path in some)
            yield pa.record_batch([names[start : start + _BATCH_ROWS], sizes, content], schema)

    return Source(schema, batches(), len(paths), links_to_files=True)
