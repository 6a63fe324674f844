"""A damaged table gives CorruptDataError naming the file, or valid arrays."""

import random
import shutil

import lance
import pyarrow as pa
import pytest

import pennon
from support.tables import VERSIONS

ROWS = 12_000
FILES = {
    "data": "data/*",
    "manifest": "_versions/*.manifest",
    "deletion list": "_deletions/*.arrow",
    "deletion bitmap": "_deletions/*.bin",
}


@pytest.fixture(scope="module", params=VERSIONS)
def sound(request, tmp_path_factory):
    """Two fragments, with deletions in both forms."""
    uri = tmp_path_factory.mktemp("sound") / "table.lance"
    ids = range(ROWS)
    table = pa.table(
        {
            "id": ids,
            "text": [None if i % 7 == 0 else f"straße {i}" for i in ids],
            "label": [f"label {i % 5}" for i in ids],
            "tags": [[f"é{j}" for j in range(i % 3)] for i in ids],
            "point": [{"x": i / 2, "flag": None if i % 5 == 0 else i % 2 == 0} for i in ids],
        }
    )
    options = {"data_storage_version": request.param, "enable_stable_row_ids": True}
    dataset = lance.write_dataset(table, uri, max_rows_per_file=ROWS - 200, **options)
    dataset.delete("id % 2 = 1")
    return uri


def damaged(content, rng):
    if rng.random() < 0.2:
        return content[: rng.randrange(len(content))]
    content = bytearray(content)
    for _ in range(rng.choice([1, 1, 8])):
        # A file's metadata is at its end.
        span = rng.choice([len(content), min(len(content), 1500)])
        content[-1 - rng.randrange(span)] ^= rng.choice([1 << rng.randrange(8), 0xFF])
    return content


def read(uri):
    dataset = pennon.dataset(uri)
    table = dataset.to_table(with_row_id=True)
    taken = dataset.take([table.num_rows - 1, 0] if table.num_rows else [])
    for each in (table, taken):
        each.validate(full=True)
        assert len(each.column_names) == each.num_columns  # The names can be decoded.


@pytest.mark.parametrize("kind", FILES)
def test_damage_is_reported_or_harmless(sound, uri, kind, round_):
    shutil.copytree(sound, uri)
    # The latest manifest sorts first; of the others, take the smallest.
    path = min(uri.glob(FILES[kind]), key=str if kind == "manifest" else lambda p: p.stat().st_size)
    content = path.read_bytes()
    rng = random.Random(f"{kind} {round_}")
    # A manifest that still parses is at odds with some other file, and either may be named.
    culprit = str(uri) if kind == "manifest" else path.name
    errors = []
    for _ in range(60):
        path.write_bytes(damaged(content, rng))
        try:
            read(uri)
        except pennon.PennonError as error:
            errors.append(error)
    assert sum(isinstance(error, pennon.CorruptDataError) for error in errors) >= 10
    for error in errors:
        assert culprit in str(error)
        names_a_missing_file = kind == "manifest" and "No such file" in str(error)
        if not names_a_missing_file:
            assert isinstance(error, pennon.CorruptDataError | pennon.UnsupportedError)


@pytest.mark.parametrize("size", [20, 2000], ids=["short", "long"])
@pytest.mark.parametrize("row", [0, 500, 999])
def test_one_byte_that_is_no_text_shows_among_ascii(tmp_path, size, row):
    field = pa.field("text", pa.string(), metadata={"lance-encoding:compression": "none"})
    texts = [f"<{i}>".ljust(size, ".") for i in range(1000)]
    lance.write_dataset(pa.table([texts], pa.schema([field])), tmp_path)
    (file,) = tmp_path.glob("data/*")
    file.write_bytes(file.read_bytes().replace(b"<%d>." % row, b"<%d>\xff" % row))
    with pytest.raises(pennon.CorruptDataError, match="not valid UTF-8"):
        pennon.dataset(tmp_path).to_table()
