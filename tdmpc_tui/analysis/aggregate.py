"""Methods across tasks: the interquartile mean and performance profile of Agarwal et al. (2021)."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from .curves import Group, last_shared_step
from .statistics import Array, central_interval, interquartile_mean, pool, stratified_resamples
from .summary import Interval

_PROFILE_POINTS = 201


@dataclass(frozen=True)
class TaskScores:
    """Every method's seeds on one task, at one step."""

    arena: str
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


def by_arena(groups: Sequence[Group]) -> dict[str, list[Group]]:
    arenas = defaultdict(list)
    for group in groups:
        arenas[group.arena].append(group)
    return dict(arenas)


def task_scores(groups: Sequence[Group], at_end: bool) -> list[TaskScores]:
    """For each of the user's tasks, at the last step that all the user's groups on it reached.

    A baseline that was not measured there is left out, rather than cutting the others short.
    """
    table = []
    for arena, members in by_arena(groups).items():
        if own := [group for group in members if not group.baseline]:
            step = int(last_shared_step(own) or min(group.common_step for group in own))
            scores = {
                group.method: group.scores(None if at_end else step)
                for group in members
                if at_end or all(trace.measured(step) for trace in group.traces)
            }
            table.append(TaskScores(arena, members[0].task, None if at_end else step, scores))
    return table


def shared_tasks(table: Sequence[TaskScores], own: Sequence[str]) -> list[TaskScores]:
    """The most tasks that can be pooled: those of the user's method that has most, cut down to
    what each further method also has, while two or more remain."""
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
                _normalise(row.scores[method], *ranges[row.arena]) for row in tasks
            ]
    if not normalised:
        return [], []
    every = np.concatenate([scores for method in normalised.values() for scores in method])
    levels = np.linspace(min(0, every.min()), max(1, every.max()), _PROFILE_POINTS)
    aggregates, profiles = [], []
    for method, scores in normalised.items():
        iqm, mean, share = _estimates(scores, levels)
        intervals: list = [None] * 3
        if min(map(len, scores)) > 1:
            intervals = [
                central_interval(x.T) for x in _estimates(stratified_resamples(scores), levels)
            ]
        ends = [None if x is None else (float(x[0]), float(x[1])) for x in intervals[:2]]
        counts = len(tasks), sum(map(len, scores))
        aggregates.append(
            Aggregate(method, method not in own, *counts, float(iqm), ends[0], float(mean), ends[1])
        )
        profiles.append(Profile(method, levels, share, intervals[2]))
    return aggregates, profiles


def _normalise(scores: Array, low: float, high: float) -> Array:
    return (scores - low) / (high - low or 1)


def _estimates(tasks: Sequence[Array], levels: Array) -> tuple[Array, Array, Array]:
    scores, weights = pool(tasks)
    shares = np.stack([(scores > level) @ weights for level in levels], axis=-1)
    return interquartile_mean(scores, weights), scores @ weights, shares
