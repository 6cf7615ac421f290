"""The marked runs overlaid by task, with the seeds of one config as their mean and its interval."""

from __future__ import annotations

import asyncio
import time
from functools import cached_property, partial
from typing import TYPE_CHECKING

from rich.text import Text
from textual.app import ComposeResult

from ..dialogs import Picker
from ..plots.chart import Chart
from ..plots.plot import Plots
from ..runs.row import Row
from ..text import counted, hint, plain
from ..theme import MUTED, YELLOW
from .compare_table import CompareTable
from .metrics import in_order
from .view import PlotView

if TYPE_CHECKING:
    from .comparison import Comparer, Comparison

# Live runs are compared again only after this many times as long as the last comparison took.
_COOLDOWN_FACTOR, _MAX_COOLDOWN_SECONDS = 50, 10


class CompareView(PlotView):
    NAME = "Compare"
    ABOUT = "The marked runs, overlaid"
    grouped = True
    _metric: str | None = None
    _comparison: Comparison | None = None
    _asked: object = None
    _versions: object = None
    _busy = False
    _due = 0.0

    def compose(self) -> ComposeResult:
        yield Plots()
        yield CompareTable()

    def followed(self) -> list[Row]:
        """One run, for the metrics to choose from. The rest are read for one metric only."""
        return self.workspace.targets[:1]

    def subject(self) -> Text:
        if not (marks := self.workspace.marks):
            return Text("Mark runs with space", MUTED)
        subject = Text(counted(len(marks), "run"), "bold")
        if not (found := self._comparison):
            return Text.assemble(subject, (f"  reading {self._comparer.share_read:.0%}", YELLOW))
        without = f"  {found.left_out} without it" if found.left_out else ""
        return Text.assemble(subject, "  ", plain(found.tag), (without, YELLOW))

    def hints(self) -> list[Text]:
        grouping = hint("g", "ungroup" if self.grouped else "group")
        return [hint("m", "metric"), grouping, *super().hints()]

    def choose_metric(self) -> None:
        def choose(tag: str | None) -> None:
            self._metric = tag or self._metric
            self.post_message(self.Changed())

        if tags := in_order(tag for data in self.followed_data() for tag in data.curves):
            current = self._comparison.tag if self._comparison else ""
            self.app.push_screen(Picker("Metric", tags, current), choose)

    def show(self) -> None:
        workspace, rows = self.workspace, self.workspace.targets
        asked = [row.run for row in rows], self._metric, workspace.options.axis, self.grouped
        versions = [row.version for row in rows]
        grown = versions != self._versions and time.monotonic() > self._due
        if not self._busy and (asked != self._asked or grown):
            self._busy, self._asked, self._versions = True, asked, versions
            self.run_worker(self._compare(rows))
        if (found := self._comparison) and self.is_new(found, workspace.options):
            empty = partial(Chart, found.tag, when_empty="These runs have not logged it.")
            self.query_one(Plots).show(found.charts or [empty], workspace.options)
            self.query_one(CompareTable).show(found)

    @cached_property
    def _comparer(self) -> Comparer:
        from .comparison import Comparer  # it loads the config schema, which the first paint skips

        return Comparer(self.workspace)

    async def _compare(self, rows: list[Row]) -> None:
        started, first = time.monotonic(), self._comparison is None
        self._comparison = await asyncio.to_thread(
            self._comparer.compare, rows, self._metric, self.grouped
        )
        now = time.monotonic()
        cooldown = 0 if first else min(_MAX_COOLDOWN_SECONDS, _COOLDOWN_FACTOR * (now - started))
        self._busy, self._due = False, now + cooldown
        self.post_message(self.Changed())
