"""The judge finds what comparing whole columns misses, and blames no table for pylance's faults."""

import functools
import logging
import shutil
from pathlib import Path

import lance
import pyarrow as pa
import pytest

import pennon
from support import judge
from support.paths import DATA

MISREAD = DATA / "release_0_1/misread/null_structs.lance"
FIELD = ("s", "nsfw")


@pytest.mark.unjudged("0.1.0 wrote the table wrongly")
@pytest.mark.parametrize(
    ("check", "subject"),
    [
        (judge.check_hidden_values, "s"),
        (judge.check_hidden_values, "boxes"),
        (judge.check_field_alone, FIELD),
        (judge.check_null_filter, FIELD),
        (judge.check_value_filter, FIELD),
    ],
)
def test_each_check_finds_values_in_null_structs(uri, check, subject):
    reading = judge.Reading(shutil.copytree(MISREAD, uri))
    question = functools.partial(check, subject)
    failure = judge.failure_of(question, reading)
    assert isinstance(failure, AssertionError)
    assert judge.unexcused({question: failure}, reading) == [failure]


def test_an_index_that_answers_for_old_values_is_found(uri):
    table = lance.write_dataset(pa.table({"x": [1, None, 3]}), uri)
    table.create_scalar_index("x", "BTREE")
    other = lance.write_dataset(pa.table({"x": [None, 2, 3]}), uri.with_name("other.lance"))
    other.create_scalar_index("x", "BTREE")
    (ours,), (theirs,) = (Path(each.uri).glob("_indices/*") for each in (table, other))
    shutil.copytree(theirs, ours, dirs_exist_ok=True)
    with pytest.raises(AssertionError, match="with indexes"):
        judge.judge(uri)


def test_a_fault_that_pylance_has_with_its_own_table_is_excused(uri, caplog):
    """It cannot read the second field of a packed struct alone."""
    kind = pa.struct([("x", pa.int32()), ("y", pa.float64())])
    schema = pa.schema([pa.field("p", kind, metadata={"packed": "true"})])
    pennon.write_dataset(pa.table({"p": [{"x": 1, "y": 2.0}] * 2}, schema), uri)
    with caplog.at_level(logging.INFO, judge.__name__):
        judge.judge(uri)
    assert "pylance fails on its own table too" in caplog.text


def test_a_fault_in_a_question_is_not_taken_for_one_of_pylance():
    with pytest.raises(KeyError):
        judge.failure_of(lambda reading: reading["missing"], {})
