"""Regular expressions know Unicode as pylance's do."""

import random

import lance
import pyarrow as pa
import pytest

import pennon

CLASSES = [
    *[r"\w", r"\W", r"\d", r"\D", r"\s", r"\S"],
    *[r"[\W]", r"[^\W]", r"[\S]", r"[^\S]", r"[^\D]", r"[^\W\d_]", r"(?i)[\W_]", r"^\b."],
    *[r"\p{Alphabetic}", r"\p{Uppercase}", r"\p{lower}", r"[\P{White_Space}]", r"\p{Emoji}"],
    *[r"\p{Emoji_Presentation}", r"\P{Extended_Pictographic}", r"[^\p{ascii}\u00e9\U{1F600}]"],
    *[r"\p{gc=Space_Separator}", r"\p{Script=Hira}", r"[\P{greek}]", r"\p{old italic}"],
]
ATOMS = [
    *[
        "a",
        "é",
        "É",
        "_",
        " ",
        "日",
        r"\n",
        r"\x01",
        r"\x{E9}",
        r"\.",
        ".",
        r"\pL",
        "[a-é]",
        "[^a]",
    ],
    *[r"\w", r"\W", r"\s", r"\S", r"\d", r"[\W_]", r"[^\S ]", "(a|é)", r"(?:\bé|_)"],
]
EDGES = [r"\b", r"\b", r"\B", "", "", "^", "$", r"\A", r"\z"]


def both(uri, texts):
    theirs = lance.write_dataset(pa.table({"s": texts}), uri)
    return pennon.dataset(uri), theirs


def test_classes_on_every_character(uri):
    codes = [*range(0xD800), *range(0xE000, 0x40000), *range(0xE0000, 0xE1000), 0xF0000, 0x10FFFF]
    ours, theirs = both(uri, [chr(code) for code in codes])
    for pattern in CLASSES:
        column = {"y": f"regexp_like(s, '{pattern}')"}
        differs = ours.to_table(column)["y"].to_numpy() != theirs.to_table(column)["y"].to_numpy()
        assert [hex(codes[row]) for row in differs.nonzero()[0][:10]] == [], pattern


def test_categories_on_characters_before_unicode_16(uri):
    ours, theirs = both(uri, [chr(code) for code in (*range(0x800), 0x3042, 0xE000, 0x10FFFF)])
    for name in ["L", "Letter", "lu", "Cased_Letter", "punct", "N", "C", "Cn", "Assigned", "Latn"]:
        patterns = [rf"\p{{{name}}}", rf"\P{{{name}}}", rf"[a\P{{{name}}}]", rf"[^\p{{{name}}}]"]
        columns = {str(i): f"regexp_like(s, '{pattern}')" for i, pattern in enumerate(patterns)}
        assert ours.to_table(columns).to_pydict() == theirs.to_table(columns).to_pydict(), name


def test_word_boundaries_in_generated_patterns(uri):
    rng = random.Random(0)
    texts = ["".join(rng.choices("aaééÉ_  日1٣.—\n\x01", k=rng.randrange(9))) for _ in range(200)]
    ours, theirs = both(uri, [*texts, None, "ascii only"])

    def part(counts):
        return rng.choice(EDGES) + rng.choice(ATOMS) + rng.choice(counts)

    for _ in range(100):
        first, second = part(["", "+", "+?", "{1,2}"]), part(["", "?", "*", "{0,}"])
        pattern = f"({first})({second}){rng.choice(EDGES[:4])}"
        flags = rng.choice(["m", "i", "s", "ms", "U"])
        columns = {
            "like": f"regexp_like(s, '{pattern}', '{flags}')",
            "groups": f"regexp_match(s, '{pattern}', '{flags}')",
            "count": f"regexp_count(s, '{pattern}', 2, '{flags}')",
            "first": f"regexp_replace(s, '{pattern}', 'é${{2}}_${{1}}', '{flags}')",
            "all": f"regexp_replace(s, '{pattern}', '<${{1}} >', 'g{flags}')",
        }
        assert ours.to_table(columns).to_pydict() == theirs.to_table(columns).to_pydict(), columns


def test_a_word_with_an_accent_is_one_word(uri):
    ours, _ = both(uri, ["naïve café", "caf au lait"])
    assert ours.to_table(filter=r"regexp_like(s, '\bcaf\b')")["s"].to_pylist() == ["caf au lait"]
    slugs = ours.to_table({"y": r"regexp_replace(s, '[\W_]+', '-', 'g')"})["y"]
    assert slugs.to_pylist() == ["naïve-café", "caf-au-lait"]


def test_an_empty_match_at_a_boundary_is_refused_only_beyond_ascii(uri):
    ours, _ = both(uri, ["to — be", "café"])
    marks = {"y": r"regexp_replace(s, '\b', '|', 'g')"}
    assert ours.to_table(marks, limit=1)["y"].to_pylist() == ["|to| — |be|"]
    with pytest.raises(pennon.InvalidInputError, match="the text has 'é'"):
        ours.to_table(marks)
