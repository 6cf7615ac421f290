"""The marked runs as one chart for each task and a table, from the groups of `tdmpc report`."""

import contextlib
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial

from ...analysis.curves import RETURN, Axis, Group, band, is_success
from ...analysis.grouping import Experiment, ExperimentCache, differing_settings
from ...analysis.naming import is_same_task
from ...analysis.run_curves import CurveReader, RunCurve, group_curves
from ...analysis.statistics import mean_interval
from ...analysis.summary import interval, success_of
from ...errors import InputError
from ...runs.folder import Run
from ..plots.chart import Chart, Line
from ..runs.row import Row
from ..text import format_number, format_value
from ..theme import SERIES_COLOURS
from ..workspace import Workspace
from .baselines import baseline_lines
from .charts import RETURNS

_BAND_POINTS = 120
_MAX_LINES = len(SERIES_COLOURS)


@dataclass
class RankedGroup:
    """One group's row of the table."""

    group: Group
    experiment: Experiment
    tag: str
    pen: int | None = None  # none if it is not drawn
    settings: str = ""  # those in which it differs from the others on its task

    @cached_property
    def mean(self) -> float:
        return float(self.group.scores().mean())

    @cached_property
    def cells(self) -> dict[str, str]:
        group, scores = self.group, self.group.scores()
        percent, success = is_success(self.tag, group.task), success_of(group)[0]
        mean = format_value(self.mean, percent)
        if ends := interval(mean_interval, scores):
            mean += f" ± {format_value(ends[1] - self.mean, percent)}"
        return {
            "Seeds": str(len(scores)),
            "At step": format_number(group.common_step),
            "Mean": mean,
            "Success": "" if success is None or percent else f"{success:.0%}",
        }


@dataclass(frozen=True, eq=False)
class Comparison:
    tag: str
    tasks: dict[str, list[RankedGroup]]  # the highest mean first
    charts: list[Callable[[], Chart]]
    left_out: int


class Comparer:
    """It keeps what it has read, so that a run is read again only where it has grown."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._experiments = workspace, ExperimentCache()
        self.share_read = 0.0
        self._read: dict[tuple[Run, str], tuple[CurveReader, object, RunCurve]] = {}

    def compare(self, rows: Sequence[Row], tag: str | None, grouped: bool) -> Comparison:
        """One line and one row for each config, or if not `grouped` for each run."""
        before, self._read = self._read, {}
        for candidate in [tag] if tag else [RETURN, "train/return"]:
            if curves := self._curves(rows, tag := candidate, before):
                break
        assert tag
        tasks = defaultdict(list)
        for group, experiment in group_curves(curves) if grouped else _ungrouped(curves, rows):
            if is_same_task(self._workspace.task, group.task):
                group = replace(group, variant="")
            tasks[group.full_task].append(RankedGroup(group, experiment, tag))
        methods = list(dict.fromkeys(x.group.method for task in tasks.values() for x in task))
        for entries in tasks.values():
            _rank(entries, methods)
        charts = [cache(partial(self._chart, *task)) for task in tasks.items()]
        return Comparison(tag, tasks, list(charts), len(rows) - len(curves))

    def _curves(self, rows: Sequence[Row], tag: str, before: dict) -> list[RunCurve]:
        curves = []
        for number, row in enumerate(rows):
            self.share_read = number / len(rows)
            reader, version, curve = before.get((row.run, tag)) or (None, None, None)
            with contextlib.suppress(InputError):  # the table counts it among those left out
                if version != row.version:
                    reader = reader or CurveReader(row.run, tag)
                    curve = reader.read(self._experiments, row.status)
                assert reader and curve
                self._read[row.run, tag] = reader, row.version, curve
                if curve.trace.steps.size:
                    curves.append(curve)
        return curves

    def _chart(self, title: str, entries: Sequence[RankedGroup]) -> Chart:
        first, axis = entries[0], self._workspace.options.axis
        lines = [_line(x, axis) for x in entries if x.pen is not None]
        if len(lines) < len(entries):
            title += f", highest {len(lines)} of {len(entries)}"
        if first.tag in RETURNS:
            lines += baseline_lines(self._workspace, first.group.task, first.group.variant)
        budget = max(x.experiment.config.steps for x in entries) if axis == "steps" else None
        return Chart(title, lines, budget=budget, legend=False)


def _ungrouped(curves: Sequence[RunCurve], rows: Sequence[Row]) -> list[tuple[Group, Experiment]]:
    names = {row.run: row.name for row in rows}
    return [
        (replace(group, name=names[curve.run]), experiment)
        for curve in curves
        for group, experiment in group_curves([curve])
    ]


def _rank(entries: list[RankedGroup], methods: Sequence[str]) -> None:
    """Sort one task's rows and give the best ones pens, by method if there are enough pens."""
    listed = list(entries)
    entries.sort(key=lambda entry: -entry.mean)
    best = set(map(id, entries[:_MAX_LINES]))
    for place, entry in enumerate(x for x in listed if id(x) in best):
        entry.pen = methods.index(entry.group.method) if len(methods) <= _MAX_LINES else place
    for entry, settings in zip(
        entries, differing_settings([x.experiment for x in entries]), strict=True
    ):
        named = f"{entry.group.name} "
        entry.settings = " ".join(x for x in settings if f" {x} " not in named)


def _line(entry: RankedGroup, axis: Axis) -> Line:
    group = entry.group
    make_line = partial(Line, "", pen=entry.pen, percent=is_success(entry.tag, group.task))
    if len(group.traces) == 1:
        return make_line(*group.traces[0].along(axis))
    found = band(group.traces, axis, _BAND_POINTS)
    return make_line(found.x, found.mean, (found.low, found.high))
