"""Running programs as a user would, away from the checkout."""

import os
import re
import subprocess
from pathlib import Path

ROOT = Path(__file__).parents[2]
# Where scripts/conda-packages.sh installs.
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "pennon"
# Nothing else is passed on: no Python path, pip settings, cloud account or proxy.
KEPT = re.compile(r"PATH|HOME|LANG|TMPDIR|XDG_CACHE_HOME|CXX|CCACHE_.+|CMAKE_BUILD_PARALLEL_LEVEL")


def run(*command, cwd=None, **variables):
    """Gives the standard output of a command that must succeed."""
    env = {name: value for name, value in os.environ.items() if KEPT.fullmatch(name)}
    env |= {"AWS_EC2_METADATA_DISABLED": "true", **variables}
    done = subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-5000:] + done.stderr[-5000:]
    return done.stdout


def code_of(page, language):
    text = (ROOT / page).read_text()
    blocks = re.findall(rf"^```{language}\n(.*?)^```", text, re.MULTILINE | re.DOTALL)
    assert blocks
    return "\n".join(blocks)
