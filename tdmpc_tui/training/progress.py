"""A run's clock, speed and scores, and the status and log lines that report them."""

import contextlib
import logging
import time
from collections import deque
from collections.abc import Iterator, Mapping
from statistics import fmean
from typing import Literal

from .. import formatting
from ..formatting import duration, headline, outcome
from ..runs.manifest import LoopState, Overhead, Score
from ..runs.status import Status

log = logging.getLogger(__name__)

_SPEED_WINDOW = 10  # readings
_SECONDS_BETWEEN_LINES = 10.0


class Clock:
    """Wall-clock seconds, summed over resumes, and the parts of them that were not training."""

    def __init__(self, started: float) -> None:
        self._origin = started
        self.overhead = Overhead()

    def begin(self, seconds: float, overhead: Overhead) -> None:
        """Count the time so far as start-up, and add what a checkpoint had recorded."""
        self.overhead = overhead
        overhead.startup += self.seconds()
        self._origin -= seconds

    def seconds(self) -> float:
        return round(time.monotonic() - self._origin, 6)

    @contextlib.contextmanager
    def counting(self, part: Literal["startup", "compile", "saving"]) -> Iterator[None]:
        since = time.monotonic()
        yield
        setattr(self.overhead, part, getattr(self.overhead, part) + time.monotonic() - since)

    @contextlib.contextmanager
    def paused(self) -> Iterator[None]:
        since = time.monotonic()
        try:
            yield
        finally:
            self._origin += time.monotonic() - since


class Progress:
    """Keeps `status` current, for the heartbeat to write and a progress bar to read."""

    def __init__(self, status: Status, clock: Clock) -> None:
        self._status, self._clock = status, clock
        self._readings: deque[tuple[float, int, int]] = deque(maxlen=_SPEED_WINDOW)
        self._last_line = time.monotonic()

    def restore(self, env_step: int, state: LoopState) -> None:
        self._status.env_step, self._status.inexact = env_step, state.inexact
        self._show(state.held_out_score or state.score)
        self._show_times()

    def begin(self, updates: int) -> None:
        """Measure the speed from now, so that start-up and compiling are no part of it."""
        self._readings.append((self._clock.seconds(), self._status.env_step, updates))
        self._show_times()

    def episodes_ended(self, episodes: list[dict[str, float]]) -> None:
        tags = {tag for episode in episodes for tag in episode}
        means = {tag: fmean(episode[tag] for episode in episodes if tag in episode) for tag in tags}
        self._status.latest, self._status.train_return = means, means["train/return"]

    def evaluated(self, score: Score) -> None:
        self._show(score)
        summary = eval_summary(self._status)
        if score.success_rate is None and not score.failed_episodes:
            summary = f"eval return {formatting.score(score.mean_return, score.return_std)}"
        log.info("step %s  %s", f"{self._status.env_step:,}", summary)

    def saved(self) -> None:
        self._status.has_saved = True
        self._show_times()

    def startup_metrics(self) -> dict[str, float]:
        overhead = self._clock.overhead
        return {"speed/startup_seconds": round(overhead.startup + overhead.compile, 3)}

    def measure(self, updates: int) -> dict[str, float]:
        """Return the speed over the latest readings.

        The random steps before the first update are left out: they say nothing of what is to come.
        """
        status, now = self._status, self._clock.seconds()
        while updates and len(self._readings) > 1 and not self._readings[0][2]:
            self._readings.popleft()
        then, env_step, updates_then = self._readings[0]
        self._readings.append((now, status.env_step, updates))
        status.speed = speed = (status.env_step - env_step) / (now - then)
        status.eta = max(0, status.steps - status.env_step) / speed if speed and updates else None
        if time.monotonic() - self._last_line >= _SECONDS_BETWEEN_LINES:
            self._last_line = time.monotonic()
            log.info("%s", _line(status), extra={"progress": True})
        return {
            "speed/env_steps_per_second": speed,
            "speed/updates_per_second": (updates - updates_then) / (now - then),
        }

    def _show(self, score: Score | None) -> None:
        status = self._status
        status.eval_return = score.mean_return if score else None
        status.eval_success_rate = score.success_rate if score else None
        status.eval_failed = score.failed_episodes if score else 0

    def _show_times(self) -> None:
        status, overhead = self._status, self._clock.overhead
        status.seconds, status.startup_seconds = self._clock.seconds(), overhead.startup
        status.compile_seconds, status.saving_seconds = overhead.compile, overhead.saving


def score_of(metrics: Mapping[str, float]) -> Score:
    return Score(
        mean_return=metrics["eval/return"],
        return_std=metrics["eval/return_std"],
        success_rate=metrics.get("eval/success_rate"),
        failed_episodes=round(metrics.get("eval/failed_episodes", 0)),
    )


def stopping_metrics(score: Score) -> dict[str, float]:
    return {"eval/stopping_return": score.mean_return}


def eval_summary(status: Status) -> str:
    """Return the latest evaluation in a few words, or nothing if there has been none."""
    failed = f" ({status.eval_failed} failed)" if status.eval_failed else ""
    return outcome(status.task, status.eval_return, status.eval_success_rate) + failed


def _line(status: Status) -> str:
    pace = f"{status.speed:,.0f} steps/s  ETA {duration(status.eta)}"
    parts = [
        f"step {status.env_step:,}/{status.steps:,}",
        headline(status.task, status.latest),
        pace,
    ]
    return "  ".join(filter(None, parts))
