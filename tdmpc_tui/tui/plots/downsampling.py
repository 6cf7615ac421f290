"""From a line's points to at most one for each column of dots."""

from dataclasses import dataclass

import numpy as np

from .axes import Axis
from .canvas import DOTS_ACROSS
from .chart import LARGEST, Line


@dataclass(frozen=True)
class Downsampled:
    x: np.ndarray
    y: np.ndarray
    band: tuple[np.ndarray, np.ndarray] | None
    logged: np.ndarray  # which points were logged, rather than being where the line leaves the plot

    def heights(self) -> np.ndarray:
        return np.concatenate([self.y, *(self.band or ())])


def downsample(
    line: Line, axis: Axis, span: tuple[float, float], smoothing: float, log: bool
) -> Downsampled:
    """Points that share a column become their mean. Those that cannot be drawn are left out."""
    rows = np.stack([line.x, line.y, *(line.band or ())])  # [x, y and the band's edges; points]
    rows = rows[:, np.isfinite(rows).all(axis=0) & ((line.y > 0) | (not log))]
    rows = rows.clip(-LARGEST, LARGEST)
    low, high = span
    if not rows.size or rows[0, -1] < low or rows[0, 0] > high:
        return Downsampled(np.empty(0), np.empty(0), None, np.zeros(0, bool))

    # The nearest point out of view on each side gives the line's slope at the edge.
    start, stop = rows[0].searchsorted(low), rows[0].searchsorted(high, "right")
    rows = rows[:, max(0, start - 1) : stop + 1]
    column = np.round(axis.place(rows[0]) * DOTS_ACROSS)
    column[rows[0] < low], column[rows[0] > high] = -np.inf, np.inf
    firsts = np.flatnonzero(np.append(True, column[1:] != column[:-1]))
    counts = np.diff(firsts, append=len(column))
    means = np.add.reduceat(rows, firsts, axis=1) / counts

    if smoothing:
        # A Gaussian on both sides, so that the curve does not lag as a moving average would.
        distance = (means[0][:, None] - means[0]) / (high - low)
        weights = np.exp(-0.5 * (distance / smoothing) ** 2) * counts
        means[1:] = np.einsum("rj,ij->ri", means[1:], weights) / weights.sum(axis=1)
    else:
        means[:, -1] = rows[:, -1]  # the line ends on the value that the legend gives
    if log:
        floor = max(means[1].min() / 10, 1 / LARGEST)  # a band's lower edge may be below zero
        means[1:] = np.log10(means[1:].clip(floor))

    x = means[0].clip(low, high)
    y, *band = (np.interp(x, means[0], row) for row in means[1:])
    return Downsampled(x, y, (band[0], band[1]) if band else None, x == means[0])
