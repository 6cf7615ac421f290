"""A run's clock and speed, and the lines in which it reports them."""

import contextlib
import logging
import time
from collections import deque
from collections.abc import Iterator
from statistics import fmean

from ..formatting import duration, headline
from ..runs.status import Status

log = logging.getLogger(__name__)

_SPEED_WINDOW = 10  # readings
_SECONDS_BETWEEN_LINES = 10.0


class Clock:
    """Wall-clock seconds of training, summed over resumes."""

    def __init__(self, started: float) -> None:
        self._origin = started

    def add(self, seconds: float) -> None:
        self._origin -= seconds

    def seconds(self) -> float:
        return round(time.monotonic() - self._origin, 6)

    @contextlib.contextmanager
    def paused(self) -> Iterator[None]:
        since = time.monotonic()
        try:
            yield
        finally:
            self._origin += time.monotonic() - since


class Progress:
    """Keeps `status` current, for the heartbeat to write and a progress bar to read."""

    def __init__(self, status: Status, clock: Clock, updates: int) -> None:
        self._status, self._clock = status, clock
        self._readings = deque([(clock.seconds(), status.env_step, updates)], _SPEED_WINDOW)
        self._spoke = time.monotonic()

    def episodes_ended(self, episodes: list[dict[str, float]]) -> None:
        tags = {tag for episode in episodes for tag in episode}
        means = {tag: fmean(episode[tag] for episode in episodes if tag in episode) for tag in tags}
        self._status.latest, self._status.train_return = means, means["train/return"]

    def measure(self, updates: int) -> dict[str, float]:
        """The speed over the latest readings, so that start-up and compiling are no part of it.

        Nor are the random steps before the first update, which say nothing of what is to come.
        """
        status, now = self._status, self._clock.seconds()
        while updates and len(self._readings) > 1 and not self._readings[0][2]:
            self._readings.popleft()
        then, env_step, updates_then = self._readings[0]
        self._readings.append((now, status.env_step, updates))
        status.speed = speed = (status.env_step - env_step) / (now - then)
        status.eta = max(0, status.steps - status.env_step) / speed if speed and updates else None
        if time.monotonic() - self._spoke >= _SECONDS_BETWEEN_LINES:
            self._spoke = time.monotonic()
            log.info("%s", _line(status), extra={"progress": True})
        return {
            "speed/env_steps_per_second": speed,
            "speed/updates_per_second": (updates - updates_then) / (now - then),
        }


def _line(status: Status) -> str:
    pace = f"{status.speed:,.0f} steps/s  ETA {duration(status.eta)}"
    parts = [f"step {status.env_step:,}/{status.steps:,}", headline(status.latest), pace]
    return "  ".join(filter(None, parts))
