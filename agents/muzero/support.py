"""Values and rewards as distributions over the integers -S..S, after squashing."""

import numpy as np
import torch
from torch import Tensor

from ..common.state import Component, mark

_SLOPE = 0.001


def signed_hyperbolic(x: Tensor) -> Tensor:
    """h(x) = sign(x) (sqrt(|x| + 1) - 1) + 0.001 x"""
    return x.sign() * ((x.abs() + 1).sqrt() - 1) + _SLOPE * x


def signed_parabolic[Numbers: (Tensor, np.ndarray)](y: Numbers) -> Numbers:
    """The inverse of h, in a form that loses little in fp32. It has only operators, so that it
    serves torch and the compiled search alike."""
    sign = (y > 0) * 2.0 - 1
    u = sign * y + (1 + _SLOPE)
    return sign * ((2 * u / ((1 + 4 * _SLOPE * u) ** 0.5 + 1)) ** 2 - 1)


class Support(Component):
    """A game's values lie in [-1, 1], and are not `squashed`: its bins are loss, draw and win."""

    def __init__(self, reach: int, squashed: bool, device: torch.device) -> None:
        self._reach, self.squashed = reach, squashed
        self._bins = mark(torch.arange(-reach, reach + 1.0, device=device), "scratch")

    def mean(self, logits: Tensor) -> Tensor:
        """[..., 2S + 1] -> [...], still squashed."""
        return logits.softmax(-1, dtype=torch.float32) @ self._bins

    def decode(self, logits: Tensor) -> Tensor:
        return signed_parabolic(self.mean(logits)) if self.squashed else self.mean(logits)

    def two_hot(self, x: Tensor) -> Tensor:
        """Split each of [...] values between its two neighbouring bins."""
        place = (signed_hyperbolic(x) if self.squashed else x).clamp(-self._reach, self._reach)
        return (1 - (place[..., None] - self._bins).abs()).clamp(min=0)

    def cross_entropy(self, logits: Tensor, target: Tensor) -> Tensor:
        return -(self.two_hot(target) * logits.log_softmax(-1, dtype=torch.float32)).sum(-1)
