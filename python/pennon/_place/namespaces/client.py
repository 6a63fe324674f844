"""The calls that Pennon makes to a namespace, with retries, and with errors that hold no secret."""

import os
import time
from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from types import ModuleType
from typing import Any
from urllib.parse import unquote

from pennon._arguments import local_path
from pennon._safe_text import masked, secrets_in
from pennon.errors import (
    CommitUnknownError,
    InvalidInputError,
    PennonError,
    StorageError,
    UnsupportedError,
)

_PAUSES = (0.1, 0.4, 1.6)

# By the names of `lance_namespace.ErrorCode`.
_MISSING = {"NAMESPACE_NOT_FOUND", "TABLE_NOT_FOUND"}
_TAKEN = {"TABLE_ALREADY_EXISTS", "CONCURRENT_MODIFICATION"}
_PASSING = {"SERVICE_UNAVAILABLE", "THROTTLING"}
_REFUSALS: dict[str, type[PennonError]] = {
    **dict.fromkeys([*_MISSING, "INVALID_INPUT", "INVALID_TABLE_STATE"], InvalidInputError),
    **dict.fromkeys(["PERMISSION_DENIED", "UNAUTHENTICATED"], StorageError),
    "UNSUPPORTED": UnsupportedError,
}


@dataclass(frozen=True)
class Description:
    location: str
    managed_versioning: bool
    storage_options: dict[str, str] = field(repr=False)


@dataclass(frozen=True)
class _Failure:
    code: str
    message: str

    def error(self, otherwise: type[PennonError] = StorageError) -> PennonError:
        return _REFUSALS.get(self.code, otherwise)(self.message)


class Client:
    """Stands before a `LanceNamespace`. Raises only Pennon's errors, and chains none to them."""

    def __init__(self, source: object, properties: Mapping[str, str]) -> None:
        """`source` is a namespace, or the name of an implementation."""
        self._models = _import_package()
        self._source = source
        self._properties = dict(properties)
        self._own_secrets = secrets_in(properties)
        self._vended_secrets: deque[str] = deque(maxlen=256)
        self._process = os.getpid()
        self._namespace = self._connect()

    def describe(self, table_id: list[str]) -> Description:
        return self._description(table_id, self._describe(table_id))

    def declare(self, table_id: list[str], location: str | None) -> Description:
        """Describes the table, after declaring it unless the namespace has it."""
        reply = self._describe(table_id)
        # The clients of Glue, Hive, Unity, Polaris and Iceberg raise errors without a code.
        if isinstance(reply, _Failure) and reply.code in {*_MISSING, ""}:
            request = self._models.DeclareTableRequest(
                id=table_id, location=location, vend_credentials=True
            )
            reply = self._retry("declare_table", request)
            if isinstance(reply, _Failure) and reply.code in {*_TAKEN, ""}:
                again = self._describe(table_id)
                reply = reply if isinstance(again, _Failure) and not reply.code else again
        return self._description(table_id, reply)

    def list_versions(self, table_id: list[str], only_latest: bool) -> list[tuple[int, str]]:
        """The number and the manifest's path of each."""
        versions: list[tuple[int, str]] = []
        token = None
        while True:
            request = self._models.ListTableVersionsRequest(
                id=table_id, descending=True, limit=1 if only_latest else None, page_token=token
            )
            page = self._retry("list_table_versions", request)
            if isinstance(page, _Failure):
                raise page.error()
            versions += [(each.version, each.manifest_path) for each in page.versions]
            if (only_latest and versions) or not page.page_token:
                return versions
            if page.page_token == token:
                raise StorageError(f"the namespace repeats a page of the versions of {table_id}")
            token = page.page_token

    def create_version(self, table_id: list[str], **version: Any) -> bool:
        """False if it is taken. Sends once; any failure but a refusal is `CommitUnknownError`."""
        request = self._models.CreateTableVersionRequest(id=table_id, **version)
        reply = self._call("create_table_version", request)
        if isinstance(reply, _Failure) and reply.code not in _TAKEN:
            raise reply.error(CommitUnknownError)
        return not isinstance(reply, _Failure)

    def _connect(self) -> Any:
        if not isinstance(self._source, str):
            return self._source
        if self._source == "rest":
            from pennon._place.namespaces.rest import RestNamespace

            return RestNamespace(self._properties)
        try:
            return self._models.connect(self._source, self._properties)
        except Exception as error:
            why = self._explain(error)
        raise InvalidInputError(f"cannot connect to the namespace {self._source!r}: {why}")

    def _describe(self, table_id: list[str]) -> Any:
        request = self._models.DescribeTableRequest(id=table_id, vend_credentials=True)
        return self._retry("describe_table", request)

    def _description(self, table_id: list[str], reply: Any) -> Description:
        if isinstance(reply, _Failure):
            raise reply.error()
        if not getattr(reply, "location", None):
            raise StorageError(f"the namespace gave no location for table {table_id}")
        options = dict(reply.storage_options or {})
        if not all(isinstance(each, str) for each in (*options, *options.values())):
            raise StorageError(f"the namespace's options for table {table_id} are not strings")
        self._vended_secrets.extend(secrets_in(options))
        return Description(reply.location, bool(reply.managed_versioning), options)

    def _retry(self, method: str, request: Any) -> Any:
        for pause in _PAUSES:
            reply = self._call(method, request)
            if not isinstance(reply, _Failure) or reply.code not in _PASSING:
                return reply
            time.sleep(pause)
        return self._call(method, request)

    def _call(self, method: str, request: Any) -> Any:
        """The reply, or a `_Failure`."""
        if self._process != os.getpid():
            # A forked child must not share its parent's connections.
            self._namespace, self._process = self._connect(), os.getpid()
        try:
            return getattr(self._namespace, method)(request)
        except Exception as error:
            known = isinstance(error, self._models.LanceNamespaceError)
            code = getattr(getattr(error, "code", None), "name", "") if known else ""
            action = f"the namespace's {method} failed for table {request.id}"
            return _Failure(code, f"{action}: {self._explain(error)}")

    def _explain(self, error: Exception) -> str:
        kind = type(error).__name__
        # These quote the reply, and so credentials that have not been seen yet.
        if kind in ("ValidationError", "JSONDecodeError"):
            return f"the reply is malformed ({kind})"
        return masked(f"{kind}: {error}", [*self._own_secrets, *self._vended_secrets])[:1000]


def connect(namespace: object, properties: Mapping[str, str]) -> Client:
    if isinstance(namespace, str):
        return _shared_client(namespace, tuple(sorted(properties.items())))
    return Client(namespace, {})


def same_location(one: str, other: str) -> bool:
    """A namespace may give one place now as a path, and now as a URI."""

    def plain(uri: str) -> str:
        path = local_path(uri)
        return unquote(uri).rstrip("/") if path is None else os.path.abspath(path)

    return plain(one) == plain(other)


@lru_cache(maxsize=16)
def _shared_client(impl: str, properties: tuple[tuple[str, str], ...]) -> Client:
    return Client(impl, dict(properties))


def _import_package() -> ModuleType:
    try:
        import lance_namespace
    except ImportError:
        message = "any namespace but dir needs `pip install 'pennon[namespaces]'`"
        raise UnsupportedError(message) from None
    package: ModuleType = lance_namespace
    return package
