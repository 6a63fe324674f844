"""A field of a null struct is null however it is read, also where the struct lies in two files."""

import lance
import pyarrow as pa
import pytest

import pennon
from support.tables import judged

SCORES = [{"score": 0.9, "deep": {"n": 1}}, None, {"score": 0.8, "deep": {"n": 2}}, None]
ROWS = pa.table({"id": range(4), "s": SCORES})


def by_filtered_job(uri, version):
    lance.write_dataset(ROWS.select(["id"]), uri, data_storage_version=version)
    pennon.add_columns(
        uri, transform=lambda batch: {"s": ROWS["s"].take(batch["id"])}, filter="id % 2 = 0"
    )


def by_merge(uri, version):
    lance.write_dataset(ROWS.select(["id"]), uri, data_storage_version=version)
    pennon.merge_columns(uri, ROWS.take([2, 0]), on="id")


def by_write(uri, version):
    pennon.write_dataset(ROWS, uri, data_storage_version=version)


def by_update(uri, version):
    lance.write_dataset(ROWS, uri, data_storage_version=version)
    pennon.update_columns(uri, transform={"s": "s"}, filter="id = 0")


def by_compaction(uri, version):
    lance.write_dataset(ROWS, uri, data_storage_version=version, max_rows_per_file=2)
    assert pennon.dataset(uri).optimize.compact_files().fragments_added == 1


@pytest.mark.parametrize("version", ["2.1", "2.2"])
@pytest.mark.parametrize("write", [by_filtered_job, by_merge, by_write, by_update, by_compaction])
def test_pylance_deletes_only_the_rows_whose_field_matches(uri, write, version):
    write(uri, version)
    assert judged(uri, ["s.score", "s.deep.n"]) == {
        "s.score": [0.9, None, 0.8, None],
        "s.deep.n": [1, None, 2, None],
    }
    lance.dataset(uri).delete("s.score > 0.85")
    assert judged(uri, ["id"]) == {"id": [1, 2, 3]}


def split_struct(uri, rows, per_fragment):
    """`w` is null with its struct in every third row, and `score` with its own in every fifth."""
    old = [None if i % 3 == 0 else {"w": i} for i in range(rows)]
    table = pa.table({"id": range(rows), "meta": old})
    table = lance.write_dataset(table, uri, max_rows_per_file=per_fragment)
    table.add_columns(
        pa.table({"meta": [None if i % 5 == 0 else {"score": i} for i in range(rows)]})
    )
    return [
        None if i % 15 == 0 else {"w": i if i % 3 else None, "score": i if i % 5 else None}
        for i in range(rows)
    ]


def test_a_struct_in_two_files_is_null_only_where_it_is_in_both(uri):
    expected = split_struct(uri, 100, 100)
    assert judged(uri)["meta"] == expected
    table = pennon.dataset(uri)
    assert table.to_table()["meta"].to_pylist() == expected
    assert table.count_rows("meta IS NULL") == 7


@pytest.mark.parametrize("job", ["update", "merge", "compact"])
def test_writing_a_struct_that_lies_in_two_files_changes_no_other_row(uri, job):
    expected = split_struct(uri, 20_000, 10_000)
    if job == "compact":
        pennon.dataset(uri).optimize.compact_files()
    else:
        expected[7] = {"w": -1, "score": -2}
        new = {"meta": [expected[7]]}
        if job == "update":
            pennon.update_columns(uri, transform=lambda _: new, columns=["meta"], filter="id = 7")
        else:
            pennon.merge_columns(uri, {"id": [7], **new}, on="id", overwrite=True)
    assert judged(uri)["meta"] == expected
    assert judged(uri, ["meta.score"])["meta.score"] == [row and row["score"] for row in expected]
