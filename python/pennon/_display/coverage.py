"""The map of fragments by columns: which version last wrote each."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise


@dataclass(frozen=True)
class Shade:
    """How a version is drawn, with colour and without."""

    letter: str
    colour: str


@dataclass(frozen=True)
class Patch:
    """One column in a run of fragments. The shades differ if the fragments do."""

    newest: Shade
    oldest: Shade


# Okabe and Ito's colours, which most colour-blind people can tell apart. Newest first.
_COLOURS = ("#e69f00", "#0072b2", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#f0e442")
_RECENT = [Shade(letter, colour) for letter, colour in zip("ABCDEFG", _COLOURS, strict=True)]
_OLDER = Shade("Z", "#767676")
NO_FILE = Shade(".", "#d0d0d0")


@dataclass(frozen=True)
class Coverage:
    rows: list[list[Patch]]
    """For each column, its patches in the order of the fragments."""
    legend: dict[Shade, str]

    @property
    def has_mixed_patches(self) -> bool:
        return any(patch.newest != patch.oldest for row in self.rows for patch in row)


def coverage(written_in: Sequence[Sequence[int]], most_patches: int) -> Coverage:
    """`written_in` has a version for each fragment and column, or 0 where there is no file."""
    versions = sorted({version for fragment in written_in for version in fragment}, reverse=True)
    shades = dict(zip(filter(None, versions), _RECENT, strict=False))
    legend = {shade: f"version {version}" for version, shade in shades.items()}
    for version in versions[len(shades) :]:
        shades[version] = _OLDER if version else NO_FILE
        legend[shades[version]] = "older" if version else "no values"

    count = min(most_patches, len(written_in))
    edges = [len(written_in) * i // max(count, 1) for i in range(count + 1)]
    rows = [
        [Patch(shades[max(column[a:b])], shades[min(column[a:b])]) for a, b in pairwise(edges)]
        for column in zip(*written_in, strict=True)
    ]
    return Coverage(rows, legend)
