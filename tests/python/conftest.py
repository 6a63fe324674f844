import hypothesis
import pytest

from support import no_cloud  # noqa: F401
from support.buckets import bucket  # noqa: F401
from support.command_line import cli  # noqa: F401
from support.minio_server import minio  # noqa: F401
from support.service import service  # noqa: F401
from support.written_tables import _judge_written_tables, pytest_runtest_makereport  # noqa: F401

pytest.register_assert_rewrite(
    "support.histories",
    "support.incrementing",
    "support.judge",
    "support.pipeline",
    "support.rivals",
    "support.tables",
)

UNTIMED = {
    "deadline": None,
    "suppress_health_check": list(hypothesis.HealthCheck),
    "database": None,
}
hypothesis.settings.register_profile("seeded", max_examples=15, derandomize=True, **UNTIMED)
hypothesis.settings.register_profile("fresh", max_examples=40, derandomize=False, **UNTIMED)
hypothesis.settings.load_profile("seeded")


def pytest_configure(config):
    config.addinivalue_line("markers", "unjudged(why): its tables are not put to the judge")


def pytest_addoption(parser):
    parser.addoption("--seeds", type=int, default=1, help="rounds of each generated test")


def pytest_generate_tests(metafunc):
    if "round_" in metafunc.fixturenames:
        metafunc.parametrize("round_", range(metafunc.config.getoption("seeds")))


@pytest.fixture
def outside(tmp_path):
    from support.blobs import Outside

    return Outside(tmp_path / "outside")


@pytest.fixture
def uri(tmp_path):
    return tmp_path / "table.lance"
