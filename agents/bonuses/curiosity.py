"""Curiosity from the agent's own model, with no network of its own."""

from torch import Tensor


def prediction_error(predicted: Tensor, actual: Tensor) -> Tensor:
    """Eq. 16: the mean over the latent of (d(h(s), a) - h(s'))^2. [..., Z] -> [...]."""
    return (predicted.float() - actual.float()).square().mean(-1)
