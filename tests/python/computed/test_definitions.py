"""Declaring, changing, renaming and dropping computed columns, and what is refused."""

import lance
import pyarrow as pa
import pyarrow.compute as pc
import pytest

import pennon
from pennon import Computed
from support.definitions import computed_rows, first, function
from support.rivals import append, by_id, rewrite
from support.tables import files_of, numbers


@pytest.mark.parametrize(
    ("computed", "options", "message"),
    [
        (
            lambda: [Computed("a", "b + 1"), function("b", "a")],
            {},
            "cycle.*'a' needs 'b' needs 'a'",
        ),
        (lambda: [Computed("x", "x + 1")], {"force": ["x"]}, "cycle"),
        (lambda: [Computed("a", "1"), Computed("a", "2")], {}, "defined twice"),
        (lambda: [Computed("a", "1"), Computed("b", "now()")], {}, "'b': now gives another value"),
        (lambda: [function(filter="current_date > date '2020-01-01'")], {}, "current_date"),
        (lambda: [Computed("a", "_rowid")], {}, "cannot read _rowid"),
        (lambda: [function(), Computed("b", "txet")], {}, "did you mean 'text'"),
        (lambda: [Computed("a", "text"), Computed("b", "sqrt(a, 1)")], {}, "'b'.*sqrt"),
        (lambda: [Computed("y", first, version="1")], {}, "needs read_columns and a version"),
        (
            lambda: [Computed("y", first, read_columns=["x"])],
            {},
            "needs read_columns and a version",
        ),
        (lambda: [Computed("a", "x", version="1")], {}, "only for functions"),
        (lambda: [Computed("a", "x", on_edit="keep")], {}, "only for functions"),
        (lambda: [Computed(["a", "b"], {"a": "x"})], {}, "one expression for each"),
        (lambda: [Computed(["a", "b"], "x")], {}, "is a dict"),
        (lambda: [Computed("a", "x", job_id="j")], {}, "no option 'job_id'"),
        (lambda: [function(track={"text": "id"})], {}, "not among read_columns"),
        (lambda: [function(output_schema=pa.schema([("z", pa.int8())]))], {}, r"has \[z\]"),
        (
            lambda: [function(transform=lambda batch: {"z": batch["x"]})],
            {},
            r"gives the columns \[z\]",
        ),
        (lambda: [function(filter="x < 0")], {}, "give an output_schema"),
        (lambda: [Computed("text", "'a'")], {}, "never declared. Name it in force"),
        (lambda: [Computed("text", "'a'")], {"keep_values": ["text"]}, "SQL is always recomputed"),
        (lambda: [function()], {"force": ["z"]}, "force: 'z' is not a computed column"),
        (lambda: [function()], {"force": "y"}, "list of names"),
        (lambda: [function()], {"force": ["y"], "keep_values": ["y"]}, "both"),
        (lambda: [function()], {"limit": -1}, "negative"),
        (lambda: [function()], {"filter": "nope = 1"}, "^filter: unknown column 'nope'"),
        (lambda: [function("x", "id")], {"keep_values": ["x"], "limit": 1}, "no filter or limit"),
        (lambda: [function()], {"write_mode": "fast"}, "write_mode must be"),
        (lambda: ["x + 1"], {}, "list of pennon.Computed"),
        (lambda: None, {}, "no computed column"),
    ],
)
def test_refused_before_anything_changes(uri, computed, options, message):
    numbers(uri)
    before = files_of(uri / "data")
    with pytest.raises(pennon.InvalidInputError, match=message):
        pennon.refresh(uri, computed(), **options)
    assert (lance.dataset(uri).version, files_of(uri / "data")) == (1, before)


def test_stamps_show_only_when_they_are_named(uri):
    numbers(uri)
    table = pennon.dataset(uri)
    assert table.refresh([function()])["y"].version == table.version
    names = ["id", "x", "text", "y"]
    assert (
        table.schema.names == table.to_table().column_names == table.take([0]).column_names == names
    )
    assert table.to_table(["_pennon_y"]).schema.types == [pa.binary(20)]
    assert pennon.preview(uri, transform=lambda b: {"n": [b.num_columns]}, n=1)["n"][0].as_py() == 4


def test_columns_and_what_they_need(uri):
    numbers(uri)
    computed = [function("c", "b"), Computed("b", "a + 1"), function("a"), Computed("d", "1")]
    assert computed_rows(uri, computed, columns=["b"]) == {"a": 100, "b": 100}
    assert computed_rows(uri, computed) == {"a": 0, "b": 0, "c": 100, "d": 100}


def test_without_code_sql_is_refreshed_and_a_stale_function_is_named(uri):
    numbers(uri)
    pennon.refresh(
        uri, [Computed("a", "x + 1"), function("b", "a"), Computed("c", "coalesce(b, -1)")]
    )
    assert computed_rows(uri) == {"a": 0, "b": 0, "c": 0}
    append(uri)
    with pytest.raises(pennon.InvalidInputError, match="'b' is stale"):
        pennon.refresh(uri)
    assert (by_id(uri, "a")[105], by_id(uri, "c")[105]) == (1051, None)


def test_constructor_arguments_are_part_of_the_definition_and_are_not_stored(uri):
    class Scale:
        def __init__(self, by, key):
            self.by = by

        def __call__(self, batch):
            return pc.multiply(batch["x"], self.by)

    def scaled(**arguments):
        return [function(transform=Scale, fn_constructor_kwargs=arguments)]

    numbers(uri)
    assert computed_rows(uri, scaled(by=2, key="hush")) == {"y": 100}
    assert computed_rows(uri, scaled(key="hush", by=2)) == {"y": 0}
    assert computed_rows(uri, scaled(by=3, key="hush")) == {"y": 100}
    assert not [path for path in uri.rglob("*") if path.is_file() and b"hush" in path.read_bytes()]
    with pytest.raises(pennon.InvalidInputError, match="plain data"):
        scaled(by=object(), key="")


@pytest.mark.parametrize("engine", [pennon, lance])
def test_definitions_follow_renames(uri, engine):
    numbers(uri)
    pennon.refresh(uri, [Computed("a", "X + `x` + length('x')"), function(filter="x > 5")])
    engine.dataset(uri).alter_columns({"path": "x", "name": "the x"})
    engine.dataset(uri).alter_columns({"path": "y", "name": "z"})
    status = pennon.status(uri)
    assert (status["a"].transform, status["z"].inputs) == (
        "`the x` + `the x` + length('x')",
        ("the x",),
    )
    renamed = function("z", "the x", filter="`the x` > 5")
    assert computed_rows(uri, [renamed, function(reads="id")]) == {"z": 0, "y": 100}
    lance.dataset(uri).update({"`the x`": "7"}, "id = 1")
    assert computed_rows(uri, [renamed]) == {"z": 1}
    assert computed_rows(uri, columns=["a"]) == {"a": 1}


def test_drops(uri):
    numbers(uri)
    pair = Computed(
        ["p", "q"], lambda b: {"q": b["y"], "p": b["y"]}, read_columns=["y"], version="1"
    )
    pennon.refresh(uri, [function(), pair])
    for names in (["x"], ["y"], ["p"], ["_pennon_y"]):
        with pytest.raises(pennon.InvalidInputError, match="would break the computed column"):
            pennon.dataset(uri).drop_columns(names)
    pennon.dataset(uri).drop_columns(["p", "q"])
    assert lance.dataset(uri).schema.names == ["id", "x", "text", "y", "_pennon_y"]
    lance.dataset(uri).drop_columns(["y"])
    assert (list(pennon.status(uri)), computed_rows(uri, [function()])) == ([], {"y": 100})
    lance.dataset(uri).drop_columns(["_pennon_y"])
    with pytest.raises(pennon.InvalidInputError, match="stamps are gone"):
        pennon.refresh(uri, [function()])
    with pytest.raises(pennon.InvalidInputError, match="'x' is not a computed column"):
        pennon.undeclare(uri, "x")


def test_a_column_that_takes_the_id_of_a_dropped_one_is_not_taken_for_it(uri):
    numbers(uri)
    pennon.refresh(uri, [Computed("a", "upper(text)"), Computed("n", "1")], columns=["a"])
    lance.dataset(uri).drop_columns(["a"])
    lance.dataset(uri).add_columns({"notes": "'mine'"})
    assert list(pennon.status(uri)) == []


def test_an_empty_table_and_an_overwritten_one(uri):
    pennon.write_dataset(pa.schema([("x", pa.int64())]).empty_table(), uri)
    assert computed_rows(uri, [Computed("a", "x + 1")]) == {"a": 0}
    lance.write_dataset(pa.table({"a": [0, 3], "x": [1, 2]}), uri, mode="overwrite")
    with pytest.raises(pennon.InvalidInputError, match="cast or replaced"):
        pennon.refresh(uri)
    assert computed_rows(uri, force=["a"]) == {"a": 1}


def test_how_results_and_the_status_show(uri):
    numbers(uri)
    computed = [
        Computed("<a>", "x + 1"),
        function("b", "<a>"),
        function("c", "b"),
        function("d", "<a>"),
    ]
    result = pennon.refresh(uri, computed)
    assert repr(result).splitlines()[1].split()[:3] == ["<a>", "100", "100"]
    append(uri)
    rewrite(uri, "b", {1: 5})
    status = pennon.status(uri)
    assert repr(status).splitlines() == [
        "Column   Made by         Fresh  Stale  Not fresh because",
        "<a>      x + 1             100     10  10 new",
        "├─ b     first(<a>) @ 1     99     10  10 new, 1 edited",
        "│  └─ c  first(b) @ 1       99     11  10 new, 1 input changed",
        "└─ d     first(<a>) @ 1    100     10  10 new",
        f"In version {status.version}, <a>, b, c, d are stale.",
    ]
    for html in (status._repr_html_(), result._repr_html_()):
        assert "&lt;a&gt;" in html
        assert "<a>" not in html
    rows = status.rows("c", ["id"]).read_all().to_pydict()
    assert rows == {"id": [1, *range(100, 110)], "_status": ["input_changed"] + ["new"] * 10}
    assert pennon.dataset(uri, result["d"].version).status()["c"].stale == 0


def test_the_order_of_columns_and_the_spacing_of_a_filter_change_nothing(uri):
    numbers(uri)
    pair = pennon.per_row(lambda x: {"a": x, "b": -x})
    pennon.refresh(uri, [Computed(["a", "b"], pair, version="1", filter="id>1")])
    pennon.refresh(uri, [Computed(["c", "d"], {"c": "x", "d": "-x"})])
    version = lance.dataset(uri).version
    again = [Computed(["b", "a"], pair, version="1", filter="id > 1")]
    pennon.refresh(uri, [*again, Computed(["d", "c"], {"c": "x", "d": "-x"})])
    assert lance.dataset(uri).version == version


def test_a_row_that_sql_fails_on_is_stale_and_fails_only_when_it_is_computed(uri):
    numbers(uri)
    computed = [function(), Computed("share", "1000 / coalesce(y + 1, 0)")]
    pennon.refresh(uri, computed)
    append(uri)
    assert pennon.status(uri)["share"].new == 10
    assert computed_rows(uri, computed, dry_run=True) == computed_rows(uri, computed)
    rewrite(uri, "y", {3: -1})
    assert pennon.status(uri)["share"].input_changed == 1
    with pytest.raises(pennon.InvalidInputError, match="by zero"):
        pennon.refresh(uri, computed)
