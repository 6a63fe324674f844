"""Serves the engine for one table: renews its credentials ahead of time, and handles versions."""

import os
import threading
import time

from pennon import _native
from pennon._place.namespaces.client import Client, Description, same_location
from pennon.errors import PennonError, StorageError

_DEFAULT_OFFSET_MILLIS = 60_000
_SHORTEST_PAUSE = 0.1
_RETRY_PAUSE = 1.0

# The engine only borrows a link, so that it never needs the GIL to let go of one.
_links: set["_Link"] = set()


class _Versions:
    """What the engine calls, on the thread that opens or commits."""

    def __init__(self, client: Client, table_id: list[str]) -> None:
        self._client = client
        self._table_id = table_id

    def list(self, only_latest: bool) -> object:
        return self._client.list_versions(self._table_id, only_latest)

    def create(self, version: int, path: str, size: int, naming: str) -> bool:
        return self._client.create_version(
            self._table_id,
            version=version,
            manifest_path=path,
            manifest_size=size,
            naming_scheme=naming,
        )


class _Link:
    def __init__(self, client: Client, table_id: list[str], table: Description) -> None:
        self._client = client
        self._table_id = table_id
        self._location = table.location
        self._versions = _Versions(client, table_id) if table.managed_versioning else None
        self.catalog = _native.Catalog(self._versions)
        self._due = self._push(table)

    def start(self) -> None:
        if self._due is not None:
            threading.Thread(target=self._keep_fresh, name="pennon-renewal", daemon=True).start()

    def _push(self, table: Description) -> float | None:
        """Returns when to renew."""
        options = dict(table.storage_options)
        try:
            offset = int(options.pop("refresh_offset_millis", _DEFAULT_OFFSET_MILLIS)) / 1000
            expires = options.pop("expires_at_millis", None)
            expiry = None if expires is None else int(expires) / 1000
        except (ValueError, OverflowError):
            raise StorageError("the namespace gave an expiry that is not a number") from None
        now = time.time()
        if expiry is None or expiry <= now:
            # If they seem expired already, the clocks disagree, and the store is the judge.
            self.catalog.push(options, None, offset)
            return None if expiry is None else now + _RETRY_PAUSE
        self.catalog.push(options, expiry, offset)
        return max(expiry - min(max(offset, 1), (expiry - now) / 2), now + _SHORTEST_PAUSE)

    def _keep_fresh(self) -> None:
        while self._due is not None and self.catalog.in_use:
            # In short steps, since a sleep does not count the time that the machine is suspended.
            if (wait := self._due - time.time()) > 0:
                time.sleep(min(wait, 1))
                continue
            try:
                table = self._client.describe(self._table_id)
                if not same_location(table.location, self._location):
                    raise StorageError(f"table {self._table_id} has moved to {table.location}")
                self._due = self._push(table)
            except PennonError as error:
                self.catalog.report_trouble(str(error))
                self._due = time.time() + _RETRY_PAUSE


def attach(client: Client, table_id: list[str], table: Description, access: _native.Access) -> None:
    """Serves `access`, and all that is opened with it, until the last of them is gone."""
    _forget_unused()
    if not table.storage_options and not table.managed_versioning:
        return
    link = _Link(client, table_id, table)
    link.catalog.serve(access)
    _links.add(link)
    link.start()


def _forget_unused() -> None:
    _links.difference_update([link for link in _links.copy() if not link.catalog.in_use])


def _restart_in_child() -> None:
    _forget_unused()
    for link in _links.copy():
        link.start()


os.register_at_fork(after_in_child=_restart_in_child)
