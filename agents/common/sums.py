"""Figures summed over each environment's episode under way."""

import numpy as np
import torch

from ..core import State, Step
from .state import InPlace


class EpisodeSums(InPlace):
    def __init__(self, figures: int, num_envs: int) -> None:
        self._sums = np.zeros((1 + figures, num_envs))
        self._one = np.ones(num_envs)

    def add(self, step: Step, *figures: np.ndarray) -> None:
        """[N] values of the decision that led to `step`."""
        self._sums += (self._one, *figures)
        np.copyto(self._sums, 0, where=step.first)

    def of(self, env: int) -> list[float]:
        """The number of decisions, and then each figure's sum."""
        return self._sums[:, env].tolist()

    def state(self) -> State:
        return {"sums": torch.from_numpy(self._sums)}
