"""Statistics over seeds, which lie along the last axis. The same scores give the same intervals."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[np.float64]

RESAMPLES = 10_000
_QUANTILES = (0.025, 0.975)


def interquartile_mean(scores: ArrayLike) -> Array:
    """The mean once the lowest and highest quarters, rounded down, are dropped."""
    ranked = np.sort(np.asarray(scores, dtype=float))
    seeds = ranked.shape[-1]
    return ranked[..., seeds // 4 : seeds - seeds // 4].mean(axis=-1)


def probability_of_improvement(first: ArrayLike, second: ArrayLike) -> Array:
    """The chance that a seed of `first` beats one of `second`. A tie counts as half."""
    margins = np.asarray(first)[..., :, None] - np.asarray(second)[..., None, :]
    return (np.sign(margins).mean(axis=(-2, -1)) + 1) / 2


def resample(scores: ArrayLike, stream: int = 0) -> Array:
    """[RESAMPLES, seeds], drawn with replacement. Independent samples need different streams."""
    ranked = np.sort(np.asarray(scores, dtype=float))
    return ranked[_draws(len(ranked), stream)]


def central_interval(estimates: Array) -> Array:
    """[2, ...]: the ends of the middle 95% along the last axis."""
    return np.quantile(estimates, _QUANTILES, axis=-1)


def bootstrap_interval(scores: ArrayLike) -> Array:
    """[2, ...]: the 95% percentile bootstrap interval of the mean."""
    ranked = np.sort(np.asarray(scores, dtype=float))
    seeds = ranked.shape[-1]
    # As weights, so that a whole curve's resamples are one matrix product.
    weights = np.zeros((RESAMPLES, seeds))
    np.add.at(weights, (np.arange(RESAMPLES)[:, None], _draws(seeds, 0)), 1)
    return central_interval(ranked @ weights.T / seeds)


def _draws(seeds: int, stream: int) -> NDArray[np.int64]:
    return np.random.default_rng(stream).integers(seeds, size=(RESAMPLES, seeds))
