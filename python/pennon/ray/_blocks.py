"""From the blocks of a Ray dataset to the engine's parts."""

import math
from collections.abc import Callable, Collection, Iterable, Iterator
from typing import Any

import pyarrow as pa
import ray.data
from ray.data.block import BlockAccessor

from pennon import _native
from pennon._values.arrays import is_instance, to_array
from pennon._values.frames import with_index_as_columns
from pennon.errors import InvalidInputError
from pennon.ray._errors import unwrapped
from pennon.ray._request import Request
from pennon.ray._worker import Site

WritePart = Callable[[bytes, pa.Schema, Iterator[pa.RecordBatch], _native.Access], bytes]

_TENSORS = ("ray.data.arrow_tensor", "ray.data.arrow_tensor_v2")
_PICKLES = "ray.data.arrow_pickled_object"


def _plain(batch: pa.RecordBatch) -> pa.RecordBatch:
    """Ray's own tensors become vectors, as NumPy's arrays do in a transform."""
    for i, field in enumerate(batch.schema):
        extension = getattr(field.type, "extension_name", None)
        if extension == _PICKLES:
            raise InvalidInputError(
                f"column {field.name!r} holds objects that Arrow has no type for"
            )
        if extension in _TENSORS:
            vectors = _to_vectors(batch[i].storage, field.type.shape)
            batch = batch.set_column(i, field.with_type(vectors.type), vectors)
    return batch


def _to_vectors(lists: pa.Array, shape: tuple[int, ...]) -> pa.Array:
    size = math.prod(shape)
    flat = lists.cast(pa.list_(lists.type.value_type, size))
    values = flat.values.slice(flat.offset * size, len(flat) * size)
    for inner in reversed(shape[1:]):
        values = pa.FixedSizeListArray.from_arrays(values, inner)
    mask = flat.is_null() if flat.null_count else None
    return pa.FixedSizeListArray.from_arrays(values, shape[0], mask=mask) if shape else values


def _from_frame(frame: Any) -> pa.Table:
    """Ray reads its own tensors. It would drop the index, and change some of Python's values."""
    frame = with_index_as_columns(frame)
    objects = {
        i: to_array(name, column)
        for i, (name, column) in enumerate(frame.items())
        if column.dtype == object and not any(is_instance(v, "numpy", "ndarray") for v in column)
    }
    for i in objects:
        frame.isetitem(i, False)
    table = BlockAccessor.for_block(frame).to_arrow()
    for i, values in objects.items():
        table = table.set_column(i, table.column_names[i], values)
    return table


def _to_table(block: Any) -> pa.Table:
    is_frame = is_instance(block, "pandas", "DataFrame")
    table = _from_frame(block) if is_frame else BlockAccessor.for_block(block).to_arrow()
    metadata = {k: v for k, v in (table.schema.metadata or {}).items() if k != b"pandas"}
    return table.replace_schema_metadata(metadata or None)


def to_batches(
    blocks: Iterable[Any], ignored: Collection[str], batch_size: int | None = None
) -> Iterator[pa.RecordBatch]:
    for table in map(_to_table, blocks):
        table = table.drop_columns([name for name in table.column_names if name in ignored])
        yield from (_plain(batch) for batch in table.to_batches(batch_size) if batch.num_rows)


def _plain_schema(schema: pa.Schema, ignored: Collection[str]) -> pa.Schema:
    empty = _to_table(pa.Table.from_batches([], schema))
    kept = pa.schema([each for each in schema if each.name not in ignored], empty.schema.metadata)
    return _plain(
        pa.RecordBatch.from_arrays([pa.nulls(0, f.type) for f in kept], schema=kept)
    ).schema


def _is_typed(kind: pa.DataType) -> bool:
    children = (kind.field(i).type for i in range(kind.num_fields))
    return not pa.types.is_null(kind) and all(map(_is_typed, children))


def schema_of(rows: ray.data.Dataset, ignored: Collection[str] = ()) -> pa.Schema | None:
    """Unless Ray knows it, this runs the dataset until a value has given each column its type.

    Gives `None` if there is no block to tell by.
    """
    known = getattr(rows.schema(fetch_if_missing=False), "base_schema", None)
    if isinstance(known, pa.Schema) and known.names:
        schema = _plain_schema(known, ignored)
        if _is_typed(pa.struct(schema)):
            return schema

    def describe(block: Any) -> pa.Table:
        own = _plain_schema(_to_table(block).schema, ignored)
        return pa.table({"schema": [own.serialize().to_pybytes()]})

    schema = None
    # Blocks come as they are, since Ray drops a frame's index when it converts or copies one.
    described = rows.map_batches(describe, batch_size=None, batch_format=None, zero_copy_batch=True)
    with unwrapped():
        for batch in described.iter_batches(
            batch_size=1, batch_format="pyarrow", prefetch_batches=0
        ):
            found = pa.ipc.read_schema(pa.py_buffer(batch["schema"][0].as_py()))
            try:
                schema = pa.unify_schemas([schema or found, found], promote_options="permissive")
            except pa.ArrowException as error:
                raise InvalidInputError(f"the blocks of the Ray dataset differ: {error}") from None
            if _is_typed(pa.struct(schema)):
                break
    return schema


class Sink(ray.data.Datasink[tuple[int, bytes]]):  # type: ignore[misc]
    """Each of Ray's write tasks makes one part. It commits nothing: the engine does that."""

    def __init__(
        self,
        write_part: WritePart,
        site: Site,
        schema: pa.Schema,
        ignored: Collection[str] = (),
        batch_size: int | None = None,
        min_rows: int | None = None,
    ) -> None:
        self._write_part = write_part
        self._site = site
        self._schema = schema
        self._ignored = ignored
        self._batch_size = batch_size
        self._min_rows = min_rows
        self._job = b""
        self._parts: list[bytes] = []

    def run(self, job: bytes, rows: ray.data.Dataset, request: Request) -> list[bytes]:
        """The parts, in the order of their tasks."""
        request.room()
        self._job = job
        with unwrapped():
            rows.write_datasink(
                self,
                ray_remote_args={"max_retries": request.retries, **request.given},
                concurrency=request.concurrency,
            )
        return self._parts

    def get_name(self) -> str:
        return "Pennon"

    @property
    def min_rows_per_write(self) -> int | None:
        return self._min_rows

    def write(self, blocks: Iterable[Any], ctx: Any) -> tuple[int, bytes]:
        batches = to_batches(blocks, self._ignored, self._batch_size)
        with self._site.access() as access:
            return ctx.task_idx, self._write_part(self._job, self._schema, batches, access)

    def on_write_complete(self, write_result: Any) -> None:
        self._parts = [part for _, part in sorted(write_result.write_returns)]
