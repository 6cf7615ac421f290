"""The losses, as pure functions. T is the length of a slice, and H of an imagined rollout."""

from typing import NamedTuple

import torch
from torch import Tensor

from ..common.encoders import rows_of
from ..core import Obs
from .config import LossConfig
from .world import Gaussian, World


class Observed(NamedTuple):
    total: Tensor
    terms: dict[str, Tensor]  # before their weights
    states: Tensor  # [T, B, Z + D] detached
    embeddings: Tensor  # [T x B, E] detached


def world_loss(
    config: LossConfig,
    world: World,
    obs: Obs,
    action: Tensor,
    continues: Tensor,
    noise: Tensor,
) -> Observed:
    """Half the squared error of each observation, plus a balanced KL with free nats.

    Each [T, B, A] action is the one that led to its observation. Slices start from a zero state.
    """
    T, B = continues.shape
    seen = world.scaled(rows_of(obs))
    embeddings = world.embed(seen)
    state, steps = embeddings.new_zeros(B, world.size), []
    flags = continues[..., None].to(state.dtype)
    for given in zip(action, embeddings.view(T, B, -1), flags, noise.to(state.dtype), strict=True):
        state, posterior = world.observe(state, *given)
        steps.append((state, *posterior))
    states, mean, std = (torch.cat(parts) for parts in zip(*steps, strict=True))

    posterior = Gaussian(mean.float(), std.float())
    prior = Gaussian.of(world.prior(states[:, world.latent :]).float())
    order = -1 if config.reverse_kl else 1
    to_prior = divergence(*(_fixed(posterior), prior)[::order]).mean()
    to_posterior = divergence(*(posterior, _fixed(prior))[::order]).mean()
    floored = to_posterior.clamp(min=config.free_nats), to_prior.clamp(min=config.free_nats)
    errors = torch.stack([_error(*pair) for pair in zip(world.decode(states), seen, strict=True)])
    terms = {"observation": errors.sum(), "kl": to_prior}
    total = config.observation * terms["observation"] + torch.lerp(*floored, config.balance)
    if world.predictor:
        terms["embedding"] = _error(world.predictor(states.detach()), embeddings.detach())
        total = total + terms["embedding"]
    return Observed(total, terms, states.detach().view(T, B, -1), embeddings.detach())


def divergence(first: Gaussian, second: Gaussian) -> Tensor:
    """KL(first || second), summed over the last axis."""
    ratio, gap = first.std / second.std, (first.mean - second.mean) / second.std
    return ((ratio.square() + gap.square() - 1) / 2 - ratio.log()).sum(-1)


def lambda_returns(rewards: Tensor, values: Tensor, discount: float, trace: float) -> Tensor:
    """G_t = r_t + discount ((1 - trace) v_{t+1} + trace G_{t+1}), ending in v.

    [H, M] -> [H - 1, M]. Unrolled, that is a discounted sum, and so one product.
    """
    steps = torch.arange(len(rewards) - 1, device=rewards.device)
    weights = ((discount * trace) ** (steps - steps[:, None]).clamp(min=0)).triu()
    shares = torch.where(steps == len(steps) - 1, 1, 1 - trace)[:, None]
    return weights @ (rewards[:-1] + discount * shares * values[1:])


def _fixed(gaussian: Gaussian) -> Gaussian:
    return Gaussian(gaussian.mean.detach(), gaussian.std.detach())


def _error(predicted: Tensor, actual: Tensor) -> Tensor:
    return (predicted - actual).square().sum(dtype=torch.float32) / (2 * len(actual))
