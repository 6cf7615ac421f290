"""Running sums, from which a run's metrics are made."""

from collections.abc import Mapping, Sequence

import numpy as np
import torch
from torch import Tensor

from .state import Component, mark


class MeanLosses(Component):
    """The mean of each named loss, summed on the device so that an update never waits for it."""

    def __init__(self, names: Sequence[str], device: torch.device) -> None:
        self._names = tuple(names)
        self._sums = mark(torch.zeros(len(names), 2, device=device), "padded")  # count, total

    def add(self, losses: Mapping[str, Tensor]) -> None:
        values = torch.stack([losses[name].detach().float() for name in self._names])
        self._sums += torch.stack([torch.ones_like(values), values], 1)

    def means(self) -> dict[str, float]:
        sums = zip(self._names, self._sums.tolist(), strict=True)
        return {name: total / count for name, (count, total) in sums if count}

    def reset(self) -> None:
        self._sums.zero_()


class EpisodeSums(Component):
    """Named figures, and the number of decisions, summed over each environment's episode."""

    def __init__(self, names: Sequence[str], num_envs: int) -> None:
        self._names = ("decisions", *names)
        self._sums = np.zeros((len(self._names), num_envs))

    def add(self, first: np.ndarray, figures: Sequence[np.ndarray]) -> None:
        """Add the [N] figures of one decision, except where it led to a `first` step."""
        self._sums += (~first, *figures)
        np.copyto(self._sums, 0, where=first)

    def of(self, envs: int | slice) -> dict[str, float]:
        """Return one environment's sums, or the means of several's."""
        means = self._sums[:, envs].reshape(len(self._names), -1).mean(1)
        return dict(zip(self._names, means.tolist(), strict=True))
