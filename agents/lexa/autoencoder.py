"""From an observation to its embedding, and from the model's state back to an observation."""

import math
from functools import partial

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ..common.networks import Activation, Linear, Stack, mlp
from ..core import ObsSpec
from .config import WorldConfig

ACTIVATIONS: dict[str, Activation] = {"elu": partial(F.elu, inplace=True), "relu": torch.relu_}
_SHARPNESS = 8.0


class Keypoints(nn.Module):
    """Where each of a few features is strongest, as (y, x): a spatial softmax (Finn et al., 2016).

    An embedding then changes smoothly as a thing moves, even to where it has never been.
    """

    def __init__(self, inputs: int, channels: int, count: int) -> None:
        super().__init__()
        self.first, self.second = (
            _initialized(nn.Conv2d(inputs, channels, 4, 2)),
            _initialized(nn.Conv2d(channels, count, 3)),
        )

    def forward(self, images: Tensor) -> Tensor:
        maps = self.second(self.first(images).relu_())
        shares = (_SHARPNESS * maps).flatten(2).softmax(-1).view(maps.shape)
        places = torch.linspace(-2, 2, maps.shape[-1], device=maps.device, dtype=maps.dtype)
        return torch.cat([shares.sum(3) @ places, shares.sum(2) @ places], 1)


def image_side(spec: ObsSpec) -> int:
    """Return the side at which an image is modelled: the nearest power of 2, from 16 to 256."""
    return 2 ** min(max(round(math.log2(max(spec.shape[1:]))), 4), 8)


def autoencoder(config: WorldConfig, spec: ObsSpec) -> tuple[nn.Module, nn.Module, int]:
    """Return one key's encoder and decoder, and the size of its embedding."""
    state, act = config.latent + config.memory, ACTIVATIONS[config.activation]
    if spec.kind == "vector":
        size, width = spec.shape[0], config.width
        reader = Stack(mlp(size, [width], width, [act]), act)
        return reader, mlp(state, [width, width], size, [act]), width
    planes, side = spec.shape[0], image_side(spec)
    # The paper's at 64x64. Each halving of the side drops one layer.
    channels = [config.channels * 2**layer for layer in range(int(math.log2(side)) - 2)]
    embedding = 2 * 2 * channels[-1]
    down: list[Activation] = []
    for inputs, outputs in zip([planes, *channels], channels, strict=False):
        down += [_initialized(nn.Conv2d(inputs, outputs, 4, stride=2)), act]
    encoder: nn.Module = Stack(*down, partial(torch.flatten, start_dim=1))
    if config.keypoints:
        encoder, embedding = (
            Keypoints(planes, config.channels, config.keypoints),
            2 * config.keypoints,
        )

    # Its linear layer and the 5x5 transposed convolution after it are one linear map here.
    sizes, kernels = [*channels[-2::-1], planes], [5] * (len(channels) - 3) + [6, 6]
    first = 5 if len(sizes) > 2 else 6
    up: list[Activation] = [
        Linear(state, first * first * sizes[0]),
        partial(_as_planes, side=first),
    ]
    for inputs, outputs, kernel in zip(sizes, sizes[1:], kernels[1 - len(sizes) :], strict=False):
        up += [act, _initialized(nn.ConvTranspose2d(inputs, outputs, kernel, stride=2))]
    return encoder, Stack(*up), embedding


def _as_planes(x: Tensor, side: int) -> Tensor:
    return x.view(len(x), side, side, -1).permute(0, 3, 1, 2)


def _initialized(layer: nn.Conv2d | nn.ConvTranspose2d) -> nn.Module:
    """torch's own first weights shrink a signal at each layer, and a small object is then lost."""
    nn.init.kaiming_normal_(layer.weight, nonlinearity="linear" if layer.transposed else "relu")
    nn.init.zeros_(layer.get_parameter("bias"))
    return layer
