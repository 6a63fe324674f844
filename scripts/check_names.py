"""Checks that no two C++ files of a layer have a private function of the same name and namespace.

A folder or a whole layer is compiled as one file, where the two would become overloads without a
word from the compiler, and a call could reach the wrong one.
"""

import re
import sys
from collections import defaultdict
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
NAMESPACE = re.compile(r"^namespace (\S+) \{$", re.MULTILINE)
PRIVATE = re.compile(r"^namespace \{$.*?^\}  // namespace$", re.MULTILINE | re.DOTALL)
# clang-format starts a function, and nothing inside it, in the first column. Macros are capitals.
FUNCTION = re.compile(r"^(?:[\w\[][^(=\n]*[ *&])?([A-Z]\w*[a-z]\w*)\(", re.MULTILINE)


def main() -> int:
    files: defaultdict[tuple[Path, str], set[str]] = defaultdict(set)
    for folder in ("bindings", "src", "tests"):
        for file in (ROOT / folder).rglob("*.cc"):
            text = file.read_text()
            layer = Path(*file.parent.relative_to(ROOT).parts[:2])
            for name in FUNCTION.findall("\n".join(PRIVATE.findall(text))):
                full_name = "::".join([*NAMESPACE.findall(text)[:1], name])
                files[layer, full_name].add(str(file.relative_to(ROOT / layer)))
    clashes = sorted((key, sorted(names)) for key, names in files.items() if len(names) > 1)
    for (place, name), names in clashes:
        print(f"{place}: {' and '.join(names)} each define {name}; share it, or rename one")
    return int(bool(clashes))


if __name__ == "__main__":
    sys.exit(main())
