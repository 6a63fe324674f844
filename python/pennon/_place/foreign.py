"""Where the open tables of pylance and LanceDB are. Neither library is imported.

Their `uri` names the main branch even when they are on another, and says nothing of a namespace
that manages the table's versions. Both come from private attributes, for want of public ones.
"""

import os
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, Protocol

from pennon import _native
from pennon._arguments import MAIN_BRANCH, local_path
from pennon._place.place import Place
from pennon._values.arrays import is_instance
from pennon.errors import InvalidInputError, UnsupportedError

_SAME_INSTANT = 1e-5
"""In seconds. pylance gives a file's time to the microsecond."""


class ForeignTable(Protocol):
    """A `lance.LanceDataset`, or a table of `lancedb.connect`."""

    @property
    def uri(self) -> str: ...

    @property
    def version(self) -> int: ...


def is_foreign(table: object) -> bool:
    return is_instance(table, "lance", "LanceDataset") or is_instance(
        table, "lancedb.table", "LanceTable"
    )


def place_of_foreign(table: Any) -> Place | None:
    """`None` for anything that is no table of theirs."""
    if is_instance(table, "lancedb.table", "AsyncTable"):
        raise UnsupportedError(
            "an AsyncTable does not say which namespace it is in; open the table with "
            "lancedb.connect, or give its URI and branch"
        )
    if is_instance(table, "lancedb.remote.table", "RemoteTable"):
        raise UnsupportedError("a remote LanceDB table has no files that Pennon can reach")
    if not is_foreign(table):
        return None
    try:
        return _of_lancedb(table) if hasattr(table, "current_branch") else _of_pylance(table)
    except AttributeError as error:
        raise UnsupportedError(
            f"this release of {type(table).__name__} does not say where its table is ({error}); "
            "give the URI, with its branch and storage_options"
        ) from None


def _of_pylance(dataset: Any) -> Place:
    in_namespace = dataset._namespace_client is not None
    if not in_namespace:
        _check_leads_to_its_files(dataset)
    branch = _native.Dataset.branch_of_manifest(dataset._ds.serialized_manifest())
    return Place(
        None if in_namespace else dataset.uri,
        branch=None if branch == MAIN_BRANCH else branch,
        storage_options=_for_the_store(dataset._storage_options),
        base_store_params=dataset._base_store_params,
        namespace_client=dataset._namespace_client,
        table_id=dataset._table_id if in_namespace else None,
    )


def _check_leads_to_its_files(dataset: Any) -> None:
    """pylance keeps a relative path as it was given, and does not say what it was relative to."""
    path = local_path(dataset.uri)
    if path is None or os.path.isabs(path):
        return
    for file in dataset.all_files().read_next_batch().to_pylist():
        with suppress(FileNotFoundError):
            here = os.stat(os.path.join(path, file["path"])).st_mtime
            if abs(here - file["last_modified"].timestamp()) < _SAME_INSTANT:
                return
    raise InvalidInputError(
        f"this dataset was opened as {dataset.uri!r} in another working directory; "
        "open it by an absolute path"
    )


def _of_lancedb(table: Any) -> Place:
    connection = table._conn
    namespace: dict[str, Any] = {}
    if table._namespace_client is not None:
        namespace = {"namespace_client": table._namespace_client}
    if getattr(connection, "_namespace_client_impl", None) is not None:
        namespace = {
            "namespace_impl": connection._namespace_client_impl,
            "namespace_properties": connection._namespace_client_properties,
        }
    elif not namespace and connection.uri.startswith("namespace://"):
        namespace = {"namespace_client": connection.namespace_client()}
    if not namespace:
        options = _for_the_store(table.initial_storage_options())
        return Place(table.uri, branch=table.current_branch(), storage_options=options)
    # The table's own options hold what the namespace has vended, which Pennon asks for anew.
    options = _for_the_store(
        {**(connection.storage_options or {}), **(table._storage_options or {})}
    )
    table_id = [*table.namespace, table.name]
    return Place(
        branch=table.current_branch(), storage_options=options, table_id=table_id, **namespace
    )


def _for_the_store(options: Mapping[str, str] | None) -> dict[str, str]:
    """Without the keys that only say how LanceDB makes tables, or when vended keys expire."""
    return {
        key: value
        for key, value in (options or {}).items()
        if not key.startswith("new_table_")
        and key not in ("expires_at_millis", "refresh_offset_millis")
    }
