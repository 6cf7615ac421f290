"""The finished episodes in a replay buffer, each judged a success or a failure."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from ..common.encoders import rows_of
from ..common.replay import ReplayBuffer
from ..common.state import Component, mark
from ..core import Obs, Step
from .config import IntrospectiveSettings

_ENV, _ROW, _LENGTH, _RETURN, _TERMINAL = range(5)


class Labelled(NamedTuple):
    """K decisions from each of B episodes."""

    obs: Obs  # [K x B, ...]
    action: Tensor  # [K x B, ...]
    place: Tensor  # [K, B] each decision's, within its episode
    weight: Tensor  # [K, B] how many decisions each stands for, so 0 past the end
    label: Tensor  # [B] +1 or -1


def successes(
    settings: IntrospectiveSettings, returns: np.ndarray, ended: np.ndarray
) -> np.ndarray:
    if settings.success in ("terminal", "survival"):
        return ended == (settings.success == "terminal")
    if settings.success == "positive" or not len(returns):
        return returns > 0
    # Ties with the quantile count unless they are the worst, which holds both before any reward
    # and once most episodes score the most there is.
    return (returns >= np.quantile(returns, settings.quantile)) & (returns > returns.min())


class Episodes(Component):
    def __init__(self, settings: IntrospectiveSettings, replay: ReplayBuffer) -> None:
        self._settings, self._replay = settings, replay
        self._open = np.zeros((replay.num_envs, 5))
        self._open[:, _ENV] = np.arange(replay.num_envs)
        self._finished = mark(torch.zeros(settings.memory, 5, dtype=torch.float64), "padded")
        # Each one's environment, first row, length and label, on the device for steps to read.
        table = torch.zeros(settings.memory, 4, dtype=torch.long, device=replay.device)
        self._table, self._count = mark(table, "scratch"), mark(table.new_zeros(()), "scratch")
        self.refresh()

    def __len__(self) -> int:
        return self._size

    def observe(self, step: Step) -> bool:
        """Follow the replay buffer's newest row, and say whether the episodes have changed."""
        replay, under_way = self._replay, self._open
        under_way[:, _LENGTH] += 1
        under_way[:, _RETURN] += step.reward
        under_way[step.first, _ROW:] = replay.end - 1, 0, 0, 0
        oldest = replay.end - replay.rows + replay.history
        if not step.last.any() and self._first_row >= oldest:
            return False
        under_way[:, _TERMINAL] = step.terminal
        finished = np.concatenate([self._finished[: len(self)].numpy(), under_way[step.last]])
        kept = finished[finished[:, _ROW] >= oldest][-self._settings.memory :]
        self._finished.zero_()[: len(kept)] = torch.from_numpy(kept)
        self.refresh()
        return True

    def sample(self, draws: Tensor) -> Labelled:
        """Choose episodes uniformly, with [2, B] uniform draws."""
        return self._decisions(self._table[(draws[0] * self._count).long()], draws[1])

    def all(self) -> Labelled:
        chosen = self._table[: len(self)]
        return self._decisions(chosen, torch.full((len(self),), 0.5, device=chosen.device))

    def refresh(self) -> None:
        finished = self._finished.numpy()
        finished = finished[finished[:, _LENGTH] > 0]
        self._size, self._first_row = len(finished), finished[:, _ROW].min(initial=np.inf)
        good = successes(self._settings, finished[:, _RETURN], finished[:, _TERMINAL] > 0)
        table = np.column_stack([finished[:, :_RETURN], np.where(good, 1, -1)])
        self._table[: len(table)] = torch.from_numpy(table)
        self._count.fill_(len(table))

    def _decisions(self, chosen: Tensor, offset: Tensor) -> Labelled:
        env, row, length, label = chosen.T
        K = self._settings.steps
        stride = (length / K).clamp(min=1)
        index = ((torch.arange(K, device=chosen.device)[:, None] + offset) * stride).long()
        rows = row + index * (inside := index < length)
        obs = rows_of(self._replay.observations(rows, env))
        action = self._replay.take("action", rows + (length > 0), env).flatten(0, 1)
        return Labelled(obs, action, index, stride * inside, label.float())
