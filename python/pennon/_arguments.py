"""From Python's arguments to the engine's."""

import difflib
import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import fields
from enum import Enum
from operator import index
from typing import Any, TypeAlias, TypeVar
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.compute as pc

from pennon import _native
from pennon._safe_text import described, option_name
from pennon.errors import InvalidInputError

Uri = str | os.PathLike[str]
StorageOptions = Mapping[str, str]
BaseStoreParams = Mapping[str, StorageOptions]
Filter: TypeAlias = str | pc.Expression
Version = int | str | tuple[str | None, int | None]
"""A version's number, a tag, or a branch and one of its versions. `None` is main, or the latest."""

MAIN_BRANCH = "main"

_Record = TypeVar("_Record")
_Choice = TypeVar("_Choice", bound=Enum)


def fill(options: _Record, /, **values: object) -> _Record:
    """Sets the engine's options. `None` leaves the default."""
    for name, value in values.items():
        if value is None:
            continue
        try:
            setattr(options, name, value)
        except TypeError:
            raise InvalidInputError(_why_not(name, value)) from None
    return options


def _why_not(name: str, value: object) -> str:
    """Quotes no part of storage options but their names, since any value may be a secret."""
    if name == "storage_options":
        return _fault_in_options(name, value) or f"{name} holds text that is not Unicode"
    if name != "base_store_params":
        return f"{name} cannot be {described(value)}"
    bases = value.items() if isinstance(value, Mapping) else ()
    faults = (_fault_in_options("each value of base_store_params", each) for _, each in bases)
    return next(filter(None, faults), f"{name} must be a dict from URIs to storage options")


def _fault_in_options(argument: str, options: object) -> str | None:
    wanted = f"{argument} must be a dict of strings"
    if not isinstance(options, Mapping):
        return f"{wanted}, not {type(options).__name__}"
    for key, value in options.items():
        if not isinstance(key, str):
            return f"{wanted}, but a key is {type(key).__name__}"
        if not isinstance(value, str):
            return f"{wanted}, but the value of {option_name(key)!r} is {type(value).__name__}"
    return None


def refuse_unknown(options: Mapping[str, object], known: type) -> None:
    """`known` is the `TypedDict` of the options."""
    for name in options.keys() - known.__annotations__.keys():
        nearest = difflib.get_close_matches(name, known.__annotations__, n=1)
        hint = f"; did you mean {nearest[0]!r}?" if nearest else ""
        raise InvalidInputError(f"there is no option {name!r}{hint}")
    if options.get("job_id") == "":
        raise InvalidInputError("the job_id is empty")


def refuse_given(form: str, **arguments: object) -> None:
    """Refuses any of `arguments` that is not `None`, since it does not apply to `form`."""
    for name, value in arguments.items():
        if value is not None:
            raise InvalidInputError(f"{name} does not apply to {form}")


def copy_fields(kind: type[_Record], source: object) -> _Record:
    """One of our dataclasses, from the engine's struct with the same fields."""
    names: Any = kind
    return kind(**{field.name: getattr(source, field.name) for field in fields(names)})


def to_uri(uri: Uri) -> str:
    text = os.fspath(uri) if isinstance(uri, os.PathLike) else uri
    if not isinstance(text, str):
        raise InvalidInputError(f"a URI or a path is needed, not {described(uri)}")
    return text


def local_path(uri: str) -> str | None:
    """The path that a `file:` URI or a plain path stands for; `None` for any other URI."""
    if found := re.fullmatch("file:(?://localhost|//|(?!//))(/.*)", uri, re.IGNORECASE | re.DOTALL):
        return unquote(found[1], errors="surrogateescape")
    return None if re.match("file:|[^/]+:/", uri, re.IGNORECASE) else os.path.expanduser(uri)


def to_version(version: Version | None) -> int | str | tuple[str, int | None] | None:
    if isinstance(version, tuple) and len(version) == 2 and version[0] is None:
        version = (MAIN_BRANCH, version[1])
    try:
        return fill(_native.JobOptions(), read_version=version).read_version
    except InvalidInputError:
        raise InvalidInputError(
            "a version is a number below 2^63, a tag, or a pair of a branch and a number; "
            f"it cannot be {described(version)}"
        ) from None


def to_filter(filter: Filter | None) -> str | None:
    """The SQL for one of pyarrow's expressions. Anything else is left for the engine to check."""
    if not isinstance(filter, pc.Expression):
        return filter
    try:
        _, (pickled,) = filter.__reduce__()
    except pa.ArrowException as error:
        raise InvalidInputError(f"this expression cannot be a filter: {error}") from None
    return _native.expression_to_sql(pickled.to_pybytes())


def to_access(
    storage_options: StorageOptions | None, base_store_params: BaseStoreParams | None = None
) -> _native.Access:
    return fill(
        _native.Access(), storage_options=storage_options, base_store_params=base_store_params
    )


def to_choice(argument: str, kind: type[_Choice], name: str | None) -> _Choice | None:
    if name is not None and name not in kind.__members__:
        known = " or ".join(map(repr, kind.__members__))
        raise InvalidInputError(f"{argument} must be {known}, not {described(name)}")
    return None if name is None else kind[name]


def to_blob_options(options: dict[str, Any]) -> _native.BlobOptions:
    """Takes its two out of `options`."""
    mode = options.pop("external_blob_mode", None)
    return fill(
        _native.BlobOptions(),
        external_blob_mode=to_choice("external_blob_mode", _native.ExternalBlobMode, mode),
        allow_external_blob_outside_bases=options.pop("allow_external_blob_outside_bases", None),
    )


def to_bases(bases: Iterable[Any]) -> list[_native.DatasetBasePath]:
    """Takes ours or pylance's."""
    try:
        parts = [(base.path, base.name, base.is_dataset_root, base.id) for base in bases]
    except (AttributeError, TypeError):
        raise InvalidInputError("base paths must be a list of DatasetBasePath") from None
    return [
        fill(_native.DatasetBasePath(), path=to_uri(path), name=name, is_dataset_root=root, id=id)
        for path, name, root, id in parts
    ]


def write_options(
    mode: str,
    initial_bases: Iterable[Any] | None = None,
    target_bases: Iterable[str] | None = None,
    **rest: Any,
) -> _native.WriteOptions:
    return fill(
        _native.WriteOptions(),
        mode=to_choice("mode", _native.WriteMode, mode),
        initial_bases=to_bases(initial_bases or []),
        target_bases=to_names("target_bases", target_bases or []),
        blobs=to_blob_options(rest),
        **rest,
    )


def to_name(argument: str, name: str) -> str:
    if not isinstance(name, str):
        raise InvalidInputError(f"{argument} must be a name, not {described(name)}")
    return name


def to_names(argument: str, names: Iterable[str]) -> list[str]:
    listed = None if isinstance(names, str) or not isinstance(names, Iterable) else list(names)
    if listed is None or not all(isinstance(name, str) for name in listed):
        raise InvalidInputError(f"{argument} must be a list of names, not {described(names)}")
    return listed


def to_sql_columns(columns: Mapping[str, str]) -> list[tuple[str, str]]:
    for name, sql in columns.items():
        if not isinstance(name, str) or not isinstance(sql, str):
            raise InvalidInputError(f"column {name!r} needs a SQL expression, not {described(sql)}")
    return list(columns.items())


def to_positions(indices: Any) -> list[int]:
    """Takes any sequence of integers, NumPy's and Arrow's arrays too."""
    if isinstance(indices, pa.Array | pa.ChunkedArray):
        indices = indices.to_pylist()
    try:
        positions = [index(position) for position in indices]
    except TypeError as error:
        raise InvalidInputError(f"row numbers must be integers: {error}") from None
    if positions and max(max(positions), -min(positions)) >= 2**63:
        raise InvalidInputError("a row number is out of range")
    return positions


def to_schema(argument: str, schema: Any) -> pa.Schema:
    """Takes a schema, a field, or whatever `pyarrow.schema` takes."""
    try:
        return (
            schema
            if isinstance(schema, pa.Schema)
            else pa.schema([schema] if isinstance(schema, pa.Field) else schema)
        )
    except (TypeError, ValueError):
        message = f"{argument} must be an Arrow schema, not {described(schema)}"
        raise InvalidInputError(message) from None
