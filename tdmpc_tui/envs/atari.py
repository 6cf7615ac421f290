"""Atari games from ale-py, in which an env step is one frame."""

from functools import partial
from typing import Any

import numpy as np
from PIL import Image

from ..config.env import EnvConfig
from ..config.tasks import names_atari
from ..errors import import_extra
from .gym import Builder, GymEnv

ale_py = import_extra("ale_py", "Atari games", "atari")
ale_py.ALEInterface.setLoggerMode(ale_py.LoggerMode.Error)

_FRAMES_A_SECOND, _MAX_FRAMES = 60, 108_000


class AtariEnv(GymEnv):
    """An Atari game, whose state observation is the console's RAM."""

    def __init__(self, name: str, build: Builder, config: EnvConfig, seed: int) -> None:
        # Our action repeat stands in for the game's frame skip, wherever there is one.
        repeats = names_atari(name) or config.action_repeat > 1
        own: dict[str, Any] = {"frameskip": 1} if repeats else {}
        if not config.wrappers:  # which expect the observation that the game registers
            own["obs_type"] = "ram"
        super().__init__(name, partial(build, **own), config, seed)
        self.limit = self.stated_limit = config.episode_limit or _MAX_FRAMES
        if repeats:
            self.seconds_per_step = 1 / _FRAMES_A_SECOND
        self._earlier = np.zeros((), np.uint8)

    def _reset(self, seed: int) -> None:
        super()._reset(seed)
        self._earlier = np.zeros((), np.uint8)

    def _advance(self, action: Any) -> tuple[float, bool, bool]:
        pixels = self.config.observation == "pixels"
        if pixels and (self.elapsed + 1) % self.config.action_repeat == 0:
            self._earlier = self._frame()
        return super()._advance(action)

    def _pixels(self, size: int) -> np.ndarray:
        # Many games draw a sprite only on every other frame.
        brighter = Image.fromarray(np.maximum(self._earlier, self._frame()))
        return np.asarray(brighter.resize((size, size), Image.Resampling.BOX))
