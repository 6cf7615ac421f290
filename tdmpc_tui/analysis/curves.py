"""Learning curves: one for each seed, and the seeds of one config as a group."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .statistics import Array, bootstrap_interval

RETURN = "eval/return"

Axis = Literal["steps", "seconds"]
Seed = int | str  # other people's files may name their runs


@dataclass(frozen=True, eq=False)
class Trace:
    """One seed's finite values, at rising env steps. Unknown `seconds` are NaN."""

    seed: Seed
    steps: Array
    seconds: Array
    values: Array

    @classmethod
    def of(cls, seed: Seed, steps: ArrayLike, seconds: ArrayLike, values: ArrayLike) -> "Trace":
        """Values that are not finite are left out, and those at the same step are averaged."""
        table = np.array([steps, seconds, values], dtype=float)
        table = table[:, np.isfinite(table[0]) & np.isfinite(table[2])]
        distinct, place, count = np.unique(table[0], return_inverse=True, return_counts=True)
        return cls(seed, distinct, *(np.bincount(place, row) / count for row in table[1:]))

    def along(self, axis: Axis) -> tuple[Array, Array]:
        positions: Array = getattr(self, axis)
        known = np.isfinite(positions)
        return positions[known], self.values[known]

    def at(self, positions: ArrayLike, axis: Axis = "steps") -> Array:
        """Interpolated between its points, and NaN outside them."""
        known, values = self.along(axis)
        if not len(known):
            return np.full(np.shape(positions), np.nan)
        return np.interp(np.asarray(positions), known, values, left=np.nan, right=np.nan)


@dataclass(frozen=True)
class Group:
    name: str
    task: str  # empty for a file that does not say
    traces: tuple[Trace, ...]
    baseline: bool = False
    config: str = ""  # a digest of the settings, where they are known

    def ends(self) -> "Group":
        """Only each seed's last point, all placed at the mean of their last steps."""
        step = [round(np.mean([trace.steps[-1] for trace in self.traces]))]
        last = [Trace.of(x.seed, step, x.seconds[-1:], x.values[-1:]) for x in self.traces]
        return replace(self, traces=tuple(last))

    @property
    def common_step(self) -> float:
        """The last env step that every seed reached."""
        return float(min(trace.steps[-1] for trace in self.traces))


@dataclass(frozen=True, eq=False)
class Band:
    """At each `x`, statistics of the `count` seeds that have a value there."""

    x: Array
    count: NDArray[np.int64]
    mean: Array
    std: Array  # NaN for a single seed, as are `low` and `high`
    low: Array  # of the mean's 95% bootstrap interval
    high: Array


def band(traces: Sequence[Trace], axis: Axis = "steps", max_points: int = 400) -> Band:
    """No seed is ever extended past its ends, so `count` falls where the shorter ones stop."""
    spans = [known for trace in traces if len(known := trace.along(axis)[0])]
    x = np.unique(np.concatenate(spans)) if spans else np.empty(0)
    if len(x) > max_points:
        ends = [known[[0, -1]] for known in spans]
        x = np.unique(np.concatenate([np.linspace(x[0], x[-1], max_points), *ends]))
    values = np.array([trace.at(x, axis) for trace in traces]).reshape(len(traces), len(x)).T
    covered = np.isfinite(values).any(axis=1)
    x, values = x[covered], np.sort(values[covered])  # [X, seeds], with NaN last
    count = np.isfinite(values).sum(axis=1)
    mean, std, low, high = np.full((4, len(x)), np.nan)
    for seeds in np.unique(count):
        rows = count == seeds
        present = values[rows, :seeds]
        mean[rows] = present.mean(axis=1)
        if seeds > 1:
            std[rows] = present.std(axis=1, ddof=1)
            low[rows], high[rows] = bootstrap_interval(present)
    return Band(x, count, mean, std, low, high)


def one_per_seed(traces: Sequence[Trace]) -> tuple[Trace, ...]:
    """The longest of each seed's, since a repeat of a seed is no new evidence."""
    longest = {trace.seed: trace for trace in sorted(traces, key=lambda trace: trace.steps[-1])}
    return tuple(longest[seed] for seed in sorted(longest, key=lambda s: (isinstance(s, str), s)))
