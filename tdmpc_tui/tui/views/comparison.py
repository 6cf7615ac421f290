"""The marked runs as one chart for each task and a table, from the groups of `tdmpc report`."""

import contextlib
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial

from ...analysis.curves import RETURN, Axis, Group, band, is_success
from ...analysis.grouping import Experiment, ExperimentCache, differing_settings
from ...analysis.naming import match_task
from ...analysis.run_curves import CurveReader, RunCurve, group_curves
from ...analysis.statistics import mean_interval
from ...analysis.summary import interval, success_of
from ...errors import InputError
from ...runs.folder import Run
from ..plots.chart import Chart, Line
from ..runs.watcher import Row
from ..text import figure
from ..theme import SERIES_COLOURS
from ..workspace import Workspace
from .baselines import baseline_lines
from .charts import RETURNS

_BAND_POINTS = 120
_MOST_LINES = len(SERIES_COLOURS)


@dataclass
class Standing:
    """One row of the table."""

    group: Group
    experiment: Experiment
    tag: str
    pen: int | None = None  # none if it is not drawn
    settings: str = ""  # those in which it differs from the others on its task

    @cached_property
    def mean(self) -> float:
        return float(self.group.scores().mean())

    @cached_property
    def figures(self) -> dict[str, str]:
        group, scores = self.group, self.group.scores()
        share = is_success(self.tag, group.task)
        show = "{:.0%}".format if share else figure
        ends, success = interval(mean_interval, scores), success_of(group)[0]
        return {
            "Seeds": str(len(scores)),
            "At step": figure(group.common_step),
            "Mean": show(self.mean) + (f" ± {show(ends[1] - self.mean)}" if ends else ""),
            "Success": "" if success is None or share else f"{success:.0%}",
        }


@dataclass(frozen=True, eq=False)
class Comparison:
    tag: str
    tasks: dict[str, list[Standing]]  # the highest mean first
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
        for group, experiment in group_curves(curves) if grouped else _apart(curves, rows):
            if match_task(self._workspace.task, [group.task]) == group.task:
                group = replace(group, variant="")
            tasks[group.full_task].append(Standing(group, experiment, tag))
        methods = list(dict.fromkeys(x.group.method for task in tasks.values() for x in task))
        for standings in tasks.values():
            _rank(standings, methods)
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
                curves += [curve] * bool(curve.trace.steps.size)
        return curves

    def _chart(self, title: str, standings: Sequence[Standing]) -> Chart:
        first, axis = standings[0], self._workspace.options.axis
        lines = [_line(x, axis) for x in standings if x.pen is not None]
        if len(lines) < len(standings):
            title += f", highest {len(lines)} of {len(standings)}"
        if first.tag in RETURNS:
            lines += baseline_lines(self._workspace, first.group.task, first.group.variant)
        budget = max(x.experiment.config.steps for x in standings) if axis == "steps" else None
        return Chart(title, lines, budget=budget, legend=False)


def _apart(curves: Sequence[RunCurve], rows: Sequence[Row]) -> list[tuple[Group, Experiment]]:
    names = {row.run: row.name for row in rows}
    return [
        (replace(group, name=names[curve.run]), experiment)
        for curve in curves
        for group, experiment in group_curves([curve])
    ]


def _rank(standings: list[Standing], methods: Sequence[str]) -> None:
    """Sort one task's rows, and give the first few pens: a method's own, if there are enough."""
    listed = list(standings)
    standings.sort(key=lambda standing: -standing.mean)
    best = set(map(id, standings[:_MOST_LINES]))
    for place, standing in enumerate(x for x in listed if id(x) in best):
        standing.pen = (
            methods.index(standing.group.method) if len(methods) <= _MOST_LINES else place
        )
    for standing, settings in zip(
        standings, differing_settings([x.experiment for x in standings]), strict=True
    ):
        named = f"{standing.group.name} "
        standing.settings = " ".join(x for x in settings if f" {x} " not in named)


def _line(standing: Standing, axis: Axis) -> Line:
    group = standing.group
    look = partial(Line, "", pen=standing.pen, share=is_success(standing.tag, group.task))
    if len(group.traces) == 1:
        return look(*group.traces[0].along(axis))
    found = band(group.traces, axis, _BAND_POINTS)
    return look(found.x, found.mean, (found.low, found.high))
