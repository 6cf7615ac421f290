"""Values and rewards as distributions over the integers -S..S, after squashing."""

import numpy as np
import torch
from torch import Tensor

_SLOPE = 0.001


def squash(x: Tensor) -> Tensor:
    """h(x) = sign(x) (sqrt(|x| + 1) - 1) + 0.001 x"""
    return x.sign() * ((x.abs() + 1).sqrt() - 1) + _SLOPE * x


def unsquash[Numbers: (Tensor, np.ndarray)](y: Numbers) -> Numbers:
    """The inverse of h, in a form that loses little in fp32. It has only operators, so that it
    serves torch and the compiled search alike."""
    sign = (y > 0) * 2.0 - 1
    u = sign * y + (1 + _SLOPE)
    return sign * ((2 * u / ((1 + 4 * _SLOPE * u) ** 0.5 + 1)) ** 2 - 1)


class Support:
    """A game's values lie in [-1, 1], and are not `squashed`: its bins are loss, draw and win."""

    def __init__(self, reach: int, squashed: bool, device: torch.device) -> None:
        self._reach, self.squashed = reach, squashed
        self._bins = torch.arange(-reach, reach + 1, dtype=torch.float32, device=device)

    def mean(self, logits: Tensor) -> Tensor:
        """[..., 2S + 1] -> [...], still squashed."""
        return logits.softmax(-1, dtype=torch.float32) @ self._bins

    def decode(self, logits: Tensor) -> Tensor:
        return unsquash(self.mean(logits)) if self.squashed else self.mean(logits)

    def cross_entropy(self, logits: Tensor, target: Tensor) -> Tensor:
        """Against the [...] target, split between its two neighbouring bins."""
        place = (squash(target) if self.squashed else target).clamp(-self._reach, self._reach)
        shares = (1 - (place[..., None] - self._bins).abs()).clamp(min=0)
        return -(shares * logits.log_softmax(-1, dtype=torch.float32)).sum(-1)
