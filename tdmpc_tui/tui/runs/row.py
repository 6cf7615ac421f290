"""A run as the table shows it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from math import ceil, isfinite

from ...config.tasks import GOAL_TASKS
from ...runs.folder import Run
from ...runs.metrics import Curve, read_metrics, sample_metric
from ...runs.status import Status
from ..text import counted
from .stamps import Stamp

TREND_POINTS = 12


@dataclass(frozen=True, eq=False)
class Row:
    """While a run is unchanged it keeps the same row, so rows are compared by identity."""

    run: Run
    name: str  # its path under the watched folder
    status: Status
    status_stamp: Stamp
    metrics_stamp: Stamp  # only while it is running

    @property
    def live(self) -> bool:
        return self.status.state in ("queued", "running")

    @property
    def broken(self) -> bool:
        return self.status.state in ("failed", "crashed")

    @property
    def version(self) -> object:
        """It changes with the run's metrics and state, but not with its heartbeat."""
        return self.metrics_stamp or self.status_stamp, self.status.shown_state

    @property
    def task(self) -> str:
        return self.status.task.rpartition(":")[2]

    @property
    def train_return(self) -> float | None:
        return None if self.status.task in GOAL_TASKS else self.status.train_return

    @property
    def eval_return(self) -> float | None:
        return None if self.status.task in GOAL_TASKS else self.status.eval_return

    @property
    def success(self) -> float | None:
        """In the latest evaluation. A goal task has no reward, and logs it as its return."""
        status = self.status
        return status.eval_return if status.task in GOAL_TASKS else status.eval_success_rate

    @property
    def speed(self) -> float | None:
        return self.status.speed if self.status.shown_state == "running" else None

    @property
    def eta(self) -> float | None:
        return self.status.eta if self.status.shown_state == "running" else None

    @property
    def progress(self) -> float:
        return min(1.0, self.status.env_step / self.status.steps) if self.status.steps > 0 else 0.0

    @property
    def trend(self) -> list[float]:
        """Read only for the rows that are drawn."""
        return _trend(self.run, self.status.task in GOAL_TASKS, self.version)


def name_or_count(rows: Sequence[Row]) -> str:
    return rows[0].name if len(rows) == 1 else counted(len(rows), "run")


@lru_cache(maxsize=4096)
def _trend(run: Run, has_goals: bool, version: object) -> list[float]:
    if not has_goals:
        return sample_metric(run.metrics_path, "train/return", TREND_POINTS)
    # Evaluations are too far apart for samples of the file to find them.
    values = read_metrics(run.metrics_path, "eval/return").get("eval/return", Curve()).values
    newest_first = values[:: -ceil(len(values) / TREND_POINTS) or 1]
    return [value for value in reversed(newest_first) if isfinite(value)]
