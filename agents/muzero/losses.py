"""Value targets and the unrolled loss, as pure functions. K is the number of unrolled steps."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from ..common.encoders import rows_of
from ..core import Obs
from .actions import Actions
from .config import MuZeroConfig
from .model import Networks
from .support import Support


class Batch(NamedTuple):
    obs: Obs  # [1, B, ...], or [K + 1, B, ...] for the losses that need them
    action: Tensor  # [K, B, ...] random from where the episode has ended
    reward: Tensor  # [K, B] 0 from there
    value: Tensor  # [K + 1, B] 0 at and after a real ending
    candidates: Tensor  # [K + 1, B, C, ...]
    action_weights: Tensor  # [K + 1, B, C] 0 where there is no policy target
    real: Tensor  # [K, B] whether a step was really taken
    has_reward: Tensor  # [K, B] a real step, or one in the absorbing state
    has_value: Tensor  # [K + 1, B]
    weight: Tensor  # [B] importance weights


def value_targets(reward: Tensor, bootstrap: Tensor, at: Tensor, discount: float) -> Tensor:
    """z_k = sum_{k <= i < b} discount^(i - k) u_i + discount^(b - k) v_b, as [K + 1, B].

    `reward` is [W, B]. Position k bootstraps `at` position b, from `bootstrap`: each [K + 1, B].
    """
    k = torch.arange(len(at), device=at.device)[:, None, None]
    i = torch.arange(len(reward), device=at.device)[:, None]
    counted = (i >= k) & (i < at[:, None])
    rewards = (discount ** (i - k).clamp(min=0) * counted * reward).sum(1)
    return rewards + discount ** (at - k[:, 0]).clamp(min=0) * bootstrap


def unrolled_loss(
    config: MuZeroConfig, model: Networks, actions: Actions, support: Support, batch: Batch
) -> tuple[Tensor, dict[str, Tensor], Tensor]:
    """Eq. 1, with the gradient scaling of Appendix G: the total, its terms, and [B] value errors.

    Beyond the paper: EfficientZero's consistency loss, here with no projection head, and
    `model.reconstruction`.
    """
    K, B = batch.reward.shape
    if batch.weight.shape != (B,) or batch.value.shape != (K + 1, B):
        raise ValueError("a batch's weights must be [B], and its values [K + 1, B]")
    latent = model.h(rows_of(batch.obs, slice(1)))
    rollout, rewards = [latent], []
    for action in batch.action:
        latent, reward = model.g(latent, action)
        rollout.append(latent)
        rewards.append(reward)
        latent = torch.lerp(latent.detach(), latent, 0.5)  # the same value, and half the gradient
    latents = torch.cat(rollout)
    value, policy = (head.unflatten(0, (K + 1, B)) for head in model.f(latents))

    root = {  # each [K + 1, B]
        "policy": -(batch.action_weights * actions.log_likelihood(policy, batch.candidates)).sum(
            -1
        ),
        "value": support.cross_entropy(value, batch.value) * batch.has_value,
    }
    terms = {name: term[0] + term[1:].mean(0) for name, term in root.items()}
    terms["reward"] = support.cross_entropy(torch.stack(rewards), batch.reward)
    terms["reward"] = (terms["reward"] * batch.has_reward).mean(0)
    total = terms["policy"] + config.loss.value * terms["value"] + terms["reward"]
    if config.loss.consistency:
        with torch.no_grad():
            seen = model.h(rows_of(batch.obs, slice(1, None)))
        alike = F.cosine_similarity(latents[B:].flatten(1).float(), seen.flatten(1).float())
        terms["consistency"] = ((1 - alike).view(K, B) * batch.real).mean(0)
        total = total + config.loss.consistency * terms["consistency"]
    if model.decoder:
        error = model.reconstruction_error(latents[B:], rows_of(batch.obs, slice(1, None)))
        terms["reconstruction"] = (error.view(K, B) * batch.real).mean(0)
        total = total + config.model.reconstruction * terms["reconstruction"]

    errors = (support.decode(value[0].detach()) - batch.value[0]).abs()
    means = {name: term.mean() for name, term in terms.items()}
    return (total * batch.weight).mean(), means, errors * batch.has_value[0]
