"""Tables and files as sources for Ray Data."""

import inspect
import itertools
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

import pyarrow as pa
import pyarrow.compute as pc
import ray.data
from ray.data.block import BlockMetadata

from pennon._dataset import Dataset, open_place
from pennon._dataset.reading import Fragment
from pennon._dataset.scanner import Scanner
from pennon._sources.source import Part, Source
from pennon.errors import InvalidInputError
from pennon.ray._request import RemoteArgs
from pennon.ray._worker import Site, recall

_Item = TypeVar("_Item")

_FRAGMENT_ID = pa.field("_fragid", pa.uint64())
_GUESSED_BYTES = 64


@dataclass(frozen=True)
class _Scan:
    """What every read task is given, beside its fragments."""

    site: Site
    version: int
    options: Mapping[str, Any]
    with_metadata: bool

    def scanner(self, table: Dataset, fragments: list[Any]) -> Scanner:
        options = {"blob_handling": "all_binary", **self.options, "fragments": fragments}
        if self.with_metadata and "_rowaddr" not in (options.get("columns") or ()):
            options["with_row_address"] = True
        return table.scanner(**options)

    def read(self, fragments: list[int]) -> Iterator[pa.Table]:
        with recall(self.site.key, partial(open_place, self.site.place, self.version)) as table:
            scanner = self.scanner(table, fragments)
            batches = scanner.to_batches()
            # Even a task without rows tells Ray the schema.
            first = list(itertools.islice(batches, 1))
            for some in itertools.chain([first], ([batch] for batch in batches)):
                block = pa.Table.from_batches(some, scanner.projected_schema)
                if self.with_metadata:
                    ids = pc.shift_right(block["_rowaddr"], pa.scalar(32, pa.uint64()))
                    block = block.append_column(_FRAGMENT_ID, ids)
                yield block


def _width(kind: pa.DataType) -> int:
    if pa.types.is_fixed_size_list(kind):
        return int(kind.list_size) * _width(kind.value_type)
    return max(int(kind.bit_width) // 8, 1) if pa.types.is_primitive(kind) else _GUESSED_BYTES


def _shares(items: list[_Item], most: int) -> list[list[_Item]]:
    """At least one, so that an empty source still has a schema."""
    count = max(1, min(most, len(items)))
    return [items[i * len(items) // count : (i + 1) * len(items) // count] for i in range(count)]


def _chosen(table: Dataset, ids: Iterable[int] | None) -> list[Fragment]:
    fragments = table.get_fragments()
    if ids is None:
        return fragments
    wanted = set(ids)
    for unknown in wanted - {each.fragment_id for each in fragments}:
        raise InvalidInputError(f"version {table.version} has no fragment {unknown!r}")
    return [each for each in fragments if each.fragment_id in wanted]


class LanceSource(ray.data.Datasource):  # type: ignore[misc]
    """`options` are those of `Dataset.scanner`. A read task has one or more whole fragments."""

    def __init__(
        self,
        table: Dataset,
        options: Mapping[str, Any],
        fragment_ids: Iterable[int] | None,
        with_metadata: bool,
    ) -> None:
        super().__init__()
        self._scan = _Scan(Site(table._place), table.version, options, with_metadata)
        self._rows = {each.fragment_id: each.count_rows() for each in _chosen(table, fragment_ids)}
        schema = self._scan.scanner(table, []).projected_schema
        self._schema = schema.append(_FRAGMENT_ID) if with_metadata else schema
        self._row_bytes = sum(map(_width, self._schema.types))

    def get_name(self) -> str:
        return "Lance"

    def estimate_inmemory_data_size(self) -> int:
        return sum(self._rows.values()) * self._row_bytes

    def get_read_tasks(
        self, parallelism: int, per_task_row_limit: int | None = None, data_context: Any = None
    ) -> list[ray.data.ReadTask]:
        tasks = []
        for share in _shares(list(self._rows), parallelism):
            rows = sum(self._rows[each] for each in share)
            metadata = BlockMetadata(
                num_rows=rows if self._scan.options.get("filter") is None else None,
                size_bytes=rows * self._row_bytes,
                input_files=None,
                exec_stats=None,
            )
            read = partial(self._scan.read, share)
            tasks.append(ray.data.ReadTask(read, metadata, self._schema, per_task_row_limit))
        return tasks


def _read_parts(parts: list[Part], schema: pa.Schema) -> Iterator[pa.Table]:
    return (pa.table(batch) for part in parts for batch in part.batches(schema))


class _FileSource(ray.data.Datasource):  # type: ignore[misc]
    def __init__(self, source: Source) -> None:
        super().__init__()
        self._source = source

    def estimate_inmemory_data_size(self) -> None:
        return None

    def get_read_tasks(
        self, parallelism: int, per_task_row_limit: int | None = None, data_context: Any = None
    ) -> list[ray.data.ReadTask]:
        unknown = BlockMetadata(num_rows=None, size_bytes=None, input_files=None, exec_stats=None)
        schema = self._source.schema
        return [
            ray.data.ReadTask(partial(_read_parts, some, schema), unknown, None, per_task_row_limit)
            for some in _shares(list(self._source.parts), parallelism)
        ]


def read(source: ray.data.Datasource, remote_args: RemoteArgs, **options: Any) -> ray.data.Dataset:
    """Ray Data wants by name those of `remote_args` that it has names for."""
    rest = dict(remote_args)
    names = inspect.signature(ray.data.read_datasource).parameters
    options |= {name: rest.pop(name) for name in remote_args if name in names}
    if rest:
        options["ray_remote_args"] = rest
    return ray.data.read_datasource(source, **options)


def rows_of(source: Source, remote_args: RemoteArgs) -> ray.data.Dataset:
    """Gives what a local call would read, which Ray's own readers do not."""
    if any(part.file.spool for part in source.parts):
        raise InvalidInputError("Ray's workers cannot read a pipe; save it as a file")
    return read(_FileSource(source), remote_args, override_num_blocks=len(source.parts))
