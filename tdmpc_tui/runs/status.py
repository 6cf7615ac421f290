"""The contents of `status.json`."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, JsonValue

State = Literal["queued", "running", "stopped", "finished", "failed", "crashed"]
Phase = Literal["", "starting", "compiling", "training", "evaluating", "saving"]


class Runtime(BaseModel):
    """What the `auto` values of a run's `runtime` settings came to, and on what hardware."""

    model_config = ConfigDict(defer_build=True, frozen=True)

    hardware: str
    device: str
    threads: int = Field(ge=1)
    precision: Literal["fp32", "bf16"]
    compile: bool


class Status(BaseModel):
    model_config = ConfigDict(defer_build=True)

    state: State = "queued"
    phase: Phase = ""
    error: str = ""
    stalled: bool = False  # it is running, but has not got through a step or update for long
    inexact: str = ""  # why a resume did not equal an unbroken run
    health: dict[str, str] = Field(default_factory=dict)  # what is wrong with its learning, by kind
    has_saved: bool | None = None  # whether it ever saved a checkpoint; format 1 does not say

    preset: str = ""
    task: str = ""
    seed: int = 0
    steps: int = 0

    env_step: int = 0
    seconds: float = 0.0  # wall-clock, summed over resumes, less the time spent evaluating
    startup_seconds: float = 0.0  # this and the next two are parts of `seconds`
    compile_seconds: float = 0.0
    saving_seconds: float = 0.0
    speed: float | None = None  # env steps a second, lately
    eta: float | None = None  # seconds
    train_return: float | None = None
    eval_return: float | None = None
    eval_success_rate: float | None = None
    eval_failed: int = 0  # episodes of the latest evaluation in which the simulation blew up
    latest: dict[str, float] = Field(default_factory=dict)  # the newest episodes' metrics

    host: str = ""
    pid: int | None = None  # for people to read: it is never signalled
    heartbeat: float = 0.0  # Unix time
    created: float = 0.0
    command: str = ""
    versions: dict[str, str] = Field(default_factory=dict)
    runtime: Runtime | None = None
    queue: dict[str, JsonValue] = Field(default_factory=dict)  # where a queued run waits

    @property
    def shown_state(self) -> str:
        return "stalled" if self.stalled and self.state == "running" else self.state

    @property
    def is_active(self) -> bool:
        return self.state in ("queued", "running")

    @property
    def may_be_requeued(self) -> bool:
        """A run that Slurm pre-empts is `stopped` for an instant, and then `queued` again."""
        return self.state == "stopped" and "slurm" in self.queue
