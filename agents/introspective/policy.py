"""Epsilon-greedy acting."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from ..common.acceleration import Inlet, Routine
from ..common.noise import Noise
from ..core import OBSERVATION, Decision, State, Step


class EpsilonGreedy:
    def __init__(
        self,
        obs: Tensor,
        scores: Routine[Tensor],
        epsilon: Callable[[], float],
        seed: int,
    ) -> None:
        """`scores` reads [N, ...] `obs`. It stacks [N, A] values to maximise, and any bonus."""
        self._obs, self.scores, self._epsilon = Inlet(obs), scores, epsilon
        self._noise = Noise(seed, torch.device("cpu"), {}, uniform={"draws": (2, len(obs))})
        self._coin, self._pick = self._noise["draws"].numpy()

    def __call__(self, step: Step) -> Decision:
        self._noise.redraw()
        self._obs[...] = step.obs[OBSERVATION]
        values, *bonuses = self.scores().numpy(force=True)
        explores = self._coin < self._epsilon()
        action = np.where(explores, (self._pick * values.shape[1]).astype(int), values.argmax(1))
        bonus = bonuses[0][np.arange(len(action)), action] if bonuses else np.zeros(len(action))
        return Decision(action, {Decision.SOURCE: explores.astype(int), "bonus": bonus})

    def warm_up(self) -> None:
        self.scores.warm_up()

    def state(self) -> State:
        return self._noise.state()

    def load_state(self, state: State) -> None:
        self._noise.load_state(state)
