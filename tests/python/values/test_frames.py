"""What pandas keeps in an index, and what it means by NaN."""

import lance
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import pennon
from support.tables import judged

ROWS = {"n": [7, 8], "sku": ["b", "a"], "shop": [1, 2]}


@pytest.mark.parametrize(
    "frame",
    [
        pd.DataFrame(ROWS).set_index("sku"),
        pd.DataFrame(ROWS).set_index("shop"),
        pd.DataFrame(ROWS).set_index(["sku", "shop"]),
        pd.DataFrame(ROWS).set_index("sku", append=True),
        pd.DataFrame(ROWS).set_index("sku", drop=False),
        pd.DataFrame(ROWS, index=[5, 3]),
    ],
)
def test_the_named_levels_of_an_index_are_written(uri, frame):
    before = frame.copy()
    pennon.write_dataset(frame, uri)
    pennon.write_dataset(iter([frame]), uri, mode="append")
    assert judged(uri) == {name: values * 2 for name, values in ROWS.items()}
    pd.testing.assert_frame_equal(frame, before)


def test_an_index_that_differs_from_the_column_of_its_name_is_refused(uri):
    with pytest.raises(pennon.InvalidInputError, match="'n' names both"):
        pennon.write_dataset(pd.DataFrame(ROWS).rename_axis("n"), uri)


def test_a_named_index_is_a_merge_key(uri):
    lance.write_dataset(pa.table({"id": [2, 1]}), uri)
    totals = pd.DataFrame({"id": [1, 1, 2], "n": [1, 2, 4]}).groupby("id").sum()
    pennon.merge_columns(uri, totals, on="id")
    assert judged(uri)["n"] == [4, 3]


def shouted(frame):
    return frame["text"].str.upper().to_frame("loud")


@pytest.fixture
def texts(uri):
    lance.write_dataset(pa.table({"id": [30, 10, 20], "text": ["c", "a", "b"]}), uri)


@pytest.mark.usefixtures("texts")
@pytest.mark.parametrize(
    "compute",
    [
        lambda frame: shouted(frame.sort_values("text")),
        lambda frame: {"loud": shouted(frame.sort_values("text"))["loud"]},
        lambda frame: shouted(frame[::-1]),
        lambda frame: shouted(frame.groupby("id").first()),
        lambda frame: shouted(frame.set_index("id").sort_index()),
        lambda frame: frame.groupby(frame["id"].to_numpy()).apply(shouted),
        lambda frame: shouted(frame.groupby(frame["text"].str.upper()).first()),
        lambda frame: shouted(frame.groupby(frame["id"].to_numpy()).first()),
        lambda frame: shouted(frame.set_index(pd.to_datetime(frame["id"])).sort_index()),
        lambda frame: shouted(frame.assign(rank=[2, 0, 1]).set_index("rank").sort_index()),
        lambda frame: shouted(frame.sort_values("text"))["loud"],
        lambda frame: pa.Table.from_pandas(shouted(frame.sort_values("text"))),
        lambda frame: pa.RecordBatch.from_pandas(shouted(frame[::-1])),
    ],
)
def test_a_reordered_result_is_refused(uri, compute):
    with pytest.raises(pennon.InvalidInputError, match="in the batch's order"):
        pennon.add_columns(uri, transform=lambda batch: compute(batch.to_pandas()))


@pytest.mark.usefixtures("texts")
@pytest.mark.parametrize(
    "compute",
    [
        lambda frame: shouted(frame.sort_values("text")).sort_index(),
        lambda frame: shouted(frame.set_index("id")),
        lambda frame: pd.DataFrame({"loud": ["A", "B", "C"]}, [10, 20, 30]).loc[frame["id"]],
        lambda frame: shouted(frame[frame["id"] > 0].set_index(["id", "text"], drop=False)),
        lambda frame: shouted(frame)["loud"],
        lambda frame: pl.Series("loud", shouted(frame)["loud"].tolist()),
        lambda frame: pa.Table.from_pandas(shouted(frame)),
        lambda frame: pd.concat(pd.DataFrame({"loud": [text.upper()]}) for text in frame["text"]),
    ],
)
def test_a_result_whose_index_shows_the_order_is_stored(uri, compute):
    pennon.add_columns(uri, transform=lambda batch: compute(batch.to_pandas()))
    assert judged(uri) == {"id": [30, 10, 20], "text": ["c", "a", "b"], "loud": ["C", "A", "B"]}


@pytest.mark.parametrize("vector", [np.array([np.nan, 1], np.float32), [np.nan, 1.0]], ids=type)
@pytest.mark.parametrize("form", [lambda frame: frame, dict], ids=["frame", "series"])
def test_nan_is_null_only_where_it_stands_for_a_whole_value(uri, vector, form):
    frame = pd.DataFrame(
        {"v": [vector, np.nan], "x": [1.0, np.nan], "p": [{"name": "a"}, {"name": np.nan}]}
    )
    pennon.write_dataset(form(frame), uri)
    stored = judged(uri)
    assert str(stored.pop("v")) == "[[nan, 1.0], None]"
    assert stored == {"x": [1, None], "p": [{"name": "a"}, {"name": None}]}


def test_a_lookup_that_looks_like_a_sort_is_told_its_cure(uri):
    lance.write_dataset(pa.table({"k": [2, 0, 1]}), uri)
    lookup = pd.DataFrame({"y": [100, 101, 102]})
    with pytest.raises(pennon.InvalidInputError, match=r"lookup.loc\[keys\], use reset_index"):
        pennon.add_columns(uri, transform=lambda batch: lookup.loc[batch.to_pandas()["k"]])
    pennon.add_columns(uri, transform=lambda batch: lookup.reindex(batch.to_pandas()["k"]))
    assert judged(uri)["y"] == [102, 100, 101]


def test_rows_with_one_label_must_be_equal(uri):
    def sorted_in_groups(batch):
        return batch.to_pandas().sort_values(["k", "n"]).set_index("k").add_prefix("new_")

    lance.write_dataset(pa.table({"k": ["a", "a", "b"], "n": [2, 1, 3]}), uri)
    with pytest.raises(pennon.InvalidInputError, match="in the batch's order"):
        pennon.add_columns(uri, transform=sorted_in_groups)
    lookup = pd.DataFrame({"y": [np.ones(2), np.zeros(2)]}, ["b", "a"])
    pennon.add_columns(uri, transform=lambda batch: lookup.loc[batch["k"].to_pylist()])
    assert judged(uri)["y"] == [[0, 0], [0, 0], [1, 1]]


@pytest.mark.usefixtures("texts")
@pytest.mark.parametrize(
    "compute",
    [
        lambda frame: shouted(frame.sort_values("text")),
        lambda frame: dict(shouted(frame.sort_values("text"))),
        lambda frame: pa.Table.from_pandas(shouted(frame.sort_values("text"))),
        lambda frame: shouted(frame.groupby("id").first()),
        lambda frame: (shouted(group) for _, group in frame.groupby("id")),
    ],
)
def test_reordered_data_for_new_columns_is_refused(uri, compute):
    table = pennon.dataset(uri)
    with pytest.raises(pennon.InvalidInputError, match="in the table's order"):
        table.add_columns(compute(table.to_table().to_pandas()))
    assert "loud" not in judged(uri)


@pytest.mark.usefixtures("texts")
@pytest.mark.parametrize(
    "compute",
    [
        shouted,
        lambda frame: shouted(frame)["loud"],
        lambda frame: shouted(frame.set_index("id")),
        lambda frame: shouted(frame.set_axis([1, 5, 6])),
        lambda frame: map(shouted, [frame[:1], frame[1:]]),
        lambda frame: [shouted(frame[:2]), shouted(frame[2:]).reset_index(drop=True)],
    ],
)
def test_data_in_order_makes_new_columns(uri, compute):
    table = pennon.dataset(uri)
    table.add_columns(compute(table.to_table().to_pandas()))
    assert judged(uri) == {"id": [30, 10, 20], "text": ["c", "a", "b"], "loud": ["C", "A", "B"]}


def test_a_series_is_a_column_if_it_has_a_name(uri):
    lance.write_dataset(pa.table({"id": [2, 1]}), uri)
    totals = pd.DataFrame({"id": [1, 1, 2], "n": [1, 2, 4]}).groupby("id")["n"].sum()
    with pytest.raises(pennon.InvalidInputError, match="a Series needs its column's name"):
        pennon.merge_columns(uri, totals.rename(None), on="id")
    pennon.merge_columns(uri, totals, on="id")
    assert judged(uri)["n"] == [4, 3]


def test_an_appended_index_that_the_table_lacks_is_named(uri):
    pennon.write_dataset({"n": [1]}, uri)
    frame = pd.DataFrame({"n": [2]}).rename_axis("row")
    with pytest.raises(pennon.InvalidInputError, match=r"'row' for the frame's index.*reset_index"):
        pennon.write_dataset(frame, uri, mode="append")
    pennon.write_dataset(frame.reset_index(drop=True), uri, mode="append")
    assert judged(uri) == {"n": [1, 2]}


@pytest.mark.parametrize(
    "form", [lambda f: f, lambda f: [f], lambda f: f["y"], pl.DataFrame.to_dict, pl.DataFrame.lazy]
)
def test_polars_objects_are_not_stored_as_their_addresses(uri, form):
    frame = pl.DataFrame({"y": pl.Series([object()], dtype=pl.Object)})
    with pytest.raises(pennon.InvalidInputError, match="'y' has Polars' type Object"):
        pennon.write_dataset(form(frame), uri)
