"""A class's `prepare`."""

import threading

import pytest

import pennon
from support.tables import judged, numbers


def test_it_runs_ahead_on_other_threads_and_its_values_pass_as_they_are(uri):
    numbers(uri)
    made, prepared, called, ahead = [], [], [], []
    together, local = threading.Barrier(3, timeout=60), threading.local()

    class Model:
        def __init__(self):
            made.append(threading.current_thread())

        def prepare(self, batch):
            assert threading.current_thread() is not threading.main_thread()
            if batch["id"][0].as_py() > 0 and not hasattr(local, "seen"):
                local.seen = together.wait()
            prepared.append(value := iter(batch["id"].to_pylist()))
            return value

        def __call__(self, value):
            assert any(value is each for each in prepared)
            called.append(threading.current_thread())
            ahead.append(len(prepared) - len(called))
            return {"x": list(value)}

    pennon.update_columns(uri, transform=Model, columns=["x"], batch_size=2, prepare_concurrency=3)
    assert judged(uri)["x"] == list(range(100))
    assert (made, set(called)) == ([threading.main_thread()], {threading.main_thread()})
    assert max(ahead) <= 4


@pytest.mark.parametrize("concurrency", [1, 3])
def test_its_failures_are_sorted_as_a_calls_are(uri, concurrency):
    numbers(uri)
    outages = [ConnectionError(), TimeoutError()]

    class Model:
        def prepare(self, batch):
            ids = batch["id"].to_pylist()
            if 60 in ids and len(outages) == 2:
                raise outages.pop()
            if 7 in ids:
                raise OSError("a damaged image")
            return iter(ids)

        def __call__(self, values):
            ids = list(values)
            if 60 in ids and outages:
                raise outages.pop()
            return {"y": [i // (i != 90) for i in ids]}

    result = pennon.add_columns(uri, transform=Model(), on_error="skip", concurrency=concurrency)
    assert judged(uri)["y"] == [None if i in (7, 90) else i for i in range(100)]
    assert result.retries == 2


def test_a_method_that_takes_no_batch_is_left_alone(uri):
    numbers(uri)

    class Model:
        def prepare(self):
            return "y"

        def __call__(self, batch):
            return {self.prepare(): batch["id"]}

    pennon.add_columns(uri, transform=Model)
    assert judged(uri)["y"] == list(range(100))


def test_it_cannot_be_async(uri):
    numbers(uri)

    class Model:
        async def prepare(self, batch):
            return batch

        def __call__(self, batch):
            return batch

    with pytest.raises(pennon.InvalidInputError, match="cannot be async"):
        pennon.add_columns(uri, transform=Model)
