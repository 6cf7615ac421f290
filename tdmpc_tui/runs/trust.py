"""Consent to run the code that a run's config names.

A run may come from a stranger. So a module in the working folder is imported, and a function is
called, only once this user has named it for a new run or agreed to it. Each consent is a small
file in the user's state folder, where a run cannot put one.
"""

from __future__ import annotations

import contextlib
import hashlib
import os
import shlex
import sys
from importlib.machinery import PathFinder
from pathlib import Path
from typing import TYPE_CHECKING

from ..config.tasks import DM_PREFIX, GYM_PREFIX, PYTHON_PREFIX
from ..errors import InputError
from .folder import CONFIG, Run, full_path, state_folder

if TYPE_CHECKING:
    from ..config.schema import Config

_CREATION_SECONDS = 2
_named_here: set[str] = set()


def named_code(config: Config, task: bool = True, wrappers: bool = True) -> list[str]:
    """Return what needs consent: the paths of modules in the working folder, and any function."""
    modules, functions = [], []
    if task and config.task.startswith((GYM_PREFIX, DM_PREFIX, PYTHON_PREFIX)):
        modules += config.task.split(":")[1:-1]
        if not config.task.startswith(GYM_PREFIX):
            functions.append(config.task)
    if wrappers:
        modules += [str(table["name"]).rpartition(":")[0] for table in config.env.wrappers]
    paths = [_in_working_folder(module.partition(".")[0]) for module in modules if module]
    return [name for name in dict.fromkeys(paths + functions) if name]


def trust(config: Config, task: bool = True, wrappers: bool = True) -> None:
    """Record that this user has named the config's code, or agreed to it."""
    for name in named_code(config, task, wrappers):
        _named_here.add(name)
        with contextlib.suppress(OSError):  # with no home to write to, it holds for this process
            _consent_file(name).parent.mkdir(parents=True, exist_ok=True)
            _consent_file(name).write_bytes(os.fsencode(name))


def require_trust(run: Run, config: Config | None = None) -> None:
    """Refuse a run that names code to which this user has not consented."""
    config = config or run.config()
    if _made_here_in_format_1(run):
        trust(run.config())
    names = [name for name in named_code(config) if name not in _named_here]
    unknown = [name for name in names if not _consent_file(name).exists()]
    if unknown:
        raise InputError(
            f"{run.name} would run {' and '.join(unknown)}, which you have not named before. "
            f"If you trust that code, agree to it with: tdmpc trust {shlex.quote(str(run.path))}"
        )


def _in_working_folder(module: str) -> str:
    """Return the module's path if it would be imported from the working folder, or else ""."""
    folder = Path.cwd()
    found = PathFinder.find_spec(module, [*sys.path, str(folder)])
    if found is None:
        return ""
    places = found.submodule_search_locations or [found.origin or ""]
    here = [path for place in places if (path := full_path(place)).parent.resolve() == folder]
    return str(folder / here[0].name) if here else ""


def _consent_file(name: str) -> Path:
    return state_folder() / "trusted" / hashlib.sha256(os.fsencode(name)).hexdigest()


def _made_here_in_format_1(run: Run) -> bool:
    """Format 1 recorded no consent. A file's change time, which no archive can set, shows that
    this user's own command wrote the config as it made the run."""
    status, file = run.recorded_status(), (run.path / CONFIG).stat()
    config, in_place = run.config(), abs(file.st_ctime - status.created) < _CREATION_SECONDS
    is_old = (
        config.env.rules == 1 and not config.env.wrappers and config.task.startswith(GYM_PREFIX)
    )
    return is_old and in_place and file.st_uid == os.getuid() and status.task == config.task
