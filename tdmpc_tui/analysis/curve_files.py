"""Per-seed curves as CSV: published baselines, and the export of a report."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from ..config.tasks import SUITE_TASKS, normalize_name
from ..errors import InputError
from .curves import RETURN, Group, Seed, Trace, one_per_seed
from .sheets import Sheet, read_sheet, write_sheet

_HEADINGS = {
    "name": ("name", "group", "method", "algorithm", "agent"),
    "task": ("task", "env", "environment"),
    "seed": ("seed", "run"),
    "step": ("env_step", "env_steps", "step", "steps"),
    "seconds": ("seconds",),
    "return": ("return", "reward", "eval/return", "episode_return", "episode_reward", "score"),
    "config": ("config",),
}


def read_curves(path: Path, metric: str = RETURN, baseline: bool = False) -> list[Group]:
    """A file's groups. Without columns for them, `METHOD/TASK.csv` gives their name and task."""
    headings = _HEADINGS if metric == RETURN else _HEADINGS | {"return": (metric,)}
    sheet = read_sheet(path, headings, needed=("step", "return"))
    file_task = _task_in(path.stem)
    named_for_task = normalize_name(path.stem) == file_task
    file_name = path.absolute().parent.name if named_for_task else path.stem
    names, tasks, seeds, configs = (_labels(sheet, c) for c in ("name", "task", "seed", "config"))
    steps, seconds = sheet.numbers("step", whole=True), sheet.numbers("seconds")

    points: dict[tuple[str, str, str], dict[Seed, dict[float, tuple[float, float]]]] = {}
    for row, value in enumerate(sheet.numbers("return")):
        if math.isnan(value):
            continue
        if not (steps[row] >= 0 and steps[row].is_integer()):
            step = sheet.columns["step"][row]
            raise sheet.fault(row, f"the step {step!r} is not a whole number of env steps.")
        key = names[row] or file_name, _task(tasks[row]) or file_task, configs[row]
        curve = points.setdefault(key, defaultdict(dict))[_seed(seeds[row])]
        if curve.setdefault(steps[row], (seconds[row], value))[1] != value:
            raise sheet.fault(
                row,
                f"a second return for the same seed at step {steps[row]:,.0f}. "
                "Tell the curves apart with a seed, name or task column.",
            )
    if not points:
        raise InputError(f"{path} has a header, but no rows with a return.")
    return [
        Group(name, task, one_per_seed([_trace(*seed) for seed in seeds.items()]), baseline, config)
        for (name, task, config), seeds in points.items()
    ]


def write_curves(path: Path, groups: Iterable[Group], metric: str = RETURN) -> None:
    header = [metric if column == "return" and metric != RETURN else column for column in _HEADINGS]
    rows = [
        (group.name, group.task, trace.seed, int(step), float(seconds), float(value), group.config)
        for group in groups
        for trace in group.traces
        for step, seconds, value in zip(trace.steps, trace.seconds, trace.values, strict=True)
    ]
    write_sheet(path, header, rows)


def _labels(sheet: Sheet, column: str) -> list[str]:
    """A column that is filled in some rows only was probably merged cells, so it is refused."""
    labels = sheet.texts(column)
    if column in ("name", "seed") and any(labels) and not all(labels):
        raise sheet.fault(labels.index(""), f"the {column} is empty. Give it in every row.")
    return labels


def _trace(seed: Seed, curve: dict[float, tuple[float, float]]) -> Trace:
    return Trace.of(seed, list(curve), *zip(*curve.values(), strict=True))


def _seed(text: str) -> Seed:
    whole = re.fullmatch(r"(\d{1,20})([.,]0*)?", text or "1")
    return int(whole[1]) if whole else text


def _task(text: str) -> str:
    return name if (name := normalize_name(text)) in SUITE_TASKS else text


def _task_in(stem: str) -> str:
    """The Control Suite task in a file's name, as in `sac_fish_swim (1)`."""
    words = normalize_name(re.sub(r"\W+", "-", stem))
    return max((task for task in SUITE_TASKS if f"-{task}-" in f"-{words}-"), key=len, default="")
