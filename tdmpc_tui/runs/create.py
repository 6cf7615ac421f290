"""Making a run's folder, and writing its config."""

import contextlib
import os
import re
import shlex
import socket
import sys
import time
from pathlib import Path

from ..config.resolve import to_toml, with_history
from ..config.schema import Config
from ..config.tasks import GYM_PREFIX
from ..errors import InputError, RunError
from .files import replace, write_error
from .folder import CONFIG, LOCK, Run, full_path, inside_run, is_run, numbered_names, runs_folder
from .status import Status
from .trust import trust

_MAX_NAME_BYTES = 200
_Inputs = tuple[bytes | None, bytes | None]  # what a run starts from: weights, and demonstrations


class FolderTakenError(InputError):
    """A new run's folder already holds something."""


def default_name(config: Config, tag: str = "") -> str:
    """Return a name such as `paper-fish-swim-s1`. It has the task if the preset does not."""
    label = "" if config.preset.startswith("recipes/") else config.preset
    if config.task not in label:
        task = config.task.removeprefix(GYM_PREFIX).rpartition(":")[2]
        # Replacing a shipped preset's task drops its description and published scores.
        is_own = config.published or (config.description and "/" in label)
        label = label if is_own else f"{label}-{task}"
    label = re.sub(r"[^\w.]+", "-", label).strip("-.")[:80]
    return f"{label}-{tag}-s{config.seed}" if tag else f"{label}-s{config.seed}"


def usual_folder(config: Config) -> Path:
    return runs_folder() / default_name(config)


def chosen_folder(name: str | None, run_dir: str | os.PathLike[str] | None) -> Path | None:
    """Return the folder that the user asked for, if they asked."""
    if name is not None and run_dir is not None:
        raise InputError("Give --name or --run-dir, not both.")
    if run_dir is not None:
        if not os.fspath(run_dir).strip():
            raise InputError("The folder's name is empty.")
        return full_path(run_dir)
    if name is None:
        return None
    if not name.strip() or name.startswith(".") or "/" in name or not name.isprintable():
        raise InputError(
            f"{name!r} cannot name a run: use printable text with no '/' or leading '.', "
            "or give a path with --run-dir."
        )
    if len(name.encode()) > _MAX_NAME_BYTES:
        raise InputError(f"A run's name is at most {_MAX_NAME_BYTES} bytes long.")
    return runs_folder() / name


def require_vacant(folder: Path) -> None:
    if inside_run(folder.parent):
        raise InputError(f"{folder} lies inside another run's folder.")
    try:
        contents = {path.name for path in folder.iterdir()}
    except FileNotFoundError:
        return
    except OSError as error:
        raise FolderTakenError(f"Cannot use {folder}: {error.strerror}.") from None
    if LOCK in contents:  # all that a kill during creation can leave
        inputs = [path.name for path in _input_files(Run(folder))]
        contents -= {LOCK, *inputs, *(f".{name}.tmp" for name in (CONFIG, *inputs))}
    if contents:
        hint = " Add --resume-if-exists to go on with it." if is_run(folder) else ""
        raise FolderTakenError(f"{folder} is not empty, and nothing is overwritten.{hint}")


def create_run(
    config: Config,
    folder: Path | None = None,
    weights: bytes | None = None,
    demos: bytes | None = None,
) -> Run:
    """Make a new run, `stopped` at step 0, in `folder` or else under a fresh default name."""
    if folder is not None:
        return _create(config, folder, (weights, demos))
    names = numbered_names(default_name(config))
    while True:
        folder = runs_folder() / next(names)
        if not os.path.lexists(folder):
            with contextlib.suppress(FileExistsError):  # another process was quicker
                return _create(config, folder, (weights, demos), exist_ok=False)


def _create(config: Config, folder: Path, inputs: _Inputs, exist_ok: bool = True) -> Run:
    first_steps = config.history.first_steps or config.steps
    config = with_history(config, first_steps=first_steps)
    text = to_toml(config)
    require_vacant(folder)
    missing = [path for path in (folder, *folder.parents) if not os.path.lexists(path)]
    try:
        folder.mkdir(parents=True, exist_ok=exist_ok)
        with Run(folder).locked() as (run, _):
            require_vacant(folder)
            _write_files(run, config, text, inputs)
    except (OSError, RunError) as error:
        if isinstance(error, FileExistsError) and not exist_ok and os.path.lexists(folder):
            raise
        for path in missing:
            with contextlib.suppress(OSError):
                path.rmdir()
        if isinstance(error, OSError):
            raise write_error(f"Cannot make {folder}", error) from None
        raise
    trust(config)
    return Run(folder)


def _input_files(run: Run) -> tuple[Path, Path]:
    return run.initial_weights, run.demos


def _write_files(run: Run, config: Config, text: str, inputs: _Inputs) -> None:
    """Write a new run's files. If that fails, leave its folder empty."""
    program = Path(sys.argv[0]).name.replace("__main__.py", "tdmpc")
    command, now = shlex.join([program, *sys.argv[1:]]), time.time()
    status = Status(state="stopped", has_saved=False, created=now, heartbeat=now)
    status.host, status.command = socket.gethostname(), command.encode(errors="replace").decode()
    try:
        for path, content in zip(_input_files(run), inputs, strict=True):
            path.unlink(missing_ok=True)
            if content is not None:
                replace(path, content)
        replace(run.path / CONFIG, text.encode())
        run.write_status(_describe(status, config))
    except OSError:
        for path in list(run.path.iterdir()):
            path.unlink()
        raise


def _describe(status: Status, config: Config) -> Status:
    """Copy into the status what a list of runs shows of their configs."""
    status.preset, status.task = config.preset, config.task
    status.seed, status.steps = config.seed, config.steps
    return status


def write_config(run: Run, status: Status, config: Config) -> None:
    """Call it only while holding the lock."""
    if config != run.config():
        try:
            replace(run.path / CONFIG, to_toml(config).encode())
        except OSError as error:
            raise write_error(f"Cannot write {run.location / CONFIG}", error) from None
    _describe(status, config)
