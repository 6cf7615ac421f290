"""What an agent asks of any exploration bonus."""

from collections.abc import Callable

import torch
from torch import Tensor

from ..common.state import Component
from ..core import Obs, Step

MAX_BONUS = 10.0  # once it is normalised
TINY = 1e-12

# [M, ...] observations, as the replay buffer holds them -> [M, features]
Encoder = Callable[[Obs], Tensor]


class Bonus(Component):
    """An intrinsic reward. This one is always zero, and learns nothing."""

    # Whether a sampled step gets the bonus as it is now, or keeps the one that it was stored with.
    recomputed = False

    def reward(self, obs: Obs, action: Tensor) -> Tensor:
        """Return [H, B], for [H + 1, B, ...] observations and the actions between them."""
        return torch.zeros(action.shape[:2], device=action.device)

    def observe(self, step: Step) -> None:
        """Take note of the step that the replay buffer has just been given."""

    def update(self) -> None:
        """Learn, once for each of the agent's own updates."""
