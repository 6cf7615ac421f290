"""What an agent had in mind at one decision, and what came of it."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from torch import Tensor

OPPONENT = "opponent"


@dataclass
class Reading:
    """Rewards and values are in the task's units. What an agent does not have is None."""

    env_step: int  # within the episode, before the action
    source: str  # who chose the action
    action: np.ndarray  # [A], or an index
    reward: float = 0.0  # known once the action has been carried out
    predicted_reward: float | None = None
    value: float | None = None
    q: dict[str, float] = field(default_factory=dict)  # of the action that each chooser offered
    plan: np.ndarray | None = None  # [H, A] the planner's mean
    spread: np.ndarray | None = None  # [H, A] its deviation
    visits: dict[str, float] = field(default_factory=dict)  # the search's, by action
    action_values: dict[str, float] = field(default_factory=dict)
    move: str = ""  # the action's key in those two
    latent: Tensor | None = None  # the state from which the model imagines
    seen: Tensor | None = None  # what an imagined state is compared with
    real: Any = None  # a picture's [height, width, 3] bytes, or a state's features
    imagined: Any = None  # the same, as the model foresaw it `depth` decisions ago
    depth: int = 0

    @property
    def sign(self) -> int:
        """In a game, a figure is for whoever is to move. Times this, it is for the agent."""
        return -1 if self.source == OPPONENT else 1

    def summary(self) -> dict[str, Any]:
        """Return its figures as JSON values."""
        own = {name: getattr(self, name) for name in ("reward", "predicted_reward", "value")}
        arrays = {name: getattr(self, name) for name in ("action", "plan", "spread")}
        plain = ("env_step", "source", "q", "visits", "action_values", "move", "depth")
        return (
            {name: getattr(self, name) for name in plain}
            | {name: x * self.sign for name, x in own.items() if x is not None}
            | {name: np.asarray(x).tolist() for name, x in arrays.items() if x is not None}
        )
