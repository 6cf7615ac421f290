"""A chart's title and legend: in its top border, and on further lines if need be."""

from collections.abc import Iterator, Sequence
from itertools import count
from typing import NamedTuple

import numpy as np
from rich.cells import cell_len

from ..text import format_number, format_value, shortened
from ..theme import MUTED, REFERENCE_COLOURS, REFERENCE_SHAPES, SERIES_COLOURS, SERIES_SHAPES
from .axes import Axis
from .canvas import Piece
from .chart import Chart, Line, Marks, PlotOptions

_READING_WIDTH = 5  # kept for a value under the cursor, so that the legend holds still


class Pen(NamedTuple):
    shape: str
    colour: str


class Entry(NamedTuple):
    pen: Pen
    label: str
    value: str  # never cut short


def own_pen(index: int) -> Pen:
    return Pen(
        SERIES_SHAPES[index % len(SERIES_SHAPES)], SERIES_COLOURS[index % len(SERIES_COLOURS)]
    )


def pens(chart: Chart) -> Iterator[Pen]:
    """One for each line, and then one for each set of marks."""
    own, others = count(), count()
    for item in (*chart.lines, *chart.marks):
        if isinstance(item, Line) and not item.reference:
            yield own_pen(next(own) if item.pen is None else item.pen)
        else:
            index = next(others)
            shape = REFERENCE_SHAPES[index % len(REFERENCE_SHAPES)]
            yield Pen(shape, REFERENCE_COLOURS[index % len(REFERENCE_COLOURS)])


def entries(chart: Chart, options: PlotOptions, x: Axis) -> list[Entry]:
    found = []
    items: list[Line | Marks] = [*chart.lines, *chart.marks]
    for item, pen in zip(items, pens(chart), strict=True):
        if isinstance(item, Marks):
            found.append(Entry(pen, item.label, _nearest_mark(item, x, options.cursor)))
        elif chart.legend or item.reference or options.cursor is not None:
            found.append(Entry(pen, item.label, _reading(item, x, options)))
    return found


def heading(title: str, legend: Sequence[Entry], width: int, max_lines: int) -> list[list[Piece]]:
    """The title and the entries side by side, on as many lines as they need and may have."""
    if len(legend) == 1 and not legend[0].label:
        value = f" {legend[0].value}"
        if cell_len(title) + len(value) > width:  # a tag's family shows in its colour
            title = title.rpartition("/")[2]
        return [[(shortened(title, width - len(value)), "bold"), (value, legend[0].pen.colour)]]
    lines = [[(shortened(title, width), "bold")]]
    for number, (pen, label, value) in enumerate(legend):
        label = shortened(label, width - len(value) - 3)
        text = " ".join(filter(None, (pen.shape, label, value)))
        room = width - cell_len("".join(piece for piece, _ in lines[-1]))
        if cell_len(text) + 2 <= room:
            lines[-1].append((f"  {text}", pen.colour))
        elif len(lines) < max_lines and cell_len(text) <= width:
            lines.append([(text, pen.colour)])
        else:
            more = f" +{len(legend) - number}"
            if len(more) <= room:
                lines[-1].append((more, MUTED))
            break
    return lines


def _reading(line: Line, x: Axis, options: PlotOptions) -> str:
    """The latest value, or the logged one nearest the cursor and, if it is not there, its place."""
    if (cursor := options.cursor) is None:
        return "" if line.reference or not line.y.size else format_value(line.y[-1], line.percent)
    if not line.x.size or not line.x[0] - x.unit <= cursor <= line.x[-1] + x.unit:
        return "-".ljust(_READING_WIDTH)
    nearest = np.abs(line.x - cursor).argmin()
    text = format_value(line.y[nearest], line.percent)
    if abs(line.x[nearest] - cursor) > x.unit:
        text += f"@{options.position(line.x[nearest])}"
    return text.ljust(_READING_WIDTH)


def _nearest_mark(marks: Marks, x: Axis, cursor: float | None) -> str:
    """The last score in view or up to the cursor, or else the first to come."""
    end = x.high if cursor is None else cursor
    reached = [step for step, place in zip(marks.scores, marks.places, strict=True) if place <= end]
    step = max(reached, default=min(marks.scores))
    return f"{format_number(marks.scores[step])}@{format_number(step)}"
