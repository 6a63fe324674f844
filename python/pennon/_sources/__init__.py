"""The one reader of Parquet, Arrow, CSV and JSON Lines files, and of folders of blobs."""

from pennon._sources.options import Files
from pennon._sources.reading import is_files, read_files
from pennon._sources.source import Source, Target

__all__ = ["Files", "Source", "Target", "is_files", "read_files"]
