"""A report's figures: learning curves by task, and scores across tasks."""

import contextlib
import math
import textwrap
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import EngFormatter, MaxNLocator

from .aggregate import Aggregate, Profile
from .curves import Axis, Group, band, by_full_task, is_success, metric_name
from .style import COLOURS, RC, Style

_MARKERS = ("", "s", "^", "D", "v", "x")  # for when the colours run out
_NO_DATE = {".png": {}, ".svg": {"Date": None}, ".pdf": {"CreationDate": None}}
_CHARACTER_INCHES = 0.6 / 72  # for each point of the font's size
_X_LABELS = {"steps": "env steps", "seconds": "seconds of training"}


class Plotter:
    """Draws the figures, with each method in the same colour and line style in all of them."""

    def __init__(self, groups: Sequence[Group], style: Style) -> None:
        self._style = style
        ordered = sorted(groups, key=lambda group: group.baseline)
        self._is_baseline = {group.method: group.baseline for group in ordered}

    def curves(self, groups: Sequence[Group], axis: Axis, metric: str, stem: Path) -> None:
        """A line is the mean, dotted where seeds have ended, and its band the 95% interval."""
        by_task = by_full_task(groups)
        rows = math.ceil(len(by_task) / self._style.columns)
        columns = math.ceil(len(by_task) / rows)
        names = [metric_name(metric, members[0].task) for members in by_task.values()]
        size = max(5.5, 2.9 * columns), 2.3 * rows + 0.9 + 0.2 * (len(self._is_baseline) // 3)
        with self._figure(stem, size) as figure:
            lines = {}
            for index, (full_task, members) in enumerate(by_task.items()):
                axes = figure.add_subplot(rows, columns, index + 1)
                for group in members:
                    if line := self._curve(axes, group, axis):
                        lines[group.method] = line
                title = self._style.label(full_task)
                axes.set_title(textwrap.fill(title, self._characters(figure) // columns))
                if index + columns >= len(by_task):
                    axes.set_xlabel(self._style.label(_X_LABELS[axis]))
                if index % columns == 0 or len(set(names)) > 1:
                    axes.set_ylabel(self._style.label(names[index]))
                _format_axes(axes, members, axis, is_success(metric, members[0].task))
            self._legend(figure, lines)

    def aggregates(self, rows: Sequence[Aggregate], stem: Path) -> None:
        with self._figure(stem, (5.5, 1.0 + 0.3 * len(rows))) as figure:
            iqm, mean = figure.subplots(1, 2, sharey=True)
            for y, row in enumerate(rows):
                colour = self._line_style(row.name)["color"]
                for axes, value, ends in (
                    (iqm, row.iqm, row.iqm_interval),
                    (mean, row.mean, row.mean_interval),
                ):
                    if ends:
                        axes.barh(y, ends[1] - ends[0], 0.6, ends[0], color=colour, alpha=0.7)
                    axes.vlines(value, y - 0.3, y + 0.3, "black" if ends else colour)
            for axes, title in ((iqm, "interquartile mean"), (mean, "mean")):
                axes.set(
                    title=self._style.label(title), xlabel=self._style.label("normalised score")
                )
                axes.use_sticky_edges = False
                axes.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
                axes.grid(False, axis="y")
                axes.tick_params(left=False)
            iqm.set_yticks(range(len(rows)), [self._style.label(row.name) for row in rows])
            iqm.invert_yaxis()

    def profiles(self, profiles: Sequence[Profile], stem: Path) -> None:
        with self._figure(stem, (5.5, 3.2)) as figure:
            axes, lines = figure.add_subplot(), {}
            for row in profiles:
                line_style = self._line_style(row.name)
                (lines[row.name],) = axes.plot(
                    row.levels, row.share, drawstyle="steps-post", **line_style
                )
                if row.interval is not None:
                    low, high = row.interval
                    axes.fill_between(
                        row.levels,
                        low,
                        high,
                        step="post",
                        color=line_style["color"],
                        alpha=0.14,
                        lw=0,
                    )
            axes.set_xlabel(self._style.label("normalised score"))
            axes.set_ylabel(self._style.label("share of runs above it"))
            axes.set(xlim=profiles[0].levels[[0, -1]], ylim=(0, 1.02))
            self._legend(figure, lines)

    @contextlib.contextmanager
    def _figure(self, stem: Path, size: tuple[float, float]) -> Iterator[Figure]:
        settings: dict[Any, Any] = RC | {"font.size": self._style.font_size}
        with matplotlib.rc_context(settings), warnings.catch_warnings(action="ignore"):
            figure = Figure(self._style.size or size, layout="constrained")
            if self._style.title:
                figure.suptitle(self._style.label(self._style.title))
            yield figure
            for suffix, metadata in _NO_DATE.items():
                figure.savefig(stem.with_suffix(suffix), dpi=150, metadata=metadata)

    def _line_style(self, method: str) -> dict[str, Any]:
        cycle, place = divmod(list(self._is_baseline).index(method), len(COLOURS))
        dashes, layer, width = ("--", 2, 1.2) if self._is_baseline[method] else ("-", 3, 1.7)
        line_style = {
            "color": COLOURS[place],
            "linestyle": dashes,
            "zorder": layer,
            "linewidth": width,
        }
        return line_style | {
            "marker": _MARKERS[cycle % len(_MARKERS)],
            "markersize": 3.5,
            "markevery": 0.15,
        }

    def _curve(self, axes: Axes, group: Group, axis: Axis) -> Line2D | None:
        found, line_style = band(group.traces, axis), self._line_style(group.method)
        if not found.x.size:
            return None
        # The line is solid where every seed has a value. The dotted part overlaps it by a point.
        whole = np.where(found.count == len(group.traces), found.mean, np.nan)
        partial = np.convolve(np.isnan(whole), np.ones(3))[1:-1] > 0
        dotted: dict[str, Any] = line_style | {"linestyle": ":", "marker": ""}
        axes.plot(found.x, np.where(partial, found.mean, np.nan), **dotted)
        axes.fill_between(
            found.x, found.low, found.high, color=line_style["color"], alpha=0.14, lw=0
        )
        if np.isfinite(whole).sum() < 2:
            line_style |= {"marker": "o", "markevery": None}
        return axes.plot(found.x, whole, **line_style)[0]

    def _legend(self, figure: Figure, lines: dict[str, Line2D]) -> None:
        methods = [method for method in self._is_baseline if method in lines]
        labels = [self._style.label(method) for method in methods]
        fitting = self._characters(figure) // (max(map(len, labels), default=0) + 7)
        handles, columns = [lines[x] for x in methods], max(1, min(len(labels), fitting))
        figure.legend(handles, labels, loc="outside lower center", ncols=columns)

    def _characters(self, figure: Figure) -> int:
        """About how many fit across the figure."""
        return max(40, int(figure.get_figwidth() / (self._style.font_size * _CHARACTER_INCHES)))


def _format_axes(axes: Axes, groups: Sequence[Group], axis: Axis, is_share: bool) -> None:
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.xaxis.set_major_locator(MaxNLocator("auto", steps=[1, 2, 2.5, 5, 10]))
    # Published curves run to millions of steps, which would flatten the user's.
    own = [trace.along(axis)[0] for group in groups if not group.baseline for trace in group.traces]
    if end := max((positions[-1] for positions in own if positions.size), default=0):
        axes.set_xlim(0, end * 1.02)
        seen = np.concatenate(
            [
                [*x.values[getattr(x, axis) <= end], x.at(end, axis)]
                for group in groups
                for x in group.traces
            ]
        )
        low, high = (0, 1) if is_share else (np.nanmin(seen), np.nanmax(seen))
        if high > low:
            axes.set_ylim(low - 0.04 * (high - low), high + 0.04 * (high - low))
