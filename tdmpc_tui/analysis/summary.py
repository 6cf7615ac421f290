"""Each group's figures, and each pair's, always at an env step that all their seeds reached."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from ..config.tasks import SUITE_TASKS
from .curves import RETURN, Group, Trace, band
from .statistics import (
    Array,
    bootstrap_interval,
    central_interval,
    difference_interval,
    improvement_interval,
    interquartile_mean,
    probability_of_improvement,
    resample,
)

_SUITE_THRESHOLD, _THRESHOLD_SHARE = 800.0, 0.8

Interval = tuple[float, float] | None  # 95%; one seed has none


@dataclass(frozen=True)
class Summary:
    name: str
    task: str
    baseline: bool
    seeds: int
    env_step: int
    longest: int  # beyond `env_step` if the seeds are of unequal length
    final_mean: float
    final_interval: Interval
    final_std: float | None
    final_iqm: float
    iqm_interval: Interval
    curve_mean: float  # over the evaluations so far, so it is higher for faster learning
    curve_interval: Interval
    seconds: float | None
    threshold: float
    seeds_at_threshold: int
    steps_to_threshold: float | None  # the median, counting a seed that never got there as last


@dataclass(frozen=True)
class Comparison:
    task: str
    first: str
    second: str
    env_step: int
    difference: float  # of the means
    difference_interval: Interval
    probability: float  # that a seed of `first` beats one of `second`
    probability_interval: Interval


def default_threshold(groups: Sequence[Group], task: str, metric: str) -> float:
    """800 on the Control Suite. Elsewhere, 80% of the way from the lowest mean to the highest."""
    if task in SUITE_TASKS and metric in (RETURN, "train/return"):
        return _SUITE_THRESHOLD
    means = np.concatenate([band(group.traces).mean for group in groups if group.task == task])
    return float(f"{means.min() + _THRESHOLD_SHARE * np.ptp(means):.3g}")


def summarise(group: Group, threshold: float) -> Summary:
    step, traces = group.common_step, _reaching(group, group.common_step)
    final = _scores(group, step)
    so_far = np.array([_mean_until(trace, step) for trace in traces])
    seconds = np.mean([np.interp(step, trace.steps, trace.seconds) for trace in traces])
    reached = np.array([_first_reaching(trace, threshold) for trace in traces])
    several = len(traces) > 1
    return Summary(
        name=group.name,
        task=group.task,
        baseline=group.baseline,
        seeds=len(traces),
        env_step=int(step),
        longest=int(max(trace.steps[-1] for trace in group.traces)),
        final_mean=float(final.mean()),
        final_interval=_ends(bootstrap_interval(final), several),
        final_std=float(final.std(ddof=1)) if several else None,
        final_iqm=float(interquartile_mean(final)),
        iqm_interval=_ends(central_interval(interquartile_mean(resample(final))), several),
        curve_mean=float(so_far.mean()),
        curve_interval=_ends(bootstrap_interval(so_far), several),
        seconds=_finite(seconds),
        threshold=threshold,
        seeds_at_threshold=int(np.isfinite(reached).sum()),
        steps_to_threshold=_finite(np.median(reached)),
    )


def compare(groups: Sequence[Group], at_end: bool = False) -> list[Comparison]:
    """Every pair on one task, except pairs of baselines and pairs whose curves never overlap.

    `at_end` compares each group at its own last step.
    """
    comparisons = []
    for first, second in combinations(groups, 2):
        if first.task != second.task or (first.baseline and second.baseline):
            continue
        step = min(first.common_step, second.common_step)
        left, right = (_scores(g, g.common_step if at_end else step) for g in (first, second))
        if not (left.size and right.size):
            continue
        several = min(left.size, right.size) > 1
        comparisons.append(
            Comparison(
                first.task,
                first.name,
                second.name,
                int(step),
                float(left.mean() - right.mean()),
                _ends(difference_interval(left, right), several),
                probability_of_improvement(left, right),
                _ends(improvement_interval(left, right), several),
            )
        )
    return comparisons


def _scores(group: Group, step: float) -> Array:
    return np.array([trace.at(step) for trace in _reaching(group, step)])


def _reaching(group: Group, step: float) -> list[Trace]:
    return [trace for trace in group.traces if trace.steps[0] <= step]


def _mean_until(trace: Trace, step: float) -> float:
    steps = np.append(trace.steps[trace.steps < step], step)
    values = trace.at(steps)
    return float(np.trapezoid(values, steps) / np.ptp(steps) if len(steps) > 1 else values[0])


def _first_reaching(trace: Trace, threshold: float) -> float:
    return float(trace.steps[trace.values >= threshold].min(initial=np.inf))


def _ends(interval: Array, defined: bool) -> Interval:
    return (float(interval[0]), float(interval[1])) if defined else None


def _finite(value: float | np.floating) -> float | None:
    return float(value) if np.isfinite(value) else None
