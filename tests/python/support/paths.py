"""The checkout, and the tables in it that earlier releases wrote."""

from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
DATA = ROOT / "tests/python/data"
