"""`add-columns`, `update-columns` and `merge-columns`."""

import sys
from contextlib import ExitStack, redirect_stdout
from pathlib import Path
from typing import Annotated, Any

import pyarrow as pa
from typer import Argument, Exit, Option

from pennon import JobResult
from pennon._arguments import local_path
from pennon._display.text import counted
from pennon._results import facts, headline
from pennon.cli._failures import ROWS_WERE_SKIPPED
from pennon.cli._job_options import Cluster, Computation, Job, engine_for
from pennon.cli._options import Blobs, Filter, Json, Table
from pennon.cli._output import show_json, show_summary, tell
from pennon.cli._rows import result_as_json, rows_as_json, show_rows
from pennon.cli._source_options import Input
from pennon.cli._transforms import blamed
from pennon.cli._values import to_fields, to_names
from pennon.errors import InvalidInputError


def _show(result: JobResult, as_json: bool) -> None:
    if as_json:
        return show_json(result_as_json(result))
    show_summary(headline(result), facts(result))


def _show_preview(rows: pa.Table, as_json: bool) -> None:
    """The new values come last, so columns without room go on below."""
    if as_json:
        return show_json(rows_as_json(rows))
    while rows.num_columns:
        rows = rows.select(show_rows(rows, rows.schema))


def _compute(
    operation: str,
    table: Table,
    how: Computation,
    job: Job,
    cluster: Cluster,
    as_json: bool,
    **more: Any,
) -> None:
    arguments = table.access | job.arguments() | cluster.arguments() | more
    if how.preview is not None:
        operation, arguments["n"] = "preview", how.preview
    if how.check and how.on_error != "skip":
        raise InvalidInputError("--check is for a job with --on-error skip")
    # What a transform prints is not the result.
    with redirect_stdout(sys.stderr), ExitStack() as stack:
        if how.transform:
            stack.enter_context(blamed(how.traceback))
        arguments |= how.arguments()
        if more.get("columns", ()) is None and how.transform:
            _require_schema(arguments["transform"])
        result = getattr(engine_for(cluster.ray), operation)(table.uri, **arguments)
    if how.preview is not None:
        _show_preview(result, as_json)
        failed = len(result["_error"].drop_null()) if how.on_error == "skip" else 0
    else:
        _show(result, as_json)
        failed = result.rows_failed
    if failed:
        tell("warning", f"skipped {counted(failed, 'row')} on which the transform failed")
    if failed and how.check:
        raise Exit(ROWS_WERE_SKIPPED)


def _require_schema(transform: object) -> None:
    if getattr(transform, "output_schema", None) is None:
        raise InvalidInputError("--columns must name the columns that the transform computes")


def add_columns(
    table: Table,
    how: Computation,
    job: Job,
    cluster: Cluster,
    blobs: Blobs,
    filter: Filter = None,
    types: Annotated[
        list[str] | None,
        Option(
            "--type",
            metavar="NAME=TYPE",
            help="The type of each new column. By default, that of its first values.",
        ),
    ] = None,
    as_json: Json = False,
) -> None:
    """Add columns that SQL or Python computes.

    Rows that do not meet --filter get null. The job makes one commit or none.

    Examples:
      pennon add-columns events.lance --set "hours = arr_delay / 60.0"
      pennon add-columns images.lance --transform embed.py:Embedder --read content --job-id v2
      pennon add-columns images.lance --transform embed.py:Embedder --ray --num-gpus 1
    """
    schema = pa.schema(to_fields(types)) if types else None
    more = {"filter": filter, "output_schema": schema} | blobs.arguments()
    _compute("add_columns", table, how, job, cluster, as_json, **more)


def update_columns(
    table: Table,
    how: Computation,
    job: Job,
    cluster: Cluster,
    blobs: Blobs,
    filter: Filter = None,
    columns: Annotated[
        list[str] | None,
        Option("--columns", "-c", metavar="NAMES", help="The columns that --transform computes."),
    ] = None,
    as_json: Json = False,
) -> None:
    """Recompute columns with SQL or Python.

    Rows that do not meet --filter keep their values. The job makes one commit or none.

    Examples:
      pennon update-columns events.lance --set "late = arr_delay > 15" --filter "month = 7"
      pennon update-columns events.lance --transform rules.py:is_late --columns late --dry-run
    """
    more = {"filter": filter, "columns": to_names(columns)} | blobs.arguments()
    _compute("update_columns", table, how, job, cluster, as_json, **more)


def merge_columns(
    table: Table,
    sources: Annotated[
        list[str],
        Argument(metavar="SOURCE", help="What `pennon import` takes, or a Lance table."),
    ],
    on: Annotated[
        list[str],
        Option(metavar="NAMES", help="The key columns; or _rowid, _rowaddr or _rowoffset."),
    ],
    job: Job,
    cluster: Cluster,
    blobs: Blobs,
    reading: Input,
    right_on: Annotated[
        list[str] | None, Option(metavar="NAMES", help="The source's names for the key.")
    ] = None,
    overwrite: Annotated[
        bool, Option("--overwrite", help="Write into columns that the table has.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Join columns from a file or a table, by a key.

    The source's other columns are added, or with --overwrite replace the values of the matching
    rows. The job makes one commit or none.

    Examples:
      pennon merge-columns events.lance labels.csv --on id
      pennon merge-columns events.lance fixes.parquet --on id --right-on event --overwrite
    """
    arguments = table.access | job.arguments() | cluster.arguments() | blobs.arguments()
    arguments |= {"on": to_names(on), "right_on": to_names(right_on), "overwrite": overwrite}
    local = local_path(sources[0])
    may_be_table = len(sources) == 1 and (local is None or Path(local, "_versions").is_dir())
    source = sources[0] if may_be_table and reading == Input() else reading.files(sources)
    with redirect_stdout(sys.stderr):
        result = engine_for(cluster.ray).merge_columns(table.uri, source, **arguments)
    _show(result, as_json)
