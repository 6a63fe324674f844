"""Seeing what happened on workers, and what it left."""

import json
import os
import time
from pathlib import Path

import pyarrow.compute as pc

import pennon


class Log:
    """Notes from any process on this machine."""

    def __init__(self, path):
        self.path = path
        path.touch()

    def note(self, kind, **facts):
        import ray

        context = ray.get_runtime_context()
        facts |= {
            "kind": kind,
            "pid": os.getpid(),
            "node": context.get_node_id(),
            "gpus": context.get_accelerator_ids()["GPU"],
            "time": time.time(),
        }
        with self.path.open("a") as file:
            file.write(json.dumps(facts) + "\n")

    def notes(self, kind):
        notes = map(json.loads, self.path.read_text().splitlines())
        return [note for note in notes if note["kind"] == kind]

    def values(self, kind, name):
        return [note[name] for note in self.notes(kind)]

    def ids(self):
        """Those that the transform was given, as often as it was."""
        return sorted(each for ids in self.values("call", "ids") for each in ids)

    def first_time(self, name):
        try:
            self.path.with_name(name).touch(exist_ok=False)
        except FileExistsError:
            return False
        return True


def doubling(log, before=None):
    """A transform that notes its calls. `before` is given each batch's ids."""

    def double(batch):
        ids = batch["id"].to_pylist()
        if before:
            before(ids)
        log.note("call", ids=ids)
        return {"y": [2 * each for each in ids]}

    return double


def as_class(log, function):
    class Model:
        def __init__(self, name="model"):
            log.note("load", name=name)

        def __call__(self, batch):
            return function(batch)

    return Model


def pipeline(log, **options):
    class Model:
        def __init__(self):
            log.note("load")

        def __call__(self, batch):
            log.note("call", rows=len(batch))
            return pc.negate(batch["plus"])

    minus = {"read_columns": ["plus"], "version": "1", "batch_size": 10} | options
    return [pennon.Computed("plus", "x + 1"), pennon.Computed("minus", Model, **minus)]


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except OSError:
        return False


def orphans(uri):
    """The data files that no version names, by pylance; and whatever data jobs have left."""
    import lance

    table = lance.dataset(uri)
    named = {
        file.path
        for version in table.versions()
        for fragment in table.checkout_version(version["version"]).get_fragments()
        for file in fragment.metadata.files
    }
    stray = [path for path in (uri / "data").iterdir() if path.is_file() and path.name not in named]
    return stray + [path for path in uri.glob("_pennon/**/*") if ".lance" in path.name]
