"""The wheels, the source distribution and the git repository, each in an empty environment."""

import json
import os
import re
import sys
import zipfile
from pathlib import Path

import lance
import pytest

from commands import CACHE, ROOT, code_of, run

# `make test-packages` has downloaded the dependencies.
OFFLINE = ["--no-index", "--no-cache-dir", "--find-links", ROOT / "build/wheelhouse"]
UNOPTIMISED = [
    "-Ccmake.build-type=None",
    "-Ccmake.version=>=4",  # So pip brings its own, in place of an older one of the system.
    "-Cbuild-dir=build/pip",
    "-Ccmake.define.PENNON_UNITY=LAYER",
    f"-Ccmake.define.CMAKE_CXX_COMPILER_LAUNCHER={Path(__file__).parent / 'cached-compiler.sh'}",
]
WHEELS = ROOT / os.environ.get("PENNON_WHEELS", "dist")
OLDEST_PYARROW = "pyarrow==19.*"
# Each library in a wheel, and the folder of its licence.
BUNDLED = {
    "libcrypto": "openssl",
    "libssl": "openssl",
    "libpennon_arrow": "arrow",
    "libpennon_arrow_compute": "arrow",
    "libpennon_arrow_s3": "arrow",
}


class Environment:
    def __init__(self, folder, python, *install):
        self.folder = folder
        self.python = folder / "env/bin/python"
        run(python, "-m", "venv", folder / "env")
        self.run("pip", "install", *OFFLINE, *install)

    def run(self, *command, **variables):
        path = f"{self.python.parent}:{os.defpath}"
        return run(*command, cwd=self.folder, PATH=path, **variables)

    def check_the_readme_example(self):
        installed = json.loads(self.run("pip", "list", "--format=json"))
        assert "pylance" not in [package["name"] for package in installed]
        self.run("python", "-c", code_of("README.md", "python"))
        rows = lance.dataset(self.folder / "reviews.lance").to_table().sort_by("id")
        assert rows["clean"].to_pylist() == ["great", "bad", "fine"]
        assert rows["embedding"].to_pylist() == [[5, 1], [3, 1], [4, 1]]
        assert "Fine" in self.run("pennon", "head", "reviews.lance")


def wheel_file(abi):
    (file,) = WHEELS.glob(f"pennon-*-{abi}-manylinux_2_28_*.whl")
    return file


@pytest.fixture(
    scope="module",
    params=[
        ("3.11", "cp311", "pyarrow"),
        ("3.12", "abi3", OLDEST_PYARROW),
        ("3.14", "abi3", "pyarrow"),
    ],
    ids=" ".join,
)
def wheel(request, tmp_path_factory):
    version, abi, pyarrow = request.param
    python = CACHE / f"python-{version}/bin/python"
    return Environment(tmp_path_factory.mktemp("wheel"), python, wheel_file(abi), pyarrow)


def test_the_wheel_runs_the_readme_example(wheel):
    wheel.check_the_readme_example()


@pytest.mark.parametrize("abi", ["cp311", "abi3"])
def test_the_wheel_bundles_few_libraries_and_has_the_licences_of_all(abi):
    names = zipfile.ZipFile(wheel_file(abi)).namelist()
    libraries = {found[1] for name in names if (found := re.search(r"/(lib\w+).*\.so", name))}
    assert libraries == set(BUNDLED)
    notices = {found[1] for name in names if (found := re.search(r"/licenses/(.+)/\w", name))}
    assert notices == {*BUNDLED.values(), "curl", "libstdc++", "nanobind"}


def backfill(bucket, imports="import pennon"):
    """A script whose keys come from a profile, so that it also starts and stops the AWS SDK."""
    options = {k: v for k, v in bucket.storage_options.items() if "access_key" not in k}
    place = f"{bucket.uri!r}, storage_options={options}"
    return f"""
{imports}
import pyarrow.compute as pc
pennon.write_dataset({{"x": [1, 2]}}, {place})
pennon.add_columns({place}, transform={{"y": "x * 10", "t": "regexp_replace(to_hex(x), '1', 'a')"}})
pennon.add_columns({place}, transform=lambda batch: {{"z": pc.negate(batch["y"])}})
assert pennon.dataset({place}).count_rows(pc.field("z").isin([-20])) == 1
"""


def check_backfill(wheel, bucket, script, *loader):
    keys = [f"{k} = {v}\n" for k, v in bucket.storage_options.items() if "access_key" in k]
    (wheel.folder / "keys").write_text("".join(["[default]\n", *keys]))
    wheel.run(*loader, wheel.python, "-c", script, AWS_SHARED_CREDENTIALS_FILE="keys")
    table = lance.dataset(bucket.uri, storage_options=bucket.storage_options).to_table()
    assert table.to_pydict() == {"x": [1, 2], "y": [10, 20], "t": ["a", "2"], "z": [-10, -20]}


@pytest.mark.parametrize(
    "imports",
    [
        "import pennon._native, pyarrow.fs, pyarrow.parquet",
        "import pyarrow.fs; pyarrow.fs.ensure_s3_initialized(); import pennon",
        "import os, sys; sys.setdlopenflags(os.RTLD_GLOBAL | os.RTLD_NOW); import pyarrow, pennon",
    ],
    ids=["pennon first", "pyarrow first", "pyarrow's symbols are global"],
)
def test_the_wheel_backfills_on_s3_beside_pyarrow(wheel, bucket, imports):
    check_backfill(wheel, bucket, backfill(bucket, imports))


def test_the_wheel_runs_on_the_libraries_of_enterprise_linux_8(wheel, bucket):
    (glibc,) = CACHE.glob("toolchain/*/sysroot/lib64")
    libraries = f"{glibc}:{CACHE}/old-libstdc++/lib"
    check = """
import os, pennon
assert os.confstr("CS_GNU_LIBC_VERSION") == "glibc 2.28"
assert "/old-libstdc++/lib/libstdc++" in open("/proc/self/maps").read()
"""
    # Without its own search path, conda's Python cannot prefer the libraries that came with it.
    libraries += f":{wheel.python.resolve().parents[1]}/lib"
    loader = [glibc / "ld-2.28.so", "--inhibit-rpath", "", "--library-path", libraries]
    check_backfill(wheel, bucket, backfill(bucket, check), *loader)


def test_a_type_checker_sees_the_types_in_the_wheel(wheel):
    script = """
import pennon
reveal_type(pennon.add_columns("t.lance", transform={"y": "x"}).rows_updated)
reveal_type(pennon._native.version())
"""
    mypy = [sys.executable, "-m", "mypy", "--python-executable", wheel.python]
    found = re.findall(r'Revealed type is "(?:builtins\.)?(.*)"', wheel.run(*mypy, "-c", script))
    assert found == ["int", "str"]


def test_an_install_from_source_distribution(tmp_path):
    run(sys.executable, "-m", "build", "--sdist", "--no-isolation", "-o", tmp_path, ROOT)
    (archive,) = tmp_path.glob("pennon-*.tar.gz")
    installed = Environment(tmp_path, sys.executable, *UNOPTIMISED, archive, OLDEST_PYARROW)
    installed.check_the_readme_example()


def test_an_install_from_source_in_git(tmp_path):
    commit = run("git", "rev-parse", "HEAD", cwd=ROOT).strip()
    url = f"git+{ROOT.as_uri()}@{commit}"
    Environment(tmp_path, sys.executable, *UNOPTIMISED, url).check_the_readme_example()
