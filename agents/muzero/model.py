"""The three networks, named as in the paper: representation h, dynamics g and prediction f."""

import math
from functools import partial

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ..common.acceleration import Accelerator
from ..common.agent import Model
from ..common.encoders import ObsEncoder, reconstruction_size, reconstruction_target
from ..common.networks import Activation, Linear, Stack, mlp, seeded
from ..common.weights import Weights
from ..core import Obs, Spec, UnsupportedTaskError
from . import towers
from .actions import actions_for
from .config import ModelConfig, MuZeroConfig
from .patches import Patches
from .support import Support

_ACTION_FEATURES = 16
CPU_FLOP, _GPU_FLOP = 2e11, 2e13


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
        self.reward = towers.Head(config, shape, bins)

    def forward(self, latent: Tensor, both: Tensor) -> tuple[Tensor, Tensor]:
        following = self.tower(latent + self.first(both).relu())
        return following, self.reward(following)


class Networks(nn.Module):
    """Latents are [M, *shape]. Rewards and values are logits over `support`'s bins."""

    def __init__(self, config: ModelConfig, spec: Spec) -> None:
        super().__init__()
        A, C, bins = spec.action_size, config.latent, 2 * config.support + 1
        self.sizes = [bins, A if spec.discrete else 2 * A]
        self.min_max, self._spec = config.latent_norm == "min-max", spec
        self.dynamics: nn.Module
        first, *others = spec.obs.values()
        self.features = None
        if tower := config.kind == "tower" and first.kind != "vector" and not others:
            planes, height, width = first.shape
            front: list[Activation] = [towers.Convolution(planes, C), torch.relu]
            if spec.pixels:
                front = towers.downsampling(planes, C, config.depth)
                height, width = map(towers.downsampled, (height, width))
            self.shape: tuple[int, ...] = (height, width, C)
            channels_last = partial(torch.permute, dims=(0, 2, 3, 1))
            self.representation = Stack(channels_last, *front, *towers.blocks(C, config.depth))
            self.dynamics = PlaneDynamics(config, bins, self.shape)
            marks = towers.action_marks(A, height, width) if spec.two_players else None
            self.prediction: nn.Module = towers.Head(config, self.shape, sum(self.sizes), marks)
            rows = towers.action_planes(A, height * width, marks)
        else:
            self.shape, hidden = (C,), [config.width] * config.depth
            by_patches = config.image_encoder == "patches"
            self.features = ObsEncoder(spec, Patches) if by_patches else ObsEncoder(spec)
            self.representation = Stack(mlp(self.features.features, hidden, C))
            self.dynamics = VectorDynamics(config, bins)
            self.prediction = mlp(C, hidden, sum(self.sizes), zero=True)
            rows = torch.randn(A, _ACTION_FEATURES)
        self.embedding = Lookup(rows) if spec.discrete else Linear(A, rows[0].numel())
        if isinstance(self.embedding, Linear):
            self.embedding.weight.detach().copy_(rows.flatten(1))

        # A tower's decoder reads each cell alone, and gives the newest frame's planes there.
        self.decoder = None
        if config.reconstruction:
            if tower and spec.pixels:
                raise UnsupportedTaskError("a tower on images needs agent.model.reconstruction = 0")
            self.decoder = Linear(C, first.frame_shape[0] if tower else reconstruction_size(spec))

    def reconstruction_error(self, latent: Tensor, obs: Obs) -> Tensor:
        """Return the [M] mean squared error of the observations that the latents decode to."""
        assert self.decoder is not None
        decoded = self.decoder(latent.flatten(0, -2)).view(*latent.shape[:-1], -1)
        decoded = decoded.movedim(-1, 1).flatten(1)
        return (decoded - reconstruction_target(self._spec, obs)).square().mean(1)

    def h(self, obs: Obs) -> Tensor:
        if self.features:
            return self._normalised(self.representation(self.features(obs)))
        (planes,) = obs.values()
        if self._spec.pixels:
            planes = planes.to(next(self.parameters()).dtype).div_(255)
        return self._normalised(self.representation(planes))

    def g(self, latent: Tensor, action: Tensor) -> tuple[Tensor, Tensor]:
        """Return the next latent and the reward."""
        code = self.embedding(action.to(latent.dtype) if action.is_floating_point() else action)
        both = torch.cat([latent, code.view(*latent.shape[:-1], -1)], -1)
        following, reward = self.dynamics(latent, both)
        return self._normalised(following), reward

    def f(self, latent: Tensor) -> tuple[Tensor, Tensor]:
        """Return the value and the policy: each action's logit, or a Gaussian's parameters."""
        return self.prediction(latent).split_with_sizes(self.sizes, 1)

    def _normalised(self, latent: Tensor) -> Tensor:
        if not self.min_max:
            return F.layer_norm(latent, self.shape)
        flat = latent.flatten(1)
        low, high = flat.amin(1, keepdim=True), flat.amax(1, keepdim=True)
        return ((flat - low) / (high - low + 1e-5)).view(latent.shape)


class MuZeroModel(Model):
    """The networks, and how their outputs are read."""

    def __init__(
        self, config: MuZeroConfig, spec: Spec, seed: int, accelerator: Accelerator
    ) -> None:
        super().__init__(spec, accelerator, normalize=not spec.two_players)
        self.actions = actions_for(config, spec)
        self.support = Support(config.model.support, not spec.two_players, accelerator.device)
        self.discount = -config.discount if spec.two_players else config.discount
        with seeded(seed):
            self.networks = Networks(config.model, spec)
        self.online = Weights(self.networks, accelerator)

    def affordable_simulations(self) -> float:
        """Return about how many take a core a few seconds, or take a few GB of a GPU to train."""
        weights = sum(x.numel() for x in self.networks.dynamics.parameters())
        each = 2 * weights * math.prod(self.networks.shape[:-1])
        return (CPU_FLOP if self.accelerator.device.type == "cpu" else _GPU_FLOP) / each
