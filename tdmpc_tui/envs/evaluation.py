"""The environments of an evaluation."""

import logging
from collections.abc import Sequence

import numpy as np

from ..agents.core import Step
from .base import Env, Outcome, TaskState
from .errors import SimulationError
from .vector import Episode, VectorEnv

log = logging.getLogger(__name__)


class EvaluationEnvs(VectorEnv):
    """A fixed number of episodes, every one of which counts, even if it becomes unstable.

    Each environment plays a fixed share of them, so that short episodes are not favoured. Each
    episode starts from `task_state`, and an environment that has played its share stands still.
    """

    def __init__(
        self, envs: Sequence[Env], seed: int, episodes: int, task_state: TaskState
    ) -> None:
        super().__init__(envs, seed)
        self._episodes, self._task_state = episodes, task_state
        self.remaining = episodes

    def step(self, actions: np.ndarray | None = None) -> Step:
        self.finished = []
        outcomes: list[Outcome | None] = []
        first = []
        for index, progress in enumerate(self._progress):
            acts = actions is not None and not progress.over
            outcomes.append(self._act(index, actions[index]) if acts else None)  # type: ignore[index]
            first.append(outcomes[-1] is None and self._begin(index))
        self.remaining -= len(self.finished)
        return self._gather(outcomes, first)

    def _act(self, index: int, action: np.ndarray) -> Outcome | None:
        env, progress = self.envs[index], self._progress[index]
        before = env.elapsed
        try:
            outcome = env.step(action)
        except SimulationError as error:
            self._fail(index, error)
            return None
        finally:
            self.env_step += env.elapsed - before
        self._obs[index], progress.over = outcome.obs, outcome.last
        progress.total += outcome.reward
        if outcome.last:
            total, figures = env.result(progress.total)
            self.finished.append(Episode(index, total, env.elapsed, figures))
        return outcome

    def _begin(self, index: int) -> bool:
        env, progress = self.envs[index], self._progress[index]
        while (trial := index + len(self.envs) * (progress.number + 1)) < self._episodes:
            env.trial, progress.number, progress.total = trial, progress.number + 1, 0.0
            env.load_task_state(self._task_state, frozen=True)
            try:
                self._obs[index] = env.reset(self._episode_seed(index, progress.number))
            except SimulationError as error:
                self._fail(index, error)
            else:
                progress.over = False
                return True
        return False

    def _fail(self, index: int, error: SimulationError) -> None:
        env, progress = self.envs[index], self._progress[index]
        progress.over = True
        log.info("Evaluation episode %s failed: %s", env.trial, error, extra={"log_only": True})
        self.finished.append(Episode(index, progress.total, env.elapsed, {}, failed=True))
