"""Where a table is, and how to reach it."""

from pennon._place.handle import Handle, UriOrDataset, is_open_table, take_place, to_place
from pennon._place.place import Place, PlaceOptions

__all__ = [
    "Handle",
    "Place",
    "PlaceOptions",
    "UriOrDataset",
    "is_open_table",
    "take_place",
    "to_place",
]
