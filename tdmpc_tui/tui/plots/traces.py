"""From a line's points to at most one for each column of dots."""

from dataclasses import dataclass

import numpy as np

from .axes import Axis
from .chart import Line

LARGEST = 1e30  # beyond it, sums and ranges could overflow


@dataclass(frozen=True)
class Trace:
    x: np.ndarray
    y: np.ndarray
    band: tuple[np.ndarray, np.ndarray] | None
    logged: np.ndarray  # which points were logged, rather than being where the line leaves the plot

    def heights(self) -> np.ndarray:
        return np.concatenate([self.y, *(self.band or ())])


def trace(line: Line, axis: Axis, columns: int, smoothing: float, log: bool) -> Trace:
    """Points that share a column become their mean. Those that cannot be drawn are left out."""
    rows = np.stack([line.x, line.y, *(line.band or ())])  # [x, y and the band's edges; points]
    rows = rows[:, np.isfinite(rows).all(axis=0) & ((line.y > 0) | (not log))]
    rows = rows.clip(-LARGEST, LARGEST)
    if not rows.size:
        return Trace(rows[0], rows[1], None, np.zeros(0, bool))

    # One more column on each side gathers the nearest points that are out of view.
    place = np.floor(axis.share(rows[0]).clip(-1, 2) * (columns - 1) + 0.5).clip(-1, columns) + 1
    before, after = rows[0] < axis.low, rows[0] > axis.high
    place[before], place[after] = 0, columns + 1
    near = ~(before | after)
    if before.any():
        near |= rows[0] == rows[0, before].max()
    if after.any():
        near |= rows[0] == rows[0, after].min()
    column = place[near].astype(int)
    counts = np.bincount(column)
    used = counts > 0
    means = np.stack([np.bincount(column, row)[used] for row in rows[:, near]]) / counts[used]

    if smoothing:
        # A Gaussian on both sides, so that the curve does not lag as a moving average would.
        distance = axis.share(means[0])[:, None] - axis.share(means[0])
        weights = np.exp(-0.5 * (distance / smoothing) ** 2) * counts[used]
        means[1:] = np.einsum("rj,ij->ri", means[1:], weights) / weights.sum(axis=1)
    if log:
        floor = max(means[1].min() / 10, 1 / LARGEST)  # a band's lower edge may be below zero
        means[1:] = np.log10(means[1:].clip(floor))

    x = means[0].clip(axis.low, axis.high)
    in_view = means[0, -1] >= axis.low and means[0, 0] <= axis.high
    shown = slice(None if in_view else 0)
    y, *band = (np.interp(x, means[0], row)[shown] for row in means[1:])
    logged = np.isclose(x, means[0], rtol=1e-12)
    return Trace(x[shown], y, (band[0], band[1]) if band else None, logged[shown])
