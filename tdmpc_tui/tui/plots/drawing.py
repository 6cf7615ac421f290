"""A chart as lines of text: its title and legend, then the axes and curves."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import cycle, pairwise
from typing import Any, Self

import numpy as np
from rich.style import Style
from rich.text import Text
from textual.strip import Strip
from textual_hires_canvas import Canvas

from ..text import figure, plain
from ..theme import FAINT, MUTED, REFERENCE_COLOURS, REFERENCE_SHAPES, SERIES_COLOURS, SERIES_SHAPES
from .axes import Axis, round_up, x_axis, y_axis
from .chart import SMOOTHING, Chart, Line, Marks, PlotOptions
from .traces import LARGEST, Trace, trace

LABEL_WIDTH = 5
_DOTS_ACROSS, _DOTS_DOWN = 2, 4  # in a braille cell
_CELLS_PER_X_TICK, _CELLS_PER_SHAPE = 8, 7


class _Surface(Canvas):
    """A canvas that is never mounted, so that `Lines` can repaint only what has changed."""

    rich_style = Style()

    def refresh(self, *_: Any, **__: Any) -> Self:
        return self


@dataclass(frozen=True)
class Pen:
    shape: str
    colour: str


@dataclass(frozen=True)
class _Frame:
    """The cells that curves are drawn in, and the values that they span."""

    x: Axis
    y: Axis
    left: int
    width: int
    height: int

    def across(self, x: np.ndarray | float) -> np.ndarray:
        dots = np.round(self.x.share(x).clip(0, 1) * (self.width * _DOTS_ACROSS - 1))
        return self.left + dots / _DOTS_ACROSS

    def down(self, y: np.ndarray | float) -> np.ndarray:
        return (
            np.round((1 - self.y.share(y).clip(0, 1)) * (self.height * _DOTS_DOWN - 1)) / _DOTS_DOWN
        )


def own_pens() -> Iterator[Pen]:
    """For the user's lines, in their order."""
    return map(Pen, cycle(SERIES_SHAPES), cycle(SERIES_COLOURS))


def draw_chart(chart: Chart, options: PlotOptions, width: int, height: int) -> list[Text | Strip]:
    log = options.log and chart.limits is None
    x = _x_axis(chart, options, width)
    own, others = own_pens(), map(Pen, cycle(REFERENCE_SHAPES), cycle(REFERENCE_COLOURS))
    pens = [next(others if line.reference else own) for line in chart.lines]
    marked = [(marks, next(others)) for marks in chart.marks if marks.scores]

    entries = [
        _entry(pen, _latest(line))
        for line, pen in zip(chart.lines, pens, strict=True)
        if chart.legend or line.reference
    ]
    entries += [_entry(pen, _nearest(marks, x)) for marks, pen in marked]
    heading = _flow([plain(chart.title, "bold"), *entries], width)[: max(1, height // 3)]
    rows = height - len(heading) - 1
    if rows < 1 or width < LABEL_WIDTH + 4:
        return [*heading]

    columns = (width - LABEL_WIDTH - 1) * _DOTS_ACROSS
    traces = [trace(line, x, columns, SMOOTHING[options.smoothing], log) for line in chart.lines]
    if not any(found.x.size for found in traces):
        return [*heading, *[Text()] * ((rows - 1) // 2), _why_empty(chart, options, width)]
    spots = [(spot, pen) for marks, pen in marked for spot in _in_view(marks, x, log)]
    heights = np.concatenate([*(found.heights() for found in traces), [y for (_, y), _ in spots]])
    low, high = chart.limits or (heights.min(), heights.max())
    y = y_axis(low, high, min(8, max(2, rows // 2)) if rows > 2 else 1, log)
    left = min(width - 2, max(LABEL_WIDTH, *map(len, y.ticks.values())) + 1)
    frame, surface = _Frame(x, y, left, width - left, rows), _Surface(width, rows + 1)

    _draw_axes(surface, frame)
    layers = sorted(
        zip(chart.lines, traces, pens, strict=True), key=lambda layer: not layer[0].reference
    )
    for _, found, pen in layers:
        _draw_band(surface, frame, found, pen)
    for _, found, pen in layers:
        _draw_curve(surface, frame, found, pen)
    for (place, score), pen in spots:
        _draw_shape(surface, frame, place, score, pen)
    for _, found, pen in layers:
        points = list(zip(found.x[found.logged], found.y[found.logged], strict=True))
        sparse = len(points) * _CELLS_PER_SHAPE <= frame.width
        for place, value in points if sparse else points[-1:]:
            _draw_shape(surface, frame, place, value, pen)
    return [*heading, *(surface.render_line(row) for row in range(rows + 1))]


def _x_axis(chart: Chart, options: PlotOptions, width: int) -> Axis:
    ends = [np.nanmax(line.x, initial=0) for line in chart.lines if not line.reference]
    end = min(LARGEST, max(1.0, chart.reach, *ends))
    if not options.zoomed:  # it grows in jumps, so that the picture keeps still in between
        budget = chart.budget or LARGEST
        end = max(end, min(budget, round_up(end)))
    start, stop = (end * share for share in options.window)
    return x_axis(start, stop, min(10, (width - LABEL_WIDTH) // _CELLS_PER_X_TICK), options.by_time)


def _entry(pen: Pen, label: str) -> Text:
    return Text.assemble((pen.shape, pen.colour), " ", plain(label, pen.colour))


def _latest(line: Line) -> str:
    if line.reference or not line.y.size:
        return line.label
    return f"{line.label} {figure(line.y[-1])}"


def _nearest(marks: Marks, x: Axis) -> str:
    """The last score in view, or else the first to come."""
    reached = [s for s, place in zip(marks.scores, marks.places, strict=True) if place <= x.high]
    step = max(reached, default=min(marks.scores))
    return f"{marks.label} {figure(marks.scores[step])} at {figure(step)}"


def _in_view(marks: Marks, x: Axis, log: bool) -> Iterator[tuple[float, float]]:
    for place, score in zip(marks.places, marks.scores.values(), strict=True):
        if x.low <= place <= x.high and abs(score) < LARGEST and (score > 0 or not log):
            yield place, np.log10(score) if log else score


def _flow(pieces: list[Text], width: int) -> list[Text]:
    """Pieces side by side, on as many lines as they need."""
    lines = pieces[:1]
    for piece in pieces[1:]:
        if lines[-1].cell_len + 2 + piece.cell_len <= width:
            lines[-1] = Text.assemble(lines[-1], "  ", piece)
        else:
            lines.append(piece)
    for line in lines:
        line.truncate(width, overflow="ellipsis")
    return lines


def _why_empty(chart: Chart, options: PlotOptions, width: int) -> Text:
    reason = chart.when_empty
    if any(line.y.size for line in chart.lines):
        reason = "Nothing finite to draw."
        if options.zoomed or options.log:
            reason = "Nothing in this zoom." if options.zoomed else "Nothing above zero to draw."
    message = plain(reason, MUTED)
    message.align("center", width)
    return message


def _write(surface: Canvas, x: int, y: int, text: str, style: str) -> None:
    for offset, char in enumerate(text):
        surface.set_pixel(x + offset, y, char, style)


def _draw_axes(surface: Canvas, frame: _Frame) -> None:
    edge, right = frame.left - 1, frame.left + frame.width
    surface.set_pixels([(edge, row) for row in range(frame.height)], "│", FAINT)
    for tick, label in frame.y.ticks.items():
        row = int(frame.down(tick))
        _write(surface, 0, row, label.rjust(edge), MUTED)
        surface.set_pixel(edge, row, "┤", FAINT)
    _write(surface, edge, frame.height, "└" + "─" * frame.width, FAINT)
    free = frame.left
    for tick, label in frame.x.ticks.items():
        start = min(max(int(frame.across(tick)) - len(label) // 2, frame.left), right - len(label))
        if start >= free:
            _write(surface, start, frame.height, label, MUTED)
            free = start + len(label) + 1


def _draw_band(surface: Canvas, frame: _Frame, found: Trace, pen: Pen) -> None:
    if found.band is None or not found.x.size:
        return
    across = frame.across(found.x)
    columns = np.arange(int(across[0]), int(across[-1]) + 1)
    bottoms, tops = (np.interp(columns + 0.25, across, frame.down(edge)) for edge in found.band)
    cells = [
        (column, row)
        for column, top, bottom in zip(columns.tolist(), tops, bottoms, strict=True)
        for row in range(round(top), round(bottom))
    ]
    surface.set_pixels(cells, "░", f"dim {pen.colour}")


def _draw_curve(surface: Canvas, frame: _Frame, found: Trace, pen: Pen) -> None:
    points = zip(frame.across(found.x).tolist(), frame.down(found.y).tolist(), strict=True)
    surface.draw_hires_lines([(*a, *b) for a, b in pairwise(points)], style=pen.colour)


def _draw_shape(surface: Canvas, frame: _Frame, x: float, y: float, pen: Pen) -> None:
    surface.set_pixel(int(frame.across(x)), int(frame.down(y)), pen.shape, pen.colour)
