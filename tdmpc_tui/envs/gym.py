"""Gymnasium tasks, the user's own included."""

import logging
import sys
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, nullcontext, suppress
from typing import Any

import gymnasium
import numpy as np
from PIL import Image, ImageOps

from ..config.env import EnvConfig
from ..errors import InputError, RunError, did_you_mean
from . import gl
from .actions import find_action_mask
from .base import Env, TaskState, make_spaces, warn_once
from .errors import SimulationError, TaskError
from .gym_spaces import action_space, needs_flattening, observation_fields
from .isolation import GlobalGenerators, environment, sdl_settings
from .task_state import StateKeeper, layers

log = logging.getLogger(__name__)

_DEFAULT_FPS = 30
_FORMAT_1_LIMIT = 1000
_WELL_SEEDED = ("gymnasium.", "ale_py.")  # they never draw from a global generator

Builder = Callable[..., gymnasium.Env]


class GymEnv(Env):
    def __init__(self, name: str, build: Builder, config: EnvConfig, seed: int) -> None:
        """`build` makes the task, with any keywords beside the user's."""
        self.config, self._build, self._sdl = config, build, sdl_settings()
        self._retired: list[gymnasium.Env] = []
        self._drawing = config.observation == "pixels"
        self._open(draw=self._drawing)
        env = self._env
        try:
            action = action_space(name, env.action_space, config)
            fields = lambda: observation_fields(name, env.observation_space, config)  # noqa: E731
            spaces = make_spaces(config, fields, action, can_terminate=True)
        except InputError:
            env.close()
            raise
        # A wrapper may skip steps or lift the limit, so only the task itself says when it is over.
        registered = env.spec.max_episode_steps if env.spec else None
        limit = (registered or _FORMAT_1_LIMIT) if config.rules == 1 else None
        super().__init__(name, config, spaces, limit)
        self.stated_limit = config.episode_limit or registered or self.limit
        fps = env.metadata.get("render_fps") if isinstance(env.metadata, Mapping) else None
        known = isinstance(fps, int | float | np.number) and 0 < fps < np.inf
        self.seconds_per_step = 1 / float(fps if known else _DEFAULT_FPS)  # type: ignore[arg-type]

        seeded = all(type(layer).__module__.startswith(_WELL_SEEDED) for layer in layers(env))
        self._generators = None if seeded else GlobalGenerators(seed)
        self._isolated: AbstractContextManager[None] = self._generators or nullcontext()
        self._masked = self.spec.discrete and config.rules > 1
        self._legal: np.ndarray | None = None
        self._figures: dict[str, float] = {}
        self._info: Mapping[str, Any] = {}

    @property
    def gymnasium_env(self) -> gymnasium.Env:
        return self._env

    def legal(self) -> np.ndarray | None:
        return self._legal

    def result(self, total: float) -> tuple[float, dict[str, float]]:
        figures = dict(self._figures)
        if "is_success" in self._info:
            succeeded = self._run("step", _is_true, self._info["is_success"])
            figures["success_rate"] = max(figures.get("success_rate", 0), float(succeeded))
        for name in self.config.log_info:
            if f"info/{name}" not in figures:
                hint = did_you_mean(name, map(str, self._info))
                warn_once(f"env.log_info: an episode of {self.name} gave no '{name}'.{hint}")
        return total, figures

    def task_state(self) -> TaskState:
        return self._run("state_dict", self._keeper.state, self._observation is not None)

    def load_task_state(self, state: TaskState, frozen: bool = False) -> None:
        self._run("load_state_dict", self._keeper.load, state, frozen)

    def fingerprint(self) -> dict[str, int]:
        return self._keeper.fingerprint()

    def enable_drawing(self) -> None:
        if not self._drawing and self._env.render_mode is None:
            # Closing one may shut down what others share, such as pygame, so that waits if it can.
            plain = self._env
            try:
                self._open(draw=True)
                self._retired.append(plain)
            except InputError:
                self.close()
                self._open(draw=True)
        self._drawing = True

    def render(self, width: int, height: int, camera: str | None = None) -> np.ndarray:
        if camera is not None:
            raise InputError("--camera is for Control Suite tasks. Use env.kwargs for other tasks.")
        image = Image.fromarray(self._frame()).convert("RGB")
        return np.asarray(ImageOps.pad(image, (width, height)))

    def close(self) -> None:
        for env in (self._env, *self._retired):
            try:
                env.close()
            except (Exception, SystemExit) as error:  # too late to be worth a finished run
                log.warning("%s failed in close: %s: %s", self.name, type(error).__name__, error)

    def _open(self, draw: bool) -> None:
        try:
            self._env = self._build(render_mode="rgb_array") if draw else self._build()
        except InputError as error:
            if not (draw and isinstance(error.__cause__, TypeError)):
                raise
            self._env = self._build()  # it takes no render mode, and may draw all the same
        if self.config.rules == 1 and needs_flattening(self._env.observation_space):
            self._env = gymnasium.wrappers.FlattenObservation(self._env)
        self._keeper = StateKeeper(self._env)
        self._observation: Any = None
        has_masks = self._env.has_wrapper_attr("action_masks")
        self._action_masks = self._env.get_wrapper_attr("action_masks") if has_masks else None

    def _frame(self) -> np.ndarray:
        if gl.GYMNASIUM_RENDERER in sys.modules:
            gl.backend()  # Gymnasium would hide the reason that none works
        try:
            with environment(self._sdl):
                frame = np.asarray(self._run("render", self._env.render))
        except TaskError as error:
            if not isinstance(error.__cause__, NotImplementedError):
                raise
            frame = np.asarray(None)
        if frame.ndim == 3 and frame.shape[-1] == 1:
            frame = frame[..., 0]
        if frame.ndim not in (2, 3) or frame.shape[2:] not in ((), (3,), (4,)):
            raise InputError(
                f"{self.name} cannot be drawn: with render_mode 'rgb_array', render() should "
                "return an image of [height, width, 3] bytes."
            )
        return frame.astype(np.uint8, copy=False)

    def _reset(self, seed: int) -> None:
        if self._generators:
            self._generators.seed(seed)
        self._figures = {}
        with environment(self._sdl):
            self._run("reset", self._reset_task, seed)

    def _advance(self, action: Any) -> tuple[float, bool, bool]:
        return self._run("step", self._step_task, action)

    def _state(self) -> object:
        return self._observation

    def _reset_task(self, seed: int) -> None:
        if self._generators:
            _seed_own_generators(self._env.unwrapped, seed)
        self._observation, info = self._env.reset(seed=seed)
        self._note(info or {})

    def _step_task(self, action: Any) -> tuple[float, bool, bool]:
        own = action.copy() if isinstance(action, np.ndarray) else action  # it may be changed
        self._observation, reward, terminal, truncated, info = self._env.step(own)
        self._note(info := info or {})
        if "success" in info and not self._figures.get("success_rate"):
            self._figures["success_rate"] = float(_is_true(info["success"]))
        for name in self.config.log_info:
            if name in info:
                self._figures[f"info/{name}"] = float(np.asarray(info[name]).item())
        reward = reward if isinstance(reward, float) else np.asarray(reward, float).item()
        return float(reward), bool(terminal), bool(truncated)

    def _note(self, info: Mapping[str, Any]) -> None:
        self._info = info
        if self._masked:
            mask = find_action_mask(self._observation, info)
            if mask is None and callable(self._action_masks):
                mask = self._action_masks()
            self._legal = None if mask is None else self.spaces.action.legal(mask)

    def _run(self, where: str, function: Callable[..., Any], *arguments: Any) -> Any:
        """Call the task's code. Whatever goes wrong in it is reported as the task's own fault."""
        try:
            with self._isolated:
                return function(*arguments)
        except (SimulationError, RunError):
            raise
        except (Exception, SystemExit) as error:
            fault = f"{type(error).__name__}: {error}"
            if isinstance(error, _instabilities(self.config.rules)):
                raise SimulationError(fault) from error
            raise TaskError(f"The environment {self.name} failed in {where}: {fault}") from error


def _seed_own_generators(task: gymnasium.Env, seed: int) -> None:
    """Some tasks ignore the seed of `reset`, draw before they use it, or sample their spaces."""
    if isinstance(getattr(task, "np_random", None), np.random.Generator):
        task.np_random = np.random.default_rng(seed)
    for name in ("observation_space", "action_space"):
        with suppress(AttributeError, NotImplementedError):  # as with a space of the task's own
            getattr(task, name).seed(seed)


def _is_true(flag: Any) -> bool:
    return bool(np.all(flag))


def _instabilities(rules: int) -> tuple[type[Exception], ...]:
    """Return what an unstable simulation raises. Anything else is a bug, and ends the run."""
    known = {"mujoco": "FatalError", "dm_control.rl.control": "PhysicsError"}
    loaded = [getattr(sys.modules[x], name) for x, name in known.items() if x in sys.modules]
    broad = (RuntimeError, ArithmeticError, np.linalg.LinAlgError) if rules == 1 else ()
    return (FloatingPointError, *loaded, *broad)
