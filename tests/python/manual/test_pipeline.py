"""The example with a real model, which `make test` downloads beforehand."""

import runpy

import pytest

import pennon
from support.paths import ROOT
from support.tables import judged

MODEL = ROOT / "build" / "minilm"


@pytest.mark.skipif(not (MODEL / "onnx/model.onnx").exists(), reason="the model was not downloaded")
def test_the_second_day_computes_two_rows_and_the_search_finds_them(tmp_path, capsys):
    runpy.run_path(ROOT / "examples" / "pipeline.py")["main"](tmp_path, str(MODEL))
    second_day = capsys.readouterr().out.split("The second day:\n")[1]
    assert [line.split()[-6] for line in second_day.splitlines()[1:4]] == ["2", "2", "2"]
    assert "vegetables: garden.water" in second_day
    assert "numbers: statistics.median" in second_day
    uri = tmp_path / "functions.lance"
    assert judged(uri, ["topic"], filter="name = 'gzip.open'") == {"topic": ["compression"]}
    assert [column.stale for column in pennon.status(uri).values()] == [0] * 4
