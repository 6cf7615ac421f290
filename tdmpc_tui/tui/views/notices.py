"""The notices so far, the newest first."""

import time

from rich.text import Text
from textual.widgets import Static

from ..theme import MUTED, SEVERITY_COLOURS
from .page import Page, labelled_rows


class NoticesView(Page):
    NAME = "Notices"
    ABOUT = "What has happened meanwhile"
    NEEDS_RUN = False

    def show(self) -> None:
        notices = self.workspace.notices
        if not self.is_new(notices[-1] if notices else None):
            return
        table = labelled_rows()
        for notice in reversed(notices):
            title = Text(notice.title, f"bold {SEVERITY_COLOURS[notice.severity]}")
            when = time.strftime("%a %H:%M:%S", time.localtime(notice.time))
            table.add_row(when, Text.assemble(title, "  ", notice.message))
        empty = Text("Runs that end, evaluations and videos will be listed here.", MUTED)
        self.query_one(Static).update(table if notices else empty)
