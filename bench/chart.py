"""Draws the ratios."""

from collections.abc import Mapping
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure


def draw(ratios: Mapping[str, float], path: Path) -> None:
    names = sorted(ratios, key=ratios.__getitem__)
    figure = Figure(figsize=(7, 0.22 * len(names) + 1), layout="constrained")
    axes = figure.subplots()
    bars = axes.barh(names, [ratios[name] for name in names], color="#3b74b0")
    axes.bar_label(bars, fmt="%.1f", padding=3, fontsize=9)
    axes.axvline(1, color="#444444", linewidth=1, linestyle="--")
    axes.set_xlabel("Times as fast as pylance's fastest way (dashed), with both syncing")
    axes.margins(x=0.08, y=0.02)
    axes.spines[["top", "right"]].set_visible(False)
    # So that the same figures give the same file.
    with matplotlib.rc_context({"svg.hashsalt": "pennon", "svg.fonttype": "none"}):
        figure.savefig(path, metadata=dict.fromkeys(["Date", "Creator", "Format", "Type"]))
