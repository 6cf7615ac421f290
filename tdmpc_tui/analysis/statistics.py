"""Statistics over seeds, which lie along the last axis. The same scores give the same intervals."""

from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[np.float64]

RESAMPLES = 10_000
_QUANTILES = (0.025, 0.975)


def interquartile_mean(scores: ArrayLike) -> Array:
    """The mean once the lowest and highest quarters, rounded down, are dropped."""
    ranked = _ranked(scores)
    seeds = ranked.shape[-1]
    return ranked[..., seeds // 4 : seeds - seeds // 4].mean(axis=-1)


def probability_of_improvement(first: ArrayLike, second: ArrayLike) -> float:
    """The chance that a seed of `first` beats one of `second`. A tie counts as half."""
    return float(_wins(first, second).mean())


def resample(scores: ArrayLike) -> Array:
    """[RESAMPLES, seeds], drawn with replacement."""
    ranked = _ranked(scores)
    return ranked[_draws(len(ranked), 0)]


def central_interval(estimates: Array) -> Array:
    """[2, ...]: the ends of the middle 95% along the last axis."""
    return np.quantile(estimates, _QUANTILES, axis=-1)


def bootstrap_interval(scores: ArrayLike) -> Array:
    """[2, ...]: the 95% percentile bootstrap interval of the mean."""
    return central_interval(_resampled_means(scores, 0))


def difference_interval(first: ArrayLike, second: ArrayLike) -> Array:
    """The same, of the difference between two independent means."""
    return central_interval(_resampled_means(first, 0) - _resampled_means(second, 1))


def improvement_interval(first: ArrayLike, second: ArrayLike) -> Array:
    """The same, of the probability of improvement."""
    wins = _wins(first, second)
    left, right = (_counts(seeds, stream) for stream, seeds in enumerate(wins.shape))
    return central_interval(np.vecdot(left @ wins, right) / wins.size)


def _ranked(scores: ArrayLike) -> Array:
    return np.sort(np.asarray(scores, dtype=float))


def _wins(first: ArrayLike, second: ArrayLike) -> Array:
    return (np.sign(np.subtract.outer(_ranked(first), _ranked(second))) + 1) / 2


def _resampled_means(scores: ArrayLike, stream: int) -> Array:
    ranked = _ranked(scores)
    return ranked @ _counts(ranked.shape[-1], stream).T / ranked.shape[-1]


@lru_cache(maxsize=8)
def _counts(seeds: int, stream: int) -> Array:
    """[RESAMPLES, seeds]: how often each is drawn, which makes all resamples one matrix product."""
    counts = np.zeros((RESAMPLES, seeds))
    np.add.at(counts, (np.arange(RESAMPLES)[:, None], _draws(seeds, stream)), 1)
    return counts


def _draws(seeds: int, stream: int) -> NDArray[np.int64]:
    """Independent samples need different streams."""
    return np.random.default_rng(stream).integers(seeds, size=(RESAMPLES, seeds))
