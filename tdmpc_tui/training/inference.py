"""A run's checkpoint, loaded to act."""

import os
from collections.abc import Mapping
from typing import Any

import numpy as np

from ..agents.core import OBSERVATION, Decision, Step
from ..config.resolve import override_for_acting
from ..runs.folder import Run
from .evaluation import Evaluator
from .runtime import activate, resolve_runtime
from .saving import load_weights


def load_evaluator(run: Run, checkpoint: str | int, overrides: Mapping[str, Any]) -> Evaluator:
    # The device that a run asked for may not be on this machine.
    config = run.config()
    device = "cpu" if config.runtime.device == "cpu" else "auto"
    config = override_for_acting(config, {"runtime.device": device, **overrides})
    weights, env_step = load_weights(run, checkpoint)
    evaluator = Evaluator(
        config, activate(resolve_runtime(config, run.recorded_status().runtime), config)
    )
    evaluator.load(weights, env_step)
    return evaluator


class TrainedPolicy:
    """Maps the task's own observations to the task's own actions, one decision a call.

    Hold each action for `action_repeat` env steps, and call `reset` between episodes.
    """

    def __init__(self, evaluator: Evaluator, seed: int) -> None:
        self._env, self._policy = evaluator.envs[0], evaluator.policy(1, seed)
        self.action_repeat = self._env.spec.action_repeat
        self.reset()

    def reset(self, goal: Any = None) -> None:
        """LEXA takes a goal: an observation, a name or a picture's path. With none it explores."""
        if isinstance(goal, str | os.PathLike):
            self._env.choose_goal(os.fspath(goal))
            self._env.reset(0)
            goal = self._env.goal()
        elif goal is not None:
            goal = self._env.perceive(goal, True)
        self._goal = None if goal is None else {OBSERVATION: goal[None]}
        self._first = True

    def __call__(self, observation: Any) -> Any:
        """From a vector, dict or time step, an [h, w, 3] image of bytes, or a `pyspiel.State`."""
        return self._env.act(self.decide(observation).action[0])

    def decide(self, observation: Any) -> Decision:
        """In the agent's own terms, with whatever it tells of its reasons."""
        obs, legal = self._env.perceive(observation, self._first), self._env.legal()
        first, no, self._first = np.array([self._first]), np.zeros(1, bool), False
        reward, legal = np.zeros(1, np.float32), None if legal is None else legal[None]
        return self._policy(
            Step({OBSERVATION: obs[None]}, reward, first, no, no, legal, self._goal)
        )
