"""Two chained stages that count the rows which they are given, and other writers beside them."""

import zlib
from datetime import timedelta

import lance
import lancedb
import numpy as np
import pyarrow as pa

import pennon

WIDTH = 16
VECTOR = pa.list_(pa.float32(), WIDTH)


def embedding_of(text, version="1"):
    """Null for one text in fifty. Version 2 differs for one text in a hundred."""
    seed = zlib.crc32(text.encode())
    if seed % 50 == 1:
        return None
    shift = 1000 if version == "2" and seed % 100 == 0 else 0
    return [float(seed % 9973 + shift + i) for i in range(WIDTH)]


def label_of(embedding):
    return None if embedding is None else f"class {int(embedding[0]) % 997}"


class Pipeline:
    """`text` gives `embedding`, which gives `label`. `meanwhile` runs in each call of the first."""

    def __init__(self, uri, storage_options=None):
        self.uri, self.access = str(uri), {"storage_options": storage_options}
        self.version, self.meanwhile = "1", None
        self.texts, self.embeddings = [], []
        self.options = {}

    def create(self, rows, per_fragment, **options):
        self.append(range(rows), mode="create", max_rows_per_file=per_fragment, **options)
        return self

    def computed(self):
        def embed(batch):
            self.texts += (texts := batch["text"].to_pylist())
            if self.meanwhile:
                self.meanwhile(texts)
            return pa.array([embedding_of(text, self.version) for text in texts], VECTOR)

        def classify(batch):
            self.embeddings += (embeddings := batch["embedding"].to_pylist())
            return pa.array(map(label_of, embeddings), pa.string())

        first = {"read_columns": ["text"], "version": self.version} | self.options
        return [
            pennon.Computed("label", classify, read_columns=["embedding"], version="1"),
            pennon.Computed("embedding", embed, **first),
        ]

    def refresh(self, **options):
        """The rows that each stage was given."""
        self.texts, self.embeddings = [], []
        self.result = pennon.refresh(self.uri, self.computed(), **self.access, **options)
        return len(self.texts), len(self.embeddings)

    def status(self):
        return pennon.status(self.uri, **self.access)

    def lance(self, version=None):
        return lance.dataset(self.uri, version, **self.access)

    def pennon(self, version=None):
        return pennon.dataset(self.uri, version, **self.access)

    def lancedb(self):
        folder, name = self.uri.rsplit("/", 1)
        return lancedb.connect(folder, **self.access).open_table(name.removesuffix(".lance"))

    def rows(self, *columns):
        rows = self.lance().to_table(["id", *columns]).to_pydict()
        return {id: tuple(rest) for id, *rest in zip(*rows.values(), strict=True)}

    def assert_right(self, corrected=None):
        for id, (text, embedding, label) in self.rows("text", "embedding", "label").items():
            right = embedding_of(text, self.version)
            assert (id, embedding, label) == (id, right, (corrected or {}).get(id, label_of(right)))

    def append(self, ids, mode="append", **options):
        rows = {"id": ids, "text": [f"text {i}" for i in ids], "other": np.zeros(len(ids), "int64")}
        lance.write_dataset(pa.table(rows), self.uri, mode=mode, **self.access, **options)

    def edit(self, way, column, values):
        """Gives `column` these values, by the rows' ids, in one of `WAYS`."""
        source = pa.table({"id": list(values), column: list(values.values())})
        source = source.cast(pa.schema(self.lance().schema.field(n) for n in source.column_names))
        sql = {id: "NULL" if value is None else repr(value) for id, value in values.items()}
        if way == "pylance update":
            for id, value in sql.items():
                self.lance().update({column: value}, f"id = {id}")
        elif way == "lancedb update":
            for id, value in sql.items():
                self.lancedb().update(f"id = {id}", values_sql={column: value})
        elif way == "pylance upsert":
            rows = self.lance().to_table(filter=f"id IN ({str(list(values))[1:-1]})")
            new = pa.array([values[id] for id in rows["id"].to_pylist()], source[column].type)
            rows = rows.set_column(rows.column_names.index(column), source.field(column), new)
            self.lance().merge_insert("id").when_matched_update_all().execute(rows)
        elif way == "lancedb upsert":
            self.lancedb().merge_insert("id").when_matched_update_all().execute(source)
        else:
            mode = {"merge in place": "columns", "pennon move": "rows"}[way]
            self.pennon().merge_columns(source, on="id", overwrite=True, write_mode=mode)

    def compact(self, engine="lance", rows=1_000_000):
        getattr(self, engine)().optimize.compact_files(target_rows_per_fragment=rows)

    def clean_up(self):
        self.lance().cleanup_old_versions(timedelta(0), delete_unverified=True)


WAYS = [
    "pylance update",
    "pylance upsert",
    "lancedb update",
    "lancedb upsert",
    "merge in place",
    "pennon move",
]
