"""Bringing a sweep's folders up to date: making new runs, and picking up those that are there."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from ..config.schema import Config
from ..config.sweeps import Point
from ..errors import InputError
from .create import changes_to_resume, create_run, default_name, reconfigure, require_vacant
from .folder import Run, is_run
from .queue import revive
from .status import Status

Action = Literal["start", "resume", "extend", "finished", "running", "queued"]

_POLL_SECONDS, _POLLS_PER_REVIVAL = 0.5, 20


@dataclass(frozen=True)
class Member:
    run: Run
    config: Config
    action: Action  # or, where there is nothing to do, the state that it is left in
    changes: dict[str, Any]

    @property
    def due(self) -> bool:
        return self.action in ("start", "resume", "extend")


def survey(points: Sequence[Point], folder: Path) -> list[Member]:
    """What calling the sweep would do. It changes nothing, and refuses folders of other runs."""
    members: dict[Run, Member] = {}
    for config, tag in points:
        run = Run(folder / default_name(config, tag))
        if run in members:
            raise InputError(f"Two runs would both be {run.name}. Rename a preset file or an arm.")
        members[run] = _member(run, config)
    return list(members.values())


def prepare(members: Sequence[Member]) -> list[Run]:
    """Make and reconfigure the folders, and return the runs that are to be queued."""
    for member in members:
        if member.action == "start":
            create_run(member.config, member.run.path)
        elif member.action not in ("running", "queued"):
            reconfigure(member.run, member.changes)
    return [member.run for member in members if member.due]


def endings(runs: Sequence[Run]) -> Iterator[tuple[Run, Status]]:
    """Each run as it ends."""
    waiting, polls = dict.fromkeys(runs), 0
    while waiting:
        statuses = {run: run.status() for run in waiting}
        for run, status in statuses.items():
            if status.state not in ("queued", "running") and not _is_between_jobs(status):
                del waiting[run]
                yield run, status
        if (polls := polls + 1) % _POLLS_PER_REVIVAL == 0:
            revive([run for run in waiting if statuses[run].state == "queued"])
        time.sleep(_POLL_SECONDS * bool(waiting))


def _is_between_jobs(status: Status) -> bool:
    """A pre-empted run is `stopped` for an instant, before it is `queued` again."""
    return status.state == "stopped" and time.time() - status.heartbeat < 2


def _member(run: Run, config: Config) -> Member:
    if not is_run(run.path):
        require_vacant(run.path)
        return Member(run, config, "start", {})
    try:
        changes, status = changes_to_resume(run, config), run.status()
    except InputError as error:
        raise InputError(f"{error} Give this sweep another --runs-dir.") from None
    if status.state == "finished" and config.steps > status.steps:
        return Member(run, config, "extend", changes)
    if status.state in ("finished", "running", "queued"):
        return Member(run, config, status.state, changes)
    return Member(run, config, "resume", changes)
