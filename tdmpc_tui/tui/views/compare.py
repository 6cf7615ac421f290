"""The marked runs overlaid, with the seeds of one config as their mean and its interval."""

from __future__ import annotations

import asyncio
from collections.abc import Mapping
from typing import TYPE_CHECKING

from rich.text import Text
from textual.app import ComposeResult
from textual.containers import VerticalScroll
from textual.widgets import Static

from ...analysis.curves import RETURN, Trace
from ...runs.folder import Run
from ..plots.chart import Chart
from ..plots.plot import Plot
from ..runs.watcher import Row
from ..text import counted, hint
from ..theme import MUTED
from .baselines import baseline_lines
from .charts import RETURNS
from .metric import ChosenMetricView

if TYPE_CHECKING:
    from ...config.schema import Config


class CompareView(ChosenMetricView):
    NAME = "Compare"
    ABOUT = "The marked runs, overlaid"
    PREFERRED = (RETURN, "train/return")
    grouped = True
    _busy = False

    def compose(self) -> ComposeResult:
        yield Plot()
        with VerticalScroll():
            yield Static()

    def followed(self) -> list[Row]:
        return self.workspace.targets

    def subject(self) -> Text:
        if not (marks := self.workspace.marks):
            return Text("Mark runs with space", MUTED)
        return Text.assemble((counted(len(marks), "run"), "bold"), self.reading_note())

    def hints(self) -> list[Text]:
        return [hint("g", "ungroup" if self.grouped else "group"), *super().hints()]

    def show(self) -> None:
        plot, tag, options = self.query_one(Plot), self.tag, self.workspace.options
        plot.show(plot.chart, options)
        logged = [
            (record.run, record.config, curve)
            for record in self.records()
            if record.config and (curve := record.curves.get(tag))
        ]
        ends = [(run, config, len(c.steps), c.seconds[-1:].tobytes()) for run, config, c in logged]
        if self._busy or not self.is_new(
            ends, tag, options.axis, self.grouped, len(self.followed())
        ):
            return
        traces = {
            run: Trace.of(config.seed, curve.steps, curve.seconds, curve.values)
            for run, config, curve in logged
        }
        self._busy = True
        traces = {run: trace for run, trace in traces.items() if trace.steps.size}
        self.run_worker(self._compare(tag, traces, {run: config for run, config, _ in logged}))

    async def _compare(
        self, tag: str, traces: Mapping[Run, Trace], configs: Mapping[Run, Config]
    ) -> None:
        from .comparison import compare  # it loads the config schema, which the first paint skips

        workspace, names = self.workspace, {row.run: row.name for row in self.followed()}
        tasks = {row.status.task for row in self.followed()}
        # A run may have been unmarked or deleted since its curve was taken.
        traces = {run: trace for run, trace in traces.items() if run in names}
        lines, table = await asyncio.to_thread(
            compare, traces, configs, names, workspace.options.axis, self.grouped
        )
        if missing := len(names) - len(traces):
            table.caption = Text(f"Left out: {counted(missing, 'run')} without this metric.")
            table.caption_justify, table.caption_style = "left", MUTED
        if lines and tag in RETURNS:
            lines += baseline_lines(workspace, tasks)
        chart = Chart(tag, lines, legend=False, when_empty="These runs have not logged it.")
        self.query_one(Plot).show(chart, workspace.options)
        self.query_one(Static).update(table if lines or traces else "")
        self._busy = False
        self.show()
