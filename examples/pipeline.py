"""Cleans, embeds and labels real text, edits some rows through LanceDB, refreshes, and searches.

    pip install lancedb onnxruntime 'tokenizers>=1' huggingface_hub
    python examples/pipeline.py [MODEL]

The text is the documentation of Python's standard library. MODEL is a name on Hugging Face, or a
folder with the same files. The default is a download of 90 MB.
"""

import importlib
import inspect
import sys
import tempfile
from pathlib import Path

import lancedb
import numpy as np
import onnxruntime
import pyarrow as pa
from huggingface_hub import hf_hub_download
from tokenizers import Padding, Tokenizer

import pennon

MODULES = ["base64", "calendar", "gzip", "json", "math", "random", "shutil", "socket", "statistics"]
TOPICS = ["files and folders", "networks", "mathematics", "dates and times", "encoding text"]


class Embedder:
    def __init__(self, model: str) -> None:
        def fetched(name: str) -> str:
            return str(Path(model, name)) if Path(model).is_dir() else hf_hub_download(model, name)

        self.session = onnxruntime.InferenceSession(fetched("onnx/model.onnx"))
        self.tokenizer = Tokenizer.from_file(fetched("tokenizer.json")).compile()

    def embed(self, texts: list[str]) -> np.ndarray:
        """The mean over each text's tokens, at unit length."""
        encoded = self.tokenizer.encode_batch(texts, padding=Padding())
        ids = np.array([each.ids for each in encoded])
        mask = np.array([each.attention_mask for each in encoded])
        inputs = {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}
        sums = (self.session.run(None, inputs)[0] * mask[..., None].astype(np.float32)).sum(axis=1)
        vectors: np.ndarray = sums / np.linalg.norm(sums, axis=1, keepdims=True)
        return vectors

    def __call__(self, batch: pa.RecordBatch) -> np.ndarray:
        return self.embed(batch["clean"].to_pylist())


class Labeller:
    """Picks the topic whose own embedding is nearest."""

    def __init__(self, model: str, topics: list[str]) -> None:
        self.topics = np.array(topics)
        self.centres = Embedder(model).embed(topics)

    def __call__(self, batch: pa.RecordBatch) -> dict[str, np.ndarray]:
        vectors = batch["embedding"].flatten().to_numpy().reshape(len(batch), -1)
        similarity = vectors @ self.centres.T
        return {"topic": self.topics[similarity.argmax(axis=1)], "score": similarity.max(axis=1)}


def pipeline(model: str) -> list[pennon.Computed]:
    return [
        pennon.Computed("clean", r"lower(trim(regexp_replace(text, '\s+', ' ', 'g')))"),
        pennon.Computed(
            "embedding",
            Embedder,
            read_columns=["clean"],
            version="1",
            fn_constructor_kwargs={"model": model},
            batch_size=32,
        ),
        pennon.Computed(
            ["topic", "score"],
            Labeller,
            read_columns=["embedding"],
            version="1",
            fn_constructor_kwargs={"model": model, "topics": TOPICS},
        ),
    ]


def documentation() -> list[dict[str, str]]:
    return [
        {"name": f"{module}.{name}", "text": text}
        for module in MODULES
        for name, member in inspect.getmembers(importlib.import_module(module), inspect.isroutine)
        if not name.startswith("_") and (text := inspect.getdoc(member))
    ]


def main(folder: Path, model: str) -> None:
    table = lancedb.connect(folder).create_table("functions", documentation())
    uri, computed = folder / "functions.lance", pipeline(model)
    print(f"The first day:\n{pennon.refresh(uri, computed)}\n")

    table.checkout_latest()
    table.update("name = 'math.sqrt'", {"text": "Gives the number whose square is x."})
    table.update("name = 'math.exp'", values_sql={"text": "upper(text)"})  # It cleans to the same.
    table.update("name = 'gzip.open'", {"topic": "compression"})  # A correction, which stays.
    table.add([{"name": "garden.water", "text": "Gives the tomato plants their daily water."}])
    print(f"After some edits:\n{pennon.status(uri)}\n")
    print(f"The second day:\n{pennon.refresh(uri, computed)}\n")

    table.checkout_latest()
    embedder = Embedder(model)
    for question in ("looking after vegetables", "the middle value of some numbers"):
        search = table.search(embedder.embed([question])[0], vector_column_name="embedding")
        (nearest,) = search.limit(1).to_list()
        print(f"{question}: {nearest['name']}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), sys.argv[1] if sys.argv[1:] else "Xenova/all-MiniLM-L6-v2")
