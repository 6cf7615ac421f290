"""Running statistics of what an agent has seen."""

import torch
from torch import Tensor

from ..core import State
from .state import InPlace

_MIN_VARIANCE = 1e-4
_MAX_DEVIATIONS = 10.0  # a feature that has always been constant may stop being so


class Normalizer:
    """Standardises each feature. Until it is given data it only clips."""

    def __init__(self, size: int, device: torch.device) -> None:
        self._count = torch.zeros((), device=device, dtype=torch.float64)
        self._mean = torch.zeros(size, device=device, dtype=torch.float64)
        self._variance = torch.ones(size, device=device, dtype=torch.float64)
        self._shift = torch.zeros(size, device=device)
        self._scale = torch.ones(size, device=device)

    def __call__(self, x: Tensor) -> Tensor:
        return ((x - self._shift) * self._scale).clamp_(-_MAX_DEVIATIONS, _MAX_DEVIATIONS)

    def add(self, rows: Tensor) -> None:
        """Chan's update, for [M, size] new rows."""
        rows = rows.double()
        share = len(rows) / self._count.add_(len(rows))
        before = rows - self._mean
        self._mean += share * before.mean(0)
        self._variance.lerp_((before * (rows - self._mean)).mean(0), share)
        self._shift.copy_(self._mean)
        self._scale.copy_((self._variance + _MIN_VARIANCE).rsqrt())

    def state(self) -> State:
        moments = {"count": self._count, "mean": self._mean, "variance": self._variance}
        return moments | {"shift": self._shift, "scale": self._scale}


class RunningMean(InPlace):
    """The mean of every value so far, as a scalar on the device."""

    def __init__(self, device: torch.device) -> None:
        self._count = torch.zeros((), device=device, dtype=torch.float64)
        self.value = torch.zeros((), device=device, dtype=torch.float64)

    def add(self, values: Tensor, counted: Tensor) -> None:
        """[M] values, of which those with a 1 in [M] `counted` are taken."""
        self._count += counted.sum()
        self.value += ((values - self.value) * counted).sum() / self._count.clamp(min=1)

    def state(self) -> State:
        return {"count": self._count, "value": self.value}
