"""Reading a table's rows."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, TypedDict, Unpack

import pyarrow as pa

from pennon import _native
from pennon._arguments import (
    Filter,
    fill,
    refuse_unknown,
    to_choice,
    to_filter,
    to_names,
    to_sql_columns,
)

Columns = Iterable[str] | Mapping[str, str]


class ScanOptions(TypedDict, total=False):
    limit: int | None
    offset: int | None
    batch_size: int | None
    fragments: Iterable[Any] | None
    """What `get_fragments` gives, or their ids."""
    with_row_id: bool | None
    with_row_address: bool | None
    blob_handling: str | None


def scan_options(
    columns: Columns | None, filter: Filter | None = None, **options: Any
) -> _native.ScanOptions:
    refuse_unknown(options, ScanOptions)
    if (fragments := options.get("fragments")) is not None:
        options["fragments"] = [getattr(each, "fragment_id", each) for each in fragments]
    handling = options.get("blob_handling")
    options["blob_handling"] = to_choice("blob_handling", _native.BlobHandling, handling)
    wanted: object = None
    if isinstance(columns, Mapping):
        wanted = to_sql_columns(columns)
    elif columns is not None:
        wanted = to_names("columns", columns)
    return fill(_native.ScanOptions(), columns=wanted, filter=to_filter(filter), **options)


class Scanner:
    """A scan of one version, which can be read any number of times. See `Dataset.scanner`."""

    def __init__(
        self,
        dataset: _native.Dataset,
        columns: Columns | None,
        filter: Filter | None,
        **options: Unpack[ScanOptions],
    ) -> None:
        self._dataset = dataset
        self._options = scan_options(columns, filter, **options)
        self._schema = dataset.scan(self._options).schema

    @property
    def projected_schema(self) -> pa.Schema:
        return self._schema

    def to_batches(self) -> Iterator[pa.RecordBatch]:
        return self._dataset.scan(self._options)

    def to_reader(self) -> pa.RecordBatchReader:
        return pa.RecordBatchReader.from_batches(self._schema, self.to_batches())

    def to_table(self) -> pa.Table:
        return pa.Table.from_batches(self.to_batches(), self._schema)

    def to_pandas(self, **options: Any) -> Any:
        """`options` are those of `pyarrow.Table.to_pandas`."""
        return self.to_table().to_pandas(**options)

    def count_rows(self) -> int:
        return self._dataset.count_rows(self._options)

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        # The protocol lets a producer answer with its own schema.
        return self._dataset.stream(self._options)
