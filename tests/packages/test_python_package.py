"""The wheel, the source distribution and the git repository, each in an empty environment."""

import json
import os
import re
import sys
from pathlib import Path

import lance
import pytest

from commands import ROOT, code_of, run

# `make test-packages` has downloaded the dependencies.
OFFLINE = ["--no-index", "--no-cache-dir", "--find-links", ROOT / "build/wheelhouse"]
UNOPTIMISED = [
    "-Ccmake.build-type=None",
    "-Ccmake.version=>=4",  # So pip brings its own, in place of an older one of the system.
    "-Cbuild-dir=build/pip",
    f"-Ccmake.define.CMAKE_CXX_COMPILER_LAUNCHER={Path(__file__).parent / 'cached-compiler.sh'}",
]
# What every manylinux system has.
SYSTEM = re.compile(r"(ld-linux.*|lib(c|dl|gcc_s|m|pthread|resolv|rt|stdc\+\+|z))\.so\.\d+")


class Environment:
    def __init__(self, folder, *install):
        self.folder = folder
        self.python = folder / "env/bin/python"
        run(sys.executable, "-m", "venv", folder / "env")
        self.run("pip", "install", *OFFLINE, *install)
        (self.packages,) = folder.glob("env/lib/*/site-packages")

    def run(self, *command):
        return run(*command, cwd=self.folder, PATH=f"{self.python.parent}:{os.defpath}")

    def check_the_readme_example(self):
        installed = json.loads(self.run("pip", "list", "--format=json"))
        assert "pylance" not in [package["name"] for package in installed]
        self.run("python", "-c", code_of("README.md", "python"))
        rows = lance.dataset(self.folder / "reviews.lance").to_table().sort_by("id")
        assert rows["clean"].to_pylist() == ["great", "bad", "fine"]
        assert rows["embedding"].to_pylist() == [[5, 1], [3, 1], [4, 1]]
        assert "Fine" in self.run("pennon", "head", "reviews.lance")


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    newest = max((ROOT / "dist").glob("pennon-*.whl"), key=os.path.getmtime)
    return Environment(tmp_path_factory.mktemp("wheel"), newest)


def test_the_wheel_runs_the_readme_example(wheel):
    wheel.check_the_readme_example()


def test_the_wheel_holds_libcurl_and_takes_arrow_from_pyarrow(wheel):
    (extension,) = wheel.packages.glob("pennon/_native.*.so")
    found = dict(re.findall(r"(\S+) => (\S+)", run("ldd", extension)))
    homes = {
        name: Path(path).resolve().parent
        for name, path in found.items()
        if not SYSTEM.fullmatch(name)
    }
    assert any(name.startswith("libcurl") for name in homes)
    assert any(name.startswith("libcrypto") for name in homes)
    for name, home in homes.items():
        owner = "pyarrow" if name.startswith("libarrow") else "pennon.libs"
        assert home == (wheel.packages / owner).resolve(), name


def test_the_wheel_backfills_on_s3(wheel, bucket):
    place = f"{bucket.uri!r}, storage_options={bucket.storage_options}"
    script = f"""
import pennon
pennon.write_dataset({{"x": [1, 2]}}, {place})
pennon.add_columns({place}, transform={{"y": "x * 10"}})
"""
    wheel.run("python", "-c", script)
    table = lance.dataset(bucket.uri, storage_options=bucket.storage_options).to_table()
    assert table.to_pydict() == {"x": [1, 2], "y": [10, 20]}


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
    Environment(tmp_path, *UNOPTIMISED, archive).check_the_readme_example()


def test_an_install_from_source_in_git(tmp_path):
    commit = run("git", "rev-parse", "HEAD", cwd=ROOT).strip()
    Environment(tmp_path, *UNOPTIMISED, f"git+{ROOT.as_uri()}@{commit}").check_the_readme_example()
