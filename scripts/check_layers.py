"""Fails if C++ includes a header from a higher layer, or if Python imports go in a circle."""

import ast
import graphlib
import importlib.util
import re
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).parent.parent
LAYERS = ["base", "io", "codec", "sql", "file", "table", "job", "api"]
# Public headers that hold only plain types or interfaces, and so serve any layer.
PLAIN = re.compile(
    r"pennon/(callee|catalog|error|executor|export|limits|log|stop|storage|tokens|\w+_options)\.h"
)
# Compiled, so it has no file to read.
EXTENSION = ("pennon", "_native")

Module = tuple[str, ...]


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


def imports(file: Path, package: Module) -> Iterator[Module]:
    """All that a file imports, also inside functions and for types alone."""
    for node in ast.walk(ast.parse(file.read_text())):
        if isinstance(node, ast.Import):
            yield from (tuple(alias.name.split(".")) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            source = importlib.util.resolve_name(
                "." * node.level + (node.module or ""), ".".join(package)
            )
            yield from ((*source.split("."), alias.name) for alias in node.names)


def circles(root: Path) -> Iterator[str]:
    """A circle among the modules and subpackages of any one package, if there is one."""
    files = {path.relative_to(root).with_suffix("").parts: path for path in root.rglob("*.py")}
    graph: dict[str, set[str]] = {}
    for module, file in sorted(files.items()):
        for name in imports(file, module[:-1]):
            owners = ((*name, "__init__"), name, name[:-1], (*name[:-1], "__init__"))
            target = next((each for each in owners if each in files), module)
            if target == module or name == EXTENSION:
                continue
            # The edge joins the two children of the package that holds both ends.
            depth = next(i for i, part in enumerate(module) if part != target[i]) + 1
            graph.setdefault(".".join(module[:depth]), set()).add(".".join(target[:depth]))
    try:
        graphlib.TopologicalSorter(graph).prepare()
    except graphlib.CycleError as error:
        yield "import circle: " + " imports ".join(reversed(error.args[1]))


if __name__ == "__main__":
    sys.exit("\n".join([*violations(ROOT), *circles(ROOT / "python")]) or None)
