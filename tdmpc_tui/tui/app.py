"""The app: its look, its command palette and its one screen."""

import os
from collections.abc import Iterable
from functools import partial

from textual.app import App, SystemCommand
from textual.screen import Screen

from .dashboard import Dashboard
from .keys import KEYS
from .theme import THEME
from .views import VIEWS
from .workspace import Workspace


class TdmpcApp(App[None]):
    TITLE = "tdmpc-tui"
    CSS_PATH = "app.tcss"

    def __init__(self, workspace: Workspace) -> None:
        # Under NO_COLOR Textual turns colours into greys, unless they are the terminal's own.
        super().__init__(ansi_color="NO_COLOR" in os.environ)
        self.animation_level = "none"
        self.register_theme(THEME)
        self.theme = "ansi-dark" if self.no_color else THEME.name
        self.dashboard = Dashboard(workspace)

    def get_default_screen(self) -> Screen:
        return self.dashboard

    def get_system_commands(self, screen: Screen) -> Iterable[SystemCommand]:
        if screen is not self.dashboard:
            return
        commands = [(key.meaning, key.label, key.action) for key in KEYS if key.label != "^p"]
        for index, view in enumerate(VIEWS):
            commands.append((f"{view.NAME}: {view.ABOUT}", str(index + 1), f"view({index})"))
        for title, key, action in commands:
            yield SystemCommand(f"{title}  ({key})", "", partial(screen.run_action, action))
