"""CSV as people save it.

`layout` finds the table in the file, and `cells` reads it as text. A first pass over all cells
(`column`) settles each column's type, and a second converts them.
"""

from pennon._sources.csv.reader import read_csv

__all__ = ["read_csv"]
