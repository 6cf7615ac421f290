"""TOLD, the task-oriented latent dynamics model, with methods named as in the paper."""

from functools import partial

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ..common.acceleration import Accelerator
from ..common.agent import Model
from ..common.encoders import Moments, ObsEncoder, paper_convolutions, reconstruction_size
from ..common.networks import (
    Activation,
    Linear,
    NormedTanh,
    ScalarHead,
    Stack,
    joined,
    layer_norm,
    seeded,
)
from ..common.weights import Weights
from ..core import Obs, Spec, UnsupportedTaskError
from .config import ModelConfig, TDMPCConfig

NOISE_CLIP = 0.3
SMOOTHING = 0.05  # the policy's noise wherever it stands in for future actions

_elu = partial(F.elu, inplace=True)
_IMAGE_ENCODERS = {"convolutions": paper_convolutions, "moments": Moments}


def _trunk(config: ModelConfig, inputs: int, members: int = 0) -> list[Activation]:
    """Return two hidden layers. Only the critics have `members`."""
    width = config.width
    first, second = Linear(inputs, width, members), Linear(width, width, members)
    if (config.critic_layers if members else config.layers) == "normed":
        return [first, layer_norm, torch.relu_, second, torch.relu_]
    return [first, NormedTanh(width, members) if members else _elu, second, _elu]


def _encoder(config: ModelConfig, spec: Spec, features: int) -> Stack:
    images_only = all(obs.kind == "image" for obs in spec.obs.values())
    if images_only and config.image_encoder == "convolutions":
        return Stack(Linear(features, config.latent))
    width = config.encoder_width
    hidden: list[Activation] = [layer_norm, torch.relu_] if config.layers == "normed" else [_elu]
    return Stack(Linear(features, width), *hidden, Linear(width, config.latent))


class SeparateDynamics(nn.Module):
    """The paper's d and R: one network for the next latent, and one for the outcomes."""

    def __init__(self, config: ModelConfig, inputs: int, outcomes: int) -> None:
        super().__init__()
        self.latent = Stack(*_trunk(config, inputs), Linear(config.width, config.latent))
        self.outcomes = Stack(*_trunk(config, inputs), Linear(config.width, outcomes, zero=True))

    def forward(self, latent: Tensor, both: Tensor) -> tuple[Tensor, Tensor]:
        return self.latent(both), self.outcomes(both)


class SharedDynamics(nn.Module):
    """One network for the change in the latent and for the outcomes, at half the cost."""

    def __init__(self, config: ModelConfig, inputs: int, outcomes: int) -> None:
        super().__init__()
        self.sizes = [config.latent, outcomes]
        self.both = Stack(*_trunk(config, inputs), Linear(config.width, sum(self.sizes), zero=True))

    def forward(self, latent: Tensor, both: Tensor) -> tuple[Tensor, Tensor]:
        change, outcomes = self.both(both).split(self.sizes, -1)
        return latent + change, outcomes


class TOLD(nn.Module):
    """Everything but the policy, which has its own optimiser. Latents and actions are [M, ...]."""

    def __init__(self, config: ModelConfig, spec: Spec) -> None:
        super().__init__()
        inputs = config.latent + spec.action_size
        dynamics = {"separate": SeparateDynamics, "shared": SharedDynamics}[config.dynamics]
        self.spec = spec
        image_encoder = partial(_IMAGE_ENCODERS[config.image_encoder], channels=config.channels)
        self.features = ObsEncoder(spec, image_encoder)
        self.encoder = _encoder(config, spec, self.features.features)
        self.dynamics = dynamics(config, inputs, outcomes=1 + spec.can_terminate)
        self.critics = Stack(
            *_trunk(config, inputs, config.critics), ScalarHead(config.width, config.critics)
        )
        self.value_scale = config.value_scale
        self.decoder = None
        if config.reconstruction:
            self.decoder = Linear(config.latent, reconstruction_size(spec))

    def h(self, obs: Obs) -> Tensor:
        return self.encoder(self.features(obs))

    def next(self, latent: Tensor, action: Tensor) -> tuple[Tensor, Tensor, Tensor | None]:
        """Predict the next latent, the [M] reward and, if episodes can end, that [M] logit."""
        following, outcomes = self.dynamics(latent, joined(latent, action))
        outcomes = outcomes.float()
        return following, outcomes[:, 0], outcomes[:, 1] if self.spec.can_terminate else None

    def Q(self, latent: Tensor, action: Tensor) -> Tensor:
        """Return each critic's values, as [E, M]."""
        return self.critics(joined(latent, action)) * self.value_scale

    def min_Q(self, latent: Tensor, action: Tensor) -> Tensor:
        values = self.Q(latent, action)
        return values.amin(0) if len(values) > 1 else values.squeeze(0)


class Actor(nn.Module):
    """pi, the DDPG policy."""

    def __init__(self, config: ModelConfig, spec: Spec) -> None:
        super().__init__()
        self.net = Stack(*_trunk(config, config.latent), Linear(config.width, spec.action_size))

    def forward(self, latent: Tensor) -> Tensor:
        return self.unbounded(latent).tanh()

    def unbounded(self, latent: Tensor) -> Tensor:
        return self.net(latent).float()


class TDMPCModel(Model):
    def __init__(
        self, config: TDMPCConfig, spec: Spec, seed: int, accelerator: Accelerator
    ) -> None:
        if spec.discrete:
            raise UnsupportedTaskError(
                "TD-MPC needs continuous (Box) actions. For Discrete ones, use a preset under "
                "muzero/ or introspective/"
            )
        super().__init__(spec, accelerator, config.model.normalize)
        with seeded(seed):
            self.told = Weights(TOLD(config.model, spec), accelerator)
            self.actor = Weights(Actor(config.model, spec), accelerator)

    def encode(self, obs: Obs) -> Tensor:
        return self.told.network.h(self.normalizer(obs))


def perturb(action: Tensor, noise: Tensor) -> Tensor:
    """Add clipped noise and keep to [-1, 1]. Gradients pass as if nothing had been clamped."""
    noisy = (action.detach() + noise.clamp(-NOISE_CLIP, NOISE_CLIP)).clamp_(-1, 1)
    return noisy + (action - action.detach()) if action.requires_grad else noisy
