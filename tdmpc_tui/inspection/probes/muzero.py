"""MuZero: the search's visits and value, and the model that it searches."""

import numpy as np
from torch import Tensor

from ...agents.core import Obs
from ...agents.muzero.config import MuZeroConfig
from ...agents.muzero.model import MuZeroModel
from ..readings import Reading
from .probe import Probe, Situation


class MuZeroProbe(Probe):
    REMEDIES = {  # noqa: RUF012
        "value": "Try a longer agent.lookahead or a lower agent.learning_rate.",
        "saturation": "Try a higher agent.model.min_std or a lower agent.learning_rate.",
        "reward": "Try a higher agent.exploration.random_share, or a denser reward.",
    }

    def __init__(self, config: MuZeroConfig, model: MuZeroModel) -> None:
        super().__init__(config, model)
        self.depth, self.discount = config.unroll, model.discount

    def read(self, reading: Reading, situation: Situation) -> None:
        extras, names = situation.decision.extras, situation.names
        visits = extras["visits"][0]
        if not self.model.spec.discrete:  # its branches are drawn anew for each search
            ranked = np.argsort(-visits, kind="stable")
            names = {branch: f"#{rank}" for rank, branch in enumerate(ranked, 1)}
        reading.visits = {name: float(visits[branch]) for branch, name in names.items()}
        reading.action_values = {
            name: float(extras["q"][0, branch]) for branch, name in names.items() if visits[branch]
        }
        reading.value = float(extras["value"][0])
        latent = self._encode(self.observed(situation))
        reading.latent, reading.seen = latent[0], latent[0].flatten().float()

    def imagine(self, latent: Tensor, action: Tensor) -> tuple[Tensor, Tensor]:
        following, reward = self.model.networks.g(latent, action)
        return following, self.model.support.decode(reward)

    def features(self, latent: Tensor) -> Tensor | None:
        return super().features(latent) if self.config.loss.consistency else None

    def assess(self, obs: Obs) -> tuple[Tensor, Tensor | None]:
        model = self.model
        value, policy = model.networks.f(self._encode(obs))
        mean = None if model.spec.discrete else model.actions.prior(policy).chunk(2, -1)[0]
        return model.support.decode(value), mean

    def _encode(self, obs: Obs) -> Tensor:
        return self.model.networks.h(self.model.normalizer(obs))
