"""Fails if a source file includes a header from a layer that is not below its own."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).parent.parent
LAYERS = ["base", "io", "codec", "sql", "file", "table", "job", "api"]
# Public headers that hold only plain types or interfaces, and so serve any layer.
PLAIN = re.compile(r"pennon/(catalog|error|executor|export|stop|storage|\w+_options)\.h")


def allowed(path: Path, header: str) -> bool:
    folder, layer = path.parts[:2]
    target = header.split("/")[0]
    if folder == "include":
        return target == "pennon"
    if folder == "bindings":
        return target in ("pennon", "base") or "/" not in header
    if target == "pennon":
        return layer == "api" or PLAIN.fullmatch(header) is not None
    return target in LAYERS[: LAYERS.index(layer) + 1]


def violations(root: Path) -> Iterator[str]:
    for folder in ("bindings", "include", "src"):
        for file in sorted((root / folder).rglob("*.[ch]*")):
            path = file.relative_to(root)
            for header in re.findall(r'^#include "(.+)"', file.read_text(), re.MULTILINE):
                if not allowed(path, header):
                    yield f"{path} may not include {header}"


if __name__ == "__main__":
    sys.exit("\n".join(violations(ROOT)) or None)
