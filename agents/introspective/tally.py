"""The paper's figures of merit: how many decisions the training episodes take."""

import numpy as np
import torch

from ..common.state import InPlace
from ..common.sums import EpisodeSums
from ..core import State, Step

RECENT = 30


class Tally(InPlace):
    def __init__(self, num_envs: int) -> None:
        self._under_way = EpisodeSums(1, num_envs)
        self._totals = np.zeros(2)  # finished episodes, and their decisions
        self._recent = np.zeros(RECENT)

    def add(self, step: Step, bonus: np.ndarray) -> None:
        self._under_way.add(step, bonus)
        for env in step.last.nonzero()[0].tolist():
            decisions, _ = self._under_way.of(env)
            self._recent[int(self._totals[0]) % RECENT] = decisions
            self._totals += 1, decisions

    def metrics(self, env: int) -> dict[str, float]:
        (decisions, bonus), (episodes, total) = self._under_way.of(env), self._totals.tolist()
        return {
            "train/intrinsic_reward": bonus,
            "train/decisions": decisions,
            "train/recent_decisions": float(self._recent.sum()) / min(episodes, RECENT),
            "train/mean_decisions": total / episodes,
        }

    def state(self) -> State:
        arrays = {"totals": self._totals, "recent": self._recent}
        return self._under_way.state() | {name: torch.from_numpy(x) for name, x in arrays.items()}
