"""What jobs report."""

from dataclasses import dataclass, fields

import pyarrow as pa

from pennon import _native
from pennon._display.markup import element, html_table
from pennon._display.text import counted, pruned_facts, size_text

_ERRORS = pa.schema([("_rowaddr", pa.uint64()), ("message", pa.string())])
_ERRORS_IN_REPR = 3
_ERRORS_IN_FACTS = 5


@dataclass(frozen=True)
class JobResult:
    """What a job did; or, after a dry run, the rows and fragments that it would write."""

    version: int
    """The version that the job made, or else the one that it last saw."""
    rows_updated: int
    rows_pending: int
    """Matching rows that have no new values, since other writers appended or kept changing them."""
    rows_unmatched: int
    """Rows of a merge's source that matched no live row."""
    rows_failed: int
    errors: pa.Table
    """The `_rowaddr` and the `message` of each row that `on_error="skip"` left as it was. Then
    its `_rowid` if that is stable, and its primary key, which find it again after a compaction."""
    fragments_written: int
    bytes_read: int
    bytes_written: int
    indices_pruned: dict[str, int]
    """How many fragments each index no longer covers, by the index's name."""
    seconds: dict[str, float]
    """By stage. The stages overlap, and `read`, `transform` and `write` add up over threads."""
    rows_kept: int = 0
    """Rows whose target another writer edited while the job ran. They keep that writer's value."""
    replayed: bool = False
    """Whether an earlier call with this `job_id` made the commit. The figures are that call's."""
    dry_run: bool = False
    """Whether the figures only say what a real run would do."""
    retries: int = 0
    """Calls that were made again after a passing failure."""
    rows_computed: int = 0
    """The rows that this run gave to the transform. Retries do not count."""
    rows_moved: int = 0
    """Those of `rows_updated` that moved to a new fragment; see `write_mode`."""

    def __repr__(self) -> str:
        """One line. It leaves out most of what is zero."""
        rare = (
            "rows_moved",
            "rows_kept",
            "rows_pending",
            "rows_unmatched",
            "rows_failed",
            "retries",
            "indices_pruned",
        )
        names = [
            *(name for name in ("dry_run", "replayed") if getattr(self, name)),
            *("version", "rows_updated", "fragments_written"),
            *(name for name in rare if getattr(self, name)),
        ]
        shown = [f"{name}={getattr(self, name)!r}" for name in names]
        # Arrow's own text for a table has several lines, and shows the messages raw.
        if first := [repr(row) for row in self.errors.slice(0, _ERRORS_IN_REPR).to_pylist()]:
            more = ["..."] if len(self.errors) > _ERRORS_IN_REPR else []
            shown.append(f"errors=<{', '.join(first + more)}>")
        return f"JobResult({', '.join(shown)})"

    def _repr_html_(self) -> str:
        title = element("p", element("strong", headline(self)))
        return element("div", title, html_table([], facts(self))).markup


def to_result(native: _native.JobResult) -> JobResult:
    failures = native.errors
    errors = pa.table([[each[i] for each in failures] for i in range(2)], schema=_ERRORS)
    keys: pa.RecordBatch | None = native.error_keys
    if keys is not None:
        for field, column in zip(keys.schema, keys.columns, strict=True):
            name = f"{field.name} (key)" if field.name in _ERRORS.names else field.name
            errors = errors.append_column(name, column)
    own = {"rows_failed": len(failures), "errors": errors}
    rest = {f.name: getattr(native, f.name) for f in fields(JobResult) if f.name not in own}
    return JobResult(**own, **rest)


def result_without_rows(version: int, seconds: float) -> JobResult:
    """For a commit that changed only the schema."""
    return JobResult(
        version=version,
        rows_updated=0,
        rows_pending=0,
        rows_unmatched=0,
        rows_failed=0,
        errors=_ERRORS.empty_table(),
        fragments_written=0,
        bytes_read=0,
        bytes_written=0,
        indices_pruned={},
        seconds={"total": seconds},
    )


def headline(result: JobResult) -> str:
    """What happened, for a terminal or a notebook."""
    rows = counted(result.rows_updated, "row")
    extent = f"{rows} in {counted(result.fragments_written, 'fragment')}"
    if result.replayed:
        return (
            f"Already done: an earlier run of this job wrote {extent}, "
            f"as version {result.version}. Nothing was changed now."
        )
    if result.dry_run:
        return f"Would write {extent}. This was a dry run, and nothing was changed."
    return f"Wrote {extent}. The table is at version {result.version}."


def facts(result: JobResult) -> list[tuple[str, str]]:
    """What follows the headline: labelled figures, and the first rows that failed."""
    rare = {
        "Moved to a new fragment": result.rows_moved,
        "Edited meanwhile, and left with that edit": result.rows_kept,
        "Appended or moved meanwhile, and left alone": result.rows_pending,
        "In the source, with no match": result.rows_unmatched,
        "Failed, and left alone": result.rows_failed,
    }
    listed = [(label, counted(rows, "row")) for label, rows in rare.items() if rows]
    if result.retries:
        listed.append(("Made again", counted(result.retries, "call")))
    listed += pruned_facts(result.indices_pruned)
    if not (result.dry_run or result.replayed):
        listed += [
            ("Read", size_text(result.bytes_read)),
            ("Written", size_text(result.bytes_written)),
            ("Time", f"{result.seconds['total']:.2f} s"),
        ]
    return listed + failure_facts(result)


def failure_facts(result: JobResult) -> list[tuple[str, str]]:
    failures = result.errors.slice(0, _ERRORS_IN_FACTS).to_pylist()
    return [(_row_label(each), each["message"]) for each in failures]


def _row_label(error: dict[str, object]) -> str:
    keys = [f"{name} = {value!r:.60}" for name, value in error.items() if name not in _ERRORS.names]
    return f"Row with {', '.join(keys)}" if keys else f"Row address {error['_rowaddr']}"
