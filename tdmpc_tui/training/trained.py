"""A run's checkpoint, loaded to act."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ..agents.core import Step
from ..config.resolve import override_for_acting
from ..errors import InputError
from ..runs.folder import Run
from .evaluation import Evaluator
from .runtime import activate, settle
from .saving import load_weights


def load_evaluator(run: Run, checkpoint: str | int, overrides: Mapping[str, Any]) -> Evaluator:
    # The device that a run asked for may not be on this machine.
    config = run.config()
    device = "cpu" if config.runtime.device == "cpu" else "auto"
    config = override_for_acting(config, {"runtime.device": device, **overrides})
    weights, env_step = load_weights(run, checkpoint)
    evaluator = Evaluator(config, activate(settle(config, run.recorded_status().runtime), config))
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

    def reset(self) -> None:
        self._first = True
        self._frames: list[np.ndarray] = []

    def __call__(self, observation: Any) -> Any:
        """From a vector, dict or time step or, for a pixel agent, an [h, w, 3] image of bytes."""
        obs = self._stack(observation) if self._env.spec.pixels else self._env.flatten(observation)
        if obs.shape != self._env.spec.obs_shape or not np.isfinite(obs).all():
            raise InputError(f"Expected a finite observation of shape {self._env.spec.obs_shape}.")
        no = np.zeros(1, bool)
        step = Step(obs[None], np.zeros(1, np.float32), np.array([self._first]), no, no)
        self._first = False
        return self._env.native_action(self._policy(step).action[0])

    def _stack(self, image: np.ndarray) -> np.ndarray:
        spec = self._env.spec
        if np.shape(image) != (*spec.obs_shape[1:], 3) or image.dtype != np.uint8:
            raise InputError(f"Expected a uint8 image of shape {(*spec.obs_shape[1:], 3)}.")
        frame = image.transpose(2, 0, 1).copy()
        self._frames = [*(self._frames or [frame] * spec.frames)[1:], frame]
        return np.concatenate(self._frames)
