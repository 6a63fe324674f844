"""Seeded Arrow arrays of any type, with a chosen pattern of nulls and distribution of values."""

import decimal
import zlib

import numpy as np
import pyarrow as pa

NULLS = ["none", "some", "runs", "all"]
DISTRIBUTIONS = ["random", "small", "runs", "few", "constant"]
WORDS = [
    "the",
    "quick",
    "brown",
    "fox",
    "jumps",
    "over",
    "a",
    "lazy",
    "dog",
    "naïve",
    "façade",
    "東京",
    "straße",
]

SCALARS = [
    *(
        pa.type_for_alias(name)
        for name in ["bool", "int8", "int16", "int32", "int64", "uint8", "uint16"]
    ),
    *(pa.type_for_alias(name) for name in ["uint32", "uint64", "halffloat", "float", "double"]),
    *(pa.type_for_alias(name) for name in ["string", "binary", "large_string", "large_binary"]),
    *(pa.date32(), pa.date64(), pa.time32("s"), pa.time64("ns"), pa.duration("ms")),
    *(pa.timestamp("us"), pa.timestamp("ns", "Europe/Paris"), pa.timestamp("s", "+08:00")),
    *(pa.decimal128(20, 3), pa.decimal256(50, 2), pa.binary(3), pa.binary(16), pa.binary(300)),
    pa.null(),
]
VECTORS = [
    *(pa.list_(pa.float32(), size) for size in (1, 5, 96)),
    pa.list_(pa.float16(), 130),
    pa.list_(pa.uint8(), 7),
    pa.list_(pa.bool_(), 3),
    pa.list_(pa.list_(pa.int32(), 3), 2),
]
DICTIONARIES = [
    pa.dictionary(pa.int8(), pa.string()),
    pa.dictionary(pa.int32(), pa.large_string()),
    pa.dictionary(pa.uint16(), pa.int64()),
    pa.dictionary(pa.uint8(), pa.binary()),
    pa.dictionary(pa.int64(), pa.float32()),
]
POINT = pa.struct([("x", pa.int32()), ("name", pa.string())])
NESTED = [
    pa.list_(pa.int64()),
    pa.list_(pa.bool_()),
    pa.large_list(pa.string()),
    pa.list_(pa.list_(pa.float32(), 80)),
    pa.list_(pa.list_(pa.int16())),
    POINT,
    pa.struct([("inner", POINT), ("vector", pa.list_(pa.float32(), 70))]),
    pa.list_(POINT),
    pa.struct([("tags", pa.list_(pa.string())), ("n", pa.uint8())]),
    pa.list_(pa.struct([("points", pa.list_(POINT)), ("score", pa.float64())])),
    pa.struct([("kind", pa.dictionary(pa.int16(), pa.string()))]),
    pa.list_(pa.dictionary(pa.int32(), pa.string())),
    pa.list_(pa.null()),
]


def required(name, kind):
    return pa.field(name, kind, nullable=False)


STRICT = pa.struct([required("x", pa.int32()), required("name", pa.string())])
TAGGED = pa.struct([required("tags", pa.list_(required("item", pa.string())))])
NOT_NULL = [
    pa.list_(required("item", pa.int64())),
    pa.list_(required("item", pa.list_(required("item", pa.int16())))),
    pa.list_(required("item", STRICT)),
    STRICT,
    TAGGED,
    pa.struct([("inner", STRICT)]),
    pa.struct([required("inner", STRICT), required("vector", pa.list_(pa.float32(), 70))]),
    pa.struct([required("inner", TAGGED)]),
    pa.struct([("inner", pa.struct([required("deep", TAGGED), required("n", pa.int8())]))]),
    pa.struct([("groups", pa.list_(required("item", TAGGED)))]),
    pa.list_(pa.struct([required("inner", STRICT), required("more", TAGGED)])),
    pa.struct([required("kind", pa.dictionary(pa.int16(), pa.string()))]),
]
# With nulls around these, pylance may fail to read what it wrote itself.
FIXED_NOT_NULL = [
    pa.list_(required("item", STRICT), 2),
    pa.list_(required("item", TAGGED), 2),
    pa.struct([required("pairs", pa.list_(required("item", STRICT), 2))]),
]
EXTENSIONS = [pa.fixed_shape_tensor(pa.float32(), [2, 3]), pa.uuid()]
ONLY_2_2 = [
    pa.map_(pa.string(), pa.int32()),
    pa.map_(pa.int64(), pa.list_(pa.string())),
    pa.list_(pa.map_(pa.string(), POINT)),
    pa.list_(POINT, 3),
    *FIXED_NOT_NULL,
    pa.map_(pa.string(), required("value", STRICT)),
    pa.list_(pa.list_(POINT, 2)),
    pa.list_(pa.struct([("tags", pa.list_(pa.string()))]), 2),
    pa.list_(pa.struct([("pairs", pa.list_(pa.list_(POINT, 2))), ("n", pa.int8())]), 3),
]
# With nulls, that is. It reads them.
PYLANCE_CANNOT_WRITE = [pa.list_(required("item", TAGGED), 2)]


def types_of(version):
    everywhere = SCALARS + VECTORS + DICTIONARIES + NESTED + NOT_NULL + EXTENSIONS
    return everywhere + (ONLY_2_2 if version == "2.2" else [])


def seeded(*key):
    return np.random.default_rng(zlib.crc32(repr(key).encode()))


def null_mask(rng, count, nulls):
    if nulls == "some":
        return rng.random(count) < 0.2
    if nulls == "runs":
        return np.repeat(rng.random(count // 700 + 1) < 0.5, 700)[:count]
    return np.full(count, nulls == "all")


def draw(rng, count, distribution):
    """64-bit numbers that stand for values."""
    if distribution == "small":
        return rng.integers(0, 100, count, dtype=np.uint64)
    distinct = {"random": count, "runs": count // 90 + 1, "few": 7, "constant": 1}[distribution]
    pool = rng.integers(0, 2**64, distinct, dtype=np.uint64)
    if distribution == "few":
        return rng.choice(pool, count)
    return np.repeat(pool, -(-count // max(distinct, 1)))[:count]


def text(number, long):
    words = [WORDS[(number >> shift) % len(WORDS)] for shift in range(0, 4 * (number % 9), 4)]
    return " ".join(words * (25 if long else 1))


def scalars(rng, kind, count, distribution, mask):
    if pa.types.is_null(kind):
        return pa.nulls(count)
    codes = draw(rng, count, distribution)
    if pa.types.is_boolean(kind):
        return pa.array(codes % 2 == 0, mask=mask)
    if pa.types.is_floating(kind):
        values = codes if distribution == "small" else codes.view(np.int64) / 2.0**55
        return pa.array(values.astype(f"f{kind.byte_width}"), mask=mask)
    if pa.types.is_decimal(kind):
        values = [
            decimal.Decimal(code).scaleb(-kind.scale) for code in codes.view(np.int64).tolist()
        ]
        return pa.array(values, kind, mask=mask)
    if pa.types.is_fixed_size_binary(kind):
        values = [(code.tobytes() * 40)[: kind.byte_width] for code in codes]
        return pa.array(values, kind, mask=mask)
    if not pa.types.is_primitive(kind):
        long = rng.random() < 0.25
        return pa.array(
            [text(code, long) for code in codes.tolist()], mask=mask, type=pa.string()
        ).cast(kind)
    if pa.types.is_time(kind) or pa.types.is_date(kind) or pa.types.is_timestamp(kind):
        codes = codes % 86_400 * (86_400_000 if pa.types.is_date64(kind) else 1)
    return pa.array(codes.astype(f"u{kind.byte_width}"), mask=mask).view(kind)


def make_array(rng, kind, count, nulls="some", distribution="random", version="2.2"):
    """Every level of nesting gets the pattern of nulls, but `all` goes to one level only.

    For format 2.0 no struct is null.
    """
    if kind == pa.json_():
        numbers = make_array(rng, pa.int16(), count, nulls, distribution).to_pylist()
        texts = [None if number is None else f'{{"n":[{number},null]}}' for number in numbers]
        return pa.ExtensionArray.from_storage(kind, pa.array(texts, pa.string()))
    if isinstance(kind, pa.BaseExtensionType):
        storage = make_array(rng, kind.storage_type, count, nulls, distribution, version)
        return pa.ExtensionArray.from_storage(kind, storage)
    if version == "2.0" and pa.types.is_struct(kind):
        mask, below = null_mask(rng, count, "none"), nulls
    elif nulls == "all" and kind.num_fields > 0 and rng.random() < 0.5:
        mask, below = null_mask(rng, count, "some"), "all"
    else:
        mask, below = null_mask(rng, count, nulls), "some" if nulls == "all" else nulls

    def child(field, length):
        return make_array(
            rng, field.type, length, below if field.nullable else "none", distribution, version
        )

    if pa.types.is_dictionary(kind):
        items = scalars(rng, kind.value_type, 40, "random", None).unique()
        indices = pa.array(draw(rng, count, distribution) % len(items), kind.index_type, mask=mask)
        return pa.DictionaryArray.from_arrays(indices, items)
    if kind.num_fields == 0:
        return scalars(rng, kind, count, distribution, mask)
    buffers = [pa.array(~mask).buffers()[1]]
    if pa.types.is_struct(kind):
        children = [child(field, count) for field in kind]
    elif pa.types.is_fixed_size_list(kind):
        # Most vectors have no null items.
        below = below if rng.random() < 0.4 else "none"
        children = [child(kind.field(0), count * kind.list_size)]
    else:
        lengths = rng.integers(int(nulls == "none" and rng.random() < 0.5), 4, count)
        lengths[rng.random(count) < 0.0005] = 3000  # Longer than a chunk.
        offsets = np.concatenate([[0], lengths.cumsum()])
        buffers.append(pa.py_buffer(offsets.astype("i8" if pa.types.is_large_list(kind) else "i4")))
        children = [child(kind.field(0), offsets[-1])]
    return pa.Array.from_buffers(kind, count, buffers, children=children)


def make_table(rng, kind, count, version, metadata=None):
    """A column of `kind` for each pattern of nulls and each distribution."""
    cases = [(nulls, each) for nulls in NULLS[:-1] for each in DISTRIBUTIONS] + [("all", "few")]
    arrays = [make_array(rng, kind, count + 3, *case, version)[3:] for case in cases]
    fields = [pa.field("_".join(case), kind, metadata=metadata) for case in cases]
    return pa.table(arrays, schema=pa.schema(fields))
