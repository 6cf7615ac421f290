"""A chart as lines of text: a frame with the legend above and the x axis below, and the curves."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache

import numpy as np
from rich.cells import cell_len
from rich.segment import Segment
from rich.style import Style
from textual.strip import Strip

from ..text import shortened
from ..theme import BAND_COLOURS, FAINT, HIGHLIGHT, MUTED, YELLOW
from .axes import Axis, x_axis, y_axis
from .canvas import Canvas, Piece
from .chart import LARGEST, SMOOTHING, Chart, Marks, PlotOptions
from .downsampling import Downsampled, downsample
from .legend import Pen, entries, heading, pens

_LABEL_WIDTH = 4  # at least, so that plots above one another line up
_CELLS_PER_SHAPE = 9
_MIN_WIDTH, _MIN_HEIGHT = 16, 3

_style = cache(Style.parse)


class Drawing:
    """The `strips` fill the size exactly."""

    def __init__(self, chart: Chart, options: PlotOptions, width: int, height: int) -> None:
        self._chart, self._options, self._width = chart, options, width
        self._span, self._log = chart.span(options), options.log and chart.limits is None
        self._set_labels_width(_LABEL_WIDTH)
        framed = width >= _MIN_WIDTH and height >= _MIN_HEIGHT
        legend = entries(chart, options, self._x)
        top, *below = heading(
            chart.title, legend, width - 4 if framed else width, max(1, height // 3)
        )
        lines = [top, *below]
        if framed:
            inside = [[(" ", ""), *line] for line in below]
            inside += self._plot(height - 2 - len(below))
            lines = [
                self._bordered("╭", [(" ", ""), *top, (" ", "")], "─", "╮"),
                *(self._bordered("│", line, " ", "│") for line in inside),
                self._bordered("╰", self._x_labels(), "─", "╯"),
            ]
        self.strips = [_strip(line).adjust_cell_length(width) for line in lines[:height]]
        self.strips += [Strip.blank(width)] * (height - len(self.strips))

    def x_at(self, column: int) -> float:
        """The place on the x axis under a column of the drawing."""
        return min(
            self._span[1], max(self._span[0], self._x.low + (column - self._left) * self._x.unit)
        )

    def share_at(self, column: int) -> float:
        return (self.x_at(column) - self._span[0]) / (self._span[1] - self._span[0])

    def _set_labels_width(self, width: int) -> None:
        self._left = min(width, max(0, self._width - 8)) + 2  # after the border, and a space
        self._x = x_axis(*self._span, max(1, self._width - self._left - 1), self._options.by_time)

    def _plot(self, rows: int) -> list[list[Piece]]:
        chart, smoothing = self._chart, SMOOTHING[self._options.smoothing]
        curves = [
            downsample(line, self._x, self._span, smoothing, self._log) for line in chart.lines
        ]
        if not any(curve.x.size for curve in curves):
            message = shortened(self._why_empty(), self._width - 2).center(self._width - 2)
            return [[(message, MUTED)] if row == (rows - 1) // 2 else [] for row in range(rows)]
        chart_pens = list(pens(chart))
        markers = [
            (*point, pen)
            for marks, pen in zip(chart.marks, chart_pens[len(curves) :], strict=True)
            for point in self._in_view(marks)
        ]
        heights = np.concatenate(
            [*(curve.heights() for curve in curves), [y for _, y, _ in markers]]
        )
        low, high = chart.limits or (heights.min(), heights.max())
        y = y_axis(float(low), float(high), rows, self._log)
        self._set_labels_width(max(_LABEL_WIDTH, *map(len, y.ticks.values())))
        canvas = self._canvas(y, list(zip(curves, chart_pens, strict=False)), markers)
        room = self._left - 2
        labels = (y.ticks.get(row, "") for row in reversed(range(rows)))
        return [
            [((label if len(label) <= room else "").rjust(room) + " ", MUTED), *pieces]
            for label, pieces in zip(labels, canvas.rows(), strict=True)
        ]

    def _canvas(
        self,
        y: Axis,
        layers: Sequence[tuple[Downsampled, Pen]],
        markers: list[tuple[float, float, Pen]],
    ) -> Canvas:
        x, cursor = self._x, self._options.cursor
        canvas = Canvas(x.cells, y.cells)
        canvas.write(list(y.ticks), list(x.ticks), "·", HIGHLIGHT)
        layers = [(curve, pen) for curve, pen in layers if curve.x.size]
        canvas.bands(
            [
                (
                    x.place(curve.x),
                    y.place(curve.band[0]),
                    y.place(curve.band[1]),
                    f"dim {BAND_COLOURS[pen.colour]}",
                )
                for curve, pen in layers
                if curve.band
            ]
        )
        if cursor is not None and 0 <= (column := round(float(x.place(cursor)))) < x.cells:
            canvas.write(range(y.cells), [column], "│", f"dim {YELLOW}")
        canvas.lines([(x.place(curve.x), y.place(curve.y), pen.colour) for curve, pen in layers])
        points = []
        for curve, pen in layers:
            logged = np.flatnonzero(curve.logged)
            sparse = len(logged) * _CELLS_PER_SHAPE <= x.cells
            points += [(curve.x[i], curve.y[i], pen) for i in (logged if sparse else logged[-1:])]
        for across, up, pen in (*points, *markers):
            canvas.shape(float(x.place(across)), float(y.place(up)), *pen)
        return canvas

    def _in_view(self, marks: Marks) -> Iterator[tuple[float, float]]:
        for place, score in zip(marks.places, marks.scores.values(), strict=True):
            drawable = abs(score) < LARGEST and (score > 0 or not self._log)
            if self._span[0] <= place <= self._span[1] and drawable:
                yield place, np.log10(score) if self._log else score

    def _why_empty(self) -> str:
        if not any(line.y.size for line in self._chart.lines):
            return self._chart.when_empty
        if self._options.zoomed:
            return "Nothing in this zoom."
        return "Nothing above zero." if self._log else "Nothing finite."

    def _x_labels(self) -> list[Piece]:
        pieces, used = [], 0
        for cell, label in self._x.ticks.items() if self._chart.lines else ():
            start = min(self._left - 1 + cell - len(label) // 2, self._width - 2 - len(label))
            if start > used:
                pieces += [("─" * (start - used), FAINT), (label, MUTED)]
                used = start + len(label)
        return pieces

    def _bordered(self, left: str, inside: list[Piece], fill: str, right: str) -> list[Piece]:
        room = self._width - 2 - cell_len("".join(text for text, _ in inside))
        return [(left, FAINT), *inside, (fill * room + right, FAINT)]


def _strip(pieces: Iterable[Piece]) -> Strip:
    return Strip([Segment(text, _style(style)) for text, style in pieces])
