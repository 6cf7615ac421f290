"""Values that change with the env step."""

from .acceleration import Accelerator
from .state import Component

_LAST_PACE = 0.05


def linear(start: float, end: float, period: int, env_step: int) -> float:
    """Go from `start` to `end` over `period` env steps, and stay there."""
    return end if env_step >= period else start + (end - start) * env_step / period


def annealed(period: int, env_step: int) -> float:
    """Fall from 1 to a twentieth over `period` env steps. With 0, stay at 1."""
    return linear(1, _LAST_PACE, period, env_step) if period else 1.0


class Annealing(Component):
    """A factor on learning rates, as a tensor so that it reaches a compiled step.

    It starts again after each period, or a run that is extended would hardly learn.
    """

    def __init__(self, period: int, accelerator: Accelerator) -> None:
        self._period, self.pace = period, accelerator.scratch().fill_(1)

    def advance(self, env_step: int) -> None:
        if self._period:
            self.pace.fill_(annealed(self._period, env_step % self._period))
