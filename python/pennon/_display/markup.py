"""HTML for notebooks. A `str` is always text, and is escaped as it enters an element."""

import html
from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass

from pennon._safe_text import printable


@dataclass(frozen=True)
class Element:
    markup: str


Content = str | Element


def element(tag: str, *children: Content, style: str = "") -> Element:
    inner = "".join(
        child.markup if isinstance(child, Element) else html.escape(printable(child))
        for child in children
    )
    attribute = f' style="{style}"' if style else ""
    # The class keeps MathJax from reading a cell's dollar signs as markup.
    return Element(f'<{tag} class="tex2jax_ignore mathjax_ignore"{attribute}>{inner}</{tag}>')


def html_table(
    header: Sequence[str], rows: Iterable[Sequence[Content]], right: Container[int] = ()
) -> Element:
    """The columns at the positions `right` are aligned as numbers."""

    def line(tag: str, cells: Sequence[Content]) -> Element:
        styles = (f"text-align:{'right' if i in right else 'left'}" for i in range(len(cells)))
        return element(
            "tr", *(element(tag, c, style=s) for c, s in zip(cells, styles, strict=True))
        )

    head = [element("thead", line("th", header))] if header else []
    return element("table", *head, element("tbody", *(line("td", row) for row in rows)))
