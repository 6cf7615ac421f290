"""Ranges and ticks that fall on round numbers."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...formatting import duration
from ..text import figure

_ROUND_ENDS = (1, 1.2, 1.5, 2, 2.5, 3, 4, 5, 6, 8, 10)
_ROUND_STEPS = (1, 2, 2.5, 5, 10)
_ROUND_SECONDS = (1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600, 43200)
_DAY = 86400


@dataclass(frozen=True)
class Axis:
    low: float
    high: float
    ticks: dict[float, str]

    def share(self, value: np.ndarray | float) -> np.ndarray:
        return (np.asarray(value) - self.low) / (self.high - self.low)


def round_up(value: float, mantissas: Sequence[float] = _ROUND_ENDS) -> float:
    power = 10.0 ** math.floor(math.log10(value))
    return next(mantissa * power for mantissa in mantissas if mantissa * power >= value * 0.999999)


def x_axis(low: float, high: float, intervals: int, by_time: bool) -> Axis:
    least = max(1.0, (high - low) / max(1, intervals))
    if not by_time:
        ticks = _multiples(low, high, round_up(least, (1, 2, 5, 10)))
        return Axis(low, high, _labelled(ticks, ticks))
    days = _DAY * round_up(least / _DAY, (1, 2, 5, 10))
    ticks = _multiples(low, high, next((s for s in _ROUND_SECONDS if s >= least), days))
    return Axis(low, high, {tick: _brief(duration(tick)) for tick in ticks})


def y_axis(low: float, high: float, intervals: int, log: bool) -> Axis:
    """A range widened to whole ticks, so that it seldom moves. With `log`, it holds exponents."""
    if high - low <= max(abs(high), 1e-20) * 1e-6:
        margin = 0.5 if log else abs(high) / 10 if abs(high) > 1e-20 else 1.0
        low, high = (low - margin if low or log else low), high + margin
    step = round_up((high - low) / max(1, intervals), _ROUND_STEPS)
    if log and high - low > 1:
        step = math.ceil(step)
    low, high = math.floor(low / step + 1e-9) * step, math.ceil(high / step - 1e-9) * step
    ticks = _multiples(low, high, step)
    return Axis(low, high, _labelled(ticks, [10**tick for tick in ticks] if log else ticks))


def _multiples(low: float, high: float, step: float) -> list[float]:
    first, last = math.ceil(low / step - 1e-6), math.floor(high / step + 1e-6)
    return [index * step for index in range(first, last + 1)]


def _labelled(ticks: list[float], values: list[float]) -> dict[float, str]:
    """With as many digits as it takes to tell neighbours apart."""
    for digits in range(3, 10):
        labels = [figure(value, digits) for value in values]
        if len(set(labels)) == len(labels):
            break
    return dict(zip(ticks, labels, strict=True))


def _brief(time: str) -> str:
    """`5m` for `5m00s`."""
    return time[:-3] if time[-3:-1] == "00" else time
