"""Other people's curves, from `--baseline`, as lines to draw behind the user's."""

from collections.abc import Collection
from functools import cache

from ...analysis.curves import Axis, Group, band
from ..plots.chart import Line
from ..workspace import Workspace


def baseline_lines(workspace: Workspace, tasks: Collection[str]) -> list[Line]:
    """Those that are for one of the tasks, or that name none."""
    groups = [group for group in workspace.baselines if not group.task or group.task in tasks]
    lines = [_mean(group, workspace.options.axis) for group in groups]
    return [line for line in lines if line.x.size]


@cache
def _mean(group: Group, axis: Axis) -> Line:
    statistics = band(group.traces, axis)
    return Line(group.name, statistics.x, statistics.mean, reference=True)
