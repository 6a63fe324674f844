"""Wrote the tables beside it, whose primary keys Lance rejects. Run it with Pennon 0.1.0."""

import os
import shutil
import tempfile
from pathlib import Path

import pyarrow as pa

import pennon


def key(name, position, nullable=False):
    mark = {"lance-schema:unenforced-primary-key:position": str(position)}
    return pa.field(name, pa.int64(), nullable, mark)


os.chdir(Path(__file__).parent)

with tempfile.TemporaryDirectory() as source:
    pennon.write_dataset(
        {"doc": [7], "url": ["b"]}, source, schema=pa.schema([key("doc", 1), ("url", "string")])
    )
    pennon.write_dataset(
        {"id": [1, 2], "url": ["a", "b"]},
        "merged",
        schema=pa.schema([key("id", 1), ("url", "string")]),
    )
    pennon.merge_columns("merged", source, on="url")

pennon.write_dataset(
    {"a": [1, 1], "b": [1, 2]}, "altered", schema=pa.schema([key("a", 1), key("b", 2)])
).alter_columns({"path": "a", "nullable": True}, {"path": "b", "nullable": True})

pennon.write_dataset(
    {"s": [{"k": 1}, None], "items": [[{"k": 1}], []]},
    "nested",
    schema=pa.schema(
        [
            ("s", pa.struct([key("k", 1)])),
            pa.field("items", pa.list_(pa.struct([key("k", 2)])), False),
        ]
    ),
)

for scratch in Path().glob("*/_pennon"):
    shutil.rmtree(scratch)
