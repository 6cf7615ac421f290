"""The environments of training, whose unfinished episodes can be saved and restored."""

import logging
from collections.abc import Sequence
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np

from ..agents.core import OBSERVATION, Step
from .base import Env, Outcome, TaskState, warn_once
from .errors import SimulationError, TaskError
from .spaces import Obs
from .vector import Episode, Progress, VectorEnv, stack

log = logging.getLogger(__name__)

# Unstable episodes in a row that fail a run: before any episode has been completed, and after.
MAX_FAILURES_AT_FIRST, MAX_FAILURES = 10, 100


class TrainingEnvs(VectorEnv):
    """Endless episodes. One that becomes unstable is dropped, and the next begins at once."""

    def __init__(self, envs: Sequence[Env], seed: int) -> None:
        super().__init__(envs, seed)
        self.episodes = self.dropped = 0
        self._actions: list[list[np.ndarray]] = [[] for _ in envs]
        # While the simulators are not where this class has them: the first one's task state, and
        # every one's fingerprint, as they last were.
        self._left: tuple[TaskState, list[dict[str, int]]] | None = None

    def step(self, actions: np.ndarray | None = None) -> Step:
        """If the task raises, nothing of the step is recorded, so the run can still be saved."""
        if self._left:
            for reason in self._return(self._left[1]):
                warn_once(f"Evaluation borrowed a training environment. {reason}")
        try:
            moves = [self._move(index, actions) for index in range(len(self.envs))]
        except BaseException:
            self._left = self._progress[0].start, [{} for _ in self.envs]
            raise
        self.finished = []
        for index, move in enumerate(moves):
            self._record(index, move, actions)
        return self._gather([move.outcome for move in moves], [not x.outcome for x in moves])

    def task_state(self) -> TaskState:
        """Return the state of the first environment's task, in which the policy is evaluated."""
        return self._left[0] if self._left else self.envs[0].task_state()

    def partial_return(self) -> float:
        """Return the mean of what the latest episodes have earned so far."""
        return fmean(progress.total for progress in self._progress)

    def lend(self) -> Env:
        """Return the first environment for other use. The next step restores its episode."""
        self._left = self.task_state(), self._fingerprints()
        if not self._actions[0] and self._progress[0].over:
            self._progress[0].start = self._left[0]
        return self.envs[0]

    def state(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        """Return JSON values, and arrays: the latest observations and each episode's actions."""
        values = {
            "env_step": self.env_step,
            "episodes": self.episodes,
            "dropped": self.dropped,
            "progress": [dict(vars(progress)) for progress in self._progress],
            "fingerprints": self._fingerprints(),
        }
        actions = {f"actions.{index}": np.array(taken) for index, taken in enumerate(self._actions)}
        return values, actions | {_saved_name(key): x for key, x in stack(self._obs).items()}

    def load_state(self, values: dict[str, Any], arrays: dict[str, np.ndarray]) -> list[str]:
        """Reset with each episode's seed and take its actions again, which suits any seeded task.

        Return a sentence for each way in which that did not restore the task exactly.
        """
        self.env_step, self.episodes = values["env_step"], values["episodes"]
        self.dropped = values["dropped"]
        self._progress = [Progress(**progress) for progress in values["progress"]]
        for index in range(len(self.envs)):
            self._obs[index] = {key: arrays[_saved_name(key)][index] for key in self.spec.obs}
            self._actions[index] = list(arrays[f"actions.{index}"])
        return self._return(values.get("fingerprints", [{} for _ in self.envs]))

    def _move(self, index: int, actions: np.ndarray | None) -> "_Move":
        env, progress = self.envs[index], self._progress[index]
        errors: list[SimulationError] = []
        before, steps = env.elapsed, 0
        if actions is not None and not progress.over:
            try:
                outcome = _training_step(env, actions[index])
            except SimulationError as error:
                errors.append(error)
                steps = env.elapsed - before
            else:
                result = env.result(progress.total + outcome.reward) if outcome.last else None
                return _Move(outcome.obs, env.elapsed - before, errors, outcome, result)
        number, most = progress.number, MAX_FAILURES if self.episodes else MAX_FAILURES_AT_FIRST
        while progress.errors + len(errors) < most or not errors:
            number, start = number + 1, env.task_state()
            try:
                obs = env.reset(self._episode_seed(index, number))
            except SimulationError as error:
                errors.append(error)
            else:
                begun = Progress(number, 0.0, False, progress.errors + len(errors), start)
                return _Move(obs, steps, errors, begun=begun)
        raise TaskError(
            f"{env.name} became unstable in {most} episodes in a row: {errors[-1]}"
        ) from errors[-1]

    def _record(self, index: int, move: "_Move", actions: np.ndarray | None) -> None:
        self._obs[index] = move.obs
        self.env_step += move.env_steps
        for error in move.errors:
            self.dropped += 1
            if self.dropped <= 10 or not str(self.dropped)[1:].strip("0"):  # 20, 30, 100, 200, ...
                log.warning("Dropped an episode (%d so far): %s", self.dropped, error)
        if move.begun:
            self._progress[index], self._actions[index] = move.begun, []
            return
        assert move.outcome is not None and actions is not None
        progress = self._progress[index]
        progress.total += move.outcome.reward
        self._actions[index].append(actions[index].copy())
        if move.result:
            progress.over, progress.errors = True, 0
            self.episodes += 1
            total, figures = move.result
            self.finished.append(Episode(index, total, self.envs[index].elapsed, figures))

    def _fingerprints(self) -> list[dict[str, int]]:
        return self._left[1] if self._left else [env.fingerprint() for env in self.envs]

    def _return(self, fingerprints: list[dict[str, int]]) -> list[str]:
        """Bring each simulator to where its episode was, and say how any of them fell short."""
        reasons = []
        for index, (env, progress) in enumerate(zip(self.envs, self._progress, strict=True)):
            env.trial = None
            env.load_task_state(progress.start)
            if progress.over and not self._actions[index]:
                continue
            if not self._retrace(index):
                ending = "" if progress.over else ", which ends here"
                reasons.append(f"{env.name} did not retrace its latest episode{ending}.")
                progress.over, progress.start, self._actions[index] = True, env.task_state(), []
                continue
            now = env.fingerprint()
            if changed := [x for x, crc in fingerprints[index].items() if now.get(x) != crc]:
                reasons.append(
                    f"{env.name} has other values of {', '.join(changed[:5])} than it had. A task "
                    "saves what outlives an episode with state_dict() and load_state_dict()."
                )
        self._left = None
        return list(dict.fromkeys(reasons))

    def _retrace(self, index: int) -> bool:
        env, progress = self.envs[index], self._progress[index]
        total, last = 0.0, False
        try:
            obs = env.reset(self._episode_seed(index, progress.number))
            for action in self._actions[index]:
                if last:
                    return False
                obs, reward, last, _ = _training_step(env, action)
                total += reward
        except SimulationError:
            return False
        pairs: list[Any] = [(obs[key], self._obs[index][key]) for key in obs]
        pairs.append((total, progress.total))
        return last == progress.over and all(np.allclose(a, b, 1e-4, 1e-5) for a, b in pairs)


def _training_step(env: Env, action: np.ndarray) -> Outcome:
    outcome = env.step(action)
    return outcome._replace(last=True) if 0 < env.config.training_limit <= env.elapsed else outcome


class _Move(NamedTuple):
    """What one environment did in a step: it acted, with an `outcome`, or else it has `begun`."""

    obs: Obs
    env_steps: int
    errors: list[SimulationError]
    outcome: Outcome | None = None
    result: tuple[float, dict[str, float]] | None = None  # if the episode is over
    begun: Progress | None = None


def _saved_name(key: str) -> str:
    return "obs" if key == OBSERVATION else f"obs.{key}"
