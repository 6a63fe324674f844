"""An open table, and what can be done to it."""

import random
import time
from collections.abc import Iterable, Mapping
from datetime import datetime, timedelta
from typing import Any, Unpack

import pyarrow as pa

from pennon import _native
from pennon._arguments import (
    MAIN_BRANCH,
    Filter,
    Version,
    copy_fields,
    fill,
    refuse_given,
    refuse_unknown,
    to_bases,
    to_blob_options,
    to_name,
    to_names,
    to_positions,
    to_schema,
    to_version,
)
from pennon._computed.definition import Definitions
from pennon._computed.refresh import Refresher, RefreshResult, RefreshRunOptions
from pennon._computed.status import Status
from pennon._dataset.maintenance import CleanupStats, Optimizer, to_alteration
from pennon._dataset.notebook import dataset_html
from pennon._dataset.pushdown import ArrowDataset, lazy_frame
from pennon._dataset.reading import Fragment, Rows
from pennon._dataset.refs import Branches, Tags, checked_out
from pennon._dataset.scanner import Columns, Scanner, ScanOptions, scan_options
from pennon._dataset.writing import write_rows
from pennon._jobs.backfill import RunOptions, TransformJob
from pennon._jobs.merge import Keys, MergeRunOptions, find_source, merge_options, open_source
from pennon._jobs.progress import reporting
from pennon._jobs.transforms import Transform
from pennon._place import Handle, Place, PlaceOptions
from pennon._results import JobResult, result_without_rows, to_result
from pennon._values.blobs import BlobFile, DatasetBasePath
from pennon._values.row_order import in_table_order
from pennon._values.streams import to_stream
from pennon.errors import InvalidInputError


class Dataset(Handle, Rows, ArrowDataset):
    """One version of a Lance table. A method that commits moves it to the new version.

    Get one from `pennon.dataset` or `pennon.write_dataset`.
    """

    def __init__(self, native: _native.Dataset, place: Place, access: _native.Access) -> None:
        Handle.__init__(self, native, place, access)
        ArrowDataset.__init__(self)

    def __len__(self) -> int:
        return self.count_rows()

    def __bool__(self) -> bool:
        return True

    def __repr__(self) -> str:
        return f"<pennon.Dataset {self.uri!r}, version {self.version}>"

    def _repr_html_(self) -> str:
        return dataset_html(self._native)

    def __reduce__(self) -> tuple[Any, ...]:
        return open_place, (self._place, self.version)

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self.scanner().__arrow_c_stream__(requested_schema)

    @property
    def uri(self) -> str:
        """On a branch, that of the branch's own folder, so that it cannot be taken for main."""
        return self._native.uri

    @property
    def branch(self) -> str | None:
        """`None` on the main branch."""
        return None if self._native.branch == MAIN_BRANCH else self._native.branch

    @property
    def schema(self) -> pa.Schema:
        """Without the stamps of computed columns, which a scan gives only if they are named."""
        return self._native.schema

    @property
    def version(self) -> int:
        return self._native.version

    @property
    def latest_version(self) -> int:
        return self._native.latest_version()

    @property
    def data_storage_version(self) -> str:
        """The format of the table's data files, such as `2.2`."""
        return self._native.data_storage_version

    def versions(self) -> list[dict[str, Any]]:
        """The `version` and local `timestamp` of each version that cleanup has left."""
        return [
            {"version": each.version, "timestamp": datetime.fromtimestamp(each.timestamp)}
            for each in self._native.versions()
        ]

    def checkout_version(self, version: Version) -> "Dataset":
        """Another version: by its number on this branch, by a tag, or as `(branch, number)`.

        In that pair, `None` stands for the main branch and for the latest version.
        """
        return self._at(self._native.checkout(to_version(version)))

    def checkout_latest(self) -> None:
        """Moves this dataset to the latest version of its branch."""
        self._native = self._native.checkout(None)

    def create_branch(self, branch: str, reference: Version | None = None) -> "Dataset":
        """Starts a branch at `reference`, by default this version, and returns it."""
        return self._at(checked_out(self, reference).create_branch(to_name("branch", branch)))

    @property
    def branches(self) -> Branches:
        return Branches(self)

    def _at(self, native: _native.Dataset) -> "Dataset":
        return Dataset(native, self._place, self._access)

    def get_fragments(self) -> list[Fragment]:
        version = self._at(self._native)
        return [
            Fragment(each.id, each.physical_rows, each.deleted_rows, tuple(each.data_files))._of(
                version
            )
            for each in self._native.fragments()
        ]

    def get_fragment(self, fragment_id: int) -> Fragment | None:
        return next(
            (each for each in self.get_fragments() if each.fragment_id == fragment_id), None
        )

    def scanner(
        self,
        columns: Columns | None = None,
        filter: Filter | None = None,
        **options: Unpack[ScanOptions],
    ) -> Scanner:
        """The live rows that match `filter`, in order.

        `columns` lists columns, nested fields such as `point.x`, and row numbers such as `_rowid`;
        or it maps names to SQL expressions. `filter` is SQL, or a pyarrow expression. Blobs come as
        descriptions, or with `blob_handling="all_binary"` as bytes.
        """
        return Scanner(self._native, columns, filter, **options)

    def count_rows(self, filter: Filter | None = None) -> int:
        return self._native.count_rows(scan_options([], filter))

    def take(self, indices: Iterable[int], columns: Columns | None = None) -> pa.Table:
        """Rows by their positions among the live rows, in any order and perhaps repeatedly."""
        return self._native.take(to_positions(indices), scan_options(columns))

    def sample(
        self, num_rows: int, columns: Columns | None = None, randomize_order: bool = True
    ) -> pa.Table:
        """Different rows, which Python's `random` picks."""
        total = self.count_rows()
        if type(num_rows) is not int or not 0 <= num_rows <= total:
            raise InvalidInputError(f"num_rows must be from 0 to {total}, not {num_rows!r}")
        positions = random.sample(range(total), num_rows)
        return self.take(positions if randomize_order else sorted(positions), columns)

    def to_polars(self) -> Any:
        """A `LazyFrame` of this version, whose queries read only the columns and rows they need."""
        version = self._at(self._native)
        return lazy_frame(version, version.take)

    def take_blobs(
        self,
        blob_column: str,
        ids: Iterable[int] | None = None,
        addresses: Iterable[int] | None = None,
        indices: Iterable[int] | None = None,
        *,
        buffer_size: int = 512 << 10,
    ) -> list[BlobFile | None]:
        """A lazy file for each row, or `None` for a null. A row that is not live is an error."""
        if type(buffer_size) is not int or buffer_size < 0:
            raise InvalidInputError(f"buffer_size must be a number of bytes, not {buffer_size!r}")
        rows = _selection(ids=ids, addresses=addresses, indices=indices)
        blobs = self._native.take_blobs(blob_column, *rows)
        return [None if blob is None else BlobFile(blob, buffer_size) for blob in blobs]

    def read_blobs(
        self,
        blob_column: str,
        ids: Iterable[int] | None = None,
        addresses: Iterable[int] | None = None,
        indices: Iterable[int] | None = None,
    ) -> list[tuple[int, bytes | None]]:
        """The address and the bytes of each row, in the order asked for."""
        rows = _selection(ids=ids, addresses=addresses, indices=indices)
        table: pa.Table = self._native.read_blobs(blob_column, *rows)
        found, content = table.columns
        return list(zip(found.to_pylist(), content.to_pylist(), strict=True))

    def add_bases(self, new_bases: Iterable[DatasetBasePath]) -> "Dataset":
        """Lets external blobs be stored relative to these paths, and returns this dataset."""
        self._native = self._native.add_bases(to_bases(new_bases))
        return self

    def add_columns(
        self,
        transforms: Any,
        read_columns: Iterable[str] | None = None,
        reader_schema: pa.Schema | None = None,
        batch_size: int | None = None,
        *,
        filter: Filter | None = None,
        output_schema: pa.Schema | None = None,
        **options: Unpack[RunOptions],
    ) -> JobResult:
        """Adds columns, with one commit or none.

        Args:
            transforms: One of three things. A transform, as for `pennon.add_columns`, runs on the
                latest version. Data has one row for each live row of this version, in order; rows
                that were appended since stay null, and count in `rows_pending`. A schema or fields
                give columns that start as null and take no space.
            reader_schema: What to cast the data to.
        """
        is_sql = isinstance(transforms, Mapping) and all(
            isinstance(sql, str) for sql in transforms.values()
        )
        rest: dict[str, Any] = dict(options)
        if is_sql or callable(transforms):
            refuse_given("a transform", reader_schema=reader_schema)
            rest["batch_size"] = batch_size
            job = _transform_job(transforms, output_schema, read_columns, filter, rest)
            return self._move_to(
                *job.run(
                    lambda transform, options, report: self._native.add_columns(
                        transform, options, report, None, job.schema
                    ),
                    self.uri,
                    self._access,
                )
            )
        blobs = to_blob_options(rest)
        refuse_given(
            "given columns",
            read_columns=read_columns,
            batch_size=batch_size,
            filter=filter,
            output_schema=output_schema,
            **rest,
        )
        first = transforms[0] if isinstance(transforms, list) and transforms else transforms
        if isinstance(first, pa.Schema | pa.Field):
            refuse_given("null columns", reader_schema=reader_schema, **options)
            began = time.perf_counter()
            self._native = self._native.add_nulls(to_schema("transforms", transforms))
            return result_without_rows(self.version, time.perf_counter() - began)
        stream = to_stream(in_table_order(transforms, self), reader_schema)
        return self._move_to(*self._native.add_stream(*stream, blobs))

    def update_columns(
        self,
        transform: Transform,
        *,
        columns: Iterable[str] | None = None,
        read_columns: Iterable[str] | None = None,
        filter: Filter | None = None,
        batch_size: int | None = None,
        **options: Unpack[RunOptions],
    ) -> JobResult:
        """As `pennon.update_columns`. It runs on the latest version."""
        rest = {"batch_size": batch_size, **options}
        job = _transform_job(transform, None, read_columns, filter, rest, columns)
        return self._move_to(
            *job.run(
                lambda transform, options, report: self._native.update_columns(
                    transform, options, report, None, job.columns
                ),
                self.uri,
                self._access,
            )
        )

    def update(
        self, updates: Mapping[str, str], where: Filter | None = None, **options: Unpack[RunOptions]
    ) -> dict[str, int]:
        """`update_columns` under pylance's names. As there, rows may move."""
        options.setdefault("write_mode", "auto")
        result = self.update_columns(updates, filter=where, **options)
        return {"num_rows_updated": result.rows_updated}

    def insert(self, data: Any, *, mode: str = "append", **options: Any) -> None:
        """`pennon.write_dataset` into this table, with the same options."""
        here = (self.uri, self._access)
        self._native, _ = write_rows(data, self._place, lambda: here, mode=mode, **options)

    def merge_columns(
        self,
        source: Any,
        *,
        on: Keys,
        right_on: Keys | None = None,
        overwrite: bool = False,
        **options: Unpack[MergeRunOptions],
    ) -> JobResult:
        """As `pennon.merge_columns`. A `_rowoffset` counts the live rows of this version."""
        return self.merge(source, on, right_on, None, overwrite=overwrite, **options)

    def merge(
        self,
        data_obj: Any,
        left_on: Keys,
        right_on: Keys | None = None,
        schema: pa.Schema | None = None,
        *,
        overwrite: bool = False,
        **options: Unpack[MergeRunOptions],
    ) -> JobResult:
        """`merge_columns` under pylance's names. `schema` is what to cast the data to."""
        refuse_unknown(options, MergeRunOptions)
        settings = merge_options(left_on, right_on, overwrite, options)
        given = None if schema is None else to_schema("schema", schema)
        source = find_source(data_obj, self.uri, self._access, settings.job, options)
        stream = open_source(source, settings, given)
        with reporting(options.get("progress"), "Merging") as report:
            return self._move_to(*self._native.merge(*stream, settings, report))

    def refresh(
        self, computed: Definitions = None, **options: Unpack[RefreshRunOptions]
    ) -> RefreshResult:
        """As `pennon.refresh`. It runs on the latest version."""
        results = Refresher(self, computed, options).run()
        if not options.get("dry_run"):
            self._native = self._native.checkout(max(each.version for each in results.values()))
        return results

    def status(self, computed: Definitions = None) -> Status:
        """As `pennon.status`, for this version."""
        return Status(self._native, computed)

    def history(self, column: str | None = None) -> list[dict[str, Any]]:
        """What made each version up to this one; with `column`, each that gave it values.

        An entry has the `version`, its local `timestamp`, the `operation`, the `columns` that it
        wrote and the `message`. Pennon's jobs also record their `transform` and
        `transform_version`.
        """
        if not isinstance(column, str | None):
            raise InvalidInputError(f"column must be a name, not {type(column).__name__}")
        names = ("operation", "columns", "transform", "transform_version", "message")
        return [
            {"version": each.version, "timestamp": datetime.fromtimestamp(each.timestamp)}
            | {name: getattr(each, name) for name in names}
            for each in self._native.history(column)
        ]

    def restore_columns(
        self, columns: Iterable[str], version: Version, on: Keys | None = None
    ) -> JobResult:
        """Gives `columns` of the latest version the values that they had in `version`.

        Computed columns get their stamps and definitions back too. Rows that have moved since are
        found by their stable ids, or else by the key `on`. Newer rows keep their values.
        With `(branch, None)` as the version, it brings columns over from another branch.
        """
        keys = to_names("on", [on] if isinstance(on, str) else on or [])
        if (old := to_version(version)) is None:
            raise InvalidInputError("give the version to restore the columns from")
        names = to_names("columns", columns)
        return self._move_to(*self._native.restore_columns(names, old, keys))

    def _move_to(self, native: _native.Dataset, result: _native.JobResult) -> JobResult:
        if not result.dry_run:
            self._native = native
        return to_result(result)

    def delete(self, predicate: Filter) -> dict[str, int]:
        """Deletes the rows that match, and returns `num_deleted_rows`. None commits nothing."""
        self._native, rows = self._native.delete(scan_options(None, predicate))
        return {"num_deleted_rows": rows}

    def alter_columns(self, *alterations: Mapping[str, Any]) -> None:
        """Each is a dict of a `path` and its new `name`, `nullable` or `data_type`.

        A new type rewrites the top-level column by a safe cast, and is refused for a field that
        has an index. `"primary_key": False` takes a field out of the table's primary key.
        """
        self._native = self._native.alter_columns([to_alteration(each) for each in alterations])

    def drop_columns(self, columns: Iterable[str]) -> None:
        """Also takes nested fields. The space returns after a compaction and a cleanup."""
        self._native = self._native.drop_columns(to_names("columns", columns))

    def restore(self) -> None:
        """Commits this version's content again, as the latest."""
        self._native = self._native.restore()

    @property
    def tags(self) -> Tags:
        return Tags(self)

    @property
    def optimize(self) -> Optimizer:
        return Optimizer(self)

    def cleanup_old_versions(
        self,
        older_than: timedelta | None = None,
        retain_versions: int | None = None,
        *,
        delete_unverified: bool = False,
        error_if_tagged_old_versions: bool = True,
        dry_run: bool = False,
    ) -> CleanupStats:
        """Removes old versions, and the files that no version, tag, branch or running job needs.

        Args:
            older_than: With `retain_versions`, a version must meet both; with neither, two weeks.
            delete_unverified: Also removes files that no version names and that are younger than
                seven days. That is unsafe while any other tool is writing.
            error_if_tagged_old_versions: Otherwise tagged versions are just kept.
            dry_run: Counts, and removes nothing.
        """
        options = fill(
            _native.CleanupOptions(),
            older_than=older_than,
            retain_versions=retain_versions,
            delete_unverified=delete_unverified,
            error_if_tagged_old_versions=error_if_tagged_old_versions,
            dry_run=dry_run,
        )
        return copy_fields(CleanupStats, self._native.cleanup(options))

    def validate(self) -> None:
        """Raises unless this version keeps Lance's rules, and its files agree with it."""
        self._native.validate()

    def _layout(self) -> _native.TableLayout:
        return self._native.layout()


def _transform_job(
    transform: Transform,
    output_schema: pa.Schema | None,
    read_columns: Iterable[str] | None,
    filter: Filter | None,
    options: dict[str, Any],
    columns: Iterable[str] | None = None,
) -> TransformJob:
    """For a method, which takes no option that names a table or a version."""
    names = ("read_version", *PlaceOptions.__annotations__)
    refuse_given("an open dataset", **{name: options.pop(name, None) for name in names})
    return TransformJob(transform, output_schema, read_columns, filter, options, columns)


def _selection(**ways: Iterable[int] | None) -> tuple[_native.RowsBy, list[int]]:
    given = [name for name, rows in ways.items() if rows is not None]
    if len(given) != 1:
        raise InvalidInputError("give exactly one of ids, addresses and indices")
    return _native.RowsBy[given[0]], to_positions(ways[given[0]])


def open_place(place: Place, version: Version | None) -> Dataset:
    uri, access = place.resolve()
    return Dataset(_native.Dataset.open(uri, to_version(version), access), place, access)
