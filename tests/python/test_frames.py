"""What pandas keeps in an index, and what it means by NaN."""

import lance
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import pennon
from support import judged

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


def test_an_index_that_parquet_has_only_as_metadata_is_read(uri, cli):
    frame = pd.DataFrame({"n": [7, 8, 9]}, pd.RangeIndex(10, 40, 10, name="id"))
    frame.to_parquet("in.parquet", row_group_size=2)
    cli(f"import in.parquet {uri}")
    frame.rename(columns={"n": "m"}).to_parquet("in.parquet")
    pennon.merge_columns(uri, "in.parquet", on="id")
    assert judged(uri) == {"n": [7, 8, 9], "id": [10, 20, 30], "m": [7, 8, 9]}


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
    ],
)
def test_a_reordered_result_is_refused(uri, compute):
    with pytest.raises(pennon.InvalidInputError, match="not in the batch's order"):
        pennon.add_columns(uri, transform=lambda batch: compute(batch.to_pandas()))


@pytest.mark.usefixtures("texts")
@pytest.mark.parametrize(
    "compute",
    [
        lambda frame: shouted(frame.sort_values("text")).sort_index(),
        lambda frame: shouted(frame.set_index("id")),
        lambda frame: pd.DataFrame({"loud": ["A", "B", "C"]}, [1, 2, 3]).loc[frame["id"] // 10],
        lambda frame: pd.concat(pd.DataFrame({"loud": [text.upper()]}) for text in frame["text"]),
    ],
)
def test_a_result_in_order_may_have_any_index(uri, compute):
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
