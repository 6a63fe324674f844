"""The command line finds a table by its id."""

from pathlib import Path

import lance
import lance_namespace
import pytest

FLAGS = "--namespace-impl dir --namespace-property root=store"


@pytest.fixture(autouse=True)
def table(cli):
    Path("in.csv").write_text("id\n1\n2\n")
    cli(f"import in.csv events {FLAGS} --mode append")


def judged():
    client = lance_namespace.connect("dir", {"root": str(Path("store").absolute())})
    return lance.dataset(namespace_client=client, table_id=["events"]).to_table().to_pydict()


def test_import_and_backfill(cli):
    cli(f"add-columns events {FLAGS} --set twice=2*id")
    assert judged() == {"id": [1, 2], "twice": [2, 4]}
    assert cli.json(f"info events {FLAGS}")["version"] == 2
    assert "nothing" in cli.error(f"info nothing {FLAGS}")
    assert "needs --namespace-impl" in cli.error("info events --namespace-property root=store")


def test_merge_and_list_jobs(cli):
    Path("in.csv").write_text("id,label\n2,b\n")
    cli(f"merge-columns events in.csv --on id {FLAGS} --job-id labels")
    assert judged()["label"] == [None, "b"]
    assert [job["job_id"] for job in cli.json(f"jobs events {FLAGS}")] == ["labels"]
