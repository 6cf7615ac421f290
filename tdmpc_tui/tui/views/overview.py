"""The three panels that a run's agent declares, under the cause if it has failed."""

from rich.text import Text
from textual.app import ComposeResult
from textual.containers import Grid
from textual.widgets import Static

from ...agents.settings import RETURN_PANEL
from ...formatting import printable
from ..plots.chart import Chart
from ..plots.plot import Plot
from ..runs.watcher import Row, log_tail, why_broken
from ..text import plain
from ..theme import MUTED, RED
from .charts import run_chart
from .view import PlotView

_LOG_LINES = 3


class Overview(PlotView):
    NAME = "Curves"
    ABOUT = "The run's three main panels"

    def compose(self) -> ComposeResult:
        yield Static(id="trouble")
        with Grid():
            yield Plot(id="first-panel")
            yield Plot()
            yield Plot()

    def show(self) -> None:
        workspace, row = self.workspace, self.workspace.selected
        assert row
        record = workspace.record(row.run)
        status = row.status
        if not self.is_new(record.revision, workspace.options, status.state, status.error):
            return
        trouble, banner = self._trouble(row, record.config_error), self.query_one(Static)
        if trouble or banner.display:
            banner.display = bool(trouble)
            banner.update(trouble)
        panels = record.config.agent.PANELS if record.config else (RETURN_PANEL,)
        charts = [run_chart(panel, row, workspace) for panel in panels]
        for plot in self.query(Plot):
            plot.show(charts.pop(0) if charts else Chart("", when_empty=""), workspace.options)

    def _trouble(self, row: Row, config_error: str) -> Text:
        if not row.broken:
            return Text(printable(config_error), RED)
        cause = Text(printable(f"{row.status.state.capitalize()}: {why_broken(row)}"), RED)
        tail = [plain(line, MUTED) for line in log_tail(row.run, _LOG_LINES)]
        for line in tail:
            line.truncate(max(1, self.screen.size.width - 4), overflow="ellipsis")
        return Text("\n").join([cause, *tail])
