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
from ..runs.watcher import Row
from ..text import counted, hint, plain
from ..theme import MUTED, YELLOW
from .metrics import in_order
from .standings import Standings
from .view import PlotView

if TYPE_CHECKING:
    from .comparison import Comparer, Comparison

_REST = 50  # times as long as comparing took, before live runs' new scores are taken in


class CompareView(PlotView):
    NAME = "Compare"
    ABOUT = "The marked runs, overlaid"
    grouped = True
    chosen: str | None = None
    _comparison: Comparison | None = None
    _asked: object = None
    _versions: object = None
    _busy, _rested = False, 0.0

    def compose(self) -> ComposeResult:
        yield Plots()
        yield Standings()

    def followed(self) -> list[Row]:
        """One run, for the metrics to choose from. The rest are read for one metric only."""
        return self.workspace.targets[:1]

    def subject(self) -> Text:
        if not (marks := self.workspace.marks):
            return Text("Mark runs with space", MUTED)
        subject = Text(counted(len(marks), "run"), "bold")
        if not (found := self._comparison):
            return Text.assemble(subject, (f"  reading {self._comparer.share_read:.0%}", YELLOW))
        without = f"  {found.left_out} without it" * bool(found.left_out)
        return Text.assemble(subject, "  ", plain(found.tag), (without, YELLOW))

    def hints(self) -> list[Text]:
        grouping = hint("g", "ungroup" if self.grouped else "group")
        return [hint("m", "metric"), grouping, *super().hints()]

    def choose_metric(self) -> None:
        def choose(tag: str | None) -> None:
            self.chosen = tag or self.chosen
            self.post_message(self.Changed())

        if tags := in_order(tag for record in self.records() for tag in record.curves):
            current = self._comparison.tag if self._comparison else ""
            self.app.push_screen(Picker("Metric", tags, current), choose)

    def show(self) -> None:
        workspace, rows = self.workspace, self.workspace.targets
        asked = [row.run for row in rows], self.chosen, workspace.options.axis, self.grouped
        versions = [row.version for row in rows]
        grown = versions != self._versions and time.monotonic() > self._rested
        if not self._busy and (asked != self._asked or grown):
            self._busy, self._asked, self._versions = True, asked, versions
            self.run_worker(self._compare(rows))
        if (found := self._comparison) and self.is_new(found, workspace.options):
            empty = partial(Chart, found.tag, when_empty="These runs have not logged it.")
            self.query_one(Plots).show(found.charts or [empty], workspace.options)
            self.query_one(Standings).show(found)

    @cached_property
    def _comparer(self) -> Comparer:
        from .comparison import Comparer  # it loads the config schema, which the first paint skips

        return Comparer(self.workspace)

    async def _compare(self, rows: list[Row]) -> None:
        started, first = time.monotonic(), self._comparison is None
        self._comparison = await asyncio.to_thread(
            self._comparer.compare, rows, self.chosen, self.grouped
        )
        now = time.monotonic()
        self._busy, self._rested = False, now + (0 if first else min(10, _REST * (now - started)))
        self.post_message(self.Changed())
