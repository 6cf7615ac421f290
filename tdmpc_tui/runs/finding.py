"""Finding runs, by a name or under a folder."""

import os
from pathlib import Path

from ..errors import InputError, did_you_mean
from .folder import Run, full_path, is_run, runs_folder


def runs_under(folder: Path) -> list[Run]:
    """Return every run at or below `folder`, by path. Hidden folders are left out."""
    if is_run(folder):
        return [Run(folder)]
    runs = []
    for parent, children, _ in os.walk(folder):
        found = {child for child in children if is_run(Path(parent, child))}
        runs += [Run(Path(parent, child)) for child in found if not child.startswith(".")]
        children[:] = [child for child in children if child not in found and child[0] != "."]
    return sorted(runs, key=lambda run: run.path)


def find_run(name: str | os.PathLike[str]) -> Run:
    """Return a run that is given as its folder, or by its name under the runs folder."""
    for path in _candidate_paths(name):
        if is_run(path):
            return Run(path)
    raise _no_such_run(name)


def find_runs(name: str | os.PathLike[str]) -> list[Run]:
    """As `find_run`, but a folder of runs stands for all of them."""
    places = _candidate_paths(name)
    for path in sorted(places, key=lambda path: not is_run(path)):
        if runs := runs_under(path):
            return runs
    raise _no_such_run(name)


def _candidate_paths(name: str | os.PathLike[str]) -> list[Path]:
    if not os.fspath(name).strip():  # an unset shell variable must not mean every run
        raise InputError("The run's name is empty.")
    return [full_path(name), full_path(runs_folder() / name)]


def _no_such_run(name: str | os.PathLike[str]) -> InputError:
    root = runs_folder()
    names = [run.path.relative_to(root).as_posix() for run in runs_under(root)]
    hint = did_you_mean(Path(name).name, names)
    return InputError(f"No run '{name}' is here or under {root}.{hint}")
