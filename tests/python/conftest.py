import pytest

import no_cloud  # noqa: F401
from command_line import cli  # noqa: F401
from minio_server import bucket, minio  # noqa: F401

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
