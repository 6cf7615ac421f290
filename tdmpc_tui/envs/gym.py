"""Gymnasium tasks, the user's own included."""

import logging
import os
import sys
import warnings
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from PIL import Image, ImageOps

from ..config.env import EnvConfig
from ..errors import InputError, did_you_mean
from ..runs.folder import inside_run
from . import gl
from .base import ActionBounds, Env, SimulationError

log = logging.getLogger(__name__)

_DEFAULT_FPS = 30


class GymEnv(Env):
    def __init__(self, address: str, config: EnvConfig) -> None:
        module, _, self._id = address.rpartition(":")
        if module:
            _import_users_module(module)
        self._env = _make(self._id, config)
        super().__init__(config, self._env.spec.max_episode_steps if self._env.spec else None)
        self.seconds_per_step = 1 / (self._env.metadata.get("render_fps") or _DEFAULT_FPS)
        self._observation: Any = None

        actions, observations = self._env.action_space, self._env.observation_space
        if isinstance(actions, spaces.Discrete):
            action_size = int(actions.n)
        elif isinstance(actions, spaces.Box) and np.issubdtype(actions.dtype, np.floating):
            action_size = int(np.prod(actions.shape))
            self._bounds = ActionBounds(actions.low, actions.high)
        else:
            raise InputError(f"{self._id} has the action space {actions}. Use Box or Discrete.")
        if not observations.is_np_flattenable:
            raise InputError(f"{self._id} has observations of no fixed size: {observations}.")
        discrete = isinstance(actions, spaces.Discrete)
        self.spec = self._make_spec(spaces.flatdim(observations), action_size, discrete, ends=True)

    def native_action(self, action: np.ndarray) -> Any:
        space = self._env.action_space
        if isinstance(space, spaces.Discrete):
            return int(space.start + action)
        return self._bounds(action).astype(space.dtype)

    def flatten(self, observation: object) -> np.ndarray:
        return np.array(spaces.flatten(self._env.observation_space, observation), np.float32)

    def render(self, width: int, height: int, camera: str | None = None) -> np.ndarray:
        if camera is not None:
            raise InputError("--camera is for Control Suite tasks. Use env.kwargs for gym: tasks.")
        if self._env.render_mode != "rgb_array":
            raise InputError(f"{self._id} cannot be drawn: it has no render mode 'rgb_array'.")
        if "mujoco" in sys.modules:
            os.environ["MUJOCO_GL"] = gl.backend()  # Gymnasium reads it on the first frame
        image = Image.fromarray(np.asarray(self._env.render(), np.uint8)).convert("RGB")
        return np.asarray(ImageOps.pad(image, (width, height)))

    def close(self) -> None:
        self._env.close()

    def _reset(self, seed: int) -> None:
        try:
            self._observation, _ = self._env.reset(seed=seed)
        except _simulator_errors() as error:
            raise SimulationError(f"{type(error).__name__}: {error}") from error

    def _advance(self, action: np.ndarray) -> tuple[float, bool, bool]:
        try:
            self._observation, reward, terminal, truncated, _ = self._env.step(action)
        except _simulator_errors() as error:
            raise SimulationError(f"{type(error).__name__}: {error}") from error
        return np.asarray(reward, float).item(), bool(terminal), bool(truncated)

    def _state(self) -> object:
        return self._observation


def _simulator_errors() -> tuple[type[Exception], ...]:
    """What an unstable simulation raises. Anything else is a bug, and ends the run."""
    mujoco_errors = [sys.modules["mujoco"].FatalError] if "mujoco" in sys.modules else []
    return (RuntimeError, ArithmeticError, np.linalg.LinAlgError, *mujoco_errors)


def _make(env_id: str, config: EnvConfig) -> gymnasium.Env:
    os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
    os.environ.setdefault("SDL_AUDIODRIVER", "dummy")
    os.environ.setdefault("SDL_VIDEODRIVER", "dummy")
    # SDL would otherwise take SIGINT and SIGTERM, which are how a run is told to save.
    os.environ.setdefault("SDL_NO_SIGNAL_HANDLERS", "1")
    kwargs: dict[str, Any] = {"disable_env_checker": True, **config.kwargs}
    if config.episode_limit:
        kwargs["max_episode_steps"] = config.episode_limit
    try:
        with warnings.catch_warnings(action="ignore"), gl.disabled():
            _hear_mujoco(env_id)
            env = gymnasium.make(env_id, **kwargs)
            if env.render_mode is None and "rgb_array" in env.metadata.get("render_modes", ()):
                env.close()
                env = gymnasium.make(env_id, **kwargs, render_mode="rgb_array")
    except gymnasium.error.UnregisteredEnv:
        hint = did_you_mean(env_id, gymnasium.registry)
        raise InputError(f"Gymnasium has no environment '{env_id}'.{hint}") from None
    except (gymnasium.error.Error, ImportError, TypeError, ValueError) as error:
        raise InputError(f"Cannot make {env_id}: {error}") from None
    return env


def _hear_mujoco(env_id: str) -> None:
    """Left alone, it prints a deprecation on every load, and leaves a log in the current folder."""
    entry_point = getattr(gymnasium.registry.get(env_id), "entry_point", "")
    if "mujoco" in sys.modules or "mujoco" in str(entry_point):
        import_module("mujoco").set_mju_user_warning(_pass_on)


def _pass_on(warning: str) -> None:
    if "deprecated" not in warning:
        log.warning("MuJoCo: %s", warning)


def _import_users_module(name: str) -> None:
    """Import an installed module, or one in the current folder, but never one in a run folder."""
    if not inside_run(Path.cwd()) and str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    parts = name.split(".")
    for depth in range(1, len(parts) + 1):  # finding a.b imports a, so each is checked in turn
        try:
            found = find_spec(".".join(parts[:depth]))
        except (ImportError, ValueError) as error:
            raise InputError(f"Cannot import '{name}': {error}.") from None
        if found is None:
            raise InputError(f"No module '{name}' is installed or lies in {Path.cwd()}.")
        places = [found.origin] if found.has_location else found.submodule_search_locations
        if any(place and inside_run(Path(place)) for place in places or ()):
            raise InputError(f"'{name}' lies in a run folder, and nothing is imported from one.")
    try:
        with gl.disabled():
            import_module(name)
    except Exception as error:
        raise InputError(f"Importing '{name}' failed: {type(error).__name__}: {error}") from None
