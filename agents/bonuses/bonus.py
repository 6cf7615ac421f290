"""What an agent asks of any bonus."""

from collections.abc import Callable, Mapping

import torch
from torch import Tensor

from ..common.state import InPlace
from ..core import State, Step

# [M, ...] observations, as the replay holds them -> [M, features], with no gradient needed
Encoder = Callable[[Tensor], Tensor]


class Bonus(InPlace):
    """An intrinsic reward. This one is always zero, and learns nothing."""

    # Whether a sampled step gets the bonus as it is now, or keeps the one that it was stored with.
    recomputed = False

    def reward(self, obs: Tensor, action: Tensor) -> Tensor:
        """[H, B], for [H + 1, B, ...] observations and the [H, B, ...] actions between them."""
        return torch.zeros(action.shape[:2], device=action.device)

    def observe(self, step: Step) -> None:
        """The replay has just taken this step."""

    def warm_up(self) -> None:
        """Capture the update ahead of time, changing nothing."""

    def update(self) -> Mapping[str, Tensor]:
        """Called with each of the agent's own updates. Returns its latest losses."""
        return {}

    def state(self) -> State:
        return {}
