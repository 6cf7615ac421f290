"""What a plot shows, and how the user wants to see it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np

from ...formatting import duration
from ..text import format_number
from .axes import round_up

SMOOTHING = {"off": 0.0, "light": 0.01, "medium": 0.025, "heavy": 0.06}  # shares of the width
LARGEST = 1e30  # beyond it, sums and ranges could overflow
_NARROWEST = 1e-4
_CURSOR_STOPS = 50  # across a plot


@dataclass(frozen=True)
class Line:
    label: str
    x: np.ndarray
    y: np.ndarray
    band: tuple[np.ndarray, np.ndarray] | None = None
    reference: bool = False  # someone else's result: drawn behind, and it sets no x range
    pen: int | None = None  # which colour and shape; by default the next
    percent: bool = False  # whether its values are shown as percentages


@dataclass(frozen=True)
class Marks:
    """A method's published scores: env step -> score, and where each step lies on the x axis."""

    label: str
    scores: Mapping[int, float]
    places: Sequence[float]


@dataclass(frozen=True)
class Chart:
    title: str
    lines: Sequence[Line] = ()
    marks: Sequence[Marks] = ()
    limits: tuple[float, float] | None = None
    reach: float = 0.0  # how far along the x axis the run is, if further than these lines
    budget: float | None = None  # where it will end
    legend: bool = True  # or else the user's own lines are named elsewhere
    when_empty: str = "Nothing logged yet."

    def cache_key(self, options: "PlotOptions") -> object:
        """Return something that is equal for two charts if they are drawn alike."""
        lines = [
            (x.label, x.pen, *(hash(a.tobytes()) for a in (x.x, x.y, *(x.band or ()))))
            for x in self.lines
        ]
        return replace(self, lines=(), reach=0), lines, self.span(options), options

    def span(self, options: "PlotOptions") -> tuple[float, float]:
        """The stretch of the x axis that is in view."""
        ends = [np.nanmax(line.x, initial=0) for line in self.lines if not line.reference]
        end = min(LARGEST, max(1.0, self.reach, *ends))
        if not options.zoomed:  # it grows in jumps, so that the picture keeps still in between
            end = max(end, min(self.budget or LARGEST, round_up(end)))
        return float(end * options.window[0]), float(end * options.window[1])


@dataclass(frozen=True)
class PlotOptions:
    smoothing: str = "off"
    log: bool = False
    by_time: bool = False
    window: tuple[float, float] = (0.0, 1.0)  # the share of the x axis that is in view
    cursor: float | None = None  # where on the x axis the legends read their values

    @property
    def axis(self) -> Literal["steps", "seconds"]:
        return "seconds" if self.by_time else "steps"

    @property
    def zoomed(self) -> bool:
        return self.window != (0.0, 1.0)

    def position(self, x: float) -> str:
        """A place on the x axis, in words."""
        return duration(x) if self.by_time else format_number(x, 4)

    def smoother(self) -> Self:
        levels = list(SMOOTHING)
        return replace(self, smoothing=levels[(levels.index(self.smoothing) + 1) % len(levels)])

    def zoom(self, factor: float, anchor: float = 1.0) -> Self:
        """Magnify about `anchor`, a share of the plot's width: by default the newest points."""
        start, end = self.window
        span = min(1.0, max(_NARROWEST, (end - start) / factor))
        return self._showing(start + anchor * (end - start - span), span)

    def pan(self, widths: float) -> Self:
        start, end = self.window
        return self._showing(start + widths * (end - start), end - start)

    def move_cursor(self, stops: int, span: tuple[float, float]) -> Self:
        """Move it between round values within `span`. It first appears at the right end."""
        low, high = span
        stride = max(1, round(round_up(max(1, high - low) / _CURSOR_STOPS)))
        place = high if self.cursor is None else (round(self.cursor / stride) + stops) * stride
        return replace(self, cursor=min(high, max(low, place)))

    def _showing(self, start: float, span: float) -> Self:
        if span > 0.999:
            return replace(self, window=(0.0, 1.0))
        start = max(0.0, min(start, 1.0 - span))
        return replace(self, window=(start, start + span))
