"""The planner: MPPI over any model, for N environments. All randomness comes in as arguments."""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor

from .config import PlannerConfig


class Model(NamedTuple):
    """What planning needs, on M latents at a time."""

    # (latent, action) -> next latent, [M] reward, and the discount on all that follows
    step: Callable[[Tensor, Tensor], tuple[Tensor, Tensor, Tensor | float]]
    # (latent, [M, A] standard normal noise) -> the policy's action
    act: Callable[[Tensor, Tensor], Tensor]
    # (latent, action) -> [M] value
    value: Callable[[Tensor, Tensor], Tensor]


class Search(NamedTuple):
    """The Gaussian over plans, and the elites that it was last fitted to."""

    mean: Tensor  # [H, N, A]
    std: Tensor  # [H, N, A]
    first_actions: Tensor  # [N, elites, A]
    weights: Tensor  # [N, elites]


def policy_plans(model: Model, latent: Tensor, noise: Tensor) -> Tensor:
    """Roll the policy out from [N, Z] latents. The plans are [H, N, S, A], like the noise."""
    latent = latent.repeat_interleave(noise.shape[2], 0)
    actions = [model.act(latent, noise[0].flatten(0, 1))]
    for step_noise in noise[1:]:
        latent, _, _ = model.step(latent, actions[-1])
        actions.append(model.act(latent, step_noise.flatten(0, 1)))
    return torch.stack(actions).view_as(noise)


def score(
    model: Model, latent: Tensor, plans: Tensor, noise: Tensor, active: Tensor | None = None
) -> Tensor:
    """G = sum_t gamma^t R(z_t, a_t) + gamma^H Q(z_H, pi(z_H)), for [H, N, S, A] plans -> [N, S].

    Only the steps marked in [H] `active` count, which lets the horizon grow at a fixed shape.
    """
    latent = latent.repeat_interleave(plans.shape[2], 0)
    total: Tensor | float = 0.0
    weight: Tensor | float = 1.0
    for t, action in enumerate(plans.flatten(1, 2)):
        following, reward, discount = model.step(latent, action)
        if active is not None:
            following = torch.where(active[t], following, latent)
            reward, discount = reward * active[t], torch.where(active[t], discount, 1.0)
        latent, total, weight = following, total + weight * reward, weight * discount
    value = model.value(latent, model.act(latent, noise.flatten(0, 1)))
    return (total + weight * value).nan_to_num(0).view(plans.shape[1:3])


def refit(
    model: Model,
    config: PlannerConfig,
    latent: Tensor,  # [N, Z]
    mean: Tensor,
    std: Tensor,
    proposals: Tensor,  # [H, N, policy_samples, A]
    plan_noise: Tensor,  # [H, N, samples, A]
    value_noise: Tensor,  # [N, samples + policy_samples, A]
    min_std: Tensor,
    active: Tensor | None = None,
) -> Search:
    """Iterate once: draw plans, score them, and move the Gaussian to the best."""
    drawn = torch.addcmul(mean[:, :, None], std[:, :, None], plan_noise).clamp_(-1, 1)
    plans = torch.cat([drawn, proposals], 2)
    scores = score(model, latent, plans, value_noise, active)
    if config.policy_pull and config.policy_samples:
        distances = (plans - proposals.mean(2, keepdim=True)).square().mean((0, 3))
        scores = scores - distances * (scores.mean(1, keepdim=True).abs() * config.policy_pull)
    best, index = scores.topk(config.elites)
    elites = plans.take_along_dim(index[None, :, :, None], 2)  # [H, N, elites, A]
    weights = (config.temperature * best).softmax(-1)
    centre = (weights[..., None] * elites).sum(2)
    spread = (weights[..., None] * (elites - centre[:, :, None]).square()).sum(2).sqrt()
    mean = centre.lerp(mean, config.momentum)
    if active is not None:
        mean = mean * active[:, None, None]
    return Search(mean, spread.clamp(max=config.max_std).maximum(min_std), elites[0], weights)


def warm_start(mean: Tensor, first: Tensor) -> Tensor:
    """Shift the last decision's [H, N, A] mean by one step, or zero it at a [N] `first` one."""
    return torch.cat([mean[1:], torch.zeros_like(mean[:1])]) * ~first[:, None]


def draw_elite(search: Search, draws: Tensor) -> Tensor:
    """Pick an elite by weight with [N] uniform draws, and return its [N, A] first action."""
    index = (search.weights.cumsum(-1)[:, :-1] <= draws[:, None]).sum(-1)
    return search.first_actions.take_along_dim(index[:, None, None], 1)[:, 0]
