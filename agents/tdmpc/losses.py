"""TD-MPC's losses, as pure functions of networks and a batch."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from ..bonuses.curiosity import prediction_error
from ..common.encoders import reconstruction_target, rows_of
from ..core import Obs, Spec
from .config import TDMPCConfig
from .model import SMOOTHING, TOLD, Actor, perturb

_MAX_TERM = 1e4
_CONTRAST_SHARPNESS = 4.0


class Batch(NamedTuple):
    obs: Obs  # [H + 1, B, ...]
    action: Tensor  # [H, B, A]
    reward: Tensor  # [H, B] with the weighted bonus (Eq. 17)
    terminal: Tensor  # [H, B]
    valid: Tensor  # [H, B]
    weight: Tensor  # [B] importance weights
    num_demos: int = 0  # slices at the head of the batch that are demonstrations
    rarity: Tensor | float = 1.0  # from 0 to 1, how far the value comes from rare events


class Rollout(NamedTuple):
    """The model, unrolled along a batch's actions, and what it should have predicted."""

    model: TOLD
    batch: Batch
    latents: Tensor  # [H + 1, B, Z]
    rewards: Tensor  # [H, B]
    endings: Tensor | None  # [H, B] logits
    td_errors: Tensor  # [E, H, B]
    target_latents: Tensor  # [H, B, Z]


Terms = dict[str, tuple[float, Callable[[Rollout], Tensor]]]


def reward_loss(x: Rollout) -> Tensor:
    return (x.rewards - x.batch.reward).square()


def td_loss(x: Rollout, huber: float = 0.0) -> Tensor:
    """The TD loss: (Q(z, a) - r - discount min Q'(z', pi(z')))^2, summed over the critics.

    Past `huber` it is linear, or the large errors at endings would swamp the model's other losses.
    """
    squares = x.td_errors.square()
    if huber:
        squares = squares - (x.td_errors.abs() - huber).relu().square()
    return squares.sum(0)


def consistency_loss(x: Rollout) -> Tensor:
    return prediction_error(x.latents[1:], x.target_latents)


def termination_loss(x: Rollout) -> Tensor:
    assert x.endings is not None
    return F.binary_cross_entropy_with_logits(x.endings, x.batch.terminal.float(), reduction="none")


def reconstruction_loss(x: Rollout) -> Tensor:
    assert x.model.decoder is not None
    seen = reconstruction_target(x.model.spec, rows_of(x.batch.obs, slice(1, None)))
    return prediction_error(x.model.decoder(x.latents[1:].flatten(0, 1)), seen).view_as(x.rewards)


def contrast_loss(x: Rollout) -> Tensor:
    """InfoNCE: the surprise at each predicted latent's own target, given all H x B of them."""
    predicted, targets = (z.flatten(0, 1).float() for z in (x.latents[1:], x.target_latents))
    # Minus the squared distance, up to a constant in each row.
    nearness = 2 * predicted @ targets.T - targets.square().sum(1)
    logits = nearness * (_CONTRAST_SHARPNESS / targets.shape[1])
    return -logits.log_softmax(1).diagonal().view_as(x.rewards)


def latent_size_loss(x: Rollout) -> Tensor:
    return (x.latents[:-1].float().square().mean(-1) - 1).relu()


def model_terms(config: TDMPCConfig, spec: Spec) -> Terms:
    """Return each term of the model's loss with its weight. A term is [H, B]."""
    paper: Terms = {
        "reward": (config.loss.reward, reward_loss),
        "value": (config.loss.value, partial(td_loss, huber=config.loss.huber)),
        "consistency": (config.loss.consistency, consistency_loss),
    }
    optional = {
        "termination": (config.loss.reward if spec.can_terminate else 0, termination_loss),
        "reconstruction": (config.model.reconstruction, reconstruction_loss),
        "contrast": (config.loss.contrast, contrast_loss),
        "latent_size": (config.loss.latent_size, latent_size_loss),
    }
    return paper | {name: term for name, term in optional.items() if term[0]}


def td_targets(config: TDMPCConfig, batch: Batch, next_values: Tensor) -> Tensor:
    """The [H, B] lambda-returns within each slice. Beyond the paper, a real ending stops them."""
    discounts, targets = (~batch.terminal).float() * config.discount, list[Tensor]()
    for t in reversed(range(len(next_values))):
        following = next_values[t]
        if targets and config.loss.td_lambda:
            trace = batch.valid[t + 1] * config.loss.td_lambda * batch.rarity
            following = following.lerp(targets[0], trace)
        targets.insert(0, batch.reward[t] + discounts[t] * following)
    return torch.stack(targets)


def unroll(
    config: TDMPCConfig,
    model: TOLD,
    target: TOLD,
    actor: Actor,
    batch: Batch,
    noise: Tensor,
    curiosity: Callable[[Tensor, Tensor], Tensor] | None = None,
) -> Rollout:
    """`curiosity` adds to the rewards, given the latents and their targets."""
    H, B = batch.reward.shape
    if batch.weight.shape != (B,) or not batch.valid.shape == batch.terminal.shape == (H, B):
        raise ValueError("a batch's weights must be [B], and its masks [H, B]")

    with torch.no_grad():
        following = rows_of(batch.obs, slice(1, None))
        encoded = latent_target = target.h(following)
        if config.loss.bootstrap_encoder == "online":
            encoded = model.h(following)
        action = perturb(actor(encoded), config.noise.smoothing * noise.flatten(0, 1))
        next_values = target.min_Q(encoded, action).view(H, B)

    rollout, rewards, endings = [model.h(rows_of(batch.obs, slice(1)))], [], []
    for action in batch.action:
        latent, reward, ending = model.next(rollout[-1], action)
        rollout.append(latent)
        rewards.append(reward)
        endings += [] if ending is None else [ending]
    latents = torch.stack(rollout)
    values = model.Q(latents[:-1].flatten(0, 1), batch.action.flatten(0, 1)).view(-1, H, B)
    logits, targets = torch.stack(endings) if endings else None, latent_target.view(H, B, -1)
    if curiosity:
        bonus = curiosity(latents.detach(), targets)
        batch = batch._replace(reward=batch.reward + bonus)
    td_errors = values - td_targets(config, batch, next_values)
    return Rollout(model, batch, latents, torch.stack(rewards), logits, td_errors, targets)


def model_loss(config: TDMPCConfig, rollout: Rollout) -> tuple[Tensor, dict[str, Tensor], Tensor]:
    """Eq. 23: sum_t decay^t (c1 reward_t + c2 value_t + c3 consistency_t + ...), divided by H.

    Returns the total, each term before its weight, and [B] TD errors for priorities.
    """
    batch, H = rollout.batch, len(rollout.rewards)
    steps = _decays(config, H, batch.valid.device) * batch.valid
    table = model_terms(config, rollout.model.spec).items()
    # A slice's sum is capped, as in TD-MPC, and past the cap it gives no gradient.
    terms = {
        name: ((term(rollout) * steps).sum(0).clamp(max=_MAX_TERM) * batch.weight).mean()
        for name, (_, term) in table
    }
    total = torch.stack([terms[name] * (weight / H) for name, (weight, _) in table]).sum()
    return total, terms, (rollout.td_errors.detach().abs().sum(0) * steps).sum(0)


def policy_loss(
    config: TDMPCConfig, critic: TOLD, actor: Actor, latents: Tensor, batch: Batch, noise: Tensor
) -> Tensor:
    """-sum_t decay^t min Q(z_t, pi(z_t)), over as many latents as the [T, B, A] noise covers.

    Beyond the paper: the optional terms of `loss.saturation`, `imitation` and `cloning`.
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
    if config.loss.imitation or batch.num_demos:
        distances = (action[:B] - batch.action[0]).square().sum(-1)
        is_demo = torch.arange(B, device=noise.device) < batch.num_demos
        cloning = is_demo.float() * config.loss.cloning
        pull = (config.loss.imitation * values.detach().abs().mean() + cloning) * distances
        costs = costs + F.pad(pull[None], (0, 0, 0, T - 1))
    reached = torch.cat([batch.valid[:1], batch.valid])[:T]
    return (costs * (_decays(config, T, noise.device) * reached)).sum() / B


def _decays(config: TDMPCConfig, steps: int, device: torch.device) -> Tensor:
    return config.loss.decay ** torch.arange(steps, device=device)[:, None]
