"""An open table, as the code below `Dataset` sees it; and its use in place of a URI."""

from collections.abc import MutableMapping
from typing import Any

from pennon import _native
from pennon._arguments import Uri, refuse_given
from pennon._place.place import Place, PlaceOptions


class Handle:
    """One version of a table, where the table is, and the access with which it was opened."""

    def __init__(self, native: _native.Dataset, place: Place, access: _native.Access) -> None:
        self._native = native
        self._place = place.pinned(native.uri)
        self._access = access


UriOrDataset = Uri | Handle


def to_place(table: UriOrDataset | None, *, creating: bool = False, **options: Any) -> Place:
    """`options` are those of `Place`. A dataset has its own, and its version plays no part."""
    if isinstance(table, Handle):
        refuse_given("an open dataset", **options)
        return table._place
    return Place(table, creating=creating, **options)


def take_place(table: UriOrDataset | None, options: MutableMapping[str, Any]) -> Place:
    """Takes the `PlaceOptions` out of `options`."""
    own = {name: options.pop(name, None) for name in PlaceOptions.__annotations__}
    return to_place(table, **own)
