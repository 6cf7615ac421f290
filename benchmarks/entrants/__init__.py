"""The race's entrants, and the protocol that times them all alike."""

import os
import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Protocol

TARGET, EPISODES = 800, 10


@dataclass(frozen=True)
class Heat:
    """One entrant's run on one task. With a `limit` of 0 it only starts up."""

    entrant: str
    task: str
    suite_name: tuple[str, str]
    action_repeat: int
    seed: int
    limit: float  # seconds of training
    preset: str  # this and `overrides` are ours alone
    overrides: dict


class Entrant(Protocol):
    """It is built ready to train, with everything compiled."""

    def train_until(self, env_step: int) -> int:
        """Train to at least this env step, and return the one reached."""

    def evaluate(self, needed: float) -> float:
        """Return the mean of `EPISODES` episodes, or anything under `needed` once it must be."""


def evaluation_steps() -> Iterator[int]:
    """Yield every 1,000th env step, and from 40,000 on, steps up to 5% apart."""
    step = 0
    while True:
        step += 1000 * max(1, step // 20_000)
        yield step


def cpu_seconds() -> float:
    """Return the CPU time of this process and of the compilers that it has run."""
    times = os.times()
    return time.process_time() + times.children_user + times.children_system


def time_to_target(entrant: Entrant, limit: float) -> dict[str, float]:
    """Train until an evaluation reaches the target, or `limit` seconds of training have passed."""
    seconds = wall_seconds = 0.0
    for step in evaluation_steps():
        started, wall_started = cpu_seconds(), time.perf_counter()
        env_step = entrant.train_until(step)
        seconds += cpu_seconds() - started
        wall_seconds += time.perf_counter() - wall_started
        score = entrant.evaluate(needed=0 if seconds >= limit else TARGET)
        if score >= TARGET or seconds >= limit:
            break
    figures = {"env_step": env_step, "seconds": seconds, "wall_seconds": wall_seconds}
    return figures | {"return": score, "censored": int(score < TARGET)}
