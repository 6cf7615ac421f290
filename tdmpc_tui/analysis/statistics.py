"""Statistics over seeds, which lie along the last axis. Every interval is a 95% one.

Within a task they are Student's and Newcombe's intervals. A percentile bootstrap of three seeds
never leaves their range, and so misses the true mean one time in four.
"""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[np.float64]

_RESAMPLES = 5_000
_QUANTILES = (0.025, 0.975)
_NORMAL_QUANTILE = 1.959964


def mean_interval(scores: ArrayLike) -> Array:
    """[2, ...]: Student's interval for the mean of two or more seeds."""
    scores = np.asarray(scores, float)
    seeds = scores.shape[-1]
    return _student(scores.mean(axis=-1), scores.var(axis=-1, ddof=1) / seeds, seeds - 1)


def difference_interval(first: ArrayLike, second: ArrayLike) -> Array:
    """Welch's interval for the difference between two independent means."""
    sizes = np.array([np.size(first), np.size(second)])
    variances = np.array([np.var(first, ddof=1), np.var(second, ddof=1)]) / sizes  # type: ignore[arg-type]
    shares = variances / variances.sum() if variances.any() else np.ones(2)
    freedom = 1 / (shares**2 / (sizes - 1)).sum()
    return _student(np.mean(first) - np.mean(second), variances.sum(), freedom)  # type: ignore[arg-type]


def interquartile_mean(scores: ArrayLike, weights: ArrayLike = 1.0) -> Array:
    """The mean once the lowest and highest quarters, rounded down, are dropped."""
    scores = np.asarray(scores, float)
    order, count = scores.argsort(axis=-1), scores.shape[-1]
    shares = np.broadcast_to(np.asarray(weights, float), count)
    edges = np.cumsum((shares / shares.sum())[order], axis=-1)
    cut = count // 4 / count
    kept = np.diff(edges.clip(cut, 1 - cut), axis=-1, prepend=cut)
    return np.average(np.take_along_axis(scores, order, -1), axis=-1, weights=kept)


def interquartile_interval(scores: ArrayLike) -> Array:
    """Tukey and McLaughlin's interval for the interquartile mean of one task's seeds."""
    ranked = np.sort(np.asarray(scores, float))
    seeds, cut = len(ranked), len(ranked) // 4
    kept = seeds - 2 * cut
    winsorized = ranked.clip(ranked[cut], ranked[-1 - cut])
    variance = winsorized.var() * seeds / (kept * (kept - 1))
    return _student(interquartile_mean(ranked), variance, kept - 1)


def probability_of_improvement(first: ArrayLike, second: ArrayLike) -> float:
    """The chance that a seed of `first` beats one of `second`. A tie counts as half."""
    return float((np.sign(np.subtract.outer(first, second)).mean() + 1) / 2)


def improvement_interval(first: ArrayLike, second: ArrayLike) -> Array:
    """Newcombe's score interval for that chance. It stays wide when a few seeds all win."""
    m, n = np.size(first), np.size(second)
    p = np.linspace(0, 1, 2001)
    variance = p * (1 - p) * (1 + ((m + n) / 2 - 1) * ((1 - p) / (2 - p) + p / (1 + p))) / (m * n)
    distance = np.abs(p - probability_of_improvement(first, second))
    return p[distance <= _NORMAL_QUANTILE * np.sqrt(variance)][[0, -1]]


def pool(tasks: Sequence[Array]) -> tuple[Array, Array]:
    """Join the tasks' seeds, with weights under which every task counts equally."""
    weights = [np.full(scores.shape[-1], 1 / scores.shape[-1]) for scores in tasks]
    return np.concatenate(tasks, axis=-1), np.concatenate(weights) / len(tasks)


def stratified_resamples(tasks: Sequence[Array]) -> list[Array]:
    """For each task [resamples, seeds - 1], drawn from its own seeds with replacement.

    Drawing one fewer makes the variance unbiased (McCarthy and Snowden, 1985). With as many as
    there are, three seeds would give two thirds of it.
    """
    generator = np.random.default_rng(0)
    return [generator.choice(np.sort(scores), (_RESAMPLES, len(scores) - 1)) for scores in tasks]


def central_interval(estimates: Array) -> Array:
    """[2, ...]: the ends of the middle 95% along the last axis."""
    return np.quantile(estimates, _QUANTILES, axis=-1)


def _student(centre: ArrayLike, variance: ArrayLike, freedom: float) -> Array:
    margin = _t_quantile(float(freedom)) * np.sqrt(variance)
    return np.array([np.subtract(centre, margin), np.add(centre, margin)])


@lru_cache(maxsize=256)
def _t_quantile(freedom: float) -> float:
    """scipy has it, but importing that would hold up the TUI for a third of a second.

    With t = sqrt(freedom) tan(angle), the density is proportional to cos(angle)^(freedom - 1).
    """
    angles = np.linspace(0, min(np.pi / 2, 10 / freedom**0.5), 4001)
    mass = np.cumsum(np.cos((angles[1:] + angles[:-1]) / 2) ** (freedom - 1))
    angle = np.interp(_QUANTILES[1] - _QUANTILES[0], mass / mass[-1], angles[1:])
    return float(freedom**0.5 * np.tan(angle))
