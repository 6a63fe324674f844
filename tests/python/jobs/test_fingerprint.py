"""The default `transform_version`: each change gives another hash, or the call is refused."""

import json
import os
import re
import subprocess
import sys
import threading
from pathlib import Path
from unittest import mock

import lance
import pyarrow as pa
import pytest
import transform_changes
from transform_changes import HASHED, REFUSED, hashes, loaded

import pennon
from pennon._jobs.fingerprint import fingerprint
from support.incrementing import IN_ORDER, Increment, assert_incremented
from support.tables import files_of, numbers


@pytest.mark.parametrize("case", HASHED)
def test_a_change_gives_another_hash(case):
    source, *texts = HASHED[case]
    versions, results = set(), set()
    for text in texts:
        with loaded(source, text) as transform:
            versions.add(fingerprint(transform, None))
            results.add(repr(transform()))
    assert (len(versions), len(results)) == (2, 2)


@pytest.mark.parametrize("named", REFUSED)
def test_a_change_that_cannot_be_seen_is_refused(named):
    source, *texts = REFUSED[named]
    results = set()
    for text in texts:
        with mock.patch.dict(os.environ), loaded(source, text) as transform:
            with pytest.raises(pennon.InvalidInputError, match=re.escape(named)):
                fingerprint(transform, None)
            results.add(repr(transform()))
    assert len(results) == 2


@pytest.fixture(scope="module")
def usual():
    return hashes()


def hashes_elsewhere(seed):
    command = [sys.executable, transform_changes.__file__]
    return json.loads(subprocess.check_output(command, env=os.environ | {"PYTHONHASHSEED": seed}))


HARMLESS = {
    "another folder": hashes,
    "another file name": lambda: hashes(name="renamed"),
    "a comment, and other line numbers": lambda: hashes(preface="# Moved down.\n\n"),
    "another process": lambda: hashes_elsewhere("1"),
    "another hash seed": lambda: hashes_elsewhere("2"),
}


@pytest.mark.parametrize("difference", HARMLESS)
def test_a_harmless_difference_keeps_every_hash(usual, difference):
    assert HARMLESS[difference]() == usual


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("return f(1,2)", "return f(1, 2)  # Why."),
        ("return 'a'", '# Why.\n\n  return "a"'),
        ("return 1\nunused = 1", "return 1\nunused = open"),
    ],
)
def test_comments_spelling_and_unreached_values_keep_the_hash(one, other):
    versions = set()
    for text in (one, other):
        with loaded("def transform():\n  ?", text) as transform:
            versions.add(fingerprint(transform, None))
    assert len(versions) == 1


def test_the_code_that_runs_counts_and_not_its_edited_file():
    with loaded("def transform(): return ?", "1") as transform:
        before = fingerprint(transform, None)
        path = Path(transform.__code__.co_filename)
        path.write_text(path.read_text().replace("return 1", "return 22"))
        assert fingerprint(transform, None) == before


@pytest.mark.skipif(sys.version_info[:2] != (3, 11), reason="each Python compiles differently")
def test_the_hash_that_checkpoints_hold_stays_the_same(usual):
    assert usual["argument of a decorator"] == "ccabf94ac8ed87cd"


def test_an_installed_package_counts_by_its_release(tmp_path):
    """Also if it was built again under the same version. The transform's own is looked into."""
    script = """
import sys
sys.path.insert(0, sys.argv[1])
import tool
from pennon._jobs.fingerprint import fingerprint
tool.K = sys.argv[2]
def late():
    import tool
print(*(fingerprint(each, None) for each in (lambda: tool.run(), late, tool.run)))
"""

    def installed(folder, version="1", file_hash="a", setting="1"):
        (about := tmp_path / folder / f"site-packages/tool-{version}.dist-info").mkdir(parents=True)
        (about / "METADATA").write_text(f"Name: tool\nVersion: {version}\n")
        (about / "RECORD").write_text(f"tool.py,sha256={file_hash},1\n")
        (about.parent / "tool.py").write_text("def run(): return K")
        command = [sys.executable, "-c", script, about.parent, setting]
        return subprocess.check_output(command).split()

    first = installed("first")

    def changed(other):
        return [one != two for one, two in zip(first, other, strict=True)]

    assert changed(installed("upgraded", version="2")) == [True, True, False]
    assert changed(installed("rebuilt", file_hash="b")) == [True, True, False]
    assert changed(installed("set", setting="2")) == [False, False, True]


class Scale:
    def __init__(self, by):
        self.by = by

    def __call__(self, batch):
        return {"y": [self.by // (99 - row) for row in batch["id"].to_pylist()]}


def test_the_constructors_arguments_count(uri):
    def add(by):
        options = {"fn_constructor_kwargs": {"by": by}, "job_id": "job", **IN_ORDER}
        pennon.add_columns(uri, transform=Scale, **options)

    numbers(uri)
    for _ in range(2):
        with pytest.raises(ZeroDivisionError):
            add(1)
    with pytest.raises(pennon.InvalidInputError, match="another transform_version"):
        add(2)
    with pytest.raises(pennon.InvalidInputError, match=r"`fn_constructor_kwargs\['by'\]`"):
        add(threading.local())


def test_a_retry_after_the_state_has_changed_is_told_how_to_go_on(uri):
    numbers(uri)
    options = {"transform": (worker := Increment(60, "y")), "job_id": "job", **IN_ORDER}
    with pytest.raises(ZeroDivisionError):
        pennon.add_columns(uri, **options)
    worker.stop = None
    with pytest.raises(pennon.InvalidInputError, match="pass that transform_version") as refusal:
        pennon.add_columns(uri, **options)
    recorded = re.search(r"another transform_version: '(\w+)'", str(refusal.value))[1]
    pennon.add_columns(uri, transform_version=recorded, **options)
    assert worker.seen == list(range(100))
    assert_incremented(uri, "y")


@pytest.mark.parametrize("engine", [None, pennon, lance])
def test_a_version_is_demanded_before_any_work_and_only_with_a_job_id(uri, tmp_path, engine):
    numbers(uri)
    before, state = files_of(uri), threading.local()

    def copy(batch):
        state.called = True
        return pa.record_batch({"y": batch["x"]})

    options = {"transform": copy, "job_id": "job"}
    if engine:
        declare = engine.batch_udf(pa.schema({"y": pa.int64()}), tmp_path / "progress")
        options = {"transform": declare(copy)}
    with pytest.raises(pennon.InvalidInputError, match=r"`state`, of .* Pass a transform_version"):
        pennon.add_columns(uri, **options)
    assert files_of(uri) == before
    assert pennon.add_columns(uri, transform_version="1", **options).rows_updated == 100
    pennon.dataset(uri).drop_columns(["y"])
    assert pennon.add_columns(uri, transform=copy).rows_updated == 100


def test_the_command_names_its_flag(cli):
    numbers("t.lance")
    Path("key.py").write_text("import os\ndef f(batch): return os.environ['KEY']")
    said = cli.error("add-columns t.lance --transform key.py:f --job-id v1")
    assert re.search(r"`os.environ`.* Pass a --transform-version", said)
