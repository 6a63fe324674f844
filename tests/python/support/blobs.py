"""Blobs of every kind, small enough for many tests."""

import lance
import numpy as np
import pyarrow as pa

import pennon

# Up to 100 bytes are inline, up to 1,000 packed, and more dedicated.
THRESHOLDS = {
    "inline_size_threshold": 100,
    "dedicated_size_threshold": 1000,
    "pack_file_size_threshold": 2500,
}
SIZES = {"inline": 40, "packed": 700, "dedicated": 3000, "external": 60}
KINDS = list(SIZES)


def content(seed, size):
    return np.random.default_rng(seed).bytes(size)


def field(name="image", engine=pennon, **options):
    return engine.blob_field(name, **THRESHOLDS, **options)


class Outside:
    """A folder of external blobs."""

    def __init__(self, folder):
        self.folder = folder
        folder.mkdir()

    def base(self, engine=pennon):
        return engine.DatasetBasePath(str(self.folder), name="outside")

    def value(self, kind, seed):
        """What to write, and the bytes that it reads as."""
        if kind in ("null", "empty"):
            return (None, None) if kind == "null" else (b"", b"")
        data = content(seed, SIZES[kind] + seed % 7)
        if kind != "external":
            return data, data
        path = self.folder / f"photo {seed}%.bin"
        path.write_bytes(data)
        if seed % 2:
            return path.as_uri(), data
        return lance.Blob.from_uri(path.as_uri(), 5, 20), data[5:25]

    def values(self, rows, seed=0, kinds=(*KINDS, "null", "empty")):
        picks = np.random.default_rng(seed).permutation(np.resize(kinds, rows))
        given, read = zip(
            *(self.value(k, 1000 * seed + i) for i, k in enumerate(picks)), strict=True
        )
        return list(given), list(read)

    def table(self, uri, rows=60, engine=lance, per_fragment=20, **options):
        """Writes `id` and `image`, and returns the images."""
        given, read = self.values(rows)
        schema = pa.schema([("id", pa.int64()), field(engine=engine)])
        data = pa.table([pa.array(range(rows)), lance.blob_array(given)], schema=schema)
        engine.write_dataset(
            data, uri, max_rows_per_file=per_fragment, initial_bases=[self.base(engine)], **options
        )
        return read


def images(uri, column="image", engine=lance, **options):
    table = engine.dataset(uri, **options).to_table([column], blob_handling="all_binary")
    return table[column].to_pylist()


def sidecars(uri):
    """The inode of each, by its path."""
    return {path: path.stat().st_ino for path in uri.glob("data/*/*.blob")}
