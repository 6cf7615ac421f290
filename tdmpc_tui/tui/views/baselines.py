"""Other people's curves, from `--baseline`, as lines to draw behind the user's."""

from functools import cache

from ...analysis.curves import Axis, Group, band
from ...analysis.naming import match_task
from ..plots.chart import Line
from ..workspace import Workspace


def baseline_lines(workspace: Workspace, task: str, variant: str) -> list[Line]:
    """Those that are known to be for this task. `--task` vouches for its variants."""
    vouched = bool(workspace.task) and match_task(workspace.task, [task]) == task
    lines = [
        _mean(group, workspace.options.axis)
        for group in workspace.baselines
        if match_task(group.task, [task]) == task and (vouched or group.variant == variant)
    ]
    return [line for line in lines if line.x.size]


@cache
def _mean(group: Group, axis: Axis) -> Line:
    statistics = band(group.traces, axis)
    return Line(group.name, statistics.x, statistics.mean, reference=True)
