"""The one check of a written table: pylance reads it in every way, and then writes on a copy.

pylance has faults of its own, such as types that it cannot filter or append. So a question that it
gets wrong is put to it again, about the same rows written by pylance itself, and counts against
the table only if it then gets it right. Nothing excuses a failure to read the whole table.
"""

import datetime
import functools
import logging
import math
import random
import shutil
import tempfile
import traceback
from pathlib import Path

import lance
import pyarrow as pa
import pyarrow.compute as pc

import pennon
from support.comparable import assert_equal, comparable, is_list, items_of

log = logging.getLogger(__name__)

# A wider table is questioned about a sample of its fields.
MOST_FIELDS = 24
ROWS_TAKEN = 40
# The kind of a blob's descriptor.
EXTERNAL = 3


class Reading:
    """One version of a table, and the rows that pylance reads when it is asked for all of them."""

    def __init__(self, uri, storage_options=None):
        self.uri, self.storage_options = uri, storage_options
        self.table = lance.dataset(uri, storage_options=storage_options)
        rows = self.table.to_table(with_row_address=True)
        self.addresses = rows["_rowaddr"].combine_chunks()
        self.rows = rows.drop_columns("_rowaddr")
        self.columns = {name: comparable(self.rows[name]) for name in self.rows.column_names}

    def values(self, path):
        """The comparable values of a column, or of a field, which is null where its struct is."""
        return comparable(field_of(self.columns[path[0]], path[1:]))

    def given_values(self, path):
        """The same as Arrow types."""
        return field_of(self.rows[path[0]], path[1:])

    def assert_rows(self, rows, what, positions=None):
        assert rows.column_names == list(self.columns), what
        for name, values in self.columns.items():
            expected = values if positions is None else values.take(positions)
            assert_equal(comparable(rows[name]), expected, f"{what}, {name}")


def field_of(values, names):
    return pc.struct_field(values, list(names)) if names else values


def quoted(path):
    return ".".join("`" + name.replace("`", "``") + "`" for name in path)


def is_blob_v2(field):
    return getattr(field.type, "extension_name", "") == "lance.blob.v2"


def is_blob(field):
    return b"lance-encoding:blob" in (field.metadata or {}) or is_blob_v2(field)


def holds(field, test):
    """Whether `test` is true of the field, or of any below it."""
    kind = field.type
    return test(field) or any(holds(kind.field(i), test) for i in range(kind.num_fields))


def paths_of(fields, above=()):
    """Every field that can be named: columns, and what lies in their structs."""
    for field in fields:
        yield (path := (*above, field.name))
        if pa.types.is_struct(field.type) and not is_blob(field):
            yield from paths_of(field.type, path)


def literal(value):
    """SQL for a scalar, or None if Lance has no spelling for it."""
    kind = value.type.value_type if pa.types.is_dictionary(value.type) else value.type
    if pa.types.is_string(kind) or pa.types.is_large_string(kind):
        text = value.as_py()
        return "'" + text.replace("'", "''") + "'" if text.isprintable() else None
    if pa.types.is_boolean(kind) or pa.types.is_integer(kind):
        return str(value.as_py())
    if kind in (pa.float32(), pa.float64()):
        number = value.as_py()
        return repr(number) if math.isfinite(number) and number != 0 else None
    if pa.types.is_binary(kind) or pa.types.is_large_binary(kind):
        return f"X'{value.as_py().hex()}'"
    if pa.types.is_decimal128(kind):
        return f"decimal({kind.precision}, {kind.scale}) '{value.as_py():f}'"
    if kind == pa.date32() and abs(value.value) < 100_000:
        return f"date '{value.as_py()}'"
    if kind == pa.timestamp("us") and abs(value.value) < 2**52:
        return f"timestamp(6) '{datetime.datetime.isoformat(value.as_py(), ' ')}'"
    return None


def assert_nulls_reach_fields(values, what):
    """Lance's filters and projections look at a field alone, and never at the structs around it."""
    if is_list(values.type):
        assert_nulls_reach_fields(items_of(values), what)
    elif pa.types.is_struct(values.type):
        for i, field in enumerate(values.type):
            child = values.field(i)
            shown = pc.and_(values.is_null(), child.is_valid()).true_count
            assert shown == 0, f"{what}.{field.name} has a value in {shown} null structs"
            assert_nulls_reach_fields(child, f"{what}.{field.name}")


def check_hidden_values(name, reading):
    for chunk in reading.rows[name].chunks:
        assert_nulls_reach_fields(chunk, name)


def check_field_alone(path, reading):
    alone = reading.table.to_table([quoted(path)]).column(0)
    assert_equal(comparable(alone), reading.values(path), f"{quoted(path)} alone")


def check_filter(condition, matches, reading):
    expected = reading.addresses.filter(matches).sort()
    for indexed in (False, True) if reading.table.has_index else (False,):
        found = reading.table.to_table(
            [], filter=condition, with_row_address=True, use_scalar_index=indexed
        )
        what = f"{condition}, {'with' if indexed else 'without'} indexes"
        assert_equal(found["_rowaddr"].combine_chunks().sort(), expected, what)


def check_null_filter(path, reading):
    check_filter(f"{quoted(path)} IS NULL", reading.values(path).is_null(), reading)


def check_value_filter(path, reading):
    """Asks for a value that stands just before a null, since a null is apt to take that one on."""
    values = reading.values(path)
    valid = values.is_valid()
    row = pc.index(pc.and_not(valid[:-1], valid[1:]), True).as_py() if len(values) > 1 else -1
    row = row if row >= 0 else pc.index(valid, True).as_py()
    if row >= 0 and (text := literal(reading.given_values(path)[row])):
        check_filter(f"{quoted(path)} = {text}", pc.equal(values, values[row]), reading)


def check_take(reading):
    """One request has rows from all over the table, and so from different pages of a column."""
    if (count := len(reading.rows)) == 0:
        return
    rng = random.Random(count)
    scattered = [0, count - 1, *rng.choices(range(count), k=ROWS_TAKEN)]
    for positions in (scattered, sorted(set(scattered))):
        reading.assert_rows(reading.table.take(positions), "take", positions)


def check_small_batches(reading):
    """An odd size makes batches that start inside a page, and some that span two."""
    size = len(reading.rows) // 14 * 2 + 3
    reading.assert_rows(reading.table.to_table(batch_size=size), f"batches of {size}")


def check_blob_bytes(names, reading):
    """Elsewhere a blob reads as its place in a file."""
    ours = pennon.dataset(reading.uri, storage_options=reading.storage_options)
    ours, theirs = (
        each.to_table(names, blob_handling="all_binary") for each in (ours, reading.table)
    )
    for name in names:
        assert_equal(comparable(theirs[name]), comparable(ours[name]), f"the bytes of {name}")


def has_external_blob(values):
    """Of comparable descriptors. The judge does not follow a reference out of the table."""
    if is_list(values.type):
        return has_external_blob(items_of(values))
    if not pa.types.is_struct(values.type):
        return False
    if "blob_uri" in values.type.names:
        return bool(pc.any(pc.equal(values.field("kind"), EXTERNAL)).as_py())
    return any(map(has_external_blob, values.flatten()))


def to_write(rows, schema):
    """The rows with some bytes for each blob, or with null for a column that has blobs inside."""
    for field in filter(lambda field: holds(field, is_blob), schema):
        values = pa.nulls(len(rows), field.type)
        if is_blob(field):
            content = [b"x" if valid else None for valid in rows[field.name].is_valid().to_pylist()]
            values = (
                lance.blob_array(content) if is_blob_v2(field) else pa.array(content, field.type)
            )
        rows = rows.set_column(
            rows.schema.get_field_index(field.name), field.with_type(values.type), values
        )
    return rows


def check_writing_on(indexed_path, reading):
    """pylance appends, updates, compacts and indexes a copy. `_key` tells its rows apart."""
    count, some = len(reading.rows), reading.table.head(3)
    with tempfile.TemporaryDirectory() as scratch:
        # pylance opens a branch only inside its table, which has the branch's ref.
        folder = Path(reading.uri)
        root = next((each for each in folder.parents if (each / "_refs").is_dir()), folder)
        uri = str(shutil.copytree(root, Path(scratch, "copy.lance")) / folder.relative_to(root))
        table = lance.write_dataset(to_write(some, reading.table.schema), uri, mode="append")
        table.add_columns(pa.table({"_key": pa.array(range(count + len(some)), pa.int64())}))
        table.update({"_key": "_key + 0"}, "_key % 5 = 1")
        table.optimize.compact_files()
        table.validate()
        copy = Reading(uri)
        keys = copy.columns["_key"].to_pylist()
        assert sorted(keys) == list(range(count + len(some)))
        for field in reading.table.schema:
            if not holds(field, is_blob):  # A blob reads as its place, which a compaction changes.
                expected = reading.columns[field.name].take(
                    pa.array([key % max(count, 1) for key in keys], pa.int64())
                )
                assert_equal(copy.columns[field.name], expected, f"written on, {field.name}")
        if indexed_path and count > 0:
            table.create_scalar_index(quoted(indexed_path), "BTREE", name="judge", replace=True)
            copy.table = lance.dataset(uri)
            check_null_filter(indexed_path, copy)
            check_value_filter(indexed_path, copy)


def questions_for(reading):
    paths = list(paths_of(reading.table.schema))
    rng = random.Random(len(reading.rows))
    if len(paths) > MOST_FIELDS:
        paths = rng.sample(paths, MOST_FIELDS)
    for path in paths:
        if len(path) == 1:
            yield functools.partial(check_hidden_values, path[0])
        for check in (check_field_alone, check_null_filter, check_value_filter):
            yield functools.partial(check, path)
    yield check_take
    yield check_small_batches
    blobs = [field.name for field in reading.table.schema if holds(field, is_blob)]
    if any(has_external_blob(reading.columns[name]) for name in blobs):
        return
    if blobs:
        yield functools.partial(check_blob_bytes, blobs)
    if reading.storage_options is None:
        nested = [path for path in paths if len(path) > 1]
        leaves = [path for path in nested if reading.values(path).type.num_fields == 0]
        yield functools.partial(check_writing_on, rng.choice(leaves) if leaves else None)


def failure_of(question, reading):
    """A wrong answer, or an error in pylance. A fault in the question itself is raised."""
    try:
        question(reading)
    except AssertionError as failure:
        return failure
    except BaseException as failure:  # A panic in pylance is no `Exception`.
        files = [Path(frame.filename) for frame in traceback.extract_tb(failure.__traceback__)]
        in_pylance = any(file.is_relative_to(Path(lance.__file__).parent) for file in files)
        if not in_pylance or isinstance(failure, KeyboardInterrupt):
            raise
        return failure
    return None


def write_by_pylance(uri, reading):
    """The same rows in fragments of the same sizes. Fails if pylance cannot read them back."""
    table = reading.table
    for fragment in table.get_fragments() or [table]:
        lance.write_dataset(
            to_write(fragment.to_table(), table.schema),
            uri,
            mode="append",
            data_storage_version=table.data_storage_version,
            enable_stable_row_ids=table.has_stable_row_ids,
        )
    lance.dataset(uri).to_table()


def unexcused(failures, reading):
    """Those of the failures, by their questions, that a table of pylance's own does not share."""
    if not failures:
        return []
    with tempfile.TemporaryDirectory() as scratch:
        uri = Path(scratch) / "twin.lance"
        if failure_of(functools.partial(write_by_pylance, uri), reading):
            # pylance cannot store such rows at all, so only a wrong answer counts.
            return [each for each in failures.values() if isinstance(each, AssertionError)]
        twin = Reading(uri)
        shared = [question for question in failures if failure_of(question, twin)]
    for question in shared:
        log.info("pylance fails on its own table too: %.300r", failures[question])
    return [failure for question, failure in failures.items() if question not in shared]


def judge(uri, storage_options=None):
    """Checks the table's latest version, and returns its `Reading`."""
    reading = Reading(uri, storage_options)
    ours = pennon.dataset(uri, storage_options=storage_options)
    ours.validate()
    stamps = [name for name in reading.columns if name not in ours.schema.names]
    assert all(name.startswith("_pennon_") for name in stamps)
    rows = ours.to_table(list(reading.columns) if stamps else None)
    reading.assert_rows(rows, "Pennon against pylance")
    questions = questions_for(reading)
    failures = {each: failure for each in questions if (failure := failure_of(each, reading))}
    for failure in unexcused(failures, reading):
        raise AssertionError(f"pylance misreads {uri}: {failure}") from failure
    return reading
