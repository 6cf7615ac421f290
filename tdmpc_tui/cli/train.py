"""`tdmpc train` and `tdmpc resume`."""

from __future__ import annotations

import functools
import os
import shlex
import sys
import time
from typing import TYPE_CHECKING, Any

import click

from ..formatting import duration
from . import completion, options, scheduling
from .output import echo, echo_json, stdout_to_stderr

if TYPE_CHECKING:
    from ..runs.folder import Run
    from ..runs.scheduler import Scheduler
    from ..training.starting import Start

_detach = click.option("--detach", is_flag=True, help="Queue it in the background, and return.")


@click.command()
@options.preset
@options.task
@click.option("--seed", type=int, metavar="N", help="Decides every random draw.  [default: 1]")
@options.steps
@options.device
@options.threads
@options.overrides
@click.option("--name", help="The run's name under the runs folder.")
@click.option(
    "--run-dir", metavar="DIR", shell_complete=completion.folders, help="The run's own folder."
)
@click.option("--resume-if-exists", is_flag=True, help="Go on with this run if it is there.")
@click.option(
    "--init-from",
    metavar="RUN",
    shell_complete=completion.runs,
    help="Start from another run's latest weights.",
)
@click.option(
    "--demos",
    metavar="DIR",
    shell_complete=completion.folders,
    help="Learn from a Minari data set too.",
)
@_detach
@scheduling.slurm_options
@options.as_json
def train(
    preset: str | None,
    overrides: dict[str, Any],
    name: str | None,
    run_dir: str | None,
    resume_if_exists: bool,
    init_from: str | None,
    demos: str | None,
    detach: bool,
    as_json: bool,
    **named: Any,
) -> None:
    """Train an agent."""
    started = time.monotonic()
    from ..config.resolve import named_overrides, resolve
    from ..runs.create import chosen_folder
    from ..training.starting import prepare

    scheduler = _scheduler(detach, named)
    config = resolve(preset, named_overrides(overrides, **named))
    folder, here = chosen_folder(name, run_dir), not (scheduler and scheduler.request)
    with stdout_to_stderr(as_json):
        start = prepare(config, folder, resume_if_exists, init_from, here, demos)
    _train_or_queue(start, started, scheduler, as_json)


@click.command()
@options.run
@options.steps
@options.device
@options.threads
@options.overrides
@_detach
@scheduling.slurm_options
@options.as_json
@click.option("--queued", is_flag=True, hidden=True, help="How the queue starts a waiting run.")
def resume(
    run: str, overrides: dict[str, Any], detach: bool, as_json: bool, queued: bool, **named: Any
) -> None:
    """Go on with a run, or extend it with --steps."""
    started = time.monotonic()
    from ..config.resolve import named_overrides
    from ..runs.finding import find_run
    from ..training.starting import Start

    scheduler = _scheduler(detach, named)
    start = Start(find_run(run), overrides=named_overrides(overrides, **named))
    _train_or_queue(start, started, scheduler, as_json, queued)


def _scheduler(detach: bool, named: dict[str, Any]) -> Scheduler | None:
    """Take the Slurm options out of `named`. Return what is to start the run, unless this does."""
    keys = ("slurm", "partition", "account", "time", "gpus_per_run", "mem")
    cluster = {key: named.pop(key) for key in keys}
    if not detach and all(value is None or value is False for value in cluster.values()):
        return None
    scheduler = scheduling.scheduler(**cluster)
    scheduler.require_available()
    return scheduler


def _train_or_queue(
    start: Start, started: float, scheduler: Scheduler | None, as_json: bool, queued: bool = False
) -> None:
    from ..runs.supervisor import Interrupted
    from ..training.session import run_training
    from .display import show_progress

    code = 0
    if scheduler:
        with stdout_to_stderr(as_json):
            _queue(start, scheduler)
    else:
        # A queued run's stdout is its log, which has the same lines already.
        display = None if queued else functools.partial(show_progress, err=as_json)
        try:
            with stdout_to_stderr(as_json):
                run_training(start, started=started, queued=queued, display=display)
        except Interrupted as stop:
            code = 128 + stop.signal_number
    _print_result(start.run, as_json)
    sys.exit(code)


def _queue(start: Start, scheduler: Scheduler) -> None:
    from ..runs.resuming import is_complete, reconfigure, resumed_config
    from ..training.starting import vet_resume

    run, overrides = start.run, start.overrides
    if start.trainer:
        start.trainer.close()  # the queued process must be able to open the same environments
    if not start.is_new:
        status = run.status()
        config = resumed_config(run, status, overrides)
        if is_complete(run, status, config):
            return
        scheduler.check([config])
        vet_resume(run, overrides, here=scheduler.request is None)
        reconfigure(run, overrides)
    scheduler.submit([run])


def _print_result(run: Run, as_json: bool) -> None:
    from ..training.progress import eval_summary

    status = run.status()
    if as_json:
        fields = status.model_dump(include={"state", "env_step", "seconds", "eval_return"})
        if status.eval_success_rate is not None:
            fields["eval_success_rate"] = status.eval_success_rate
        notes = {"failed_episodes": status.eval_failed, "inexact": status.inexact}
        echo_json({"run_dir": str(run.path), **fields, **{k: v for k, v in notes.items() if v}})
        return
    relative = os.path.relpath(run.path)
    path = shlex.quote(str(run.path) if relative.startswith((".", "-")) else relative)
    if status.is_active:
        echo(f"Started {path} in the background.\n  Watch:  tdmpc-tui\n  Stop:   tdmpc stop {path}")
        return
    score = "" if status.eval_return is None else f", {eval_summary(status)}"
    spent = duration(status.seconds)
    echo(f"{status.state.capitalize()} at {status.env_step:,} env steps after {spent}{score}.")
    if status.state != "finished":
        echo(f"  Resume:    tdmpc resume {path}")
    echo(f"  Evaluate:  tdmpc eval {path}\n  Render:    tdmpc render {path}")
