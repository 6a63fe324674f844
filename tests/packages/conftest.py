from support import no_cloud  # noqa: F401
from support.buckets import bucket  # noqa: F401
from support.minio_server import minio  # noqa: F401
