import pytest

import local_ray  # isort: skip

import ray
from ray import cloudpickle

from on_ray import witness

cloudpickle.register_pickle_by_value(witness)


@pytest.fixture(scope="package")
def cluster():
    """Three nodes with one CPU each. Two of them declare a GPU."""
    gpu = {"num_cpus": 1, "num_gpus": 1}
    with local_ray.cluster({"num_cpus": 1}, gpu, gpu) as started:
        ray.init()
        yield started


@pytest.fixture(autouse=True)
def _on_the_cluster(cluster, request):
    cloudpickle.register_pickle_by_value(request.module)  # Workers cannot import the tests.


@pytest.fixture
def log(tmp_path):
    return witness.Log(tmp_path / "log")
