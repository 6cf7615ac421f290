"""Learning curves as figures: one panel for each task."""

import math
import warnings
from collections.abc import Sequence
from pathlib import Path

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import EngFormatter

from ..formatting import printable
from .curves import Axis, Group, band

_STYLE = {
    "text.parse_math": False,  # a name may hold dollar signs
    "svg.fonttype": "none",
    "svg.hashsalt": "tdmpc",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "grid.alpha": 0.25,
    "legend.fontsize": 8,
    "legend.frameon": False,
}
_X_LABELS = {"steps": "env steps", "seconds": "seconds of training"}
_COLUMNS = 4


def plot(groups: Sequence[Group], axis: Axis, metric: str, paths: Sequence[Path]) -> None:
    """A line is the mean, and its band the 95% interval. It is dotted where seeds have ended."""
    tasks = list(dict.fromkeys(group.task for group in groups))
    names = list(dict.fromkeys(_label(group) for group in groups))
    rows = math.ceil(len(tasks) / _COLUMNS)
    columns = math.ceil(len(tasks) / rows)
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings(action="ignore"):  # type: ignore[arg-type]
        size = max(6.5, 3.6 * columns), 3 * rows + 0.6 + 0.2 * (len(names) // _COLUMNS)
        figure, lines = Figure(size, layout="constrained"), {}
        for index, task in enumerate(tasks):
            axes = figure.add_subplot(rows, columns, index + 1)
            on_task = [group for group in groups if group.task == task]
            for group in on_task:
                if line := _draw(axes, group, axis, f"C{names.index(_label(group)) % 10}"):
                    lines[_label(group)] = line
            _dress(axes, on_task, axis, printable(metric) * (index % columns == 0))
        places = min(len(lines), 2 * columns) or 1
        figure.legend([*lines.values()], [*lines], loc="outside lower center", ncols=places)
        for path in paths:
            figure.savefig(path, dpi=130, metadata={"Date": None} if path.suffix == ".svg" else {})


def _label(group: Group) -> str:
    """Without its task, so that one recipe has one colour in every panel."""
    name = group.name.replace(group.task, "<task>") if group.task else group.name
    return printable(name.replace("<task>", "tuned recipe", name.startswith("<task>")))


def _draw(axes: Axes, group: Group, axis: Axis, colour: str) -> Line2D | None:
    found = band(group.traces, axis)
    if not found.x.size:
        return None
    layer, width = (1, 1.2) if group.baseline else (3, 2)
    style = {"color": colour, "linewidth": width, "zorder": layer}
    whole = np.where(found.count == len(group.traces), found.mean, np.nan)
    axes.plot(found.x, np.where(_beside(np.isnan(whole)), found.mean, np.nan), ":", **style)  # type: ignore[arg-type]
    axes.fill_between(found.x, found.low, found.high, color=colour, alpha=0.14, linewidth=0)
    dashes = "o" if np.isfinite(whole).sum() < 2 else "--" if group.baseline else "-"
    return axes.plot(found.x, whole, dashes, **style)[0]  # type: ignore[arg-type]


def _beside(marked: np.ndarray) -> np.ndarray:
    return np.convolve(marked, np.ones(3))[1:-1] > 0


def _dress(axes: Axes, groups: Sequence[Group], axis: Axis, y_label: str) -> None:
    axes.set(title=printable(groups[0].task), xlabel=_X_LABELS[axis], ylabel=y_label)
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    # Published curves run to millions of steps, which would flatten the user's.
    own = [trace.along(axis)[0] for group in groups if not group.baseline for trace in group.traces]
    if end := max((positions[-1] for positions in own if positions.size), default=0):
        axes.set_xlim(0, end * 1.02)
