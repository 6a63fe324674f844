"""An open table, as the code below `Dataset` sees it."""

from pennon import _native
from pennon._place.place import Place


class Handle:
    """One version of a table, where the table is, and the access with which it was opened."""

    def __init__(self, native: _native.Dataset, place: Place, access: _native.Access) -> None:
        self._native = native
        self._place = place.pinned(native.uri)
        self._access = access
