"""The files that `import` and `merge-columns` read, as streams of batches."""

from pennon.cli._inputs.opening import is_table, open_source
from pennon.cli._inputs.options import Input
from pennon.cli._inputs.source import Target

__all__ = ["Input", "Target", "is_table", "open_source"]
