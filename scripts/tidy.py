"""Runs clang-tidy on every file of a build, except those that have passed with the same inputs."""

import functools
import hashlib
import json
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import version
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "pennon" / "tidy"
INCLUDE_PATH = [ROOT / "src", ROOT / "include", ROOT / "tests", ROOT / "fuzz"]
TOOLS = " ".join(version(name) for name in ("clang-tidy", "pyarrow", "nanobind"))


@functools.cache
def inputs(file: Path) -> frozenset[Path]:
    """The file and the project's headers that it reaches."""
    found = {file}
    for name in re.findall(r'^#include "(.+)"', file.read_text(), re.MULTILINE):
        places = (folder / name for folder in [file.parent, *INCLUDE_PATH])
        found |= inputs(next(place for place in places if place.exists()))
    return frozenset(found)


def check(build: str, entry: dict[str, str]) -> str:
    """Returns the findings."""
    file = Path(entry["file"])
    settings = [each for folder in file.parents if (each := folder / ".clang-tidy").exists()]
    digest = hashlib.sha256((TOOLS + entry["command"].replace(str(ROOT), "")).encode())
    for path in [*settings, *sorted(inputs(file))]:
        digest.update(path.read_bytes())
    passed = CACHE / digest.hexdigest()
    if passed.exists():
        return ""
    run = subprocess.run(
        ["clang-tidy", "--quiet", "-p", build, file], capture_output=True, text=True
    )
    if run.returncode != 0:
        return run.stdout or run.stderr or f"clang-tidy failed on {file}\n"
    passed.touch()
    return ""


def main(build: str) -> int:
    CACHE.mkdir(parents=True, exist_ok=True)
    entries = json.loads(Path(build, "compile_commands.json").read_text())
    own = [entry for entry in entries if not Path(entry["file"]).is_relative_to(sys.prefix)]
    failures = 0
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        for findings in pool.map(functools.partial(check, build), own):
            print(findings, end="", flush=True)
            failures += bool(findings)
    print(f"clang-tidy: {len(own) - failures} of {len(own)} files pass")
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
