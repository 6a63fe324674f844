"""The fixture `bucket`: on S3, unless a mark such as `on_every_store` says otherwise."""

import pytest

from support.azure_server import AzureContainer
from support.google_gateway import GoogleBucket
from support.minio_server import Bucket


def on_stores(*names):
    return pytest.mark.parametrize("bucket", names, indirect=True)


on_every_store = on_stores("s3", "google", "azure")


@pytest.fixture
def bucket(request, minio):
    store = getattr(request, "param", "s3")
    if store == "s3":
        yield Bucket(minio)
        return
    bucket = GoogleBucket(minio) if store == "google" else AzureContainer()
    with bucket.server:
        yield bucket
