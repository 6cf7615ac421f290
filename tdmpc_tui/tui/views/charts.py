"""Charts of one run."""

import numpy as np

from ...agents.settings import RETURN_PANEL, Panel, Series
from ...analysis.curves import RETURN, SUCCESS, Axis, Trace, is_success
from ...runs.metrics import Curve
from ..plots.chart import Chart, Line, Marks
from ..runs.row import Row
from ..runs.run_data import RunData
from ..workspace import Workspace
from .baselines import baseline_lines

RETURNS = {series.tag for series in RETURN_PANEL.series}
PARTIAL = "partial/"  # the metrics of the first episodes, while these are under way
_MIN_REACH = 1000  # env steps, so that an evaluation at step 0 has an axis to stand on


def run_chart(panel: Panel, row: Row, workspace: Workspace, pen: int = 0) -> Chart:
    data, options = workspace.run_data(row.run), workspace.options
    lines = [
        line
        for index, series in enumerate(panel.series, pen)
        if (line := _line(series, data, options.axis, index, row.status.task))
    ]
    marks, tags = [], {series.tag for series in panel.series}
    if tags & RETURNS and data.experiment:
        task, variant = data.experiment.config.task, data.experiment.variant
        lines += baseline_lines(workspace, task, variant)
        published = {} if variant or len(tags) == 1 else data.experiment.config.published
        marks = [
            _marks(name, scores, data, options.by_time)
            for name, scores in published.items()
            if scores
        ]
    if tags & {RETURN, SUCCESS} and (saved := _saved_scores(data, RETURN in tags)):
        marks.append(_marks("saved eval", saved, data, options.by_time))
    ends = [getattr(curve, options.axis)[-1] for curve in data.curves.values()]
    least = 0 if options.by_time else min(row.status.steps, _MIN_REACH)
    return Chart(
        panel.title,
        lines,
        marks,
        panel.limits,
        reach=float(np.nanmax([least, *ends])),
        budget=None if options.by_time else row.status.steps,
        when_empty=_why_empty(row, data),
    )


def _line(series: Series, data: RunData, axis: Axis, pen: int, task: str) -> Line | None:
    """Episodes that end on the same step are one point, their mean, as in the table and reports."""
    tags = (series.tag.replace("train/", PARTIAL, 1), series.tag)
    curves = [data.curves[tag] for tag in dict.fromkeys(tags) if tag in data.curves]
    if not curves:
        return None
    x, y = _points(curves[-1], axis)
    if len(curves) > 1:
        early_x, early_y = _points(curves[0], axis)
        before = early_x < x.min(initial=np.inf)
        x, y = np.append(early_x[before], x), np.append(early_y[before], y)
    label = series.label if series.tag in data.curves else f"{series.label} so far"
    percent = is_success(series.tag, task) or series.tag.endswith("_rate")
    return Line(label.strip(), x, 1 - y if series.complement else y, pen=pen, percent=percent)


def _points(curve: Curve, axis: Axis) -> tuple[np.ndarray, np.ndarray]:
    return Trace.of(0, curve.steps, curve.seconds, curve.values).along(axis)


def _saved_scores(data: RunData, of_returns: bool) -> dict[int, float]:
    """For each checkpoint, the latest evaluation of the run's own task and policy."""
    own = (
        x
        for x in data.evaluations
        if not x.options.keys() & {"task", "overrides", "opponent", "policy"}
    )
    scores = ((x.env_step, x.mean if of_returns else x.success_rate) for x in own)
    return {step: score for step, score in scores if score is not None}


def _marks(label: str, by_step: dict, data: RunData, by_time: bool) -> Marks:
    scores = {int(step): score for step, score in by_step.items()}
    places = np.array(list(scores), float)
    if by_time:  # a score lies at the time when this run reached its step
        clock = max(data.curves.values(), key=lambda curve: len(curve.steps), default=None)
        steps, seconds = (clock.steps, clock.seconds) if clock else ([0], [0])
        places = np.interp(places, np.array(steps), np.array(seconds), right=np.inf)
    return Marks(label, scores, places.tolist())


def _why_empty(row: Row, data: RunData) -> str:
    if data.share_read < 1:
        return "Reading…"
    if row.status.state == "queued":
        return "Waiting in the queue."
    return "Nothing logged yet." if row.live else "This run did not log it."
