"""What stands in for a run's view while there is no run to show."""

from rich.text import Text
from textual.widgets import Static

from ..commands import folder_prefix
from ..text import plain, short_path
from ..theme import BLUE, MUTED
from ..workspace import Workspace


class Welcome(Static):
    def __init__(self, workspace: Workspace) -> None:
        folder, prefix = short_path(workspace.root), folder_prefix(workspace.root)
        lines = [
            plain(f"No runs under {folder} yet.", "bold"),
            Text(),
            Text.assemble("Press ", (" n ", f"bold reverse {BLUE}"), " to start one."),
            Text(),
            Text("Or, from any shell:", MUTED),
            plain(f"{prefix}tdmpc train --preset cartpole-swingup --detach", BLUE),
            Text(),
            Text("Runs appear here as they start, and go on when you quit.", MUTED),
        ]
        super().__init__(Text("\n").join(lines))
