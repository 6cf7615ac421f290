"""Random numbers for routines, drawn ahead of each call into fixed tensors."""

import math
from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor

from ..core import State

Shapes = Mapping[str, tuple[int, ...]]

_STRIDE = 0x9E3779B97F4A7C15  # odd, so that no two draws of one stream share a seed


def derive_seed(*keys: int) -> int:
    """An independent 32-bit seed for each list of keys."""
    return int(np.random.SeedSequence([len(keys), *keys]).generate_state(1)[0])


class Noise:
    """Named normal and uniform draws. The whole state is `count`, so it loads on any device."""

    def __init__(self, seed: int, device: torch.device, normal: Shapes, uniform: Shapes) -> None:
        self.count = 0
        self._seed = seed
        self._generator = torch.Generator(device if device.type == "cuda" else "cpu")
        self._views: dict[str, Tensor] = {}
        self._normal = self._allocate(normal, torch.float32, device)
        # float32 has too few values in [0, 1) to reach every row of a large replay.
        self._uniform = self._allocate(uniform, torch.float64, device)

    def __getitem__(self, name: str) -> Tensor:
        return self._views[name]

    def redraw(self) -> None:
        self.count += 1
        self._generator.manual_seed((self._seed + self.count * _STRIDE) % 2**63)
        if self._normal.numel():
            self._normal.normal_(generator=self._generator)
        self._uniform.uniform_(generator=self._generator)

    def state(self) -> State:
        return {"draws": torch.tensor(self.count)}

    def load_state(self, state: State) -> None:
        self.count = int(state["draws"])

    def _allocate(self, shapes: Shapes, dtype: torch.dtype, device: torch.device) -> Tensor:
        sizes = [math.prod(shape) for shape in shapes.values()]
        flat = torch.zeros(sum(sizes), dtype=dtype, device=device)
        for (name, shape), part in zip(shapes.items(), flat.split(sizes), strict=False):
            self._views[name] = part.view(shape)
        return flat
