"""Gathering a report's groups from run folders and result files."""

import logging
import os
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from ..errors import InputError
from ..runs.finding import find_runs, runs_under
from ..runs.folder import Run, full_path
from .curves import Group, one_per_seed
from .grouping import ExperimentCache
from .naming import match_task, task_named
from .result_files import is_result_file, read_results
from .run_curves import CurveReader, group_curves

log = logging.getLogger(__name__)


def gather(
    sources: Iterable[str], baselines: Iterable[str], metric: str, task: str = ""
) -> list[Group]:
    """The user's groups, then the baselines. Seeds of one config join up, wherever they are.

    With `task`, the user declares that files which name none, and variants of it, are that task.
    """
    runs, paths = [], []
    for source in sources:
        path = full_path(source)
        if path.is_file() or is_result_file(path) or (_files_in(path) and not runs_under(path)):
            paths.append(path)
        else:
            runs += find_runs(source)
    groups = _from_runs(dict.fromkeys(runs), metric)
    for path in paths:
        groups += _from_path(path, metric, {group.task for group in groups if group.task})
    if not groups:
        raise InputError(f"No run there has logged {metric} yet.")
    known = {group.task for group in groups if group.task}
    task = match_task(task_named(task), known)
    groups += read_baselines(baselines, metric, known | {task} - {""})
    return _joined(on_task(group, task) for group in groups)


def read_baselines(names: Iterable[str], metric: str, known: Collection[str] = ()) -> list[Group]:
    """Of a whole folder of results, only those for the `known` tasks are taken, if any."""
    groups = []
    for name in names:
        path = full_path(name)
        found = _from_path(path, metric, known)
        if known and path.is_dir():
            found = [group for group in found if group.task in {*known, ""}]
            if not found:
                raise InputError(f"{path} has no results for {', '.join(sorted(known))}.")
        groups += [replace(group, baseline=True) for group in found]
    return _joined(groups)


def on_task(group: Group, task: str) -> Group:
    return replace(group, task=task, variant="") if task and group.task in ("", task) else group


def _files_in(folder: Path) -> list[Path]:
    return sorted(path for path in folder.rglob("*") if is_result_file(path) and path.is_file())


def _from_path(path: Path, metric: str, known: Collection[str]) -> list[Group]:
    if not path.is_dir():
        return read_results(path, metric, known)
    if runs := runs_under(path):
        return _from_runs(runs, metric)
    groups = []
    for file in _files_in(path):
        try:
            groups += read_results(file, metric, known)
        except InputError as error:
            log.warning("Left out: %s", error)
    if not groups:
        raise InputError(f"{path} holds no runs, and no result files with {metric}.")
    return groups


def _from_runs(runs: Iterable[Run], metric: str) -> list[Group]:
    curves, experiments = [], ExperimentCache()
    for run in runs:
        try:
            curve = CurveReader(run, metric).read(experiments, run.status())
        except InputError as error:
            log.warning("Left out: %s", error)
            continue
        if curve.trace.steps.any():
            curves.append(curve)
        else:
            since = " since step 0" if curve.trace.steps.size else ""
            notes = "".join(f" It {note}." for note in curve.notes)
            log.warning("Left out: %s has not logged %s%s.%s", run.name, metric, since, notes)
    return [group for group, _ in group_curves(curves)]


def _joined(groups: Iterable[Group]) -> list[Group]:
    """Join the groups that are seeds of one method on one task, and give each a unique name."""
    joined: dict[object, Group] = {}
    for group in groups:
        key = (
            group.name.casefold(),
            group.full_task,
            group.config,
            group.baseline,
            () if group.config else group.notes,  # files of training returns stay apart
        )
        first = joined.setdefault(key, group)
        if first is group:
            continue
        seeds = {trace.seed for trace in first.traces} & {trace.seed for trace in group.traces}
        if seeds and not group.config and group.source != first.source:
            joined[key, group.source] = group  # two experiments, each with a seed of that number
        else:
            traces = one_per_seed([*group.traces, *first.traces])
            notes = tuple(dict.fromkeys(first.notes + group.notes))
            joined[key] = replace(first, traces=traces, notes=notes)
    return list(_with_unique_names(list(joined.values())))


def _with_unique_names(groups: Sequence[Group]) -> Iterator[Group]:
    sources_by_name: dict[object, set[str]] = defaultdict(set)
    for group in groups:
        sources_by_name[group.name, group.task, group.baseline] |= {group.source} - {""}
    taken: set[tuple[str, str]] = set()
    for group in groups:
        name = group.name
        sources = sources_by_name[name, group.task, group.baseline]
        if len(sources) > 1 and not group.config:
            name += f" ({os.path.relpath(group.source, os.path.commonpath(sources))})"
        while (name, group.task) in taken:
            name += " (baseline)" if group.baseline else f" #{group.config[-4:]}"
        taken.add((name, group.task))
        yield replace(group, name=name)
