"""Choosing where in the replay a batch's slices begin. Neither way costs O(replay)."""

import math
from functools import cached_property
from typing import NamedTuple

import torch
from torch import Tensor

from ..core import State
from ..settings import PrioritizedReplayConfig
from .replay import RingReplay

_BLOCK = 256
_MIN_ERROR, _MAX_ERROR = 1e-6, 1e4


class Starts(NamedTuple):
    row: Tensor  # [B]
    env: Tensor  # [B]
    weight: Tensor  # [B] the importance weight of each slice's loss


class UniformSampler:
    """Every transition alike."""

    def __init__(self, replay: RingReplay) -> None:
        self._replay = replay

    def sample(self, draws: Tensor) -> Starts:
        """From [2, B] uniform draws."""
        oldest, end = self._replay.span
        row = oldest + (draws[0] * (end - 1 - oldest)).long()
        env = (draws[1] * self._replay.num_envs).long()
        return Starts(row, env, torch.ones_like(row, dtype=torch.float32))

    def added(self) -> None:
        """The replay has a new row."""

    def report(self, starts: Starts, errors: Tensor) -> None:
        """The [B] TD errors of a batch."""

    def tensors(self) -> list[Tensor]:
        return []

    def state(self) -> State:
        return {}

    def load_state(self, state: State) -> None:
        pass


class PrioritizedSampler(UniformSampler):
    """In proportion to error^exponent (Schaul et al. 2016): first a block, then an entry in it."""

    def __init__(self, replay: RingReplay, exponent: float, importance_exponent: float) -> None:
        super().__init__(replay)
        self._exponent, self._importance_exponent = exponent, importance_exponent
        blocks = math.ceil(replay.rows * replay.num_envs / _BLOCK)
        self._sums = torch.zeros(blocks, dtype=torch.float64, device=replay.device)
        self._highest = torch.ones((), device=replay.device)

    @cached_property
    def _priorities(self) -> Tensor:
        return torch.zeros(len(self._sums), _BLOCK, device=self._replay.device)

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

    def tensors(self) -> list[Tensor]:
        return [self._priorities, self._sums, self._highest]

    def state(self) -> State:
        blocks = math.ceil(self._replay.end * self._replay.num_envs / _BLOCK)
        return {"priorities": self._priorities[:blocks], "highest": self._highest}

    def load_state(self, state: State) -> None:
        self._priorities[: len(state["priorities"])] = state["priorities"]
        self._highest.copy_(state["highest"])
        self._sums.copy_(self._priorities.double().sum(1))

    def _set(self, places: Tensor, priorities: Tensor) -> None:
        # A slice that was drawn twice keeps the higher, whichever write comes first.
        self._priorities.view(-1).scatter_reduce_(0, places, priorities, "amax", include_self=False)
        blocks = places // _BLOCK
        self._sums[blocks] = self._priorities[blocks].double().sum(1)


def sampler_for(config: PrioritizedReplayConfig, replay: RingReplay) -> UniformSampler:
    if not config.priority_exponent:
        return UniformSampler(replay)
    return PrioritizedSampler(replay, config.priority_exponent, config.importance_exponent)


def _pick(masses: Tensor, draws: Tensor) -> Tensor:
    """Indices on the last axis in proportion to `masses`, never one of no mass."""
    cumulative = masses.cumsum(-1)
    return torch.searchsorted(cumulative, (1 - draws) * cumulative[..., -1:])
