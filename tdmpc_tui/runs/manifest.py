"""What a checkpoint's manifest.json records: everything of a run's state that is not a tensor."""

from pathlib import Path
from typing import Any, Literal, TypedDict, get_args

from pydantic import BaseModel, ConfigDict, Field, JsonValue, with_config

from .folder import Run

Periodic = Literal["log", "eval", "video", "checkpoint"]


class _Record(BaseModel):
    model_config = ConfigDict(defer_build=True)


class Chunk(_Record):
    """Replay rows from `start` up to `end`."""

    start: int
    end: int
    crc: int

    @property
    def name(self) -> str:
        return f"rows-{self.start}-{self.end}.safetensors"

    def path(self, run: Run) -> Path:
        return run.replay / self.name


class Score(_Record):
    """The result of an evaluation."""

    mean_return: float
    return_std: float = 0.0
    success_rate: float | None = None
    failed_episodes: int = 0


class Overhead(_Record):
    """The seconds of a run that did not go on training."""

    startup: float = 0.0
    compile: float = 0.0
    saving: float = 0.0


@with_config(extra="allow")
class TrainerState(TypedDict, total=False):
    """All of a trainer that is not a tensor. Format 1 has only the first two."""

    updates: int
    envs: dict[str, JsonValue]  # counters, and each unfinished episode
    success: bool  # whether the task has ever reported it
    masked: bool  # whether the task gives an action mask
    spaces: dict[str, JsonValue]
    task_state: dict[str, Any]  # whatever the task and its wrappers save of themselves


class Experience(_Record):
    """What the health checks have seen of a run's rewards. Replay forgets it."""

    env_step: int = 0
    rows: int = 0  # of replay
    terminated: bool = False  # whether any episode has had a real ending
    ranges: dict[str, tuple[float, float]] = Field(default_factory=dict)  # by replay's column


class LoopState(_Record):
    """What the training loop needs to go on."""

    trainer: TrainerState = {}
    done_at: dict[Periodic, int] = dict.fromkeys(get_args(Periodic), 0)  # env steps
    seconds: float = 0.0
    overhead: Overhead = Field(default_factory=Overhead)
    score: Score | None = None  # the latest, on the run's own seed
    held_out_score: Score | None = None  # on other episodes, if that reached `target_return`
    inexact: str = ""
    experience: Experience = Field(default_factory=Experience)


class Manifest(_Record):
    env_step: int
    score: Score | None = None  # of exactly these weights
    crcs: dict[str, int] = {}
    replay: list[Chunk] = []
    logs: dict[str, int] = {}  # the length of each log file, which a resume cuts it back to
    loop: LoopState = Field(default_factory=LoopState)
