"""Running a task's code so that neither it nor the rest of the process disturbs the other."""

import os
import random
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import numpy as np


class GlobalGenerators:
    """One task's own states of the global generators of `random`, numpy and torch.

    While it is entered they stand in for the process's, which are put back afterwards. So a task
    that draws from them depends on its seed alone, and not on what other tasks have drawn.
    """

    def __init__(self, seed: int) -> None:
        self._numpy: np.random.BitGenerator = np.random.MT19937(0)
        self._python = random.getstate()
        self._torch = sys.modules["torch"].default_generator if "torch" in sys.modules else None
        self._torch_state = self._torch and self._torch.get_state()
        self.seed(seed)

    def seed(self, seed: int) -> None:
        with self:
            random.seed(seed)
            np.random.seed(seed % 2**32)
            if self._torch:
                self._torch.manual_seed(seed)

    def __enter__(self) -> None:
        self._swap()

    def __exit__(self, *_: object) -> None:
        self._swap()

    def _swap(self) -> None:
        python, numpy = random.getstate(), np.random.get_bit_generator()
        random.setstate(self._python)
        np.random.set_bit_generator(self._numpy)
        self._python, self._numpy = python, numpy
        if self._torch:
            state = self._torch.get_state()
            self._torch.set_state(self._torch_state)
            self._torch_state = state


def is_headless() -> bool:
    return sys.platform == "linux" and not any(map(os.getenv, ("DISPLAY", "WAYLAND_DISPLAY")))


def sdl_settings() -> dict[str, str]:
    """Return the variables that let pygame draw with no screen, in silence."""
    # SDL would otherwise take SIGINT and SIGTERM, which are how a run is told to save.
    wanted = {"PYGAME_HIDE_SUPPORT_PROMPT": "1", "SDL_NO_SIGNAL_HANDLERS": "1"}
    if is_headless():
        wanted |= {"SDL_AUDIODRIVER": "dummy", "SDL_VIDEODRIVER": "offscreen"}
    settings = {name: value for name, value in wanted.items() if name not in os.environ}
    if os.getenv("SDL_VIDEODRIVER") == "dummy":  # under which some tasks draw only black
        settings["SDL_VIDEODRIVER"] = "offscreen"
    return settings


@contextmanager
def environment(variables: Mapping[str, str]) -> Iterator[None]:
    """Set environment variables for a while. One that is changed meanwhile keeps that change."""
    before = {name: os.environ.get(name) for name in variables}
    os.environ.update(variables)
    try:
        yield
    finally:
        for name, value in before.items():
            if os.environ.get(name) != variables[name]:
                continue
            if value is None:
                del os.environ[name]
            else:
                os.environ[name] = value
