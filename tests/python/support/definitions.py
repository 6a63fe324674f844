"""Small definitions over the table of `numbers`."""

import pyarrow.compute as pc

import pennon
from pennon import Computed


def first(batch):
    return batch.column(0)


def negated(batch):
    return pc.negate(batch.column(0))


def function(name="y", reads="x", transform=first, version="1", **options):
    return Computed(name, transform, read_columns=[reads], version=version, **options)


def computed_rows(uri, computed=None, **options):
    results = pennon.refresh(uri, computed, **options)
    return {name: result.rows_computed for name, result in results.items()}
