"""Charts of one run."""

import numpy as np

from ...agents.settings import RETURN_PANEL, Panel, Series
from ...runs.metrics import Curve
from ..plots.chart import Chart, Line, Marks
from ..runs.record import Record
from ..runs.watcher import Row
from ..workspace import Workspace
from .baselines import baseline_lines

RETURNS = {series.tag for series in RETURN_PANEL.series}


def run_chart(panel: Panel, row: Row, workspace: Workspace) -> Chart:
    record, by_time = workspace.record(row.run), workspace.options.by_time
    curves = record.curves
    lines = [
        line_of(series, curves[series.tag], by_time)
        for series in panel.series
        if series.tag in curves
    ]
    marks = []
    if record.config and any(series.tag in RETURNS for series in panel.series):
        marks = _published(record, by_time)
        lines += baseline_lines(workspace, {record.config.task})
    ends = [(curve.seconds if by_time else curve.steps)[-1] for curve in curves.values()]
    return Chart(
        panel.title,
        lines,
        marks,
        panel.limits,
        reach=float(np.nanmax([0, *ends])),
        budget=None if by_time else row.status.steps,
        when_empty=_why_empty(row, record),
    )


def line_of(series: Series, curve: Curve, by_time: bool) -> Line:
    values = np.array(curve.values)
    x = np.array(curve.seconds if by_time else curve.steps)
    return Line(series.label, x, 1 - values if series.complement else values)


def _published(record: Record, by_time: bool) -> list[Marks]:
    assert record.config
    clock = max(record.curves.values(), key=lambda curve: len(curve.steps), default=None)
    marks = []
    for method, by_step in record.config.published.items():
        scores = {int(step): score for step, score in by_step.items()}
        places = np.array(list(scores), float)
        if by_time:  # a score lies at the time when this run reached its step
            steps, seconds = (clock.steps, clock.seconds) if clock else ([0], [0])
            places = np.interp(places, np.array(steps), np.array(seconds), right=np.inf)
        marks.append(Marks(method, scores, places.tolist()))
    return marks


def _why_empty(row: Row, record: Record) -> str:
    if record.share_read < 1:
        return "Reading…"
    if row.status.state == "queued":
        return "Waiting in the queue."
    return "Nothing logged yet." if row.live else "This run did not log it."
