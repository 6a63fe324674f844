"""Jobs that are given a `Dataset` in place of a URI, and jobs as its methods."""

import lance
import pyarrow as pa
import pytest

import pennon
from support.tables import judged

SCORES = pa.schema({"score": pa.int64()})
CALLS = {
    "add_columns": lambda table, **more: pennon.add_columns(table, transform={"y": "x"}, **more),
    "update_columns": lambda table, **more: pennon.update_columns(
        table, transform={"x": "0"}, **more
    ),
    "merge_columns": lambda table, **more: pennon.merge_columns(
        table, {"id": [1], "y": [1]}, on="id", **more
    ),
    "list_jobs": pennon.list_jobs,
    "abort_job": lambda table, **more: pennon.abort_job(table, "job", **more),
    "create": lambda table, **more: pennon.StagedJob.create(table, SCORES, on="id", **more),
    "open": lambda table, **more: pennon.StagedJob.open(table, "job", **more),
    "dataset": pennon.dataset,
    "write_dataset": lambda table, **more: pennon.write_dataset({"id": [9]}, table, **more),
    "add method": lambda table, **more: table.add_columns({"y": "x"}, **more),
    "update method": lambda table, **more: table.update_columns({"x": "0"}, **more),
}


def older(*place, **options):
    """Version 1 of a table, to which version 2 has added a third row."""
    table = pennon.write_dataset({"id": [1, 2], "x": [10, 20]}, *place, **options)
    pennon.write_dataset({"id": [3], "x": [30]}, table, mode="append")
    return table


@pytest.fixture(params=["s3", "namespace"])
def reached(request, tmp_path, bucket):
    """An older dataset that its URI alone would not give, and what pylance needs to open it."""
    access = {"storage_options": bucket.storage_options}
    if request.param == "s3":
        return older(bucket.uri, **access), access
    properties = {f"storage.{name}": value for name, value in bucket.storage_options.items()}
    properties["root"] = f"s3://{bucket.name}"
    return older(namespace_impl="dir", namespace_properties=properties, table_id=["t"]), access


def test_functions_reach_the_latest_version_through_a_dataset(reached):
    table, access = reached
    assert pennon.add_columns(table, transform={"y": "x + 1"}, job_id="y").rows_updated == 3
    pennon.update_columns(table, transform={"x": "-x"})
    pennon.merge_columns(table, {"id": [3], "z": ["c"]}, on="id")
    with pennon.StagedJob.create(table, SCORES, on="id", job_id="scores") as job:
        part = pennon.StagedJob.open(table, "scores").write({"id": [3], "score": [7]})
        plan = job.plan_alignment([part])
        result = plan.commit([task.run() for task in plan.tasks])

    assert lance.dataset(table.uri, **access).to_table().to_pydict() == {
        "id": [1, 2, 3],
        "x": [-10, -20, -30],
        "y": [11, 21, 31],
        "z": [None, None, "c"],
        "score": [None, None, 7],
    }
    assert (table.version, pennon.dataset(table).version) == (1, result.version)
    assert pennon.dataset(table, 2).count_rows() == 3
    assert "y" in [job.job_id for job in pennon.list_jobs(table)]
    pennon.abort_job(table, "y")
    assert "y" not in [job.job_id for job in pennon.list_jobs(table)]


def test_methods_return_the_result_and_move_the_dataset(reached):
    table, access = reached
    steps = [
        (lambda: table.update_columns({"x": "-x"}, filter="id > 1"), 2),
        (lambda: table.add_columns({"y": "x + 1"}), 3),
        (lambda: table.merge_columns({"key": [3], "z": ["c"]}, on="id", right_on="key"), 1),
        (lambda: table.merge({"id": [1], "z": ["a"]}, "id", overwrite=True), 1),
        (lambda: table.add_columns(pa.table({"given": [4, 5, 6]})), 3),
        (lambda: table.add_columns(pa.field("later", pa.int8())), 0),
    ]
    for version, (step, rows) in enumerate(steps, 3):
        result = step()
        assert (result.version, result.rows_updated, table.version) == (version, rows, version)
        assert f"The table is at version {version}." in result._repr_html_()
    expected = {
        "id": [1, 2, 3],
        "x": [10, -20, -30],
        "y": [11, -19, -29],
        "z": ["a", None, "c"],
        "given": [4, 5, 6],
        "later": [None] * 3,
    }
    assert table.to_table().to_pydict() == expected
    assert lance.dataset(table.uri, **access).to_table().to_pydict() == expected


@pytest.mark.parametrize("name", CALLS)
@pytest.mark.parametrize("option", [{"storage_options": {}}, {"table_id": ["other"]}])
def test_a_dataset_takes_no_second_place(uri, name, option):
    table = older(uri)
    with pytest.raises(pennon.InvalidInputError, match=f"{next(iter(option))} does not apply"):
        CALLS[name](table, **option)
    assert table.latest_version == 2


@pytest.mark.parametrize("name", ["add method", "update method"])
def test_a_method_takes_no_read_version(uri, name):
    with pytest.raises(pennon.InvalidInputError, match="read_version does not apply"):
        CALLS[name](older(uri), read_version=1)


def test_a_transform_on_an_older_dataset_covers_the_rows_appended_since(uri):
    table = older(uri)
    result = table.add_columns(lambda batch: {"y": batch["x"]})
    assert (result.rows_updated, result.rows_pending, table.count_rows()) == (3, 0, 3)
    assert judged(uri)["y"] == [10, 20, 30]


def test_data_for_an_older_dataset_says_how_many_rows_stayed_null(uri):
    result = older(uri).add_columns(pa.table({"y": [1, 2]}))
    assert (result.rows_updated, result.rows_pending) == (2, 1)
    assert judged(uri)["y"] == [1, 2, None]


def test_add_columns_takes_a_filter_and_a_schema_only_with_a_transform(uri):
    table = older(uri)
    schema = pa.schema({"y": pa.int8()})
    table.add_columns(lambda batch: {"y": batch["x"]}, filter="id = 2", output_schema=schema)
    assert (table.schema.field("y").type, judged(uri)["y"]) == (pa.int8(), [None, 20, None])
    with pytest.raises(pennon.InvalidInputError, match="filter does not apply"):
        table.add_columns(pa.table({"z": [1, 2, 3]}), filter="id = 2")


def test_a_method_reports_the_rows_that_it_skipped(uri):
    def invert(batch):
        return {"y": [1 / (x - 20) for x in batch["x"].to_pylist()]}

    result = older(uri).add_columns(invert, on_error="skip")
    assert (result.rows_failed, judged(uri)["y"]) == (1, [-0.1, None, 0.1])


def test_a_dry_run_leaves_the_dataset_at_its_version(uri):
    table = older(uri)
    results = [
        table.add_columns({"y": "x"}, dry_run=True),
        table.update_columns({"x": "0"}, dry_run=True),
        table.merge_columns({"id": [1], "y": [1]}, on="id", dry_run=True),
    ]
    assert [(each.dry_run, each.rows_updated) for each in results] == [(True, 3)] * 2 + [(True, 1)]
    assert (table.version, table.latest_version) == (1, 2)


def test_a_merge_on_an_older_dataset_matches_the_keys_appended_since(uri):
    result = older(uri).merge_columns({"id": [1, 3], "y": [1, 3]}, on="id")
    assert (result.rows_updated, result.rows_unmatched, result.rows_pending) == (2, 0, 0)
    assert judged(uri)["y"] == [1, None, 3]


@pytest.mark.parametrize("name", ["add method", "update method"])
def test_a_replay_does_not_move_a_dataset_back(uri, name):
    table = older(uri)
    CALLS[name](table, job_id="once")
    table.delete("id = 1")
    result = CALLS[name](table, job_id="once")
    assert (result.replayed, result.version, table.version) == (True, 3, 4)
