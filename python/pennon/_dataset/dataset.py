"""Opening, reading and writing tables."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime, timedelta
from typing import Any, Unpack

import pyarrow as pa

from pennon import _native
from pennon._arguments import (
    BaseStoreParams,
    StorageOptions,
    Uri,
    copy_fields,
    fill,
    refuse_unknown,
    to_bases,
    to_blob_options,
    to_names,
    to_positions,
    to_schema,
    to_version,
    write_options,
)
from pennon._dataset.maintenance import CleanupStats, Optimizer, Tags, to_alteration
from pennon._dataset.notebook import dataset_html
from pennon._dataset.scanner import Columns, Fragment, Scanner, ScanOptions, scan_options
from pennon._jobs.backfill import RunOptions, TransformJob
from pennon._jobs.merge import Keys, MergeRunOptions, merge_options, open_source
from pennon._jobs.progress import reporting
from pennon._place import Handle, Place, PlaceOptions
from pennon._values.blobs import BlobFile, DatasetBasePath
from pennon._values.row_order import in_table_order
from pennon._values.streams import has_arrow_types, to_stream
from pennon.errors import InvalidInputError


class Dataset(Handle):
    """One version of a Lance table. A method that commits moves it to the new version.

    Get one from `pennon.dataset` or `pennon.write_dataset`.
    """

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
        return self._native.uri

    @property
    def schema(self) -> pa.Schema:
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

    def checkout_version(self, version: int | str) -> "Dataset":
        """Another version, by its number or a tag."""
        return Dataset(self._native.checkout(to_version(version)), self._place, self._access)

    def get_fragments(self) -> list[Fragment]:
        return [
            Fragment(each.id, each.physical_rows, each.deleted_rows, tuple(each.data_files))
            for each in self._native.fragments()
        ]

    def scanner(
        self,
        columns: Columns | None = None,
        filter: str | None = None,
        **options: Unpack[ScanOptions],
    ) -> Scanner:
        """The live rows that match `filter`, in order.

        `columns` lists columns, nested fields such as `point.x`, `_rowid` and `_rowaddr`; or it
        maps names to SQL expressions. Blobs come as descriptions, or with
        `blob_handling="all_binary"` as bytes.
        """
        return Scanner(self._native, columns, filter, **options)

    def to_table(
        self,
        columns: Columns | None = None,
        filter: str | None = None,
        **options: Unpack[ScanOptions],
    ) -> pa.Table:
        return self.scanner(columns, filter, **options).to_table()

    def to_batches(
        self,
        columns: Columns | None = None,
        filter: str | None = None,
        **options: Unpack[ScanOptions],
    ) -> Iterator[pa.RecordBatch]:
        return self.scanner(columns, filter, **options).to_batches()

    def head(self, num_rows: int, **options: Any) -> pa.Table:
        return self.to_table(limit=num_rows, **options)

    def count_rows(self, filter: str | None = None) -> int:
        return self._native.count_rows(scan_options([], filter))

    def take(self, indices: Iterable[int], columns: Columns | None = None) -> pa.Table:
        """Rows by their positions among the live rows, in any order and perhaps repeatedly."""
        return self._native.take(to_positions(indices), scan_options(columns))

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
        **options: Unpack[RunOptions],
    ) -> None:
        """Adds columns to every row.

        `transforms` is a transform, as for `pennon.add_columns`; or data with one row for each live
        row, in order, whose schema `reader_schema` may give; or a schema or fields, for columns
        that start as null and take no space.
        """
        is_sql = isinstance(transforms, Mapping) and all(
            isinstance(sql, str) for sql in transforms.values()
        )
        if is_sql or callable(transforms):
            _refuse("a transform", reader_schema=reader_schema)
            _refuse(
                "an open dataset",
                **{name: options.get(name) for name in PlaceOptions.__annotations__},
            )
            job = TransformJob(
                transforms, None, read_columns, None, {"batch_size": batch_size, **options}
            )
            self._native = job.run(
                lambda transform, options, report: self._native.add_columns(
                    transform, options, report, None, job.schema
                )[0],
                self.uri,
                self._access,
            )
            return
        rest: dict[str, Any] = dict(options)
        blobs = to_blob_options(rest)
        _refuse("given columns", read_columns=read_columns, batch_size=batch_size, **rest)
        first = transforms[0] if isinstance(transforms, list) and transforms else transforms
        if isinstance(first, pa.Schema | pa.Field):
            _refuse("null columns", reader_schema=reader_schema, **options)
            self._native = self._native.add_nulls(to_schema("transforms", transforms))
        else:
            stream = to_stream(in_table_order(transforms, self), reader_schema)
            self._native = self._native.add_stream(*stream, blobs)[0]

    def merge(
        self,
        data_obj: Any,
        left_on: Keys,
        right_on: Keys | None = None,
        schema: pa.Schema | None = None,
        *,
        overwrite: bool = False,
        **options: Unpack[MergeRunOptions],
    ) -> None:
        """As `pennon.merge_columns`. `schema` is that of the data, if it should be cast."""
        refuse_unknown(options, MergeRunOptions)
        settings = merge_options(left_on, right_on, overwrite, options)
        given = None if schema is None else to_schema("schema", schema)
        stream = open_source(data_obj, self._access, settings.job.memory_limit, given)
        with reporting(options.get("progress"), "Merging") as report:
            self._native = self._native.merge(*stream, settings, report)[0]

    def delete(self, predicate: str) -> dict[str, int]:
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


def _refuse(form: str, **arguments: object) -> None:
    for name, value in arguments.items():
        if value is not None:
            raise InvalidInputError(f"{name} does not apply to {form}")


def _selection(**ways: Iterable[int] | None) -> tuple[_native.RowsBy, list[int]]:
    given = [name for name, rows in ways.items() if rows is not None]
    if len(given) != 1:
        raise InvalidInputError("give exactly one of ids, addresses and indices")
    return _native.RowsBy[given[0]], to_positions(ways[given[0]])


def _schema_at(uri: str, access: _native.Access) -> pa.Schema | None:
    try:
        return _native.Dataset.open(uri, None, access).schema
    except InvalidInputError as error:
        if "no Lance table" not in str(error):
            raise
        return None


def open_place(place: Place, version: int | str | None) -> Dataset:
    uri, access = place.resolve()
    return Dataset(_native.Dataset.open(uri, to_version(version), access), place, access)


def dataset(
    uri: Uri | None = None,
    version: int | str | None = None,
    *,
    storage_options: StorageOptions | None = None,
    base_store_params: BaseStoreParams | None = None,
    namespace_impl: str | None = None,
    namespace_properties: Mapping[str, str] | None = None,
    namespace_client: object | None = None,
    table_id: Sequence[str] | None = None,
) -> Dataset:
    """Opens a table at a version or a tag; by default, the latest.

    A namespace and a `table_id` can take the place of `uri`. See `docs/namespaces.md`.
    """
    place = Place(
        uri,
        storage_options=storage_options,
        base_store_params=base_store_params,
        namespace_impl=namespace_impl,
        namespace_properties=namespace_properties,
        namespace_client=namespace_client,
        table_id=table_id,
    )
    return open_place(place, version)


def write_dataset(
    data_obj: Any,
    uri: Uri | Dataset | None = None,
    schema: pa.Schema | None = None,
    mode: str = "create",
    *,
    max_rows_per_file: int | None = None,
    max_bytes_per_file: int | None = None,
    data_storage_version: str | None = None,
    enable_stable_row_ids: bool = False,
    initial_bases: Iterable[DatasetBasePath] | None = None,
    external_blob_mode: str = "reference",
    allow_external_blob_outside_bases: bool = False,
    storage_options: StorageOptions | None = None,
    base_store_params: BaseStoreParams | None = None,
    namespace_impl: str | None = None,
    namespace_properties: Mapping[str, str] | None = None,
    namespace_client: object | None = None,
    table_id: Sequence[str] | None = None,
) -> Dataset:
    """Writes rows with one commit or none, and returns the new version.

    Args:
        data_obj: A table, a DataFrame, a dict of arrays, an Arrow stream or an iterable of batches.
        schema: What to cast the data to. An append casts to the table's own schema, and may leave
            out nullable columns.
        mode: `create` fails if the table exists; `append` and `overwrite` create it if need be.
        max_rows_per_file: The most rows in a fragment; 1,048,576.
        data_storage_version: The file format. By default the table's own, or `2.2`.
        initial_bases: Folders of external blobs, for a new table. See `docs/blobs.md`.
        table_id: In a namespace, which declares the table if it is new. See `docs/namespaces.md`.
    """
    where: dict[str, Any] = {
        "storage_options": storage_options,
        "base_store_params": base_store_params,
        "namespace_impl": namespace_impl,
        "namespace_properties": namespace_properties,
        "namespace_client": namespace_client,
        "table_id": table_id,
    }
    if isinstance(uri, Dataset):
        _refuse("an open dataset", **where)
    place = uri._place if isinstance(uri, Dataset) else Place(uri, creating=True, **where)
    options = write_options(
        mode=mode,
        initial_bases=initial_bases,
        external_blob_mode=external_blob_mode,
        allow_external_blob_outside_bases=allow_external_blob_outside_bases,
        max_rows_per_file=max_rows_per_file,
        max_bytes_per_file=max_bytes_per_file,
        data_storage_version=data_storage_version,
        enable_stable_row_ids=enable_stable_row_ids,
    )
    schema = None if schema is None else to_schema("schema", schema)
    needs_target = mode == "append" and schema is None and not has_arrow_types(data_obj)
    # Where it can be, bad data is refused before a namespace declares the table.
    stream = None if needs_target else to_stream(data_obj, schema)
    location, access = (uri.uri, uri._access) if isinstance(uri, Dataset) else place.resolve()
    stream = stream or to_stream(data_obj, target=_schema_at(location, access))
    options.access = access
    return Dataset(_native.Dataset.write(location, *stream, options), place, access)
