"""The recurrent state-space model. A state is [M, Z + D]: the Gaussian z, then the GRU's h."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ..common.encoders import side_by_side
from ..common.networks import Linear, joined, layer_norm, mlp
from ..core import Obs, Spec
from .autoencoder import ACTIVATIONS, autoencoder, image_side
from .config import WorldConfig


class Gaussian(NamedTuple):
    mean: Tensor
    std: Tensor

    @classmethod
    def of(cls, outputs: Tensor) -> "Gaussian":
        mean, raw = outputs.chunk(2, -1)
        return cls(mean, 2 * (raw / 2).sigmoid() + 0.1)

    def draw(self, noise: Tensor) -> Tensor:
        return torch.addcmul(self.mean, self.std, noise)


class World(nn.Module):
    """It has no reward or termination head: LEXA never sees the task's reward."""

    def __init__(self, config: WorldConfig, spec: Spec, predicts_embedding: bool) -> None:
        super().__init__()
        Z, D, width = config.latent, config.memory, config.width
        self.latent, self.size, self.action_size = Z, Z + D, spec.action_size
        self._act, self._keys = ACTIVATIONS[config.activation], spec.obs
        encoders, decoders, sizes = zip(
            *(autoencoder(config, x) for x in spec.obs.values()), strict=True
        )
        self.encoders, self.decoders = nn.ModuleList(encoders), nn.ModuleList(decoders)
        self.embedding = sum(sizes)
        self._looks, self.aims_at_state = config.goal_looks, config.goal_looks > 1
        self.aim_size = self.size if self.aims_at_state else self.embedding
        self.entry = Linear(Z + spec.action_size, width)
        self.gates = Linear(width + D, 3 * D)
        self.prior = mlp(D, [width], 2 * Z, [self._act])
        self.posterior = mlp(D + self.embedding, [width], 2 * Z, [self._act])
        self.predictor = None
        if predicts_embedding:
            self.predictor = mlp(Z + D, [2 * width] * 2, self.embedding, [self._act])

    def scaled(self, obs: Obs) -> list[Tensor]:
        """Return each key as its encoder takes it and its decoder gives it."""
        scaled = []
        for key, spec in self._keys.items():
            x = obs[key]
            if spec.kind == "image":
                x = x.to(self.entry.weight.dtype, memory_format=torch.channels_last)
                x, side = x.div_(255).sub_(0.5), image_side(spec)
                if x.shape[2:] != (side, side):
                    x = F.adaptive_avg_pool2d(x, side)
            scaled.append(x)
        return scaled

    def embed(self, scaled: list[Tensor]) -> Tensor:
        return side_by_side([encoder(x) for encoder, x in zip(self.encoders, scaled, strict=True)])

    def decode(self, state: Tensor) -> list[Tensor]:
        return [decoder(state) for decoder in self.decoders]

    def remember(self, state: Tensor, action: Tensor) -> Tensor:
        """Return the next h, from a GRU with one normalised product for all three gates."""
        z, h = state.tensor_split([self.latent], 1)
        entering = self._act(self.entry(joined(z, action)))
        reset, candidate, update = layer_norm(self.gates(torch.cat([entering, h], 1))).chunk(3, 1)
        return torch.lerp(h, (reset.sigmoid() * candidate).tanh(), (update - 1).sigmoid())

    def imagine(self, state: Tensor, action: Tensor, noise: Tensor) -> Tensor:
        h = self.remember(state, action)
        return torch.cat([Gaussian.of(self.prior(h)).draw(noise), h], 1)

    def observe(
        self, state: Tensor, action: Tensor, embedding: Tensor, continues: Tensor, noise: Tensor
    ) -> tuple[Tensor, Gaussian]:
        """Return the next state and its posterior. An episode begins where `continues` is 0."""
        h = self.remember(state * continues, action * continues)
        posterior = Gaussian.of(self.posterior(torch.cat([h, embedding], 1)))
        return torch.cat([posterior.draw(noise), h], 1), posterior

    def state_of(self, embedding: Tensor) -> Tensor:
        """Turn a goal into a state: what the model believes on seeing nothing else."""
        M = len(embedding)
        state, action = embedding.new_zeros(M, self.size), embedding.new_zeros(M, self.action_size)
        continues, no_noise = state[:, :1] + 1, state[:, : self.latent]
        for _ in range(self._looks):
            state, _ = self.observe(state, action, embedding, continues, no_noise)
        return state

    def aim(self, embedding: Tensor) -> Tensor:
        """Return what the achiever is told of a goal."""
        return self.state_of(embedding) if self.aims_at_state else embedding
