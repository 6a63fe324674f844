"""Fast, safe backfills for Lance tables."""

from pennon import _log, _native, _tokens
from pennon._calls.per_row import per_row
from pennon._computed.definition import Computed
from pennon._computed.refresh import RefreshResult, refresh, undeclare
from pennon._computed.status import ColumnStatus, Status, status
from pennon._dataset import Dataset
from pennon._dataset.maintenance import CleanupStats, CompactionMetrics
from pennon._dataset.opening import dataset, write_dataset
from pennon._dataset.reading import Fragment
from pennon._dataset.scanner import Scanner
from pennon._jobs.backfill import add_columns, preview, update_columns
from pennon._jobs.merge import merge_columns
from pennon._jobs.progress import Progress
from pennon._jobs.registry import JobInfo, abort_job, list_jobs
from pennon._jobs.transforms import BatchUDF, batch_udf
from pennon._results import JobResult
from pennon._sources import Files
from pennon._staged import AlignmentPlan, AlignmentTask, StagedJob
from pennon._values.blobs import Blob, BlobFile, DatasetBasePath, blob_array, blob_field
from pennon.errors import (
    CallTimeoutError,
    CommitConflictError,
    CommitUnknownError,
    CorruptDataError,
    InvalidInputError,
    PennonError,
    StorageError,
    UnsupportedError,
)

__version__: str = _native.version()
_log.connect()
_tokens.connect()

__all__ = [
    "AlignmentPlan",
    "AlignmentTask",
    "BatchUDF",
    "Blob",
    "BlobFile",
    "CallTimeoutError",
    "CleanupStats",
    "ColumnStatus",
    "CommitConflictError",
    "CommitUnknownError",
    "CompactionMetrics",
    "Computed",
    "CorruptDataError",
    "Dataset",
    "DatasetBasePath",
    "Files",
    "Fragment",
    "InvalidInputError",
    "JobInfo",
    "JobResult",
    "PennonError",
    "Progress",
    "RefreshResult",
    "Scanner",
    "StagedJob",
    "Status",
    "StorageError",
    "UnsupportedError",
    "__version__",
    "abort_job",
    "add_columns",
    "batch_udf",
    "blob_array",
    "blob_field",
    "dataset",
    "list_jobs",
    "merge_columns",
    "per_row",
    "preview",
    "refresh",
    "status",
    "undeclare",
    "update_columns",
    "write_dataset",
]
