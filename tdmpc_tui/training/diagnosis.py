"""What works on this machine, and how to mend what does not, for `tdmpc doctor`."""

from collections.abc import Callable
from importlib.metadata import version
from typing import NamedTuple

from .. import installation
from ..config.resolve import resolve
from ..envs import gl, make_env
from ..runs.gpus import visible_gpus


class Finding(NamedTuple):
    name: str
    ok: bool
    detail: str
    remedy: str = ""


def examine() -> list[Finding]:
    def reinstall(*packages: str) -> str:
        return f"Run: {installation.reinstall_command(*packages)}"

    checks: list[tuple[str, Callable[[], str], str]] = [
        ("versions", _versions, reinstall()),
        (
            "device",
            _device,
            f"For a torch that fits the driver, run: {installation.torch_command()}",
        ),
        ("precision", _precision, reinstall("torch")),
        ("compiler", _compiler, "Training is slower without one: sudo apt-get install g++"),
        ("simulator", _simulator, reinstall("dm_control", "mujoco", "mujoco-core")),
        ("gl", gl.backend, "Only videos and pixel tasks need it."),
        ("encoder", _encoder, reinstall("imageio-ffmpeg")),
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
    found = installation.versions() | {"textual": version("textual")}
    return ", ".join(map(" ".join, found.items()))


def _device() -> str:
    from ..devices import gpu_faults
    from .runtime import resolve_runtime

    runtime = resolve_runtime(resolve("cartpole-swingup"))
    faults = gpu_faults(len(visible_gpus()))
    if unusable := [f"cuda:{index}: {fault}" for index, fault in enumerate(faults) if fault]:
        raise RuntimeError(f"Runs will use {runtime.device}. {'; '.join(unusable)}.")
    return f"{runtime.device}: {runtime.hardware}"


def _precision() -> str:
    from .runtime import resolve_runtime

    return resolve_runtime(resolve("cartpole-swingup")).precision


def _compiler() -> str:
    from .compiler.builds import require_compiler

    return require_compiler()


def _simulator() -> str:
    config = resolve("cartpole-swingup")
    make_env(config.task, config.env, seed=0).reset(0)
    return "the Control Suite loads"


def _encoder() -> str:
    import imageio_ffmpeg

    return f"ffmpeg {imageio_ffmpeg.get_ffmpeg_version()}"


def _extras() -> str:
    if missing := installation.missing_extras():
        return f"to add {', '.join(missing)}, run: {installation.add_extras_command(missing)}"
    return "all are installed"
