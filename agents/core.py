"""The types that the training loop and the agents share.

Shape letters, used throughout `agents`:

    N  environments      B  slices in a batch    H  steps in a slice or a plan
    A  action size       Z  latent size          S  candidate plans
    E  ensemble members  M  rows of any kind
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from numpy import ndarray
    from torch import Tensor

State = dict[str, "Tensor"]  # a flat table of tensors by dotted name, as a checkpoint holds it
Obs = dict[str, "Tensor"]  # a batch of observations, by key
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

    @property
    def frame_shape(self) -> tuple[int, ...]:
        return (self.shape[0] // self.frames, *self.shape[1:])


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
    goal: dict[str, ndarray] | None = None  # an observation to bring about, if the task sets one


@dataclass(frozen=True)
class Decision:
    """Actions for N environments, and whatever else the agent wants back in `observe`."""

    action: ndarray  # [N, A], or [N] if discrete
    extras: Mapping[str, ndarray] = field(default_factory=dict)

    SOURCE = "source"  # an optional extra: [N] indices into the agent config's SOURCES


Player = Callable[[Step], Decision]
