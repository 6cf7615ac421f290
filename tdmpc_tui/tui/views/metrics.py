"""Every metric of the run in a grid, which a filter narrows down to as few as one."""

import time
from collections.abc import Iterable
from functools import partial

from rich.text import Text
from textual.app import ComposeResult
from textual.widgets import Input

from ...agents.settings import Panel, Series
from ..inputs import Field
from ..plots.chart import Chart
from ..plots.plot import Plots
from ..text import counted, hint
from ..theme import MUTED
from .charts import PARTIAL, run_chart
from .view import PlotView

_FAMILIES = ("train", "eval", "loss", "speed")  # in the order of their colours
_SECONDS_BETWEEN_DRAWINGS = 1.5  # so many plots would otherwise take CPU from a live run


class MetricsView(PlotView):
    NAME = "Metrics"
    ABOUT = "Every metric, in a grid"
    _revision: object = None
    _due = 0.0

    def compose(self) -> ComposeResult:
        field = Field("metrics", hint="Filter the metrics, as in: loss, eval return")
        field.display = False
        yield field
        yield Plots()

    def show(self) -> None:
        workspace, row, tags = self.workspace, self.workspace.selected, self._matching()
        assert row
        data, now = self.followed_data()[0], time.monotonic()
        asked = self.is_new(row.run, workspace.options, row.status.state, data.share_read, tags)
        if not (asked or (data.revision != self._revision and now > self._due)):
            return
        self._revision, self._due = data.revision, now + _SECONDS_BETWEEN_DRAWINGS
        charts = [
            partial(run_chart, Panel(tag, (Series(tag, ""),)), row, workspace, _family(tag))
            for tag in tags
        ]
        why = "No metric matches the filter." if self._all() else "Nothing logged yet."
        self.query_one(Plots).show(
            charts or [partial(Chart, "Metrics", when_empty=why)], workspace.options
        )

    def subject(self) -> Text:
        if not self.is_mounted:
            return super().subject()
        shown, every = len(self._matching()), len(self._all())
        count = counted(every, "metric")
        if shown < every:
            count = f"{shown} of {count}"
        return Text.assemble(super().subject(), (f"  {count}", MUTED))

    def hints(self) -> list[Text]:
        return [hint("m", "filter"), *super().hints()]

    def choose_metric(self) -> None:
        field = self.query_one(Field)
        field.display = True
        self.screen.set_focus(field)

    def back(self) -> bool:
        field = self.query_one(Field)
        was_open, field.display, field.value = field.display, False, ""
        return was_open

    def on_input_changed(self, event: Input.Changed) -> None:
        event.stop()
        self.query_one(Plots).page = 0
        self.post_message(self.Changed())

    def on_input_submitted(self, event: Input.Submitted) -> None:
        # The event goes on to the dashboard, which gives the focus back to the table.
        event.input.display = bool(event.value.strip())

    def on_plots_opened(self, event: Plots.Opened) -> None:
        field = self.query_one(Field)
        if field.value == event.chart.title or not self._matching():
            self.back()
        else:
            field.value, field.display = event.chart.title, True

    def _all(self) -> list[str]:
        return in_order(tag for data in self.followed_data() for tag in data.curves)

    def _matching(self) -> list[str]:
        """Commas separate alternatives. One that is a whole tag means that tag alone."""
        tags = self._all()
        terms = [x.strip() for x in self.query_one(Field).value.casefold().split(",") if x.strip()]
        exact = {tag.casefold() for tag in tags}

        def matches(term: str, tag: str) -> bool:
            return tag == term if term in exact else all(word in tag for word in term.split())

        return [tag for tag in tags if any(matches(x, tag.casefold()) for x in terms or [""])]


def in_order(tags: Iterable[str]) -> list[str]:
    """Scores first, and then by family."""
    whole = {tag.replace(PARTIAL, "train/", 1) for tag in tags}
    return sorted(
        whole, key=lambda x: (not x.endswith(("/return", "/success_rate")), _family(x), x)
    )


def _family(tag: str) -> int:
    family = tag.partition("/")[0]
    return _FAMILIES.index(family) if family in _FAMILIES else len(_FAMILIES)
