"""Every type, pattern of nulls, distribution, setting and format, both ways against pylance.

`--seeds N` runs more rounds.
"""

import lance.file
import pyarrow as pa
import pytest

import pennon.file
from support.arrays import POINT, PYLANCE_CANNOT_WRITE, make_table, seeded, types_of
from support.tables import VERSIONS, assert_same, unsliced

ENGINES = {"pennon": pennon.file, "pylance": lance.file}


def write(engine, path, table, version, pieces=1, **options):
    with ENGINES[engine].LanceFileWriter(
        str(path), table.schema, version=version, **options
    ) as out:
        for batch in table.to_batches(max_chunksize=max(1, -(-len(table) // pieces))):
            out.write_batch(batch)


def check_reads(engine, path, table, rng):
    reader = ENGINES[engine].LanceFileReader(str(path))
    assert_same(reader.read_all(batch_size=int(rng.choice([777, 100_000]))).to_table(), table)
    start = int(rng.integers(len(table)))
    count = int(rng.integers(1, len(table) - start + 1))
    assert_same(reader.read_range(start, count).to_table(), table.slice(start, count))
    rows = sorted({0, len(table) - 1, *rng.integers(len(table), size=30).tolist()})
    assert_same(reader.take_rows(rows).to_table(), table.take(rows))


def encodings(path):
    columns = pennon.file.LanceFileReader(path).metadata().columns
    return {page.encoding for column in columns for page in column.pages}


def check_both_ways(tmp_path, table, version, rng):
    """Returns the encodings that each engine chose."""
    ours, theirs = tmp_path / "pennon.lance", tmp_path / "pylance.lance"
    small = {"max_page_bytes": 20_000} if rng.random() < 0.3 else {}
    write("pennon", ours, table, version, pieces=3, **small)
    table = unsliced(table)
    check_reads("pennon", ours, table, rng)
    check_reads("pylance", ours, table, rng)
    if table.schema.field(0).type in PYLANCE_CANNOT_WRITE:
        table = table.select(["none_random"])
    write("pylance", theirs, table, version)
    check_reads("pennon", theirs, table, rng)
    return encodings(ours), encodings(theirs)


@pytest.mark.parametrize(
    ("version", "kind"), [(each, kind) for each in VERSIONS for kind in types_of(each)], ids=str
)
def test_types(tmp_path, version, kind, round_):
    rng = seeded(version, str(kind), round_)
    for rows in (int(rng.integers(1, 4)), int(rng.integers(2000, 6000))):
        check_both_ways(tmp_path, make_table(rng, kind, rows, version), version, rng)


SETTINGS = [
    (pa.int64(), {}, ["bit-packed", "rle", "flat", "all-null"]),
    (pa.string(), {}, ["mini-block fsst", "dictionary"]),
    (pa.binary(), {}, ["variable"]),
    (pa.list_(pa.float32(), 96), {}, ["full-zip flat"]),
    (pa.int32(), {"compression": "none"}, ["flat"]),
    (pa.int64(), {"compression": "lz4"}, ["lz4"]),
    (pa.string(), {"compression": "lz4", "structural-encoding": "miniblock"}, ["variable lz4"]),
    (pa.string(), {"compression": "zstd", "compression-level": "5"}, ["variable zstd"]),
    (pa.binary(), {"compression": "fsst"}, ["fsst"]),
    (pa.float32(), {"compression": "zstd", "bss": "on"}, ["byte-split zstd"]),
    (pa.float64(), {"compression": "lz4", "bss": "on"}, ["byte-split lz4"]),
    (pa.int16(), {"structural-encoding": "fullzip"}, ["full-zip flat"]),
    (pa.bool_(), {"structural-encoding": "fullzip"}, ["full-zip flat"]),
    (pa.string(), {"structural-encoding": "fullzip"}, ["full-zip fsst"]),
    (
        pa.binary(),
        {"structural-encoding": "fullzip", "compression": "zstd"},
        ["full-zip variable zstd"],
    ),
    (pa.list_(pa.binary()), {"structural-encoding": "fullzip"}, ["full-zip variable"]),
    (pa.list_(pa.float32(), 96), {"structural-encoding": "miniblock"}, ["mini-block flat"]),
    (pa.string(), {"dict-values-compression": "zstd", "minichunk-size": "512"}, ["dictionary"]),
]


SETTINGS_2_0 = [
    (pa.int64(), {}, ["nullable flat", "all-null"]),
    (pa.list_(pa.float32(), 96), {}, ["vector flat", "nullable vector"]),
    (pa.string(), {}, ["dictionary binary"]),
    (pa.large_string(), {"compression": "none"}, ["binary"]),
    (pa.dictionary(pa.int8(), pa.int64()), {}, ["dictionary flat", "dictionary nullable flat"]),
    (pa.list_(POINT), {}, ["list", "struct"]),
    (pa.binary(), {"compression": "lz4"}, ["binary lz4"]),
    (pa.string(), {"compression": "zstd", "compression-level": "5"}, ["binary zstd"]),
    (pa.string(), {"compression": "fsst"}, ["fsst"]),
    (pa.binary(), {"compression": "fsst"}, ["fsst"]),
]


@pytest.mark.parametrize(
    ("version", "kind", "settings", "expected"),
    [(each, *case) for each in VERSIONS for case in (SETTINGS_2_0 if each == "2.0" else SETTINGS)],
    ids=str,
)
def test_settings_and_the_encodings_that_they_give(
    tmp_path, version, kind, settings, expected, round_
):
    rng = seeded(version, str(kind), settings, round_)
    metadata = {f"lance-encoding:{key}": value for key, value in settings.items()}
    table = make_table(rng, kind, 6000, version, metadata)
    if settings.get("structural-encoding") == "miniblock":
        table = table.drop_columns("all_few")  # pylance cannot write vectors of null items so.
    if (version, kind, expected) == ("2.0", pa.binary(), ["fsst"]):
        table = table.drop_columns("all_few")  # Nor a page of nulls so.
    _, theirs = check_both_ways(tmp_path, table, version, rng)
    write("pennon", tmp_path / "whole.lance", table, version)
    check_reads("pylance", tmp_path / "whole.lance", unsliced(table), rng)
    for chosen in (encodings(tmp_path / "whole.lance"), theirs):
        assert all(any(word in each for each in chosen) for word in expected), chosen


@pytest.mark.parametrize("version", ["2.1", "2.2"])
def test_an_uneven_page_of_compressed_text(tmp_path, version):
    """Its parts shrink very differently, and one value is far longer than the others together."""
    rng = seeded(version)
    prose = [f"the quick brown fox number {i}" for i in range(20_000)]
    noise = ["".join(map(chr, rng.integers(0x4E00, 0x9FFF, 40))) for _ in range(4000)]
    texts = [*prose, *[""] * 5000, "lazy dog " * 150_000, *noise, *[None, ""] * 2500]
    field = pa.field("text", pa.string(), metadata={"lance-encoding:compression": "fsst"})
    table = pa.table([texts], pa.schema([field]))
    write("pennon", tmp_path / "text.lance", table, version)
    assert all("fsst" in each for each in encodings(tmp_path / "text.lance"))
    for engine in ENGINES:
        check_reads(engine, tmp_path / "text.lance", table, rng)
