"""Runs clang-tidy on every file of a build, except those that have passed with the same inputs.

Parsing Arrow takes most of the time, so the checks run on each layer as one file, as the build
unites it. Each file of a layer is then parsed alone as well, for what its neighbours would hide: a
missing include, and the findings of the few checks that judge a file as a whole. That takes three
times as long as the rest, so `--quick` does it only for the files where those checks can find
something.
"""

import functools
import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "pennon" / "tidy"
INCLUDE_PATH = [ROOT / "src", ROOT / "include", ROOT / "tests", ROOT / "fuzz", ROOT]
TOOLS = " ".join(version(name) for name in ("clang-tidy", "pyarrow", "nanobind"))

# The checks that need a file alone, each with the text without which it can find nothing there.
# The others must report in included files too; try that before you add one to .clang-tidy.
CHECKS_ALONE = {
    "bugprone-forward-declaration-namespace": r"\b(class|struct|union)\s+\w+;",
    "misc-unused-alias-decls": r"\bnamespace\s+\w+\s*=",
    "misc-unused-using-decls": r"\busing\s+[\w:]*::",
    "readability-duplicate-include": r"(?ms)^(#include [^\n]+)$.*^\1$",
}
# These are parsed once for all the files that include the same selection of them.
SLOW_HEADERS = ["arrow/result.h", "arrow/type.h", "arrow/api.h", "chrono", "gmock/gmock.h"]


@dataclass(frozen=True)
class Run:
    file: Path
    flags: list[str]
    alone: bool = False


def included(file: Path) -> Iterator[Path]:
    for name in re.findall(r'^#include "(.+)"', file.read_text(), re.MULTILINE):
        places = (folder / name for folder in [file.parent, *INCLUDE_PATH])
        yield next(place for place in places if place.exists()).resolve()


@functools.cache
def inputs(file: Path) -> frozenset[Path]:
    """The file and the project's files that it reaches."""
    return frozenset({file}.union(*map(inputs, included(file))))


def runs_of(build: Path) -> Iterator[Run]:
    for entry in json.loads((build / "compile_commands.json").read_text()):
        file = Path(entry["file"])
        _compiler, *flags, _o, _object, _c, _source = shlex.split(entry["command"])
        if file.is_relative_to(sys.prefix):
            continue
        yield Run(file, flags)
        if file.is_relative_to(build):
            yield from (Run(member, flags, alone=True) for member in included(file))


def preloading_flags(file: Path, modules: Path) -> list[str]:
    """Flags that load the file's slow headers as a module, which clang builds on first use."""
    text = "".join(path.read_text() for path in inputs(file))
    lines = "".join(line for name in SLOW_HEADERS if (line := f"#include <{name}>\n") in text)
    name = "m" + hashlib.sha256(lines.encode()).hexdigest()
    (modules / f"{name}.h").write_text(lines)
    (modules / f"{name}.map").write_text(f'module {name} [system] {{ header "{name}.h" export * }}')
    return [
        "-fmodules",
        "-fno-implicit-module-maps",
        f"-fmodules-cache-path={modules}",
        f"-fmodule-map-file={modules / name}.map",
        f"--include={modules / name}.h",
    ]


def checks_alone(file: Path) -> list[str]:
    return [name for name, sign in CHECKS_ALONE.items() if re.search(sign, file.read_text())]


def command_of(run: Run, modules: Path) -> list[str]:
    tidy = ["clang-tidy", "--quiet", f"--config-file={ROOT / '.clang-tidy'}", str(run.file)]
    if not run.alone:
        return [*tidy, "--", *run.flags]
    checks = checks_alone(run.file) or ["readability-duplicate-include"]  # clang-tidy wants one.
    preloading = preloading_flags(run.file, modules)
    return [*tidy, f"--checks=-*,{','.join(checks)}", "--", *run.flags, *preloading]


def mark_of(run: Run) -> Path:
    """The file that exists once the run has passed."""
    digest = hashlib.sha256(f"{TOOLS} {run.flags}".replace(str(ROOT), "").encode())
    for path in [Path(__file__), ROOT / ".clang-tidy", run.file, *sorted(inputs(run.file))]:
        digest.update(path.read_bytes())
    return CACHE / digest.hexdigest()


def check(command: list[str], mark: Path) -> str:
    """Returns the findings."""
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode != 0:
        return done.stdout or done.stderr or f"{shlex.join(command)} failed\n"
    mark.touch()
    return ""


def main(build: Path, quick: bool) -> int:
    CACHE.mkdir(parents=True, exist_ok=True)
    runs = sorted(runs_of(build), key=lambda run: run.alone)
    runs = [run for run in runs if not (quick and run.alone) or checks_alone(run.file)]
    due = [run for run in runs if not mark_of(run).exists()]
    failures = 0
    jobs = int(os.environ.get("CMAKE_BUILD_PARALLEL_LEVEL", len(os.sched_getaffinity(0))))
    with tempfile.TemporaryDirectory() as modules, ThreadPoolExecutor(jobs) as pool:
        commands = [command_of(run, Path(modules)) for run in due]
        for findings in pool.map(check, commands, [mark_of(run) for run in due]):
            print(findings, end="", flush=True)
            failures += bool(findings)
    print(f"clang-tidy: {len(runs) - failures} of {len(runs)} layers and files pass")
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]).resolve(), "--quick" in sys.argv))
