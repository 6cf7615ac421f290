"""DeepMind Control Suite tasks."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from PIL import Image

from ..config.env import EnvConfig
from ..config.tasks import SUITE_TASKS
from ..errors import InputError, did_you_mean
from . import gl
from .actions import ActionSpace
from .base import Env, Outcome, make_spaces
from .errors import SimulationError
from .spaces import Field, choose_keys

gl.defer()
with gl.silence_absl():
    from dm_control import suite
    from dm_control.rl.control import PhysicsError
    from mujoco import mjMAXVAL

    from .renderer import Look, Renderer
    from .suite_speedups import speed_up, stepper

_USUAL_LIMIT = 1000  # also for lqr, which has none of its own
_CAMERAS = {"quadruped": 2}  # its first camera is too far away to show the legs


class _WithoutContexts:
    """quadruped-escape opens dm_control's GL context at every reset unless there is none."""

    contexts = None


class SuiteEnv(Env):
    def __init__(self, name: str, config: EnvConfig, seed: int) -> None:
        domain, task = SUITE_TASKS[name]
        try:
            with gl.silence_absl():
                env = suite.load(domain, task, task_kwargs={"random": seed, **config.kwargs})
        except (TypeError, ValueError) as error:
            raise InputError(f"{name} does not take these env.kwargs: {error}") from None
        self.task, self.physics = env.task, env.physics
        if name == "quadruped-escape":
            self.physics.__class__ = type("Physics", (_WithoutContexts, type(self.physics)), {})
        speed_up(self.task, self.physics)
        self.seconds_per_step = env.control_timestep()
        self._control, self._step_physics = self.physics.data.ctrl, stepper(env)
        self._default_camera = _CAMERAS.get(domain, 0)
        self._renderers: dict[tuple[int, int, Look], Renderer] = {}

        bounds, limit = env.action_spec(), env._step_limit
        action = ActionSpace.box(bounds.minimum, bounds.maximum, unbounded=mjMAXVAL)
        spaces = make_spaces(config, lambda: self._fields(config), action, domain == "lqr")
        super().__init__(name, config, spaces, round(limit) if np.isfinite(limit) else _USUAL_LIMIT)

    def step(self, action: np.ndarray) -> Outcome:
        with _simulating(), self.physics.check_invalid_state():
            return super().step(action)

    def render(self, width: int, height: int, camera: str | None = None) -> np.ndarray:
        return self._draw(width, height, self._camera_id(camera), "video")

    def close(self) -> None:
        while self._renderers:
            self._renderers.popitem()[1].close()

    def _fields(self, config: EnvConfig) -> list[Field]:
        state = {key: np.asarray(x) for key, x in self.task.get_observation(self.physics).items()}
        keys = choose_keys(list(state), config.keys)
        return [Field((key,), state[key].shape, state[key].dtype.name) for key in keys]

    def _reset(self, seed: int) -> None:
        self.task.random.seed(seed)
        with _simulating(), self.physics.reset_context():
            self.task.initialize_episode(self.physics)
        for renderer in self._renderers.values():
            renderer.upload_terrain()

    def _advance(self, action: np.ndarray) -> tuple[float, bool, bool]:
        # dm_control's own step, less the observations and checks that an action repeat repeats.
        self._control[:] = action
        self._step_physics()
        self.task.after_step(self.physics)
        discount = self.task.get_termination(self.physics)
        return self._reward(), discount == 0, discount is not None

    def _reward(self) -> float:
        return float(self.task.get_reward(self.physics))

    def _state(self) -> object:
        return self.task.get_observation(self.physics)

    def _pixels(self, size: int) -> np.ndarray:
        if self.config.lighting == "plain":
            return self._draw(size, size, self._default_camera, "plain")
        # Averaging smooths the edges as shrinking a user's large picture does.
        doubled = self._draw(2 * size, 2 * size, self._default_camera, "lit")
        return np.asarray(Image.fromarray(doubled).reduce(2))

    def _draw(
        self, width: int, height: int, camera: int, look: Look, data: Any = None
    ) -> np.ndarray:
        key = (width, height, look)
        if key not in self._renderers:
            self._renderers[key] = Renderer(self.physics.model.ptr, width, height, look)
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
        with gl.silence_absl():
            yield
    except PhysicsError as error:
        raise SimulationError(str(error)) from error
