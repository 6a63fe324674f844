"""A job that adds 1 to `x` in a table of `tables.numbers`, and can be made to fail."""

import pyarrow.compute as pc
import pytest

import pennon
from support.rivals import by_id


class Increment:
    """Computes `x + 1`, and fails at the row with the id `stop`."""

    def __init__(self, stop=None, target="x", meanwhile=None):
        self.stop, self.target, self.meanwhile, self.seen = stop, target, meanwhile, []

    def __call__(self, batch):
        ids = batch["id"].to_pylist()
        if self.stop in ids:
            raise ZeroDivisionError
        if self.meanwhile and self.meanwhile[0] in ids:
            other, self.meanwhile = self.meanwhile[1], None
            other()
        self.seen += ids
        return {self.target: pc.add(batch["x"], 1)}


# A limit this small runs one task at a time, so that rows come in order.
IN_ORDER = {"batch_size": 5, "memory_limit": 16 << 20}
JOB = {"job_id": "job", "transform_version": "1", "read_columns": ["id", "x"], **IN_ORDER}


def call(uri, transform, **options):
    options = {"transform": transform, **JOB, **options}
    if transform.target == "y":
        return pennon.add_columns(uri, **options)
    return pennon.update_columns(uri, columns=["x"], **options)


def crash(uri, stop, target="x", **options):
    transform = Increment(stop, target)
    with pytest.raises(ZeroDivisionError):
        call(uri, transform, **options)
    return transform.seen


def resume(uri, target="x", **options):
    transform = Increment(target=target)
    return call(uri, transform, **options), transform.seen


def assert_incremented(uri, target="x", ids=range(100)):
    assert by_id(uri, target) == {i: 10 * i + 1 for i in ids}
