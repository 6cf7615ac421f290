"""Learning curves: one for each seed, and the seeds of one config as a group."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..config.tasks import GOAL_TASKS
from .statistics import Array, mean_interval

RETURN, SUCCESS = "eval/return", "eval/success_rate"
# As shares of a step: how near one point must be, or else how close two points around it.
_NEAR, _WIDEST_GAP = 0.02, 0.5

Axis = Literal["steps", "seconds"]
Seed = int | str  # other people's files may name their runs


@dataclass(frozen=True, eq=False)
class Trace:
    """One seed's finite values, at rising env steps. Unknown `seconds` and `success` are NaN."""

    seed: Seed
    steps: Array
    seconds: Array
    values: Array
    success: Array

    @classmethod
    def of(
        cls,
        seed: Seed,
        steps: ArrayLike,
        seconds: ArrayLike,
        values: ArrayLike,
        success: ArrayLike = np.nan,
    ) -> "Trace":
        """Values that are not finite are left out, and those at the same step are averaged."""
        table = np.empty((4, np.size(steps)))
        table[0], table[1], table[2], table[3] = steps, seconds, values, success
        table = table[:, np.isfinite(table[0]) & np.isfinite(table[2])]
        if (table[0, 1:] > table[0, :-1]).all():
            return cls(seed, *table)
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

    def measured(self, steps: ArrayLike) -> NDArray[np.bool_]:
        """Whether it has points at each step, or closely enough around it to interpolate.

        A straight line from step 0 to an evaluation at 100k says nothing of the score at 50k.
        """
        steps = np.asarray(steps, float)
        places = self.steps.searchsorted(steps)
        before, after = self.steps[(places - 1).clip(0)], self.steps.take(places, mode="clip")
        near = np.minimum(after - steps, steps - before) <= _NEAR * steps
        inside = (self.steps[0] <= steps) & (steps <= self.steps[-1])
        return inside & (near | (after - before <= _WIDEST_GAP * steps))

    def until(self, step: float) -> "Trace":
        """Return it cut at `step`, where it is interpolated, or whole if it ends sooner."""
        if step >= self.steps[-1]:
            return self
        steps = np.append(self.steps[self.steps < step], step)
        rows = (self.seconds, self.values, self.success)
        cut = (np.interp(steps, self.steps, row, left=np.nan) for row in rows)
        return Trace.of(self.seed, steps, *cut)


@dataclass(frozen=True)
class Group:
    name: str
    task: str  # empty for a file that does not say
    traces: tuple[Trace, ...]
    baseline: bool = False
    config: str = ""  # a digest of the settings, where they are known
    variant: str = ""  # the settings that change what the task pays, such as `sparse=true`
    source: str = ""  # the file that it was read from
    notes: tuple[str, ...] = ()  # caveats, each to follow the group's name in a sentence

    @property
    def full_task(self) -> str:
        """Its task and variant. Groups are compared only where this is the same."""
        if not self.task:
            return f"unnamed task of {self.source}"
        return f"{self.task} ({self.variant})" if self.variant else self.task

    @property
    def method(self) -> str:
        """Its name without its task, which is the same for one recipe on every task."""
        if self.baseline or not self.task or self.task not in self.name:
            return self.name
        if self.name.startswith(self.task):
            return self.name.replace(self.task, "tuned recipe", 1)
        return re.sub(rf"[/\s_-]*{re.escape(self.task)}", "", self.name, count=1) or self.name

    @property
    def common_step(self) -> float:
        """The last env step that every seed reached."""
        return float(min(trace.steps[-1] for trace in self.traces))

    def scores(self, step: float | None = None) -> Array:
        """Each seed's value at `step`, by default the common one. Every final score is this."""
        step = self.common_step if step is None else step
        reached = (trace for trace in self.traces if trace.steps[0] <= step <= trace.steps[-1])
        return np.array([np.interp(step, trace.steps, trace.values) for trace in reached])

    def last_points(self) -> "Group":
        """Only each seed's last point, all placed at the mean of their last steps."""
        step = [round(np.mean([trace.steps[-1] for trace in self.traces]))]
        last = [
            Trace.of(x.seed, step, x.seconds[-1], x.values[-1], x.success[-1]) for x in self.traces
        ]
        return replace(self, traces=tuple(last))

    def successes(self) -> "Group | None":
        """The same seeds with their success rates for values, if all have them."""
        traces = [Trace.of(x.seed, x.steps, x.seconds, x.success) for x in self.traces]
        return replace(self, traces=tuple(traces)) if all(x.steps.size for x in traces) else None


@dataclass(frozen=True, eq=False)
class Band:
    """At each `x`, statistics of the `count` seeds that have a value there."""

    x: Array
    count: NDArray[np.int64]
    mean: Array
    low: Array  # of the mean's 95% interval, cut to the range of the seeds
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
    mean, low, high = np.full((3, len(x)), np.nan)
    for seeds in np.unique(count):
        rows = count == seeds
        present = values[rows, :seeds]
        mean[rows] = low[rows] = high[rows] = present.mean(axis=1)
        if seeds > 1:
            low[rows], high[rows] = mean_interval(present).clip(present[:, 0], present[:, -1])
    return Band(x, count, mean, low, high)


def by_full_task(groups: Sequence[Group]) -> dict[str, list[Group]]:
    by_task = defaultdict(list)
    for group in groups:
        by_task[group.full_task].append(group)
    return dict(by_task)


def last_shared_step(groups: Sequence[Group]) -> float | None:
    """The last env step after 0 at which every seed of every group was measured."""
    traces = [trace for group in groups for trace in group.traces]
    steps = np.unique(np.concatenate([trace.steps for trace in traces]))
    for trace in traces:
        steps = steps[trace.measured(steps) & (steps > 0)]
    return float(steps[-1]) if steps.size else None


def one_per_seed(traces: Sequence[Trace]) -> tuple[Trace, ...]:
    """The longest of each seed's, since a repeat of a seed is no new evidence."""
    longest = {trace.seed: trace for trace in sorted(traces, key=lambda trace: trace.steps[-1])}
    return tuple(longest[seed] for seed in sorted(longest, key=lambda s: (isinstance(s, str), s)))


def is_success(metric: str, task: str) -> bool:
    """Whether the metric is a success rate. A goal task logs one as its return."""
    return metric.endswith("success_rate") or (metric == RETURN and task in GOAL_TASKS)


def success_tag(metric: str) -> str:
    """Return the tag of the success rate that is logged beside a return."""
    return metric.removesuffix("/return") + "/success_rate"


def metric_name(metric: str, task: str) -> str:
    if is_success(metric, task):
        return "training success rate" if metric.startswith("train/") else "success rate"
    return {RETURN: "return", "train/return": "training return"}.get(metric, metric)
