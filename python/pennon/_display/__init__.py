"""Tables and results as people see them. The terminal and notebooks share all but the markup."""

from pennon._display.notebook import dataset_html, result_html

__all__ = ["dataset_html", "result_html"]
