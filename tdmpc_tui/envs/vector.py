"""N environments stepped together: what training and evaluation share."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ..agents.core import Step
from .base import Env, Outcome, TaskState
from .spaces import Obs


class Episode(NamedTuple):
    env: int
    total: float
    length: int  # env steps
    figures: dict[str, float]  # the task's own, such as whether a game was won
    failed: bool = False  # the simulation became unstable, and `total` is what it had earned


@dataclass
class Progress:
    """One environment's latest episode, with all that is needed to play it again."""

    number: int = -1  # among this environment's episodes, which decides its seed
    total: float = 0.0
    over: bool = True
    errors: int = 0  # unstable episodes in a row
    start: TaskState = field(default_factory=dict)  # from just before its reset


class VectorEnv(ABC):
    """Collects what each environment shows into one `Step`."""

    def __init__(self, envs: Sequence[Env], seed: int) -> None:
        self.envs, self.spec, self._seed = envs, envs[0].spec, seed
        self.env_step = 0  # summed over the environments
        self.finished: list[Episode] = []  # in the latest step
        blank = {key: np.zeros(obs.shape, obs.dtype) for key, obs in self.spec.obs.items()}
        self._obs: list[Obs] = [blank for _ in envs]
        self._progress = [Progress() for _ in envs]

    @abstractmethod
    def step(self, actions: np.ndarray | None = None) -> Step:
        """Take one decision in each. One whose episode is over ignores its action, and resets."""

    def close(self) -> None:
        for env in self.envs:
            env.close()

    def _gather(self, outcomes: Sequence[Outcome | None], first: Sequence[bool]) -> Step:
        legal, goals = [env.legal() for env in self.envs], [env.goal() for env in self.envs]
        masks = None
        if any(mask is not None for mask in legal):
            anything = np.ones(self.spec.action_size, bool)
            masks = np.array([anything if mask is None else mask for mask in legal])
        return Step(
            stack(self._obs),
            np.array([each.reward if each else 0 for each in outcomes], np.float32),
            np.array(first),
            np.array([each.last if each else False for each in outcomes]),
            np.array([each.terminal if each else False for each in outcomes]),
            masks,
            None if goals[0] is None else stack(goals),  # type: ignore[arg-type]
        )

    def _episode_seed(self, index: int, number: int) -> int:
        return int(np.random.SeedSequence([self._seed, index, number]).generate_state(1)[0])


def stack(observations: Sequence[Obs]) -> Obs:
    return {key: np.array([obs[key] for obs in observations]) for key in observations[0]}
