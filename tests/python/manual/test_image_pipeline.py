"""The example, on scikit-image's sample images and with a model that needs no download."""

import runpy
from importlib.metadata import distribution
from pathlib import Path

import lance
import numpy as np
from PIL import Image

from support.blobs import images
from support.paths import ROOT
from support.tables import fragment_files, judged

EXAMPLE = runpy.run_path(ROOT / "examples" / "image_pipeline.py")
FOLDER = Path(distribution("scikit-image").locate_file("skimage/data"))


def thumbnail(image):
    return np.asarray(image.resize((4, 4)), np.float32).ravel() - 127.5


def test_later_stages_rewrite_no_image(uri, capsys):
    loaded = []

    class Thumbnails(EXAMPLE["Embedder"]):
        def load(self, model):
            loaded.append(model)

        def to_pixels(self, images):
            return np.stack([thumbnail(image) for image in images])

        def embed(self, pixels):
            return pixels

    examples = ["brick.png", "motorcycle_left.png", "rocket.jpg"]
    EXAMPLE["main"](uri, FOLDER, examples, model="tiny", embedder=Thumbnails)
    assert loaded == ["tiny"] * 2

    table = judged(uri)
    assert len(table["name"]) > 16
    assert images(uri) == [(FOLDER / name).read_bytes() for name in table["name"]]
    (ingested,) = lance.dataset(uri, 1).get_fragments()[0].metadata.files
    assert fragment_files(uri)[0][0] == (ingested.path, list(ingested.fields))
    assert "0 changed.\nThe later stages added 0 sidecars" in capsys.readouterr().out

    for row, name in enumerate(table["name"]):
        image = Image.open(FOLDER / name).convert("RGB")
        vector = thumbnail(image)
        if row % 4 == 0:
            vector += thumbnail(image.transpose(Image.Transpose.FLIP_LEFT_RIGHT))
        np.testing.assert_allclose(table["embedding"][row], vector / np.linalg.norm(vector), 1e-5)
    assert table["label"][table["name"].index("motorcycle_right.png")] == "motorcycle_left.png"
