from minio_server import bucket, minio  # noqa: F401
