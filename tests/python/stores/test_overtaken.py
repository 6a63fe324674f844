"""Other writers commit and clean up while one of Pennon's requests is on its way."""

import time
from datetime import timedelta

import lance
import pyarrow as pa
import pytest

import pennon
from support.commits import four_rows_behind_a_proxy, is_commit, theirs
from support.http_proxy import Proxy
from support.tables import noise, numbers

NEW = {"id": [4], "x": [40], "text": ["new"]}


def merge(uri, **more):
    source = {"id": range(4), "x": [1, 11, 21, 31]}
    return pennon.merge_columns(uri, source, on="id", overwrite=True, **more)


def update(uri, **more):
    return pennon.update_columns(uri, transform={"x": "x + 1"}, filter="id < 4", **more)


def job(uri, **more):
    return update(uri, job_id="j", **more)


# Each change, and the values of `x` that it leaves in the rows that no rival has added.
CHANGES = {
    "append": (
        lambda uri, **more: pennon.write_dataset(NEW, uri, mode="append", **more),
        [0, 10, 20, 30, 40],
    ),
    "delete": (lambda uri, **more: pennon.dataset(uri, **more).delete("id = 0"), [10, 20, 30]),
    "drop": (lambda uri, **more: pennon.dataset(uri, **more).drop_columns(["x"]), None),
    "update": (update, [1, 11, 21, 31]),
    "job": (job, [1, 11, 21, 31]),
    "merge": (merge, [1, 11, 21, 31]),
}
BEFORE = [0, 10, 20, 30]


@pytest.fixture
def proxy(bucket):
    with four_rows_behind_a_proxy(bucket) as proxy:
        yield proxy


def values(bucket):
    rows = theirs(bucket).to_table(filter="id < 100").sort_by("id")
    return rows["x"].to_pylist() if "x" in rows.column_names else None


def append_twice(bucket):
    for row in (100, 101):
        theirs(bucket).insert(pa.table({"id": [row]}))


def compact(bucket):
    theirs(bucket).optimize.compact_files()


def clean_up(bucket):
    theirs(bucket).cleanup_old_versions(timedelta(0), error_if_tagged_old_versions=False)


def once_before(proxy, matches, *actions):
    """Gives a list that holds the request once the actions have run."""
    struck = []

    def fault(request):
        if not struck and matches(request):
            struck.append(request)
            for action in actions:
                action()

    proxy.fault = fault
    return struck


def after_the_commit(proxy):
    return lambda request: not is_commit(request) and any(map(is_commit, proxy.requests))


def versions(bucket):
    return [each["version"] for each in theirs(bucket).versions()]


def remove_version_2(bucket):
    theirs(bucket).cleanup_old_versions(versions=[2])


def move_row_0(bucket):
    theirs(bucket).update({"text": "'moved'"}, "id = 0")
    theirs(bucket).update_config({"key": "value"})


def configure_and_move_row_0(bucket):
    theirs(bucket).update_config({"key": "value"})
    theirs(bucket).update({"text": "'moved'"}, "id = 0")


def clean_up_but_for_a_tag(bucket):
    theirs(bucket).tags.create("kept", 1)
    clean_up(bucket)


@pytest.mark.parametrize("cleanup", [clean_up, clean_up_but_for_a_tag, remove_version_2])
@pytest.mark.parametrize("rival", [append_twice, compact, move_row_0, configure_and_move_row_0])
@pytest.mark.parametrize("change", CHANGES)
def test_a_commit_behind_the_latest_version_is_no_success(bucket, proxy, change, rival, cleanup):
    once_before(proxy, is_commit, lambda: rival(bucket), lambda: cleanup(bucket))
    with pytest.raises(pennon.CommitUnknownError, match="cleanup"):
        CHANGES[change][0](bucket.uri, storage_options=proxy.storage_options)
    assert versions(bucket) == [1] * (cleanup is not clean_up) + [2, 3]
    assert values(bucket) == BEFORE


class StoppedClock(Proxy):
    """Every object seems to be of the same second, so only contents can tell which came first."""

    def forward(self, handler, request):
        status, body, headers = super().forward(handler, request)
        return status, body, headers | {"last-modified": "Thu, 01 Jan 2026 00:00:00 GMT"}


def configure(table):
    table.update_config({"key": "value"})


def move(where):
    return lambda table: table.update({"text": "'moved'"}, where)


def delete(where):
    return lambda table: table.delete(where)


# The rows of a table in fragments of four, those that Pennon deletes, and a rival's two commits.
# They take the same rows out of their places, or nearly so.
LOOKALIKES = {
    "more rows move": (8, "id = 0", [configure, move("id < 2")]),
    "a fragment moves": (8, "id < 4", [configure, move("id < 4")]),
    "move, delete": (8, "id = 0", [move("id < 3"), delete("id = 1")]),
    "delete, move": (8, "id = 0", [delete("id = 1"), move("id = 0")]),
    "move, add": (8, "id = 0", [move("id < 2"), lambda table: table.add_columns({"y": "x"})]),
    "move, append": (8, "id = 0", [move("id < 2"), lambda table: table.insert(pa.table(NEW))]),
    "all but the last": (280, "id % 4 = 0", [delete("id % 2 = 0 and id < 276"), configure]),
}


@pytest.mark.parametrize("case", LOOKALIKES)
def test_nor_is_a_delete_whose_rows_only_seem_to_be_gone(bucket, case):
    rows, where, rivals = LOOKALIKES[case]
    numbers(bucket.uri, rows, 4, storage_options=bucket.storage_options)
    commits = [lambda rival=rival: rival(theirs(bucket)) for rival in rivals]
    with StoppedClock(bucket) as proxy:
        once_before(proxy, is_commit, *commits, lambda: remove_version_2(bucket))
        with pytest.raises(pennon.CommitUnknownError, match="do not show in the next"):
            pennon.dataset(bucket.uri, storage_options=proxy.storage_options).delete(where)
    assert theirs(bucket).count_rows(where) > 0


def test_nor_is_a_new_table_behind_one_that_others_have_made(bucket):
    def create():
        numbers(bucket.uri, 4, 2, storage_options=bucket.storage_options)

    with Proxy(bucket) as proxy:
        actions = [create, lambda: append_twice(bucket), lambda: clean_up(bucket)]
        once_before(proxy, is_commit, *actions)
        with pytest.raises(pennon.CommitUnknownError, match="cleanup"):
            pennon.write_dataset(NEW, bucket.uri, storage_options=proxy.storage_options)
    assert values(bucket) == BEFORE


@pytest.mark.parametrize("altered", [{"name": "renamed"}, {"nullable": False}], ids=str)
def test_nor_is_the_drop_of_a_column_that_lives_on_altered(bucket, altered):
    numbers(bucket.uri, 4, 2, storage_options=bucket.storage_options)
    actions = [
        lambda: theirs(bucket).alter_columns({"path": "x", **altered}),
        lambda: configure(theirs(bucket)),
        lambda: remove_version_2(bucket),
    ]
    with StoppedClock(bucket) as proxy:
        once_before(proxy, is_commit, *actions)
        with pytest.raises(pennon.CommitUnknownError, match="do not show in the next"):
            CALLS["drop"](bucket.uri, storage_options=proxy.storage_options)
    assert altered.get("name", "x") in theirs(bucket).schema.names


@pytest.mark.parametrize("cleanup", [clean_up, remove_version_2])
@pytest.mark.parametrize("rival", ["restore", "overwrite"])
def test_nor_is_a_commit_behind_an_earlier_restore_or_overwrite(bucket, proxy, rival, cleanup):
    actions = [
        lambda: configure(theirs(bucket)),
        lambda: NEXT[rival](bucket),
        lambda: cleanup(bucket),
        lambda: time.sleep(1.1),  # The store's times have whole seconds.
    ]
    once_before(proxy, is_commit, *actions)
    with pytest.raises(pennon.CommitUnknownError, match="cleanup"):
        CALLS["append"](bucket.uri, storage_options=proxy.storage_options)


def test_a_commit_that_landed_and_is_sent_again_after_a_cleanup_is_no_conflict(bucket, proxy):
    def rewrite_and_clean_up():
        theirs(bucket).update({"text": "'moved'"})
        configure(theirs(bucket))
        clean_up(bucket)
        time.sleep(1.1)

    once_before(proxy, after_the_commit(proxy), rewrite_and_clean_up)
    overtake = proxy.fault
    proxy.fail_once(is_commit, "lose")
    lose = proxy.fault
    proxy.fault = lambda request: lose(request) or overtake(request)
    with pytest.raises(pennon.CommitUnknownError, match="cleanup"):
        update(bucket.uri, storage_options=proxy.storage_options)
    assert values(bucket) == CHANGES["update"][1]


def test_a_job_that_was_overtaken_resumes(bucket, proxy):
    once_before(proxy, is_commit, lambda: append_twice(bucket), lambda: clean_up(bucket))
    with pytest.raises(pennon.CommitUnknownError, match="cleanup"):
        job(bucket.uri, storage_options=proxy.storage_options)
    result = job(bucket.uri, storage_options=bucket.storage_options)
    assert (result.replayed, result.version, values(bucket)) == (False, 4, CHANGES["job"][1])


def test_a_job_whose_driver_was_cut_off_behind_the_latest_version_is_not_replayed(bucket, proxy):
    once_before(proxy, is_commit, lambda: append_twice(bucket), lambda: clean_up(bucket))
    overtake, cut_off = proxy.fault, after_the_commit(proxy)
    proxy.fault = lambda request: 403 if cut_off(request) else overtake(request)
    with pytest.raises(pennon.CommitUnknownError, match="could not be confirmed"):
        job(bucket.uri, storage_options=proxy.storage_options)
    assert versions(bucket) == [2, 3]
    result = job(bucket.uri, storage_options=bucket.storage_options)
    assert (result.replayed, result.version, values(bucket)) == (False, 4, CHANGES["job"][1])


@pytest.mark.parametrize("rival", [append_twice, compact])
@pytest.mark.parametrize("change", CHANGES)
def test_a_commit_that_others_build_on_at_once_is_a_success(bucket, proxy, change, rival):
    call, expected = CHANGES[change]
    struck = once_before(proxy, after_the_commit(proxy), lambda: rival(bucket))
    call(bucket.uri, storage_options=proxy.storage_options)
    assert struck
    assert versions(bucket) == [1, 2, 3, 4]
    assert values(bucket) == expected


def pennons_update(bucket):
    pennon.update_columns(bucket.uri, transform={"x": "7"}, storage_options=bucket.storage_options)


def with_a_null_column(uri, **more):
    pennon.dataset(uri, **more).add_columns(pa.field("new", pa.int32()))


def renamed(uri, **more):
    pennon.dataset(uri, **more).alter_columns({"path": "text", "name": "words"})


CALLS = {name: call for name, (call, _) in CHANGES.items()}
CALLS |= {"null column": with_a_null_column, "rename": renamed}
CALLS["whole fragment"] = lambda uri, **more: pennon.dataset(uri, **more).delete("id < 2")
NEXT = {
    "append": lambda bucket: theirs(bucket).insert(pa.table({"id": [100]})),
    "delete": lambda bucket: theirs(bucket).delete("id = 2"),
    "drop": lambda bucket: theirs(bucket).drop_columns(["x"]),
    "restore": lambda bucket: theirs(bucket).checkout_version(1).restore(),
    "overwrite": lambda bucket: theirs(bucket).insert(pa.table(NEW), mode="overwrite"),
    "Pennon's update": pennons_update,
}


@pytest.mark.parametrize("following", NEXT)
@pytest.mark.parametrize("change", [name for name in CALLS if name not in ("drop", "merge")])
def test_so_is_one_whose_files_the_next_version_lacks(bucket, change, following):
    numbers(bucket.uri, 5, 5 if change == "delete" else 2, storage_options=bucket.storage_options)
    theirs(bucket).tags.create("parent", 1)
    with Proxy(bucket) as proxy:
        struck = once_before(proxy, after_the_commit(proxy), lambda: NEXT[following](bucket))
        CALLS[change](bucket.uri, storage_options=proxy.storage_options)
    assert struck
    assert versions(bucket) == [1, 2, 3]


def test_a_version_in_doubt_stays(bucket, proxy):
    once_before(proxy, after_the_commit(proxy), lambda: theirs(bucket).delete("id = 4"))
    with pytest.raises(pennon.CommitUnknownError, match="replaced them at once"):
        CALLS["append"](bucket.uri, storage_options=proxy.storage_options)
    assert versions(bucket) == [1, 2, 3]
    assert theirs(bucket).checkout_version(2).to_table()["x"].to_pylist() == CHANGES["append"][1]


@pytest.mark.parametrize("change", ["append", "delete", "update", "job", "merge"])
def test_its_files_show_that_even_after_a_cleanup(bucket, proxy, change):
    call, expected = CHANGES[change]
    actions = [lambda: append_twice(bucket), lambda: clean_up(bucket)]
    struck = once_before(proxy, after_the_commit(proxy), *actions)
    call(bucket.uri, storage_options=proxy.storage_options)
    assert struck
    assert values(bucket) == expected


def test_opening_goes_on_if_the_listed_version_is_removed(bucket, proxy):
    def reads_a_manifest(request):
        return request.path.endswith(".manifest")

    once_before(proxy, reads_a_manifest, lambda: append_twice(bucket), lambda: clean_up(bucket))
    assert pennon.dataset(bucket.uri, storage_options=proxy.storage_options).version == 3


@pytest.mark.parametrize("memory_limit", [1 << 30, 1 << 20])
@pytest.mark.parametrize("reads", [0, 1, 2])
def test_a_merge_by_key_goes_on_if_the_files_that_it_reads_are_removed(bucket, memory_limit, reads):
    rows = 3000
    before = pa.table({"id": range(rows), "x": range(rows), "noise": noise(rows, 500)})
    access = {"storage_options": bucket.storage_options}
    lance.write_dataset(before, bucket.uri, max_rows_per_file=1000, **access)
    source = pa.table({"id": range(0, rows, 2), "noise": noise(rows // 2, 600)})
    with Proxy(bucket) as proxy:
        seen = []

        def is_due(request):
            if request.method != "GET" or "/data/" not in request.path or "_pennon" in request.path:
                return False
            seen.append(request)
            return len(seen) > 3 * reads

        struck = once_before(proxy, is_due, lambda: compact(bucket), lambda: clean_up(bucket))
        result = pennon.merge_columns(
            bucket.uri,
            source,
            on="id",
            overwrite=True,
            memory_limit=memory_limit,
            storage_options=proxy.storage_options,
        )
    assert struck
    expected = before["noise"].to_pylist()
    expected[::2] = source["noise"].to_pylist()
    assert result.rows_updated == len(source)
    assert theirs(bucket).to_table().sort_by("id")["noise"].to_pylist() == expected
    named = {file.path for each in theirs(bucket).get_fragments() for file in each.data_files()}
    assert {key.rsplit("/")[-1] for key in bucket.objects() if "/data/" in key} == named


def test_a_merge_that_is_aborted_while_it_spills_says_so(uri):
    numbers(uri, 3000, 1000)
    source = pa.table({"id": range(3000), "noise": noise(3000, 1000)})

    def batches():
        yield from source.to_batches(100)
        (running,) = pennon.list_jobs(uri)
        pennon.abort_job(uri, running.job_id)

    reader = pa.RecordBatchReader.from_batches(source.schema, batches())
    with pytest.raises(pennon.CommitConflictError, match="was aborted"):
        pennon.merge_columns(uri, reader, on="id", memory_limit=1 << 20)
    assert lance.dataset(uri).version == 1
