"""The run folder: the only link between a trainer and whatever watches it."""

from __future__ import annotations

import fcntl
import itertools
import os
import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from ..errors import InputError, did_you_mean
from .files import replace
from .status import Status

if TYPE_CHECKING:
    from ..config.schema import Config

CONFIG, STATUS, LOCK = "config.toml", "status.json", ".lock"
HEARTBEAT_TIMEOUT = 30.0  # seconds of silence after which a run on another host counts as dead
_LOCK_PATIENCE = 1.0  # watchers hold the lock for an instant, to see whether it is free


@dataclass(frozen=True)
class Run:
    path: Path

    def __fspath__(self) -> str:
        return str(self.path)

    @property
    def name(self) -> str:
        return self.path.name

    @property
    def metrics_path(self) -> Path:
        return self.path / "metrics.jsonl"

    @property
    def log_path(self) -> Path:
        return self.path / "output.log"

    @property
    def stop_request(self) -> Path:
        return self.path / ".stop"

    @property
    def initial_weights(self) -> Path:
        return self.path / "initial.safetensors"

    @property
    def checkpoints(self) -> Path:
        return self.path / "checkpoints"

    @property
    def replay(self) -> Path:
        return self.checkpoints / "replay"

    @property
    def tensorboard(self) -> Path:
        return self.path / "tensorboard"

    @property
    def videos(self) -> Path:
        return self.path / "videos"

    def new_video(self, env_step: int) -> Path:
        """A name under `videos/` that no earlier video has."""
        if self.videos.is_symlink():
            raise InputError(f"{self.videos} is a link. Name the video with -o.")
        names = (f"step-{env_step}" + f"-{n}" * (n > 1) + ".mp4" for n in itertools.count(1))
        return next(self.videos / name for name in names if not os.path.lexists(self.videos / name))

    def config(self) -> Config:
        # Imported here, since listing runs needs no config.
        from ..config.resolve import validate
        from ..config.tables import read_toml

        table = read_toml(self.path / CONFIG)
        try:
            return validate(table)
        except InputError as error:
            raise InputError(f"{self.path / CONFIG}: {error}") from None

    def status(self) -> Status:
        """The recorded status, except that a run which died without a word is `crashed`."""
        status = self.recorded_status()
        if status.state == "running" and not self._is_alive(status):
            status = self.recorded_status()  # it may have ended properly in the meantime
            if status.state == "running":
                status.state, status.phase, status.speed, status.eta = "crashed", "", None, None
        return status

    def recorded_status(self) -> Status:
        try:
            return Status.model_validate_json((self.path / STATUS).read_bytes())
        except (OSError, ValueError):
            return Status(state="crashed", error=f"{STATUS} is missing or damaged.")

    def write_status(self, status: Status) -> None:
        """Only while holding the lock. A heartbeat is not worth waiting for the disk."""
        content = status.model_dump_json(indent=2).encode()
        replace(self.path / STATUS, content, sync=status.state != "running")

    @contextmanager
    def locked(self) -> Iterator[Status]:
        """Hold the sole right to change the run, or refuse if it is live. Yields its status."""
        try:
            descriptor = os.open(self.path / LOCK, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o666)
        except OSError as error:
            raise InputError(f"Cannot write to {self.path}: {error.strerror}.") from None
        try:
            deadline = time.monotonic() + _LOCK_PATIENCE
            while not (held := try_lock(descriptor, fcntl.LOCK_EX)):
                if time.monotonic() > deadline:
                    break
                time.sleep(0.02)
            status = self.recorded_status()
            if not held or (status.state == "running" and _beats_elsewhere(status)):
                raise InputError(
                    f"{self.path} is already running (host {status.host}, pid {status.pid}). "
                    "Stop it first, with `tdmpc stop`."
                )
            if status.state == "running":
                status.state = "crashed"
            yield status
        finally:
            os.close(descriptor)

    def _is_alive(self, status: Status) -> bool:
        if status.host != socket.gethostname():
            return _beats_elsewhere(status)
        try:
            with (self.path / LOCK).open("rb") as file:
                return not try_lock(file.fileno(), fcntl.LOCK_SH)
        except OSError:
            return False


def try_lock(descriptor: int, kind: int) -> bool:
    try:
        fcntl.flock(descriptor, kind | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def _beats_elsewhere(status: Status) -> bool:
    recent = time.time() - status.heartbeat < HEARTBEAT_TIMEOUT
    return recent and status.host != socket.gethostname()


def full_path(path: str | os.PathLike[str]) -> Path:
    """A path as typed, made absolute, with `~` expanded and links left as they are."""
    return Path(os.path.abspath(os.path.expanduser(path)))  # noqa: PTH100, PTH111


def runs_folder() -> Path:
    return full_path(os.environ.get("TDMPC_RUNS") or "runs")


def is_run(path: Path) -> bool:
    exists = os.path.exists  # unlike Path's, it takes an unreadable or overlong path as absent
    return exists(path / CONFIG) and (exists(path / STATUS) or exists(path / LOCK))


def inside_run(path: Path) -> bool:
    path = path.resolve()
    return any(is_run(folder) for folder in (path, *path.parents))


def runs_under(folder: Path) -> list[Run]:
    """Every run at or below `folder`, by path. Hidden folders are left out."""
    if is_run(folder):
        return [Run(folder)]
    runs = []
    for parent, children, _ in os.walk(folder):
        found = {child for child in children if is_run(Path(parent, child))}
        runs += [Run(Path(parent, child)) for child in found if not child.startswith(".")]
        children[:] = [child for child in children if child not in found and child[0] != "."]
    return sorted(runs, key=lambda run: run.path)


def find_run(name: str | os.PathLike[str]) -> Run:
    """A run given as its folder, or by its name under the runs folder."""
    for path in _places(name):
        if is_run(path):
            return Run(path)
    raise _no_such_run(name)


def find_runs(name: str | os.PathLike[str]) -> list[Run]:
    """As `find_run`, but a folder of runs stands for all of them."""
    places = _places(name)
    for path in sorted(places, key=lambda path: not is_run(path)):
        if runs := runs_under(path):
            return runs
    raise _no_such_run(name)


def _places(name: str | os.PathLike[str]) -> list[Path]:
    if not os.fspath(name).strip():  # an unset shell variable must not mean every run
        raise InputError("The run's name is empty.")
    return [full_path(name), full_path(runs_folder() / name)]


def _no_such_run(name: str | os.PathLike[str]) -> InputError:
    root = runs_folder()
    names = [run.path.relative_to(root).as_posix() for run in runs_under(root)]
    hint = did_you_mean(Path(name).name, names)
    return InputError(f"No run '{name}' is here or under {root}.{hint}")
