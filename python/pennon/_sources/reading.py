"""From `Files` to the reader for their format, and from its parts to one source."""

import os
import re
import sys
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial

import pyarrow as pa

from pennon._arguments import to_names
from pennon._sources import columnar, listing
from pennon._sources.blobs import read_as_blobs
from pennon._sources.csv import read_csv
from pennon._sources.json_lines import read_json_lines
from pennon._sources.options import Files, Format, names_in, refuse_unused
from pennon._sources.source import Part, Source, Target, require, unified
from pennon._sources.source_file import SourceFile
from pennon.errors import InvalidInputError

_FOOTERS_AT_ONCE = 16
# Such as Spark's _SUCCESS, but not a partition's folder.
_BESIDE_DATA = re.compile(r"(^|/)_[^/=]*(/|$)")
# As Spark and DuckDB name their files.
_PART = re.compile(r"/(part-|data_\d+\.)[^/]*$")


def is_files(data: object) -> bool:
    return isinstance(data, Files | str | os.PathLike)


def _with_choices(target: Target, files: Files) -> Target:
    try:
        typed = {each.name: each for each in pa.schema(files.types or {})}
    except (TypeError, ValueError) as error:
        raise InvalidInputError(f"types= takes Arrow types by name: {error}") from None
    chosen = [*target.keys, *to_names("columns", files.columns)] if files.columns else None
    chosen = chosen and list(dict.fromkeys(chosen))
    return replace(target, fields={**target.fields, **typed}, typed=typed, chosen=chosen)


def _format_of_folder(data: Sequence[SourceFile], target: Target) -> Format:
    """Any folder can be read as blobs, so other formats need a sign that they are meant."""
    formats = set(map(listing.format_by_name, data))
    if formats == {None}:  # As Hive names its files.
        formats = {listing.format_by_content(data[0])}
    if len(formats) != 1 or not (format := formats.pop()):
        return "blobs"
    are_parts = all(_PART.search(file.location) for file in data)
    wants_rows = bool(target.fields) and "path" not in target.fields
    return format if format == "parquet" or are_parts or wants_rows else "blobs"


def _parts(found: Sequence[SourceFile], format: Format, files: Files, target: Target) -> list[Part]:
    if format == "csv":
        return read_csv(found, files, target)
    if format == "jsonl":
        return read_json_lines(found, files, target)
    read = partial(columnar.read_parquet, target) if format == "parquet" else columnar.read_arrow
    with ThreadPoolExecutor(_FOOTERS_AT_ONCE) as pool:
        return list(pool.map(read, found))


def _schema_of(parts: Sequence[Part], target: Target) -> pa.Schema:
    schema = unified([part.schema for part in parts], "the files")
    for name, value in parts[0].file.partition.items():
        if name not in schema.names:
            schema = schema.append(pa.field(name, value.type))
    require([*target.keys, *(target.chosen or []), *target.typed], schema.names, "the source")
    # pandas stores the index of a frame that was shuffled or filtered.
    unnamed = [each for each in schema if each.name.startswith("__index_level_")]
    unwanted = [each.name for each in unnamed if target.keys or pa.types.is_integer(each.type)]
    names = target.chosen or [name for name in schema.names if name not in unwanted]
    metadata = {k: v for k, v in (schema.metadata or {}).items() if k != b"pandas"}
    return pa.schema([target.typed.get(name, schema.field(name)) for name in names], metadata)


def read_files(
    data: Files | str | os.PathLike[str], target: Target, storage_options: Mapping[str, str]
) -> Source:
    """Reads what it takes to know the schema, which for CSV and JSON Lines is every row."""
    files = data if isinstance(data, Files) else Files(data)
    names, target, format = names_in(files), _with_choices(target, files), files.format
    peek = getattr(sys.stdin.buffer, "peek", None) if names == ["-"] else None
    if format in (None, "arrow") and peek and peek(4).startswith(listing.ARROW_STREAM):
        refuse_unused(files, "arrow")
        parts = [columnar.read_arrow_stream(sys.stdin.buffer, "standard input")]
        return Source(_schema_of(parts, target), parts)

    options = storage_options if files.storage_options is None else files.storage_options
    listings = [listing.files_at(name, dict(options)) for name in names]
    if all("" in each for each in listings):
        found: Sequence[SourceFile] = [each[""] for each in listings]
        every = {each.name: each for each in found}
        formats = {format or listing.format_of(file) for file in found}
        if len(formats) > 1:
            raise InvalidInputError(f"the sources must be of one format, not {sorted(formats)}")
        format = formats.pop()
    elif len(listings) > 1:
        raise InvalidInputError("a folder must be the only source")
    else:
        (every,) = listings
        found = listing.partitioned(
            {at: f for at, f in every.items() if not _BESIDE_DATA.search(at)}
        )
        format = format or _format_of_folder(found, target)
        found = found or list(every.values())
    refuse_unused(files, format)
    parts = read_as_blobs(every) if format == "blobs" else _parts(found, format, files, target)
    return Source(_schema_of(parts, target), parts, links_to_files=format == "blobs")
