"""`add-columns`, `update-columns` and `merge-columns`."""

import sys
from contextlib import ExitStack, redirect_stdout
from typing import Annotated, Any

import pyarrow as pa
from typer import Argument, Exit, Option

from pennon import JobResult
from pennon._arguments import local_path
from pennon._display.text import counted
from pennon._results import facts, headline
from pennon.cli._failures import ROWS_WERE_SKIPPED
from pennon.cli._inputs import Input, Target, is_table, open_source
from pennon.cli._job_options import Cluster, Computation, Job, engine_for
from pennon.cli._options import Blobs, Filter, Json, Table
from pennon.cli._output import show_json, show_summary, tell
from pennon.cli._rows import result_as_json, rows_as_json, show_rows
from pennon.cli._transforms import blamed
from pennon.cli._values import to_fields, to_names
from pennon.errors import InvalidInputError

_ROW_KEYS = ("_rowid", "_rowaddr", "_rowoffset")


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


def _merge_target(schema: pa.Schema, keys: list[str], source_keys: list[str]) -> Target:
    known = {field.name: field for field in schema}
    key_types = known | {name: pa.field(name, pa.uint64()) for name in _ROW_KEYS}
    for key, source_key in zip(keys, source_keys, strict=True):
        if key not in key_types:
            raise InvalidInputError(f"the table has no column {key!r}; it has {', '.join(known)}")
        known[source_key] = key_types[key]
    return Target(known, source_keys)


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
    keys = to_names(on) or []
    source_keys = to_names(right_on) or keys
    if len(keys) != len(source_keys):
        raise InvalidInputError("--right-on must name as many columns as --on")
    arguments = table.access | job.arguments() | cluster.arguments()
    arguments |= {"on": keys, "right_on": to_names(right_on), "overwrite": overwrite}
    local = local_path(sources[0])
    with redirect_stdout(sys.stderr), ExitStack() as stack:
        if len(sources) == 1 and (local is None or is_table(local)):
            reading.allow_only([], "a Lance table or a URI")
            data = sources[0]
            arguments |= blobs.arguments()
        else:
            target = _merge_target(table.open(job.read_version).schema, keys, source_keys)
            source = stack.enter_context(open_source(sources, reading, target))
            data = pa.RecordBatchReader.from_batches(source.schema, source.batches)
            arguments |= blobs.arguments(ingest=source.links_to_files)
        result = engine_for(cluster.ray).merge_columns(table.uri, data, **arguments)
    _show(result, as_json)
