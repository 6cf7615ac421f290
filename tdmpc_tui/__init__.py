"""A workbench for model-based reinforcement learning.

>>> run = tdmpc_tui.train("fish-swim", steps=100_000, seed=1)
>>> policy = tdmpc_tui.load(run.path)
"""

from typing import TYPE_CHECKING, Any

from .errors import InputError, RunError
from .version import __version__

if TYPE_CHECKING:
    from .api import collect, evaluate, export, inspect, load, render, resume, train
    from .training.callbacks import Callback, Event

__all__ = [
    "Callback",
    "Event",
    "InputError",
    "RunError",
    "__version__",
    "collect",
    "evaluate",
    "export",
    "inspect",
    "load",
    "render",
    "resume",
    "train",
]


def __getattr__(name: str) -> Any:
    """The API is imported on first use, so that `tdmpc --help` need not wait for it."""
    if name not in __all__:
        raise AttributeError(f"module 'tdmpc_tui' has no attribute '{name}'")
    if name in ("Callback", "Event"):
        from .training import callbacks

        return getattr(callbacks, name)
    from . import api

    return getattr(api, name)
