"""The widget that shows a chart. The wheel zooms it, and dragging pans it."""

from rich.text import Text
from textual import events
from textual.message import Message
from textual.strip import Strip

from ..lines import Lines
from .chart import Chart, PlotOptions
from .drawing import LABEL_WIDTH, draw_chart

_WHEEL_ZOOM = 1.25


class Plot(Lines):
    class Moved(Message):
        def __init__(self, options: PlotOptions) -> None:
            super().__init__()
            self.options = options

    def __init__(self, id: str | None = None) -> None:
        super().__init__(id)
        self.chart, self._options = Chart("", when_empty=""), PlotOptions()

    def show(self, chart: Chart, options: PlotOptions) -> None:
        self.chart, self._options = chart, options
        self.redraw()

    def draw(self, width: int, height: int) -> list[Text | Strip]:
        return draw_chart(self.chart, self._options, width, height)

    def on_mouse_scroll_up(self, event: events.MouseScrollUp) -> None:
        self._move(self._options.zoom(_WHEEL_ZOOM, self._share(event.x - LABEL_WIDTH)))

    def on_mouse_scroll_down(self, event: events.MouseScrollDown) -> None:
        self._move(self._options.zoom(1 / _WHEEL_ZOOM, self._share(event.x - LABEL_WIDTH)))

    def on_mouse_move(self, event: events.MouseMove) -> None:
        if event.button and event.delta_x:
            self._move(self._options.pan(-self._share(event.delta_x)))

    def _share(self, cells: int) -> float:
        return cells / max(1, self.size.width - LABEL_WIDTH)

    def _move(self, options: PlotOptions) -> None:
        self._options = options
        self.post_message(self.Moved(options))
