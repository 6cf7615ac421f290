"""The run folder: the only link between a trainer and whatever watches it."""

from __future__ import annotations

import errno
import fcntl
import functools
import itertools
import os
import socket
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from ..errors import InputError, RunError
from .files import replace, write_error
from .status import Status

if TYPE_CHECKING:
    from ..config.schema import Config

CONFIG, STATUS, LOCK = "config.toml", "status.json", ".lock"
HEARTBEAT_TIMEOUT = 30.0  # seconds of silence after which a run on another host counts as dead
_HEARTBEAT_WAIT = 3.0  # seconds within which a live run writes its status again
_LOCK_TIMEOUT = 1.0  # watchers hold the lock for an instant, to see whether it is free


@dataclass(frozen=True)
class Run:
    path: Path

    def __fspath__(self) -> str:
        return str(self.path)

    @property
    def location(self) -> Path:
        """The folder's path, as a user would know it."""
        return self.path

    @property
    def name(self) -> str:
        return self.location.name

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
    def demos(self) -> Path:
        return self.path / "demos.safetensors"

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
        return _unused_name(self.videos, env_step, ".mp4")

    def new_figure(self, env_step: int) -> Path:
        return _unused_name(self.path / "figures", env_step, ".png")

    def config(self) -> Config:
        # Imported here, since listing runs needs no config.
        from ..config.resolve import validate
        from ..config.tables import read_toml

        table = read_toml(self.location / CONFIG)
        if "history" not in table and self.initial_weights.exists():  # as in format 1
            table["history"] = {"init_from": {}}
        try:
            return validate(table)
        except InputError as error:
            raise InputError(f"{self.location / CONFIG}: {error}") from None

    def status(self) -> Status:
        """Return the recorded status, except that a run which died silently is `crashed`."""
        status = self.recorded_status()
        if status.state == "running" and not (self._is_locked() or self._is_live_elsewhere(status)):
            status = self.recorded_status()  # it may have ended properly in the meantime
            if status.state == "running":
                status.state, status.phase, status.speed, status.eta = "crashed", "", None, None
        if status.state == "running" and status.host == socket.gethostname():
            status.stalled |= time.time() - status.heartbeat > HEARTBEAT_TIMEOUT  # it is frozen
        return status

    def recorded_status(self, strict: bool = False) -> Status:
        """With `strict`, an error in reading is raised, and not taken for a damaged file."""
        try:
            return Status.model_validate_json((self.path / STATUS).read_bytes())
        except (OSError, ValueError) as error:
            if strict and isinstance(error, OSError) and not isinstance(error, FileNotFoundError):
                raise RunError(f"Cannot read {self.location / STATUS}: {error.strerror}.") from None
            return Status(state="crashed", error=f"{STATUS} is missing or damaged.")

    def write_status(self, status: Status) -> None:
        """Call it only while holding the lock. A heartbeat is not worth waiting for the disk."""
        content = status.model_dump_json(indent=2).encode()
        replace(self.path / STATUS, content, sync=status.state != "running")

    @contextmanager
    def locked(self) -> Iterator[tuple[LockedRun, Status]]:
        """Hold the sole right to change the run, or refuse if it is live.

        Make every change through the `LockedRun` that this yields, beside the run's status.
        """
        with ExitStack() as opened:
            try:
                folder = os.open(self.path, os.O_RDONLY | os.O_DIRECTORY)
                opened.callback(os.close, folder)
                lock = os.open(LOCK, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o666, dir_fd=folder)
                opened.callback(os.close, lock)
            except OSError as error:
                raise write_error(f"Cannot write to {self.path}", error) from None
            deadline = time.monotonic() + _LOCK_TIMEOUT
            while not (held := try_lock(lock, fcntl.LOCK_EX)) and time.monotonic() < deadline:
                time.sleep(0.02)
            run = LockedRun(self.path, folder, lock)
            status = run.recorded_status(strict=True)
            if not held or (status.state == "running" and self._is_live_elsewhere(status)):
                raise InputError(
                    f"{self.path} is already running (host {status.host}, pid {status.pid}). "
                    "Stop it first, with `tdmpc stop`."
                )
            if status.state == "running":
                status.state = "crashed"
            yield run, status

    def _is_locked(self) -> bool:
        try:
            with (self.path / LOCK).open("rb") as file:
                return not try_lock(file.fileno(), fcntl.LOCK_SH)
        except OSError:
            return False

    def _is_live_elsewhere(self, status: Status) -> bool:
        """Whether another host is writing the status. Some file systems do not share their locks.

        Its clock may be wrong, so a heartbeat that is not dated now must be seen to change.
        """
        if status.host == socket.gethostname():
            return False
        try:
            written = (self.path / STATUS).stat().st_mtime
        except OSError:
            return False
        now = time.time()
        if now - written > HEARTBEAT_TIMEOUT:
            return False
        if abs(now - status.heartbeat) < HEARTBEAT_TIMEOUT and now > written - HEARTBEAT_TIMEOUT:
            return True
        return _heartbeat_changes(self, status.heartbeat, written)


class LockedRun(Run):
    """The folder that this process has locked, wherever it is moved and whatever takes its name."""

    def __init__(self, opened_as: Path, folder: int, lock: int) -> None:
        vars(self).update(_opened_as=opened_as, _folder=folder, _lock=os.fstat(lock))

    _opened_as: Path
    _folder: int
    _lock: os.stat_result

    @property
    def path(self) -> Path:
        """A path through the open folder, which holds only while it is locked."""
        if self.is_gone():
            raise self.gone_error()
        if sys.platform == "darwin":
            return self.location
        return Path("/proc/self").resolve() / "fd" / str(self._folder)  # ffmpeg can use it too

    @property
    def location(self) -> Path:
        with suppress(OSError):
            if os.path.samestat(self._opened_as.stat(), os.fstat(self._folder)):
                return self._opened_as
        if sys.platform == "darwin":
            found = fcntl.fcntl(self._folder, fcntl.F_GETPATH, bytes(1024))
            return Path(os.fsdecode(found.rstrip(b"\0")))
        return Path(f"/proc/self/fd/{self._folder}").readlink()

    def is_gone(self) -> bool:
        """Whether the lock file has left the folder, after which another process could lock it."""
        try:
            return not os.path.samestat(os.stat(LOCK, dir_fd=self._folder), self._lock)
        except OSError as error:
            return error.errno in (errno.ENOENT, errno.ESTALE)

    def gone_error(self) -> FolderGoneError:
        return FolderGoneError(f"{self._opened_as} was deleted while it was in use.")


class FolderGoneError(RunError):
    """A run's folder was deleted under the process that had locked it."""


def try_lock(descriptor: int, kind: int) -> bool:
    try:
        fcntl.flock(descriptor, kind | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


@functools.lru_cache(maxsize=4096)  # so that a dead run is waited for only once
def _heartbeat_changes(run: Run, heartbeat: float, written: float) -> bool:
    deadline = min(written, time.time()) + _HEARTBEAT_WAIT
    while run.recorded_status().heartbeat == heartbeat:
        if time.time() > deadline:
            return False
        time.sleep(0.05)
    return True


def full_path(path: str | os.PathLike[str]) -> Path:
    """Return a path as typed, made absolute, with `~` expanded and links left as they are."""
    return Path(os.path.abspath(os.path.expanduser(path)))  # noqa: PTH100, PTH111


def runs_folder() -> Path:
    return full_path(os.environ.get("TDMPC_RUNS") or "runs")


def state_folder() -> Path:
    """Return this user's private folder, which holds the queue and the code that they trust."""
    return full_path(os.environ.get("XDG_STATE_HOME") or "~/.local/state") / "tdmpc-tui"


def numbered_names(name: str) -> Iterator[str]:
    """Yield `name`, `name-2`, `name-3` and so on."""
    yield name
    for number in itertools.count(2):
        yield f"{name}-{number}"


def _unused_name(folder: Path, env_step: int, suffix: str) -> Path:
    if folder.is_symlink():
        raise InputError(f"{folder} is a link. Name the file with -o.")
    paths = (folder / f"{name}{suffix}" for name in numbered_names(f"step-{env_step}"))
    return next(path for path in paths if not os.path.lexists(path))


def is_run(path: Path) -> bool:
    exists = os.path.exists  # unlike Path's, it takes an unreadable or overlong path as absent
    return exists(path / CONFIG) and (exists(path / STATUS) or exists(path / LOCK))


def inside_run(path: Path) -> bool:
    path = path.resolve()
    return any(is_run(folder) for folder in (path, *path.parents))
