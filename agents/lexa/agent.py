"""LEXA, as the training loop sees it."""

from dataclasses import replace

import numpy as np
import torch

from ..common.acceleration import Accelerator
from ..common.assembly import Assembly
from ..common.noise import derive_seed
from ..common.replay import RingReplay
from ..common.sums import EpisodeSums
from ..core import Decision, Mode, Spec, State, Step, UnsupportedTaskError
from .config import LEXAConfig
from .learner import Learner
from .networks import Networks
from .policy import ACHIEVER, EXPLORER, AlternatingPolicy


class LEXA(Assembly):
    config: LEXAConfig
    networks: Networks
    learner: Learner

    def __init__(
        self, config: LEXAConfig, spec: Spec, num_envs: int, seed: int, accelerator: Accelerator
    ) -> None:
        if spec.discrete:
            raise UnsupportedTaskError("LEXA needs continuous (Box) actions, not Discrete ones")
        if spec.pixels and config.distance == "decoded":
            raise UnsupportedTaskError("agent.distance = decoded is for state observations")
        self.config = config
        self.networks = Networks(config, spec, derive_seed(seed, 0), accelerator)
        fields = {"action": ((spec.action_size,), torch.float32)}
        self.replay = RingReplay(spec, num_envs, config.replay.capacity, fields, accelerator.device)
        self.learner = Learner(config, self.networks, self.replay, derive_seed(seed, 1))
        self._sums, self._choices = EpisodeSums(1, num_envs), np.zeros(len(config.SOURCES), int)
        self.saved = {"sums": self._sums}

    def policy(self, mode: Mode, num_envs: int, seed: int) -> AlternatingPolicy:
        parts = self.config, self.networks, self.replay
        return AlternatingPolicy(*parts, lambda: self.env_step, mode, num_envs, seed)

    def observe(self, step: Step, decision: Decision | None) -> None:
        unrewarded = replace(step, reward=np.zeros_like(step.reward))
        self.replay.add(unrewarded, action=decision.action if decision else torch.tensor(0))
        self.networks.inputs.follow(self.replay)
        if decision:
            self._sums.add(step, decision.extras["disagreement"])
            np.add.at(self._choices, decision.extras[Decision.SOURCE][~step.first], 1)

    def episode_metrics(self, env: int) -> dict[str, float]:
        decisions, bonus = self._sums.of(env)
        explored, achieved = self._choices[[EXPLORER, ACHIEVER]].tolist()
        share = (
            {"train/explorer_ratio": explored / (explored + achieved)}
            if explored + achieved
            else {}
        )
        return {"train/intrinsic_reward": bonus, "train/disagreement": bonus / decisions} | share

    def state(self) -> State:
        return super().state() | {"choices": torch.from_numpy(self._choices)}

    def load_state(self, state: State) -> None:
        super().load_state(state)
        self._choices = state["choices"].numpy().copy()
