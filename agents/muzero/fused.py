"""One step of a small MLP model as one compiled call, for searching on a CPU.

There torch spends longer on calling each layer than on its arithmetic. This reads the model's own
weights in place, and a test holds it to `Networks`.
"""

import numba
import numpy as np
import torch
from numpy import ndarray
from torch import Tensor, nn

from ..common.networks import Linear
from .model import Networks, VectorDynamics

Layers = tuple[tuple[ndarray, ndarray], ...]

MAX_WIDTH = 256  # beyond it the weights leave the cache, and BLAS is quicker
_TILE = 4

_compiled = numba.njit(cache=True, error_model="numpy", fastmath={"contract", "reassoc"})


def suits(model: Networks) -> bool:
    if not isinstance(model.dynamics, VectorDynamics) or model.min_max:
        return False
    weight = next(model.parameters())
    sizes = [len(layer.weight) for layer in _linear(model.dynamics) + _linear(model.prediction)]
    small = all(size <= MAX_WIDTH and size % _TILE == 0 for size in sizes)
    return small and weight.is_cpu and weight.dtype == torch.float32


class FusedStep:
    def __init__(self, model: Networks, latents: Tensor, games: int) -> None:
        """`latents` is [nodes x N, Z]. Each call leaves its logits in `scalars` and `policy`."""
        self._latents = latents.numpy().reshape(-1, games, *model.shape)
        self._embedding = [parameter.detach().numpy() for parameter in model.embedding.parameters()]
        self._networks = _layers(model.dynamics), _layers(model.prediction)
        bins, policy_size = model.sizes
        self.scalars, self.policy = torch.zeros(games, 2, bins), torch.zeros(games, policy_size)
        self._outputs = self.scalars.numpy(), self.policy.numpy()

    def __call__(self, nodes: ndarray, action: ndarray, new: int) -> None:
        table, *bias = self._embedding
        code = action @ table + bias[0] if bias else table[action]
        _step(self._latents, nodes, code, new, *self._networks, *self._outputs)


def _linear(network: nn.Module) -> list[Linear]:
    return [layer for layer in network.modules() if isinstance(layer, Linear)]


def _layers(network: nn.Module) -> Layers:
    return tuple((x.weight.detach().numpy(), x.bias.detach().numpy()) for x in _linear(network))


@_compiled
def _step(
    latents: ndarray,
    nodes: ndarray,
    code: ndarray,
    new: int,
    dynamics: Layers,
    prediction: Layers,
    scalars: ndarray,
    policy: ndarray,
) -> None:
    (_, N, Z), bins = latents.shape, scalars.shape[2]
    rows = -(-N // _TILE) * _TILE
    both, following = (
        np.zeros((rows, Z + code.shape[1]), np.float32),
        np.zeros((rows, Z), np.float32),
    )
    for n in range(N):
        _copy(both[n], latents[nodes[n], n], Z)
        _copy(both[n, Z:], code[n], code.shape[1])
    outputs = _mlp(both, dynamics)
    for n in range(N):
        for z in range(Z):
            following[n, z] = both[n, z] + outputs[n, z]
        _standardise(following[n])
        _copy(latents[new, n], following[n], Z)
        _copy(scalars[n, 0], outputs[n, Z:], bins)
    outputs = _mlp(following, prediction)
    for n in range(N):
        _copy(scalars[n, 1], outputs[n], bins)
        _copy(policy[n], outputs[n, bins:], policy.shape[1])


@_compiled
def _copy(destination: ndarray, source: ndarray, count: int) -> None:
    """Far quicker than assigning to a slice."""
    for index in range(count):
        destination[index] = source[index]


@_compiled
def _standardise(x: ndarray) -> None:
    total = squares = np.float32(0)
    for index in range(len(x)):
        total += x[index]
    mean = total / np.float32(len(x))
    for index in range(len(x)):
        squares += (x[index] - mean) ** 2
    scale = np.float32((squares / len(x) + 1e-5) ** -0.5)
    for index in range(len(x)):
        x[index] = (x[index] - mean) * scale


@_compiled
def _mlp(x: ndarray, layers: Layers) -> ndarray:
    for index in range(len(layers)):
        x = _affine(x, *layers[index])
        if index < len(layers) - 1:
            flat = x.reshape(-1)
            for place in range(len(flat)):
                flat[place] = max(flat[place], np.float32(0))
    return x


@_compiled
def _affine(x: ndarray, w: ndarray, bias: ndarray) -> ndarray:
    """x w + bias, four rows and four inputs at a time, which keeps the sums in registers."""
    y = np.empty((len(x), len(bias)), np.float32)
    for rows in range(len(x) // _TILE):
        a, b, c, d = _tile(rows)
        for j in range(len(bias)):
            y[a, j] = y[b, j] = y[c, j] = y[d, j] = bias[j]
        for inputs in range(len(w) // _TILE):
            k = _tile(inputs)
            xa, xb, xc, xd = _four(x, a, k), _four(x, b, k), _four(x, c, k), _four(x, d, k)
            for j in range(len(bias)):
                column = w[k[0], j], w[k[1], j], w[k[2], j], w[k[3], j]
                y[a, j] = _add_products(y[a, j], xa, column)
                y[b, j] = _add_products(y[b, j], xb, column)
                y[c, j] = _add_products(y[c, j], xc, column)
                y[d, j] = _add_products(y[d, j], xd, column)
    return y


@_compiled
def _tile(number: int) -> tuple:
    """Its four indices. Unsigned, since allowing for negative ones halves the speed."""
    first = number * _TILE
    return np.uint64(first), np.uint64(first + 1), np.uint64(first + 2), np.uint64(first + 3)


@_compiled
def _four(x: ndarray, row: int, k: tuple) -> tuple:
    return x[row, k[0]], x[row, k[1]], x[row, k[2]], x[row, k[3]]


@_compiled
def _add_products(total: float, a: tuple, b: tuple) -> float:
    return total + a[0] * b[0] + a[1] * b[1] + a[2] * b[2] + a[3] * b[3]
