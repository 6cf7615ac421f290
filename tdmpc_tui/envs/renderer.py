"""Drawing a MuJoCo scene off screen, at any size."""

from functools import cache
from importlib import import_module
from typing import Any, Literal

import mujoco
import numpy as np

from . import gl

Look = Literal["plain", "lit", "video"]

_MAX_GEOMS = 5000
_PLAIN = {"offsamples": 0, "shadowsize": 0, "numslices": 12, "numstacks": 6, "numquads": 1}
_LIT = _PLAIN | {"shadowsize": 512}
# Without a GPU to draw on, this looks much the same as the full quality, in a third of the time.
_IN_SOFTWARE = _PLAIN | {"shadowsize": 1024, "numslices": 16, "numstacks": 8}


@cache
def _context() -> Any:
    """Return the process's one GL context. Each renderer has its own framebuffer in it."""
    context = gl.context_class()(1, 1)
    # It goes with the process. By then dm_control may have closed the display, and freeing fails.
    context.free = lambda: None
    return context


def _is_software() -> bool:
    opengl = import_module("OpenGL.GL")  # only now, since the backend chooses its platform
    return b"llvmpipe" in opengl.glGetString(opengl.GL_RENDERER)


class Renderer:
    """`plain` leaves out shadows, reflections, multisampling and fine meshes.

    They cost most of a software-rendered frame and tell an agent little. `lit` has the first two,
    as finely as a small image shows them.
    """

    def __init__(self, model: Any, width: int, height: int, look: Look) -> None:
        self._model = model
        self._viewport = mujoco.MjrRect(0, 0, width, height)
        self._options = mujoco.MjvOption()
        self._options.flags[mujoco.mjtVisFlag.mjVIS_RANGEFINDER] = False
        self._camera = mujoco.MjvCamera()
        self._camera.type = mujoco.mjtCamera.mjCAMERA_FIXED
        self._scene = mujoco.MjvScene(model, _MAX_GEOMS)
        self._scene.flags[mujoco.mjtRndFlag.mjRND_SHADOW] = look != "plain"
        self._scene.flags[mujoco.mjtRndFlag.mjRND_REFLECTION] = look != "plain"

        model.vis.global_.offwidth, model.vis.global_.offheight = width, height
        original = {name: getattr(model.vis.quality, name) for name in _PLAIN}
        _context().make_current()
        video = _IN_SOFTWARE if _is_software() else original
        self._set_quality({"plain": _PLAIN, "lit": _LIT, "video": video}[look])
        self._buffers = mujoco.MjrContext(model, mujoco.mjtFontScale.mjFONTSCALE_50)
        self._set_quality(original)

    def draw(self, data: Any, camera: int) -> np.ndarray:
        self._camera.fixedcamid = camera
        everything = mujoco.mjtCatBit.mjCAT_ALL
        mujoco.mjv_updateScene(
            self._model, data, self._options, None, self._camera, everything, self._scene
        )
        image = np.empty((self._viewport.height, self._viewport.width, 3), np.uint8)
        _context().make_current()
        mujoco.mjr_setBuffer(mujoco.mjtFramebuffer.mjFB_OFFSCREEN, self._buffers)
        mujoco.mjr_render(self._viewport, self._scene, self._buffers)
        mujoco.mjr_readPixels(image, None, self._viewport, self._buffers)
        return np.ascontiguousarray(image[::-1])

    def upload_terrain(self) -> None:
        """Upload the height fields again, since a reset may have made new ones."""
        for field in range(self._model.nhfield):
            _context().make_current()
            mujoco.mjr_uploadHField(self._model, self._buffers, field)

    def close(self) -> None:
        _context().make_current()
        self._buffers.free()

    def _set_quality(self, values: dict[str, int]) -> None:
        for name, value in values.items():
            setattr(self._model.vis.quality, name, value)
