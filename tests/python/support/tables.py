"""Making, reading and comparing tables."""

import struct
from pathlib import Path

import lance
import numpy as np
import pyarrow as pa

VERSIONS = ["2.0", "2.1", "2.2"]


def plain(data):
    """A table's values in one chunk, without dictionaries, so that equal values compare equal."""

    def undictionary(kind):
        if pa.types.is_dictionary(kind):
            return kind.value_type
        if pa.types.is_struct(kind):
            return pa.struct([field.with_type(undictionary(field.type)) for field in kind])
        if pa.types.is_list(kind):
            return pa.list_(kind.value_field.with_type(undictionary(kind.value_type)))
        return kind

    schema = pa.schema([field.with_type(undictionary(field.type)) for field in data.schema])
    columns = [
        column if column.type == field.type else column.cast(field.type)
        for column, field in zip(data.columns, schema, strict=True)
    ]
    return pa.table(columns, schema=schema)


def unsliced(table):
    """A copy. pylance's writer and pyarrow's `take` both fail on some sliced nested arrays."""
    return pa.table([pa.concat_arrays(column.chunks) for column in table], schema=table.schema)


def assert_same(actual, expected):
    assert actual.schema == expected.schema
    assert actual.num_rows == expected.num_rows
    actual.validate(full=True)
    actual, expected = plain(actual), plain(expected)
    for name, ours, theirs in zip(actual.column_names, actual, expected, strict=True):
        if not ours.equals(theirs):
            row = next(i for i in range(len(ours)) if not ours[i : i + 1].equals(theirs[i : i + 1]))
            raise AssertionError(f"{name}, row {row}: {ours[row]!r:.300} != {theirs[row]!r:.300}")


def judged(uri, columns=None, **options):
    """The table as pylance reads it, as a dict of lists."""
    return lance.dataset(uri).to_table(columns, **options).to_pydict()


def files_of(uri):
    """Every file and directory in a table, with the sizes of the files."""
    return {
        str(path.relative_to(uri)): path.is_file() and path.stat().st_size
        for path in Path(uri).rglob("*")
    }


def numbers(uri, rows=100, per_fragment=25, **options):
    """Has pylance write `id`, `x` (ten times that) and `text`."""
    table = pa.table(
        {
            "id": range(rows),
            "x": range(0, 10 * rows, 10),
            "text": [f"row {i}" for i in range(rows)],
        }
    )
    return lance.write_dataset(table, uri, max_rows_per_file=per_fragment, **options)


def noise(rows, size):
    """Binary values that do not compress."""
    content = pa.py_buffer(np.random.default_rng(rows).bytes(rows * size))
    return pa.Array.from_buffers(pa.binary(size), rows, [None, content]).cast(pa.binary())


def fragment_files(uri):
    """For each fragment, the path and the field ids of each of its data files."""
    return [
        [(file.path, list(file.fields)) for file in fragment.metadata.files]
        for fragment in lance.dataset(uri).get_fragments()
    ]


def append_to_manifest(uri, fields):
    """Adds protobuf fields to the newest manifest. The last value of a number wins."""
    path = min((uri / "_versions").glob("*.manifest"))
    content = path.read_bytes()
    (start,) = struct.unpack("<q", content[-16:-8])
    message = content[start + 4 : -16] + fields
    path.write_bytes(content[:start] + struct.pack("<I", len(message)) + message + content[-16:])
