"""An encoder for each key of an observation. Images are [M, channels x frames, h, w] bytes."""

import math
from collections.abc import Callable, Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ..core import Obs, ObsSpec, Spec

_MOTION_GAIN = 4.0
_MAX_SIDE = 256  # a larger image is first shrunk by averaging
_THUMBNAIL = 8


class Flatten(nn.Module):
    """A vector or a board is its own features."""

    def __init__(self, spec: ObsSpec) -> None:
        super().__init__()
        self.features = math.prod(spec.shape)

    def forward(self, x: Tensor) -> Tensor:
        return x.flatten(1)


class Convolutions(nn.Module):
    """TD-MPC's image encoder: stride 2 with ReLU, flattened to [M, `features`]."""

    def __init__(
        self, spec: ObsSpec, channels: Sequence[int], kernels: Sequence[int], first_stride: int = 2
    ) -> None:
        super().__init__()
        self._shrink = math.ceil(max(spec.shape[1:]) / _MAX_SIDE)
        inputs, sides = spec.shape[0], [math.ceil(side / self._shrink) for side in spec.shape[1:]]
        self.layers = nn.ModuleList()
        for outputs, kernel in zip(channels, kernels, strict=True):
            height, width = (min(kernel, side) for side in sides)
            stride = 2 if self.layers else first_stride
            layer = nn.Conv2d(inputs, outputs, (height, width), stride)
            nn.init.orthogonal_(layer.weight, nn.init.calculate_gain("relu"))
            nn.init.zeros_(layer.get_parameter("bias"))
            self.layers.append(layer)
            inputs, sides = outputs, [max(side - kernel, 0) // stride + 1 for side in sides]
        self.features = inputs * math.prod(sides)

    def forward(self, images: Tensor) -> Tensor:
        return self._convolve(self._scaled(images)).flatten(1)

    def _scaled(self, images: Tensor) -> Tensor:
        x = images.to(next(self.parameters()).dtype).div_(255)
        return x if self._shrink == 1 else F.avg_pool2d(x, self._shrink, ceil_mode=True)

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

    def __init__(self, spec: ObsSpec, channels: int) -> None:
        super().__init__(spec, (channels, channels, 4 * channels), (4, 4, 3))
        self.features, self._frame = 3 * 4 * channels, spec.frame_shape[0]

    def forward(self, images: Tensor) -> Tensor:
        x, C = self._scaled(images), self._frame
        motion = (x[:, C:] - x[:, :-C]).mul_(_MOTION_GAIN)
        maps = self._convolve(torch.cat([motion, x[:, -C:] - 0.5], 1))
        by_row, by_column = maps.mean(3), maps.mean(2)  # [M, C, h] and [M, C, w]
        moments = [
            sums @ torch.linspace(-1, 1, sums.shape[2], device=x.device, dtype=x.dtype)
            for sums in (by_row, by_column)
        ]
        return torch.cat([by_row.sum(2), *moments], 1)


def paper_convolutions(spec: ObsSpec, channels: int = 32) -> Convolutions:
    return Convolutions(spec, [channels] * 4, (7, 5, 3, 3))


class ObsEncoder(nn.Module):
    """Each key's features, side by side as [M, `features`]."""

    def __init__(
        self, spec: Spec, image_encoder: Callable[[ObsSpec], Convolutions] = paper_convolutions
    ) -> None:
        super().__init__()
        encoders = [
            image_encoder(x) if x.kind == "image" else Flatten(x) for x in spec.obs.values()
        ]
        self.by_key, self.features = nn.ModuleList(encoders), sum(x.features for x in encoders)
        self._calls = {key: x.forward for key, x in zip(spec.obs, encoders, strict=True)}

    def forward(self, obs: Obs) -> Tensor:
        return side_by_side([encode(obs[key]) for key, encode in self._calls.items()])


def side_by_side(parts: list[Tensor]) -> Tensor:
    return parts[0] if len(parts) == 1 else torch.cat(parts, 1)


def reconstruction_size(spec: Spec) -> int:
    sizes = (
        x.frame_shape[0] * _THUMBNAIL**2 if x.kind == "image" else math.prod(x.frame_shape)
        for x in spec.obs.values()
    )
    return sum(sizes)


def reconstruction_target(spec: Spec, obs: Obs) -> Tensor:
    """Return each key's newest frame as [M, size]. An image becomes a standardised thumbnail."""
    parts = []
    for key, x in spec.obs.items():
        frame = obs[key][:, -x.frame_shape[0] :].float()
        if x.kind == "image":
            rows, columns = (_tents(side, frame.device) for side in frame.shape[2:])
            frame = (frame @ columns).mT @ rows
            frame = frame - frame.mean(0)
            frame = frame * (frame.square().mean() + 1e-6).rsqrt()
        parts.append(frame.flatten(1))
    return side_by_side(parts)


def _tents(side: int, device: torch.device) -> Tensor:
    """Return each pixel's [side, cells] weights. They overlap, so a small thing's place within a
    cell shows in its neighbours."""
    cells = torch.arange(_THUMBNAIL, device=device)
    places = torch.linspace(0, _THUMBNAIL - 1, side, device=device)[:, None]
    return (1 - (places - cells).abs()).relu() * (_THUMBNAIL / side)


def map_obs(function: Callable[[Tensor], Tensor], obs: Obs) -> Obs:
    return {key: function(x) for key, x in obs.items()}


def rows_of(obs: Obs, steps: slice = slice(None)) -> Obs:
    """Return some `steps` of [T, B, ...] observations as [M, ...] rows."""
    return map_obs(lambda x: x[steps].flatten(0, 1), obs)


def random_shift(images: Tensor, draws: Tensor, reach: int) -> Tensor:
    """Move each of B slices of [T, B, C, h, w] images by up to `reach` pixels, by [2, B] draws."""
    padded = F.pad(images.flatten(0, 1), (reach,) * 4, mode="replicate").contiguous()
    size, plane, line, _ = padded.stride()
    down, right = (draws * (2 * reach + 1)).long().repeat(1, len(images))
    starts = torch.arange(len(padded), device=images.device) * size + down * line + right
    # Each window lies within one run of bytes, which is far quicker to copy than its pixels.
    run = size - 2 * reach * (line + 1)
    runs = padded.as_strided((padded.numel() - run + 1, run), (1, 1)).index_select(0, starts)
    return runs.as_strided(images.shape, (images.shape[1] * run, run, plane, line, 1))
