"""The ways to read rows that a whole version and one of its fragments share."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Unpack

import pyarrow as pa

from pennon._arguments import Filter, refuse_given
from pennon._dataset.scanner import Columns, Scanner, ScanOptions
from pennon.errors import InvalidInputError

_BLOB_HANDLING = {"bytes": "all_binary", "descriptions": None}


class Rows:
    """All that follows from `scanner`, which takes the same arguments."""

    def scanner(
        self,
        columns: Columns | None = None,
        filter: Filter | None = None,
        **options: Unpack[ScanOptions],
    ) -> Scanner:
        raise NotImplementedError

    def to_table(
        self,
        columns: Columns | None = None,
        filter: Filter | None = None,
        **options: Unpack[ScanOptions],
    ) -> pa.Table:
        return self.scanner(columns, filter, **options).to_table()

    def to_batches(
        self,
        columns: Columns | None = None,
        filter: Filter | None = None,
        **options: Unpack[ScanOptions],
    ) -> Iterator[pa.RecordBatch]:
        return self.scanner(columns, filter, **options).to_batches()

    def to_pandas(
        self,
        columns: Columns | None = None,
        filter: Filter | None = None,
        *,
        blob_mode: str = "descriptions",
        **options: Any,
    ) -> Any:
        """`blob_mode` may also be `bytes`. Options that are not a scan's go to pyarrow."""
        if blob_mode not in _BLOB_HANDLING:
            raise InvalidInputError("blob_mode must be 'descriptions' or 'bytes'")
        own = {name: options.pop(name) for name in ScanOptions.__annotations__ if name in options}
        own.setdefault("blob_handling", _BLOB_HANDLING[blob_mode])
        return self.scanner(columns, filter, **own).to_pandas(**options)

    def head(self, num_rows: int, **options: Any) -> pa.Table:
        return self.to_table(limit=num_rows, **options)


@dataclass(frozen=True)
class Fragment(Rows):
    """A run of a table's rows, and the files that hold their columns, as one version has them."""

    fragment_id: int
    physical_rows: int
    """Deleted rows included."""
    num_deletions: int
    files: tuple[str, ...]

    def _of(self, version: Rows) -> "Fragment":
        """Lets it be scanned. The version is no field, so that it plays no part in comparisons."""
        self.__dict__["_version"] = version
        return self

    def scanner(
        self,
        columns: Columns | None = None,
        filter: Filter | None = None,
        **options: Unpack[ScanOptions],
    ) -> Scanner:
        refuse_given("a fragment", fragments=options.get("fragments"))
        options["fragments"] = [self]
        version: Rows = self.__dict__["_version"]
        return version.scanner(columns, filter, **options)

    def count_rows(self, filter: Filter | None = None) -> int:
        if filter is None:
            return self.physical_rows - self.num_deletions
        return self.scanner([], filter).count_rows()
