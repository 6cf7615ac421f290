"""The losses, as pure functions of networks and a batch."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from ..bonuses.curiosity import prediction_error
from .config import TDMPCConfig
from .model import SMOOTHING, TOLD, Actor, perturb

_MAX_TERM = 1e4
_CONTRAST_SHARPNESS = 4.0


class Batch(NamedTuple):
    obs: Tensor  # [H + 1, B, ...]
    action: Tensor  # [H, B, A]
    reward: Tensor  # [H, B] with the weighted bonus (Eq. 17)
    terminal: Tensor  # [H, B]
    valid: Tensor  # [H, B]
    weight: Tensor  # [B] importance weights


class ModelLoss(NamedTuple):
    total: Tensor
    terms: dict[str, Tensor]  # before their weights
    latents: Tensor  # [H + 1, B, Z] detached
    errors: Tensor  # [B] TD errors, for priorities


def model_loss(
    config: TDMPCConfig, model: TOLD, target: TOLD, actor: Actor, batch: Batch, noise: Tensor
) -> ModelLoss:
    """Eq. 23: sum_t decay^t (c1 reward_t + c2 value_t + c3 consistency_t), divided by H.

    Beyond the paper: real endings stop the TD target and are learned, at the reward's weight; and
    there are the optional terms of `model.reconstruction`, `loss.contrast` and `loss.latent_size`.
    """
    H, B = batch.reward.shape
    if batch.weight.shape != (B,) or not batch.valid.shape == batch.terminal.shape == (H, B):
        raise ValueError("a batch's weights must be [B], and its masks [H, B]")

    with torch.no_grad():
        following = batch.obs[1:].flatten(0, 1)
        encoded = latent_target = target.h(following)
        if config.loss.bootstrap_encoder == "online":
            encoded = model.h(following)
        action = perturb(actor(encoded), config.noise.smoothing * noise.flatten(0, 1))
        bootstrap = target.min_Q(encoded, action).view(H, B) * ~batch.terminal
        td_target = batch.reward + config.discount * bootstrap

    rollout, rewards, endings = [model.h(batch.obs[0])], [], []
    for action in batch.action:
        latent, reward, ending = model.next(rollout[-1], action)
        rollout.append(latent)
        rewards.append(reward)
        endings += [] if ending is None else [ending]
    latents = torch.stack(rollout)
    values = model.Q(latents[:-1].flatten(0, 1), batch.action.flatten(0, 1)).view(-1, H, B)
    td_errors = values - td_target

    terms = {  # each [H, B]
        "reward": (torch.stack(rewards) - batch.reward).square(),
        "value": td_errors.square().sum(0),
        "consistency": prediction_error(latents[1:], latent_target.view(H, B, -1)),
    }
    weights = [config.loss.reward, config.loss.value, config.loss.consistency]
    if endings:
        terms["termination"] = F.binary_cross_entropy_with_logits(
            torch.stack(endings), batch.terminal.float(), reduction="none"
        )
        weights.append(config.loss.reward)
    if model.decoder:
        decoded = model.decoder(latents[1:].flatten(0, 1))
        terms["reconstruction"] = prediction_error(decoded, following).view(H, B)
        weights.append(config.model.reconstruction)
    if config.loss.contrast:
        terms["contrast"] = contrast(latents[1:].flatten(0, 1), latent_target).view(H, B)
        weights.append(config.loss.contrast)
    if config.loss.latent_size:
        terms["latent_size"] = (latents[:-1].float().square().mean(-1) - 1).relu()
        weights.append(config.loss.latent_size)

    steps = _decays(config, H, noise.device) * batch.valid
    sums = (torch.stack(list(terms.values())) * steps).sum(1)  # [terms, B]
    # The value is capped, as in TD-MPC, and a slice past the cap gives no gradient.
    means = (sums.clamp(max=_MAX_TERM) * batch.weight).mean(1)
    total = torch.stack([weight * mean for weight, mean in zip(weights, means, strict=True)]).sum()
    errors = (td_errors.detach().abs().sum(0) * steps).sum(0)
    named = dict(zip(terms, means.detach(), strict=True))
    return ModelLoss(total / H, named, latents.detach(), errors)


def policy_loss(
    config: TDMPCConfig, critic: TOLD, actor: Actor, latents: Tensor, batch: Batch, noise: Tensor
) -> Tensor:
    """-sum_t decay^t min Q(z_t, pi(z_t)), over as many latents as the [T, B, A] noise covers.

    Beyond the paper: the optional terms of `loss.saturation` and `loss.imitation`.
    """
    T, B, _ = noise.shape
    latents = latents[:T].flatten(0, 1)
    unbounded = actor.unbounded(latents)
    action = perturb(unbounded.tanh(), SMOOTHING * noise.flatten(0, 1))
    values = critic.min_Q(latents, action)
    costs = -values
    if config.loss.saturation:
        costs = costs + config.loss.saturation * unbounded.square().sum(-1)
    costs = costs.view(T, B)
    if config.loss.imitation:
        distances = (action[:B] - batch.action[0]).square().sum(-1)
        pull = config.loss.imitation * values.detach().abs().mean() * distances
        costs = costs + F.pad(pull[None], (0, 0, 0, T - 1))
    reached = torch.cat([batch.valid[:1], batch.valid])[:T]
    return (costs * (_decays(config, T, noise.device) * reached)).sum() / B


def contrast(predicted: Tensor, targets: Tensor) -> Tensor:
    """InfoNCE: the [M] surprise at each of [M, Z] predictions' own target, given all M."""
    predicted, targets = predicted.float(), targets.float()
    # Minus the squared distance, up to a constant in each row.
    nearness = 2 * predicted @ targets.T - targets.square().sum(1)
    return -(nearness * (_CONTRAST_SHARPNESS / targets.shape[1])).log_softmax(1).diagonal()


def _decays(config: TDMPCConfig, steps: int, device: torch.device) -> Tensor:
    return config.loss.decay ** torch.arange(steps, device=device)[:, None]
