"""Keeping up with every run under a folder, reading only what has changed."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import ceil, isfinite
from pathlib import Path

from ...agents.settings import RETURN_PANEL
from ...config.tasks import GOAL_TASKS
from ...formatting import printable
from ...runs.folder import STATUS, Run, runs_under
from ...runs.metrics import Curve, read_metrics, sample_metric
from ...runs.status import Status

TREND_POINTS = 12
_SECONDS_BETWEEN_SEARCHES = 3.0
_LOG_BYTES = 64_000

Stamp = tuple[int, int, int] | None


def stamp(path: Path) -> Stamp:
    """Something that changes whenever the file does."""
    try:
        stat = path.stat()
    except OSError:
        return None
    return stat.st_ino, stat.st_mtime_ns, stat.st_size


@dataclass(frozen=True, eq=False)
class Row:
    """A run as the table shows it. While the run is unchanged, so is the row's identity."""

    run: Run
    name: str  # its path under the watched folder
    status: Status
    trend: list[float]
    status_path: Path
    status_stamp: Stamp
    metrics_stamp: Stamp

    @property
    def live(self) -> bool:
        return self.status.state in ("queued", "running")

    @property
    def broken(self) -> bool:
        return self.status.state in ("failed", "crashed")

    @property
    def score(self) -> float | None:
        """The latest training return or, since a goal task has no reward, its success rate."""
        status = self.status
        return status.eval_return if status.task in GOAL_TASKS else status.train_return

    @property
    def progress(self) -> float:
        return min(1.0, self.status.env_step / self.status.steps) if self.status.steps > 0 else 0.0


class Watcher:
    def __init__(self, root: Path) -> None:
        self._root = root
        self._runs: list[Run] = []
        self._rows: dict[Run, Row] = {}
        self._next_search = 0.0

    def scan(self, search: bool = False) -> dict[Run, Row]:
        """Every run's row. New runs are looked for every few seconds, or now with `search`."""
        if search or time.monotonic() >= self._next_search:
            self._next_search = time.monotonic() + _SECONDS_BETWEEN_SEARCHES
            self._runs = runs_under(self._root)
        rows = (self._current(run) for run in self._runs)
        self._rows = {row.run: row for row in rows if row}
        return self._rows

    def _current(self, run: Run) -> Row | None:
        row = self._rows.get(run)
        status_path = row.status_path if row else run.path / STATUS
        status_stamp = stamp(status_path)
        if status_stamp is None and stamp(run.path) is None:
            return None
        unchanged = row is not None and row.status_stamp == status_stamp
        # A running one can die, and a silent one on another host can speak again.
        if row and unchanged and row.status.state != "running":
            return row
        status, metrics_stamp = run.status(), stamp(run.metrics_path)
        if row and row.metrics_stamp == metrics_stamp:
            return replace(row, status=status, status_stamp=status_stamp)
        name = run.name if run.path == self._root else str(run.path.relative_to(self._root))
        trend = _trend(run, status)
        return Row(run, name, status, trend, status_path, status_stamp, metrics_stamp)


def _trend(run: Run, status: Status) -> list[float]:
    trained, evaluated = (series.tag for series in RETURN_PANEL.series)
    if status.task not in GOAL_TASKS:
        return sample_metric(run.metrics_path, trained, TREND_POINTS)
    # Evaluations are too far apart for samples of the file to find them.
    values = read_metrics(run.metrics_path, evaluated).get(evaluated, Curve()).values
    newest_first = values[:: -ceil(len(values) / TREND_POINTS) or 1]
    return [value for value in reversed(newest_first) if isfinite(value)]


def log_tail(run: Run, count: int) -> list[str]:
    """The last lines of a run's log, fit to be shown."""
    try:
        with run.log_path.open("rb") as file:
            file.seek(max(0, file.seek(0, 2) - _LOG_BYTES))
            text = file.read(_LOG_BYTES).decode(errors="replace")
    except OSError:
        return []
    return [printable(line.expandtabs()) for line in text.rstrip().splitlines()[-count:]]


def why_broken(row: Row) -> str:
    return row.status.error or "It died without a word, as when killed or out of memory."


def named(rows: Sequence[Row]) -> str:
    return rows[0].name if len(rows) == 1 else f"{len(rows)} runs"
