"""Gathering a report's groups from run folders and CSV files."""

import logging
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace

from ..config.schema import Config
from ..errors import InputError
from ..runs.folder import Run, find_runs, full_path
from ..runs.metrics import read_metrics
from .curve_files import read_curves
from .curves import Group, Trace, one_per_seed
from .grouping import group_runs

log = logging.getLogger(__name__)


def gather(sources: Iterable[str], baselines: Iterable[str], metric: str) -> list[Group]:
    """The user's groups, then the baselines. Seeds of one config join up, wherever they are."""
    runs, groups = [], []
    for source in sources:
        if (path := full_path(source)).is_file() or path.suffix.lower() == ".csv":
            groups += read_curves(path, metric)
        else:
            runs += find_runs(source)
    groups += _from_runs(dict.fromkeys(runs), metric)
    if not groups:
        raise InputError(f"No run there has logged {metric} yet.")
    tasks = {group.task for group in groups}
    for name in baselines:
        for group in read_curves(full_path(name), metric, baseline=True):
            # A file that names no task can only be meant for the one that there is.
            groups.append(replace(group, task=group.task or (min(tasks) * (len(tasks) == 1))))
    return _joined(groups)


def _from_runs(runs: Iterable[Run], metric: str) -> list[Group]:
    configs, traces = {}, {}
    for run in runs:
        try:
            config, curve = run.config(), read_metrics(run.metrics_path, metric).get(metric)
        except InputError as error:
            log.warning("Left out: %s", error)
            continue
        trace = curve and Trace.of(config.seed, curve.steps, curve.seconds, curve.values)
        if trace and trace.steps.size:
            configs[run], traces[run] = config, trace
        else:
            log.warning("Left out: %s has not logged %s.", run.name, metric)
    traces |= _ending_together(traces, configs)
    return [
        Group(group.name, group.task, tuple(traces[run] for run in group.runs), False, group.digest)
        for group in group_runs(configs)
    ]


def _ending_together(traces: dict[Run, Trace], configs: dict[Run, Config]) -> dict[Run, Trace]:
    """Where episodes vary in length, runs with one budget pass it by a few steps more or fewer."""
    finished = defaultdict(list)
    for run, config in configs.items():
        if traces[run].steps[-1] >= config.steps:
            finished[config.task, config.steps].append(run)
    aligned = {}
    for runs in finished.values():
        end = min(traces[run].steps[-1] for run in runs)
        for run in runs:
            trace = traces[run]
            aligned[run] = Trace.of(
                trace.seed, trace.steps.clip(max=end), trace.seconds, trace.values
            )
    return aligned


def _joined(groups: Iterable[Group]) -> list[Group]:
    merged: dict[tuple[str, str, str, bool], list[Trace]] = {}
    for group in groups:
        key = group.name, group.task, group.config, group.baseline
        merged.setdefault(key, []).extend(group.traces)
    joined: list[Group] = []
    for (name, task, config, baseline), traces in merged.items():
        if len(distinct := one_per_seed(traces)) < len(traces):
            log.warning("%s has a seed more than once, and only its longest run counts.", name)
        if any((other.name, other.task) == (name, task) for other in joined):
            name += " (baseline)" if baseline else f" #{config[-4:]}"
        joined.append(Group(name, task, distinct, baseline, config))
    return joined
