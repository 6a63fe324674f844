"""Random schemas, nulls, formats and operations of both engines, with every table put to the judge.

The examples are the same in every run. `make properties` draws fresh ones.
"""

import random
import tempfile
from pathlib import Path

import lance
import pyarrow as pa
import pytest
from hypothesis import event, given
from hypothesis import strategies as st

from support.arrays import DICTIONARIES, EXTENSIONS, SCALARS, VECTORS, required
from support.histories import FEATURES, OPERATIONS, play
from support.tables import VERSIONS

SEEDS = st.integers(0, 2**32)
WRITERS = st.sampled_from(["pennon", "pennon", "pylance"])
COMMON = [pa.int32(), pa.string(), pa.float64(), pa.int8(), DICTIONARIES[0]]
LEAVES = st.sampled_from(COMMON) | st.sampled_from(
    SCALARS + VECTORS + DICTIONARIES + EXTENSIONS + [pa.json_()]
)
SETTINGS = [None] * 6 + [
    {"lance-encoding:structural-encoding": "fullzip"},
    {"lance-encoding:compression": "zstd"},
]
PACKED = pa.field(
    "packed",
    pa.struct([required("x", pa.int32()), required("y", pa.float64())]),
    metadata={"packed": "true"},
)
# Those that write values are drawn twice as often.
NAMES = [*OPERATIONS, "update", "merge", "compact", "add"]


def blob_field(version):
    legacy = pa.field("blob", pa.large_binary(), metadata={"lance-encoding:blob": "true"})
    return lance.blob_field("blob") if version == "2.2" else legacy


def fields(name, kinds):
    def field(kind, nullable):
        return pa.field(name, kind, nullable or pa.types.is_null(kind))

    return st.builds(field, kinds, st.sampled_from([True, True, True, False]))


def types(version, depth=3):
    if depth == 0:
        return LEAVES
    below = types(version, depth - 1)
    structs = st.one_of(
        st.tuples(*(fields(name, below) for name in names)).map(pa.struct)
        for names in ("ab", "a", "abc")
    )
    items = fields("item", below)
    nested = [structs, structs, st.builds(pa.list_, items) | st.builds(pa.large_list, items)]
    if version == "2.2":
        maps = st.builds(pa.map_, st.just(pa.string()), below)
        nested.append(maps | st.builds(pa.list_, fields("item", structs), st.just(2)))
    return st.integers(0, len(nested) + 1).flatmap(lambda i: [LEAVES, *nested, LEAVES][i])


@st.composite
def histories(draw, version):
    kinds = types(version)
    columns = [
        draw(fields(f"c{i}", kinds)).with_metadata(draw(st.sampled_from(SETTINGS)) or {})
        for i in range(draw(st.integers(1, 3)))
    ]
    columns += draw(st.sampled_from([[], [], [], [PACKED], [blob_field(version)]]))
    step = st.tuples(st.sampled_from(NAMES), WRITERS, types(version, 2), SEEDS)
    return {
        "stable_ids": draw(st.booleans()),
        "first_writer": draw(WRITERS),
        "fields": columns,
        "count": draw(st.sampled_from([40, 1, 7, 40, 300, 300, 2500, 20_000])),
        "seed": draw(SEEDS),
        "steps": draw(st.lists(step, min_size=4, max_size=10)),
        "features": draw(st.sampled_from([[], list(FEATURES), *([each] for each in FEATURES)])),
    }


@pytest.mark.parametrize("features", [list(FEATURES), *([each] for each in FEATURES)], ids="+".join)
def test_a_long_history_with_each_feature_and_branches(uri, features, round_):
    """Few drawn histories have the stable ids, the blobs and the steps that bring a feature out."""
    rng = random.Random(f"{features} {round_}")
    names = ["append", "delete", "compact", "update", "branch", "update_field", "cleanup"]
    steps = [
        (name, rng.choice(["pennon", "pylance"]), pa.int32(), rng.randrange(2**32))
        for name in [*names, *rng.sample([*names, "add", "merge", "restore", "rewrite"], 9)]
    ]
    steps[:3] = [(name, "pylance", *rest) for name, _, *rest in steps[:3]]
    columns = [
        pa.field("point", pa.struct([("x", pa.int32()), ("y", pa.string())])),
        blob_field("2.2"),
    ]
    assert play(uri, "2.2", True, "pylance", columns, 60, round_, steps, features) == len(steps)


@pytest.mark.parametrize("version", VERSIONS)
@given(data=st.data())
def test_every_table_is_right_in_both_readers(version, data):
    history = data.draw(histories(version))
    with tempfile.TemporaryDirectory() as scratch:
        played = play(Path(scratch) / "table.lance", version, **history)
    event("played to the end" if played == len(history["steps"]) else "spoilt by pylance")
