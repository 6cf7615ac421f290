"""DQN with Introspective RL's learned reward, as the training loop sees it."""

from collections.abc import Mapping, Sequence

import numpy as np
import torch

from ..common.agent import Agent, Setup
from ..core import Decision, Step
from .config import IntrospectiveConfig
from .learner import DQNLearner
from .model import DQNModel
from .policy import EpsilonGreedy, epsilon

RECENT = 30  # episodes, in the paper's figure of merit


class Introspective(Agent[DQNModel, DQNLearner]):
    MODEL, POLICY = DQNModel, EpsilonGreedy
    config: IntrospectiveConfig

    def __init__(self, config: IntrospectiveConfig, model: DQNModel, setup: Setup) -> None:
        columns = {
            "action": ((), torch.long),
            "bonus": ((), torch.float32),
            "illegal": ((model.spec.action_size,), torch.bool),
        }
        replay = setup.replay_buffer(model, config.replay.capacity, columns)
        learner = DQNLearner(config, model, replay, setup.stream(1))
        policy = EpsilonGreedy(config, model, "train", setup.num_envs, setup.stream(2))
        super().__init__(config, model, replay, learner, policy, sums=["bonus"])
        self._totals = np.zeros(2)  # finished episodes, and their decisions
        self._recent = np.zeros(RECENT)  # the latest episodes' decisions

    def observe(self, step: Step, decision: Decision | None) -> None:
        super().observe(step, decision)
        self.learner.bonus.observe(step)
        for env in step.last.nonzero()[0].tolist():
            decisions = self.episode.of(env)["decisions"]
            self._recent[int(self._totals[0]) % RECENT] = decisions
            self._totals += 1, decisions

    def record(self, step: Step, decision: Decision) -> Sequence[np.ndarray]:
        bonus, illegal = decision.extras["bonus"], False if step.legal is None else ~step.legal
        self.replay.add(step, action=decision.action, bonus=bonus, illegal=illegal)
        return [bonus]

    def summarize(self, sums: Mapping[str, float]) -> dict[str, float]:
        return {"intrinsic_reward": sums["bonus"], "epsilon": epsilon(self.config, self.env_step)}

    def episode_metrics(self, env: int) -> dict[str, float]:
        episodes, total = self._totals.tolist()
        return super().episode_metrics(env) | {
            "train/decisions": self.episode.of(env)["decisions"],
            "train/recent_decisions": float(self._recent.sum()) / min(episodes, RECENT),
            "train/mean_decisions": total / episodes,
        }
