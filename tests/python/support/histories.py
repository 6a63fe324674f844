"""A table that Pennon and pylance change in turn, beside a model of what it should hold.

Each operation takes its random choices from one seed, so that a history is a short list of values.
"""

import copy
import shutil
import uuid
from datetime import timedelta
from pathlib import Path

import lance
import numpy as np
import pyarrow as pa

import pennon
from support.arrays import DISTRIBUTIONS, NULLS, make_array, null_mask
from support.comparable import assert_equal, comparable
from support.judge import (
    Reading,
    failure_of,
    is_blob,
    is_blob_v2,
    judge,
    log,
    paths_of,
    quoted,
    to_write,
    write_by_pylance,
)

# What Pennon may refuse to write: Lance could not hold it, or it has no type.
REFUSALS = (
    "cannot store a null struct",
    "labels that the",
    "in or around a struct without",
    "cannot be told from nulls",
    "do not say which of its rows are null",
)
WIDER = {pa.int8(): pa.int32(), pa.int32(): pa.int64(), pa.string(): pa.large_string()}


def blobs(rng, field, count, nulls):
    """Mostly small, but a few are large enough for a sidecar."""
    sizes = np.where(rng.random(count) * count < 2, 70_000, rng.integers(0, 9, count))
    masked = zip(sizes, null_mask(rng, count, nulls), strict=True)
    values = [None if null else rng.bytes(size) for size, null in masked]
    return (
        pa.array(values, field.type)
        if field.type == pa.large_binary()
        else lance.blob_array(values)
    )


def all_rows(table, columns=None):
    return table.to_table(columns, blob_handling="all_binary")


class Model:
    """`columns` holds comparable arrays, in the order of the column `id`."""

    def __init__(self, uri, version):
        self.uri, self.version = uri, version
        self.ids, self.columns = np.empty(0, np.int64), {}
        self.next_id = self.names = 0
        self.earlier = {}

    def table(self, engine=lance):
        return engine.dataset(self.uri)

    def assert_holds(self, engine):
        rows = all_rows(self.table(engine))
        assert rows.column_names == ["id", *self.columns]
        order = np.argsort(rows["id"].to_numpy())
        assert rows["id"].to_numpy()[order].tolist() == self.ids.tolist()
        for name, expected in self.columns.items():
            assert_equal(comparable(rows[name]).take(order), expected, name)

    def adopt(self, name):
        """Takes a column as pylance reads it, after a change whose meaning is pylance's to say."""
        rows = all_rows(self.table(), ["id", name])
        self.columns[name] = comparable(rows[name]).take(np.argsort(rows["id"].to_numpy()))

    def remember(self):
        self.earlier = self.earlier | {self.table().version: (self.ids, self.columns.copy())}

    def copy(self):
        other = copy.copy(self)
        other.columns = self.columns.copy()
        return other

    def values(self, rng, field, count):
        nulls = rng.choice([*NULLS, "some"]) if field.nullable else "none"
        if is_blob(field):
            return blobs(rng, field, count, nulls)
        sliced = make_array(
            rng, field.type, count + 1, nulls, rng.choice(DISTRIBUTIONS), self.version
        )
        return pa.concat_arrays([sliced[1:]])

    def rows(self, rng, fields, ids):
        arrays = [pa.array(ids, pa.int64()), *(self.values(rng, each, len(ids)) for each in fields)]
        return pa.table(arrays, pa.schema([pa.field("id", pa.int64()), *fields]))

    def put(self, rows):
        """Stores these values by their ids. New rows and columns are otherwise null."""
        given = rows["id"].to_numpy()
        before, self.ids = self.ids, np.union1d(self.ids, given)
        for name in dict.fromkeys([*self.columns, *rows.column_names[1:]]):
            sources, picks = [], np.full(len(self.ids), -1)
            if name in self.columns:
                sources.append(self.columns[name])
                picks[np.searchsorted(self.ids, before)] = np.arange(len(before))
            if name in rows.column_names:
                first = sum(map(len, sources))
                values = comparable(rows[name])
                sources.append(values.field("data") if is_blob_v2(rows.field(name)) else values)
                picks[np.searchsorted(self.ids, given)] = first + np.arange(len(given))
            self.columns[name] = pa.concat_arrays(sources).take(pa.array(picks, mask=picks < 0))

    def some_rows(self, rng):
        """A filter, and the ids that it matches."""
        low, high = sorted(rng.integers(0, self.next_id + 1, 2))
        low, high = (0, self.next_id) if rng.random() < 0.3 else (low, high)
        step, ids = rng.choice([1, 1, 2, 7, 300]), self.ids
        matched = ids[(ids >= low) & (ids <= high) & (ids % step == 0)]
        return f"id >= {low} AND id <= {high} AND id % {step} = 0", matched

    def some_field(self, rng):
        return self.table().schema.field(str(rng.choice(list(self.columns))))

    def new_field(self, kind):
        self.names += 1
        return pa.field(f"n{self.names}", kind)


def job_options(rng):
    """Little memory makes small pages, and checkpoints make pieces that are joined."""
    options = {"progress": False, "concurrency": int(rng.integers(1, 3))}
    if rng.random() < 0.5:
        options["memory_limit"] = int(rng.choice([1 << 20, 16 << 20]))
    return options


def transform_options(rng, rows):
    given = rows["id"].to_numpy()
    values = rows.drop_columns("id").combine_chunks()
    options = job_options(rng) | {
        "transform": lambda batch: values.take(np.searchsorted(given, batch["id"].to_numpy())),
        "read_columns": ["id"],
        "batch_size": max(len(rows) // int(rng.integers(1, 9)), 1),
    }
    if rng.random() < 0.25:
        job = uuid.uuid4().hex
        options |= {"job_id": job, "transform_version": "1", "checkpoint_seconds": 1e-4}
    return options


def write(model, engine, rng, fields, count, **options):
    rows = model.rows(rng, fields, np.arange(model.next_id, model.next_id + count))
    per_file = max(count // int(rng.integers(1, 4)), 1)
    engine.write_dataset(rows, model.uri, max_rows_per_file=per_file, **options)
    model.next_id += count
    model.put(rows)


def append(model, engine, rng, kind):
    fields = list(model.table().schema)[1:]
    fields = [field for field in fields if not field.nullable or rng.random() < 0.9]
    if model.version == "2.0":  # A struct that is left out would be null.
        fields = list(model.table().schema)[1:]
    write(model, engine, rng, fields, int(rng.integers(1, len(model.ids) // 2 + 9)), mode="append")


def delete(model, engine, rng, kind):
    condition, ids = model.some_rows(rng)
    if len(ids) == len(model.ids):
        condition, ids = f"{condition} AND id % 3 = 1", ids[ids % 3 == 1]
    model.table(engine).delete(condition)
    kept = pa.array(~np.isin(model.ids, ids))
    model.ids = np.setdiff1d(model.ids, ids)
    model.columns = {name: values.filter(kept) for name, values in model.columns.items()}


def update(model, engine, rng, kind):
    condition, ids = model.some_rows(rng)
    field = model.some_field(rng)
    if engine is lance:  # An upsert of whole rows, which moves them.
        return merge_by_pylance(model, model.rows(rng, list(model.table().schema)[1:], ids))
    rows = model.rows(rng, [field], ids)
    result = pennon.update_columns(
        model.uri, columns=[field.name], filter=condition, **transform_options(rng, rows)
    )
    assert result.rows_updated == len(ids)
    model.put(rows)


def rewrite(model, engine, rng, kind):
    """Changes no value."""
    condition, _ = model.some_rows(rng)
    if engine is lance:
        model.table().update({"id": "id"}, condition)
        return
    field = model.some_field(rng)
    names = [field.name]
    same = {"transform": {field.name: field.name}}
    if is_blob(field) or rng.random() < 0.3:
        same = {"transform": lambda batch: batch, "read_columns": names, "columns": names}
    pennon.update_columns(model.uri, filter=condition, **same, **job_options(rng))


def merge_by_pylance(model, rows):
    model.table().merge_insert("id").when_matched_update_all().execute(rows)
    model.put(rows)


def merge(model, engine, rng, kind):
    ids = rng.permutation(model.some_rows(rng)[1])
    if engine is lance:
        return merge_by_pylance(model, model.rows(rng, [model.some_field(rng)], ids))
    overwrite = bool(rng.random() < 0.6) or len(ids) == 0
    field = model.some_field(rng) if overwrite else model.new_field(kind)
    parts = [model.rows(rng, [field], some) for some in np.array_split(ids, rng.integers(1, 4))]
    rows = pa.concat_tables(parts)
    pennon.merge_columns(model.uri, rows, on="id", overwrite=overwrite, **job_options(rng))
    model.put(rows)


def add(model, engine, rng, kind):
    field = model.new_field(kind)
    if engine is pennon and rng.random() < 0.7:
        condition, ids = model.some_rows(rng)
        rows = model.rows(rng, [field], ids)
        options = transform_options(rng, rows)
        pennon.add_columns(model.uri, filter=condition, output_schema=pa.schema([field]), **options)
    elif rng.random() < 0.4 and model.version != "2.0":
        rows = model.rows(rng, [field], model.ids[:0])
        model.table(engine).add_columns(field)
    else:
        rows = model.rows(rng, [field], model.table().to_table(["id"])["id"].to_numpy())
        model.table(engine).add_columns(rows.drop_columns("id"))
    model.put(rows)


def assert_only_field_changed(model, field, name, expected):
    """Takes the struct as pylance reads it, since only its fields are modelled."""
    before = model.columns[field.name]
    kept = dict(zip(before.type.names, before.flatten(), strict=True)) | {name: expected}
    model.adopt(field.name)
    after = model.columns[field.name]
    for each, values in zip(after.type.names, after.flatten(), strict=True):
        assert_equal(values, kept[each], f"{field.name}.{each} after a job on {name}")


def write_field(model, rng, column, field, before):
    """Has Pennon give one field of a struct new values in some rows."""
    others = [each for each in column.type if each.name != field.name]
    if model.columns[column.name].null_count and not all(each.nullable for each in others):
        return  # A null struct would get a value, without the fields that it requires.
    condition, ids = model.some_rows(rng)
    rows = model.rows(rng, [field.with_name(f"{column.name}.{field.name}")], ids)
    options = transform_options(rng, rows) | {"filter": condition}
    if before is None:
        pennon.add_columns(model.uri, output_schema=pa.schema([rows.field(1)]), **options)
    else:
        pennon.update_columns(model.uri, columns=rows.column_names[1:], **options)
    scratch = model.copy()
    scratch.columns = {} if before is None else {rows.column_names[1]: before}
    scratch.put(rows)
    assert_only_field_changed(model, column, field.name, scratch.columns[rows.column_names[1]])


def update_field(model, engine, rng, kind):
    if structs := [each for each in struct_columns(model) if each.type.num_fields > 0]:
        column = rng.choice(structs)
        number = int(rng.integers(column.type.num_fields))
        before = model.columns[column.name].flatten()[number]
        write_field(model, rng, column, column.type.field(number), before)


def struct_columns(model):
    schema = model.table().schema
    return [each for each in schema if pa.types.is_struct(each.type) and not each.metadata]


def grow_struct(model, engine, rng, kind):
    """Only in format 2.2. After pylance has done it, the struct lies in two files."""
    if model.version != "2.2" or not (structs := struct_columns(model)):
        return
    column, added = rng.choice(structs), model.new_field(kind)
    if engine is pennon and rng.random() < 0.6:
        return write_field(model, rng, column, added, None)
    field = column.with_type(pa.struct([added]))
    values = pa.table([model.values(rng, field, len(model.ids))], pa.schema([field]))
    model.table(engine).add_columns(values if rng.random() < 0.8 else field)
    model.adopt(field.name)


def drop(model, engine, rng, kind):
    wide = [field for field in struct_columns(model) if field.type.num_fields > 1]
    if wide and rng.random() < 0.5:
        field = rng.choice(wide)
        dropped, before = str(rng.choice(field.type.names)), model.columns[field.name]
        model.table(engine).drop_columns([f"{field.name}.{dropped}"])
        model.adopt(field.name)
        after = model.columns[field.name]
        kept = dict(zip(before.type.names, before.flatten(), strict=True))
        for name, values in zip(after.type.names, after.flatten(), strict=True):
            assert_equal(values, kept[name], f"{field.name}.{name} after a drop")
    elif len(model.columns) > 1:
        name = model.some_field(rng).name
        model.table(engine).drop_columns([name])
        del model.columns[name]


def rename(model, engine, rng, kind):
    old, new = model.some_field(rng).name, model.new_field(kind).name
    model.table(engine).alter_columns({"path": old, "name": new})
    model.columns = {new if name == old else name: each for name, each in model.columns.items()}


def cast(model, engine, rng, kind):
    table = model.table()
    indexed = {name for index in table.describe_indices() for name in index.field_names}
    reading = Reading(model.uri)
    open_fields = [each for each in table.schema if b"packed" not in (each.metadata or {})][1:]
    choices = [
        path
        for path in paths_of(open_fields)
        if reading.given_values(path).type in WIDER and ".".join(path) not in indexed
    ]
    if not choices:
        return
    path = choices[rng.integers(len(choices))]
    wider = WIDER[reading.given_values(path).type]
    model.table(engine).alter_columns({"path": ".".join(path), "data_type": wider})
    before = model.columns[path[0]]
    model.adopt(path[0])
    assert_equal(model.columns[path[0]], before.cast(model.columns[path[0]].type), "a cast")


def compact(model, engine, rng, kind):
    options = {"target_rows_per_fragment": int(rng.integers(1, 2 * len(model.ids) + 9))}
    if engine is pennon:
        options["compact_indexed"] = bool(rng.random() < 0.5)
    elif rng.random() < 0.5:
        options["compaction_mode"] = "try_binary_copy"
    model.table(engine).optimize.compact_files(**options)


def index(model, engine, rng, kind):
    table = model.table()
    if rng.random() < 0.2:
        return table.optimize.optimize_indices()
    paths = list(paths_of(table.schema))
    path = paths[rng.integers(len(paths))]
    table.create_scalar_index(quoted(path), str(rng.choice(["BTREE", "BITMAP"])), replace=True)


def restore(model, engine, rng, kind):
    table = model.table(engine)
    known = [each["version"] for each in table.versions() if each["version"] in model.earlier]
    version = int(rng.choice(known or [table.version]))
    table.checkout_version(version).restore()
    if known:
        model.ids, model.columns = model.earlier[version][0], model.earlier[version][1].copy()


def cleanup(model, engine, rng, kind):
    model.table(engine).cleanup_old_versions(
        timedelta(0), retain_versions=3, delete_unverified=True
    )


def branch(model, engine, rng, kind):
    """Goes on in a new branch. The one that it leaves is overwritten and cleaned up behind it."""
    parent, name = model.table(engine), model.new_field(kind).name
    parent.create_branch(f"trial/{name}")
    left, model.earlier = model.uri, {}
    model.uri = Path(str(left).partition("/tree/")[0]) / "tree" / "trial" / name
    if rng.random() < 0.5:
        pennon.write_dataset({"id": [0]}, left, mode="overwrite")
        pennon.dataset(left).cleanup_old_versions(timedelta(0), delete_unverified=True)


FEATURES = {
    "inline deletions": {"lance.deletions.inline_max_bytes": "4096"},
    "spilled lineage": {
        "lance.row_lineage.spill": "true",
        "lance.row_lineage.inline_max_bytes": "0",
    },
    "zone seeds": {"lance.zone_write_seeds.version": "1", "lance.zone_write_seeds.enabled": "true"},
    "managed blobs": {},
}


def turn_on(table, features):
    for feature in features:
        if feature == "managed blobs" and table.data_storage_version == "2.2":
            table.update_schema_metadata({"lance.blob.managed": "true"})
        elif FEATURES[feature]:
            table.update_config(FEATURES[feature])


OPERATIONS = {
    each.__name__: each
    for each in (
        *(update, merge, add, compact, append, delete, rewrite, grow_struct, index),
        *(drop, rename, cast, restore, cleanup, update_field, branch),
    )
}
ONLY_PYLANCE = (index,)
ONLY_PENNON = (update_field,)


def step_by_pennon(model, operate):
    before = model.table().version
    try:
        operate(model)
    except pennon.InvalidInputError as error:
        if not any(reason in str(error) for reason in REFUSALS):
            raise
        assert model.table().version == before
    model.assert_holds(lance)
    judge(model.uri)


def add_by_pylance(uri, reading):
    """The same rows, with each column in a file of its own."""
    schema = reading.table.schema
    rows = to_write(reading.rows, schema)
    version = reading.table.data_storage_version
    table = lance.write_dataset(rows.select([0]), uri, data_storage_version=version)
    for name in schema.names[1:]:
        table.add_columns(rows.select([name]))


def step_by_pylance(model, operate):
    """Returns False if pylance has spoilt the table, as it also would one that it wrote itself."""

    def checked(target):
        operate(target)
        target.assert_holds(lance)

    def on_twin(write_twin):
        twin = start.copy()
        twin.uri, twin.earlier = Path(str(start.uri).partition(".lance")[0] + "-twin.lance"), {}
        shutil.rmtree(twin.uri, ignore_errors=True)
        write_twin(twin.uri, before)
        for field in filter(is_blob, before.table.schema):  # The twin has other bytes.
            twin.adopt(field.name)
        checked(twin)

    start, before = model.copy(), Reading(model.uri)
    if failure := failure_of(checked, model):
        if not any(failure_of(on_twin, each) for each in (write_by_pylance, add_by_pylance)):
            raise failure
        log.info("pylance fails on its own table too: %.300r", failure)
        return model.table().version == before.table.version
    model.assert_holds(pennon)
    return True


def play(uri, version, stable_ids, first_writer, fields, count, seed, steps, features=()):
    """Returns how many of the steps were played."""
    model = Model(uri, version)
    options = {"data_storage_version": version, "enable_stable_row_ids": stable_ids}

    def create(engine):
        write(model, engine, np.random.default_rng(seed), fields, count, **options)
        model.assert_holds(lance)

    if first_writer == "pennon" or failure_of(create, lance):
        shutil.rmtree(uri, ignore_errors=True)
        model = Model(uri, version)
        create(pennon)
        judge(uri)
    turn_on(model.table(), features)
    for played, (name, writer, kind, step_seed) in enumerate(steps):
        model.remember()
        engine = lance if writer == "pylance" or OPERATIONS[name] in ONLY_PYLANCE else pennon
        engine = pennon if OPERATIONS[name] in ONLY_PENNON else engine

        def operate(target, name=name, engine=engine, kind=kind, step_seed=step_seed):
            OPERATIONS[name](target, engine, np.random.default_rng(step_seed), kind)

        if engine is pennon:
            step_by_pennon(model, operate)
        elif not step_by_pylance(model, operate):
            return played
    return len(steps)
