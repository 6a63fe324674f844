"""Values, types and quantities as short text. None of it is escaped for HTML."""

import re
from collections.abc import Container, Iterable, Iterator, Sequence
from datetime import timedelta
from itertools import islice

import pyarrow as pa
import pyarrow.compute as pc

from pennon._safe_text import masked, printable

_CELL_LENGTH = 60
_LIST_ITEMS = 4


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def size_text(size: float) -> str:
    if size < 1000:
        return f"{size:.0f} B"
    for unit in ("kB", "MB", "GB", "TB", "PB"):  # noqa: B007
        size /= 1000
        if size < 999.95:
            break
    return f"{size:.1f} {unit}"


def is_blob(field: pa.Field) -> bool:
    metadata = field.metadata or {}
    return (
        getattr(field.type, "extension_name", None) == "lance.blob.v2"
        or metadata.get(b"ARROW:extension:name") == b"lance.blob.v2"
        or metadata.get(b"lance-encoding:blob") == b"true"
    )


def type_text(field: pa.Field) -> str:
    """As the command line's `--type` spells it, where that can."""
    kind = field.type
    if is_blob(field):
        return "blob"
    if pa.types.is_floating(kind):
        return f"float{kind.bit_width}"
    if pa.types.is_date32(kind):
        return "date"
    if pa.types.is_fixed_size_list(kind):
        return f"{type_text(kind.value_field)}[{kind.list_size}]"
    if pa.types.is_list(kind):
        return f"list<{type_text(kind.value_field)}>"
    if pa.types.is_struct(kind):
        return f"struct<{', '.join(f'{child.name}: {type_text(child)}' for child in kind)}>"
    return str(kind)


def unwrapped(value: pa.Scalar) -> pa.Scalar:
    """What a dictionary's or an extension type's value stands for."""
    while value.is_valid and isinstance(value, pa.DictionaryScalar | pa.ExtensionScalar):
        value = value.value
    return value


def temporal_text(value: pa.Scalar) -> str:
    """Python's own types would lose nanoseconds, and fail beyond the year 9999."""
    if found := re.fullmatch(r"([-+])(\d\d):?(\d\d)", getattr(value.type, "tz", None) or ""):
        # An older pyarrow spells times only in zones that have names.
        sign, hours, minutes = found.groups()
        offset = timedelta(hours=int(sign + hours), minutes=int(sign + minutes))
        unit = value.type.unit
        clock = pc.add(value.cast(pa.timestamp(unit)), pa.scalar(offset, pa.duration(unit)))
        return temporal_text(clock) + sign + hours + minutes
    text: str = value.cast(pa.string()).as_py()
    return f"{text} {value.type.unit}" if pa.types.is_duration(value.type) else text


def _listed(texts: Iterable[str], count: int) -> str:
    more = [f"... {count - _LIST_ITEMS:,} more"] if count > _LIST_ITEMS else []
    return ", ".join([*islice(texts, _LIST_ITEMS), *more])


def _value_text(value: pa.Scalar) -> str:
    value = unwrapped(value)
    if not value.is_valid:
        return "null"
    if isinstance(value, pa.StringScalar | pa.LargeStringScalar):
        # A character takes at most four bytes.
        return bytes(memoryview(value.as_buffer())[: 4 * _CELL_LENGTH + 4]).decode(errors="ignore")
    if isinstance(value, pa.BinaryScalar):
        content = memoryview(value.as_buffer())
        return f"0x{content.hex()}" if len(content) <= 16 else f"<{size_text(len(content))}>"
    if isinstance(value, pa.ListScalar):
        return f"[{_listed(map(_value_text, value.values), len(value))}]"
    if isinstance(value, pa.StructScalar):
        fields = (f"{field.name}: {_value_text(value[i])}" for i, field in enumerate(value.type))
        return f"{{{_listed(fields, len(value))}}}"
    if pa.types.is_temporal(value.type):
        return temporal_text(value)
    if pa.types.is_floating(value.type):
        return f"{value.as_py():.{15 if value.type == pa.float64() else 6}g}"
    return str(value.cast(pa.string()).as_py())


def _blob_text(descriptor: pa.StructScalar) -> str:
    stored = descriptor.as_py()
    if stored is None:
        return "null"
    return f"<blob, {masked(stored.get('blob_uri') or '') or size_text(stored['size'])}>"


def cell_texts(column: pa.ChunkedArray, field: pa.Field) -> Iterator[str]:
    """One printable line for each value of a scan of `field`. Long values are cut."""
    for value in column:
        yield shortened(_blob_text(value) if is_blob(field) else _value_text(value), _CELL_LENGTH)


def shortened(text: str, most: int) -> str:
    """One printable line."""
    return printable(text if len(text) <= most else text[: most - 3] + "...")


def text_table(header: Sequence[str], rows: Iterable[Sequence[str]], right: Container[int]) -> str:
    """The columns at the positions `right` are aligned as numbers."""
    lines = [[printable(cell) for cell in row] for row in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "\n".join(
        "  ".join(
            cell.rjust(widths[i]) if i in right else cell.ljust(widths[i])
            for i, cell in enumerate(line)
        ).rstrip()
        for line in lines
    )


def pruned_facts(indices_pruned: dict[str, int]) -> list[tuple[str, str]]:
    return [
        (f"Index {name} no longer covers", counted(fragments, "fragment"))
        for name, fragments in indices_pruned.items()
    ]
