"""The code in the manual runs."""

import re

import pytest

import pennon
from support.paths import ROOT

PAGES = {
    page.name: code
    for page in [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
    if page.name != "gpu-cluster.md"  # The tests on Ray run that one.
    and (code := re.findall(r"^```python\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL))
}


@pytest.mark.parametrize("page", PAGES)
def test_the_examples_run_and_make_a_table(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(compile("\n".join(PAGES[page]), page, "exec"), {})
    assert list(tmp_path.glob("*.lance"))


def test_the_reference_has_every_public_name():
    listed = re.findall(r"^::: pennon\.(\w+)$", (ROOT / "docs/api.md").read_text(), re.MULTILINE)
    assert {*listed, "__version__"} == set(pennon.__all__)
