"""Random operations by Pennon and pylance in turn, checked against a model through both readers."""

import copy
import random
from datetime import timedelta

import lance
import pyarrow as pa
import pytest

import pennon
from support.tables import VERSIONS

STEPS = 45


class Model:
    """Rows by their unique `id`. Every other column holds integers."""

    def __init__(self, uri, rng, **options):
        self.uri, self.rng = uri, rng
        self.columns, self.rows, self.counter = ["a"], {}, 0
        self.history = {}
        lance.write_dataset(self.new_rows(40), uri, max_rows_per_file=15, **options)

    def new_rows(self, count):
        ids = range(self.counter, self.counter + count)
        self.counter += count
        rows = {i: {name: self.rng.choice([None, *range(9)]) for name in self.columns} for i in ids}
        self.rows |= rows
        schema = (
            self.schema() if self.history else pa.schema([("id", pa.int64()), ("a", pa.int64())])
        )
        return pa.Table.from_pylist([{"id": i, **row} for i, row in rows.items()], schema)

    def schema(self):
        return lance.dataset(self.uri).schema

    def new_name(self):
        self.counter += 1
        return f"c{self.counter}"

    def some_rows(self):
        """A filter, and the ids that it matches."""
        low, step = self.rng.randrange(self.counter), self.rng.randint(1, 4)
        return f"id >= {low} AND id < {low + 30} AND id % {step} = 0", [
            i for i in self.rows if low <= i < low + 30 and i % step == 0
        ]

    def append(self, engine, table):
        engine.write_dataset(
            self.new_rows(self.rng.randint(1, 25)), self.uri, mode="append", max_rows_per_file=15
        )

    def delete(self, engine, table):
        condition, ids = self.some_rows()
        table.delete(condition)
        for i in ids:
            del self.rows[i]

    def update(self, engine, table):
        (condition, ids), name = self.some_rows(), self.rng.choice(self.columns)
        change = {name: f"coalesce({name}, 0) + 1"}
        if engine is pennon:
            assert pennon.update_columns(
                self.uri, transform=change, filter=condition
            ).rows_updated == len(ids)
        else:
            table.update(change, condition)
        for i in ids:
            self.rows[i][name] = (self.rows[i][name] or 0) + 1

    def add(self, engine, table):
        name, ids = self.new_name(), self.rows
        if self.rng.random() < 0.3 or not self.rows:
            table.add_columns(pa.field(name, pa.int64()))
            ids = []
        elif engine is pennon:
            condition, ids = self.some_rows()
            pennon.add_columns(self.uri, transform={name: "id % 9"}, filter=condition)
        else:
            table.add_columns({name: "id % 9"})
        self.columns.append(name)
        for i, row in self.rows.items():
            row[name] = i % 9 if i in ids else None

    def drop(self, engine, table):
        if len(self.columns) > 1:
            name = self.columns.pop(self.rng.randrange(len(self.columns)))
            table.drop_columns([name])
            for row in self.rows.values():
                del row[name]

    def rename(self, engine, table):
        place, name = self.rng.randrange(len(self.columns)), self.new_name()
        table.alter_columns({"path": self.columns[place], "name": name})
        for row in self.rows.values():
            row[name] = row.pop(self.columns[place])
        self.columns[place] = name

    def cast(self, engine, table):
        name = self.rng.choice(self.columns)
        other = pa.int32() if table.schema.field(name).type == pa.int64() else pa.int64()
        theirs = lance.dataset(self.uri)
        for index in theirs.describe_indices():
            if name in index.field_names:
                theirs.drop_index(index.name)
        pennon.dataset(self.uri).alter_columns({"path": name, "data_type": other})

    def compact(self, engine, table):
        asked = {"compact_indexed": self.rng.random() < 0.5} if engine is pennon else {}
        table.optimize.compact_files(target_rows_per_fragment=self.rng.choice([20, 60]), **asked)

    def index(self, engine, table):
        theirs = lance.dataset(self.uri)
        if self.rows and self.rng.random() < 0.7:
            theirs.create_scalar_index(self.rng.choice(self.columns), "BTREE", replace=True)
        else:
            theirs.optimize.optimize_indices()

    def restore(self, engine, table):
        version = self.rng.choice(
            [each["version"] for each in table.versions() if each["version"] in self.history]
        )
        table.checkout_version(version).restore()
        self.columns, self.rows = copy.deepcopy(self.history[version])

    def cleanup(self, engine, table):
        table.cleanup_old_versions(timedelta(0), retain_versions=4, delete_unverified=True)

    def check(self):
        theirs, ours = lance.dataset(self.uri), pennon.dataset(self.uri)
        table = theirs.to_table(with_row_id=True)
        assert ours.to_table(with_row_id=True).to_pydict() == table.to_pydict()
        assert ours.schema.names == ["id", *self.columns]
        assert len(table) == ours.count_rows() == theirs.count_rows() == len(self.rows)
        assert {row.pop("id"): row for row in table.drop_columns("_rowid").to_pylist()} == self.rows
        for name in self.columns:  # Through whatever index there is.
            found = theirs.to_table(["id"], filter=f"{name} = 3")["id"].to_pylist()
            assert sorted(found) == sorted(i for i, row in self.rows.items() if row[name] == 3)
        ours.validate()
        self.history[ours.version] = copy.deepcopy((self.columns, self.rows))


OPERATIONS = [
    "append",
    "append",
    "delete",
    "update",
    "update",
    "update",
    "add",
    "drop",
    "rename",
    "cast",
    "compact",
    "compact",
    "index",
    "index",
    "restore",
    "cleanup",
]


@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize("stable", [False, True], ids=["addresses", "stable ids"])
def test_random_operations(uri, version, stable, round_):
    rng = random.Random(f"{version} {stable} {round_}")
    model = Model(uri, rng, data_storage_version=version, enable_stable_row_ids=stable)
    model.check()
    for step in range(STEPS):
        engine, operation = (pennon, lance)[step % 2], rng.choice(OPERATIONS)
        print(engine.__name__, operation)
        getattr(model, operation)(engine, engine.dataset(uri))
        model.check()
