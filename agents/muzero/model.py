"""The three networks, named as in the paper: representation h, dynamics g and prediction f."""

import math
from functools import partial

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ..common.networks import Activation, Linear, Stack, mlp
from ..core import Spec, UnsupportedTaskError
from . import towers
from .config import ModelConfig

_ACTION_FEATURES = 16


class Lookup(nn.Module):
    """A learned row for each discrete action."""

    def __init__(self, rows: Tensor) -> None:
        super().__init__()
        self.rows = nn.Parameter(rows.flatten(1))

    def forward(self, action: Tensor) -> Tensor:
        return self.rows.index_select(0, action)


class VectorDynamics(nn.Module):
    def __init__(self, config: ModelConfig, bins: int) -> None:
        super().__init__()
        self.sizes, hidden = [config.latent, bins], [config.width] * config.depth
        self.both = mlp(config.latent + _ACTION_FEATURES, hidden, sum(self.sizes), zero=True)

    def forward(self, latent: Tensor, both: Tensor) -> tuple[Tensor, Tensor]:
        change, reward = self.both(both).split_with_sizes(self.sizes, 1)
        return latent + change, reward


class PlaneDynamics(nn.Module):
    def __init__(self, config: ModelConfig, bins: int, shape: tuple[int, ...]) -> None:
        super().__init__()
        self.first = towers.Convolution(config.latent + towers.ACTION_PLANES, config.latent)
        self.tower = Stack(*towers.blocks(config.latent, config.depth))
        self.reward = towers.Head(shape, config.width, bins)

    def forward(self, latent: Tensor, both: Tensor) -> tuple[Tensor, Tensor]:
        following = self.tower(latent + self.first(both).relu())
        return following, self.reward(following)


class Model(nn.Module):
    """Latents are [M, *shape]. Rewards and values are logits over `support`'s bins."""

    def __init__(self, config: ModelConfig, spec: Spec) -> None:
        super().__init__()
        A, C, bins = spec.action_size, config.latent, 2 * config.support + 1
        self.sizes = [bins, A if spec.discrete else 2 * A]
        self.min_max, self._pixels = config.latent_norm == "min-max", spec.pixels
        self.dynamics: nn.Module
        if config.kind == "tower" and len(spec.obs_shape) == 3:
            planes, height, width = spec.obs_shape
            front: list[Activation] = [towers.Convolution(planes, C), torch.relu]
            if spec.pixels:
                front = towers.downsampling(planes, C, config.depth)
                height, width = map(towers.downsampled, (height, width))
            self.shape: tuple[int, ...] = (height, width, C)
            channels_last = partial(torch.permute, dims=(0, 2, 3, 1))
            self.representation = Stack(channels_last, *front, *towers.blocks(C, config.depth))
            self.dynamics = PlaneDynamics(config, bins, self.shape)
            marks = towers.action_marks(A, height, width) if spec.two_players else None
            self.prediction: nn.Module = towers.Head(
                self.shape, config.width, sum(self.sizes), marks
            )
            rows = towers.action_planes(A, height * width, marks)
        elif spec.pixels:
            raise UnsupportedTaskError("images need agent.model.kind = tower")
        else:
            self.shape, hidden = (C,), [config.width] * config.depth
            flat = partial(torch.flatten, start_dim=1)
            self.representation = Stack(flat, mlp(math.prod(spec.obs_shape), hidden, C))
            self.dynamics = VectorDynamics(config, bins)
            self.prediction = mlp(C, hidden, sum(self.sizes), zero=True)
            rows = torch.randn(A, _ACTION_FEATURES)
        self.embedding = Lookup(rows) if spec.discrete else Linear(A, rows[0].numel())
        if isinstance(self.embedding, Linear):
            self.embedding.weight.detach().copy_(rows.flatten(1))

        # For a board it reads each cell alone, and gives the newest frame's planes there.
        self.decoder = None
        if config.reconstruction and not spec.pixels:
            frame = (spec.obs_shape[0] // (spec.frames or 1), *spec.obs_shape[1:])
            self.decoder = Linear(C, frame[0] if len(self.shape) == 3 else math.prod(frame))

    def misfit(self, latent: Tensor, inputs: Tensor) -> Tensor:
        """[M]: the mean squared error of the observations that the latents decode to."""
        assert self.decoder is not None
        decoded = self.decoder(latent.flatten(0, -2)).view(*latent.shape[:-1], -1)
        decoded = decoded.movedim(-1, 1).flatten(1)
        return (decoded - inputs.flatten(1)[:, -decoded.shape[1] :]).float().square().mean(1)

    def h(self, inputs: Tensor) -> Tensor:
        if self._pixels:
            inputs = inputs.to(next(self.parameters()).dtype).div_(255)
        return self._normalised(self.representation(inputs))

    def g(self, latent: Tensor, action: Tensor) -> tuple[Tensor, Tensor]:
        """The next latent, and the reward."""
        code = self.embedding(action.to(latent.dtype) if action.is_floating_point() else action)
        both = torch.cat([latent, code.view(*latent.shape[:-1], -1)], -1)
        following, reward = self.dynamics(latent, both)
        return self._normalised(following), reward

    def f(self, latent: Tensor) -> tuple[Tensor, Tensor]:
        """The value, and the policy: a logit for each action, or a Gaussian's parameters."""
        return self.prediction(latent).split_with_sizes(self.sizes, 1)

    def _normalised(self, latent: Tensor) -> Tensor:
        if not self.min_max:
            return F.layer_norm(latent, self.shape)
        flat = latent.flatten(1)
        low, high = flat.amin(1, keepdim=True), flat.amax(1, keepdim=True)
        return ((flat - low) / (high - low + 1e-5)).view(latent.shape)
