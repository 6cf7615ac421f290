"""Choosing an OpenGL backend, only once something has to be drawn."""

import logging
import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from importlib import import_module, reload
from types import ModuleType
from typing import Any

from ..errors import RunError
from . import egl
from .isolation import environment, is_headless

GYMNASIUM_RENDERER = "gymnasium.envs.mujoco.mujoco_rendering"
INSTALL_HINT = "On Debian or Ubuntu: sudo apt-get install libegl1 libgl1-mesa-dri libosmesa6"
BACKENDS = ("egl", "osmesa", "glfw") if sys.platform == "linux" else ("cgl", "glfw")
# MuJoCo's other values. Those that only turn drawing on leave the choice to us.
_SYNONYMS = {"glx": "glfw"} | dict.fromkeys(("enable", "enabled", "on", "true", "1"), "")

_PROBE = """
import mujoco
context = mujoco.GLContext(8, 8)
context.make_current()
mujoco.MjrContext(mujoco.MjModel.from_xml_string("<mujoco/>"), 100)
"""


@cache
def defer() -> None:
    """Import MuJoCo and dm_control's renderer so that each loads OpenGL when it first draws.

    Left alone they choose a backend on import, which on a server is often one that cannot work.
    """
    import_module("absl.logging")  # it must be the one to make its logger
    unusable = is_headless() and not os.getenv("MUJOCO_GL")
    if "mujoco" not in sys.modules or unusable:
        with environment({"MUJOCO_GL": "disable"}):
            import_module("mujoco")
        for name in ("mujoco", "mujoco.rendering.classic.gl_context", "mujoco.gl_context"):
            _define_lazily(import_module(name), ("GLContext",), lambda _: context_class())
    if "dm_control._render" not in sys.modules:
        with environment({"MUJOCO_GL": "disable"}), silence_absl():
            module = import_module("dm_control._render")
        _define_lazily(module, ("Renderer", "BACKEND", "USING_GPU"), _from_dm_control)


def offer_to_gymnasium() -> None:
    """With no `MUJOCO_GL`, its MuJoCo tasks take their first backend, even a broken one."""
    if module := sys.modules.get(GYMNASIUM_RENDERER):
        chosen = {"chosen": lambda width, height: context_class()(width, height)}
        vars(module)["_ALL_RENDERERS"] = chosen | module._ALL_RENDERERS


def context_class() -> Any:
    return import_module(f"mujoco.{backend()}").GLContext


@contextmanager
def silence_absl() -> Iterator[None]:
    """Hide dm_control's log, which has a deprecation for every load of the cheetah."""
    logger, placeholder = logging.getLogger("absl"), logging.NullHandler()
    was_disabled, logger.disabled = logger.disabled, True
    logging.root.addHandler(placeholder)  # finding none, absl would add one that prints
    try:
        yield
    finally:
        logging.root.removeHandler(placeholder)
        logger.disabled = was_disabled


def _define_lazily(module: ModuleType, names: tuple[str, ...], load: Callable[[str], Any]) -> None:
    def find(name: str) -> Any:
        if name not in names:
            raise AttributeError(f"module '{module.__name__}' has no attribute '{name}'")
        return load(name)

    for name in names:
        vars(module).pop(name, None)
    vars(module)["__getattr__"] = find


def _from_dm_control(name: str) -> Any:
    # Only its viewer asks for BACKEND first, and needs the window that dm_control would choose.
    ours = sys.platform == "linux" and (name == "Renderer" or is_headless())
    with environment({"MUJOCO_GL": backend()} if ours else {}), silence_absl():
        return getattr(reload(sys.modules["dm_control._render"]), name)


@cache
def backend() -> str:
    """Return the user's `MUJOCO_GL`, or else the first backend that works."""
    chosen = os.environ.get("MUJOCO_GL", "").strip().lower()
    chosen = _SYNONYMS.get(chosen, chosen)
    if chosen and chosen not in BACKENDS:
        raise RunError(f"Cannot draw with MUJOCO_GL={chosen}. Unset it, or use one of {BACKENDS}.")
    faults = {}
    for name in [chosen] if chosen else BACKENDS:
        # In a child, since a process can load only one backend and a broken one may crash it.
        probe = subprocess.run(
            [sys.executable, "-P", "-c", _PROBE],
            env=os.environ | {"MUJOCO_GL": name},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            start_new_session=True,
        )
        if probe.returncode == 0:
            if name == "egl":
                egl.select_device()
            # torch's CUDA build loads it on demand, and its LLVM crashes if Mesa's came first.
            with suppress(ImportError):
                import_module("triton")
            return name
        faults[name] = (probe.stderr.strip() or "it crashed").splitlines()[-1]
    tried = "; ".join(f"{name}: {fault}" for name, fault in faults.items())
    origin = f"MUJOCO_GL={chosen} does not work" if chosen else "No OpenGL backend works"
    raise RunError(f"{origin} ({tried}). {INSTALL_HINT}")
