"""The marked runs as lines and a table, with the statistics of `tdmpc report`."""

from collections.abc import Mapping, Sequence

import numpy as np
from rich.table import Table
from rich.text import Text

from ...analysis.curves import Axis, Group, Trace, band, one_per_seed
from ...analysis.grouping import RunGroup, differing_settings, group_runs
from ...analysis.statistics import bootstrap_interval
from ...config.schema import Config
from ...runs.folder import Run
from ..plots.chart import Line
from ..plots.drawing import own_pens
from ..text import figure, plain
from ..theme import MUTED

_BAND_POINTS = 120


def compare(
    traces: Mapping[Run, Trace],
    configs: Mapping[Run, Config],
    names: Mapping[Run, str],
    axis: Axis,
    grouped: bool,
) -> tuple[list[Line], Table]:
    """One line and one row for each config, or if not `grouped` for each run."""
    groups = group_runs({run: configs[run] for run in traces})
    if not grouped:
        groups = [
            RunGroup(names[run], group.task, group.settings, group.digest, {run: seed})
            for group in groups
            for run, seed in group.runs.items()
        ]
    several_tasks = len({group.task for group in groups}) > 1
    curves = [
        Group(
            group.name + f" {group.task}" * (several_tasks and group.task not in group.name),
            group.task,
            one_per_seed([traces[run] for run in group.runs]),
        )
        for group in groups
    ]
    return [_line(group, axis) for group in curves], _table(groups, curves)


def _line(group: Group, axis: Axis) -> Line:
    if len(group.traces) == 1:
        return Line(group.name, *group.traces[0].along(axis))
    found = band(group.traces, axis, _BAND_POINTS)
    # Where only one seed is left there is no interval.
    low, high = (np.where(found.count > 1, edge, found.mean) for edge in (found.low, found.high))
    return Line(group.name, found.x, found.mean, (low, high))


def _table(groups: Sequence[RunGroup], curves: Sequence[Group]) -> Table:
    differing = differing_settings(groups)
    table = Table(box=None, padding=(0, 2, 0, 0), header_style=f"bold {MUTED}")
    table.add_column("", overflow="fold")
    for title in ("Seeds", "At step", "Mean (95%)"):
        table.add_column(title, no_wrap=True, justify="right")
    table.add_column("Settings that differ" if differing else "", overflow="fold")
    for index, (group, pen) in enumerate(zip(curves, own_pens(), strict=False)):
        scores = np.array([trace.at(group.common_step) for trace in group.traces])
        scores = scores[np.isfinite(scores)]
        mean = figure(scores.mean())
        if len(scores) > 1:
            mean += " ({} to {})".format(*map(figure, bootstrap_interval(scores)))
        settings = (
            f"{key.removeprefix('agent.')}={values[index]}" for key, values in differing.items()
        )
        table.add_row(
            plain(f"{pen.shape} {group.name}", pen.colour),
            *map(Text, (str(len(scores)), figure(group.common_step), mean)),
            plain(" ".join(settings)),
        )
    return table
