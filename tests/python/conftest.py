import os

import pytest

# No library may look for a cloud's metadata service.
os.environ["AWS_EC2_METADATA_DISABLED"] = "true"

pytest.register_assert_rewrite("support")


def pytest_addoption(parser):
    parser.addoption("--seeds", type=int, default=1, help="rounds of each generated test")


def pytest_generate_tests(metafunc):
    if "round_" in metafunc.fixturenames:
        metafunc.parametrize("round_", range(metafunc.config.getoption("seeds")))


@pytest.fixture
def uri(tmp_path):
    return tmp_path / "table.lance"
