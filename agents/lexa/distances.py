"""How far an imagined state is from a goal."""

import torch
import torch.nn.functional as F
from torch import Tensor

from ..common.acceleration import Accelerator
from ..common.networks import mlp
from ..common.state import Component
from ..common.weights import Adam, Weights
from .config import LEXAConfig


def cosine(states: Tensor, goal_states: Tensor) -> Tensor:
    """[H, M, F] against [M, F] -> [H, M]."""
    states = states.float()
    return (states * F.normalize(goal_states.float(), dim=-1)).sum(-1) / (
        states.norm(dim=-1) + 1e-8
    )


class TemporalDistance(Component):
    """The decisions that the achiever takes from one embedding to another, over the horizon."""

    def __init__(self, config: LEXAConfig, embedding: int, accelerator: Accelerator) -> None:
        settings = config.temporal
        network = mlp(2 * embedding, [settings.width] * settings.depth, 1)
        self._online = Weights(network, accelerator)
        self._adam = Adam(self._online, config.behaviour.learning_rate, config.max_grad_norm)
        self._frozen = self._online.frozen()

    def between(self, here: Tensor, there: Tensor) -> Tensor:
        """[..., E] -> [...]. A gradient reaches the embeddings, and not the network."""
        both = torch.cat([here, there.expand_as(here)], -1)
        return self._frozen(both.flatten(0, -2)).view(here.shape[:-1]).float()

    def fit(self, rollouts: Tensor, slices: int, near: Tensor, far: Tensor) -> Tensor:
        """Take one step on [H, M, E] embeddings. Rollout m began in slice m % `slices`.

        [3, pairs] uniform draws choose pairs within a rollout, and [5, negatives] across slices.
        """
        H, M, _ = rollouts.shape
        # A uniform pair of distinct gaps between the steps is a uniform pair of steps i <= j.
        first, second = (near[0] * (H + 1)).long(), (near[1] * H).long()
        second += second >= first
        i, j = torch.minimum(first, second), torch.maximum(first, second) - 1
        same = (near[2] * M).long()

        one = (far[0] * M).long()
        another_slice = (one + 1 + (far[1] * (slices - 1)).long()) % slices
        other = (far[2] * (M // slices)).long() * slices + another_slice
        times = (far[3:] * H).long()

        here = rollouts[torch.cat([i, times[0]]), torch.cat([same, one])]
        there = rollouts[torch.cat([j, times[1]]), torch.cat([same, other])]
        predicted = self._online.network(torch.cat([here, there], 1))[:, 0].float()
        positives, negatives = predicted.tensor_split([len(i)])
        loss = (positives - (j - i) / H).square().mean() + (negatives - 1).square().mean()
        self._adam.minimize(loss)
        return loss.detach()
