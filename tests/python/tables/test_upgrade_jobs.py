"""Jobs that Pennon 0.1.0 left in tables. `data/release_0_1/jobs/make.py` shows each one's call."""

import os
import re
import shutil
import time
from contextlib import suppress

import lance
import pyarrow as pa
import pyarrow.compute as pc
import pytest

import pennon
from support.paths import DATA

WRITTEN = DATA / "release_0_1/jobs"
IDS = list(range(12))
ORIGINAL = {"id": IDS, "x": [10 * i for i in IDS]}
INCREMENTED = {"id": IDS, "x": [10 * i + 1 for i in IDS]}
MERGED = {"id": IDS, "x": [-i if i in (2, 7) else 10 * i for i in IDS]}
# The operation, the state, the rows that are done, and the table's rows.
JOBS = {
    "added": ("add_columns", "open", 10, ORIGINAL),
    "filtered": ("update_columns", "open", 8, ORIGINAL),
    "sql": ("add_columns", "open", 8, ORIGINAL),
    "blobs": ("add_columns", "open", 6, ORIGINAL),
    "killed_after_linking": ("update_columns", "open", 12, ORIGINAL),
    "killed_before_commit": ("update_columns", "open", 12, ORIGINAL),
    "killed_after_commit": ("update_columns", "committed", 12, INCREMENTED),
    "committed": ("update_columns", "committed", 12, INCREMENTED),
    "merged": ("merge_columns", "committed", 12, MERGED),
    "staged_by_key": ("staged", "open", 5, ORIGINAL),
    "staged_by_address": ("staged", "open", 5, ORIGINAL),
}


class Copy:
    """A copy of one of the tables, on disk or in a bucket."""

    def __init__(self, name, folder, bucket):
        self.name, self._folder, self._bucket, self.seen = name, folder, bucket, []
        shutil.copytree(WRITTEN / name, folder)
        for path in folder.rglob("*"):  # Git keeps no times. The job has waited for a month.
            os.utime(path, (time.time() - 30 * 86400,) * 2)
        self.place = {"uri": str(folder)}
        if bucket:
            for path in self._local_files():
                bucket.put(f"table.lance/{path}", (folder / path).read_bytes())
            shutil.rmtree(folder)
            self.place = {"uri": bucket.uri, "storage_options": bucket.storage_options}
        self.job = {**self.place, "job_id": "job"}

    def _local_files(self):
        files = filter(os.path.isfile, self._folder.rglob("*"))
        return [str(path.relative_to(self._folder)) for path in files]

    def lance(self, version=None):
        return lance.dataset(**self.place, version=version)

    def rows(self):
        return self.lance().to_table().to_pydict()

    def watched(self, compute):
        """A transform that notes the ids that it is given in `seen`."""

        def transform(batch):
            self.seen += batch["id"].to_pylist()
            return compute(batch)

        return transform

    def increment(self, **options):
        transform = self.watched(lambda batch: {"x": pc.add(batch["x"], 1)})
        return pennon.update_columns(
            transform=transform, columns=["x"], transform_version="1", **self.job, **options
        )

    def assert_committed_once(self):
        (job,) = pennon.list_jobs(**self.place)
        assert (job.state, job.version, job.bytes_held) == ("committed", 2, 0)
        assert self.lance().version == 2
        assert not [path for path in self._stray_files() if path.startswith("data/")]
        self.abort()

    def abort(self):
        """Nothing of the job is left after it, and the rows are the same."""
        before = self.rows()
        pennon.abort_job(**self.job)
        assert (pennon.list_jobs(**self.place), self._stray_files()) == ([], [])
        assert self.rows() == before

    def _stray_files(self):
        """All but versions, their transactions, their data files and the sidecars of those."""
        if self._bucket:
            files = [key.removeprefix("table.lance/") for key in self._bucket.objects()]
        else:
            files = self._local_files()
        versions = [self.lance(each["version"]) for each in self.lance().versions()]
        assert len([path for path in files if path.startswith("_transactions/")]) <= len(versions)
        named = [
            f"data/{file.path.removesuffix('.lance')}{ending}"
            for each in versions
            for fragment in each.get_fragments()
            for file in fragment.metadata.files
            for ending in (".lance", "/")
        ]
        return [x for x in files if not x.startswith(("_versions/", "_transactions/", *named))]


@pytest.fixture
def table(request, uri):
    name, _, store = request.param.partition(" in ")
    return Copy(name, uri, request.getfixturevalue("bucket") if store else None)


def on(*tables):
    return pytest.mark.parametrize("table", tables, indirect=True)


def test_every_table_is_tested():
    assert {path.name for path in WRITTEN.iterdir() if (path / "data").is_dir()} == set(JOBS)


@on(*JOBS, "blobs in MinIO", "staged_by_key in MinIO")
def test_it_is_listed_and_can_be_aborted(table):
    operation, state, rows_done, rows = JOBS[table.name]
    (job,) = pennon.list_jobs(**table.place)
    assert (job.job_id, job.operation, job.state) == ("job", operation, state)
    assert (job.rows_done, job.rows_total, job.version) == (rows_done, 12, 1 + (state != "open"))
    assert job.bytes_held > 0 or state == "committed"
    assert table.rows() == rows
    table.abort()


@on("added", "added in MinIO")
def test_the_old_default_hash_is_shown_and_resumes_with_the_inferred_types(table):
    def describe(batch):  # Other types than those that the job's first batch gave the columns.
        name = batch["id"].cast(pa.large_string())
        return {"half": pc.divide(batch["x"], 2), "name": name}

    job = {"transform": table.watched(describe), **table.job}
    with pytest.raises(pennon.InvalidInputError, match="transform_version") as refusal:
        pennon.add_columns(**job | {"transform": describe})
    recorded = re.search(r"transform_version: '(\w+)'", str(refusal.value))[1]
    result = pennon.add_columns(transform_version=recorded, **job)
    assert (table.seen, result.rows_updated) == ([10, 11], 12)
    assert table.rows() == ORIGINAL | {"half": [5 * i for i in IDS], "name": list(map(str, IDS))}
    assert table.lance().schema.types[2:] == [pa.float64(), pa.string()]
    table.assert_committed_once()


@on("filtered")
def test_a_filtered_update_tries_its_skipped_row_again_and_keeps_the_row_ids(table):
    result = table.increment(filter="id % 4 != 2", on_error="skip")
    assert (sorted(table.seen), result.rows_updated, result.rows_failed) == ([1, 8, 9, 11], 9, 0)
    assert table.rows()["x"] == [10 * i + (i not in (2, 6, 10)) for i in IDS]
    assert table.lance().to_table([], with_row_id=True)["_rowid"].to_pylist() == IDS
    table.assert_committed_once()


@on("filtered")
def test_another_call_is_refused_and_the_work_stays(table):
    with pytest.raises(pennon.InvalidInputError, match="filter"):
        table.increment(filter="id % 4 != 3", on_error="skip")
    table.increment(filter="id % 4 != 2", on_error="skip")
    assert sorted(table.seen) == [1, 8, 9, 11]


@on("sql")
def test_sql_computes_only_the_last_fragment(table):
    reports = []
    result = pennon.add_columns(transform={"y": "x * 2"}, progress=reports.append, **table.job)
    # Progress counts the rows of this run, and the result those of all runs.
    assert (reports[-1].rows_updated, result.rows_updated) == (4, 12)
    assert table.rows() == ORIGINAL | {"y": [20 * i for i in IDS]}
    table.assert_committed_once()


@on("blobs", "blobs in MinIO")
def test_blobs_keep_their_sidecars(table):
    images = [bytes([65 + i]) * [4, 40, 400][i % 3] for i in IDS]
    field = pennon.blob_field("image", inline_size_threshold=10, dedicated_size_threshold=100)
    pennon.add_columns(
        transform=table.watched(lambda batch: {"image": [images[i] for i in batch["id"].tolist()]}),
        output_schema=pa.schema([field]),
        transform_version="1",
        **table.job,
    )
    assert sorted(table.seen) == IDS[6:]
    assert [each["kind"] for each in table.rows()["image"]] == [0, 1, 2] * 4
    table.assert_committed_once()
    assert [blob.read() for blob in table.lance().take_blobs("image", indices=IDS)] == images


@on(
    "killed_after_linking",
    "killed_before_commit",
    "killed_after_commit",
    "killed_after_commit in MinIO",
    "committed",
)
def test_a_job_that_had_computed_everything_is_applied_once(table):
    for _ in range(2):
        result = table.increment()
        assert (result.version, result.rows_updated, table.seen) == (2, 12, [])
        assert table.rows() == INCREMENTED
    table.assert_committed_once()


@on("merged")
@pytest.mark.parametrize("values", [[-7, -2], [1, 1]])
def test_a_committed_merge_leaves_the_table_as_it_is(table, values):
    with suppress(pennon.InvalidInputError):  # Nothing records which source it had.
        source = {"id": [7, 2], "x": values}
        pennon.merge_columns(table.place["uri"], source, on="id", overwrite=True, job_id="job")
    assert (table.lance().version, table.rows()) == (2, MERGED)


@on("staged_by_key", "staged_by_address", "staged_by_key in MinIO")
@pytest.mark.parametrize("found_by", ["open", "create"])
def test_a_staged_job_commits_its_old_parts_with_a_new_one(table, found_by):
    key = "id" if table.name == "staged_by_key" else "_rowaddr"
    if found_by == "open":
        job = pennon.StagedJob.open(**table.job)
    else:
        job = pennon.StagedJob.create(schema=pa.schema({"rank": pa.int32()}), on=key, **table.job)
    assert (len(job.parts()), job.read_version) == (2, 1)
    job.write({key: [3], "rank": [103]})
    plan = job.plan_alignment(job.parts())
    assert plan.commit([task.run() for task in plan.tasks]).rows_updated == 6
    ranks = [100 + i if i in (0, 3, 4, 5, 9, 11) else None for i in IDS]
    assert table.rows() == ORIGINAL | {"rank": ranks}
    table.assert_committed_once()
