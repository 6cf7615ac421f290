"""RLtools' SAC at its defaults, compiled for this CPU and linked to OpenBLAS."""

import numpy as np
from rltools import SAC

from . import Heat
from .suite import Evaluation, SuiteEnv

_DECISIONS = 1_000_000  # also the size of its replay buffer, as the other peers have


class RLtools:
    def __init__(self, heat: Heat) -> None:
        module = SAC(
            lambda: SuiteEnv(heat, heat.seed),
            enable_evaluation=False,
            force_blas=True,  # it would otherwise go on, slowly, without one
            STEP_LIMIT=_DECISIONS,
        )
        self._state, self._evaluation = module.State(heat.seed), Evaluation(heat)
        self._repeat, self._env_step = heat.action_repeat, 0

    def train_until(self, env_step: int) -> int:
        while self._env_step < env_step:
            if self._state.step():
                raise RuntimeError(f"RLtools has used its {_DECISIONS:,} decisions. Lower --limit.")
            self._env_step += self._repeat
        return self._env_step

    def evaluate(self, needed: float) -> float:
        return self._evaluation(lambda obs: np.stack([*map(self._state.action, obs)]), needed)


build = RLtools
