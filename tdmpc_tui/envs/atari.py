"""Atari games from ale-py, in which an env step is one frame."""

import numpy as np
from PIL import Image

from ..config.env import EnvConfig
from ..errors import import_extra
from .gym import GymEnv

ale_py = import_extra("ale_py", "Atari games", "atari")
ale_py.ALEInterface.setLoggerMode(ale_py.LoggerMode.Error)

_FRAMES_A_SECOND, _MAX_FRAMES = 60, 108_000


class AtariEnv(GymEnv):
    """Its state is the console's memory."""

    def __init__(self, address: str, config: EnvConfig) -> None:
        kwargs = {"frameskip": 1, "obs_type": "ram", **config.kwargs}
        own = {"kwargs": kwargs, "episode_limit": config.episode_limit or _MAX_FRAMES}
        super().__init__(address, config.model_copy(update=own))
        self.seconds_per_step = 1 / _FRAMES_A_SECOND
        self._earlier = np.zeros((), np.uint8)

    def _reset(self, seed: int) -> None:
        super()._reset(seed)
        self._earlier = np.zeros((), np.uint8)

    def _advance(self, action: np.ndarray) -> tuple[float, bool, bool]:
        if self.spec.pixels and (self.elapsed + 1) % self.config.action_repeat == 0:
            self._earlier = self._screen()
        return super()._advance(action)

    def _pixels(self, size: int) -> np.ndarray:
        # Many games draw a sprite only on every other frame.
        brighter = Image.fromarray(np.maximum(self._earlier, self._screen()))
        return np.asarray(brighter.resize((size, size), Image.Resampling.BOX))

    def _screen(self) -> np.ndarray:
        return np.asarray(self._env.render())
