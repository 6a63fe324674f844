"""An open table, as the code below `Dataset` sees it; and its use in place of a URI."""

from collections.abc import MutableMapping
from typing import Any, cast

from pennon import _native
from pennon._arguments import Uri, refuse_given
from pennon._place.foreign import ForeignTable, is_foreign, place_of_foreign
from pennon._place.place import Place, PlaceOptions


class Handle:
    """One version of a table, where the table is, and the access with which it was opened."""

    def __init__(self, native: _native.Dataset, place: Place, access: _native.Access) -> None:
        self._native = native
        self._place = place.on_branch(native.branch).pinned(native.uri)
        self._access = access


UriOrDataset = Uri | Handle | ForeignTable


def to_place(table: UriOrDataset | None, *, creating: bool = False, **options: Any) -> Place:
    """`options` are those of `Place`. An open table has its own, but for another `branch`.

    Its version plays no part.
    """
    place = table._place if isinstance(table, Handle) else place_of_foreign(table)
    if place is None:
        return Place(cast(Uri | None, table), creating=creating, **options)
    branch = options.pop("branch", None)
    refuse_given("an open dataset", **options)
    return place if branch is None else place.on_branch(branch)


def is_open_table(table: object) -> bool:
    """Whether it is ours, pylance's or LanceDB's."""
    return isinstance(table, Handle) or is_foreign(table)


def take_place(table: UriOrDataset | None, options: MutableMapping[str, Any]) -> Place:
    """Takes the `PlaceOptions` out of `options`."""
    own = {name: options.pop(name, None) for name in PlaceOptions.__annotations__}
    return to_place(table, **own)
