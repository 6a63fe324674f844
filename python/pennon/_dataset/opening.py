"""The two ways to get a `Dataset`: opening a table, and writing one."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import pyarrow as pa

from pennon import _native
from pennon._arguments import (
    BaseStoreParams,
    StorageOptions,
    to_schema,
    write_options,
)
from pennon._dataset.dataset import Dataset, open_place
from pennon._place import UriOrDataset, to_place
from pennon._values.blobs import DatasetBasePath
from pennon._values.streams import has_arrow_types, to_stream
from pennon.errors import InvalidInputError


def _schema_at(uri: str, access: _native.Access) -> pa.Schema | None:
    try:
        return _native.Dataset.open(uri, None, access).schema
    except InvalidInputError as error:
        if "no Lance table" not in str(error):
            raise
        return None


def dataset(
    uri: UriOrDataset | None = None,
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

    Another `Dataset` of the table, or a namespace and a `table_id`, can take the place of `uri`.
    See `docs/namespaces.md`.
    """
    place = to_place(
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
    uri: UriOrDataset | None = None,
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
    place = to_place(
        uri,
        creating=True,
        storage_options=storage_options,
        base_store_params=base_store_params,
        namespace_impl=namespace_impl,
        namespace_properties=namespace_properties,
        namespace_client=namespace_client,
        table_id=table_id,
    )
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
