"""Drawing on the card that a run computes on.

EGL numbers cards differently from CUDA. MuJoCo reads MUJOCO_EGL_DEVICE_ID as a CUDA index where the
driver says which EGL device that is, and otherwise as an EGL index. So the variable is set only
once a child process has seen the driver say so, and has drawn on that card.
"""

import os
import subprocess
import sys

_VARIABLE = "MUJOCO_EGL_DEVICE_ID"
_PROBE = """
import contextlib, os
import mujoco
from mujoco.egl import egl_ext as egl

indices = []
for device in egl.eglQueryDevicesEXT():
    with contextlib.suppress(Exception):  # it is not a CUDA device
        indices.append(egl.eglQueryDeviceAttribEXT(device, egl.EGL_CUDA_DEVICE_NV))
assert int(os.environ["MUJOCO_EGL_DEVICE_ID"]) in indices and len(set(indices)) == len(indices)
mujoco.GLContext(8, 8).make_current()
"""

_cuda_index = 0


def prefer_cuda_device(index: int) -> None:
    """Name the card to draw on. Nothing is loaded until something is drawn."""
    global _cuda_index
    _cuda_index = index


def select_device() -> None:
    """Point MuJoCo at that card, unless the user has chosen one. Call it before the first frame."""
    if not _cuda_index or _VARIABLE in os.environ:
        return  # left alone, MuJoCo takes the first card that CUDA sees
    choice = {_VARIABLE: str(_cuda_index)}
    probe = subprocess.run(
        [sys.executable, "-P", "-c", _PROBE],
        env=os.environ | choice | {"MUJOCO_GL": "egl"},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        start_new_session=True,
    )
    if probe.returncode == 0:
        os.environ.update(choice)
