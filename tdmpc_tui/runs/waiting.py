"""Putting a run into the state `queued`, and taking it out when nothing will start it."""

import contextlib
import time

from pydantic import JsonValue

from ..errors import InputError, RunError
from .folder import Run
from .status import State, Status

# Says who will start a run. It lies in the run's folder, so it is compared and never executed.
Ticket = dict[str, JsonValue]


def mark_queued(run: Run, status: Status, ticket: Ticket) -> None:
    """Call it only while holding the lock."""
    status.state, status.phase, status.error = "queued", "", ""
    status.speed = status.eta = None
    status.queue, status.heartbeat = ticket, time.time()
    run.write_status(status)


def start_command(python: str, run: str) -> list[str]:
    """Return the command that trains a run, provided that it is still queued."""
    return [python, "-P", "-m", "tdmpc_tui", "resume", run, "--queued"]


def holds(status: Status, ticket: Ticket) -> bool:
    """Whether the run still waits on this ticket: it may have been stopped or queued anew."""
    return status.state == "queued" and status.queue == ticket


def release(run: Run, ticket: Ticket, state: State, error: str = "") -> None:
    """End the wait of a run that still holds `ticket`."""
    if not holds(run.recorded_status(), ticket):
        return
    # It may have started or gone in the meantime.
    with contextlib.suppress(InputError, RunError, OSError), run.locked() as (run, status):
        if holds(status, ticket):
            status.state, status.error = state, error
            run.write_status(status)
