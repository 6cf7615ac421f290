"""Shell commands that add to, or repair, this installation.

The project is not on PyPI, and the wheel or URL that it came from may be gone. So outside a clone,
a command names only libraries, and the interpreter to install them for. That works alike in a uv
tool, a virtual environment and a conda environment, from any folder, activated or not.
"""

import platform
import shlex
import shutil
import sys
from collections.abc import Sequence
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from .version import LIBRARIES, __version__

_DISTRIBUTION = "tdmpc-tui"
_CLONE = Path(__file__).parent.parent
_WITHOUT_LABMAZE = ("--excludes", "-")  # its name comes on stdin


def versions() -> dict[str, str]:
    """Return the versions that can decide a run's result. Ours is known in a bare clone too."""
    ours = {"python": platform.python_version(), _DISTRIBUTION: __version__}
    return ours | {name: metadata.version(name) for name in LIBRARIES}


def missing_extras() -> list[str]:
    """Return the extras of `all` that lack a library."""
    lacking = {wanted.name for wanted in _requirements("all") if not _is_installed(wanted.name)}
    offered = metadata.metadata(_DISTRIBUTION).get_all("Provides-Extra", [])
    return [
        extra
        for extra in offered
        if extra not in ("all", "dev")
        and lacking & {wanted.name for wanted in _requirements(extra)}
    ]


def add_extras_command(extras: Sequence[str]) -> str:
    if _belongs_to_script():
        return _script_command(extras)
    return _uv_install(*(_text(wanted) for extra in extras for wanted in _requirements(extra)))


def reinstall_command(*packages: str, options: Sequence[str] = ()) -> str:
    """Return a command that installs these libraries afresh, or else any that are missing."""
    if not _is_installed(_DISTRIBUTION):
        return _script_command([])
    names = {canonicalize_name(name) for name in packages}
    wanted = [
        each for each in _requirements() if not names or canonicalize_name(each.name) in names
    ]
    afresh = [f"--reinstall-package={name}" for name in packages]
    return _uv_install(*_WITHOUT_LABMAZE, *options, *afresh, *map(_text, wanted))


def torch_command() -> str:
    """Return a command that installs the build of torch that fits this machine's GPU driver."""
    return reinstall_command("torch", options=["--torch-backend=auto"])


def _belongs_to_script() -> bool:
    """Whether this is the environment that `install.sh` makes, or a clone that is not installed."""
    in_its_environment = Path(sys.prefix).resolve() == (_CLONE / ".venv").resolve()
    return in_its_environment or not _is_installed(_DISTRIBUTION)


def _script_command(extras: Sequence[str]) -> str:
    command = shlex.join([str(_CLONE / "install.sh"), *extras])
    if _is_installed(_DISTRIBUTION):
        return command
    return f"{command} && . {shlex.quote(str(_CLONE / '.venv/bin/activate'))}"


def _uv_install(*words: str) -> str:
    python, steps = shlex.quote(sys.executable), []
    if (fetched := _CLONE / ".uv/bin/uv").exists():
        uv = shlex.quote(str(fetched))
    elif find_spec("uv"):
        uv = f"{python} -m uv"
    elif shutil.which("uv"):
        uv = "uv"
    else:
        steps += [] if find_spec("pip") else [f"{python} -m ensurepip"]
        steps.append(f"{python} -m pip install uv")
        uv = f"{python} -m uv"
    feed = "echo labmaze | " if _WITHOUT_LABMAZE[0] in words else ""
    steps.append(f"{feed}{uv} pip install --python {python} {shlex.join(words)}")
    return " && ".join(steps)


def _requirements(extra: str = "") -> list[Requirement]:
    """Return the libraries that an extra adds, or with no extra, those that are always needed."""
    found = []
    for wanted in map(Requirement, metadata.requires(_DISTRIBUTION) or []):
        optional = "extra" in str(wanted.marker)
        applies = not wanted.marker or wanted.marker.evaluate({"extra": extra})
        if not applies or optional != bool(extra):
            continue
        if wanted.name == _DISTRIBUTION:
            found += [each for name in sorted(wanted.extras) for each in _requirements(name)]
        else:
            found.append(wanted)
    return found


def _text(requirement: Requirement) -> str:
    return str(requirement).partition(";")[0]


def _is_installed(name: str) -> bool:
    return any(metadata.distributions(name=name))
