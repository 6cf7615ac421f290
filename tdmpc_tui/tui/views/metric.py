"""Any one logged metric, as large as the window allows."""

from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult

from ...agents.settings import Panel, Series
from ..plots.plot import Plot
from ..text import hint
from .charts import run_chart
from .view import PlotView


class ChosenMetricView(PlotView):
    """A view of one metric at a time, which the user picks."""

    PREFERRED: ClassVar[tuple[str, ...]] = ()  # prefixes of the tags to show until they do
    chosen: str | None = None

    def tags(self) -> list[str]:
        return sorted({tag for record in self.records() for tag in record.curves})

    @property
    def tag(self) -> str:
        if self.chosen:
            return self.chosen
        tags = self.tags()
        preferred = (
            tag for start in (*self.PREFERRED, "") for tag in tags if tag.startswith(start)
        )
        return next(preferred, "train/return")

    def step_tag(self, direction: int) -> None:
        if tags := self.tags():
            place = tags.index(self.tag) + direction if self.tag in tags else 0
            self.chosen = tags[place % len(tags)]

    def hints(self) -> list[Text]:
        return [hint("m", "metric"), *super().hints()]


class MetricView(ChosenMetricView):
    NAME = "Metric"
    ABOUT = "Any one logged metric"
    PREFERRED = ("loss/",)

    def compose(self) -> ComposeResult:
        yield Plot()

    def show(self) -> None:
        workspace, row, tag = self.workspace, self.workspace.selected, self.tag
        assert row
        if self.is_new(self.records()[0].revision, workspace.options, row.status.state, tag):
            chart = run_chart(Panel(tag, (Series(tag, "latest"),)), row, workspace)
            self.query_one(Plot).show(chart, workspace.options)
