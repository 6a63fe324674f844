"""What both engines run in `gpu.py`: decoding JPEGs on the CPU, and ResNet-50 on the GPU."""

import functools
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import cv2
import numpy as np
import pyarrow as pa
import timm
import torch

GPU = torch.cuda.is_available()
# Without a GPU the script only shows that it works, so it does little.
BATCH = 256 if GPU else 2
SHORT_SIDE, SIDE = 256, 224
PIXELS = (BATCH, SIDE, SIDE, 3)
SCHEMA = pa.schema({"embedding": pa.list_(pa.float16(), 2048)})

cv2.setNumThreads(0)


def decode(jpegs: Sequence[Any], pixels: torch.Tensor) -> None:
    """Scales each image to a short side of 256, and puts its middle into `pixels`."""
    for jpeg, target in zip(jpegs, pixels.numpy(), strict=True):
        image = cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR)
        if (scale := SHORT_SIDE / min(image.shape[:2])) != 1:
            image = cv2.resize(image, None, fx=scale, fy=scale)
        top, left = ((length - SIDE) // 2 for length in image.shape[:2])
        target[:] = image[top : top + SIDE, left : left + SIDE]


class Model:
    """ResNet-50 with seeded random weights, in half precision, as one CUDA graph. Thread-safe."""

    def __init__(self) -> None:
        torch.manual_seed(0)
        torch.backends.cudnn.benchmark = True
        device, self._dtype = ("cuda", torch.float16) if GPU else ("cpu", torch.float32)
        # By default timm zeroes each block's last scale, and a GPU multiplies zeros faster.
        network = timm.create_model("resnet50", num_classes=0, zero_init_last=False).eval()
        self._network = network.to(device, self._dtype, memory_format=torch.channels_last)
        self._input = torch.zeros(PIXELS, dtype=torch.uint8, device=device)
        self._lock = threading.Lock()
        if not GPU:
            return
        self._copies, self._graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
        self._forward(self._input)
        with torch.cuda.graph(self._graph):
            self._output = self._forward(self._input)

    def _forward(self, pixels: torch.Tensor) -> torch.Tensor:
        with torch.no_grad():
            return self._network(pixels.permute(0, 3, 1, 2).to(self._dtype) / 255 - 0.5).half()

    def start(self, pixels: torch.Tensor) -> Callable[[], Any]:
        """Queues a batch, and returns a function that waits for its embeddings."""
        if not GPU:
            return lambda: self._forward(pixels).numpy()
        result = torch.empty(self._output.shape, dtype=torch.float16, pin_memory=True)
        done = torch.cuda.Event(blocking=True)
        with self._lock:
            # The upload overlaps the network's work on earlier batches.
            with torch.cuda.stream(self._copies):
                uploaded = pixels.cuda(non_blocking=True)
            torch.cuda.current_stream().wait_stream(self._copies)
            uploaded.record_stream(torch.cuda.current_stream())
            self._input.copy_(uploaded)
            self._graph.replay()
            result.copy_(self._output, non_blocking=True)
            done.record()

        def wait() -> Any:
            done.synchronize()
            return result.numpy()

        return wait


@functools.cache
def shared_model() -> Model:
    return Model()


def to_batch(embeddings: Any) -> pa.RecordBatch:
    vectors = pa.FixedSizeListArray.from_arrays(embeddings.ravel(), type=SCHEMA.types[0])
    return pa.record_batch([vectors], SCHEMA)


class Embedder:
    """Pennon's transform. A job's workers are threads, so they share the process's one model."""

    def __init__(self) -> None:
        self._model = shared_model()

    def __call__(self, batch: pa.RecordBatch) -> pa.RecordBatch:
        pixels = torch.empty(PIXELS, dtype=torch.uint8, pin_memory=GPU)
        decode([blob.as_buffer() for blob in batch["image"]], pixels[: len(batch)])
        return to_batch(self._model.start(pixels)()[: len(batch)])


class ThreadedEmbedder:
    """The same for Ray, where a worker makes one call at a time, and so needs its own threads."""

    def __init__(self, threads: int) -> None:
        self._embed = Embedder()
        self._pool = ThreadPoolExecutor(threads)

    def __call__(self, batch: pa.RecordBatch) -> pa.Table:
        parts = [batch.slice(first, BATCH) for first in range(0, len(batch), BATCH)]
        return pa.Table.from_batches(self._pool.map(self._embed, parts))
