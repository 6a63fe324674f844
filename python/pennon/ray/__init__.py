"""The same jobs on a Ray cluster. `import pennon.ray as lr` stands in for `import lance_ray as lr`.

See `docs/ray.md`. Ray Data is slow to import, so only the calls that need it do that.
"""

try:
    import ray  # noqa: F401
except ModuleNotFoundError as error:
    raise ModuleNotFoundError("pennon.ray needs Ray: pip install 'pennon[ray]'") from error

from pennon._results import JobResult as UpdateColumnsResult
from pennon.ray._jobs import add_columns, add_columns_from, preview, update_columns
from pennon.ray._merge import merge_columns, merge_columns_from
from pennon.ray._refresh import refresh
from pennon.ray._tables import compact_files, read_lance, write_lance

__all__ = [
    "UpdateColumnsResult",
    "add_columns",
    "add_columns_from",
    "compact_files",
    "merge_columns",
    "merge_columns_from",
    "preview",
    "read_lance",
    "refresh",
    "update_columns",
    "write_lance",
]
