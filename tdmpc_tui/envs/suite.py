"""DeepMind Control Suite tasks."""

import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from importlib import import_module
from typing import Any

import numpy as np

from ..config.env import EnvConfig
from ..config.tasks import SUITE_TASKS
from ..errors import InputError, did_you_mean
from . import gl
from .base import ActionBounds, Env, SimulationError


@contextmanager
def _quiet() -> Iterator[None]:
    """MuJoCo's warnings (a deprecation on every load of the cheetah) are not our user's."""
    logger, placeholder = logging.getLogger("absl"), logging.NullHandler()
    was_disabled, logger.disabled = logger.disabled, True
    logging.root.addHandler(placeholder)  # finding none, absl would add one that prints
    try:
        yield
    finally:
        logging.root.removeHandler(placeholder)
        logger.disabled = was_disabled


import_module("absl.logging")  # it must be the one to make its logger
with gl.disabled(), _quiet():
    from dm_control import suite
    from dm_control.rl.control import PhysicsError

    from .renderer import Renderer

_CAMERAS = {"quadruped": 2}  # its first camera is too far away to show the legs


class _WithoutContexts:
    """quadruped-escape opens dm_control's GL context at every reset unless there is none."""

    contexts = None


class SuiteEnv(Env):
    def __init__(self, name: str, config: EnvConfig, seed: int) -> None:
        domain, task = SUITE_TASKS[name]
        try:
            with _quiet():
                env = suite.load(domain, task, task_kwargs={"random": seed, **config.kwargs})
        except (TypeError, ValueError) as error:
            raise InputError(f"{name} does not take these env.kwargs: {error}") from None
        self.task, self.physics = env.task, env.physics
        if name == "quadruped-escape":
            self.physics.__class__ = type("Physics", (_WithoutContexts, type(self.physics)), {})
        self.seconds_per_step = env.control_timestep()
        self._substeps = round(self.seconds_per_step / self.physics.timestep())
        own_limit = env._step_limit
        super().__init__(config, round(own_limit) if np.isfinite(own_limit) else None)

        actions = env.action_spec()
        self._bounds = ActionBounds(actions.minimum, actions.maximum)
        self._default_camera = _CAMERAS.get(domain, 0)
        self._renderers: dict[tuple[int, int, bool], Renderer] = {}
        state_size = len(self.flatten(self._state()))
        self.spec = self._make_spec(state_size, actions.shape[0], False, ends=domain == "lqr")

    def native_action(self, action: np.ndarray) -> np.ndarray:
        return self._bounds(action)

    def flatten(self, observation: Any) -> np.ndarray:
        observation = getattr(observation, "observation", observation)  # a dm_env.TimeStep
        parts = observation.values() if isinstance(observation, Mapping) else [observation]
        return np.concatenate([np.ravel(part) for part in parts], dtype=np.float32)

    def render(self, width: int, height: int, camera: str | None = None) -> np.ndarray:
        return self._draw(width, height, self._camera_id(camera), plain=False)

    def close(self) -> None:
        while self._renderers:
            self._renderers.popitem()[1].close()

    def _reset(self, seed: int) -> None:
        self.task.random.seed(seed)
        with _simulating(), self.physics.reset_context():
            self.task.initialize_episode(self.physics)
        for renderer in self._renderers.values():
            renderer.upload_terrain()

    def _advance(self, action: np.ndarray) -> tuple[float, bool, bool]:
        # dm_control's own step, less the observations that an action repeat would throw away.
        with _simulating():
            self.task.before_step(action, self.physics)
            self.physics.step(self._substeps)
        self.task.after_step(self.physics)
        discount = self.task.get_termination(self.physics)
        return self._reward(), discount == 0, discount is not None

    def _reward(self) -> float:
        return float(self.task.get_reward(self.physics))

    def _state(self) -> object:
        return self.task.get_observation(self.physics)

    def _pixels(self, size: int) -> np.ndarray:
        return self._draw(size, size, self._default_camera, plain=True)

    def _draw(
        self, width: int, height: int, camera: int, plain: bool, data: Any = None
    ) -> np.ndarray:
        key = (width, height, plain)
        if key not in self._renderers:
            self._renderers[key] = Renderer(self.physics.model.ptr, width, height, plain)
        return self._renderers[key].draw(data or self.physics.data.ptr, camera)

    def _camera_id(self, camera: str | None) -> int:
        if camera is None:
            return self._default_camera
        model = self.physics.model.ptr
        names = [model.camera(index).name for index in range(model.ncam)]
        if camera in names:
            return names.index(camera)
        if camera.isdecimal() and int(camera) < len(names):
            return int(camera)
        listed = ", ".join(f"{index} ({name})" for index, name in enumerate(names))
        raise InputError(f"Unknown camera '{camera}'.{did_you_mean(camera, names)} Have {listed}.")


@contextmanager
def _simulating() -> Iterator[None]:
    try:
        with _quiet():
            yield
    except PhysicsError as error:
        raise SimulationError(str(error)) from error
