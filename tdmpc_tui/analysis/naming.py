"""The task, method and seed that other people's labels and file names stand for.

A task is recognised only whole: `cheetah-run-backwards` is not `cheetah-run`.
"""

import re
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from ..config.tasks import GYM_PREFIX, SUITE_TASKS, normalize_name

_METHOD = (
    r"(?:sac|ppo|td[37]|ddpg|d4pg|dqn|a2c|trpo|tqc|mpo|redq|droq|crossq|curl|bro|mr-?q|rainbow"
    r"|(?:td-?mpc|dreamer|drq|simba|efficientzero|muzero)(?:-?v?\d)?)"
)
_SUITE = r"(?:dmc|dm-control|dmcontrol)"
# What trainers call their logs, whatever the task and the method.
_GENERIC = (
    r"progress|monitor|evaluations|eval|train|results?|scores?|curves?|metrics|log|events"
    r"|tensorboard|wandb_export.*"
)
_SEEDED = r"(?:(?:(.*)[\s_-])?(?:seed|s)|run)[\s_=-]?(\d+)"
_GYM_ID = r"[\w./-]+-v\d+"
_DOMAINS = {normalize_name(domain) for domain, _ in SUITE_TASKS.values()}


class FileName(NamedTuple):
    name: str
    task: str
    seed: str


def task_named(text: str) -> str:
    """Return our spelling of a task, or else the text as it is."""
    name = normalize_name(text.replace("/", "-"))
    name = re.sub(rf"^{_SUITE}-(.+?)(?:-v\d)?$", r"\1", name)
    if name in SUITE_TASKS:
        return name
    return GYM_PREFIX + text if re.fullmatch(_GYM_ID, text) else text


def match_task(task: str, known: Collection[str]) -> str:
    """Return the one known task that is spelt like this but for case, separators and prefix."""
    if task in known:
        return task
    matches = [other for other in known if _bare(other) == _bare(task)]
    # Two modules may each register a task of one id.
    return matches[0] if len(matches) == 1 and task.count(":") < 2 else task


def is_same_task(name: str, task: str) -> bool:
    """Whether `name` is a spelling of `task`."""
    return match_task(name, [task]) == task


def read_file_name(path: Path, known: Collection[str]) -> FileName:
    """Read `METHOD/TASK.csv`, `METHOD_TASK_seed1.csv` or `METHOD/TASK/seed1/progress.csv`."""
    name = task = seed = ""
    parts = [path.stem, *reversed(path.absolute().parent.parts[1:])]
    for depth, part in enumerate(parts[:4]):
        part = re.sub(r"( ?\(\d+\)|[ -]+copy)$", "", part, flags=re.I)
        if numbered := re.fullmatch(_SEEDED, part, re.I):
            part, seed = numbered[1] or "", seed or numbered[2]
        elif depth and part.isdecimal():
            part, seed = "", seed or part
        if not part or re.fullmatch(rf"(\d+\.)?({_GENERIC})(\.out\..*)?", part, re.I):
            continue
        if task:
            name = part
            break
        name, task = _split(part, known)
        above = normalize_name(parts[depth + 1]) if depth + 1 < len(parts) else ""
        if not task and re.fullmatch(_METHOD, above) and not re.match(_METHOD, name.lower()):
            name, task = "", part
        if name:
            break
    return FileName(name or path.stem, task, seed)


def _split(part: str, known: Collection[str]) -> tuple[str, str]:
    """Return the method and the task in one part of a path. Either may be empty."""
    method, rest = "", part
    for pattern in (
        rf"(?P<method>{_METHOD})[\s_-]+(?P<rest>.+)",
        rf"(?P<rest>.+?)[\s_-]+(?P<method>{_METHOD})",
    ):
        if not method and (found := re.fullmatch(pattern, part, re.I)):
            method, rest = found["method"], found["rest"]
    task = match_task(task_named(rest), known)
    in_a_domain = any(normalize_name(task).startswith(f"{domain}-") for domain in _DOMAINS)
    if task in known or task in SUITE_TASKS or task.startswith(GYM_PREFIX) or in_a_domain:
        return method, task
    return part, ""


def _bare(task: str) -> str:
    return normalize_name(task.rpartition(":")[2].replace("/", "-"))
