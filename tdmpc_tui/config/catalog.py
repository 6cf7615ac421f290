"""The shipped presets. Most have no file: they are a recipe and a row of `tasks.toml`.

A recipe with a `[family]` table gives a preset `RECIPE/TASK` for every task. That table may have:

listed          patterns of the tasks that `tdmpc presets` shows, by default all
tasks           pattern -> the settings that are particular to those tasks; later rows win
scaled          settings in env steps that are scaled to last as many decisions on every task
action_repeat   the repeat at which the recipe gives those settings
"""

from copy import deepcopy
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path

from ..agents.settings import parse_steps
from ..errors import InputError
from .tables import Table, flatten, merge, nest, read_toml
from .tasks import default_action_repeat, normalize_name, normalize_task

PRESETS_DIR = Path(__file__).parent.parent / "presets"
DEFAULT_RECIPE = "recipes/tuned"


def preset_names(listed_only: bool = True) -> list[str]:
    """Return the shipped presets that name a task, plain ones first."""
    names = {*_read("tasks"), *(name for name in _files() if not name.startswith("recipes/"))}
    for family, rules in _families().items():
        patterns = rules.get("listed", "*") if listed_only else "*"
        tasks = [task for task in _read("tasks") if any(fnmatchcase(task, p) for p in patterns)]
        names.update(f"{family}/{task}" for task in tasks)
    return sorted(names, key=lambda name: (name.rpartition("/")[0], name))


def recipe_names() -> list[str]:
    return [name for name in _files() if name.startswith("recipes/")]


def canonical_name(name: str) -> str:
    """Return the one spelling of a preset's name. A Gymnasium id in it keeps its case."""
    family, _, task = name.partition("/")
    if ":" in task and (family := normalize_name(family)) in _families():
        try:
            return f"{family}/{normalize_task(task)}"
        except ValueError as error:
            raise InputError(f"Unknown preset '{name:.200}': {error}") from None
    return normalize_name(name)


def shipped_preset(name: str) -> Table | None:
    """Return what a file of this canonical name holds or would hold, if there is such a preset."""
    family, _, task = name.partition("/")
    if name in _files():
        table = {key: value for key, value in _read(name).items() if key != "family"}
    elif name in _read("tasks"):
        table = {"extends": DEFAULT_RECIPE} | _read("tasks")[name] | _task_and_scores(name)
    elif family in _families() and (task in _read("tasks") or ":" in task):
        table = _family_member(family, task)
    else:
        return None
    return deepcopy(table)


def _family_member(family: str, task: str) -> Table:
    recipe, rules = _read(f"recipes/{family}"), _families()[family]
    table = {"extends": f"recipes/{family}"} | _task_and_scores(task)
    if "steps" not in recipe and task in _read("tasks"):
        table["steps"] = _read("tasks")[task]["steps"]
    for key in rules.get("scaled", ()):
        decisions = parse_steps(flatten(recipe)[key]) // rules["action_repeat"]
        table = merge(table, nest({key: decisions * default_action_repeat(task)}))
    rows = rules.get("tasks", {}).items()
    return merge(table, *(row for pattern, row in rows if fnmatchcase(task, pattern)))


def _task_and_scores(task: str) -> Table:
    return {"task": task, "published": _read("published").get(task, {})}


@cache
def _families() -> dict[str, Table]:
    recipes = {name.removeprefix("recipes/"): _read(name) for name in recipe_names()}
    return {name: recipe["family"] for name, recipe in recipes.items() if "family" in recipe}


@cache
def _files() -> list[str]:
    files = [file for file in PRESETS_DIR.glob("*/*.toml") if file.parent.name != "sweeps"]
    return sorted(f"{file.parent.name}/{file.stem}" for file in files)


@cache
def _read(name: str) -> Table:
    return read_toml(PRESETS_DIR / f"{name}.toml")
