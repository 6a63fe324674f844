"""From the text of an option to its value."""

import json
import re
from collections.abc import Iterable
from datetime import timedelta
from typing import Any

import pyarrow as pa

import pennon
from pennon.errors import InvalidInputError

_BYTES = {"": 1, "b": 1} | {
    prefix + suffix: base**power
    for power, prefix in enumerate("kmgt", 1)
    for suffix, base in (("b", 1000), ("ib", 1024), ("", 1024))
}
_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800}
_TYPE_NAMES = {
    "text": "string",
    "int": "int64",
    "float": "float64",
    "date": "date32",
    "timestamp": "timestamp[us]",
}


def _quantity(text: str, units: dict[str, int]) -> float | None:
    found = re.fullmatch(r"(\d{1,15}(?:\.\d+)?) ?([a-z]*)", text.strip().lower())
    return float(found[1]) * units[found[2]] if found and found[2] in units else None


def to_bytes(flag: str, text: str | None) -> int | None:
    if text is None:
        return None
    if (size := _quantity(text, _BYTES)) is None:
        raise InvalidInputError(f"{flag} takes a size such as 512MiB or 2GB, not {text!r}")
    return int(size)


def to_age(flag: str, text: str | None) -> timedelta | None:
    if text is None:
        return None
    seconds = 0 if text == "0" else _quantity(text, _SECONDS)
    if seconds is None or seconds > timedelta(days=36_500).total_seconds():
        raise InvalidInputError(f"{flag} takes an age such as 30m, 12h, 7d or 2w, not {text!r}")
    return timedelta(seconds=seconds)


def to_version(text: str | None) -> int | str | None:
    """A number, or else a tag."""
    return int(text) if text and text.isdecimal() else text


def to_names(lists: Iterable[str] | None) -> list[str] | None:
    """An option that may be repeated, and may hold several names with commas between them."""
    return None if lists is None else [name.strip() for each in lists for name in each.split(",")]


def to_pairs(flag: str, texts: Iterable[str] | None) -> dict[str, str]:
    """`NAME=VALUE`, where a name in backticks may hold anything."""
    pairs = {}
    for text in texts or []:
        found = re.fullmatch(r"\s*(?:`([^`]+)`|([^=]*[^=\s]))\s*=(.*)", text, re.DOTALL)
        if not found:
            # Not the text itself, which may be a secret.
            raise InvalidInputError(f"{flag} takes NAME=VALUE, with an equals sign")
        name = found[1] or found[2]
        if name in pairs:
            raise InvalidInputError(f"{flag} names {name!r} twice")
        pairs[name] = found[3].strip()
    return pairs


def to_literal(text: str) -> Any:
    """JSON, or else the text itself."""
    try:
        return json.loads(text)
    except ValueError:
        return text


def _to_field(name: str, text: str) -> pa.Field:
    if text == "blob":
        return pennon.blob_field(name)
    if found := re.fullmatch(r"(.+)\[(\d+)\]", text):
        return pa.field(name, pa.list_(_to_field("item", found[1]), int(found[2])))
    if found := re.fullmatch(r"list<(.+)>", text):
        return pa.field(name, pa.list_(_to_field("item", found[1])))
    if found := re.fullmatch(r"decimal(?:128)?\((\d+), ?(\d+)\)", text):
        return pa.field(name, pa.decimal128(int(found[1]), int(found[2])))
    if found := re.fullmatch(r"timestamp\[(\w+), ?tz=(.+)\]", text):
        kind = pa.timestamp(found[1], found[2])
        pa.scalar(0, kind).cast(pa.string())  # Raises if there is no such zone.
        return pa.field(name, kind)
    return pa.field(name, pa.type_for_alias(_TYPE_NAMES.get(text, text)))


def to_fields(texts: Iterable[str] | None) -> list[pa.Field]:
    """The values of `--type`."""
    fields = []
    for name, text in to_pairs("--type", texts).items():
        try:
            fields.append(_to_field(name, text))
        except (ValueError, OverflowError):
            raise InvalidInputError(
                f"--type: {text!r} is not a type; some are string, bool, int64, float32, date, "
                "timestamp, decimal(10,2), list<string> and float32[768]"
            ) from None
    return fields
