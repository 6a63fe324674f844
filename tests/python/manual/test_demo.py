import runpy

import lance
import pyarrow.compute as pc
import pytest

import pennon
from support.paths import ROOT

DEMO = runpy.run_path(ROOT / "examples" / "flights.py")


@pytest.mark.parametrize(
    "write", [pennon.write_dataset, lance.write_dataset], ids=["pennon", "pylance"]
)
def test_the_demo_changes_one_week_of_real_flights(uri, write, capsys):
    DEMO["main"](uri, write)
    flights = DEMO["load_flights"]()
    week = pc.and_(pc.equal(flights["month"], 7), pc.less_equal(flights["day"], 7))
    delay = flights["arr_delay"]
    old = pc.greater(delay, 15)
    new = pc.if_else(week, pc.greater(delay.fill_null(0), 60), old)

    table = lance.dataset(uri).to_table()
    assert table.select(flights.column_names) == flights
    assert table["late"] == new
    assert lance.dataset(uri, 3).to_table(["late"])["late"] == old
    assert pc.list_element(table["features"], 3) == flights["distance"].cast("float32")
    assert f"rows changed       {pc.sum(week).as_py():,}" in capsys.readouterr().out
