"""The peer in `gpu.py`: pylance under a PyTorch `DataLoader`, streaming into `add_columns`."""

from collections import deque
from collections.abc import Callable, Iterator
from typing import Any

import lance
import pyarrow as pa
import torch

from gpu_model import BATCH, GPU, PIXELS, SCHEMA, decode, shared_model, to_batch


def by_scan(table: lance.LanceDataset, first: int) -> list[Any]:
    rows = table.to_table(["image"], offset=first, limit=BATCH, blob_handling="all_binary")
    return [blob.as_buffer() for blob in rows["image"]]


def by_read_blobs(table: lance.LanceDataset, first: int) -> list[Any]:
    return [data for _, data in table.read_blobs("image", indices=range(first, first + BATCH))]


READS = {"scan": by_scan, "read_blobs": by_read_blobs}


class _Batches:
    """Decoded batches by their first row. Each worker process opens the table for itself."""

    def __init__(self, uri: str) -> None:
        self._uri = uri
        self._table: lance.LanceDataset | None = None

    def __getitem__(self, key: tuple[str, int]) -> torch.Tensor:
        if self._table is None:
            self._table = lance.dataset(self._uri, version=1)
        read, first = key
        # Decoding straight into shared memory, as PyTorch's collating does, saves a copy.
        memory = torch.UntypedStorage._new_shared(torch.Size(PIXELS).numel())
        pixels = torch.empty(0, dtype=torch.uint8).set_(memory, 0, PIXELS)
        decode(READS[read](self._table, first), pixels)
        return pixels


class Peer:
    """Its worker processes are started and warm once it is made, so no run pays for that."""

    def __init__(self, uri: str, workers: int) -> None:
        self._uri = uri
        self._keys = [("scan", 0)] * (2 * workers)
        self._loader = torch.utils.data.DataLoader(
            _Batches(uri),
            batch_size=None,
            sampler=self._keys,
            num_workers=workers,
            pin_memory=GPU,
            persistent_workers=True,
            multiprocessing_context="spawn",  # pylance does not survive a fork.
        )
        deque(self._loader, maxlen=0)

    def run(self, read: str) -> None:
        table = lance.dataset(self._uri)
        self._keys[:] = [(read, first) for first in range(0, table.count_rows(), BATCH)]
        table.add_columns(pa.RecordBatchReader.from_batches(SCHEMA, self._embeddings()))

    def _embeddings(self) -> Iterator[pa.RecordBatch]:
        """Keeps batches queued on the GPU, so that it never waits for this loop or the writer."""
        queued: deque[Callable[[], Any]] = deque()
        for pixels in self._loader:
            queued.append(shared_model().start(pixels))
            if len(queued) > 8:
                yield to_batch(queued.popleft()())
        for wait in queued:
            yield to_batch(wait())
