"""A number in a file is stored exactly and on its own row, or the file is refused."""

from decimal import Decimal
from pathlib import Path

import lance
import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import parquet

import pennon
from pennon._sources import json_lines
from support.tables import judged

ODD = 2**53 + 1
HASH = 2**64 - 1


@pytest.fixture(params=[1, 1 << 20], ids=["a block for each line", "one block"])
def save(request, monkeypatch):
    monkeypatch.setattr(json_lines, "_BLOCK", request.param)

    def write(values, name="in.jsonl"):
        Path(name).write_text("".join(f'{{"k": {i}, "v": {v}}}\n\n' for i, v in enumerate(values)))

    return write


def empty_table(kind):
    lance.write_dataset(pa.schema({"k": pa.int64(), "v": kind}).empty_table(), "t.lance")


def test_a_json_key_beside_a_float_finds_its_own_row(cli, save):
    lance.write_dataset(pa.table({"v": [ODD - 1, ODD, 7]}), "t.lance")
    save([ODD, 7.0])
    cli("merge-columns t.lance in.jsonl --on v")
    assert judged("t.lance")["k"] == [None, 0, 1]


@pytest.mark.parametrize(
    ("kind", "written", "stored"),
    [
        (pa.int64(), [ODD, 7.0, "1e3", f"{ODD}.0", "null"], [ODD, 7, 1000, ODD, None]),
        (pa.uint64(), [HASH, 7.0], [HASH, 7]),
        (pa.string(), [12, "1.10", HASH, "1E3"], ["12", "1.10", str(HASH), "1E3"]),
        (pa.float64(), [ODD - 1, 0.1, "1e300"], [ODD - 1, 0.1, 1e300]),
        (pa.list_(pa.uint64()), ["null", [HASH, 1], [], "[null]"], [None, [HASH, 1], [], [None]]),
        (pa.list_(pa.int64(), 2), [[ODD, 7.0]], [[ODD, 7]]),
        (pa.list_(pa.decimal128(22, 2)), [f"[{ODD}.01, 1e3]"], [[Decimal(f"{ODD}.01"), 1000]]),
        (
            pa.list_(pa.struct({"id": pa.uint64(), "x": pa.float32()})),
            [f'[{{"id": {HASH}, "x": 0.5}}, {{}}, null]'],
            [[{"id": HASH, "x": 0.5}, {"id": None, "x": None}, None]],
        ),
    ],
    ids=str,
)
def test_json_numbers_reach_a_column_exactly(cli, save, kind, written, stored):
    empty_table(kind)
    save(written)
    cli("import in.jsonl t.lance --mode append")
    assert judged("t.lance")["v"] == stored


@pytest.mark.parametrize(
    ("kind", "written", "cause"),
    [
        (pa.int64(), [1, f"{ODD}.5"], f"{ODD}.5"),
        (pa.int64(), [HASH], str(HASH)),
        (pa.float64(), [ODD, 0.5], str(ODD)),
        (pa.list_(pa.float32()), [[2**24 + 1]], "16777217"),
    ],
    ids=str,
)
def test_a_json_number_that_its_column_cannot_hold_is_refused(cli, save, kind, written, cause):
    empty_table(kind)
    save(written)
    assert cause in cli.error("import in.jsonl t.lance --mode append")
    assert lance.dataset("t.lance").version == 1


@pytest.mark.parametrize(
    ("written", "flags", "stored"),
    [
        ([1, HASH], "", [1, HASH]),
        ([HASH], "--type v=string", [str(HASH)]),
        ([HASH], "--type v=float64", [2.0**64]),
        ([ODD, 7.0], "--type v=int64", [ODD, 7]),
        ([[HASH, 3]], "", [[HASH, 3]]),
        ([f'{{"id": {HASH}}}'], "", [{"id": HASH}]),
        ([2**64], "--columns k", None),
    ],
)
def test_a_new_json_column_does_not_round_an_integer(cli, save, written, flags, stored):
    save(written)
    if flags and written != [HASH]:
        assert "column 'v'" in cli.error("import in.jsonl t.lance")
    cli(f"import in.jsonl t.lance {flags}")
    assert judged("t.lance").get("v") == stored


def test_a_float_in_another_json_file_does_not_round_an_integer(cli, save):
    save([ODD], "1.jsonl")
    save([7.0], "2.jsonl")
    assert str(ODD) in cli.error("import 1.jsonl 2.jsonl t.lance")
    cli("import 1.jsonl 2.jsonl t.lance --type v=int64")
    assert judged("t.lance")["v"] == [ODD, 7]
    cli("import 1.jsonl 2.jsonl u.lance --type v=float64")
    assert judged("u.lance")["v"] == [ODD - 1, 7]


def test_a_json_file_without_the_chosen_column_keeps_its_rows(cli, save):
    save([1])
    Path("other.jsonl").write_text('{"k": 1}')
    cli("import in.jsonl other.jsonl t.lance -c v")
    assert judged("t.lance") == {"v": [1, None]}


@pytest.mark.parametrize("rows", [[2, 1, 0], [1, 2]], ids=["sorted", "cut"])
def test_an_index_that_parquet_has_only_as_metadata_is_refused(cli, rows):
    frame = pd.DataFrame({"n": [7, 8, 9]}, pd.RangeIndex(10, 40, 10, name="id"))
    parquet.write_table(pa.Table.from_pandas(frame).take(rows), "in.parquet")
    lance.write_dataset(pa.table({"id": [10, 20, 30]}), "t.lance")
    with pytest.raises(pennon.InvalidInputError, match="does not store its index 'id'"):
        pennon.merge_columns("t.lance", "in.parquet", on="id")
    assert "index=True" in cli.error("merge-columns t.lance in.parquet --on id -c n")
    assert "index=True" in cli.error("import in.parquet u.lance")
    cli("import in.parquet u.lance -c n")
    assert judged("u.lance") == {"n": [7 + row for row in rows]}

    frame.to_parquet("in.parquet", index=True)
    parquet.write_table(parquet.read_table("in.parquet").take(rows), "in.parquet")
    pennon.merge_columns("t.lance", "in.parquet", on="id")
    assert judged("t.lance")["n"] == [7 + row if row in rows else None for row in range(3)]
