"""What works on this machine, and how to mend what does not, for `tdmpc doctor`."""

import os
import platform
import shutil
import sys
from collections.abc import Callable
from importlib.metadata import version
from importlib.util import find_spec
from typing import NamedTuple

from ..config.resolve import resolve
from ..envs import gl, make_env

_PACKAGES = ("tdmpc-tui", "torch", "dm_control", "mujoco", "gymnasium", "textual")
_EXTRAS = {"slurm": "submitit", "games": "pyspiel", "atari": "ale_py"}
_REINSTALL = "Reinstall with: pip install --force-reinstall"


class Finding(NamedTuple):
    name: str
    ok: bool
    detail: str
    remedy: str = ""


def examine() -> list[Finding]:
    checks: list[tuple[str, Callable[[], str], str]] = [
        ("versions", _versions, "In the project's folder, run: pip install ."),
        (
            "device",
            _device,
            "Install a torch built for this driver: https://pytorch.org/get-started",
        ),
        ("precision", _precision, f"{_REINSTALL} torch"),
        ("compiler", _compiler, "Only torch.compile needs one: sudo apt-get install g++"),
        ("simulator", _simulator, f"{_REINSTALL} dm_control mujoco"),
        ("gl", gl.backend, "Only videos and pixel tasks need it."),
        ("encoder", _encoder, f"{_REINSTALL} imageio-ffmpeg"),
        ("extras", _extras, ""),
    ]
    findings = []
    for name, check, remedy in checks:
        try:
            findings.append(Finding(name, True, check()))
        except Exception as error:  # whatever a broken install raises is the finding
            findings.append(Finding(name, False, str(error) or type(error).__name__, remedy))
    return findings


def _versions() -> str:
    installed = [f"{name} {version(name)}" for name in _PACKAGES]
    return ", ".join([f"Python {platform.python_version()}", *installed])


def _device() -> str:
    import torch

    from .runtime import resolve_runtime

    runtime = resolve_runtime(resolve("cartpole-swingup"))
    hidden = "CUDA_VISIBLE_DEVICES" in os.environ
    if runtime.device == "cpu" and shutil.which("nvidia-smi") and not hidden:
        raise RuntimeError(
            f"an NVIDIA driver is installed, but torch {torch.__version__} sees no GPU"
        )
    return f"{runtime.device}: {runtime.hardware}"


def _precision() -> str:
    from .runtime import resolve_runtime

    return resolve_runtime(resolve("cartpole-swingup")).precision


def _compiler() -> str:
    name = os.environ.get("CXX", "clang++" if sys.platform == "darwin" else "g++")
    if path := shutil.which(name):
        return path
    raise RuntimeError(f"{name} is not on the PATH")


def _simulator() -> str:
    config = resolve("cartpole-swingup")
    make_env(config.task, config.env, seed=0).reset(0)
    return "the Control Suite loads"


def _encoder() -> str:
    import imageio_ffmpeg

    return f"ffmpeg {imageio_ffmpeg.get_ffmpeg_version()}"


def _extras() -> str:
    if missing := ",".join(extra for extra, module in _EXTRAS.items() if not find_spec(module)):
        return f'to add the rest, run in the clone: pip install ".[{missing}]"'
    return ", ".join(_EXTRAS)
