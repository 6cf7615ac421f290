"""The local queue: runs wait in it until the dispatcher has cores or a GPU for them."""

import contextlib
import fcntl
import json
import os
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path

from ..errors import InputError
from .control import require_no_links
from .files import replace
from .folder import Run, try_lock
from .resources import Limits, demand, this_machine
from .slurm import release_orphans
from .spool import Batch, Spool
from .waiting import mark_queued, release


def enqueue(runs: Sequence[Run], limits: Limits) -> None:
    """Queue runs, to start in this process's folder and with its environment.

    One that is running already is left alone, but counts towards `limits.jobs`.
    """
    machine, spool, demands = this_machine(), Spool.of_user(), []
    for run in runs:
        require_no_links(run)
        wanted = demand(run.config(), run.recorded_status().runtime, machine, limits, len(runs))
        demands.append((str(run.path.absolute()), wanted))
    batch = Batch(
        name=f"{time.time_ns()}-{os.getpid()}",
        python=sys.executable,
        folder=str(Path.cwd()),
        environment=dict(os.environ),
        cores=machine.cores,
        affinity=sorted(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else [],
        jobs=limits.jobs,
        runs=demands,
    )
    spool.create()
    with spool.editing():
        for run in runs:
            if run.status().state == "running":
                continue
            try:
                with run.locked() as (locked, status):
                    mark_queued(locked, status, spool.ticket(batch.name, run))
            except InputError:
                if run.status().state != "running":  # rather than having only just started
                    raise
        replace(spool.batch_path(batch.name), json.dumps(batch.model_dump()).encode())
        _ensure_dispatcher(spool)


def recover_queue(queued: Sequence[Run]) -> None:
    """Restart a dispatcher that was killed, and stop the runs that nothing would ever start.

    A copy of a queued run is one of those. Watchers call this every few seconds.
    """
    release_orphans(queued)
    spool = Spool.of_user()
    with contextlib.suppress(OSError), spool.editing(wait=False) as held:
        if not held:
            return
        if not spool.is_idle():
            _ensure_dispatcher(spool)
        for run in queued:
            ticket = run.recorded_status().queue
            if spool.issued(ticket) and not spool.honours(ticket, run):
                release(run, ticket, "stopped")


def _ensure_dispatcher(spool: Spool) -> None:
    with spool.dispatcher_lock.open("ab") as lock:
        if not try_lock(lock.fileno(), fcntl.LOCK_EX):
            return
        # It inherits the lock. The shell exits at once, which leaves it no parent to die with.
        command = [sys.executable, "-P", "-m", f"{__package__}.dispatcher", str(spool.path)]
        with spool.log_path.open("ab") as log:
            subprocess.run(
                ["/bin/sh", "-c", '"$@" &', "sh", *command, str(lock.fileno())],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                pass_fds=[lock.fileno()],
                start_new_session=True,
                check=True,
            )
