"""One environment: action repeat, the time limit and pixel observations, over any simulator."""

import logging
import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from ..config.env import EnvConfig
from ..errors import InputError
from .actions import ActionSpace
from .errors import ObservationError, SimulationError, TaskError
from .observer import Observer
from .spaces import Field, Obs, Spaces

log = logging.getLogger(__name__)

# Env steps at which an episode with no known limit gets a warning, and then an error. The longest
# episodes in common use, Atari's, have 108,000.
LONG, ENDLESS = 20_000, 200_000

TaskState = dict[str, Any]  # JSON values


class Outcome(NamedTuple):
    obs: Obs
    reward: float
    last: bool
    terminal: bool


class Env(ABC):
    """A subclass supplies single env steps, and this class turns them into decisions."""

    seconds_per_step: float  # simulated
    parallel_trials = 10  # the most evaluation episodes to play at once
    distinct_trials = 1  # evaluation episodes before the task comes round to the first again

    def __init__(self, name: str, config: EnvConfig, spaces: Spaces, own_limit: int | None) -> None:
        self.name, self.config = name, config
        self.spaces, self.spec, self.observer = spaces, spaces.spec, Observer(spaces)
        self.limit = config.episode_limit or own_limit or math.inf
        self.stated_limit = self.limit  # which the task may enforce by itself
        self.elapsed = 0  # env steps into the episode
        self.trial: int | None = None  # in an evaluation, the number of the episode
        self.on_step: Callable[[], None] | None = None  # called after every env step
        self.latest: tuple[Any, float, bool]  # for `on_step`: its action, reward and real ending

    def reset(self, seed: int) -> Obs:
        """Start the episode that `seed` stands for, whatever came before."""
        self.elapsed = 0
        self.observer.reset()
        self._reset(seed)
        return self.observation()

    def step(self, action: np.ndarray) -> Outcome:
        """Hold an action in the agent's range for `action_repeat` env steps."""
        native, config, total = self.observer.act(action), self.config, 0.0
        for _ in range(config.action_repeat):
            reward, terminal, truncated = self._advance(native)
            total += reward if config.reward == "task" else terminal
            self.elapsed += 1
            if self.on_step:
                self.latest = native, reward, terminal
                self.on_step()
            if last := terminal or truncated or self.elapsed >= self.limit:
                break
        if not math.isfinite(total):
            raise SimulationError("the reward is not finite")
        if self.elapsed >= LONG and not last and self.stated_limit == math.inf:
            self._report_endless()
        return Outcome(self.observation(), total, last, terminal)

    def observation(self) -> Obs:
        try:
            return self.observer(self.task_observation())
        except ObservationError as error:
            raise TaskError(f"{self.name} broke its observation space: {error}.") from error

    def task_observation(self) -> object:
        if self.config.observation != "pixels":
            return self._state()
        return self._shaded(self._pixels(self.config.image_size))

    def task_mask(self) -> np.ndarray | None:
        """Return the task's own action mask, with one for each element joined end to end."""
        if (legal := self.legal()) is None:
            return None
        grid = legal.reshape(self.spaces.action.counts)
        each = [np.moveaxis(grid, axis, 0).reshape(n, -1) for axis, n in enumerate(grid.shape)]
        return np.concatenate([part.any(1) for part in each]).astype(np.int8)

    def legal(self) -> np.ndarray | None:
        """Return which actions are allowed now, or None if the task does not say."""
        return None

    def goal(self) -> Obs | None:
        """Return the observation that this episode is to bring about, if there is one."""
        return None

    def choose_goal(self, goal: str) -> None:
        """Give every episode this goal: a name, or a picture's path."""
        raise InputError("--goal is for goals: tasks, which the presets under lexa/ train on.")

    def result(self, total: float) -> tuple[float, dict[str, float]]:
        """Return the score of the episode that has ended, and the task's other figures for it."""
        return total, {}

    def task_state(self) -> TaskState:
        """Return what outlives an episode and can be saved, such as a wrapper's statistics."""
        return {}

    def load_task_state(self, state: TaskState, frozen: bool = False) -> None:  # noqa: B027
        """Restore a `task_state`. If it is `frozen`, running statistics stop where they can."""

    def fingerprint(self) -> dict[str, int]:
        """Return a checksum of each value that the task holds, to tell if a resume was exact."""
        return {}

    def enable_drawing(self) -> None:  # noqa: B027
        """Prepare for `render`. The episode in progress, if any, may be lost."""

    def _report_endless(self) -> None:
        advice = (
            "If it never ends, set env.episode_limit to the length that an episode should have."
        )
        if self.elapsed >= ENDLESS:
            raise TaskError(f"An episode of {self.name} has lasted {ENDLESS:,} env steps. {advice}")
        warn_once(f"An episode of {self.name} has lasted {LONG:,} env steps. {advice}")

    def _shaded(self, picture: np.ndarray) -> np.ndarray:
        gray = self.config.grayscale
        return np.asarray(Image.fromarray(picture).convert("L")) if gray else picture

    def _pixels(self, size: int) -> np.ndarray:
        return self.render(size, size)

    @abstractmethod
    def render(self, width: int, height: int, camera: str | None = None) -> np.ndarray:
        """Return the scene as [height, width, 3] bytes."""

    @abstractmethod
    def close(self) -> None: ...

    @abstractmethod
    def _reset(self, seed: int) -> None: ...

    @abstractmethod
    def _advance(self, action: Any) -> tuple[float, bool, bool]:
        """Take one env step. Return its reward, and whether it was terminal or was truncated."""

    @abstractmethod
    def _state(self) -> object:
        """Return the simulator's own observation."""


@cache
def warn_once(message: str) -> None:
    log.warning("%s", message)


def make_spaces(
    config: EnvConfig, state: Callable[[], list[Field]], action: ActionSpace, can_terminate: bool
) -> Spaces:
    """Return the spaces of a task that is seen through its `state` fields, or else as pixels."""
    pixels = config.observation == "pixels"
    if config.show_actions and not (pixels and action.counts):
        raise InputError("env.show_actions needs pixel observations and discrete actions.")
    if not pixels:
        return Spaces.of(state(), action, config.action_repeat, can_terminate)
    if config.keys:
        raise InputError('env.keys picks from the task\'s own observation, not from "pixels".')
    sides = config.image_size, config.image_size
    picture = Field((), (*sides, 3), "uint8", axes="hwc")
    if config.grayscale:
        picture = Field((), sides, "uint8", axes="hw")
    return Spaces.of(
        [picture], action, config.action_repeat, can_terminate, config.frames, config.show_actions
    )
