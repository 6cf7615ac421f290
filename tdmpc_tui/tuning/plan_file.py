"""Reading a tune file into a `Plan`, and checking it."""

import os
import random
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field, ValidationError, field_validator

from ..agents.settings import Count, Positive, Settings, Steps
from ..config.catalog import DEFAULT_RECIPE
from ..config.messages import error_key, error_reason
from ..config.presets import is_file_name, load_preset, locate_preset
from ..config.resolve import resolve, to_table
from ..config.schema import Config
from ..config.sweeps import read_seeds
from ..config.tables import Table, flatten, is_under, read_toml
from ..errors import InputError, did_you_mean
from .objective import RETURN, Goal, Kind, Objective
from .plan import Plan, Task
from .space import Dimension, Range, read_space

_RESERVED = ("task", "seed", "steps", "group", "preset", "target_return", "episodes")
_CORNERS = 30


class _TaskTable(Settings):
    steps: Annotated[Steps, Field(ge=1)] | None = None
    target: float | None = None
    seconds: Positive | None = None
    set: Table = Field(default_factory=dict)


class _File(_TaskTable):
    description: str = ""
    preset: str = DEFAULT_RECIPE
    tasks: dict[str, _TaskTable] = Field(default_factory=dict)
    seeds: Any = 1
    trials: Count = 50
    objective: Kind = "score"
    metric: Annotated[str, Field(pattern=r"^eval/\S+$")] = RETURN
    prune: bool = True
    search: Table = Field(default_factory=dict)
    start: list[Table] = Field(default_factory=list)

    @field_validator("tasks", mode="before")
    @classmethod
    def _tasks_as_tables(cls, tasks: Any) -> Any:
        names = [tasks] if isinstance(tasks, str) else tasks
        return {str(name): {} for name in names} if isinstance(names, list) else tasks

    @field_validator("start", mode="before")
    @classmethod
    def _start_as_list(cls, start: Any) -> Any:
        return [start] if isinstance(start, dict) else start


def read_plan(name: str) -> Plan:
    """Read a tune file, and refuse all that can be known to be wrong before a run starts."""
    path = Path(os.path.expanduser(name.strip()))  # noqa: PTH111
    table = read_toml(path)
    try:
        return _checked(_plan(_validate(table), path.parent))
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _validate(table: Table) -> _File:
    try:
        return _File.model_validate(table)
    except ValidationError as error:
        fault = error.errors()[0]
    key = error_key(fault)
    if fault["type"] == "extra_forbidden":
        known = (_TaskTable if len(fault["loc"]) > 1 else _File).model_fields
        hint = did_you_mean(str(fault["loc"][-1]), known)
        raise InputError(f"unknown key '{key:.80}'.{hint} Settings go under [set] or [search].")
    reason = error_reason(fault)
    if key == "metric":
        reason = "expected a tag that evaluation logs, such as eval/success_rate"
    elif fault["type"] in ("model_type", "dict_type"):
        reason = "expected a table"
    raise InputError(f"{key:.80} = {fault['input']!r:.80}: {reason}.")


def _plan(file: _File, folder: Path) -> Plan:
    preset = locate_preset(file.preset, folder)
    if is_file_name(preset):
        preset = str(Path(preset).absolute())
    tables = file.tasks or {load_preset(preset).get("task", ""): _TaskTable()}
    if not any(tables):
        raise InputError('no task is set. Write as in tasks = ["cartpole-swingup", "cup-catch"].')
    tasks = tuple(_task(str(name), table, file, preset) for name, table in tables.items())
    return Plan(
        preset=preset,
        tasks=tasks,
        seeds=read_seeds(file.seeds),
        trials=file.trials,
        objective=Objective(file.objective, file.metric),
        prune=file.prune,
        fixed=flatten(file.set),
        space=read_space(file.search),
        starts=tuple(file.start),
    )


def _task(name: str, table: _TaskTable, file: _File, preset: str) -> Task:
    steps = table.steps or file.steps
    target = file.target if table.target is None else table.target
    config = resolve(preset, {"task": name, **flatten(file.set), **flatten(table.set)})
    goal = Goal(steps or config.steps, target, table.seconds or file.seconds)
    if file.objective == "score" and goal.seconds is not None:
        raise InputError('seconds limits the time to a target, and objective = "score" has none.')
    if file.objective != "score" and target is None:
        raise InputError(f"{config.task} needs a target: the score that it is timed to.")
    if file.objective == "seconds" and goal.seconds is None:
        raise InputError(
            f"{config.task} needs a limit such as seconds = 60. A run is stopped there, and one "
            "that misses its target is charged by it."
        )
    if "success_rate" in file.metric and not 0 < (target or 1) <= 1:
        raise InputError(f"target = {target:g}: a success rate is a share from 0 to 1.")
    return Task(config.task, goal, flatten(table.set))


def _checked(plan: Plan) -> Plan:
    if len({task.name for task in plan.tasks}) < len(plan.tasks):
        raise InputError("a task is named twice.")
    if len({task.goal.target is None for task in plan.tasks}) > 1:
        raise InputError("scores are divided by their targets, so give every task one, or none.")
    if not plan.space:
        raise InputError("nothing is searched. Under [search], write as in agent.horizon = [3, 5].")
    fixed = [*plan.fixed, *(key for task in plan.tasks for key in task.settings)]
    for key in (*fixed, *plan.space):
        if key in _RESERVED:
            raise InputError(f"{key} cannot go under [set] or [search]: tune decides it.")
    searched = set(plan.space)
    for key, dimension in plan.space.items():  # a choice may be a table of settings
        searched.update(*(flatten({key: value}) for value in dimension.extremes()))
    for key in fixed:
        if key in searched:
            raise InputError(f"{key} is both set and searched.")
    plan = replace(plan, space={key: _checked_dimension(plan, key) for key in plan.space})
    starts = tuple(dict(_searched_settings(plan, start)) for start in plan.starts)
    for number, start in enumerate(starts, 1):
        try:
            plan.check(start)
        except InputError as error:
            raise InputError(f"[[start]] {number}: {error}") from None
    return replace(plan, starts=starts)


def _searched_settings(plan: Plan, table: Table, prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Flatten a table down to the searched keys, whose values may be tables themselves."""
    for name, value in table.items():
        if (key := prefix + name) in plan.space:
            yield key, value
        elif isinstance(value, dict) and any(is_under(other, [key]) for other in plan.space):
            yield from _searched_settings(plan, value, f"{key}.")
        else:
            key = next(iter(flatten({key: value})), key)
            raise InputError(f"{key:.80} under [[start]] is not under [search]. Put it in [set].")


def _checked_dimension(plan: Plan, key: str) -> Dimension:
    """Refuse a choice or a bound that is never valid, and give a range its setting's own type."""
    dimension = plan.space[key]
    configs = [_valid_config(plan, key, value) for value in dimension.extremes()]
    if not isinstance(dimension, Range) or dimension.kind == "percent":
        return dimension
    whole = isinstance(flatten(to_table(configs[0])).get(key), int)
    if whole and dimension.step is not None and dimension.step % 1:
        raise InputError(f"{key} under [search]: the step must be a whole number.")
    return replace(dimension, kind="int" if whole else "float")


def _valid_config(plan: Plan, key: str, value: Any) -> Config:
    """Try a value with the preset's other settings, then with corners of the space."""
    draw = random.Random(0).choice
    corners = [{k: draw(d.extremes()) for k, d in plan.space.items()} for _ in range(_CORNERS)]
    errors = []
    for others in ({}, *corners, *({k: v} for k, d in plan.space.items() for v in d.extremes())):
        try:
            configs = [plan.config(task, others | {key: value}) for task in plan.tasks]
        except InputError as error:
            errors.append(error)
        else:
            return configs[0]
    raise InputError(f"under [search], {errors[0]}")
