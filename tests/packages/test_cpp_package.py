"""Programs built against an installed Pennon and conda-forge's Arrow, as docs/cpp.md says."""

import os
import re
import subprocess

import lance
import pyarrow as pa
import pytest

from commands import CACHE, ROOT, code_of, run

ARROW = CACHE / "arrow"
HEADERS = sorted(header.name for header in (ROOT / "include/pennon").iterdir())
TEXTS = pa.table({"id": range(5), "text": ["one", " two  words ", "", None, "a b c"]})
WORDS = [1, 2, 0, None, 3]


def build(source, folder, *prefixes, options=()):
    """Without optimisation, which would take several times as long."""
    settings = {
        "CMAKE_PREFIX_PATH": ":".join(map(str, [ARROW, *prefixes])),
        "LDFLAGS": f"-L{ARROW}/lib -Wl,-rpath,{ARROW}/lib",
    }
    options = ["-GNinja", "-DCMAKE_BUILD_TYPE=None", *options]
    run("cmake", "-S", source, "-B", folder, *options, **settings)
    run("cmake", "--build", folder)


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    if not ARROW.exists():
        give_up = pytest.fail if os.environ.get("CI") else pytest.skip
        give_up("Arrow is not installed; `make test-packages` does that with micromamba or conda")
    options = ["-DCMAKE_CXX_COMPILER_LAUNCHER=ccache", "-DCMAKE_DISABLE_FIND_PACKAGE_Python=ON"]
    build(ROOT, ROOT / "build/cpp", options=[*options, "-DPENNON_UNITY=LAYER"])
    folder = tmp_path_factory.mktemp("install")
    run("cmake", "--install", ROOT / "build/cpp", "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved")


@pytest.fixture(scope="module")
def count_words(prefix, tmp_path_factory):
    folder = tmp_path_factory.mktemp("example")
    build(ROOT / "examples/cpp", folder, prefix)
    return folder / "count_words"


def test_the_install_is_the_headers_and_one_library_without_python(prefix):
    assert sorted(header.name for header in prefix.glob("include/*/*")) == HEADERS
    (library,) = {path.resolve() for path in prefix.glob("lib*/lib*")}
    needed = run("ldd", library)
    assert f"{ARROW}/lib/libarrow.so" in needed
    assert "libpython" not in needed
    assert "not found" not in needed


def test_the_library_exports_nothing_of_its_layers(prefix):
    (library,) = prefix.glob("lib*/libpennon.so")
    symbols = run("nm", "--dynamic", "--defined-only", "--demangle", library)
    exported = set(re.findall(r"^\w+ \w (?:pennon::)?(\w+)", symbols, re.MULTILINE))
    declared = "".join(header.read_text() for header in prefix.glob("include/pennon/*"))
    assert exported == set(re.findall(r"PENNON_EXPORT (?:\S+ )?([A-Z]\w+)(?: [{:]|\()", declared))


@pytest.mark.parametrize("header", HEADERS)
def test_a_header_compiles_by_itself(prefix, header, tmp_path):
    source = tmp_path / "alone.cc"
    source.write_text(f"#include <pennon/{header}>\n")
    flags = ["-std=c++20", "-fsyntax-only", "-Wall", "-Wextra", "-Wpedantic"]
    flags += ["-Wno-missing-field-initializers", "-Werror"]
    run("c++", *flags, "-I", prefix / "include", "-isystem", ARROW / "include", source)


def test_the_example_backfills_a_table_of_pylance(count_words, tmp_path):
    uri = tmp_path / "texts.lance"
    lance.write_dataset(TEXTS, uri, max_rows_per_file=2)
    assert run(count_words, uri, "text") == "5 rows in version 2\n"
    assert lance.dataset(uri).to_table() == TEXTS.append_column("words", pa.array(WORDS, "int32"))


@pytest.mark.parametrize("column", ["id", "missing"])
def test_the_example_names_a_wrong_column_and_commits_nothing(count_words, tmp_path, column):
    uri = tmp_path / "texts.lance"
    lance.write_dataset(TEXTS, uri)
    done = subprocess.run([count_words, uri, column], capture_output=True, text=True)
    assert (done.returncode, lance.dataset(uri).version) == (1, 1)
    assert f"'{column}'" in done.stderr


def test_the_example_backfills_on_s3_with_keys_from_the_aws_sdk(count_words, bucket, tmp_path):
    options = bucket.storage_options
    lance.write_dataset(TEXTS, bucket.uri, storage_options=options)
    keys = [f"{key} = {options[key]}" for key in ("aws_access_key_id", "aws_secret_access_key")]
    (tmp_path / "credentials").write_text("\n".join(["[default]", *keys, ""]))
    settings = {
        "AWS_SHARED_CREDENTIALS_FILE": str(tmp_path / "credentials"),
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_ENDPOINT": options["aws_endpoint"],
        "AWS_ALLOW_HTTP": "true",
    }
    run(count_words, bucket.uri, "text", **settings)
    table = lance.dataset(bucket.uri, storage_options=options).to_table()
    assert table["words"].to_pylist() == WORDS


def test_the_program_in_the_manual(prefix, tmp_path):
    (tmp_path / "CMakeLists.txt").write_text(code_of("docs/cpp.md", "cmake"))
    (tmp_path / "reviews.cc").write_text(code_of("docs/cpp.md", "cpp"))
    build(tmp_path, tmp_path / "build", prefix)
    assert "BAD" in run(tmp_path / "build/reviews", cwd=tmp_path)
    assert lance.dataset(tmp_path / "reviews.lance").to_table().to_pydict() == {
        "day": [1, 1, 2],
        "text": ["ok", "great", "BAD"],
        "length": [2, 5, 3],
    }
