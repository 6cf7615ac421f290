"""Statistics of each group and of each pair, at an env step that all their seeds reached."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from ..config.tasks import SUITE_TASKS
from .curves import RETURN, Group, Trace, band, is_success, last_shared_step
from .statistics import (
    Array,
    difference_interval,
    improvement_interval,
    interquartile_interval,
    interquartile_mean,
    mean_interval,
    probability_of_improvement,
)

_THRESHOLD_SHARE = 0.8

Interval = tuple[float, float] | None  # 95%; one seed has none


@dataclass(frozen=True)
class Summary:
    name: str
    task: str
    variant: str
    baseline: bool
    seeds: int
    env_step: int
    longest: int  # beyond `env_step` if the seeds are of unequal length
    final_mean: float
    final_interval: Interval
    final_std: float | None
    final_iqm: float
    iqm_interval: Interval
    success_rate: float | None  # if every seed logged one
    success_interval: Interval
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


def known_range(task: str, metric: str) -> tuple[float, float] | None:
    """The lowest and highest possible scores, where these are known."""
    if is_success(metric, task):
        return 0.0, 1.0
    return (0.0, 1000.0) if task in SUITE_TASKS and metric in (RETURN, "train/return") else None


def score_range(groups: Sequence[Group], metric: str) -> tuple[float, float]:
    """For the groups of one task: its known range, or else that of their mean curves."""
    if known := known_range(groups[0].task, metric):
        return known
    means = np.concatenate([band(group.traces).mean for group in groups])
    return float(means.min()), float(means.max())


def default_threshold(groups: Sequence[Group], metric: str) -> float:
    low, high = score_range(groups, metric)
    return float(f"{low + _THRESHOLD_SHARE * (high - low):.3g}")


def interval(method: Callable[..., Array], *samples: Array) -> Interval:
    if min(map(len, samples)) < 2:
        return None
    low, high = method(*samples)
    return float(low), float(high)


def success_of(group: Group) -> tuple[float | None, Interval]:
    """The mean success rate at the group's common step, if every seed has one there."""
    successes = group.successes()
    rates = successes.scores(group.common_step) if successes else np.empty(0)
    if len(rates) < len(group.traces):
        return None, None
    return float(rates.mean()), interval(lambda x: mean_interval(x).clip(0, 1), rates)


def summarise(group: Group, threshold: float) -> Summary:
    step, final = group.common_step, group.scores()
    traces = [trace for trace in group.traces if trace.steps[0] <= step]
    so_far = np.array([_mean_height(trace.until(step)) for trace in traces])
    seconds = np.mean([np.interp(step, trace.steps, trace.seconds) for trace in traces])
    reached = np.array([_first_reaching(trace, threshold) for trace in traces])
    success_rate, success_interval = success_of(group)
    return Summary(
        name=group.name,
        task=group.task,
        variant=group.variant,
        baseline=group.baseline,
        seeds=len(traces),
        env_step=int(step),
        longest=int(max(trace.steps[-1] for trace in group.traces)),
        final_mean=float(final.mean()),
        final_interval=interval(mean_interval, final),
        final_std=float(final.std(ddof=1)) if len(final) > 1 else None,
        final_iqm=float(interquartile_mean(final)),
        iqm_interval=interval(interquartile_interval, final),
        success_rate=success_rate,
        success_interval=success_interval,
        curve_mean=float(so_far.mean()),
        curve_interval=interval(mean_interval, so_far),
        seconds=_finite(seconds),
        threshold=threshold,
        seeds_at_threshold=int(np.isfinite(reached).sum()),
        steps_to_threshold=_finite(np.median(reached)),
    )


def compare(groups: Sequence[Group], at_end: bool = False) -> list[Comparison]:
    """Every pair on one task, except pairs of baselines and pairs never measured at one step.

    `at_end` compares each group at its own last step.
    """
    comparisons = []
    for first, second in combinations(groups, 2):
        if first.full_task != second.full_task or (first.baseline and second.baseline):
            continue
        pair = first, second
        step = min(group.common_step for group in pair) if at_end else last_shared_step(pair)
        if step is not None:
            left, right = (group.scores(None if at_end else step) for group in pair)
            comparisons.append(
                Comparison(
                    first.task,
                    first.name,
                    second.name,
                    int(step),
                    float(left.mean() - right.mean()),
                    interval(difference_interval, left, right),
                    probability_of_improvement(left, right),
                    interval(improvement_interval, left, right),
                )
            )
    return comparisons


def _mean_height(trace: Trace) -> float:
    steps, values = trace.steps, trace.values
    return float(np.trapezoid(values, steps) / np.ptp(steps) if len(steps) > 1 else values[0])


def _first_reaching(trace: Trace, threshold: float) -> float:
    return float(trace.steps[trace.values >= threshold].min(initial=np.inf))


def _finite(value: float | np.floating) -> float | None:
    return float(value) if np.isfinite(value) else None
