"""What a search keeps in its folder: `tune.json`, with every trial, and `best.toml`."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from statistics import fmean
from typing import Any, Literal

import tomli_w
from pydantic import BaseModel, ValidationError

from ..config.presets import is_file_name
from ..config.resolve import differences, to_table, validate
from ..config.tables import Table, nest
from ..errors import InputError, RunError
from ..runs.files import open_to_append, replace
from ..runs.folder import try_lock
from .objective import Result
from .plan import Plan

RECORD, BEST, _LOCK = "tune.json", "best.toml", ".tune.lock"
_WITHOUT_EFFECT = ("description", "published", "preset")


class Trial(BaseModel):
    number: int
    settings: Table
    state: Literal["running", "complete", "pruned", "failed"] = "running"
    value: float | None = None  # the objective, once it is complete
    results: dict[str, Result] = {}  # by task and seed
    error: str = ""

    @property
    def cost(self) -> float:
        return fmean(result.cost for result in self.results.values())


class Study(BaseModel):
    """It is replaced whole on every change, so a kill at any moment leaves it readable."""

    terms: dict[str, Any]  # what must stay as it is for trials to be comparable
    configs: list[Table]  # each task's, before a trial's settings
    trials: list[Trial] = []

    def ranking(self) -> list[Trial]:
        """Return the complete trials, best first."""
        complete = (trial for trial in self.trials if trial.state == "complete")
        return sorted(complete, key=lambda trial: trial.cost)


def load_study(plan: Plan, folder: Path) -> Study:
    """Return the folder's study, or a new one. One with incomparable trials is refused."""
    terms: Table = {"objective": plan.objective.kind, "metric": plan.objective.metric}
    terms |= {"seeds": list(plan.seeds), "tasks": [task.name for task in plan.tasks]}
    for task in plan.tasks:
        terms |= {f"{task.name}'s {key}": value for key, value in asdict(task.goal).items()}
    configs = [plan.config(task, {}) for task in plan.tasks]
    try:
        study = Study.model_validate_json((folder / RECORD).read_bytes())
    except FileNotFoundError:
        if os.path.lexists(folder / BEST):
            raise InputError(
                f"{folder / BEST} would be overwritten. Use another --runs-dir."
            ) from None
        return Study(terms=terms, configs=[to_table(config) for config in configs])
    except OSError as error:
        raise InputError(f"Cannot read {folder / RECORD}: {error.strerror}.") from None
    except ValidationError:
        raise InputError(f"{folder / RECORD} is damaged. Use another --runs-dir.") from None
    changed = [key for key in terms if terms[key] != study.terms.get(key)]
    if not changed:
        pairs = zip(map(validate, study.configs), configs, strict=False)
        keys = dict.fromkeys(key for pair in pairs for key in differences(*pair))
        changed = [key for key in keys if not key.startswith(_WITHOUT_EFFECT)]
    if changed:
        raise InputError(
            f"{folder} holds a search that differs in {', '.join(changed)}, so its trials cannot "
            "be compared with new ones. Use another --runs-dir."
        )
    return study


def save_study(study: Study, plan: Plan, folder: Path) -> None:
    try:
        replace(folder / RECORD, study.model_dump_json(indent=1).encode())
        if ranking := study.ranking():
            replace(folder / BEST, _as_preset(ranking[0], plan, folder).encode())
    except OSError as error:
        raise RunError(f"Cannot write to {folder}: {error.strerror}.") from None


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Make the folder, and hold the sole right to search in it."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock = open_to_append(folder / _LOCK)
    except OSError as error:
        raise InputError(f"Cannot write to {folder}: {error.strerror}.") from None
    with lock:
        if not try_lock(lock.fileno(), fcntl.LOCK_EX):
            raise InputError(f"Another `tdmpc tune` is at work in {folder}.")
        yield


def _as_preset(trial: Trial, plan: Plan, folder: Path) -> str:
    """The preset is for the first task, and `--task` gives it any other."""
    first, base = plan.tasks[0], plan.preset
    if is_file_name(base):
        base = os.path.relpath(Path(base).resolve(), folder.resolve())
    own = first.settings if len(plan.tasks) == 1 else {}  # or they would follow it to the others
    head = {"extends": base, "task": first.name, "steps": first.goal.steps}
    result = plan.objective.describe(trial.cost)
    comment = f"# The best of `tdmpc tune`: trial {trial.number}, {result}.\n"
    return comment + tomli_w.dumps(nest(head | plan.fixed | own | trial.settings))
