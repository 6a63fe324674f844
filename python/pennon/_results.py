"""What jobs report."""

from dataclasses import dataclass, fields

import pyarrow as pa

from pennon import _native
from pennon._display import result_html

_ERRORS = pa.schema([("_rowaddr", pa.uint64()), ("message", pa.string())])
_ERRORS_SHOWN = 3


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
        return result_html(self)


def to_result(native: _native.JobResult) -> JobResult:
    failures = native.errors
    errors = pa.table([[each[i] for each in failures] for i in range(2)], schema=_ERRORS)
    own = {"rows_failed": len(failures), "errors": errors}
    rest = {f.name: getattr(native, f.name) for f in fields(JobResult) if f.name not in own}
    return JobResult(**own, **rest)
