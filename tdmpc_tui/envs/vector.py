"""N environments stepped together, whose unfinished episodes can be saved and restored."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

import numpy as np

from ..agents.core import OBSERVATION, Step
from ..errors import RunError
from .base import Env, SimulationError

log = logging.getLogger(__name__)

MAX_ERRORS_IN_A_ROW = 10  # in one environment, with no episode finished in between


class Episode(NamedTuple):
    env: int
    total: float
    length: int  # env steps
    figures: dict[str, float]  # the task's own, such as whether a game was won


@dataclass
class _Progress:
    number: int = -1  # of the environment's episodes, which decides its seed
    total: float = 0.0
    over: bool = True
    errors: int = 0


class VectorEnv:
    def __init__(self, envs: Sequence[Env], seed: int, trials: bool = False) -> None:
        """With `trials`, each environment is told the number of its episode among all."""
        self._trials = trials
        self.envs, self.spec, self._seed = envs, envs[0].spec, seed
        self.env_step = self.episodes = self.dropped = 0
        self.finished: list[Episode] = []  # in the latest step
        self._played = [0] * len(envs)
        self._progress = [_Progress() for _ in envs]
        self._actions: list[list[np.ndarray]] = [[] for _ in envs]
        self._obs: list[np.ndarray] = [np.empty(0) for _ in envs]

    def step(self, actions: np.ndarray | None = None, only: Sequence[bool] | None = None) -> Step:
        """An environment whose episode is over begins the next one, and ignores its action.

        Those left out of `only` stand still.
        """
        count = len(self.envs)
        reward = np.zeros(count, np.float32)
        first, last, terminal = np.zeros((3, count), bool)
        self.finished = []
        for index, (env, progress) in enumerate(zip(self.envs, self._progress, strict=True)):
            if only is not None and not only[index]:
                continue
            if actions is not None and not progress.over:
                before = env.elapsed
                try:
                    outcome = env.step(actions[index])
                except SimulationError as error:
                    self._drop(index, error)
                else:
                    self._obs[index], reward[index], last[index], terminal[index] = outcome
                    self._record(index, actions[index], outcome.reward, outcome.last)
                    continue
                finally:
                    self.env_step += env.elapsed - before
            self._begin(index)
            first[index] = True
        legal, goal = (
            _batched(env.legal() for env in self.envs),
            _batched(env.goal() for env in self.envs),
        )
        obs, goals = (
            {OBSERVATION: np.array(self._obs)},
            None if goal is None else {OBSERVATION: goal},
        )
        return Step(obs, reward, first, last, terminal, legal, goals)

    def state(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        """Counters, and arrays: the latest observations and each episode's actions so far."""
        counters = {"env_step": self.env_step, "episodes": self.episodes, "dropped": self.dropped}
        actions = {f"actions.{index}": np.array(taken) for index, taken in enumerate(self._actions)}
        progress = [asdict(progress) for progress in self._progress]
        return counters | {"progress": progress}, actions | {"obs": np.stack(self._obs)}

    def load_state(self, counters: dict[str, Any], arrays: dict[str, np.ndarray]) -> None:
        """Reset with each episode's seed and take its actions again: that suits any seeded task."""
        self.env_step, self.episodes = counters["env_step"], counters["episodes"]
        self.dropped = counters["dropped"]
        self._progress = [_Progress(**progress) for progress in counters["progress"]]
        self._obs = list(arrays["obs"])
        for index, progress in enumerate(self._progress):
            self._actions[index] = list(arrays[f"actions.{index}"])
            if not progress.over and not self._retrace(index):
                progress.over, self._actions[index] = True, []
                log.warning(
                    "Environment %d did not retrace its unfinished episode, which ends here.", index
                )

    def close(self) -> None:
        for env in self.envs:
            env.close()

    def _begin(self, index: int) -> None:
        progress = self._progress[index]
        while True:
            progress.number += 1
            if self._trials:
                self.envs[index].trial = index + len(self.envs) * self._played[index]
            try:
                self._obs[index] = self.envs[index].reset(self._episode_seed(index))
                break
            except SimulationError as error:
                self._drop(index, error)
        progress.total, progress.over, self._actions[index] = 0.0, False, []

    def _record(self, index: int, action: np.ndarray, reward: float, last: bool) -> None:
        progress = self._progress[index]
        progress.total += reward
        self._actions[index].append(action.copy())
        if last:
            progress.over, progress.errors, self._actions[index] = True, 0, []
            self.episodes += 1
            self._played[index] += 1
            total, figures = self.envs[index].result(progress.total)
            self.finished.append(Episode(index, total, self.envs[index].elapsed, figures))

    def _drop(self, index: int, error: SimulationError) -> None:
        self.dropped += 1
        self._progress[index].errors += 1
        if self._progress[index].errors >= MAX_ERRORS_IN_A_ROW:
            raise RunError(
                f"The simulator failed in {MAX_ERRORS_IN_A_ROW} episodes in a row: {error}"
            )
        log.warning("Dropped an episode (%d so far): %s", self.dropped, error)

    def _retrace(self, index: int) -> bool:
        env = self.envs[index]
        try:
            obs = env.reset(self._episode_seed(index))
            for action in self._actions[index]:
                obs, _, last, _ = env.step(action)
                if last:
                    return False
        except SimulationError:
            return False
        return np.allclose(obs, self._obs[index], rtol=1e-4, atol=1e-5)

    def _episode_seed(self, index: int) -> int:
        keys = [self._seed, index, self._progress[index].number]
        return int(np.random.SeedSequence(keys).generate_state(1)[0])


def _batched(arrays: Iterable[np.ndarray | None]) -> np.ndarray | None:
    given = [array for array in arrays if array is not None]
    return np.array(given) if given else None
