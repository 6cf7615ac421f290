"""Curiosity that leads while a task's reward says nothing, and fades as it begins to."""

import math
from collections.abc import Callable

import numpy as np
from torch import Tensor

from ..bonuses.bonus import MAX_BONUS, TINY, Encoder
from ..bonuses.curiosity import Curiosity, prediction_error
from ..common.acceleration import Accelerator
from ..common.state import Component

_FINDS_TO_A_QUARTER = 2.0
_BRIEF_HOLD = 5  # decisions. Rewards that change this often are being won, and not sat on


class Finds(Component):
    """How much a task has said about where to go, in units of one full sparse reward.

    A constant reward says nothing, and nor does a cost of effort. So this is the squared error
    left by fitting the rewards to those two, over their range squared, plus the real endings.
    """

    def __init__(self) -> None:
        self._products = np.zeros((3, 3))  # sums over the steps, among 1, effort and reward
        self._range = np.array([np.inf, -np.inf])
        self._endings = np.zeros(())

    def add(self, action: np.ndarray, reward: np.ndarray, terminal: np.ndarray) -> None:
        rows = np.array([np.ones(len(reward)), np.square(action).mean(1), reward])
        self._products += rows @ rows.T
        self._range[:] = reward.min(initial=self._range[0]), reward.max(initial=self._range[1])
        self._endings += np.count_nonzero(terminal)

    def __float__(self) -> float:
        (count, *totals), (low, high) = self._products[0], self._range
        if not low < high:
            return float(self._endings)
        (effort, both), (_, reward) = self._products[1:, 1:] - np.outer(totals, totals) / count
        unexplained = max(0.0, reward - both**2 / (effort + TINY))
        return float(unexplained / (high - low) ** 2 + self._endings)


class FadingCuriosity(Curiosity):
    """It reads the model's error off each update's own rollout, so it is fresh and nearly free."""

    def __init__(
        self, encode: Encoder, predict: Callable[[Tensor, Tensor], Tensor], accelerator: Accelerator
    ) -> None:
        super().__init__(encode, predict)
        self._finds = Finds()
        self._usual_change = accelerator.zeros() + 1  # over one step, in the latest batch
        self.fade = accelerator.zeros() + 1

    def note(self, action: np.ndarray, reward: np.ndarray, terminal: np.ndarray) -> None:
        """Take in M transitions."""
        self._finds.add(action, reward, terminal)
        self.fade.fill_((1 + float(self._finds) / _FINDS_TO_A_QUARTER) ** -2)

    def of_rollout(
        self, latents: Tensor, targets: Tensor, valid: Tensor, floor: Tensor | float = 0.0
    ) -> Tensor:
        """Return the faded [H, B] bonus, for [H + 1, B, Z] latents and [H, B, Z] targets.

        Each depth has a mean of 0, so that curiosity is no reason to stay alive or to end.
        """

        def mean(x: Tensor) -> Tensor:
            return (x * valid).sum(1, keepdim=True) / valid.sum(1, keepdim=True).clamp(min=1)

        change = prediction_error(latents[:1], targets)
        self._usual_change.copy_((usual := mean(change))[0, 0])
        surprise = _surprise(prediction_error(latents[1:], targets), change, usual)
        # The root tames the long tail, which the reward model would spend itself on.
        bonus = (surprise / (mean(surprise) + TINY)).clamp(max=MAX_BONUS).sqrt()
        return (bonus - mean(bonus)) * self.fade.clamp(min=floor)

    def _size(self, before: Tensor, predicted: Tensor, after: Tensor) -> Tensor:
        error = super()._size(before, predicted, after)
        return _surprise(error, prediction_error(before, after), self._usual_change)


def restlessness(reward: Tensor, valid: Tensor) -> Tensor:
    """The floor of the fade, from a batch's [H, B] rewards. It is at most 8/27.

    An episode that starts inside a goal is paid for keeping still, and ends curiosity with nothing
    learned. So some remains while rewards are held for long, seldom won, and mostly absent.
    """
    pairs = valid[1:] / valid[1:].sum().clamp(min=1)
    steady = reward[1:] == reward[:-1]
    lowest = reward[1:] == reward.where(valid > 0, math.inf).min()
    idle, held, changed = ((pairs * x).sum() for x in (steady & lowest, steady & ~lowest, ~steady))
    return 2 * (held - _BRIEF_HOLD * changed).relu() * idle.square()


def _surprise(error: Tensor, change: Tensor, usual_change: Tensor) -> Tensor:
    """Errors grow with speed. Left so, they would pay for thrashing about, and not for news."""
    return error / (1 + change / (usual_change + TINY))
