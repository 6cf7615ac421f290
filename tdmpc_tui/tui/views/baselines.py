"""Other people's curves, from `--baseline`, as lines to draw behind the user's."""

from functools import cache

from ...analysis.curves import Axis, Group, band
from ...analysis.naming import is_same_task
from ..plots.chart import Line
from ..workspace import Workspace


def baseline_lines(workspace: Workspace, task: str, variant: str) -> list[Line]:
    """Return the baselines for this task and variant, or with `--task` for any variant of it."""
    any_variant = bool(workspace.task) and is_same_task(workspace.task, task)
    lines = [
        _mean(group, workspace.options.axis)
        for group in workspace.baselines
        if is_same_task(group.task, task) and (any_variant or group.variant == variant)
    ]
    return [line for line in lines if line.x.size]


@cache
def _mean(group: Group, axis: Axis) -> Line:
    statistics = band(group.traces, axis)
    return Line(group.name, statistics.x, statistics.mean, reference=True)
