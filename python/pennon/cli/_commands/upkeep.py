"""`jobs`, `compact`, `cleanup` and `validate`."""

from dataclasses import asdict
from typing import Annotated

from typer import Option

import pennon
from pennon._display.text import counted, pruned_facts, size_text
from pennon.cli._options import Json, Table, Version
from pennon.cli._output import grid, show, show_json, show_summary
from pennon.cli._values import to_age
from pennon.errors import InvalidInputError

_UNBLOCKING = "bring the index up to date with pylance, and add --compact-indexed"


def jobs(
    table: Table,
    abort: Annotated[
        str | None, Option(metavar="JOB_ID", help="Give this job up, and delete its saved work.")
    ] = None,
    as_json: Json = False,
) -> None:
    """List the jobs that were given a --job-id, or abort one.

    To resume an open job, run its command again.

    Examples:
      pennon jobs events.lance
      pennon jobs events.lance --abort late-v1
    """
    if table.base_store_params:
        raise InvalidInputError("--base-store-params does not apply: jobs are kept in the table")
    if abort is not None:
        pennon.abort_job(table.uri, abort, **table.access)
        return show_json({"aborted": abort}) if as_json else show_summary(f"Aborted {abort}.")
    listed = pennon.list_jobs(table.uri, **table.access)
    if as_json:
        return show_json([asdict(job) for job in listed])
    if not listed:
        return show_summary("No jobs.")
    rows = (
        [
            job.job_id,
            job.operation,
            f"committed as version {job.version}" if job.state == "committed" else job.state,
            f"{job.rows_done:,} of {job.rows_total:,}",
            size_text(job.bytes_held),
            f"{job.updated.astimezone():%Y-%m-%d %H:%M:%S}",
        ]
        for job in listed
    )
    show(grid(["Job", "Operation", "State", "Rows", "Holds", "Updated"], rows, right=[3, 4]))


def compact(
    table: Table,
    target_rows_per_fragment: Annotated[
        int | None, Option(help="Neighbours with fewer live rows are joined; 1,048,576.")
    ] = None,
    materialize_deletions_threshold: Annotated[
        float | None, Option(help="The share of deleted rows to tolerate; 0.1.")
    ] = None,
    dead_bytes_threshold: Annotated[
        float | None, Option(help="The share of overwritten or dropped bytes to tolerate; 0.1.")
    ] = None,
    compact_indexed: Annotated[
        bool, Option("--compact-indexed", help="Also the fragments that an index would then lose.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Rewrite small and wasteful fragments.

    Their rows move to the end of the table. The old files stay until a cleanup. What is not given
    comes from the table's lance.compaction settings.

    Examples:
      pennon compact events.lance
      pennon compact events.lance --target-rows-per-fragment 100000
    """
    dataset = table.open()
    done = dataset.optimize.compact_files(
        target_rows_per_fragment=target_rows_per_fragment,
        materialize_deletions_threshold=materialize_deletions_threshold,
        dead_bytes_threshold=dead_bytes_threshold,
        compact_indexed=compact_indexed,
    )
    if as_json:
        return show_json({"version": dataset.version} | asdict(done))
    held = [
        (f"Held back by the index {index}", counted(count, "fragment"))
        for index, count in done.held_back_by.items()
    ]
    if held:
        held.append(("To compact them", _UNBLOCKING))
    if not done.fragments_removed:
        return show_summary("Nothing was compacted." if held else "Nothing to compact.", held)
    show_summary(
        f"Rewrote {counted(done.fragments_removed, 'fragment')} as {done.fragments_added:,}. "
        f"The table is at version {dataset.version}.",
        [*pruned_facts(done.indices_pruned), *held],
    )


def cleanup(
    table: Table,
    older_than: Annotated[
        str | None, Option(metavar="AGE", help="Only versions older than this, such as 12h or 7d.")
    ] = None,
    retain_versions: Annotated[int | None, Option(help="Keep this many of the newest.")] = None,
    delete_unverified: Annotated[
        bool,
        Option(
            "--delete-unverified",
            help="Also young files that no version names. Unsafe while another tool is writing.",
        ),
    ] = False,
    yes: Annotated[bool, Option("--yes", help="Delete. Without it, only show.")] = False,
    as_json: Json = False,
) -> None:
    """Delete old versions; without --yes, only show them.

    By default, versions older than two weeks go. What a tag, a branch or a job needs always stays.

    Examples:
      pennon cleanup events.lance
      pennon cleanup events.lance --older-than 7d --retain-versions 3 --yes
    """
    stats = table.open().cleanup_old_versions(
        to_age("--older-than", older_than),
        retain_versions,
        delete_unverified=delete_unverified,
        error_if_tagged_old_versions=False,
        dry_run=not yes,
    )
    if as_json:
        return show_json(asdict(stats) | {"dry_run": not yes})
    counts = {
        "Data files": stats.data_files_removed,
        "Deletion files": stats.deletion_files_removed,
        "Index files": stats.index_files_removed,
        "Transaction files": stats.transaction_files_removed,
        "Jobs that were abandoned or cannot resume": stats.jobs_removed,
    }
    facts = [(kind, f"{count:,}") for kind, count in counts.items() if count]
    held = [("Held back by the job", job_id) for job_id in stats.held_back_by]
    if not (facts or stats.old_versions or stats.bytes_removed):
        return show_summary("Nothing to delete.", held)
    extent = f"{counted(stats.old_versions, 'version')} and {size_text(stats.bytes_removed)}"
    show_summary(
        f"Deleted {extent}." if yes else f"Would delete {extent}. Add --yes to do it.", facts + held
    )


def validate(table: Table, version: Version = None, as_json: Json = False) -> None:
    """Check that a version's files are there and agree with it.

    No page is decoded.

    Examples:
      pennon validate events.lance
    """
    dataset = table.open(version)
    dataset.validate()
    rows, fragments = dataset.count_rows(), len(dataset.get_fragments())
    if as_json:
        return show_json({"version": dataset.version, "rows": rows, "fragments": fragments})
    extent = f"{counted(rows, 'row')} in {counted(fragments, 'fragment')}"
    show_summary(f"Version {dataset.version} is valid: {extent}.")
