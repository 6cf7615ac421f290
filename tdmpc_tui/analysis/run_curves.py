"""From run folders to groups of curves. `tdmpc report` and the TUI's Compare both use this."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

import numpy as np

from ..runs.folder import Run
from ..runs.metrics import Curve, MetricsReader
from ..runs.status import Status
from .curves import RETURN, Group, Trace, one_per_seed, success_tag
from .grouping import Experiment, ExperimentCache, group_runs

_FAILED = "eval/failed_episodes"


@dataclass(frozen=True)
class RunCurve:
    run: Run
    experiment: Experiment
    trace: Trace
    notes: tuple[str, ...]  # caveats, each to follow the run's name in a sentence


class CurveReader:
    """Reads one metric of one run. While that is running, each call reads only what is new."""

    def __init__(self, run: Run, metric: str) -> None:
        self._run, self._metric = run, metric
        self._finished = True

    def read(self, experiments: ExperimentCache, status: Status) -> RunCurve:
        """It raises InputError if the config is damaged. The trace may be empty."""
        experiment, seed = experiments.of(self._run)
        if self._finished:
            self._metrics = MetricsReader(self._run.metrics_path, mentioning=self._metric)
        while self._metrics.poll() and self._metrics.share_read < 1:
            pass
        # While it is running, a last line without its newline is one that is being written.
        self._finished = status.state != "running"
        if self._finished:
            self._metrics.finish()
        curves = self._metrics.curves
        curve = curves.get(self._metric, Curve())
        trace = Trace.of(seed, curve.steps, curve.seconds, curve.values)
        logged_rates = curves.get(success_tag(self._metric))
        if (
            logged_rates
            and (
                rates := Trace.of(
                    seed, logged_rates.steps, logged_rates.seconds, logged_rates.values
                )
            ).steps.size
        ):
            trace = replace(trace, success=rates.at(trace.steps))
        return RunCurve(self._run, experiment, trace, tuple(self._notes(curve, status)))

    def _notes(self, curve: Curve, status: Status) -> Iterable[str]:
        if damaged := self._metrics.damaged:
            lines = ", ".join(map(str, damaged[:5])) + (", ..." if len(damaged) > 5 else "")
            yield f"has damage in {self._run.metrics_path.name}, line {lines}, which is left out"
        if curve.values and not np.isfinite(curve.values[-1]):
            yield f"logged {curve.values[-1]} at step {curve.steps[-1]:,.0f}, which is left out"
        scored = self._metric == RETURN and status.state == "finished"
        if scored and curve.steps and curve.steps[-1] < status.env_step:  # it always ends with one
            yield f"finished at {status.env_step:,} env steps, but its last evaluation is missing"
        if failed := sum(self._metrics.curves.get(_FAILED, Curve()).values):
            yield f"had {failed:,.0f} evaluation episodes fail, which count with what they earned"
        if status.inexact:
            yield f"was not resumed exactly: {status.inexact.rstrip('.')}"
        if status.shown_state in ("stalled", "failed", "crashed"):
            yield f"has {status.shown_state} at {status.env_step:,} env steps"


def group_curves(curves: Iterable[RunCurve]) -> list[tuple[Group, Experiment]]:
    """Group the seeds of each config. One that has only just begun holds back no other."""
    by_run = {curve.run: curve for curve in curves if curve.trace.steps.size}
    traces = _align_last_steps(by_run)
    groups = []
    for found in group_runs({run: curve.experiment for run, curve in by_run.items()}):
        begun = [run for run in found.runs if traces[run].steps[-1] > 0] or found.runs
        distinct = one_per_seed([traces[run] for run in begun])
        notes = [f"run {run.name} {note}" for run in found.runs for note in by_run[run].notes]
        if len(distinct) < len(begun):
            notes.append("has a seed more than once, and only its longest run counts")
        experiment = found.experiment
        group = Group(
            found.name,
            experiment.config.task,
            distinct,
            config=experiment.digest,
            variant=experiment.variant,
            notes=tuple(notes),
        )
        groups.append((group, experiment))
    return groups


def _align_last_steps(curves: Mapping[Run, RunCurve]) -> dict[Run, Trace]:
    """Give the finished runs of one task and budget the same last step.

    Where episodes vary in length, each passes the budget by a few steps more or fewer.
    """
    traces, finished = {run: curve.trace for run, curve in curves.items()}, defaultdict(list)
    for run, curve in curves.items():
        config = curve.experiment.config
        if curve.trace.steps[-1] >= config.steps:
            finished[config.task, config.steps].append(run)
    for runs in finished.values():
        end = min(traces[run].steps[-1] for run in runs)
        for run in runs:
            if (x := traces[run]).steps[-1] > end:
                kept = np.append(x.steps[:-1] < end, True)
                rows = (x.steps.clip(max=end), x.seconds, x.values, x.success)
                traces[run] = Trace(x.seed, *(row[kept] for row in rows))
    return traces
