from support import no_cloud  # noqa: F401
from support.minio_server import bucket, minio  # noqa: F401
