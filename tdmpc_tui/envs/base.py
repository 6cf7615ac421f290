"""One environment: action repeat, the time limit and pixel observations, over any simulator."""

from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ..agents.core import OBSERVATION, ObsSpec, Spec
from ..config.env import EnvConfig
from ..errors import InputError

DEFAULT_EPISODE_LIMIT = 1000
_UNBOUNDED = 1e6  # MuJoCo reports an actuator with no limits as +-1e10


class SimulationError(RuntimeError):
    """The simulator lost the current episode. A reset may well work."""


class Outcome(NamedTuple):
    obs: np.ndarray
    reward: float
    last: bool
    terminal: bool


class ActionBounds:
    """Maps [-1, 1] onto each actuator's range. An unbounded actuator keeps a range of 2."""

    def __init__(self, low: np.ndarray, high: np.ndarray) -> None:
        has_low, has_high = low > -_UNBOUNDED, high < _UNBOUNDED
        self.low = np.where(has_low, low, np.where(has_high, high - 2, -1))
        self.high = np.where(has_high, high, self.low + 2)

    def __call__(self, action: np.ndarray) -> np.ndarray:
        share = (action.reshape(self.low.shape) + 1) / 2
        return np.minimum(self.low + share * (self.high - self.low), self.high)


class Env(ABC):
    """A subclass supplies single env steps; this class turns them into decisions."""

    spec: Spec
    seconds_per_step: float  # simulated
    parallel_trials = 10  # the most evaluation episodes to play at once

    def __init__(self, config: EnvConfig, own_limit: int | None) -> None:
        self.config = config
        self.limit = config.episode_limit or own_limit or DEFAULT_EPISODE_LIMIT
        self.elapsed = 0  # env steps into the episode
        self.trial: int | None = None  # in an evaluation, the number of the episode
        self._last_action = 0
        self.on_step: Callable[[], None] | None = None  # called after every env step
        self._frames: deque[np.ndarray] = deque(maxlen=config.frames)

    def reset(self, seed: int) -> np.ndarray:
        """Start the episode that `seed` stands for, whatever came before."""
        self._forget()
        self._reset(seed)
        return self.observation()

    def step(self, action: np.ndarray) -> Outcome:
        """Hold an action in the agent's range for `action_repeat` env steps."""
        native = self.act(action)
        total = 0.0
        for _ in range(self.config.action_repeat):
            reward, terminal, truncated = self._advance(native)
            total += reward if self.config.reward == "task" else terminal
            self.elapsed += 1
            if self.on_step:
                self.on_step()
            if last := terminal or truncated or self.elapsed >= self.limit:
                break
        if not np.isfinite(total):
            raise SimulationError("the reward is not finite")
        return Outcome(self.observation(), total, last, terminal)

    def observation(self) -> np.ndarray:
        if self.config.observation == "pixels":
            return self._stacked_image(self._pixels(self.config.image_size))
        state = self.flatten(self._state())
        if not np.isfinite(state).all():
            raise SimulationError("the observation is not finite")
        return state

    def act(self, action: np.ndarray) -> Any:
        """Note the agent's action, and return it as the simulator takes it."""
        if self.config.show_actions:
            self._last_action = int(action)
        return self.native_action(action)

    def legal(self) -> np.ndarray | None:
        """Which actions are allowed now, if not all are."""
        return None

    def goal(self) -> np.ndarray | None:
        """The observation that this episode is to bring about, if there is one."""
        return None

    def choose_goal(self, goal: str) -> None:
        """Give every episode this goal: a name, or a picture's path."""
        raise InputError("--goal is for goals: tasks, which the presets under lexa/ train on.")

    def result(self, total: float) -> tuple[float, dict[str, float]]:
        """The score of the episode that has ended, and any figures for an evaluation to average."""
        return total, {}

    def perceive(self, observation: Any, first: bool) -> np.ndarray:
        """What the agent would see, given an observation of a simulator that the caller runs."""
        if first:
            self._forget()
        if self.spec.pixels:
            shape = (*self.spec.obs_shape[1:], 3)
            if np.shape(observation) != shape or observation.dtype != np.uint8:
                raise InputError(f"Expected a uint8 image of shape {shape}.")
            return self._stacked_image(observation.copy())
        obs = self.flatten(observation)
        if obs.shape != self.spec.obs_shape or not np.isfinite(obs).all():
            raise InputError(f"Expected a finite observation of shape {self.spec.obs_shape}.")
        return obs

    def _forget(self) -> None:
        self.elapsed = self._last_action = 0
        self._frames.clear()

    def _stacked_image(self, image: np.ndarray) -> np.ndarray:
        frame = image.transpose(2, 0, 1)
        if self.config.show_actions:
            shade = 255 * self._last_action // self.spec.action_size
            frame = np.concatenate([frame, np.full_like(frame[:1], shade)])
        return self._stacked(frame)

    def _stacked(self, frame: np.ndarray) -> np.ndarray:
        self._frames.extend([frame] * (1 if self._frames else self.config.frames))
        return np.concatenate(self._frames)

    def _make_spec(self, state_size: int, action_size: int, discrete: bool, ends: bool) -> Spec:
        config = self.config
        frames = config.frames if config.observation == "pixels" else 0
        if config.show_actions and not (frames and discrete):
            raise InputError("env.show_actions needs pixel observations and discrete actions.")
        channels = (3 + config.show_actions) * frames
        shape = (channels, config.image_size, config.image_size) if frames else (state_size,)
        obs = ObsSpec(shape, "image", frames) if frames else ObsSpec(shape)
        return Spec({OBSERVATION: obs}, action_size, discrete, config.action_repeat, ends)

    def _pixels(self, size: int) -> np.ndarray:
        return self.render(size, size)

    @abstractmethod
    def native_action(self, action: np.ndarray) -> np.ndarray:
        """The agent's action as the simulator takes it."""

    @abstractmethod
    def flatten(self, observation: object) -> np.ndarray:
        """The simulator's observation as the agent's float32 vector."""

    @abstractmethod
    def render(self, width: int, height: int, camera: str | None = None) -> np.ndarray:
        """The scene as [height, width, 3] bytes."""

    @abstractmethod
    def close(self) -> None: ...

    @abstractmethod
    def _reset(self, seed: int) -> None: ...

    @abstractmethod
    def _advance(self, action: np.ndarray) -> tuple[float, bool, bool]:
        """One env step: its reward, whether it was terminal, and whether it was cut short."""

    @abstractmethod
    def _state(self) -> object:
        """The simulator's own observation."""
