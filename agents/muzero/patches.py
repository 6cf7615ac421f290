"""An image encoder that a CPU can afford, for games of small things on a still background."""

import torch
from torch import Tensor

from ..common.encoders import Convolutions
from ..core import ObsSpec

_GAIN = 8.0  # a ball that is smaller than a pixel is faint


class Patches(Convolutions):
    """It sees the newest frame less its mean, and the older ones as the change to the next."""

    def __init__(self, spec: ObsSpec) -> None:
        super().__init__(spec, (16, 32), (4, 4), first_stride=4)
        self._frame = spec.frame_shape[0]

    def forward(self, images: Tensor) -> Tensor:
        x, C = self._scaled(images), self._frame
        newest = x[:, -C:] - x[:, -C:].mean((2, 3), keepdim=True)
        maps = self._convolve(torch.cat([(x[:, C:] - x[:, :-C]) * _GAIN, newest * 2], 1))
        return maps.permute(0, 2, 3, 1).flatten(1)
