"""Residual convolutions. Planes are [M, height, width, C], which is the quicker layout."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ..common.networks import Activation, Linear, Stack, mlp

ACTION_PLANES = 8
_HEAD_CHANNELS = 8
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
    return [
        *(Convolution(inputs, half, stride=2), torch.relu, *blocks(half, min(2, depth))),
        *(Convolution(half, channels, stride=2), torch.relu, *blocks(channels, min(3, depth))),
        *(_pool, *blocks(channels, min(3, depth)), _pool),
    ]


def downsampled(side: int) -> int:
    return -(-side // 2**_HALVINGS)


def head(shape: tuple[int, ...], width: int, outputs: int) -> Stack:
    """A 1x1 convolution, and an MLP over all its cells."""
    height, columns, channels = shape
    features = height * columns * _HEAD_CHANNELS
    return Stack(
        lambda x: x.reshape(-1, channels),
        *(Linear(channels, _HEAD_CHANNELS), torch.relu_, lambda x: x.view(-1, features)),
        mlp(features, [width], outputs, zero=True),
    )


def action_planes(actions: int, height: int, width: int) -> Tensor:
    """First values for a learned [A, height, width, planes] table.

    Where the actions are the cells (and a pass) or the columns, half the planes mark that place.
    """
    planes = torch.randn(actions, 1, 1, ACTION_PLANES).repeat(1, height, width, 1)
    if actions - height * width in (0, 1):
        marks = torch.eye(actions, height * width).view(actions, height, width, 1)
    elif actions == width:
        marks = torch.eye(actions).view(actions, 1, width, 1)
    else:
        return planes
    planes *= 0.1
    planes[..., ::2] = 2 * marks
    return planes


def _pool(x: Tensor) -> Tensor:
    return F.avg_pool2d(x.permute(0, 3, 1, 2), 3, 2, padding=1).permute(0, 2, 3, 1)
