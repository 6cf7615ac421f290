"""Choosing where in the replay buffer a batch's slices begin. Neither way costs O(buffer)."""

import math
from typing import NamedTuple

import torch
from torch import Tensor

from ..settings import PrioritizedReplayConfig
from .replay import ReplayBuffer
from .state import Component, mark

_BLOCK = 256
_MIN_ERROR, _MAX_ERROR = 1e-6, 1e4


class Starts(NamedTuple):
    row: Tensor  # [B]
    env: Tensor  # [B]
    weight: Tensor  # [B] the importance weight of each slice's loss


class UniformSampler(Component):
    """Draws every transition alike, or with `recency` the newer ones more often."""

    def __init__(self, replay: ReplayBuffer, recency: float = 0.0) -> None:
        self._replay, self._recency = replay, recency

    def sample(self, draws: Tensor) -> Starts:
        """Choose B slices with [2, B] uniform draws."""
        oldest, end = self._replay.span
        place = draws[0] + self._recency * draws[0] * (1 - draws[0]) if self._recency else draws[0]
        row = oldest + (place * (end - 1 - oldest)).long()
        env = (draws[1] * self._replay.num_envs).long()
        return Starts(row, env, torch.ones_like(row, dtype=torch.float32))

    def added(self) -> None:
        """Take note of the replay buffer's new row."""

    def report(self, starts: Starts, errors: Tensor) -> None:
        """Take note of a batch's [B] TD errors."""


class PrioritizedSampler(UniformSampler):
    """Prioritised replay (Schaul et al. 2016). It draws a block, and then an entry in it."""

    def __init__(self, replay: ReplayBuffer, exponent: float, importance_exponent: float) -> None:
        super().__init__(replay)
        self._exponent, self._importance_exponent = exponent, importance_exponent
        blocks = math.ceil(replay.rows * replay.num_envs / _BLOCK)
        self._priorities = mark(torch.zeros(blocks, _BLOCK, device=replay.device), "padded")
        self._sums = mark(torch.zeros(blocks, dtype=torch.float64, device=replay.device), "scratch")
        self._highest = torch.ones((), device=replay.device)

    def sample(self, draws: Tensor) -> Starts:
        replay = self._replay
        block = _pick(self._sums, draws[0])
        entry = _pick(self._priorities[block].double(), draws[1][:, None])[:, 0]
        place = block * _BLOCK + entry
        newest = replay.span[1] - 1
        row = newest - (newest - place // replay.num_envs) % replay.rows
        weight = self._priorities[block, entry].clamp(min=_MIN_ERROR) ** -self._importance_exponent
        return Starts(row, place % replay.num_envs, weight / weight.max())

    def added(self) -> None:
        # The row before the newest now has a successor. The newest has none, and the oldest
        # rows have lost the images that their stacks need.
        replay = self._replay
        rows = torch.arange(replay.end - 2, replay.end + replay.history, device=replay.device)
        places = replay.place(rows[:, None], torch.arange(replay.num_envs, device=replay.device))
        priorities = torch.zeros(places.shape, device=replay.device)
        priorities[0] = self._highest * (replay.end > 1)
        self._set(places.flatten(), priorities.flatten())

    def report(self, starts: Starts, errors: Tensor) -> None:
        priorities = (errors.nan_to_num().clamp(max=_MAX_ERROR) + _MIN_ERROR) ** self._exponent
        self._set(self._replay.place(starts.row, starts.env), priorities)
        self._highest.copy_(torch.maximum(self._highest, priorities.max()))

    def refresh(self) -> None:
        self._sums.copy_(self._priorities.double().sum(1))

    def _set(self, places: Tensor, priorities: Tensor) -> None:
        # A slice that was drawn twice keeps the higher, whichever write comes first.
        self._priorities.view(-1).scatter_reduce_(0, places, priorities, "amax", include_self=False)
        blocks = places // _BLOCK
        self._sums[blocks] = self._priorities[blocks].double().sum(1)


def sampler_for(config: PrioritizedReplayConfig, replay: ReplayBuffer) -> UniformSampler:
    if not config.priority_exponent:
        return UniformSampler(replay, config.recency)
    return PrioritizedSampler(replay, config.priority_exponent, config.importance_exponent)


def _pick(masses: Tensor, draws: Tensor) -> Tensor:
    """Draw indices on the last axis in proportion to `masses`, never one of no mass."""
    cumulative = masses.cumsum(-1)
    return torch.searchsorted(cumulative, (1 - draws) * cumulative[..., -1:])
