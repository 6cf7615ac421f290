"""The lines around the table and the view: the summary, the tabs and the caption."""

from collections import Counter
from collections.abc import Sequence

from rich.style import Style
from rich.text import Text
from textual import events

from .lines import Lines
from .text import left_and_right, plain, short_path
from .theme import BLUE, MUTED, STATES, YELLOW
from .views.view import View
from .workspace import Workspace


class Summary(Lines):
    """The folder, how many runs are in each state, the commands under way, and the load."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace, self._folder = workspace, short_path(workspace.root)

    def draw(self, width: int, height: int) -> list[Text]:
        load = self._load()
        counts = Counter(row.status.shown_state for row in self._workspace.rows.values())
        name = self._workspace.root.name
        for folder, name_states in ((self._folder, True), (name, True), (name, False)):
            left = self._left(folder, counts, name_states)
            if left.cell_len + load.cell_len + 2 <= width:
                break
        return [
            left_and_right(left, load, width) if left.cell_len + load.cell_len < width else left
        ]

    def _left(self, folder: str, counts: Counter[str], name_states: bool) -> Text:
        workspace = self._workspace
        parts = [Text(" tdmpc-tui", f"bold {BLUE}")]
        if jobs := workspace.jobs:
            more = f" +{len(jobs) - 1}" if len(jobs) > 1 else ""
            parts.append(plain(f"{jobs[-1]}…{more}", YELLOW))
        else:
            parts.append(plain(folder))
        for state, (symbol, colour) in STATES.items():
            if counts[state]:
                count = f"{symbol} {counts[state]}"
                parts.append(Text(f"{count} {state}" if name_states else count, colour))
        if workspace.marks:
            parts.append(Text(f"* {len(workspace.marks)} marked", "bold"))
        return Text("  ").join(parts)

    def _load(self) -> Text:
        if not (readings := self._workspace.machine.readings):
            return Text()
        loads = {"CPU": readings[-1].cpu, "RAM": readings[-1].memory.share}
        if gpus := [gpu.load for gpu in readings[-1].gpus if gpu.load is not None]:
            loads["GPU"] = sum(gpus) / len(gpus)
        return Text("".join(f" {name} {load:<4.0%}" for name, load in loads.items()), MUTED)


class Tabs(Lines):
    def __init__(self, views: Sequence[View]) -> None:
        super().__init__()
        self._views, self.current = views, views[0]

    def draw(self, width: int, height: int) -> list[Text]:
        names_fit = sum(len(view.NAME) + 4 for view in self._views) <= width
        line = Text()
        for number, view in enumerate(self._views, 1):
            click = Style(meta={"view": number - 1})
            if view is self.current:
                style = Style(color=BLUE, bold=True, reverse=True)
                line.append(f" {number} {view.NAME} ", style + click)
            else:
                line.append(f" {number}", Style(bold=True) + click)
                if names_fit:
                    line.append(f" {view.NAME} ", Style(color=MUTED) + click)
        return [line]

    async def on_click(self, event: events.Click) -> None:
        if "view" in event.style.meta:
            self.screen.set_focus(None)  # in a field, a view's number is only text
            await self.run_action(f"screen.view({event.style.meta['view']})")


class Caption(Lines):
    """What the view is showing, and its keys. Those that are switched on are the last to go."""

    def __init__(self, tabs: Tabs) -> None:
        super().__init__()
        self._tabs = tabs

    def draw(self, width: int, height: int) -> list[Text]:
        view = self._tabs.current
        subject, hints = view.subject(), view.hints()
        room = width - min(subject.cell_len, width // 3)
        while sum(hint.cell_len + 2 for hint in hints) > room:
            hints.remove(next((hint for hint in reversed(hints) if not hint.style), hints[-1]))
        return [left_and_right(subject, Text("  ").join(hints), width)]
