"""Values that change with the env step."""

from .acceleration import Accelerator
from .state import Component

_LAST_PACE = 0.05


def linear(start: float, end: float, period: int, env_step: int) -> float:
    """Go from `start` to `end` over `period` env steps, and stay there."""
    return end if env_step >= period else start + (end - start) * env_step / period


class Annealing(Component):
    """A factor on learning rates, as a tensor so that it reaches a compiled step."""

    def __init__(self, period: int, accelerator: Accelerator) -> None:
        self._period, self.pace = period, accelerator.scratch().fill_(1)

    def advance(self, env_step: int) -> None:
        if self._period:
            self.pace.fill_(linear(1, _LAST_PACE, self._period, env_step))
