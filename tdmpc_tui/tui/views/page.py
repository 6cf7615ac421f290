"""The base of the views that are text to scroll."""

from rich.table import Table
from rich.text import Text
from textual.app import ComposeResult
from textual.containers import VerticalScroll
from textual.widgets import Static

from ..text import hint
from ..theme import MUTED
from .view import View


class Page(View):
    def compose(self) -> ComposeResult:
        with VerticalScroll():
            yield Static()

    def hints(self) -> list[Text]:
        return [hint("tab", "then arrows to scroll"), hint("f", "full screen")]


def labelled_rows() -> Table:
    """Return an empty table of two columns: a label, and text that wraps."""
    table = Table.grid(padding=(0, 2))
    table.add_column(style=MUTED, no_wrap=True)
    table.add_column(overflow="fold")
    return table
