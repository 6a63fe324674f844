"""Generated expressions give the rows, values and types that pylance gives."""

import random

import pytest

from support.sql_generator import generate
from support.sql_table import Judge, Refused


@pytest.fixture(scope="module")
def judge(tmp_path_factory):
    return Judge(tmp_path_factory.mktemp("sql"))


def check_generated(check, kind, seed, count):
    rng = random.Random(f"{kind} {seed}")
    refusals = []
    for _ in range(count):
        try:
            check(generate(rng, kind, depth=rng.randint(1, 3)))
        except Refused as refusal:  # Such as an unsigned column beside a negative number.
            refusals.append(refusal)
    assert len(refusals) <= count // 20, refusals


@pytest.mark.parametrize("seed", range(4))
def test_filters(judge, seed):
    check_generated(judge.check_filter, "bool", seed, count=250)


@pytest.mark.parametrize("kind", ["bool", "int", "float", "dec", "text", "date", "time"])
def test_transforms(judge, kind):
    check_generated(lambda sql: judge.check_column(sql, any_string=True), kind, seed=0, count=60)


@pytest.mark.parametrize("kind", ["list", "words", "of_list", "of_json"])
def test_lists_and_json(judge, kind):
    check_generated(judge.check_scan, kind, seed=0, count=400)
