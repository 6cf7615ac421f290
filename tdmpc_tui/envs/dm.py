"""A dm_env environment, such as a task of dm_control or its composer, as a Gymnasium one."""

from collections.abc import Mapping
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from mujoco import mjMAXVAL

from . import gl

_WIDTH, _HEIGHT = 640, 480


class DmAdapter(gymnasium.Env):
    render_mode = "rgb_array"

    def __init__(self, env: Any) -> None:
        self.env = env
        self.observation_space = _space(env.observation_spec())
        self.action_space = _space(env.action_spec())
        timed = hasattr(env, "control_timestep")
        self.metadata = {"render_fps": 1 / env.control_timestep() if timed else None}
        if hasattr(env, "_raise_exception_on_physics_error"):
            # Composer would otherwise pass an unstable simulation off as a real ending.
            env._raise_exception_on_physics_error = True

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        task = getattr(self.env, "task", None)
        for random in (getattr(self.env, "random_state", None), getattr(task, "random", None)):
            if seed is not None and isinstance(random, np.random.RandomState):
                random.seed(seed)
        with gl.silence_absl():
            return self.env.reset().observation, {}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        with gl.silence_absl():
            step = self.env.step(action)
        terminal = step.last() and step.discount == 0
        return step.observation, step.reward, terminal, step.last() and not terminal, {}

    def render(self) -> Any:
        if not hasattr(self.env, "physics"):
            return None
        physics = self.env.physics
        buffer = physics.model.vis.global_
        width, height = min(_WIDTH, buffer.offwidth), min(_HEIGHT, buffer.offheight)
        return physics.render(height, width, camera_id=0 if physics.model.ncam else -1)

    def close(self) -> None:
        self.env.close()
        if hasattr(self.env, "physics"):
            self.env.physics.free()  # left to the interpreter's teardown, it prints tracebacks


def _space(spec: Any) -> spaces.Space:
    if isinstance(spec, Mapping):
        return spaces.Dict([(key, _space(part)) for key, part in spec.items()])
    if isinstance(spec, tuple | list):
        return spaces.Tuple([_space(part) for part in spec])
    if hasattr(spec, "num_values"):
        return spaces.Discrete(spec.num_values)
    if spec.dtype.kind in "iu":
        widest = np.iinfo(spec.dtype)
        low, high = getattr(spec, "minimum", widest.min), getattr(spec, "maximum", widest.max)
    elif spec.dtype.kind == "f":
        low, high = getattr(spec, "minimum", -np.inf), getattr(spec, "maximum", np.inf)
        # MuJoCo gives an actuator that has no limits the largest value that it takes.
        low, high = (
            np.where(low == -mjMAXVAL, -np.inf, low),
            np.where(high == mjMAXVAL, np.inf, high),
        )
    elif spec.dtype.kind == "b":
        low, high = False, True
    else:
        return spaces.Space(spec.shape)
    low, high = (np.full(spec.shape, bound, spec.dtype) for bound in (low, high))
    return spaces.Box(low, high, dtype=spec.dtype)
