"""Every setting of a run. Each agent's own are in its `config.py`."""

import re
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    PrivateAttr,
    SerializeAsAny,
    ValidationInfo,
    field_validator,
    model_validator,
)

from ..agents.registry import AGENTS, config_class
from ..agents.settings import AgentConfig, Count, Settings, Steps
from ..errors import did_you_mean
from .env import EnvConfig
from .history import History
from .tasks import GOAL_TASKS, SUITE_TASKS, is_game, normalize_opponent, normalize_task

MAX_SEED = 2**32 - 1


def _device(name: str) -> str:
    name = name.strip().lower()
    if not re.fullmatch(r"auto|cpu|cuda(:\d{1,2})?", name):
        raise ValueError("expected auto, cpu, cuda or cuda:N")
    return name


def _switch(value: Any) -> Any:
    return ("on" if value else "off") if isinstance(value, bool) else value


class EvalConfig(Settings):
    every: Steps = 20_000
    """Env steps between evaluations, each of which saves a checkpoint. With 0, only the end of
    the run is evaluated."""
    episodes: Count = 10
    """Episodes in an evaluation."""
    policy: str = "default"
    """Who acts in evaluation. `default` is whoever acts in training; TD-MPC also has `dual`,
    `mpc` and `ddpg`, and LEXA `explorer`, `achiever` and `random`."""
    opponent: Annotated[str, AfterValidator(normalize_opponent)] = ""
    """In a board game: `random`, `perfect`, `mcts:N` or a run. By default `random`."""


class CheckpointConfig(Settings):
    every: Steps = 10_000
    """Env steps between checkpoints. With 0 they are saved only on evaluating and stopping."""
    keep: Count = 2
    """How many of the newest checkpoints to keep, beside the best one."""


class VideoConfig(Settings):
    every: Steps = 0
    """Env steps between videos of one episode, written to `videos/`. 0 is never."""


class LogConfig(Settings):
    every: Annotated[Steps, Field(ge=1)] = 1000
    """Env steps between lines of losses and speed."""


class RuntimeConfig(Settings):
    device: Annotated[str, AfterValidator(_device)] = "auto"
    """`auto`, `cpu`, `cuda` or `cuda:N`. `auto` takes a GPU if there is one."""
    threads: Annotated[int, Field(ge=0, le=1024)] = 0
    """CPU threads. 0 takes as many as help."""
    precision: Literal["auto", "fp32", "bf16"] = "auto"
    """Of the networks' arithmetic. `auto` is bf16 where the hardware has it and the agent gains.
    Saved weights and optimiser state are always fp32."""
    compile: Annotated[Literal["auto", "on", "off"], BeforeValidator(_switch)] = "auto"
    """Whether to compile each update and decision whole. `auto` does when the budget repays the
    wait. If compiling fails, the run goes on without."""
    cuda_graphs: bool = True
    """Whether to replay acting and updating as CUDA graphs, on a GPU."""


@dataclass(frozen=True)
class Source:
    """The table that a config was read from, with its shares unresolved. Equality ignores it."""

    table: dict[str, Any] = field(default_factory=dict, compare=False)
    # The preset and the overrides that the table was made from, if it is not from a run's file.
    request: tuple[str, dict[str, Any]] | None = field(default=None, compare=False)


class Config(Settings):
    format_version: Literal[2] = 2
    """The version of the run folder's format."""
    preset: str = ""
    """The preset that the run was made from, as a label."""
    description: str = ""
    """One line for `tdmpc presets`."""
    group: str = ""
    """A label for reports, such as the name of a sweep's arm."""
    task: Annotated[str, AfterValidator(normalize_task)]
    """A Control Suite task such as `fish-swim`, or `gym:ID`, `gym:module:ID`,
    `dm:module:function`, `python:module:function`, `spiel:GAME` or `goals:BODY`."""
    seed: Annotated[int, Field(ge=0, le=MAX_SEED)] = 1
    """Decides every random draw."""
    steps: Annotated[Steps, Field(ge=1)] = 100_000
    """The budget in env steps, rounded up to a whole decision in every environment."""
    episodes: Annotated[int, Field(ge=1)] | None = None
    """End the run early after this many training episodes."""
    target_return: float | None = None
    """End the run early once an evaluation's mean return reaches this."""
    env: EnvConfig
    agent: SerializeAsAny[AgentConfig]
    eval: EvalConfig = Field(default_factory=EvalConfig)
    checkpoint: CheckpointConfig = Field(default_factory=CheckpointConfig)
    video: VideoConfig = Field(default_factory=VideoConfig)
    log: LogConfig = Field(default_factory=LogConfig)
    runtime: RuntimeConfig = Field(default_factory=RuntimeConfig)
    published: dict[str, dict[str, float]] = Field(default_factory=dict)
    """Published returns on this task, for the TUI's marks: method -> env steps -> return."""
    history: History = Field(default_factory=History)
    """Where the run's first weights came from, and what its resumes changed."""
    _source: Source = PrivateAttr(default_factory=Source)

    @field_validator("agent", mode="before")
    @classmethod
    def _named_agent(cls, table: Any, info: ValidationInfo) -> Any:
        if not isinstance(table, dict):
            return table
        name = str(table.get("name", "tdmpc"))
        if name not in AGENTS:
            raise ValueError(f"unknown agent '{name}'." + did_you_mean(name, AGENTS))
        return config_class(name).model_validate(table, context=info.context)

    @field_validator("published")
    @classmethod
    def _scores_by_step(cls, methods: dict[str, dict[str, float]]) -> dict[str, dict[str, float]]:
        if not all(step.isdecimal() for scores in methods.values() for step in scores):
            raise ValueError('each score is keyed by its env step, as in "100000" = 859')
        return methods

    @model_validator(mode="after")
    def _consistent(self) -> "Config":
        policies = ["default", *self.agent.POLICIES]
        if self.eval.policy not in policies:
            raise ValueError(
                f"eval.policy = '{self.eval.policy}': expected one of {', '.join(policies)}."
                + did_you_mean(self.eval.policy, policies)
            )
        if is_game(self.task):
            if not self.agent.PLAYS_GAMES:
                raise ValueError(
                    f"{self.agent.name} cannot play a board game. "
                    "Use --preset muzero/connect-four with this task"
                )
            env = self.env
            if env.action_repeat != 1 or env.observation != "state" or env.reward != "task":
                raise ValueError(
                    "a board game takes no env.action_repeat, env.observation or env.reward"
                )
        elif self.eval.opponent:
            raise ValueError(f"eval.opponent is for board games, and {self.task} is not one")
        if self.task in GOAL_TASKS and not self.agent.REACHES_GOALS:
            raise ValueError(f"{self.task} has no reward to learn from. Use a preset under lexa/")
        if self.task in SUITE_TASKS | GOAL_TASKS and "random" in self.env.kwargs:
            raise ValueError("env.kwargs.random contradicts seed, which seeds the task")
        return self
