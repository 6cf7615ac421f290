"""Dual-policy curiosity TD-MPC, as the training loop sees it."""

from collections.abc import Mapping, Sequence

import numpy as np
import torch

from ..common.agent import Agent, Setup
from ..core import Decision, Step
from .config import TDMPCConfig
from .learner import TDMPCLearner
from .model import TDMPCModel
from .policy import DDPG, MPC, DualPolicy
from .selection import epsilon


class TDMPC(Agent[TDMPCModel, TDMPCLearner]):
    MODEL, POLICY = TDMPCModel, DualPolicy
    config: TDMPCConfig

    def __init__(self, config: TDMPCConfig, model: TDMPCModel, setup: Setup) -> None:
        columns = {
            "action": ((model.spec.action_size,), torch.float32),
            "bonus": ((), torch.float32),
        }
        replay = setup.replay_buffer(model, config.replay.capacity, columns)
        learner = TDMPCLearner(config, model, replay, setup.stream(1))
        policy = DualPolicy(config, model, "train", setup.num_envs, setup.stream(2))
        super().__init__(config, model, replay, learner, policy, sums=("bonus", "mpc", "ddpg"))

    def observe(self, step: Step, decision: Decision | None) -> None:
        super().observe(step, decision)
        self.learner.sampler.added()
        self.learner.bonus.source.observe(step)

    def record(self, step: Step, decision: Decision) -> Sequence[np.ndarray]:
        self.replay.add(step, action=decision.action)
        self.learner.note(~step.first, decision.action, step.reward, step.terminal)
        newest = self.learner.bonus.newest
        bonus = newest().numpy(force=True) if newest else np.zeros_like(step.reward)
        self.replay.complete(bonus=bonus)
        source = decision.extras[Decision.SOURCE]
        return bonus, source == MPC, source == DDPG

    def summarize(self, sums: Mapping[str, float]) -> dict[str, float]:
        metrics = {
            "intrinsic_reward": sums["bonus"],
            "epsilon": epsilon(self.config, self.env_step),
        }
        chosen = sums["mpc"] + sums["ddpg"]
        return metrics | ({"mpc_ratio": sums["mpc"] / chosen} if chosen else {})
