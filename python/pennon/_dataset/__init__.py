"""`Dataset`: opening, reading, writing and looking after a table."""

from pennon._dataset.dataset import Dataset, open_place

__all__ = ["Dataset", "open_place"]
