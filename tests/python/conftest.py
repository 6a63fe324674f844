import os

import pytest

from command_line import cli  # noqa: F401
from minio_server import bucket, minio  # noqa: F401

# No library may look for a cloud's metadata service, or use the developer's account or proxy.
for name in [name for name in os.environ if name.startswith("AWS_")]:
    del os.environ[name]
os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
os.environ["AWS_CONFIG_FILE"] = os.environ["AWS_SHARED_CREDENTIALS_FILE"] = os.devnull
os.environ["no_proxy"] = os.environ["NO_PROXY"] = "127.0.0.1"

pytest.register_assert_rewrite("incrementing", "rivals", "support")


def pytest_addoption(parser):
    parser.addoption("--seeds", type=int, default=1, help="rounds of each generated test")


def pytest_generate_tests(metafunc):
    if "round_" in metafunc.fixturenames:
        metafunc.parametrize("round_", range(metafunc.config.getoption("seeds")))


@pytest.fixture
def outside(tmp_path):
    from blobs import Outside

    return Outside(tmp_path / "outside")


@pytest.fixture
def uri(tmp_path):
    return tmp_path / "table.lance"
