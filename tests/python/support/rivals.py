"""What other writers do to a table of `tables.numbers`, and how it is checked afterwards."""

from datetime import timedelta

import lance
import pyarrow as pa

from support.tables import files_of, judged


def by_id(uri, column):
    rows = judged(uri, ["id", column])
    return dict(zip(rows["id"], rows[column], strict=True))


def append(uri, first=100, count=10):
    ids = range(first, first + count)
    lance.write_dataset(
        pa.table({"id": ids, "x": [10 * i for i in ids], "text": [""] * count}), uri, mode="append"
    )


def rewrite(uri, name, values):
    """pylance's rewrite of one column in place, for the rows with these ids."""
    source = pa.table({"id": list(values), name: list(values.values())})
    table = lance.dataset(uri)
    (fragment,) = [each for each in table.get_fragments() if each.count_rows(f"id = {min(values)}")]
    changed, fields = fragment.update_columns(source, left_on="id")
    update = lance.LanceOperation.Update(
        updated_fragments=[changed], fields_modified=fields, update_mode="rewrite_columns"
    )
    lance.LanceDataset.commit(uri, update, read_version=table.version)


def compact(uri, engine=lance, rows=1000):
    engine.dataset(uri).optimize.compact_files(target_rows_per_fragment=rows)


def clean_up(uri, engine=lance):
    engine.dataset(uri).cleanup_old_versions(timedelta(0), delete_unverified=True)


def assert_no_orphans(uri, records=()):
    """Of Pennon's own files, only the records of these jobs are left."""
    own = {path for path in files_of(uri) if path.startswith("_pennon")}
    kept = {f"_pennon/jobs/{name}{leaf}" for name in records for leaf in ("", "/job")}
    assert own == (kept and kept | {"_pennon", "_pennon/jobs"})
    versions = [lance.dataset(uri, each["version"]) for each in lance.dataset(uri).versions()]
    named = {
        file.path
        for each in versions
        for fragment in each.get_fragments()
        for file in fragment.metadata.files
    }
    assert {
        path.split("/")[0].removesuffix(".lance") + ".lance" for path in files_of(uri / "data")
    } == named
    assert not list(uri.rglob(".tmp*"))
    assert len(files_of(uri / "_transactions")) <= len(versions)
