"""Gives a linked extension a copy of Arrow that no other library in the process can see.

Usage: private_arrow.py EXTENSION LIBRARY...

The libraries are copied beside the extension. Their names and their symbols are changed, in the
copies and in the extension, so that any release of pyarrow can be loaded beside them.
"""

import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

# Arrow's own C++ namespaces, and those of the libraries that it exports with them.
NAMESPACES = re.compile(r"arrow|re2|absl|opentelemetry")


def private_name(library: Path) -> str:
    return f"libpennon_{library.name.removeprefix('lib').split('.')[0]}.so"


def exported_symbols(libraries: list[Path]) -> set[str]:
    command = ["nm", "--dynamic", "--defined-only", "--format=posix", *map(str, libraries)]
    lines = subprocess.check_output(command, text=True).splitlines()
    names = (line.split()[0] for line in lines if line.startswith("_Z"))
    return {name for name in names if NAMESPACES.search(name)}


def patch(file: Path, *changes: str) -> None:
    subprocess.check_call(["patchelf", *changes, file])


def main(extension: Path, libraries: list[Path]) -> None:
    with tempfile.NamedTemporaryFile("w") as renames:
        renames.writelines(f"{name} {name}.pennon\n" for name in exported_symbols(libraries))
        renames.flush()

        def refer_to_copies(file: Path) -> None:
            patch(file, "--rename-dynamic-symbols", renames.name)
            for needed in libraries:
                patch(file, "--replace-needed", needed.name, private_name(needed))

        for library in libraries:
            copy = extension.with_name(private_name(library))
            # A running process may have the old copy mapped, so the new one takes its place whole.
            draft = Path(shutil.copy(library, copy.with_suffix(".draft")))
            patch(draft, "--set-soname", copy.name)
            refer_to_copies(draft)
            draft.replace(copy)
        refer_to_copies(extension)


if __name__ == "__main__":
    main(Path(sys.argv[1]), [Path(argument) for argument in sys.argv[2:]])
