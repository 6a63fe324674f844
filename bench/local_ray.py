"""A Ray cluster on this machine that talks to no other. The Ray tests use it too.

Import this before Ray, which reads some of these settings only once.
"""

import os
import socket
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from unittest.mock import patch

os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
# Makes the nodes' address 127.0.0.1. Otherwise Ray finds one by its route to a public host.
os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"
os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
os.environ["OPENBLAS_NUM_THREADS"] = "1"
for name in ("RAY_ADDRESS", "CUDA_VISIBLE_DEVICES"):
    os.environ.pop(name, None)

OBJECT_STORE = 100 << 20


@contextmanager
def cluster(*nodes: dict[str, Any]) -> Iterator[Any]:
    """Each node is a dict of its resources, and the first is the head. Sets `RAY_ADDRESS`."""
    import ray
    from ray.cluster_utils import Cluster

    # The folder's path must be short, since it holds sockets.
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home, socket.socket() as deaf:
        # Without this file, the head asks each cloud's metadata service where it is.
        Path(home, "ray_bootstrap_config.yaml").write_text("{}")
        # The head also reports that reporting is off.
        deaf.bind(("127.0.0.1", 0))
        report = f"http://127.0.0.1:{deaf.getsockname()[1]}"
        started = Cluster(enable_token_auth=False)
        with patch.dict(os.environ, RAY_TMPDIR=home, RAY_USAGE_STATS_REPORT_URL=report):
            try:
                with patch.dict(os.environ, HOME=home):
                    for node in nodes:
                        started.add_node(
                            include_dashboard=False, object_store_memory=OBJECT_STORE, **node
                        )
                os.environ |= {"RAY_ADDRESS": started.address, "RAY_AUTH_MODE": "disabled"}
                yield started
            finally:
                ray.shutdown()
                started.shutdown()
