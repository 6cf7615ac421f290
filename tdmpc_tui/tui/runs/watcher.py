"""Keeping up with every run under a folder, reading only what has changed."""

import os
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from math import ceil, isfinite
from pathlib import Path

from ...config.tasks import GOAL_TASKS
from ...formatting import printable
from ...runs.folder import STATUS, Run, is_run
from ...runs.metrics import Curve, read_metrics, sample_metric
from ...runs.status import Status
from ..text import counted

TREND_POINTS = 12
_SECONDS_BETWEEN_SEARCHES = 3.0
_IDLE_RUNS_PER_SCAN = 200  # of those that are not running, which take turns
_LOG_BYTES = 64_000

Stamp = tuple[int, int, int] | None


def stamp(path: Path | str) -> Stamp:
    """Something that changes whenever the file does."""
    try:
        stat = os.stat(path)  # noqa: PTH116
    except OSError:
        return None
    return stat.st_ino, stat.st_mtime_ns, stat.st_size


@dataclass(frozen=True, eq=False)
class Row:
    """A run as the table shows it. While the run is unchanged, so is the row's identity."""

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


class Watcher:
    def __init__(self, root: Path) -> None:
        self._root = root
        # By path, since text is far quicker to look up than a Path.
        self._runs: dict[str, Run] = {}
        self._latest: dict[str, Row | None] = {}
        self._rows: dict[Run, Row] = {}
        self._next_search, self._turn = 0.0, 0

    def scan(self, search: bool = False) -> dict[Run, Row]:
        """Return every run's row, in the same dict as last time if none has changed.

        New runs are looked for every few seconds, and idle ones checked in turns. With `search`,
        all of it is done now.
        """
        if search or time.monotonic() >= self._next_search:
            self._next_search, root = time.monotonic() + _SECONDS_BETWEEN_SEARCHES, str(self._root)
            self._runs = {root: Run(self._root)} if is_run(self._root) else dict(self._under(root))
        turns = 1 if search else max(1, ceil(len(self._runs) / _IDLE_RUNS_PER_SCAN))
        self._turn += 1
        before, self._latest = self._latest, {}
        for index, (path, run) in enumerate(self._runs.items(), self._turn):
            row = before.get(path)
            if row is None or index % turns == 0 or row.status.state == "running":
                row = self._current(path, run, row)
            self._latest[path] = row
        if self._latest != before:
            self._rows = {row.run: row for row in self._latest.values() if row}
        return self._rows

    def _under(self, folder: str) -> Iterator[tuple[str, Run]]:
        """As `runs_under`, but without looking into the runs that are known."""
        try:
            paths = sorted(entry.path for entry in os.scandir(folder) if entry.name[0] != ".")
        except OSError:
            return
        for name in paths:
            if self._latest.get(name):
                yield name, self._runs[name]
            elif is_run(path := Path(name)):
                yield name, Run(path)
            elif not os.path.islink(path):  # noqa: PTH114
                yield from self._under(name)

    def _current(self, path: str, run: Run, row: Row | None) -> Row | None:
        status_stamp = stamp(f"{path}/{STATUS}")
        if status_stamp is None and not is_run(run.path):
            return None
        # A running one can die, and a silent one on another host can speak again.
        if row and row.status_stamp == status_stamp and row.status.state != "running":
            return row
        status = run.status()
        name = (
            run.name if run.path == self._root else path.removeprefix(str(self._root)).lstrip("/")
        )
        metrics_stamp = stamp(run.metrics_path) if status.state == "running" else None
        return Row(run, name, status, status_stamp, metrics_stamp)


@lru_cache(maxsize=4096)
def _trend(run: Run, has_goals: bool, version: object) -> list[float]:
    if not has_goals:
        return sample_metric(run.metrics_path, "train/return", TREND_POINTS)
    # Evaluations are too far apart for samples of the file to find them.
    values = read_metrics(run.metrics_path, "eval/return").get("eval/return", Curve()).values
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


def cautions(row: Row) -> list[str]:
    """What is amiss with a run that has not broken."""
    status, found = row.status, []
    if status.shown_state == "stalled":
        found.append("Stalled: it has made no progress for long. Stopped twice, it ends unsaved.")
    found += [f"! {finding}" for finding in status.health.values()]
    if status.eval_failed:
        episodes = counted(status.eval_failed, "episode")
        found.append(f"! {episodes} of the latest evaluation failed. Each counts what it earned.")
    if status.inexact:
        found.append(f"≈ Not resumed exactly: {status.inexact}")
    return found


def named(rows: Sequence[Row]) -> str:
    return rows[0].name if len(rows) == 1 else counted(len(rows), "run")
