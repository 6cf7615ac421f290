"""Turning runs' evaluations into one number for a trial, and deciding when to prune it.

Each run gets a cost, and a trial's cost is their mean. Lower is better: a cost is minus a score, or
the logarithm of a time, so that times are compared by their geometric mean.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean, median
from typing import Literal, NamedTuple

from pydantic import BaseModel

from ..errors import InputError
from ..runs.folder import Run
from ..runs.metrics import read_metrics

RETURN = "eval/return"
_STARTUP = "speed/startup_seconds"
_MISS_FACTOR = 2
_TRIALS_BEFORE_PRUNING = 4
_SHARE_BEFORE_PRUNING = 1 / 3

Kind = Literal["score", "seconds", "steps"]


class Evaluation(NamedTuple):
    steps: float
    seconds: float  # of training alone
    score: float


class Result(BaseModel):
    """What one run has shown so far."""

    cost: float
    final: bool = True  # or else the run goes on, and `cost` may still change
    missed: bool = False  # it never reached its target
    halfway: float | None = None  # a score's cost at half of the budget


@dataclass(frozen=True)
class Goal:
    """What is asked of the runs of one task."""

    steps: int
    target: float | None = None
    seconds: float | None = None


@dataclass(frozen=True)
class Objective:
    kind: Kind
    metric: str = RETURN

    def evaluations(self, run: Run) -> list[Evaluation]:
        curves = read_metrics(run.metrics_path, mentioning=RETURN)
        if RETURN not in curves:
            return []
        if self.metric not in curves:
            logged = ", ".join(tag for tag in curves if tag.startswith("eval/"))
            raise InputError(f"{run.name} logs no {self.metric}. Its evaluations have {logged}.")
        startup = curves.get(_STARTUP)
        waited = dict(zip(startup.seconds, startup.values, strict=True)) if startup else {}
        curve = curves[self.metric]
        return [
            Evaluation(steps, seconds - waited.get(seconds, 0), score)
            for steps, seconds, score in zip(curve.steps, curve.seconds, curve.values, strict=True)
            if steps > 0 and math.isfinite(score)  # an untrained agent's score is only luck
        ]

    def result(self, curve: Sequence[Evaluation], goal: Goal, ended: bool) -> Result | None:
        if not curve:
            return None
        if self.kind == "score":
            return _score(curve, goal, ended)
        return self._time(curve, goal, ended)

    def value(self, cost: float) -> float:
        """Return a cost as the score, the seconds or the env steps that it stands for."""
        return -cost if self.kind == "score" else math.exp(cost)

    def describe(self, cost: float) -> str:
        value = self.value(cost)
        if self.kind == "score":
            return f"score {value:.4g}"
        return f"{value:,.2f} s" if self.kind == "seconds" else f"{value:,.0f} env steps"

    def should_prune(
        self, results: Mapping[str, Result], complete: Sequence[Mapping[str, Result]]
    ) -> bool:
        """Apply the median rule, comparing a trial with complete ones on the same runs alone."""
        if len(complete) < _TRIALS_BEFORE_PRUNING:
            return False
        compared = {}
        for name, result in results.items():
            others = [trial[name] for trial in complete]
            costs = [other.cost for other in others]
            # A timed run that is still going can only get slower.
            if result.final or (self.kind != "score" and result.cost > median(costs)):
                compared[name] = [result.cost, *costs]
            elif result.halfway is not None:
                halfway = [
                    other.cost if other.halfway is None else other.halfway for other in others
                ]
                compared[name] = [result.halfway, *halfway]
        if len(compared) < _SHARE_BEFORE_PRUNING * len(complete[0]):
            return False
        own, *rivals = map(fmean, zip(*compared.values(), strict=True))
        return own > median(rivals)

    def _time(self, curve: Sequence[Evaluation], goal: Goal, ended: bool) -> Result:
        """A miss is charged by the limit, not by the time taken, or failing fast would win."""
        assert goal.target is not None
        allowed = [point for point in curve if point.seconds <= (goal.seconds or math.inf)]
        hit = next((point for point in allowed if point.score >= goal.target), None)
        if hit or (not ended and len(allowed) == len(curve)):
            time = getattr(hit or curve[-1], self.kind)
            return Result(cost=math.log(max(time, 1e-3)), final=hit is not None)
        gap = goal.target - max((point.score for point in allowed), default=-math.inf)
        shortfall = 1 / (1 + (abs(goal.target) or 1) / gap)  # from 0 to 1: near misses rank first
        limit = getattr(goal, self.kind)
        return Result(cost=math.log(_MISS_FACTOR * limit * (1 + shortfall)), missed=True)


def _score(curve: Sequence[Evaluation], goal: Goal, ended: bool) -> Result:
    scale = abs(goal.target or 1)
    halfway = (-point.score / scale for point in curve if point.steps >= goal.steps // 2)
    return Result(cost=-curve[-1].score / scale, final=ended, halfway=next(halfway, None))
