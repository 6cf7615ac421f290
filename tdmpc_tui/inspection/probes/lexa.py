"""LEXA: what its world model imagines, with its eyes closed, beside what happens."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from ...agents.lexa.config import LEXAConfig
from ...agents.lexa.model import LEXAModel
from ..readings import Reading
from .probe import Probe, Situation, snapshot


class LEXAProbe(Probe):
    COMPARES = "observation"

    def __init__(self, config: LEXAConfig, model: LEXAModel) -> None:
        super().__init__(config, model)
        self.depth, self._world = config.behaviour.horizon, model.world.network
        self._dream: tuple[Tensor, Tensor, int] | None = None  # a state, its action and its depth

    def read(self, reading: Reading, situation: Situation) -> None:
        """The model takes a look, follows `depth` of the real actions, and looks again."""
        believed = situation.policy.state.clone()
        state, depth = believed, 0
        if self._dream and not situation.step.first[0] and self._dream[2] < self.depth:
            state, depth = self.imagine(*self._dream[:2])[0], self._dream[2] + 1
        self._dream = state, self.tensor(reading.action[None]), depth
        seen = self._world.scaled(self.model.normalizer(self.observed(situation)))
        reading.latent, reading.seen, reading.depth = believed[0], _flat(seen)[0], depth
        reading.real, reading.imagined = self._shown(seen), self._shown(self._world.decode(state))

    def imagine(self, latent: Tensor, action: Tensor) -> tuple[Tensor, None]:
        no_noise = latent.new_zeros(len(latent), self._world.latent)
        return self._world.imagine(latent, action, no_noise), None

    def features(self, latent: Tensor) -> Tensor:
        return _flat(self._world.decode(latent))

    def _shown(self, keys: list[Tensor]) -> Any:
        """Return the newest frame of the first image, or else all the features."""
        for spec, x in zip(self.model.spec.obs.values(), keys, strict=True):
            if spec.kind == "image":
                frame = snapshot(x[0, -spec.frame_shape[0] :].permute(1, 2, 0))[..., :3]
                rgb = frame if frame.shape[2] == 3 else frame[..., :1].repeat(3, 2)
                return ((rgb + 0.5).clip(0, 1) * 255).round().astype(np.uint8)
        return snapshot(_flat(keys)[0])


def _flat(keys: list[Tensor]) -> Tensor:
    return torch.cat([x.flatten(1).float() for x in keys], 1)
