"""Blocks that are pandas frames."""

import pandas as pd
import ray.data

import pennon.ray
from support.tables import judged


def test_a_frame_keeps_its_named_index_its_nans_and_its_nanoseconds(uri):
    fine = pd.Timestamp(1)
    frame = pd.DataFrame({"sku": ["b", "a"], "v": [[float("nan")], None], "at": [[fine], []]})
    pennon.ray.write_lance(ray.data.from_pandas(frame.set_index("sku")), uri)
    totals = ray.data.from_pandas(pd.DataFrame({"sku": list("aab"), "n": 1}).groupby("sku").sum())
    assert pennon.ray.merge_columns(uri, totals, on="sku", dry_run=True).rows_updated == 2
    pennon.ray.merge_columns(uri, totals, on="sku")
    stored = judged(uri)
    assert str(stored.pop("v")) == "[[nan], None]"
    assert stored == {"at": [[fine], []], "sku": ["b", "a"], "n": [1, 2]}
