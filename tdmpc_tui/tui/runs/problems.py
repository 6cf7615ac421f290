"""What has gone wrong with a run, in words."""

from ...formatting import printable
from ...runs.folder import Run
from ..text import counted
from .row import Row

_LOG_BYTES = 64_000


def log_tail(run: Run, count: int) -> list[str]:
    """Return the last lines of a run's log, with any control codes escaped."""
    try:
        with run.log_path.open("rb") as file:
            file.seek(max(0, file.seek(0, 2) - _LOG_BYTES))
            text = file.read(_LOG_BYTES).decode(errors="replace")
    except OSError:
        return []
    return [printable(line.expandtabs()) for line in text.rstrip().splitlines()[-count:]]


def failure_reason(row: Row) -> str:
    return row.status.error or "It died without a word, as when killed or out of memory."


def run_warnings(row: Row) -> list[str]:
    """Return what is wrong with a run, short of a failure."""
    status, found = row.status, []
    if status.shown_state == "stalled":
        found.append("Stalled: it has made no progress for long. Stopped twice, it ends unsaved.")
    found += [f"! {finding}" for finding in status.health.values()]
    if status.eval_failed:
        episodes = counted(status.eval_failed, "episode")
        found.append(f"! {episodes} of the latest evaluation failed. Each counts what it earned.")
    if status.inexact:
        found.append(f"≈ Not resumed exactly: {status.inexact}")
    return found
