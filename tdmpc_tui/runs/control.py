"""Stopping, pruning and deleting runs. It works from any host that shares the folder."""

import contextlib
import shutil
import time
from collections.abc import Sequence
from pathlib import Path

from ..errors import InputError
from .files import open_to_append
from .folder import Run


def request_stop(run: Run) -> bool:
    """Ask a live or queued run to stop, and say whether it was either.

    The trainer watches for a file, so no process is ever signalled by a pid that may have
    passed to another.
    """
    if run.status().state == "queued":
        try:
            with run.locked() as (locked, status):
                if status.state == "queued":
                    status.state = "stopped"
                    locked.write_status(status)
                return True
        except InputError:
            if run.status().state != "running":  # rather than having only just started
                raise
    if run.status().state != "running":
        return False
    try:
        requests = open_to_append(run.stop_request)
    except OSError as error:
        raise InputError(f"Cannot stop {run.path}: {error.strerror}.") from None
    # Each request adds a byte. On a full disk the empty file still counts as one.
    with contextlib.suppress(OSError), requests:
        requests.write(b"\n")
    return True


def wait_until_stopped(runs: Sequence[Run], seconds: float) -> list[Run]:
    """Return the runs that are still going once the time is up."""
    deadline = time.monotonic() + seconds
    while going := [run for run in runs if run.status().state == "running"]:
        if time.monotonic() > deadline:
            break
        time.sleep(0.1)
    return going


def folder_bytes(folder: Path) -> int:
    return sum(path.lstat().st_size for path in folder.rglob("*") if path.is_file())


def prune(run: Run) -> None:
    """Drop a finished run's replay. It can still be evaluated, but no longer extended."""
    with run.locked() as (run, status):
        if status.state != "finished":
            raise InputError(f"{run.name} is {status.state}, and needs its replay to go on.")
        require_no_links(run)
        if run.replay.exists():
            # Renamed first, so that a kill leaves all of the replay or none.
            shutil.rmtree(run.replay.rename(run.checkpoints / f".pruning-{time.time_ns()}"))


def delete(run: Run) -> None:
    """Remove a run that is not live. If it was found through a link, only the link goes."""
    with run.locked() as (locked, _):
        if run.path.is_symlink():
            run.path.unlink()
            return
        # Hidden first, so that nothing lists or starts half a run.
        hidden = locked.location.rename(locked.location.with_name(f".deleting-{time.time_ns()}"))
    shutil.rmtree(hidden)


def require_no_links(run: Run) -> None:
    """Writing to a stranger's run must not follow its links to the user's own files."""
    for path in run.location.rglob("*"):
        if path.is_symlink() and not path.resolve().is_relative_to(run.location.resolve()):
            raise InputError(f"{path} is a link out of the run folder. Replace it with a copy.")
