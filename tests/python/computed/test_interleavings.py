"""Seeded histories of refreshes among other writers, against computing from scratch."""

import contextlib
import random

import pytest

import pennon
from support.pipeline import WAYS, Pipeline, embedding_of, label_of


class Crash(Exception):
    pass


class History:
    """It knows what each value came from, and so which rows are stale."""

    def __init__(self, uri, seed):
        self.rng = random.Random(seed)
        self.table = Pipeline(uri).create(120, 40, enable_stable_row_ids=seed % 2 == 1)
        self.table.options = {"batch_size": 16}
        self.table.refresh()
        self.next_id, self.edits = 120, 0
        self.sources = {id: (text, "1") for id, (text,) in self.table.rows("text").items()}
        self.corrections = {}
        self.saved = []
        self.may_have_checkpoint = False

    def some_ids(self):
        return self.rng.sample(sorted(self.table.rows()), self.rng.choice([1, 3]))

    def edit_text(self):
        self.edits += 1
        self.table.edit(
            self.rng.choice(WAYS), "text", {i: f"{i} {self.edits}" for i in self.some_ids()}
        )

    def edit_other(self):
        self.table.edit(self.rng.choice(WAYS), "other", dict.fromkeys(self.some_ids(), 5))

    def append(self):
        self.table.append(range(self.next_id, self.next_id + 9))
        self.next_id += 9

    def delete(self):
        self.table.lance().delete(f"id = {self.some_ids()[0]}")

    def compact(self):
        self.table.compact(self.rng.choice(["lance", "pennon"]), self.rng.choice([50, 1000]))

    def clean_up(self):
        self.table.clean_up()
        self.saved.clear()

    def restore(self):
        if self.saved:
            version, sources, corrections = self.rng.choice(self.saved)
            self.table.lance(version).restore()
            self.sources, self.corrections = dict(sources), dict(corrections)

    def upgrade(self):
        self.table.version = self.rng.choice("123")

    def correct(self):
        self.refresh()
        id = self.some_ids()[0]
        self.table.edit(self.rng.choice(WAYS), "label", {id: "by hand"})
        self.corrections[id] = self.table.rows("embedding")[id]

    def stale_texts(self):
        rows = self.table.rows("text").items()
        return {text for id, (text,) in rows if self.sources.get(id) != (text, self.table.version)}

    def learn(self):
        """After an untidy run, the status says what was committed; no fresh value may be wrong."""
        status = pennon.status(self.table.uri, self.table.computed())
        stale = {name: status.rows(name, ["id"]).read_all()["id"].to_pylist() for name in status}
        for id, (text, embedding, label) in self.table.rows("text", "embedding", "label").items():
            if id not in stale["embedding"]:
                assert embedding == embedding_of(text, self.table.version)
                self.sources[id] = text, self.table.version
            if label != "by hand":
                assert id not in self.corrections or self.corrections.pop(id) != (embedding,)
                assert id in stale["label"] or label == label_of(embedding)

    def options(self):
        return {"write_mode": self.rng.choice(["auto", "columns", "rows"])}

    def refresh(self, **options):
        stale = self.stale_texts()
        self.table.refresh(**self.options(), **options)
        given = self.table.texts
        assert len(set(given)) == len(given)
        assert set(given) <= stale
        if not self.may_have_checkpoint and "filter" not in options:
            assert len(given) == min(len(stale), options.get("limit", len(stale)))
        self.learn()
        if not options:
            self.may_have_checkpoint = False
            self.table.assert_right(dict.fromkeys(self.corrections, "by hand"))
            version = self.table.lance().version
            assert (self.table.refresh(), self.table.lance().version) == ((0, 0), version)

    def trial(self):
        self.refresh(**self.rng.choice([{"limit": 5}, {"limit": 50}, {"filter": "id % 3 = 0"}]))

    def refresh_beside(self, event, **options):
        """`event` happens in one of the first calls. The sources of values are then unknown."""
        calls = iter(range(self.rng.randrange(3), -1000, -1))
        self.table.meanwhile = lambda texts: next(calls) == 0 and event()
        with contextlib.suppress(Crash):
            self.table.refresh(checkpoint_seconds=0, **self.options(), **options)
        self.table.meanwhile = None
        self.may_have_checkpoint = True
        self.learn()

    def crash(self):
        def fail():
            raise Crash

        self.refresh_beside(fail)

    def race(self):
        def twin():
            other = Pipeline(self.table.uri)
            other.version, other.options = self.table.version, self.table.options
            other.refresh()

        events = [self.edit_text, self.edit_other, self.append, self.delete, self.compact, twin]
        self.refresh_beside(self.rng.choice(events), commit_seconds=self.rng.choice([0, 300]))

    def step(self):
        steps = {
            **dict.fromkeys([self.edit_text, self.refresh, self.race], 4),
            **dict.fromkeys([self.append, self.upgrade, self.trial, self.crash, self.compact], 2),
            **dict.fromkeys([self.edit_other, self.delete, self.clean_up, self.restore], 1),
            self.correct: 1,
        }
        (step,) = self.rng.choices(list(steps), list(steps.values()))
        print(step.__name__)
        step()
        self.saved.append((self.table.lance().version, dict(self.sources), dict(self.corrections)))


@pytest.mark.parametrize("seed", range(8))
def test_histories(uri, seed, round_):
    history = History(uri, 8 * round_ + seed)
    for _ in range(40):
        history.step()
    history.refresh()
