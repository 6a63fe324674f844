"""`pennon branch`, and `--branch` on the other commands."""

import lance

from support.tables import judged, numbers


def test_a_trial_on_a_branch_comes_back(cli):
    numbers("t.lance", 4)
    assert "No branches" in cli("branch t.lance").out
    assert cli.json("branch t.lance trial") == {"branch": "trial", "version": 1}
    cli("add-columns t.lance --branch trial --set 'y = x + 1'")
    cli("tag t.lance tried --branch trial")
    assert [each["tags"] for each in cli.json("versions t.lance --branch trial")] == [[], ["tried"]]
    assert cli.json("info t.lance --branch trial")["branch"] == "trial"
    assert cli.json("branch t.lance second --branch trial") == {"branch": "second", "version": 2}
    assert cli("branch t.lance").out.split("\n")[1].split()[:3] == ["second", "trial", "2"]
    assert lance.dataset("t.lance").version == 1

    assert "only --columns" in cli.error("restore t.lance tried")
    assert "of trial" in cli("restore t.lance --from-branch trial --columns y").out
    assert "the branch 'second' needs" in cli.error("branch t.lance trial --delete")
    cli("branch t.lance second --delete")
    cli("tag t.lance tried --delete")
    cli("branch t.lance trial --delete")
    assert judged("t.lance")["y"] == [1, 11, 21, 31]


def test_a_missing_or_empty_branch_never_means_main(cli):
    numbers("t.lance", 4)
    assert "has no branch 'trial'" in cli.error("drop-columns t.lance x --branch trial")
    assert "cannot be a branch" in cli.error("drop-columns t.lance x --branch ''")
    assert lance.dataset("t.lance").version == 1


def test_compact_says_which_index_held_it_back(cli):
    numbers("t.lance", 4, 2).create_scalar_index("x", "BTREE")
    shown = " ".join(cli("compact t.lance").out.split())
    assert "Held back by the index x_idx: 2 fragments" in shown
    assert "--compact-indexed" in shown
