"""Axes whose ticks fall on round numbers and lie the same number of cells apart."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise

import numpy as np

from ...formatting import duration
from ..text import format_number

_ROUND_ENDS = (1, 1.2, 1.5, 2, 2.5, 3, 4, 5, 6, 8, 10)
# Each with its cost: a less round step is taken only if it saves that much room.
_ROUND_STEPS = {1: 1.0, 2: 1.0, 5: 1.0, 2.5: 1.03, 4: 1.08, 3: 1.12}
_ROUND_SECONDS = (1, 2, 5, 10, 15, 20, 30, 60, 120, 300, 600, 900, 1200, 1800, 3600, 7200, 10800)
_HOUR, _DAY = 3600, 86400
_MIN_X_GAP = 7


@dataclass(frozen=True)
class Axis:
    low: float  # at the centre of the first cell
    unit: float  # what one cell spans
    cells: int
    ticks: dict[int, str]  # by cell

    @property
    def high(self) -> float:
        return self.low + self.unit * (self.cells - 1)

    def place(self, value: np.ndarray | float) -> np.ndarray:
        """In cells from the centre of the first."""
        return (np.asarray(value) - self.low) / self.unit


def round_up(value: float) -> float:
    power = 10.0 ** math.floor(math.log10(value))
    return next(end * power for end in _ROUND_ENDS if end * power >= value * 0.999999)


@lru_cache(maxsize=32)
def x_axis(low: float, high: float, cells: int, by_time: bool) -> Axis:
    high = max(high, low + 1)
    steps = {step: cost for step, cost in _round_steps(high - low) if step.is_integer()}
    if by_time:
        days = {
            count * _DAY: 1.0
            for count, _ in _round_steps((high - low) / _DAY)
            if count.is_integer()
        }
        steps = dict.fromkeys((*_ROUND_SECONDS, 6 * _HOUR, 12 * _HOUR), 1.0) | days
    gap = min(20, max(_MIN_X_GAP + 2, cells // 6))
    low, unit, ticks = _fit(low, high, cells, steps, _MIN_X_GAP, gap, slack=0.0)
    values = list(ticks.values())
    labels = [_brief(duration(value)) for value in values] if by_time else _labels(values)
    return Axis(low, unit, cells, dict(zip(ticks, labels, strict=True)))


def y_axis(low: float, high: float, cells: int, log: bool) -> Axis:
    """With `log`, it holds exponents."""
    if high - low <= max(abs(high), 1e-20) * 1e-6:
        margin = 0.5 if log else abs(high) / 10 if abs(high) > 1e-20 else 1.0
        low, high = (low - margin if low or log else low), high + margin
    steps = dict(_round_steps(high - low))
    if log:  # powers of ten, or else of two, unless the range is too narrow for either
        steps = {step: cost * (1 if step.is_integer() else 2) for step, cost in steps.items()}
        steps |= {math.log10(ratio): 1.15 for ratio in (2, 4)}
    min_gap = 2 if cells > 4 else 1
    gap = min(4, max(2, round(cells**0.5)))
    low, unit, ticks = _fit(low, high, cells, steps, min_gap, gap, slack=0.375)
    labels = _labels([10**tick if log else tick for tick in ticks.values()])
    return Axis(low, unit, cells, dict(zip(ticks, labels, strict=True)))


def _round_steps(span: float) -> Iterator[tuple[float, float]]:
    power = math.floor(math.log10(span))
    for exponent in range(power - 2, power + 2):
        for mantissa, cost in _ROUND_STEPS.items():
            yield float(f"{mantissa}e{exponent}"), cost


def _fit(
    low: float,
    high: float,
    cells: int,
    steps: dict[float, float],
    min_gap: int,
    best_gap: int,
    slack: float,
) -> tuple[float, float, dict[int, float]]:
    """Return the low end, the unit and the ticks of the even axis that wastes the least room.

    Values may lie `slack` cells beyond the centres of the end cells.
    """
    choices = []
    for step, cost in steps.items():
        widest = int(step * (cells - 1 + 2 * slack) / (high - low) + 1e-6)
        for gap in range(min(widest, cells - 1), min_gap - 1, -1):
            unit = step / gap
            first = math.floor(low / unit + slack + 1e-6)
            ticks = range(-first % gap, cells, gap)
            if first + cells - 1 + slack + 1e-6 >= high / unit and len(ticks) > 1:
                waste = unit * cost * (1 + 0.12 * abs(math.log(gap / best_gap)))
                choices.append((waste, first, unit, list(ticks)))
                break
    if not choices:
        return low, (high - low) / max(1, cells - 1), {cells - 1: high, 0: low}
    _, first, unit, places = min(choices)
    return first * unit, unit, {cell: (first + cell) * unit for cell in places}


def _labels(values: Sequence[float]) -> list[str]:
    """With as many digits as it takes for each to be exact, as seen from its neighbour."""
    errors = [abs(b - a) / 20 for a, b in pairwise(values)]
    for digits in range(3, 10):
        rounded = (float(f"{value:.{digits}g}") for value in values)
        if all(
            abs(x - value) <= most
            for x, value, most in zip(rounded, values, errors[:1] + errors, strict=False)
        ):
            break
    return [format_number(value, digits) for value in values]


def _brief(time: str) -> str:
    """`5m` for `5m00s`."""
    return time[:-3] if time[-3:-1] == "00" else time
