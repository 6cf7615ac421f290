"""Runs as a Slurm job array. One that is pre-empted or out of time saves, and waits again.

The job's own files stay in the user's private folder. So no name of the user's choosing reaches a
batch script, and nothing in a shared runs folder is ever unpickled.
"""

import contextlib
import os
import re
import secrets
import shlex
import shutil
import signal
import subprocess
import sys
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from ..errors import InputError, RunError, import_extra
from .folder import Run
from .spool import Spool
from .waiting import Ticket, mark_queued, release, start_command

_ARRAY_SIZE = 1000  # Slurm's default limit
_WARNING_SECONDS = 30  # before the time limit
_SUBMITTED = "submitted"
_TIME = re.compile(r"(?:(\d+)-)?(\d+):([0-5]\d):([0-5]\d)|(\d+) ?([mhd]?)", re.ASCII)


@dataclass(frozen=True)
class Request:
    """What each run asks of the cluster."""

    partition: str | None = None
    account: str | None = None
    time: str = "1h"
    gpus_per_run: int = 0
    mem: str | None = None

    def check(self) -> None:
        for option in ("partition", "account", "mem"):
            value = getattr(self, option)
            if value is not None and not re.fullmatch(r"\w[\w.,@+-]*", value, re.ASCII):
                raise InputError(f"--{option} {value!r} is not a name or size that Slurm takes.")
        self.minutes()

    def minutes(self) -> int:
        total = 0
        if match := _TIME.fullmatch(self.time.strip().lower()):
            days, hours, minutes, seconds, count = (int(part or 0) for part in match.groups()[:5])
            total = (days * 24 + hours) * 60 + minutes + (seconds > 0)
            total += count * {"h": 60, "d": 1440}.get(match[6], 1)
        if not total:
            raise InputError(f"--time {self.time!r} is not a time such as 90m, 4h or 1-12:00:00.")
        return total


def require_cluster() -> None:
    import_extra("submitit", "Slurm jobs", "slurm")
    if shutil.which("sbatch") is None:
        raise InputError("--slurm needs Slurm's sbatch, which is not on this machine's PATH.")


def submit(runs: Sequence[Run], request: Request, jobs: int | None) -> list[str]:
    """Queue the runs, and return the id of each job array."""
    Spool(_jobs_folder()).create()
    arrays = (runs[start : start + _ARRAY_SIZE] for start in range(0, len(runs), _ARRAY_SIZE))
    return [_submit_array(array, request, jobs) for array in arrays]


def release_orphans(queued: Iterable[Run]) -> None:
    """Mark as stopped the runs whose job was cancelled, or died before it reached them."""
    live_tasks = cache(_live_tasks)
    for run in queued:
        ticket = run.recorded_status().queue
        token = str(ticket.get("slurm"))
        ours = (
            re.fullmatch(r"[0-9a-f]{16}", token) and (_jobs_folder() / token / _SUBMITTED).exists()
        )
        if (
            ours
            and (tasks := live_tasks(token)) is not None
            and str(ticket.get("task")) not in tasks
        ):
            release(run, ticket, "stopped", "Its Slurm job was cancelled, or could not start.")


def _submit_array(runs: Sequence[Run], request: Request, jobs: int | None) -> str:
    import submitit

    token = secrets.token_hex(8)
    tickets: list[Ticket] = [{"slurm": token, "task": index} for index in range(len(runs))]
    executor = submitit.SlurmExecutor(
        _jobs_folder() / token, python=f"{shlex.quote(sys.executable)} -P"
    )
    given = {"partition": request.partition, "account": request.account, "mem": request.mem}
    executor.update_parameters(
        job_name=f"tdmpc-{token}",
        time=request.minutes(),
        gres=f"gpu:{request.gpus_per_run}" if request.gpus_per_run else None,
        cpus_per_task=max(run.config().runtime.threads for run in runs) or 1,
        array_parallelism=jobs or len(runs),
        signal_delay_s=_WARNING_SECONDS,
        wckey=None,  # submitit's own is refused by clusters that check them
        additional_parameters={"requeue": True},
        **given,
    )
    try:
        for run, ticket in zip(runs, tickets, strict=True):
            with run.locked() as (locked, status):
                mark_queued(locked, status, ticket)
        with _outside_any_job():
            submitted = executor.map_array(train_in_job, [str(run.path) for run in runs], tickets)
    except BaseException as error:
        for run, ticket in zip(runs, tickets, strict=True):
            release(run, ticket, "stopped")
        if isinstance(error, submitit.core.utils.FailedJobError):
            raise RunError(f"Slurm refused the job: {str(error).strip()}") from None
        raise
    (_jobs_folder() / token / _SUBMITTED).touch()
    return submitted[0].job_id.partition("_")[0]


@contextlib.contextmanager
def _outside_any_job() -> Iterator[None]:
    """Submitted from an interactive job, a task would inherit that one's cores, memory and id."""
    from submitit.helpers import clean_env

    if "SLURM_JOB_ID" not in os.environ:
        yield
        return
    users_own = {k: v for k, v in os.environ.items() if k.startswith(("SLURM_CONF", "SBATCH_"))}
    with clean_env():
        os.environ.update(users_own)
        yield


def train_in_job(path: str, ticket: Ticket) -> None:
    """Train one run. Each task of the array calls this, each time that Slurm starts it."""
    run, stops = Run(Path(path)), []
    with contextlib.suppress(InputError), run.locked() as (locked, status):
        if status.queue == ticket and status.state == "crashed":  # with its node
            mark_queued(locked, status, ticket)
    if run.recorded_status().queue != ticket:
        return
    threads = {"OMP_NUM_THREADS": os.environ.get("SLURM_CPUS_PER_TASK", "1")}
    # Slurm's warning goes to every process of the job, and only this one is to act on it.
    signal.signal(signal.SIGUSR2, signal.SIG_IGN)
    trainer = subprocess.Popen(start_command(sys.executable, path), env=os.environ | threads)

    def stop(number: int, _: object) -> None:
        stops.append(number)
        trainer.terminate()

    for number in (signal.SIGUSR2, signal.SIGTERM):
        signal.signal(number, stop)
    trainer.wait()
    if not stops:
        release(run, ticket, "failed", "Its process ended before training began.")
        return
    with run.locked() as (locked, status):
        if status.state in ("finished", "failed") or status.queue != ticket:
            return
        mark_queued(locked, status, ticket)
    if signal.SIGTERM not in stops:  # with that, Slurm itself requeues or cancels
        subprocess.run(["scontrol", "requeue", _job_id()], check=True)


def _job_id() -> str:
    """The last task of an array has the array's own id, which would requeue every task."""
    if task := os.environ.get("SLURM_ARRAY_TASK_ID"):
        return f"{os.environ['SLURM_ARRAY_JOB_ID']}_{task}"
    return os.environ["SLURM_JOB_ID"]


def _live_tasks(token: str) -> set[str] | None:
    """Return the array's tasks that wait or run, or None if Slurm cannot be asked from here."""
    command = ["squeue", "--noheader", "--array", f"--name=tdmpc-{token}", "--format=%K"]
    try:
        listed = subprocess.run(command, capture_output=True, text=True, check=True, timeout=5)
    except (OSError, subprocess.SubprocessError):
        return None
    return set(listed.stdout.replace("N/A", "0").split())  # a single run is no array


def _jobs_folder() -> Path:
    return Spool.of_user().path.with_name(".slurm")
