"""The same operations through each engine. Only the one in use is imported."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import accumulate, chain
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

BATCH_SIZE = 8192
# A batch of blobs has this many times fewer rows.
BLOB_BATCH_DIVISOR = 32
THREADS = 2
# pylance waits for each fragment's requests on the thread that works on it. More gain it nothing.
REMOTE_THREADS = 128

Function = Callable[[pa.RecordBatch], pa.RecordBatch]


@dataclass(frozen=True)
class Update:
    function: Function
    column: str
    reads: str
    filter: str | None = None
    sql: str | None = None
    """The same as `function`, where pylance's `update` can say it."""
    blobs: bool = False

    def batch_size(self, usual: int) -> int:
        return usual // BLOB_BATCH_DIVISOR if self.blobs else usual


class Pennon:
    """It has its default batch sizes, except for blobs."""

    batch_size = None

    def __init__(self, storage_options: dict[str, str], sync: bool) -> None:
        import pennon

        self.api = pennon
        self.storage: dict[str, Any] = {"storage_options": storage_options or {"fsync": str(sync)}}

    def open(self, uri: str) -> Any:
        return self.api.dataset(uri, **self.storage)

    def write(self, table: pa.Table, uri: str) -> None:
        self.api.write_dataset(table, uri, **self.storage)

    def update(self, uri: str, job: Update) -> None:
        self.api.update_columns(
            uri,
            transform=job.function,
            columns=[job.column],
            read_columns=[job.reads],
            filter=job.filter,
            write_mode="auto" if job.filter else "columns",
            batch_size=job.batch_size(BATCH_SIZE) if job.blobs else None,
            concurrency=THREADS,
            progress=False,
            **self.storage,
        )

    def add(self, uri: str, transform: Function | dict[str, str], reads: list[str] | None) -> None:
        self.api.add_columns(
            uri,
            transform=transform,
            read_columns=reads,
            concurrency=THREADS,
            job_id="bench" if "aws_endpoint" in self.storage["storage_options"] else None,
            progress=False,
            **self.storage,
        )

    def merge(self, uri: str, rows: pa.Table, on: str) -> None:
        self.api.merge_columns(uri, rows, on=on, progress=False, **self.storage)

    def compact(self, uri: str) -> None:
        self.open(uri).optimize.compact_files()


class Pylance:
    """`way` names one of the ways in which a pylance user can do a job. See `workloads.py`."""

    def __init__(
        self, storage_options: dict[str, str], way: str, batch_size: int = BATCH_SIZE
    ) -> None:
        import lance

        self.api = lance
        self.way = way
        self.batch_size = batch_size
        self.storage: dict[str, Any] = {"storage_options": storage_options or None}

    def open(self, uri: str) -> Any:
        return self.api.dataset(uri, **self.storage)

    def write(self, table: pa.Table, uri: str) -> None:
        if self.way == "write_dataset":
            self.api.write_dataset(table, uri)
            return
        size = -(-len(table) // THREADS)
        shares = [table.slice(first, size) for first in range(0, len(table), size)]
        with ThreadPoolExecutor(THREADS) as pool:
            made = pool.map(lambda rows: self.api.fragment.write_fragments(rows, uri), shares)
        overwrite = self.api.LanceOperation.Overwrite(table.schema, [*chain.from_iterable(made)])
        self.api.LanceDataset.commit(uri, overwrite)

    def update(self, uri: str, job: Update) -> None:
        table = self.open(uri)
        if self.way == "update":
            table.update({job.column: job.sql}, job.filter)
        elif self.way.startswith("upsert"):
            self._upsert(table, job)
        else:
            self._rewrite_fragments(table, job)

    def _upsert(self, table: Any, job: Update) -> None:
        whole = self.way == "upsert of rows"
        columns = None if whole else ["id", job.reads]
        rows = table.to_table(columns, filter=job.filter, batch_size=self.batch_size)
        values = pa.Table.from_batches(map(job.function, rows.to_batches()))[job.column]
        if whole:
            rows = rows.set_column(rows.column_names.index(job.column), job.column, values)
        else:
            rows = pa.table({"id": rows["id"], job.column: values})
        mode = "rewrite_columns" if self.way == "upsert in place" else "auto"
        table.merge_insert("id").when_matched_update_all().write_mode(mode).execute(rows)

    def _rewrite_fragments(self, table: Any, job: Update) -> None:
        schema = pa.schema([("_rowaddr", pa.uint64()), table.schema.field(job.column)])

        def rewrite(fragment: Any) -> Any:
            scan = fragment.scanner(
                columns=[job.reads],
                filter=job.filter,
                with_row_address=True,
                batch_size=job.batch_size(self.batch_size),
                blob_handling="all_binary" if job.blobs else None,
            )
            batches = (batch for batch in scan.to_batches() if len(batch))
            if (first := next(batches, None)) is None:
                return None
            values = pa.RecordBatchReader.from_batches(
                schema,
                (
                    pa.record_batch([batch["_rowaddr"], job.function(batch)[job.column]], schema)
                    for batch in chain([first], batches)
                ),
            )
            if self.way == "stream":
                return fragment.update_columns_from_stream(values)
            return fragment.update_columns(values, left_on="_rowaddr")

        done = [each for each in self._each_fragment(table, rewrite) if each]
        update = self.api.LanceOperation.Update(
            updated_fragments=[each[0] for each in done],
            fields_modified=done[0][1],
            update_mode="rewrite_columns",
        )
        self._commit(table, update)

    def add(self, uri: str, transform: Function | dict[str, str], reads: list[str] | None) -> None:
        table = self.open(uri)
        if self.way == "add_columns":
            table.add_columns(transform, reads, batch_size=self.batch_size)
        else:
            self._add_by_fragment(
                table, lambda f: f.merge_columns(transform, reads, self.batch_size)
            )

    def merge(self, uri: str, rows: pa.Table, on: str) -> None:
        table = self.open(uri)
        if self.way == "merge":
            table.merge(rows, on)
            return
        places = pc.index_in(table.to_table([on])[on], rows[on])
        values = rows.drop_columns([on])
        if self.way == "index_in":
            table.add_columns(values.take(places).to_reader(), batch_size=self.batch_size)
            return
        whole = values.combine_chunks().to_batches()[0]
        sizes = [fragment.count_rows() for fragment in table.get_fragments()]
        starts = [0, *accumulate(sizes)]

        def add(fragment: Any) -> Any:
            own = places.slice(starts[fragment.fragment_id], sizes[fragment.fragment_id])
            firsts = range(0, len(own), self.batch_size)
            batches = (whole.take(own.slice(i, self.batch_size).combine_chunks()) for i in firsts)
            reader = pa.RecordBatchReader.from_batches(values.schema, batches)
            return fragment.merge_columns(reader, batch_size=self.batch_size)

        self._add_by_fragment(table, add)

    def compact(self, uri: str) -> None:
        self.open(uri).optimize.compact_files(compaction_mode=self.way)

    def _each_fragment(self, table: Any, work: Callable[[Any], Any]) -> list[Any]:
        with ThreadPoolExecutor(
            REMOTE_THREADS if self.storage["storage_options"] else THREADS
        ) as pool:
            return list(pool.map(work, table.get_fragments()))

    def _add_by_fragment(self, table: Any, add: Callable[[Any], Any]) -> None:
        done = self._each_fragment(table, add)
        self._commit(table, self.api.LanceOperation.Merge([each[0] for each in done], done[0][1]))

    def _commit(self, table: Any, operation: Any) -> None:
        self.api.LanceDataset.commit(table, operation, read_version=table.version, **self.storage)


Engine = Pennon | Pylance


def engine_for(side: str, way: str, batch_size: int, storage_options: dict[str, str]) -> Engine:
    """The way and the batch size are pylance's. The storage options are empty on disk."""
    if side.startswith("pylance"):
        return Pylance(storage_options, way, batch_size)
    return Pennon(storage_options, side.endswith("synced"))
