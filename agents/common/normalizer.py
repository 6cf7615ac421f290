"""Running statistics of what an agent has seen."""

import torch
from torch import Tensor

from ..core import Obs, Spec
from .acceleration import Accelerator
from .replay import ReplayBuffer
from .state import Component, mark

_MIN_VARIANCE = 1e-4
_MAX_DEVIATIONS = 10.0  # a feature that has always been constant may stop being so
_BLOCK = 32  # rows that are counted at a time, which costs far less than one by one


class RunningMeanStd(Component):
    """Standardises each feature. Until it is given data it only clips."""

    def __init__(self, size: int, accelerator: Accelerator) -> None:
        self._count = accelerator.zeros(dtype=torch.float64)
        self._mean = accelerator.zeros(size, dtype=torch.float64)
        self._variance = accelerator.zeros(size, dtype=torch.float64) + 1
        self._shift, self._scale = accelerator.zeros(size), accelerator.zeros(size) + 1

    def __call__(self, x: Tensor) -> Tensor:
        return ((x - self._shift) * self._scale).clamp_(-_MAX_DEVIATIONS, _MAX_DEVIATIONS)

    def add(self, rows: Tensor) -> None:
        """Apply Chan's update, for [M, size] new rows."""
        rows = rows.double()
        share = len(rows) / self._count.add_(len(rows))
        before = rows - self._mean
        self._mean += share * before.mean(0)
        self._variance.lerp_((before * (rows - self._mean)).mean(0), share)
        self._shift.copy_(self._mean)
        self._scale.copy_((self._variance + _MIN_VARIANCE).rsqrt())


class ObsNormalizer(Component):
    """Images stay bytes. The other keys take the working dtype, and vectors may be standardised."""

    def __init__(self, spec: Spec, accelerator: Accelerator, standardize: bool) -> None:
        self._spec, self._accelerator = spec, accelerator
        self._keys = {
            key: RunningMeanStd(obs.shape[0], accelerator)
            for key, obs in spec.obs.items()
            if standardize and obs.kind == "vector"
        }

    def __call__(self, obs: Obs) -> Obs:
        obs = obs | {key: standardized(obs[key]) for key, standardized in self._keys.items()}
        dtype = self._accelerator.dtype
        return {key: x.to(dtype) if x.is_floating_point() else x for key, x in obs.items()}

    def track(self, replay: ReplayBuffer) -> None:
        """Count the replay buffer's new observations. Call it after each row."""
        if replay.end % _BLOCK == 0:
            for key, statistics in self._keys.items():
                statistics.add(replay.newest(f"obs.{key}", _BLOCK).flatten(0, 1))


def obs_buffer(spec: Spec, accelerator: Accelerator, *counts: int, saved: bool = False) -> Obs:
    """Return fixed tensors for [*counts, ...] observations."""
    return {
        key: mark(
            accelerator.zeros(*counts, *obs.shape, dtype=getattr(torch, obs.dtype)),
            "saved" if saved else "scratch",
        )
        for key, obs in spec.obs.items()
    }
