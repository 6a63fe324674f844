"""This made the tables beside it, with Pennon 0.1.0 and pylance 15."""

import os
from datetime import datetime
from pathlib import Path

import lance
import pyarrow as pa

import pennon

os.chdir(Path(__file__).parent)

# A filtered job leaves null structs, and pylance indexes what it misreads in them.
lance.write_dataset(pa.table({"id": range(10)}), "null_structs.lance")
pennon.add_columns(
    "null_structs.lance",
    transform=lambda batch: {"s": [{"nsfw": 0.95, "label": "x"}], "boxes": [[{"x": 1}, None]]},
    filter="id = 0",
)
lance.dataset("null_structs.lance").create_scalar_index("s.nsfw", "BTREE")

# A compaction puts two halves of a struct, which disagree on its nulls, into one file.
old = pa.table({"id": range(4), "meta": [{"w": 1}, None, {"w": 3}, None]})
table = lance.write_dataset(old, "split_struct.lance", max_rows_per_file=2)
table.add_columns(pa.table({"meta": [{"score": 10 * i} for i in range(1, 5)]}))
pennon.dataset("split_struct.lance").optimize.compact_files()

# A compaction joins 200 labels under keys that number 128.
for prefix in "ab":
    labels = pa.array([f"{prefix}{i}" for i in range(100)]).dictionary_encode()
    rows = pa.table({"label": labels.cast(pa.dictionary(pa.int8(), pa.string()))})
    lance.write_dataset(rows, "labels.lance", mode="append")
pennon.dataset("labels.lance").optimize.compact_files()

# Noon without a zone is taken for UTC.
pennon.write_dataset({"at": pa.nulls(2, pa.timestamp("us", "America/New_York"))}, "times.lance")
noons = [datetime(2026, 1, 1, 12), datetime(2026, 7, 1, 12, 0, 0, 5)]
pennon.update_columns("times.lance", transform=lambda batch: {"at": noons}, columns=["at"])
