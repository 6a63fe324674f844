"""The two ways to get a `Dataset`: opening a table, and writing one."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import pyarrow as pa

from pennon._arguments import (
    MAIN_BRANCH,
    BaseStoreParams,
    StorageOptions,
    Version,
)
from pennon._dataset.dataset import Dataset, open_place
from pennon._dataset.writing import write_rows
from pennon._place import UriOrDataset, to_place
from pennon._values.blobs import DatasetBasePath
from pennon.errors import InvalidInputError


def dataset(
    uri: UriOrDataset | None = None,
    version: Version | None = None,
    *,
    branch: str | None = None,
    storage_options: StorageOptions | None = None,
    base_store_params: BaseStoreParams | None = None,
    namespace_impl: str | None = None,
    namespace_properties: Mapping[str, str] | None = None,
    namespace_client: object | None = None,
    table_id: Sequence[str] | None = None,
) -> Dataset:
    """Opens a table at a version or a tag; by default, the latest.

    An open table of Pennon, pylance or LanceDB can take the place of `uri`, and so can a namespace
    and a `table_id`. See `docs/branches.md` and `docs/namespaces.md`.
    """
    place = to_place(
        uri,
        branch=branch,
        storage_options=storage_options,
        base_store_params=base_store_params,
        namespace_impl=namespace_impl,
        namespace_properties=namespace_properties,
        namespace_client=namespace_client,
        table_id=table_id,
    )
    table = open_place(place, version)
    if branch not in (None, found := table.branch or MAIN_BRANCH):
        raise InvalidInputError(f"{version!r} is on the branch {found!r}, not on {branch!r}")
    return table


def write_dataset(
    data_obj: Any,
    uri: UriOrDataset | None = None,
    schema: pa.Schema | None = None,
    mode: str = "create",
    *,
    max_rows_per_file: int | None = None,
    max_bytes_per_file: int | None = None,
    data_storage_version: str | None = None,
    enable_stable_row_ids: bool = False,
    initial_bases: Iterable[DatasetBasePath] | None = None,
    target_bases: Iterable[str] | None = None,
    external_blob_mode: str | None = None,
    allow_external_blob_outside_bases: bool = False,
    branch: str | None = None,
    storage_options: StorageOptions | None = None,
    base_store_params: BaseStoreParams | None = None,
    namespace_impl: str | None = None,
    namespace_properties: Mapping[str, str] | None = None,
    namespace_client: object | None = None,
    table_id: Sequence[str] | None = None,
) -> Dataset:
    """Writes rows with one commit or none, and returns the new version.

    Args:
        data_obj: A table, a DataFrame, a dict of arrays, an Arrow stream, an iterable of batches,
            `Files`, or the path or URI of a file or a folder.
        schema: What to cast the data to. An append casts to the table's own schema, and may leave
            out nullable columns.
        mode: `create` fails if the table exists; `append` and `overwrite` create it if need be.
        max_rows_per_file: The most rows in a fragment; 1,048,576.
        data_storage_version: The file format. By default the table's own, or `2.2`.
        initial_bases: Other folders for data files or external blobs, for a new table.
        target_bases: The names or paths of the bases that take the new data files in turn.
        external_blob_mode: `reference` stores a blob's URI, and `ingest` the bytes that it points
            at. The default is `reference`, but a folder of files is ingested.
        table_id: In a namespace, which declares the table if it is new. See `docs/namespaces.md`.
    """
    place = to_place(
        uri,
        creating=True,
        branch=branch,
        storage_options=storage_options,
        base_store_params=base_store_params,
        namespace_impl=namespace_impl,
        namespace_properties=namespace_properties,
        namespace_client=namespace_client,
        table_id=table_id,
    )
    own = uri if isinstance(uri, Dataset) and branch is None else None
    native, access = write_rows(
        data_obj,
        place,
        place.resolve if own is None else lambda: (own.uri, own._access),
        schema,
        mode=mode,
        initial_bases=initial_bases,
        target_bases=target_bases,
        external_blob_mode=external_blob_mode,
        allow_external_blob_outside_bases=allow_external_blob_outside_bases,
        max_rows_per_file=max_rows_per_file,
        max_bytes_per_file=max_bytes_per_file,
        data_storage_version=data_storage_version,
        enable_stable_row_ids=enable_stable_row_ids,
    )
    return Dataset(native, place, access)
