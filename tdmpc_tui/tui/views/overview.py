"""The run's main panels, under whatever has gone wrong with it."""

from functools import partial

from rich.text import Text
from textual.app import ComposeResult
from textual.widgets import Static

from ...agents.settings import RETURN_PANEL, Panel, Series
from ...analysis.curves import SUCCESS
from ...errors import InputError
from ...formatting import printable
from ..dialogs import Picker
from ..plots.layouts import panels
from ..plots.plot import Plots
from ..runs.problems import failure_reason, log_tail, run_warnings
from ..runs.row import Row
from ..runs.run_data import RunData
from ..text import hint, plain
from ..theme import MUTED, RED, YELLOW
from .charts import run_chart
from .metrics import in_order
from .view import PlotView

_LOG_LINES = 3
_RESET = "Restore the defaults"
_SUCCESS_PANEL = Panel(
    "Success rate", (Series("train/success_rate", "train"), Series(SUCCESS, "eval")), (0, 1)
)


class Overview(PlotView):
    NAME = "Curves"
    ABOUT = "The run's main panels"

    def compose(self) -> ComposeResult:
        yield Static(id="problems")
        yield Plots(panels)

    def hints(self) -> list[Text]:
        return [hint("p", "panels"), *super().hints()]

    def show(self) -> None:
        workspace, row = self.workspace, self.workspace.selected
        assert row
        data, status = workspace.run_data(row.run), row.status
        shown = list(self._panels(data).values())
        if not self.is_new(
            data.revision, workspace.options, status.state, status.error, run_warnings(row), shown
        ):
            return
        problems, banner = self._problems(row, data.config_error), self.query_one(Static)
        if problems or banner.display:
            banner.display = bool(problems)
            banner.update(problems)
        charts = [partial(run_chart, panel, row, workspace) for panel in shown]
        self.query_one(Plots).show(charts, workspace.options)

    async def swap_panel(self) -> None:
        """Ask which panel and what to show there. It holds for every run of this agent."""
        if not (followed_data := self.followed_data()) or not (data := followed_data[0]).config:
            raise InputError("Select a run whose panels to change.")
        places = {
            f"{number} {panel.title}": place
            for number, (place, panel) in enumerate(self._panels(data).items(), 1)
        }
        ask = self.app.push_screen_wait
        if not (picked := await ask(Picker("Swap which panel?", [*places, _RESET]))):
            return
        preferences, agent = self.workspace.preferences, data.config.agent.name
        if picked == _RESET:
            preferences.panels.pop(agent, None)
        else:
            choices = [*_defaults(data), *in_order(data.curves)]
            if not (choice := await ask(Picker("Show in its place", choices))):
                return
            preferences.panels.setdefault(agent, {})[places[picked]] = choice
        self.post_message(self.Changed())
        preferences.save("panels")

    def _panels(self, data: RunData) -> dict[str, Panel]:
        """By the title of the default that each stands in for."""
        defaults, agent = _defaults(data), data.config.agent.name if data.config else ""
        swaps = self.workspace.preferences.panels.get(agent, {})
        named = {_SUCCESS_PANEL.title: _SUCCESS_PANEL} | defaults
        choices = {place: swaps.get(place, place) for place in defaults}
        return {place: named.get(x) or Panel(x, (Series(x, ""),)) for place, x in choices.items()}

    def _problems(self, row: Row, config_error: str) -> Text:
        lines = [Text(printable(config_error), RED)] if config_error else []
        if row.broken:
            error_message = printable(f"{row.status.state.capitalize()}: {failure_reason(row)}")
            tail = [plain(line, MUTED) for line in log_tail(row.run, _LOG_LINES)]
            for line in tail:
                line.truncate(max(1, self.screen.size.width - 4), overflow="ellipsis")
            lines = [Text(error_message, RED), *tail]
        return Text("\n").join([*lines, *(plain(text, YELLOW) for text in run_warnings(row))])


def _defaults(data: RunData) -> dict[str, Panel]:
    """The agent's panels by title, and the success rate if the task reports one."""
    shown = list(data.config.agent.PANELS if data.config else [RETURN_PANEL])
    drawn = {series.tag for panel in shown for series in panel.series}
    if SUCCESS not in drawn and any(x.tag in data.curves for x in _SUCCESS_PANEL.series):
        shown.insert(1, _SUCCESS_PANEL)
    return {panel.title: panel for panel in shown}
