"""For tests that meddle with the requests of a commit."""

from contextlib import contextmanager

import lance

from support.http_proxy import Proxy
from support.tables import numbers


@contextmanager
def four_rows_behind_a_proxy(bucket):
    """Its options allow no retry, so each fault that it injects shows."""
    numbers(bucket.uri, 4, 2, storage_options=bucket.storage_options)
    with Proxy(bucket) as proxy:
        proxy.storage_options |= {"client_max_retries": "0"}
        yield proxy


def theirs(bucket):
    return lance.dataset(bucket.uri, storage_options=bucket.storage_options)


def is_commit(request):
    return request.method == "PUT" and request.path.endswith(".manifest")
