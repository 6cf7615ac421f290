"""The list of keys."""

from collections.abc import Iterable
from typing import ClassVar

from rich.columns import Columns
from rich.console import Group
from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.widgets import Static

from .dialogs import Dialog
from .keys import SECTIONS
from .theme import BLUE, MUTED, ORANGE
from .views import VIEWS

_NOTES = (
    "Stop, resume and delete act on the marked runs, or else on the selected one.\n"
    "Mouse: click a run, a column's title or a tab, and left of a name to mark it. "
    "On a plot, the wheel zooms, dragging pans, a click sets the cursor, and in Metrics a double "
    "click enlarges it."
)


class Help(Dialog[None]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("question_mark,q", "cancel", "Close")]

    def compose(self) -> ComposeResult:
        keys = {name: [(key.label, key.meaning) for key in keys] for name, keys in SECTIONS.items()}
        keys["App"] += [("tab", "Move between table and view")]
        keys["Views"] = [(str(number), view.ABOUT) for number, view in enumerate(VIEWS, 1)]
        sides = [("Runs", "Table", "App"), ("Views", "Plots")]
        columns = [Text("\n\n").join(_section(name, keys[name]) for name in side) for side in sides]
        with self.frame("Keys") as frame:
            frame.can_focus, frame.border_subtitle = True, "↓ for more, esc to close"
            yield Static(Group(Columns(columns, padding=(0, 2)), Text(f"\n{_NOTES}", MUTED)))


def _section(name: str, keys: Iterable[tuple[str, str]]) -> Text:
    lines = [Text.assemble((f"{key:6}", f"bold {ORANGE}"), meaning) for key, meaning in keys]
    return Text("\n").join([Text(name, f"bold {BLUE}"), *lines])
