"""Callbacks: the user's own code, called as a run trains."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ..config.schema import Config
    from ..runs.folder import Run


@dataclass(frozen=True)
class Event:
    """What has just happened, and when. `finish()` ends the run, as reaching its budget would."""

    run: Run
    config: Config
    env_step: int
    seconds: float
    finish: Callable[[], None] = field(repr=False)
    metrics: Mapping[str, float] = field(default_factory=dict)  # by tag, as in metrics.jsonl
    checkpoint: Path | None = None  # the folder that has just been saved


class Callback:
    """Override any of these methods, and pass an instance to `train` or `resume`."""

    def on_start(self, event: Event) -> None:
        """Training is about to begin, or to go on from `event.env_step`."""

    def on_episode(self, event: Event) -> None:
        """A training episode has ended."""

    def on_log(self, event: Event) -> None:
        """A line has been written to metrics.jsonl: an episode, the losses or an evaluation."""

    def on_evaluation(self, event: Event) -> None:
        """The present weights have been evaluated."""

    def on_checkpoint(self, event: Event) -> None:
        """A checkpoint is safe on the disk."""

    def on_end(self, event: Event) -> None:
        """The run has finished, been stopped or failed."""
