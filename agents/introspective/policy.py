"""Epsilon-greedy acting."""

import numpy as np
import torch
from torch import Tensor

from ..common.acceleration import CompiledStep, TensorWriter
from ..common.agent import Policy
from ..common.noise import Noise
from ..common.normalizer import obs_buffer
from ..common.schedules import linear
from ..core import Decision, Mode, Obs, Step
from .config import IntrospectiveConfig
from .model import DQNModel


def epsilon(config: IntrospectiveConfig, env_step: int) -> float:
    return linear(config.epsilon.start, config.epsilon.end, config.epsilon.period, env_step)


class EpsilonGreedy(Policy):
    def __init__(
        self, config: IntrospectiveConfig, model: DQNModel, mode: Mode, num_envs: int, seed: int
    ) -> None:
        super().__init__(Noise(seed, torch.device("cpu"), uniform={"draws": (2, num_envs)}))
        self._config, self._model, self._explores = config, model, mode == "train"
        self._obs = obs_buffer(model.spec, model.accelerator, num_envs)
        self._writer = TensorWriter(self._obs)
        self.scores = CompiledStep(lambda: self.scores_of(self._obs))

    def __call__(self, step: Step, env_step: int) -> Decision:
        self.noise.redraw()
        coin, pick = self.noise["draws"].numpy()
        self._writer.write(step.obs)
        values, bonuses = self.scores().numpy(force=True)
        explores = coin < (epsilon(self._config, env_step) if self._explores else 0)
        if step.legal is None:
            random = (pick * values.shape[1]).astype(int)
        else:
            values, ranks = np.where(step.legal, values, -np.inf), step.legal.cumsum(1)
            random = (ranks > pick[:, None] * ranks[:, -1:]).argmax(1)
        action = np.where(explores, random, values.argmax(1))
        bonus = bonuses[np.arange(len(action)), action]
        return Decision(action, {Decision.SOURCE: explores.astype(int), "bonus": bonus})

    @torch.no_grad()
    def scores_of(self, obs: Obs) -> Tensor:
        """Return [2, N, A]: the values to maximise, and R'. Figure 2, line 2 maximises Q + R'."""
        model, features = self._model, self._model.features(obs)
        values = model.frozen.head.forward(features).float()
        bonus = model.reward.by_action(features) if model.reward else torch.zeros_like(values)
        if self._config.use == "choice":
            values = values.add(bonus, alpha=self._config.beta)
        return torch.stack([values, bonus])
