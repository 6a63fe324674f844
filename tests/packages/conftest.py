import no_cloud  # noqa: F401
from minio_server import bucket, minio  # noqa: F401
