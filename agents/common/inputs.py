"""Observations on their way into a network."""

import torch
from torch import Tensor

from ..core import Spec, State
from .acceleration import Accelerator
from .normalizer import Normalizer
from .replay import RingReplay

_BLOCK = 32


class Inputs:
    """Images stay bytes. Vectors take the working dtype and, if asked, are standardised."""

    def __init__(self, spec: Spec, normalize: bool, accelerator: Accelerator) -> None:
        self._spec, self._accelerator = spec, accelerator
        self._normalizer = None
        if normalize and len(spec.obs_shape) == 1:
            self._normalizer = Normalizer(spec.obs_shape[0], accelerator.device)

    def __call__(self, obs: Tensor) -> Tensor:
        if self._spec.pixels:
            return obs
        return (self._normalizer(obs) if self._normalizer else obs).to(self._accelerator.dtype)

    def add(self, obs: Tensor) -> None:
        """Count [M, ...] observations in the statistics."""
        if self._normalizer:
            self._normalizer.add(obs)

    def follow(self, replay: RingReplay) -> None:
        """Call after each new row. They are counted a block at a time, which costs far less."""
        if self._normalizer and replay.end % _BLOCK == 0:
            rows = replay.export_rows(max(replay.start, replay.end - _BLOCK), replay.end)
            self.add(rows["obs"].flatten(0, 1))

    def empty(self, *counts: int) -> Tensor:
        dtype = torch.uint8 if self._spec.pixels else torch.float32
        shape = (*counts, *self._spec.obs_shape)
        return torch.zeros(shape, dtype=dtype, device=self._accelerator.device)

    def state(self) -> State:
        return self._normalizer.state() if self._normalizer else {}
