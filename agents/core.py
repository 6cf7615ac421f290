"""What the training loop and an agent know of each other.

Shape letters, used throughout `agents`:

    N  environments      B  slices in a batch    H  steps in a slice or a plan
    A  action size       Z  latent size          S  candidate plans
    E  ensemble members
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal, Protocol

if TYPE_CHECKING:
    from numpy import ndarray
    from torch import Tensor

State = dict[str, "Tensor"]
Mode = Literal["train", "eval"]

OBSERVATION = "observation"  # the key of an observation that has only one


class UnsupportedTaskError(ValueError):
    """The agent cannot handle the task's observations or actions."""


@dataclass(frozen=True)
class ObsSpec:
    """One key of an observation.

    A vector is [features]. An image or a board is [channels x frames, height, width], with its
    `frames` stacked oldest first.
    """

    shape: tuple[int, ...]
    kind: Literal["vector", "image", "board"] = "vector"
    frames: int = 1

    @property
    def dtype(self) -> str:
        return "uint8" if self.kind == "image" else "float32"


@dataclass(frozen=True)
class Spec:
    """A task's spaces as an agent sees them.

    Continuous actions lie in [-1, 1], and a discrete one is an index.
    """

    obs: dict[str, ObsSpec]
    action_size: int
    discrete: bool = False
    action_repeat: int = 1
    can_terminate: bool = False
    two_players: bool = False  # who alternate. A reward is for whoever has just moved

    @property
    def pixels(self) -> bool:
        """Whether any key is an image."""
        return any(obs.kind == "image" for obs in self.obs.values())

    @property
    def obs_shape(self) -> tuple[int, ...]:
        return self.obs[OBSERVATION].shape

    @property
    def frames(self) -> int:
        only = self.obs[OBSERVATION]
        return only.frames * (only.kind != "vector")


@dataclass(frozen=True)
class Step:
    """What N environments show after one decision each.

    The step after `last` is the `first` of a new episode, and the action between the two is
    ignored. A dropped episode is followed by `first` with no `last`.
    """

    obs: dict[str, ndarray]  # each [N, ...]
    reward: ndarray  # [N] the task's own, summed over the action repeat; 0 on `first`
    first: ndarray  # [N]
    last: ndarray  # [N] for any reason, a time limit included
    terminal: ndarray  # [N] a real ending, after which no value remains
    legal: ndarray | None = None  # [N, A] in a task that does not allow every action
    goal: dict[str, ndarray] | None = None  # an observation to bring about, in a task that sets one


@dataclass(frozen=True)
class Decision:
    """Actions for N environments, and whatever else the agent wants back in `observe`."""

    action: ndarray  # [N, A], or [N] if discrete
    extras: Mapping[str, ndarray] = field(default_factory=dict)

    SOURCE = "source"  # an optional extra: [N] indices into the agent config's SOURCES


class Stateful(Protocol):
    """Something that a resumed run must get back exactly."""

    def state(self) -> State: ...

    def load_state(self, state: State) -> None: ...


class Policy(Stateful, Protocol):
    """Acts in N environments. It owns its randomness and any memory of the episode."""

    def __call__(self, step: Step) -> Decision: ...

    def warm_up(self) -> None:
        """Compile ahead of time, changing nothing."""


class Replay(Protocol):
    """Experience as numbered rows that never change, so that each is saved once."""

    @property
    def start(self) -> int:
        """The oldest row still held."""

    @property
    def end(self) -> int:
        """The number of rows ever written."""

    def bytes_needed(self, env_steps: int) -> int:
        """The memory in use after `env_steps` of training."""

    def export_rows(self, start: int, end: int) -> State: ...

    def import_rows(self, start: int, rows: State) -> None: ...

    def release(self) -> None:
        """Give the memory back now. The garbage collector might wait until the next run."""


class Agent(Stateful, Protocol):
    """A learner. It is saved in three parts: `weights`, `replay` and the rest (`state`)."""

    env_step: int  # set by whoever drives the agent; schedules read it

    @property
    def replay(self) -> Replay: ...

    def policy(self, mode: Mode, num_envs: int, seed: int) -> Policy: ...

    def warm_up(self) -> None:
        """Compile the update ahead of time, changing nothing."""

    def observe(self, step: Step, decision: Decision | None) -> None:
        """Record `step` and the decision that led to it, which the very first step lacks."""

    def episode_metrics(self, env: int) -> dict[str, float]:
        """Figures for the episode that has just ended in environment `env`."""

    def updates_due(self) -> int: ...

    def act(self, step: Step) -> Decision: ...

    def metrics(self) -> dict[str, float]:
        """The mean of each loss over the updates since the last `reset_metrics`."""

    def reset_metrics(self) -> None: ...

    def update(self) -> Mapping[str, Tensor]:
        """One learning step. The scalars stay on the device, valid until the next call."""

    def weights(self) -> State:
        """All that a policy needs."""

    def load_weights(self, weights: State) -> None: ...
