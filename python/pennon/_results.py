"""What jobs report."""

from dataclasses import dataclass, fields

import pyarrow as pa

from pennon import _native
from pennon._display.markup import element, html_table
from pennon._display.text import counted, pruned_facts, size_text

_ERRORS = pa.schema([("_rowaddr", pa.uint64()), ("message", pa.string())])
_ERRORS_SHOWN = 3
_ERRORS_IN_HTML = 5


@dataclass(frozen=True)
class JobResult:
    """What a job did; or, after a dry run, the rows and fragments that it would write."""

    version: int
    """The version that the job made, or else the one that it last saw."""
    rows_updated: int
    rows_pending: int
    """Matching rows that were appended while the job ran, and have no new values."""
    rows_unmatched: int
    """Rows of a merge's source that matched no live row."""
    rows_failed: int
    errors: pa.Table
    """The `_rowaddr` and the `message` of each row that `on_error="skip"` left as it was."""
    fragments_written: int
    bytes_read: int
    bytes_written: int
    indices_pruned: dict[str, int]
    """How many fragments each index no longer covers, by the index's name."""
    seconds: dict[str, float]
    """By stage. The stages overlap, and `read`, `transform` and `write` add up over threads."""

    def __repr__(self) -> str:
        shown = {field.name: repr(getattr(self, field.name)) for field in fields(self)}
        # Arrow's own text for a table shows the messages raw.
        first = [repr(row) for row in self.errors.slice(0, _ERRORS_SHOWN).to_pylist()]
        more = ["..."] if len(self.errors) > _ERRORS_SHOWN else []
        shown["errors"] = f"<{', '.join(first + more) or 'none'}>"
        return f"JobResult({', '.join(f'{name}={text}' for name, text in shown.items())})"

    def _repr_html_(self) -> str:
        return _html(self)


def to_result(native: _native.JobResult) -> JobResult:
    failures = native.errors
    errors = pa.table([[each[i] for each in failures] for i in range(2)], schema=_ERRORS)
    own = {"rows_failed": len(failures), "errors": errors}
    rest = {f.name: getattr(native, f.name) for f in fields(JobResult) if f.name not in own}
    return JobResult(**own, **rest)


def result_facts(result: JobResult) -> list[tuple[str, str]]:
    """A job's figures with their labels, less those that are nearly always zero and are so now."""
    rare = {
        "Appended meanwhile, and left alone": result.rows_pending,
        "In the source, with no match": result.rows_unmatched,
        "Failed, and left alone": result.rows_failed,
    }
    return [
        *((label, counted(rows, "row")) for label, rows in rare.items() if rows),
        *pruned_facts(result.indices_pruned),
        ("Read", size_text(result.bytes_read)),
        ("Written", size_text(result.bytes_written)),
        ("Time", f"{result.seconds['total']:.2f} s"),
    ]


def _html(result: JobResult) -> str:
    """The job's figures, and the first rows that failed."""
    facts = [
        ("Version", str(result.version)),
        ("Rows updated", f"{result.rows_updated:,}"),
        ("Fragments written", f"{result.fragments_written:,}"),
        *result_facts(result),
    ]
    tables = [html_table([], facts)]
    if failures := result.errors.slice(0, _ERRORS_IN_HTML).to_pylist():
        rows = ([str(failure["_rowaddr"]), failure["message"]] for failure in failures)
        tables.append(html_table(["Row address", "Error"], rows))
    return element("div", *tables).markup
