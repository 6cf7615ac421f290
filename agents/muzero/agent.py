"""MuZero, as the training loop sees it."""

from collections.abc import Mapping, Sequence

import numpy as np
import torch

from ..common.agent import Agent, Setup
from ..core import Decision, Step
from .config import MuZeroConfig
from .learner import MuZeroLearner
from .micro_batches import learner_for
from .model import MuZeroModel
from .policy import SearchPolicy

_MEANS = ("search_value", "search_confidence", "overruled_ratio")


class MuZero(Agent[MuZeroModel, MuZeroLearner]):
    MODEL, POLICY = MuZeroModel, SearchPolicy

    def __init__(self, config: MuZeroConfig, model: MuZeroModel, setup: Setup) -> None:
        columns = {**model.actions.columns, "value": ((), torch.float32)}
        replay = setup.replay_buffer(model, config.replay.capacity, columns)
        learner = learner_for(config, model, replay, setup.stream(1))
        policy = SearchPolicy(config, model, "train", setup.num_envs, setup.stream(2))
        super().__init__(config, model, replay, learner, policy, sums=_MEANS)

    def observe(self, step: Step, decision: Decision | None) -> None:
        super().observe(step, decision)
        self.learner.sampler.added()

    def record(self, step: Step, decision: Decision) -> Sequence[np.ndarray]:
        made = {"action": decision.action, **decision.extras}
        self.replay.add(step, **{name: made[name] for name in self.replay.extra_columns})
        return made["value"], made["action_weights"].max(1), made["overruled"]

    def summarize(self, sums: Mapping[str, float]) -> dict[str, float]:
        return {name: sums[name] / sums["decisions"] for name in _MEANS}
