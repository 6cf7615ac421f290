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
from . import completion, options
from .output import say, say_json, sparing_stdout

if TYPE_CHECKING:
    from ..runs.folder import Run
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
@_detach
@options.as_json
def train(
    preset: str | None,
    overrides: dict[str, Any],
    name: str | None,
    run_dir: str | None,
    resume_if_exists: bool,
    init_from: str | None,
    detach: bool,
    as_json: bool,
    **named: Any,
) -> None:
    """Train an agent."""
    started = time.monotonic()
    from ..config.resolve import named_overrides, resolve
    from ..runs.create import chosen_folder
    from ..training.starting import prepare

    config = resolve(preset, named_overrides(overrides, **named))
    with sparing_stdout(as_json):
        start = prepare(config, chosen_folder(name, run_dir), resume_if_exists, init_from)
    _go(start, started, detach, as_json)


@click.command()
@options.run
@options.steps
@options.device
@options.threads
@options.overrides
@_detach
@options.as_json
@click.option("--queued", is_flag=True, hidden=True, help="How the queue starts a waiting run.")
def resume(
    run: str, overrides: dict[str, Any], detach: bool, as_json: bool, queued: bool, **named: Any
) -> None:
    """Go on with a run, or extend it with --steps."""
    started = time.monotonic()
    from ..config.resolve import named_overrides
    from ..runs.folder import find_run
    from ..training.starting import Start

    start = Start(find_run(run), overrides=named_overrides(overrides, **named))
    _go(start, started, detach, as_json, queued)


def _go(start: Start, started: float, detach: bool, as_json: bool, queued: bool = False) -> None:
    from ..runs.supervisor import Interrupted
    from ..training.session import run_training
    from .display import showing

    code = 0
    if detach:
        _detach_run(start)
    else:
        # A queued run's stdout is its log, which has the same lines already.
        display = None if queued else functools.partial(showing, err=as_json)
        try:
            with sparing_stdout(as_json):
                run_training(start, started=started, queued=queued, display=display)
        except Interrupted as stop:
            code = 128 + stop.signal_number
    _conclude(start.run, as_json)
    sys.exit(code)


def _detach_run(start: Start) -> None:
    from ..runs.queue import enqueue
    from ..runs.resuming import reconfigure

    reconfigure(start.run, start.overrides)
    enqueue([start.run])


def _conclude(run: Run, as_json: bool) -> None:
    from ..training.progress import eval_summary

    status = run.status()
    if as_json:
        fields = status.model_dump(include={"state", "env_step", "seconds", "eval_return"})
        if status.eval_success_rate is not None:
            fields["eval_success_rate"] = status.eval_success_rate
        notes = {"failed_episodes": status.eval_failed, "inexact": status.inexact}
        say_json({"run_dir": str(run.path), **fields, **{k: v for k, v in notes.items() if v}})
        return
    relative = os.path.relpath(run.path)
    path = shlex.quote(str(run.path) if relative.startswith((".", "-")) else relative)
    if status.state in ("queued", "running"):
        say(f"Started {path} in the background.\n  Watch:  tdmpc-tui\n  Stop:   tdmpc stop {path}")
        return
    score = "" if status.eval_return is None else f", {eval_summary(status)}"
    spent = duration(status.seconds)
    say(f"{status.state.capitalize()} at {status.env_step:,} env steps after {spent}{score}.")
    if status.state != "finished":
        say(f"  Resume:    tdmpc resume {path}")
    say(f"  Evaluate:  tdmpc eval {path}\n  Render:    tdmpc render {path}")
