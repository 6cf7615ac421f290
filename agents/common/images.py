"""Encoding and augmenting stacks of images, which come as [M, 3 x frames, side, side] bytes."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ..core import Spec, UnsupportedTaskError

_MOTION_GAIN = 4.0


class Convolutions(nn.Module):
    """TD-MPC's: stride 2 with ReLU, flattened to [M, `features`]."""

    def __init__(self, spec: Spec, channels: Sequence[int], kernels: Sequence[int]) -> None:
        super().__init__()
        inputs, self.side, _ = spec.obs_shape
        self.layers = nn.ModuleList()
        for outputs, kernel in zip(channels, kernels, strict=True):
            layer = nn.Conv2d(inputs, outputs, kernel, stride=2)
            nn.init.orthogonal_(layer.weight, nn.init.calculate_gain("relu"))
            nn.init.zeros_(layer.get_parameter("bias"))
            self.layers.append(layer)
            inputs, self.side = outputs, (self.side - kernel) // 2 + 1
        if self.side < 1:
            raise UnsupportedTaskError("env.image_size is too small for its convolutions")
        self.features = inputs * self.side**2

    def forward(self, images: Tensor) -> Tensor:
        return self._convolve(self._scaled(images)).flatten(1)

    def _scaled(self, images: Tensor) -> Tensor:
        return images.to(next(self.parameters()).dtype).div_(255)

    def _convolve(self, x: Tensor) -> Tensor:
        x = x.contiguous(memory_format=torch.channels_last)
        for layer in self.layers:
            x = layer(x).relu_()
        return x


class Moments(Convolutions):
    """How much of each feature there is, and where: its sums over the image, times 1, y and x.

    So a pose that is learned in one place is known in every other. The older frames are shown as
    the change from one to the next, which makes velocities stand out from a still background.
    """

    def __init__(self, spec: Spec, channels: int) -> None:
        super().__init__(spec, (channels, channels, 4 * channels), (4, 4, 3))
        self.features = 3 * 4 * channels

    def forward(self, images: Tensor) -> Tensor:
        x = self._scaled(images)
        motion = (x[:, 3:] - x[:, :-3]).mul_(_MOTION_GAIN)
        maps = self._convolve(torch.cat([motion, x[:, -3:] - 0.5], 1))
        places = torch.linspace(-1, 1, self.side, device=x.device, dtype=x.dtype)
        by_row, by_column = maps.mean(3), maps.mean(2)  # each [M, C, side]
        return torch.cat([by_row.sum(2), by_row @ places, by_column @ places], 1)


def random_shift(images: Tensor, draws: Tensor, reach: int) -> Tensor:
    """Move each of B slices of [T, B, C, h, w] images by up to `reach` pixels, by [2, B] draws."""
    steps, count, _, height, width = images.shape
    padded = F.pad(images.flatten(0, 1), (reach,) * 4, mode="replicate")
    down, right = (draws * (2 * reach + 1)).long().repeat(1, steps)
    windows = padded.unfold(2, height, 1).unfold(3, width, 1)  # [M, C, down, right, h, w]
    shifted = windows[torch.arange(steps * count, device=images.device), :, down, right]
    return shifted.view(images.shape)
