"""Bringing a sweep's folders up to date: making new runs, and picking up those that are there."""

import logging
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

from ..config.resolve import override
from ..config.schema import Config
from ..config.sweeps import Point
from ..errors import InputError
from .create import create_run, default_name, require_vacant, write_config
from .finding import runs_under
from .folder import Run, is_run
from .queue import recover_queue
from .resuming import changes_to_resume, check_resume, reconfigure, with_siblings_schedules
from .status import Status

log = logging.getLogger(__name__)

Action = Literal["start", "resume", "extend", "finished", "running", "queued"]

_STOP_CONDITIONS = {"steps", "episodes", "target_return"}
_LABELS = ("group", "description")  # all that can change in a run that trains no further
_POLL_SECONDS, _POLLS_PER_REVIVAL, _POLLS_TO_REQUEUE = 0.5, 20, 5


@dataclass(frozen=True)
class Member:
    """A run of a sweep, and what is to be done with it."""

    run: Run
    config: Config
    action: Action  # or, where there is nothing to do, the state that it is left in
    changes: dict[str, Any]

    @property
    def due(self) -> bool:
        return self.action in ("start", "resume", "extend")


def plan_runs(points: Sequence[Point], folder: Path) -> list[Member]:
    """Return what the sweep would do, or refuse it. Nothing is changed."""
    members: dict[Run, Member] = {}
    for config, tag in points:
        run = Run(folder / default_name(config, tag))
        if run in members:
            raise InputError(f"Two runs would both be {run.name}. Rename a preset file or an arm.")
        members[run] = _plan_run(run, config)
    return _with_siblings_schedules(members, folder)


def prepare(members: Sequence[Member]) -> list[Run]:
    """Make and reconfigure the folders, and return the runs that are to be queued."""
    for member in members:
        if member.action == "start":
            create_run(member.config, member.run.path)
        elif member.due:
            reconfigure(member.run, member.changes)
        elif member.action != "finished":
            if member.changes:
                log.warning(
                    "%s is %s, and keeps its %s. Call the sweep again once it has ended.",
                    *(member.run.name, member.action, ", ".join(member.changes)),
                )
        elif labels := {key: member.changes[key] for key in _LABELS if key in member.changes}:
            with member.run.locked() as (run, status):
                write_config(run, status, override(run.config(), labels))
    return [member.run for member in members if member.due]


def as_completed(runs: Sequence[Run]) -> Iterator[tuple[Run, Status]]:
    """Yield each run as it ends."""
    waiting, polls = dict.fromkeys(runs, 0), 0  # each run, with how many polls it has been stopped
    while waiting:
        statuses = {run: run.status() for run in waiting}
        for run, status in statuses.items():
            waiting[run] = waiting[run] + 1 if status.may_be_requeued else 0
            if not (status.is_active or 0 < waiting[run] < _POLLS_TO_REQUEUE):
                del waiting[run]
                yield run, status
        if (polls := polls + 1) % _POLLS_PER_REVIVAL == 0:
            recover_queue([run for run in waiting if statuses[run].state == "queued"])
        if waiting:
            time.sleep(_POLL_SECONDS)


def _with_siblings_schedules(members: dict[Run, Member], folder: Path) -> list[Member]:
    """Seeds that are added while a sweep is extended get the schedules of its earlier seeds."""
    earlier = defaultdict(list)
    for run in runs_under(folder):
        earlier[run.name.rpartition("-s")[0]].append(run)
    for run, member in members.items():
        if member.action == "start":
            siblings = [
                other
                for other in earlier[run.name.rpartition("-s")[0]]
                if other in members or other.recorded_status().steps == member.config.steps
            ]
            members[run] = replace(
                member, config=with_siblings_schedules(member.config, siblings[:1])
            )
    return list(members.values())


def _plan_run(run: Run, config: Config) -> Member:
    if not is_run(run.path):
        require_vacant(run.path)
        return Member(run, config, "start", {})
    try:
        changes, status = changes_to_resume(run, config), run.status()
    except InputError as error:
        raise InputError(f"{error} Give this sweep another --runs-dir.") from None
    if status.state in ("running", "queued"):
        return Member(run, config, status.state, changes)
    if status.state == "finished" and not changes.keys() & _STOP_CONDITIONS:
        return Member(run, config, "finished", changes)
    check_resume(run, status, changes)
    return Member(run, config, "extend" if status.state == "finished" else "resume", changes)
