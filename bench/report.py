"""Markdown tables, printed a row at a time."""

MEGABYTE = 1_000_000


class Report:
    def __init__(self, title: str, *header: str) -> None:
        self._widths = [16, *map(len, header[1:])]
        print(f"\n{title}\n")
        self.row(*header)
        self.row("-" * 16, *("-" * (width - 1) + ":" for width in self._widths[1:]))

    def row(self, name: str, *cells: str) -> None:
        padded = [name.ljust(16), *map(str.rjust, cells, self._widths[1:])]
        print("| " + " | ".join(padded) + " |", flush=True)


def milliseconds(seconds: float | None) -> str:
    return "" if seconds is None else f"{1000 * seconds:.0f}"


def megabytes(size: float) -> str:
    return f"{size / MEGABYTE:.0f}"
