"""Residual convolutions. Planes are [M, height, width, C], which is the quicker layout."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ..common.networks import Activation, Linear, Stack, mlp
from .config import ModelConfig

ACTION_PLANES = 8
_POOLED, _PLACED = 32, 4  # channels in a head
_MEAN_GAIN = 4.0  # a mean varies less than a maximum does
_HALVINGS = 4


class Convolution(nn.Module):
    """3x3, padded."""

    def __init__(self, inputs: int, outputs: int, stride: int = 1, zero: bool = False) -> None:
        super().__init__()
        deviation = 0 if zero else (2 / (9 * inputs)) ** 0.5
        self.weight = nn.Parameter(deviation * torch.randn(outputs, 3, 3, inputs))
        self.bias = nn.Parameter(torch.zeros(outputs))
        self.stride = stride

    def forward(self, x: Tensor) -> Tensor:
        x, weight = x.permute(0, 3, 1, 2), self.weight.permute(0, 3, 1, 2)
        return F.conv2d(x, weight, self.bias, self.stride, padding=1).permute(0, 2, 3, 1)


class Block(nn.Module):
    """It starts as the identity, which lets a deep tower train with no batch normalisation."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.first = Convolution(channels, channels)
        self.second = Convolution(channels, channels, zero=True)

    def forward(self, x: Tensor) -> Tensor:
        return x + self.second(self.first(x).relu())


def blocks(channels: int, count: int) -> list[Activation]:
    return [Block(channels) for _ in range(count)]


def downsampling(inputs: int, channels: int, depth: int) -> list[Activation]:
    """The paper's way from 96x96 to 6x6. A tower of under three blocks has fewer here too."""
    half = max(1, channels // 2)
    steps: list[Activation] = [Convolution(inputs, half, stride=2), torch.relu]
    steps += [*blocks(half, min(2, depth)), Convolution(half, channels, stride=2), torch.relu]
    for _ in range(2):
        steps += [*blocks(channels, min(3, depth)), _pool]
    return steps


def downsampled(side: int) -> int:
    return -(-side // 2**_HALVINGS)


class Head(nn.Module):
    """An MLP over a few channels of every cell, and over the most of each channel in any cell.

    With `head = "mean"` it sees each channel's mean instead of the cells. With `marks`, the last
    outputs are logits of places, and each starts out reading its own.
    """

    def __init__(
        self, config: ModelConfig, shape: tuple[int, ...], outputs: int, marks: Tensor | None = None
    ) -> None:
        super().__init__()
        self.cells, self.channels = shape[0] * shape[1], shape[2]
        self.features = Linear(self.channels, _POOLED)
        self._averages = config.head == "mean"
        summary = _POOLED if self._averages else self.cells * _PLACED
        self.whole = mlp(summary + _POOLED, [config.width], outputs, zero=True)
        self.places = None
        if marks is not None:
            self.places = Stack(
                Linear(self.channels, 1, zero=True),
                self._by_board,
                Linear(self.cells, outputs, zero=True),
            )
            self.places.get_parameter("layers.1.weight").detach()[:, -len(marks) :] = marks.T

    def forward(self, planes: Tensor) -> Tensor:
        cells = planes.reshape(-1, self.channels)
        features = self.features(cells).relu_().view(-1, self.cells, _POOLED)
        summary = (
            features.mean(1) * _MEAN_GAIN if self._averages else features[..., :_PLACED].flatten(1)
        )
        outputs = self.whole(torch.cat([summary, features.amax(1)], 1))
        return outputs if self.places is None else outputs + self.places(cells)

    def _by_board(self, x: Tensor) -> Tensor:
        return x.view(-1, self.cells)


def action_marks(actions: int, height: int, width: int) -> Tensor | None:
    """[A, cells]: each action's place, if the actions are the cells (and a pass) or columns."""
    if actions - height * width in (0, 1):
        return torch.eye(actions, height * width)
    return torch.eye(actions).repeat(1, height) if actions == width else None


def action_planes(actions: int, cells: int, marks: Tensor | None) -> Tensor:
    """First values for a learned [A, cells, planes] table: each action's place, or else a code."""
    if marks is None:
        return torch.randn(actions, 1, ACTION_PLANES).repeat(1, cells, 1)
    return marks[..., None].repeat(1, 1, ACTION_PLANES)


def _pool(x: Tensor) -> Tensor:
    return F.avg_pool2d(x.permute(0, 3, 1, 2), 3, 2, padding=1).permute(0, 2, 3, 1)
