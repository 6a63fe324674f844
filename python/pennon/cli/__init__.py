"""The `pennon` command; see `docs/command-line.md`. `main` is all that Python callers may use."""

from pennon.cli._app import main

__all__ = ["main"]
