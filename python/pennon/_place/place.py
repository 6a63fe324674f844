"""Where a table is: at a URI, or under an id in a namespace; and on which branch."""

import os
import pickle
from collections.abc import Mapping, Sequence
from copy import copy
from typing import Any, TypedDict

from pennon import _native
from pennon._arguments import (
    MAIN_BRANCH,
    BaseStoreParams,
    StorageOptions,
    Uri,
    local_path,
    to_access,
    to_name,
    to_names,
    to_uri,
)
from pennon._place.namespaces import locate
from pennon._safe_text import described, masked
from pennon.errors import InvalidInputError


class PlaceOptions(TypedDict, total=False):
    """What a job takes beside `uri`, or in its place."""

    branch: str | None
    storage_options: StorageOptions | None
    base_store_params: BaseStoreParams | None
    namespace_impl: str | None
    namespace_properties: Mapping[str, str] | None
    table_id: Sequence[str] | None


class Place:
    """The caller's own words for a table. Small, and safe to pickle: nothing vended is kept.

    With `creating`, a namespace that lacks the table declares it, at `uri` if that is given too.
    """

    _branch: str | None = None

    def __init__(
        self,
        uri: Uri | None = None,
        *,
        branch: str | None = None,
        storage_options: StorageOptions | None = None,
        base_store_params: BaseStoreParams | None = None,
        namespace_impl: str | None = None,
        namespace_properties: Mapping[str, str] | None = None,
        namespace_client: object | None = None,
        table_id: Sequence[str] | None = None,
        creating: bool = False,
    ) -> None:
        named = (namespace_impl, namespace_properties, namespace_client, table_id)
        if any(each is not None for each in named):
            if uri is not None and not creating:
                raise InvalidInputError("give either a uri or a namespace and a table_id, not both")
            _check_namespace(*named)
        elif uri is None:
            raise InvalidInputError("give either a uri, or a namespace and a table_id")
        access = to_access(storage_options, base_store_params)
        self._storage_options = access.storage_options
        self._base_store_params = access.base_store_params
        self._uri = None if uri is None else to_uri(uri)
        self._impl = namespace_impl
        self._properties = _to_properties(namespace_impl, namespace_properties)
        self._client = namespace_client
        self._table_id = [] if table_id is None else to_names("table_id", table_id)
        if table_id is not None and not (self._table_id and all(self._table_id)):
            raise InvalidInputError("table_id must be one or more names, none of them empty")
        self._creating = creating and branch in (None, MAIN_BRANCH)
        self._branch = _to_branch(branch)

    def __repr__(self) -> str:
        return masked(f"<Place {self._table_id or self._uri!r}>")

    def __getstate__(self) -> dict[str, Any]:
        try:
            pickle.dumps(self._client)
        except (pickle.PicklingError, TypeError, AttributeError):
            raise InvalidInputError(
                "this namespace_client cannot be sent to another process; give namespace_impl and "
                "namespace_properties instead"
            ) from None
        return self.__dict__

    def __copy__(self) -> "Place":
        twin = object.__new__(Place)
        twin.__dict__.update(self.__dict__)
        return twin

    @property
    def storage_options(self) -> Mapping[str, str]:
        """The caller's own, without any that a namespace vends."""
        return self._storage_options

    def resolve(self) -> tuple[str, _native.Access]:
        """Asks the namespace, if any. Credentials are renewed while the access is in use."""
        access = to_access(self._storage_options, self._base_store_params)
        uri = self._uri
        if self._table_id:
            namespace = self._impl if self._client is None else self._client
            uri = locate(namespace, self._properties, self._table_id, uri, self._creating, access)
        assert uri is not None
        if self._branch is not None:
            uri = _native.Dataset.uri_of_branch(uri, self._branch, access)
        return uri, access

    def pinned(self, uri: str) -> "Place":
        """For other processes, once resolved to `uri`: never declares, or finds another table."""
        twin = self.on_branch(None if self._branch == MAIN_BRANCH else self._branch)
        twin._uri, twin._creating = without_branch(uri, twin._branch), False
        return twin

    def on_branch(self, branch: str | None) -> "Place":
        twin = copy(self)
        twin._branch = _to_branch(branch)
        return twin


def without_branch(uri: str, branch: str | None) -> str:
    """The table's URI, given that of one of its branches."""
    return uri if branch is None else uri.rstrip("/").removesuffix(f"/tree/{branch}")


def _to_branch(branch: str | None) -> str | None:
    return None if branch is None else to_name("branch", branch)


def _check_namespace(impl: object, properties: object, client: object, table_id: object) -> None:
    if client is not None and (impl is not None or properties is not None):
        raise InvalidInputError(
            "namespace_client takes the place of namespace_impl and its properties"
        )
    if client is None and not isinstance(impl, str):
        raise InvalidInputError(f"namespace_impl must name a namespace, not {described(impl)}")
    if client is not None and not hasattr(client, "describe_table"):
        raise InvalidInputError(f"namespace_client cannot be a {type(client).__name__}")
    if table_id is None:
        raise InvalidInputError("a namespace needs a table_id")


def _to_properties(impl: str | None, given: Mapping[str, Any] | None) -> dict[str, str]:
    # No value is quoted, since any may be a secret.
    if given is not None and not isinstance(given, Mapping):
        raise InvalidInputError("namespace_properties must be a dict of strings")
    properties = {}
    for key, value in (given or {}).items():
        if not isinstance(key, str) or not isinstance(value, str | os.PathLike):
            raise InvalidInputError(f"namespace property {key!r} must be a string")
        properties[key] = to_uri(value)
    # Another process has another working directory.
    if impl == "dir" and (root := local_path(properties.get("root", ""))):
        properties["root"] = os.path.abspath(root)
    return properties
