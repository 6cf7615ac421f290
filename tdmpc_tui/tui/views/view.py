"""What every view has in common."""

from typing import ClassVar

from rich.text import Text
from textual.message import Message
from textual.widget import Widget

from ..plots.plot import Plots
from ..runs.row import Row
from ..runs.run_data import RunData
from ..text import hint, plain
from ..theme import MUTED, YELLOW
from ..workspace import Workspace


class View(Widget):
    NAME: ClassVar[str]
    ABOUT: ClassVar[str]
    NEEDS_RUN: ClassVar[bool] = True
    NEEDS_CURVES: ClassVar[bool] = False

    class Changed(Message):
        """The view has something new to show."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self.workspace = workspace
        self._shown: object = None

    def followed(self) -> list[Row]:
        """The runs whose data is to be kept up to date for `show`."""
        return [self.workspace.selected] if self.NEEDS_RUN and self.workspace.selected else []

    def followed_data(self) -> list[RunData]:
        return [self.workspace.run_data(row.run) for row in self.followed()]

    def show(self) -> None:
        """Called every second while the view is open, and whenever the user changes something."""
        raise NotImplementedError

    def leave(self) -> None:
        """Called when another view takes its place."""

    def back(self) -> bool:
        """Undo something of the view's own on escape, and say whether there was anything."""
        return False

    def is_new(self, *contents: object) -> bool:
        """Whether the contents differ from those of the last call."""
        before, self._shown = self._shown, contents
        return before != contents

    def subject(self) -> Text:
        row = self.workspace.selected
        if row is None or not self.NEEDS_RUN:
            return Text(self.ABOUT, MUTED)
        return Text.assemble(plain(row.name, "bold"), self.reading_note())

    def hints(self) -> list[Text]:
        """The view's own keys. In a narrow window the last are left out."""
        return []

    def reading_note(self) -> Text:
        shares = [data.share_read for data in self.followed_data()] if self.NEEDS_CURVES else []
        if not shares or min(shares) == 1:
            return Text()
        return Text(f"  reading {sum(shares) / len(shares):.0%}", YELLOW)


class PlotView(View):
    NEEDS_CURVES = True

    def hints(self) -> list[Text]:
        options = self.workspace.options
        start, end = options.window
        cursor = options.position(options.cursor or 0)
        pages = [
            toggle_hint("[]", "page", True, f"{plots.page + 1}/{plots.pages}")
            for plots in self.query(Plots)
            if plots.pages > 1
        ]
        return [
            *pages,
            toggle_hint(",.", "cursor", options.cursor is not None, cursor),
            toggle_hint("s", "smooth", options.smoothing != "off", options.smoothing),
            toggle_hint("l", "log", options.log),
            toggle_hint("t", "time", options.by_time),
            toggle_hint("+-", "zoom", options.zoomed, f"{1 / (end - start):.0f}x"),
        ]


def toggle_hint(key: str, name: str, on: bool, setting: str = "on") -> Text:
    if not on:
        return hint(key, name)
    return Text.assemble((key, "bold"), f" {name} {setting}".rstrip(), style=YELLOW)
