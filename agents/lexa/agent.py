"""LEXA, as the training loop sees it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import torch

from ..common.agent import Agent, Setup
from ..common.noise import Noise
from ..common.samplers import UniformSampler
from ..core import Decision, Step
from .config import LEXAConfig
from .learner import LEXALearner
from .model import LEXAModel
from .policy import ACHIEVER, EXPLORER, AlternatingPolicy


class LEXA(Agent[LEXAModel, LEXALearner]):
    MODEL, POLICY = LEXAModel, AlternatingPolicy
    policy: AlternatingPolicy

    def __init__(self, config: LEXAConfig, model: LEXAModel, setup: Setup) -> None:
        N, columns = setup.num_envs, {"action": ((model.spec.action_size,), torch.float32)}
        replay = setup.replay_buffer(model, config.replay.capacity, columns)
        learner = LEXALearner(config, model, replay, setup.stream(1))
        policy = AlternatingPolicy(config, model, "train", N, setup.stream(2), learner.ensemble)
        super().__init__(config, model, replay, learner, policy, sums=["disagreement"])
        self._goal_noise = Noise(setup.stream(3), replay.device, uniform={"goals": (2, N)})
        self._choices = np.zeros(len(config.SOURCES), int)

    def act(self, step: Step) -> Decision:
        """In training, an episode's goal is a random observation from the replay buffer."""
        if step.first.any() and self.replay.end:
            self._goal_noise.redraw()
            row, env, _ = UniformSampler(self.replay).sample(self._goal_noise["goals"])
            starting = torch.from_numpy(step.first)
            for key, drawn in self.replay.observations(row, env).items():
                self.policy.goal[key][starting] = drawn[starting]
        return super().act(step)

    def record(self, step: Step, decision: Decision) -> Sequence[np.ndarray]:
        self.replay.add(replace(step, reward=np.zeros_like(step.reward)), action=decision.action)
        np.add.at(self._choices, decision.extras[Decision.SOURCE][~step.first], 1)
        return [decision.extras["disagreement"]]

    def summarize(self, sums: Mapping[str, float]) -> dict[str, float]:
        total, (explored, achieved) = sums["disagreement"], self._choices[[EXPLORER, ACHIEVER]]
        metrics = {"intrinsic_reward": total, "disagreement": total / sums["decisions"]}
        if explored + achieved:
            metrics["explorer_ratio"] = float(explored / (explored + achieved))
        return metrics
