"""Choosing an OpenGL backend, only once something has to be drawn."""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from importlib import import_module

from ..errors import RunError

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


@contextmanager
def disabled() -> Iterator[None]:
    """MuJoCo and dm_control load a GL library on import, and may fail to, unless told not to."""
    chosen = os.environ.get("MUJOCO_GL")
    os.environ["MUJOCO_GL"] = "disable"
    try:
        yield
    finally:
        if chosen is None:
            del os.environ["MUJOCO_GL"]
        else:
            os.environ["MUJOCO_GL"] = chosen


@cache
def backend() -> str:
    """The user's `MUJOCO_GL`, or else the first backend that works."""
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
            # torch's CUDA build loads it on demand, and its LLVM crashes if Mesa's came first.
            with suppress(ImportError):
                import_module("triton")
            return name
        faults[name] = (probe.stderr.strip() or "it crashed").splitlines()[-1]
    tried = "; ".join(f"{name}: {fault}" for name, fault in faults.items())
    origin = f"MUJOCO_GL={chosen} does not work" if chosen else "No OpenGL backend works"
    raise RunError(f"{origin} ({tried}). {INSTALL_HINT}")
