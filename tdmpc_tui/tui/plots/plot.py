"""The widget that shows charts, a page at a time. The mouse zooms, pans and sets the cursor."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from math import ceil
from typing import NamedTuple

from textual import events
from textual.geometry import Region
from textual.message import Message
from textual.strip import Strip

from ..lines import Lines
from .chart import Chart, PlotOptions
from .drawing import Drawing
from .layouts import Layout, grid

_WHEEL_ZOOM = 1.25


class _Placed(NamedTuple):
    region: Region
    chart: Chart
    drawing: Drawing
    cache_key: object


class Plots(Lines):
    class Moved(Message):
        def __init__(self, options: PlotOptions) -> None:
            super().__init__()
            self.options = options

    class Opened(Message):
        """A chart was double-clicked."""

        def __init__(self, chart: Chart) -> None:
            super().__init__()
            self.chart = chart

    def __init__(self, layout: Layout = grid) -> None:
        super().__init__()
        self.page, self.pages = 0, 1
        self._arrangement, self._options, self._dragged = layout, PlotOptions(), False
        self._charts: Sequence[Callable[[], Chart]] = ()
        self._on_page: list[_Placed] = []

    def show(self, charts: Sequence[Callable[[], Chart]], options: PlotOptions) -> None:
        """A chart is made only if it is on the page."""
        self._charts, self._options = charts, options
        self.redraw()

    def turn_page(self, direction: int) -> None:
        self.page = (self.page + direction) % self.pages
        self.redraw()

    def span(self) -> tuple[float, float] | None:
        """The stretch of the x axis that the page shows."""
        spans = [placed.chart.span(self._options) for placed in self._on_page]
        return (min(spans)[0], max(spans)[1]) if spans else None

    def draw(self, width: int, height: int) -> list[Strip]:
        regions = self._arrangement(len(self._charts), width, height)
        self.pages = max(1, ceil(len(self._charts) / len(regions)))
        self.page = min(self.page, self.pages - 1)
        before, self._on_page = self._on_page, []
        for region, make in zip(regions, self._charts[self.page * len(regions) :], strict=False):
            chart = make()
            cache_key = region, chart.cache_key(self._options)
            drawing = next((old.drawing for old in before if old.cache_key == cache_key), None)
            drawing = drawing or Drawing(chart, self._options, *region.size)
            self._on_page.append(_Placed(region, chart, drawing, cache_key))
        lines: list[list[Strip]] = [[] for _ in range(height)]
        for region, _, drawing, _ in sorted(self._on_page, key=lambda placed: placed.region.x):
            for y, strip in enumerate(drawing.strips, region.y):
                lines[y].append(strip)
        return [Strip.join(strips) for strips in lines]

    def on_mouse_scroll_up(self, event: events.MouseScrollUp) -> None:
        self._zoom(event, _WHEEL_ZOOM)

    def on_mouse_scroll_down(self, event: events.MouseScrollDown) -> None:
        self._zoom(event, 1 / _WHEEL_ZOOM)

    def on_mouse_down(self) -> None:
        self._dragged = False

    def on_mouse_move(self, event: events.MouseMove) -> None:
        if event.button and event.delta_x and (under := self._under(event)):
            self._dragged = True
            self._move(self._options.pan(-event.delta_x / under.region.width))

    def on_click(self, event: events.Click) -> None:
        if not self._dragged and (under := self._under(event)):
            region, chart, drawing, _ = under
            if event.chain > 1:
                self.post_message(self.Opened(chart))
            else:
                self._move(replace(self._options, cursor=drawing.x_at(event.x - region.x)))

    def _under(self, event: events.MouseEvent) -> _Placed | None:
        return next((x for x in self._on_page if x.region.contains(event.x, event.y)), None)

    def _zoom(self, event: events.MouseEvent, factor: float) -> None:
        if under := self._under(event):
            self._move(self._options.zoom(factor, under.drawing.share_at(event.x - under.region.x)))

    def _move(self, options: PlotOptions) -> None:
        self._options = options
        self.post_message(self.Moved(options))
