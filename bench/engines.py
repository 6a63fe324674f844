"""The same operations through each engine. Only the one in use is imported."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import pyarrow as pa

BATCH_SIZE = 8192
BLOB_BATCH_SIZE = 256
THREADS = 2

Function = Callable[[pa.RecordBatch], pa.RecordBatch]


class Pennon:
    def __init__(self, storage_options: dict[str, str], sync: bool) -> None:
        import pennon

        self.api = pennon
        self.storage: dict[str, Any] = {"storage_options": storage_options or {"fsync": str(sync)}}

    def open(self, uri: str) -> Any:
        return self.api.dataset(uri, **self.storage)

    def write(self, table: pa.Table, uri: str) -> None:
        self.api.write_dataset(table, uri, **self.storage)

    def update(
        self,
        uri: str,
        function: Function,
        column: str,
        reads: str,
        filter: str | None,
        blobs: bool = False,
    ) -> None:
        self.api.update_columns(
            uri,
            transform=function,
            columns=[column],
            read_columns=[reads],
            filter=filter,
            batch_size=BLOB_BATCH_SIZE if blobs else BATCH_SIZE,
            concurrency=THREADS,
            progress=False,
            **self.storage,
        )

    def add(self, uri: str, transform: Function | dict[str, str], reads: list[str] | None) -> None:
        self.api.add_columns(
            uri,
            transform=transform,
            read_columns=reads,
            batch_size=BATCH_SIZE,
            concurrency=THREADS,
            progress=False,
            **self.storage,
        )

    def merge(self, uri: str, rows: pa.Table, on: str) -> None:
        self.api.merge_columns(uri, rows, on=on, progress=False, **self.storage)


class Pylance:
    """Jobs go lance-ray's way, which is pylance's fastest: by fragment, and then one commit."""

    def __init__(self, storage_options: dict[str, str]) -> None:
        import lance

        self.api = lance
        self.storage: dict[str, Any] = {"storage_options": storage_options or None}

    def open(self, uri: str) -> Any:
        return self.api.dataset(uri, **self.storage)

    def write(self, table: pa.Table, uri: str) -> None:
        self.api.write_dataset(table, uri)

    def update(
        self,
        uri: str,
        function: Function,
        column: str,
        reads: str,
        filter: str | None,
        blobs: bool = False,
    ) -> None:
        table = self.open(uri)
        schema = pa.schema([("_rowaddr", pa.uint64()), table.schema.field(column)])

        def rewrite(fragment: Any) -> Any:
            scan = fragment.scanner(
                columns=[reads],
                filter=filter,
                with_row_address=True,
                batch_size=BLOB_BATCH_SIZE if blobs else BATCH_SIZE,
                blob_handling="all_binary" if blobs else None,
            )
            batches = (batch for batch in scan.to_batches() if len(batch))
            if (first := next(batches, None)) is None:
                return None

            def values() -> Iterator[pa.RecordBatch]:
                for batch in (each for part in ([first], batches) for each in part):
                    yield pa.record_batch([batch["_rowaddr"], function(batch)[column]], schema)

            return fragment.update_columns(
                pa.RecordBatchReader.from_batches(schema, values()), left_on="_rowaddr"
            )

        with ThreadPoolExecutor(THREADS) as pool:
            done = [each for each in pool.map(rewrite, table.get_fragments()) if each]
        update = self.api.LanceOperation.Update(
            updated_fragments=[each[0] for each in done],
            fields_modified=done[0][1],
            update_mode="rewrite_columns",
        )
        self.api.LanceDataset.commit(uri, update, read_version=table.version, **self.storage)

    def add(self, uri: str, transform: Function | dict[str, str], reads: list[str] | None) -> None:
        table = self.open(uri)
        with ThreadPoolExecutor(THREADS) as pool:
            done = list(
                pool.map(
                    lambda fragment: fragment.merge_columns(transform, reads, BATCH_SIZE),
                    table.get_fragments(),
                )
            )
        merge = self.api.LanceOperation.Merge([each[0] for each in done], done[0][1])
        self.api.LanceDataset.commit(uri, merge, read_version=table.version, **self.storage)

    def merge(self, uri: str, rows: pa.Table, on: str) -> None:
        self.open(uri).merge(rows, on)


class Parquet:
    """pyarrow with its defaults, on a folder with as many files as the table has fragments."""

    def __init__(self) -> None:
        from pyarrow import dataset, parquet

        self.open = dataset.dataset
        self.write = parquet.write_table


Engine = Pennon | Pylance

# From the storage options, which are empty on disk.
ENGINES: dict[str, Callable[[dict[str, str]], Engine | Parquet]] = {
    "pennon": lambda options: Pennon(options, sync=False),
    "durable": lambda options: Pennon(options, sync=True),
    "pylance": Pylance,
    "parquet": lambda _: Parquet(),
}
