"""Adding, updating, renaming and dropping the fields of structs, also inside lists."""

from datetime import UTC, datetime, timedelta

import lance
import pyarrow as pa
import pyarrow.compute as pc
import pytest

import pennon
from support.blobs import field as blob_field
from support.rivals import by_id
from support.tables import VERSIONS, files_of, fragment_files, judged

META = [{"w": 1, "in": {"a": "x"}}, None, {"w": None, "in": None}, {"w": 4, "in": {"a": None}}]
BOXES = [[{"x": 1, "y": 2}, None, {"x": 3, "y": None}], None, [], [{"x": 5, "y": 6}]]
SCORE = pa.struct([("score", pa.int64())])


def create(uri, meta=META, **options):
    rows = pa.table({"id": range(4), "meta": meta, "boxes": BOXES})
    lance.write_dataset(rows, uri, max_rows_per_file=2, **options)
    return pennon.dataset(uri)


def scored(*scores):
    """A null struct stays null unless it gets a value."""
    return [
        None
        if meta is None and score is None
        else (meta or {"w": None, "in": None}) | {"score": score}
        for meta, score in zip(META, scores, strict=True)
    ]


@pytest.mark.parametrize("given", [pa.field("meta", SCORE), pa.field("meta.score", pa.int64())])
def test_a_field_of_nulls_writes_no_data(uri, given):
    table = create(uri)
    before = fragment_files(uri)
    table.add_columns(given)
    assert judged(uri)["meta"] == scored(None, None, None, None)
    assert fragment_files(uri) == before
    table.update({"meta.score": "id"}, "id >= 2")
    assert judged(uri)["meta"] == scored(None, None, 2, 3)


ADDS = {
    "sql": lambda t: t.add_columns({"meta.score": "id * 10"}),
    "function": lambda t: t.add_columns(
        lambda b: {"meta.score": pc.multiply(b["id"], 10)},
        output_schema=pa.schema([("meta.score", pa.int64())]),
    ),
    "struct": lambda t: t.add_columns(
        lambda b: {"meta": [{"score": 10 * id} for id in b["id"].to_pylist()]},
        output_schema=pa.schema([("meta", SCORE)]),
        job_id="scores",
        checkpoint_seconds=0,
        batch_size=1,
    ),
    "data": lambda t: t.add_columns(pa.table({"meta": [{"score": 10 * id} for id in range(4)]})),
}


@pytest.mark.parametrize("way", ADDS)
def test_a_job_adds_a_field_as_pylance_does(uri, tmp_path, way):
    table = create(uri, enable_stable_row_ids=True)
    ADDS[way](table)
    create(twin := tmp_path / "twin")
    ADDS["data"](lance.dataset(twin))
    assert judged(uri) == judged(twin)
    assert judged(uri)["meta"] == scored(0, 10, 20, 30)
    assert table.version == 2


def test_fields_at_two_depths_and_a_column_in_one_filtered_job(uri):
    create(uri).add_columns(
        {"meta.`in`.b": "id", "meta.score": "7", "top": "meta.w"}, filter="id = 0"
    )
    rows = judged(uri)
    assert rows["meta"][:3] == [
        {"w": 1, "in": {"a": "x", "b": 0}, "score": 7},
        None,
        {"w": None, "in": None, "score": None},
    ]
    assert rows["meta"][3] == {"w": 4, "in": {"a": None, "b": None}, "score": None}
    assert rows["top"] == [1, None, None, None]


@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize("mode", ["columns", "rows"])
def test_an_update_of_one_field_leaves_the_others(uri, version, mode):
    meta = [{"w": id, "in": {"a": str(id), "b": id}} for id in range(4)]
    table = create(uri, meta, data_storage_version=version) if version != "2.0" else None
    table = table or pennon.write_dataset(
        {"id": range(4), "meta": meta}, uri, data_storage_version=version
    )
    table.update_columns({"meta.w": "meta.w + 10"}, filter="id != 1", write_mode=mode)
    upper = pennon.per_row(lambda id: f"n{id}")
    table.update_columns(upper, columns=["meta.in.a"], filter="id = 2", write_mode=mode)
    assert by_id(uri, "meta") == {
        id: {"w": w, "in": {"a": a, "b": id}}
        for id, (w, a) in enumerate([(10, "0"), (1, "1"), (12, "n2"), (13, "3")])
    }


def test_a_null_changes_no_struct_to_null_or_from_it(uri):
    pennon.write_dataset({"meta": [{"w": 1}, None]}, uri).update({"meta.w": "NULL"})
    assert judged(uri)["meta"] == [{"w": None}, None]


def test_a_null_struct_cannot_get_a_value_without_its_required_fields(uri):
    kind = pa.struct([pa.field("key", pa.int64(), False), ("w", pa.int64())])
    table = pennon.write_dataset(
        pa.table({"meta": pa.array([{"key": 1, "w": 1}, None], kind)}), uri
    )
    with pytest.raises(pennon.InvalidInputError, match="key"):
        table.update({"meta.w": "5"})
    table.update({"meta.w": "meta.w + 1"})
    assert judged(uri)["meta"] == [{"key": 1, "w": 2}, None]


def test_only_the_index_of_the_updated_field_loses_fragments(uri):
    create(uri)
    for path in ("meta.w", "meta.in.a"):
        lance.dataset(uri).create_scalar_index(path, "BTREE", name=path)
    result = pennon.update_columns(uri, transform={"meta.w": "9"}, filter="id = 1")
    assert result.indices_pruned == {"meta.w": 1}
    pennon.add_columns(uri, transform={"meta.score": "1"})
    for condition, ids in [("meta.w = 9", [1]), ("meta.`in`.a = 'x'", [0])]:
        assert "ScalarIndexQuery" in lance.dataset(uri).scanner(filter=condition).explain_plan()
        assert judged(uri, ["id"], filter=condition)["id"] == ids


@pytest.mark.parametrize("adds", [False, True])
@pytest.mark.parametrize("rival", ["edit", "compact", "column", "rename"])
def test_other_writers_lose_nothing(uri, rival, adds):
    create(uri)
    rivals = [
        {
            "edit": lambda: pennon.update_columns(
                uri, transform={"meta.in.a": "'edited'"}, filter="id = 0"
            ),
            "compact": lambda: lance.dataset(uri).optimize.compact_files(),
            "column": lambda: lance.dataset(uri).add_columns({"other": "id + 100"}),
            "rename": lambda: lance.dataset(uri).alter_columns({"path": "boxes", "name": "b"}),
        }[rival]
    ]
    name = "meta.score" if adds else "meta.w"

    def transform(batch):
        while rivals:
            rivals.pop()()
        return {name: pc.add(batch["id"], 50)}

    options = {"transform": transform, "read_columns": ["id", "meta.w"]}
    if adds:
        result = pennon.add_columns(uri, output_schema=pa.schema([(name, pa.int64())]), **options)
    else:
        result = pennon.update_columns(uri, columns=[name], **options)
    rows = judged(uri)
    first = (None if adds else 1) if rival == "edit" else 50
    assert [meta[name[5:]] for meta in rows["meta"]] == [first, 51, 52, 53]
    assert rows["meta"][0]["in"] == {"a": "edited" if rival == "edit" else "x"}
    assert result.rows_kept == (rival == "edit")
    assert rows.get("other", [100, 101, 102, 103]) == [100, 101, 102, 103]


def test_blobs_json_and_zoned_times_beside_the_field(uri, outside):
    given, read = outside.values(12)
    docs = pa.array(['{"a":1}'] * 12, pa.json_())
    at = pa.nulls(12, pa.timestamp("us", "Asia/Tokyo"))
    fields = [blob_field(engine=lance), pa.field("doc", docs.type), pa.field("at", at.type)]
    meta = pa.StructArray.from_arrays([lance.blob_array(given), docs, at], fields=fields)
    lance.write_dataset(pa.table({"meta": meta}), uri, allow_external_blob_outside_bases=True)
    pennon.update_columns(uri, transform={"meta.at": "now()"})
    rows = lance.dataset(uri).to_table(blob_handling="all_binary")["meta"].to_pylist()
    assert [row["image"] for row in rows] == read
    assert {row["doc"] for row in rows} == {'{"a":1}'}
    assert abs(rows[0]["at"] - datetime.now(UTC)) < timedelta(hours=1)


def test_a_preview_shows_the_field(uri):
    shown = pennon.preview(create(uri), transform={"meta.w": "id", "meta.score": "-id"}, n=2)
    assert shown.to_pydict() == {
        "id": [0, 1],
        "meta.w": [0, 1],
        "meta.w (old)": [1, None],
        "meta.score": [0, -1],
    }


@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize("prefix", ["boxes", "boxes.item"])
def test_renaming_casting_and_dropping_inside_a_list(uri, version, prefix):
    boxes = [each and list(filter(None, each)) for each in BOXES] if version == "2.0" else BOXES
    table = pennon.write_dataset(
        {"id": range(4), "boxes": boxes}, uri, data_storage_version=version
    )
    before = fragment_files(uri)
    table.alter_columns({"path": f"{prefix}.y", "name": "top"})
    table.drop_columns([f"{prefix}.x"])
    assert fragment_files(uri) == before
    expected = [each and [box and {"top": box["y"]} for box in each] for each in boxes]
    assert judged(uri)["boxes"] == expected
    table.alter_columns({"path": f"{prefix}.top", "data_type": pa.float32()})
    assert lance.dataset(uri).schema.field("boxes").type == pa.list_(
        pa.struct([("top", pa.float32())])
    )
    assert judged(uri)["boxes"] == expected


@pytest.mark.parametrize(
    "given", [pa.field("boxes", pa.list_(SCORE)), pa.field("boxes.score", pa.int64())]
)
def test_a_field_of_nulls_inside_a_list(uri, given):
    table = create(uri)
    table.add_columns(given)
    assert judged(uri)["boxes"] == [
        each and [box and box | {"score": None} for box in each] for each in BOXES
    ]
    with pytest.raises(pennon.InvalidInputError, match="Update the column first"):
        table.drop_columns(["boxes.x", "boxes.y"])
    table.update({"boxes": "boxes"})
    table.drop_columns(["boxes.x", "boxes.y"])
    assert judged(uri)["boxes"] == [
        each and [box and {"score": None} for box in each] for each in BOXES
    ]


@pytest.mark.parametrize(
    ("call", "reason"),
    [
        (lambda t: t.add_columns({"meta.w": "1"}), "already has 'w'"),
        (lambda t: t.add_columns({"id.x": "1"}), "'id' is no struct"),
        (lambda t: t.add_columns({"boxes.z": "1"}), "which is a list"),
        (lambda t: t.add_columns({"meta.q.z": "1"}), "unknown column 'q'"),
        (lambda t: t.add_columns({"meta.z": "1"}, write_mode="rows"), "never move rows"),
        (lambda t: t.add_columns(pa.field("meta.z", pa.int64(), False)), "must be nullable"),
        (lambda t: t.add_columns(lambda b: {"meta.z": b["id"]}), "needs an output_schema"),
        (lambda t: t.add_columns(lambda b: {"meta": [{"z": 1}] * len(b)}), "output_schema"),
        (lambda t: t.update({"meta.z": "1"}), "unknown column 'z'"),
        (lambda t: t.update({"boxes.x": "1"}), "which is a list"),
        (lambda t: t.update({"meta.w": "1", "meta": "meta"}), "gets values twice"),
        (lambda t: t.update({"meta.w": "'heavy'"}), "'heavy'"),
        (lambda t: t.update_columns(lambda b: {"w": b["id"]}, columns=["meta.w"]), "meta.w"),
        (lambda t: t.drop_columns(["boxes.x", "boxes.item.x"]), "listed twice"),
    ],
)
def test_refusals_change_nothing(uri, call, reason):
    table = create(uri)
    before = files_of(uri)
    with pytest.raises(pennon.InvalidInputError, match=reason):
        call(table)
    assert files_of(uri) == before


def test_where_no_field_can_be_added(uri, tmp_path):
    with pytest.raises(pennon.UnsupportedError, match=r"only in format 2\.2"):
        create(uri, data_storage_version="2.1").add_columns({"meta.z": "1"})
    table = create(tmp_path / "other")
    table.refresh([pennon.Computed("copy", "meta")])
    with pytest.raises(pennon.InvalidInputError, match="'copy' is computed"):
        table.add_columns({"copy.z": "1"})


def test_a_list_of_a_fixed_size_can_lose_a_field_but_not_gain_one(uri):
    kind = pa.list_(pa.struct([("x", pa.int64()), ("y", pa.int64())]), 2)
    table = pennon.write_dataset(pa.table({"c": pa.array([[{"x": 1, "y": 2}] * 2], kind)}), uri)
    for given in (pa.field("c.score", pa.int64()), pa.field("c", pa.list_(SCORE, 2))):
        with pytest.raises(pennon.UnsupportedError, match="fixed size"):
            table.add_columns(given)
    table.drop_columns(["c.x"])
    assert judged(uri)["c"] == [[{"y": 2}] * 2]


@pytest.mark.parametrize(
    "undo",
    [
        lambda t: t.drop_columns(["meta.score"]),
        lambda t: t.alter_columns({"path": "meta.score", "name": "other"}),
        lambda t: t.alter_columns({"path": "meta.score", "data_type": pa.int32()}),
        lambda t: (t.drop_columns(["meta.score"]), t.add_columns(pa.field("meta", SCORE))),
    ],
)
def test_a_job_whose_field_is_gone_is_no_replay(uri, undo):
    table = create(uri)
    table.add_columns({"meta.score": "id"}, job_id="scores")
    table.drop_columns(["meta.w"])
    assert table.add_columns({"meta.score": "id"}, job_id="scores").replayed
    undo(table)
    with pytest.raises(pennon.InvalidInputError, match="already ran"):
        table.add_columns({"meta.score": "id"}, job_id="scores")


def test_fields_with_awkward_names(uri):
    table = pennon.write_dataset({"lines": [[{"item": {"id": 1, "price": 2}, "price": 3}]]}, uri)
    with pytest.raises(pennon.InvalidInputError, match="could be two fields"):
        table.drop_columns(["lines.item.price"])
    table.drop_columns(["lines.item.item.price"])
    table.add_columns(pa.field("lines.`a b`", pa.int64()))
    assert judged(uri)["lines"] == [[{"item": {"id": 1}, "price": 3, "a b": None}]]
