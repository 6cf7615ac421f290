"""What a search does: which runs make a trial, how they are scored, and which settings vary."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ..config.history import Body
from ..config.presets import load_preset
from ..config.resolve import resolve, sized_for, to_table
from ..config.schema import Config
from ..config.tables import Table, flatten
from .objective import RETURN, Goal, Objective
from .space import Dimension


@dataclass(frozen=True)
class Task:
    name: str
    goal: Goal
    settings: Table  # this task's alone
    body: Body | None = None  # once it has been made, if that changes the recipe's size


@dataclass(frozen=True)
class Plan:
    preset: str
    tasks: tuple[Task, ...]
    seeds: tuple[int, ...]
    trials: int
    objective: Objective
    prune: bool
    fixed: Table
    space: dict[str, Dimension]
    starts: tuple[Table, ...]

    def runs(self) -> dict[str, tuple[Task, int]]:
        """Name a trial's runs, seed by seed, so that early pruning sees every task."""
        return {f"{task.name} s{seed}": (task, seed) for seed in self.seeds for task in self.tasks}

    def config(self, task: Task, settings: Mapping[str, Any]) -> Config:
        timed = self.objective.kind != "score"
        overrides = {"task": task.name, "steps": task.goal.steps}
        overrides["eval.every"] = max(1, task.goal.steps // (20 if timed else 2))
        # The queue would give each run whatever is free, and times would not be comparable.
        overrides["runtime.threads"] = 1
        overrides |= {**self.fixed, **task.settings, **settings}
        target = task.goal.target if timed and self.objective.metric == RETURN else None
        return sized_for(resolve(self.preset, overrides | {"target_return": target}), task.body)

    def check(self, settings: Mapping[str, Any]) -> None:
        """Raise `InputError` unless these settings are valid on every task."""
        for task in self.tasks:
            self.config(task, settings)

    def defaults(self) -> Table:
        """Return the preset's own value of each searched setting, which a start may leave out.

        A setting whose value differs by task is left out, since no single value equals it.
        """
        first, *others = (self._task_defaults(task) for task in self.tasks)
        return {
            key: value
            for key, value in first.items()
            if all(other.get(key) == value for other in others)
        }

    def _task_defaults(self, task: Task) -> Table:
        values = flatten(to_table(self.config(task, {})))
        written = flatten(load_preset(self.preset, task.name, body=task.body))
        for key, dimension in self.space.items():
            if key in written and dimension.to_param(written[key]) is not None:
                values[key] = written[key]  # as written, since a share of the budget is not frozen
        return {key: values[key] for key in self.space if key in values}
