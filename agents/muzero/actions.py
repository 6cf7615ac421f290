"""The actions that a node offers: all of a discrete space, or samples from a continuous one.

A policy target is a list of `candidates` with their weights, so one form serves both.
"""

import numpy as np
import torch
from numpy import ndarray
from torch import Tensor

from ..common.replay import Columns
from ..core import Spec
from .config import MuZeroConfig

MAX_CANDIDATES = 384  # more than the legal moves of 19x19 Go, or of any chess position
_WIDENING = 3.0


class Discrete:
    def __init__(self, spec: Spec) -> None:
        self.branches, self._kept = spec.action_size, min(spec.action_size, MAX_CANDIDATES)
        self.columns: Columns = {
            "action": ((), torch.long),
            "candidates": ((self._kept,), torch.int32),
            "action_weights": ((self._kept,), torch.float16),
        }

    def prior(self, policy: Tensor) -> Tensor:
        """What `offer` needs of the [M, ...] policy head."""
        return policy

    def offer(self, prior: ndarray, root: bool, rng: np.random.Generator, out: ndarray) -> ndarray:
        """A node's [M, branches] logits. Any sampled actions go to [M, branches, A] `out`."""
        return prior

    def target(
        self, offered: ndarray, action_weights: ndarray, legal: ndarray
    ) -> tuple[ndarray, ndarray]:
        """The legal actions with the largest weights. Spare places hold -1."""
        order = np.argsort(np.where(legal, -action_weights, 1), axis=1)[:, : self._kept]
        rows = np.arange(len(order))[:, None]
        return np.where(legal[rows, order], order, -1), action_weights[rows, order]

    def legal(self, candidates: ndarray) -> ndarray:
        """The [M, branches] mask that a stored target was made with."""
        mask = np.zeros((len(candidates), self.branches + 1), bool)
        mask[np.arange(len(mask))[:, None], candidates.clip(-1, self.branches)] = True
        return mask[:, :-1]

    def log_likelihood(self, policy: Tensor, candidates: Tensor) -> Tensor:
        """[..., K]"""
        return policy.log_softmax(-1, dtype=torch.float32).gather(
            -1, candidates.long().clamp(min=0)
        )

    def random(self, draws: Tensor) -> Tensor:
        """An action for each of [...] uniform draws."""
        return (draws * self.branches).long()


class Sampled:
    """Sampled MuZero (Hubert et al., 2021), with a Gaussian clipped to [-1, 1].

    Branches that are drawn from the policy have a flat prior, or the policy would count twice.
    """

    def __init__(self, spec: Spec, branches: int, min_std: float) -> None:
        self.branches, self._size, self._min_std = branches, spec.action_size, min_std
        self.columns: Columns = {
            "action": ((self._size,), torch.float32),
            "candidates": ((branches, self._size), torch.float16),
            "action_weights": ((branches,), torch.float16),
        }

    def prior(self, policy: Tensor) -> Tensor:
        """[..., 2A]: the means, then the deviations."""
        mean, spread = policy.float().chunk(2, -1)
        return torch.cat([mean.tanh(), self._min_std + (1 - self._min_std) * spread.sigmoid()], -1)

    def offer(self, prior: ndarray, root: bool, rng: np.random.Generator, out: ndarray) -> ndarray:
        noise = rng.standard_normal((len(prior), self.branches, self._size), np.float32)
        noise[:, 0] = 0
        if root:  # as in EfficientZero V2, so that a narrow policy can still be led elsewhere
            noise[:, -(self.branches // 4 or 1) :] *= _WIDENING
        mean, std = prior[:, None, : self._size], prior[:, None, self._size :]
        (mean + std * noise).clip(-1, 1, out)
        return np.zeros(noise.shape[:2], np.float32)

    def target(
        self, offered: ndarray, action_weights: ndarray, legal: ndarray
    ) -> tuple[ndarray, ndarray]:
        return offered, action_weights

    def legal(self, candidates: ndarray) -> ndarray:
        return np.ones((len(candidates), self.branches), bool)

    def log_likelihood(self, policy: Tensor, candidates: Tensor) -> Tensor:
        """[..., K], for each dimension of the action and up to a constant."""
        mean, std = self.prior(policy)[..., None, :].chunk(2, -1)
        return -(((candidates - mean) / std).square() / 2 + std.log()).mean(-1)

    def random(self, draws: Tensor) -> Tensor:
        return draws.float() * 2 - 1


Actions = Discrete | Sampled


def playable(legal: ndarray) -> ndarray:
    """[M, branches]. A game that is over has no legal move, and a search needs one."""
    return legal | ~legal.any(1, keepdims=True)


def actions_for(config: MuZeroConfig, spec: Spec) -> Actions:
    if spec.discrete:
        return Discrete(spec)
    return Sampled(spec, config.sampled_actions, config.model.min_std)
