"""A run's checkpoint, loaded to act."""

import functools
import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from ..agents.core import Decision, Step
from ..config.resolve import override_for_acting
from ..envs import SimulationError
from ..envs.actions import find_action_mask
from ..envs.errors import ObservationError
from ..envs.observer import Observer
from ..envs.spaces import Obs, Spaces
from ..errors import InputError
from ..runs.folder import Run
from ..runs.trust import require_trust, trust
from .evaluation import Evaluator
from .runtime import activate, resolve_runtime
from .saving import load_checkpoint

if TYPE_CHECKING:
    from ..envs.boards.env import BoardEnv


def load_evaluator(run: Run, checkpoint: str | int, overrides: Mapping[str, Any]) -> Evaluator:
    # The device that a run asked for may not be on this machine.
    config = run.config()
    device = "cpu" if config.runtime.device == "cpu" else "auto"
    config = override_for_acting(config, {"runtime.device": device, **overrides})
    trust(config, task="task" in overrides, wrappers="env.wrappers" in overrides)
    weights, manifest = load_checkpoint(run, checkpoint)
    saved: Mapping[str, Any] = manifest.loop.trainer
    evaluator = Evaluator(
        config,
        activate(resolve_runtime(config, run.recorded_status().runtime), config),
        Spaces.from_json(saved["spaces"]) if "spaces" in saved else None,  # format 1 has none
        before_opening=functools.partial(require_trust, run, config),
    )
    evaluator.load(weights, manifest.env_step, saved.get("task_state"))
    evaluator.masked = saved.get("masked", False)
    return evaluator


class TrainedPolicy:
    """Maps the task's own observations to the task's own actions, one decision a call.

    Hold each action for `action_repeat` env steps, and call `reset` between episodes.
    """

    def __init__(self, evaluator: Evaluator, seed: int) -> None:
        self._evaluator, self._policy = evaluator, evaluator.policy(1, seed)
        self.spaces = evaluator.spaces
        self.action_repeat = self.spaces.spec.action_repeat
        self._observer = Observer(self.spaces)
        self.reset()

    def reset(self, goal: Any = None) -> None:
        """LEXA takes a goal: an observation, a name or a picture's path. With none it explores."""
        if isinstance(goal, str | os.PathLike):
            env = self._evaluator.env
            env.choose_goal(os.fspath(goal))
            env.reset(0)
            goal = env.goal()
        elif goal is not None:
            self._observer.reset()
            goal = self._observe(goal)
        self._goal = None if goal is None else batch_of_one(goal)
        self._observer.reset()
        self._first = True

    def __call__(self, observation: Any, info: Mapping[str, Any] | None = None) -> Any:
        """Act on the task's observation, a dm_env time step or a `pyspiel.State`.

        Give the `info` that came with it too, if that holds an `action_mask`.
        """
        return self._observer.act(self.decide(observation, info).action[0])

    def decide(self, observation: Any, info: Mapping[str, Any] | None = None) -> Decision:
        """Return the agent's own decision, with whatever it tells of its reasons."""
        if self.spaces.spec.two_players:
            board = cast("BoardEnv", self._evaluator.env)
            obs, legal = board.show(observation), board.legal()[None]
        else:
            obs, legal = self._observe(observation), self._legal(observation, info or {})
        first, no, self._first = np.array([self._first]), np.zeros(1, bool), False
        reward = np.zeros(1, np.float32)
        return self._policy(Step(batch_of_one(obs), reward, first, no, no, legal, self._goal))

    def make_env(self) -> Any:
        """Return the Gymnasium task as it is evaluated, with its wrappers and their statistics."""
        env = self._evaluator.open_env()
        if not hasattr(env, "gymnasium_env"):
            env.close()
            raise InputError(f"{env.name} is not a Gymnasium task.")
        env.load_task_state(self._evaluator.task_state, frozen=True)
        return env.gymnasium_env

    def _observe(self, observation: Any, observer: Observer | None = None) -> Obs:
        observation = getattr(observation, "observation", observation)
        rendered = self._evaluator.config.env.observation == "pixels"
        try:
            if rendered and np.asarray(observation).dtype != np.uint8:
                raise ObservationError("it expects an image of [height, width, 3] bytes")
            return (observer or self._observer)(observation)
        except (ObservationError, SimulationError) as error:
            raise InputError(f"The policy cannot act on that: {error}.") from None

    def _legal(self, observation: Any, info: Mapping[str, Any]) -> Any:
        masked = self.spaces.spec.discrete and self._evaluator.config.env.rules > 1
        mask = find_action_mask(observation, info) if masked else None
        try:
            return None if mask is None else self.spaces.action.legal(mask)[None]
        except ObservationError as error:
            raise InputError(f"The policy cannot act on that: {error}.") from None


def batch_of_one(obs: Obs) -> Obs:
    return {key: value[None] for key, value in obs.items()}
