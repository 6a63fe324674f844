"""Ingests a folder of images, embeds them and labels them; then does the last two again for some.

    pip install pillow torch transformers
    python examples/image_pipeline.py FOLDER cat.jpg dog.jpg

The names after the folder are examples in it. Each image gets the name of the one that it is most
like as its label.
"""

import argparse
import io
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from PIL import Image, ImageOps

import pennon

MODEL = "facebook/dinov2-small"
SUFFIXES = {".jpeg", ".jpg", ".png", ".webp"}


class Embedder:
    """A job constructs it once for each worker, so that is how often the model is loaded."""

    def __init__(self, model: str, mirror: bool = False) -> None:
        self.mirror = mirror
        self.load(model)

    def load(self, model: str) -> None:
        from transformers import AutoImageProcessor, AutoModel

        self.processor = AutoImageProcessor.from_pretrained(model)
        self.model = AutoModel.from_pretrained(model).eval().requires_grad_(False)

    def to_pixels(self, images: list[Image.Image]) -> Any:
        return self.processor(images=images, return_tensors="pt")["pixel_values"]

    def embed(self, pixels: Any) -> Any:
        return self.model(pixel_values=pixels).pooler_output.flatten(1).numpy()

    def prepare(self, batch: pa.RecordBatch) -> list[Any]:
        """Runs ahead on the other cores, while the model works on an earlier batch."""
        images = [Image.open(io.BytesIO(each.as_py())).convert("RGB") for each in batch["image"]]
        views = [images, [ImageOps.mirror(image) for image in images]] if self.mirror else [images]
        return [self.to_pixels(view) for view in views]

    def __call__(self, views: list[Any]) -> dict[str, Any]:
        vectors = sum(self.embed(pixels) for pixels in views)
        return {"embedding": vectors / np.linalg.norm(vectors, axis=1, keepdims=True)}


class Labeller:
    def __init__(self, examples: pa.RecordBatch) -> None:
        self.examples = examples

    def __call__(self, batch: pa.RecordBatch) -> dict[str, Any]:
        likeness = matrix(batch) @ matrix(self.examples).T
        return {"label": self.examples["name"].take(likeness.argmax(axis=1))}


def matrix(batch: pa.RecordBatch) -> Any:
    return batch["embedding"].flatten().to_numpy().reshape(len(batch), -1)


def ingest(uri: Path, paths: list[Path]) -> None:
    """Pennon reads the files itself, so they never pass through Python."""
    rows = {
        "id": range(len(paths)),
        "name": [path.name for path in paths],
        "image": pennon.blob_array(paths),
    }
    pennon.write_dataset(rows, uri, external_blob_mode="ingest")


def files_of(uri: Path) -> dict[Path, tuple[int, int]]:
    """The size and the time of each data file and sidecar."""
    statuses = {path: path.stat() for path in (uri / "data").rglob("*.*")}
    return {path: (status.st_size, status.st_mtime_ns) for path, status in statuses.items()}


def report(stage: str, job: pennon.JobResult) -> None:
    print(
        f"{stage:<12}{job.rows_updated:>7,} rows{job.bytes_read:>14,} bytes read"
        f"{job.bytes_written:>12,} written{job.seconds['total']:>8.2f} s"
    )


def main(
    uri: Path,
    folder: Path,
    examples: list[str],
    again: str = "id % 4 = 0",
    model: str = MODEL,
    embedder: type[Embedder] = Embedder,
) -> None:
    paths = sorted(path for path in folder.iterdir() if path.suffix.lower() in SUFFIXES)
    names = [path.name for path in paths]
    if missing := [name for name in examples if name not in names]:
        raise SystemExit(f"{folder} has no image named {missing[0]}")

    ingest(uri, paths)
    ingested = files_of(uri)
    print(
        f"Ingested {len(paths):,} images, {sum(size for size, _ in ingested.values()):,} bytes.\n"
    )

    embed: dict[str, Any] = {"transform": embedder, "read_columns": ["image"], "batch_size": 16}
    report("embed", pennon.add_columns(uri, fn_constructor_kwargs={"model": model}, **embed))

    known = pennon.dataset(uri).take(map(names.index, examples), ["name", "embedding"])
    label: dict[str, Any] = {
        "transform": Labeller(known.combine_chunks().to_batches()[0]),
        "read_columns": ["embedding"],
    }
    report("label", pennon.add_columns(uri, **label))

    # A better embedding, which also looks at the mirror image, for some rows only.
    embed["fn_constructor_kwargs"] = {"model": model, "mirror": True}
    report("embed again", pennon.update_columns(uri, columns=["embedding"], filter=again, **embed))
    report("label again", pennon.update_columns(uri, columns=["label"], filter=again, **label))

    now = files_of(uri)
    changed = sum(now.get(path) != state for path, state in ingested.items())
    added = {path: size for path, (size, _) in now.items() if path not in ingested}
    sidecars = sum(path.suffix == ".blob" for path in added)
    print(f"\nOf the {len(ingested)} files that hold the images, {changed} changed.")
    print(f"The later stages added {sidecars} sidecars and {sum(added.values()):,} bytes in all.\n")

    labelled = pennon.dataset(uri).head(40, columns=["name", "label"]).to_pylist()
    for example in examples:
        print(f"Like {example}:", *(row["name"] for row in labelled if row["label"] == example))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Embeds and labels a folder of images.")
    parser.add_argument("folder", type=Path)
    parser.add_argument("examples", nargs="+", help="names of images in the folder")
    parser.add_argument("--again", default="id % 4 = 0", help="the rows to compute again, in SQL")
    parser.add_argument("--model", default=MODEL, help="a name on Hugging Face, or a folder")
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch) / "images.lance", **vars(parser.parse_args()))
