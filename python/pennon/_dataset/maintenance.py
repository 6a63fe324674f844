"""The parts of a `Dataset` that look after it: its schema and its files."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from pennon import _native
from pennon._arguments import copy_fields, fill
from pennon._place import Handle
from pennon.errors import InvalidInputError


@dataclass(frozen=True)
class CompactionMetrics:
    """What a compaction did."""

    fragments_removed: int
    fragments_added: int
    files_removed: int
    """Data and deletion files, which stay on the store until a cleanup."""
    files_added: int
    indices_pruned: dict[str, int]
    """How many fragments each index no longer covers, by the index's name."""
    held_back_by: dict[str, int]
    """How many fragments were left alone for the sake of each index, by the index's name."""


@dataclass(frozen=True)
class CleanupStats:
    """What a cleanup removed, and what it kept for the sake of jobs."""

    bytes_removed: int
    old_versions: int
    data_files_removed: int
    transaction_files_removed: int
    index_files_removed: int
    deletion_files_removed: int
    jobs_removed: int
    """Jobs that were abandoned or can no longer resume, and went with their files."""
    held_back_by: list[str]
    """The ids of the jobs for whose sake old versions or files were kept."""


def to_alteration(alteration: Mapping[str, Any]) -> _native.Alteration:
    keys = {"path", "name", "nullable", "data_type", "primary_key"}
    if not isinstance(alteration, Mapping) or "path" not in alteration or alteration.keys() - keys:
        raise InvalidInputError(
            "an alteration is a dict of a path and a name, nullable, data_type or primary_key: "
            f"{alteration!r}"
        )
    rest = dict(alteration)
    data_type = rest.pop("data_type", None)
    native = fill(_native.Alteration(), **rest)
    if data_type is not None:
        if not isinstance(data_type, pa.DataType):
            raise InvalidInputError(f"data_type must be an Arrow type, not {data_type!r}")
        native.set_type_from(pa.schema([("", data_type)]))
    return native


class Optimizer:
    """`Dataset.optimize`."""

    def __init__(self, dataset: Handle) -> None:
        self._dataset = dataset

    def compact_files(
        self,
        *,
        target_rows_per_fragment: int | None = None,
        materialize_deletions_threshold: float | None = None,
        materialize_deletions: bool | None = None,
        dead_bytes_threshold: float | None = None,
        compact_indexed: bool = False,
    ) -> CompactionMetrics:
        """Rewrites small and wasteful fragments, whose rows move to the end of the table.

        What is not given comes from the table's `lance.compaction.*` settings.

        Args:
            target_rows_per_fragment: Neighbours with fewer live rows are joined; 1,048,576.
            materialize_deletions_threshold: The share of deleted rows to tolerate; 0.1.
            materialize_deletions: `False` tolerates any share.
            dead_bytes_threshold: The same for bytes in overwritten and dropped columns; 0.1.
            compact_indexed: An index that holds row addresses, as most do, loses the fragments
                that are compacted. They are left alone unless this is set.
        """
        options = fill(
            _native.CompactionOptions(),
            target_rows_per_fragment=target_rows_per_fragment,
            materialize_deletions_threshold=materialize_deletions_threshold,
            materialize_deletions=materialize_deletions,
            dead_bytes_threshold=dead_bytes_threshold,
            compact_indexed=compact_indexed,
        )
        self._dataset._native, metrics = self._dataset._native.compact_files(options, None)
        return copy_fields(CompactionMetrics, metrics)
