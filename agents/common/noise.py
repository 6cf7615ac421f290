"""Random numbers for compiled steps, drawn ahead of each call into fixed tensors."""

import math
from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor

from .state import Component, counter, mark

Shapes = Mapping[str, tuple[int, ...]]

_NONE: Shapes = {}
_STRIDE = 0x9E3779B97F4A7C15  # odd, so that no two draws of one stream share a seed


def derive_seed(*keys: int) -> int:
    """Return an independent 32-bit seed for each list of keys."""
    return int(np.random.SeedSequence([len(keys), *keys]).generate_state(1)[0])


class Noise(Component):
    """Named normal and uniform draws. The whole state is `count`, so it loads on any device."""

    def __init__(
        self, seed: int, device: torch.device, normal: Shapes = _NONE, uniform: Shapes = _NONE
    ) -> None:
        self.seed, self.device, self.count = seed, device, counter()
        self._generator = torch.Generator(device if device.type == "cuda" else "cpu")
        self._views: dict[str, Tensor] = {}
        self._normal = self._allocate(normal, torch.float32)
        # float32 has too few values in [0, 1) to reach every row of a large replay buffer.
        self._uniform = self._allocate(uniform, torch.float64)

    def __getitem__(self, name: str) -> Tensor:
        return self._views[name]

    def redraw(self) -> None:
        self.count += 1
        self._generator.manual_seed((self.seed + int(self.count) * _STRIDE) % 2**63)
        if self._normal.numel():
            self._normal.normal_(generator=self._generator)
        self._uniform.uniform_(generator=self._generator)

    def host_generator(self) -> np.random.Generator:
        """Return a numpy generator that is decided by the latest draw."""
        return np.random.default_rng([self.seed, int(self.count)])

    def _allocate(self, shapes: Shapes, dtype: torch.dtype) -> Tensor:
        sizes = [math.prod(shape) for shape in shapes.values()]
        flat = torch.zeros(sum(sizes), dtype=dtype, device=self.device)
        for (name, shape), part in zip(shapes.items(), flat.split(sizes), strict=False):
            self._views[name] = mark(part.view(shape), "scratch")
        return mark(flat, "scratch")
