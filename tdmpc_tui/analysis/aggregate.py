"""Methods across tasks: the interquartile mean and performance profile of Agarwal et al. (2021)."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from .curves import Group, by_full_task, last_shared_step
from .statistics import Array, central_interval, interquartile_mean, pool, stratified_resamples
from .summary import Interval

_PROFILE_POINTS = 201


@dataclass(frozen=True)
class TaskScores:
    """Every method's seeds on one task, at one step."""

    full_task: str
    task: str
    env_step: int | None  # None if each is at its own last step
    scores: dict[str, Array]  # by method


@dataclass(frozen=True)
class Aggregate:
    """One method's normalised scores, on which 0 and 1 are the ends of each task's range."""

    name: str
    baseline: bool
    tasks: int
    runs: int
    iqm: float
    iqm_interval: Interval
    mean: float
    mean_interval: Interval


@dataclass(frozen=True, eq=False)
class Profile:
    """The share of runs that score above each level."""

    name: str
    levels: Array
    share: Array
    interval: Array | None  # [2, levels]


def task_scores(groups: Sequence[Group], at_end: bool) -> list[TaskScores]:
    """For each of the user's tasks, at the last step that all the user's groups on it reached.

    A baseline that was not measured there is left out, rather than cutting the others short.
    """
    table = []
    for full_task, members in by_full_task(groups).items():
        if own := [group for group in members if not group.baseline]:
            step = int(last_shared_step(own) or min(group.common_step for group in own))
            scores = {
                group.method: group.scores(None if at_end else step)
                for group in members
                if at_end or all(trace.measured(step) for trace in group.traces)
            }
            table.append(TaskScores(full_task, members[0].task, None if at_end else step, scores))
    return table


def shared_tasks(table: Sequence[TaskScores], own: Sequence[str]) -> list[TaskScores]:
    """Return the tasks to pool, or none if there are fewer than two.

    Each of the user's methods, from the one with most tasks down, removes the tasks that it lacks,
    unless that would leave fewer than two.
    """
    tasks = list(table)
    for method in sorted(own, key=lambda method: -sum(method in row.scores for row in table)):
        if len(fewer := [row for row in tasks if method in row.scores]) > 1:
            tasks = fewer
    return tasks if len(tasks) > 1 else []


def aggregate(
    tasks: Sequence[TaskScores], ranges: Mapping[str, tuple[float, float]], own: Sequence[str]
) -> tuple[list[Aggregate], list[Profile]]:
    """For each method that has all the tasks. Each task counts equally, whatever its seeds."""
    normalised = {}
    for method in tasks[0].scores if tasks else ():
        if all(method in row.scores for row in tasks):
            normalised[method] = [
                _normalise(row.scores[method], *ranges[row.full_task]) for row in tasks
            ]
    if not normalised:
        return [], []
    every = np.concatenate([scores for method in normalised.values() for scores in method])
    levels = np.linspace(min(0, every.min()), max(1, every.max()), _PROFILE_POINTS)
    aggregates, profiles = [], []
    for method, scores in normalised.items():
        iqm, mean, share = _estimates(scores, levels)
        iqm_interval = mean_interval = share_interval = None
        if min(map(len, scores)) > 1:
            iqms, means, shares = _estimates(stratified_resamples(scores), levels)
            iqm_interval, mean_interval = _interval(iqms), _interval(means)
            share_interval = central_interval(shares.T)
        aggregates.append(
            Aggregate(
                name=method,
                baseline=method not in own,
                tasks=len(tasks),
                runs=sum(map(len, scores)),
                iqm=float(iqm),
                iqm_interval=iqm_interval,
                mean=float(mean),
                mean_interval=mean_interval,
            )
        )
        profiles.append(Profile(method, levels, share, share_interval))
    return aggregates, profiles


def _interval(estimates: Array) -> Interval:
    low, high = central_interval(estimates)
    return float(low), float(high)


def _normalise(scores: Array, low: float, high: float) -> Array:
    return (scores - low) / (high - low or 1)


def _estimates(tasks: Sequence[Array], levels: Array) -> tuple[Array, Array, Array]:
    """Return the interquartile mean, the mean, and the share of runs above each level."""
    scores, weights = pool(tasks)
    shares = np.stack([(scores > level) @ weights for level in levels], axis=-1)
    return interquartile_mean(scores, weights), scores @ weights, shares
