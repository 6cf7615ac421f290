"""What can be asked of an agent. A subclass answers what its agent has an answer to."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import torch
from torch import Tensor

from ...agents.core import Decision, Obs, State, Step
from ..readings import Reading


class Situation(NamedTuple):
    """One environment's decision, just after the `policy` has made it."""

    step: Step
    decision: Decision
    policy: Any
    names: Mapping[int, str]  # of the discrete actions that are allowed


class Probe:
    """Rewards and values are as the agent learns them: `reward_scale` times the task's."""

    COMPARES = "latent"  # what `features` returns, in a word
    # What to try if the value passes its bound, if the actions saturate, and if no reward is found.
    REMEDIES: Mapping[str, str] = {}

    def __init__(self, config: Any, model: Any) -> None:
        self.config, self.model = config, model
        self.reward_scale = 1.0
        self.needs_calibrating = False
        self.bonus_weight = 0.0  # of the replay's `bonus` column, in the reward that is learned
        self.depth = 0  # the decisions ahead for which its model is tested
        self.discount: float | None = None  # negative where two players alternate

    def calibrate(self, learner: State) -> None:
        """Take the reward's scale from the state of the agent's learner."""

    def read(self, reading: Reading, situation: Situation) -> None:
        """Fill in what the agent had in mind."""

    def imagine(self, latent: Tensor, action: Tensor) -> tuple[Tensor, Tensor | None]:
        """Return the next [M] latents, and the rewards if the model predicts them."""
        raise NotImplementedError

    def features(self, latent: Tensor) -> Tensor | None:
        """Return [M, F] to compare with `Reading.seen`, or None if no loss makes them agree."""
        return latent.flatten(1).float()

    def assess(self, obs: Obs) -> tuple[Tensor | None, Tensor | None]:
        """Return the [M] values of observations, and the policy's [M, A] continuous actions."""
        return None, None

    def in_task_units(self, learned: Tensor) -> float:
        return float(learned) / self.reward_scale

    def tensor(self, array: Any) -> Tensor:
        return torch.as_tensor(array, device=self.model.accelerator.device)

    def observed(self, situation: Situation) -> Obs:
        return {key: self.tensor(x) for key, x in situation.step.obs.items()}


def snapshot(tensor: Tensor) -> Any:
    """Return a copy as an array, since the policy writes over its own tensors."""
    return tensor.float().numpy(force=True).copy()
