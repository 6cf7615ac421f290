"""Curiosity from the agent's own model, with no network of its own."""

from collections.abc import Callable

from torch import Tensor

from ..common.encoders import rows_of
from ..core import Obs
from .bonus import Bonus, Encoder


def prediction_error(predicted: Tensor, actual: Tensor) -> Tensor:
    """Eq. 16: the mean over the latent of (d(h(s), a) - h(s'))^2. [..., Z] -> [...]."""
    return (predicted.float() - actual.float()).square().mean(-1)


class Curiosity(Bonus):
    def __init__(self, encode: Encoder, predict: Callable[[Tensor, Tensor], Tensor]) -> None:
        self._encode, self._predict = encode, predict

    def reward(self, obs: Obs, action: Tensor) -> Tensor:
        H, B = action.shape[:2]
        latents = self._encode(rows_of(obs))
        before, after = latents[:-B], latents[B:]
        return self._size(before, self._predict(before, action.flatten(0, 1)), after).view(H, B)

    def _size(self, before: Tensor, predicted: Tensor, after: Tensor) -> Tensor:
        return prediction_error(predicted, after)
