"""Runs the benchmarks, and prints their tables. See docs/performance.md."""

import argparse
import os
from importlib.metadata import version
from pathlib import Path

from calls import feeding, service
from compare import compare
from computed import refresh
from month import month
from remote import overlap, remote
from scale import scale
from workloads import WORKLOADS

ROOT = Path(__file__).parent.parent
SUITES = {
    "scale": scale,
    "remote": remote,
    "overlap": overlap,
    "feeding": feeding,
    "service": service,
    "refresh": refresh,
    "month": month,
}


def main() -> None:
    os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
    known = [*WORKLOADS, *SUITES]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(known))
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--directory", type=Path, default=ROOT / "build" / "bench")
    options = parser.parse_args()
    for name in set(options.names) - set(known):
        parser.error(f"there is no workload {name}")
    names = options.names or known
    options.directory.mkdir(parents=True, exist_ok=True)

    cores = len(os.sched_getaffinity(0))
    print(f"pylance {version('pylance')}, pyarrow {version('pyarrow')}, {cores} cores")
    if workloads := [name for name in names if name in WORKLOADS]:
        ratios = compare(workloads, options.directory, options.rounds)
        if ratios.keys() == WORKLOADS.keys():
            from chart import draw

            draw(ratios, ROOT / "docs" / "ratios.svg")
    for name in names:
        if name in SUITES:
            SUITES[name](options.directory, options.rounds)


if __name__ == "__main__":
    main()
