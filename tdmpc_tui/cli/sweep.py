"""`tdmpc sweep`."""

from __future__ import annotations

import re
import shlex
from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import click

from ..errors import InputError, RunError
from . import completion, options
from .output import say, say_table

if TYPE_CHECKING:
    from ..runs.folder import Run

_COUNT = click.IntRange(1, 100_000)


def _gpus(ctx: click.Context, param: click.Parameter, text: str | None) -> tuple[int, ...] | None:
    if text is not None and not re.fullmatch(r"\s*\d{1,3}([, ]+\d{1,3})*[, ]*", text):
        raise click.BadParameter(f"{text!r} is not a list of GPU numbers, such as 0,2.")
    return None if text is None else tuple(dict.fromkeys(map(int, re.findall(r"\d+", text))))


@click.command()
@click.argument("file", metavar="[FILE.toml]", shell_complete=completion.sweeps, required=False)
@options.presets
@click.option("--seeds", metavar="1-5", help="Seeds and ranges of them, as in 1-3,7.")
@click.option(
    "--set",
    "sets",
    metavar="KEY=A,B",
    shell_complete=completion.settings,
    multiple=True,
    help="Try each of these values.",
)
@options.steps
@click.option(
    "--runs-dir",
    metavar="DIR",
    shell_complete=completion.folders,
    help="Where the runs go. By default the runs folder.",
)
@click.option("--jobs", type=_COUNT, metavar="N", help="At most this many runs at once.")
@click.option("--gpus", metavar="0,2", callback=_gpus, help="Use only these GPUs.")
@click.option("--runs-per-gpu", type=_COUNT, metavar="N", help="By default 4, or 2 from pixels.")
@click.option("--slurm", is_flag=True, help="Submit a Slurm job array.")
@click.option("--partition", help="With --slurm.")
@click.option("--account", help="With --slurm.")
@click.option("--time", metavar="4h", help="With --slurm: a job's limit, by default 1h.")
@click.option("--gpus-per-run", type=click.IntRange(0, 1), help="With --slurm: by default 0.")
@click.option("--mem", metavar="8G", help="With --slurm: memory for each run.")
@click.option("--wait", is_flag=True, help="Return when all have ended: with 1 unless all finish.")
@click.option("--dry-run", is_flag=True, help="List what would be done, and do nothing.")
def sweep(
    file: str | None,
    presets: tuple[str, ...],
    seeds: str | None,
    sets: tuple[str, ...],
    steps: str | None,
    runs_dir: str | None,
    jobs: int | None,
    gpus: tuple[int, ...] | None,
    runs_per_gpu: int | None,
    slurm: bool,
    wait: bool,
    dry_run: bool,
    **cluster: Any,
) -> None:
    """Queue presets x seeds x values. Called again, it goes on with whatever is unfinished.

    FILE is your own sweep, or a shipped one: figure-2, figure-4 or table-2.
    """
    from ..config.sweeps import Sweep, read_sweep
    from ..runs import slurm as slurm_queue
    from ..runs.create import chosen_folder
    from ..runs.folder import runs_folder
    from ..runs.queue import enqueue, revive
    from ..runs.resources import Limits, demand, this_machine
    from ..runs.sweep import prepare, survey

    cluster = {option: value for option, value in cluster.items() if value is not None}
    if cluster and not slurm:
        raise InputError(f"--{next(iter(cluster)).replace('_', '-')} needs --slurm.")
    if slurm and (gpus or runs_per_gpu):
        raise InputError("With --slurm, ask for a GPU with --gpus-per-run 1.")
    request, limits = slurm_queue.Request(**cluster), Limits(jobs, gpus, runs_per_gpu)
    request.check()
    wanted = (read_sweep(file) if file else Sweep()).with_options(presets, seeds, steps, sets)
    folder, points = chosen_folder(None, runs_dir) or runs_folder(), wanted.points()
    members = survey(points, folder)
    if not slurm:
        machine = this_machine()
        for point in points:  # refuses a device that is not here, before any folder is made
            demand(point.config, None, machine, limits, len(points))
    if dry_run:
        rows = [[m.run.name, m.action, f"{m.config.steps:,}", m.config.group] for m in members]
        say_table([["RUN", "ACTION", "ENV STEPS", "ARM"], *rows])
        return
    if slurm:
        slurm_queue.require_cluster()
    if queued := [member.run for member in members if member.action == "queued"]:
        revive(queued)
        members = survey(points, folder)

    due = prepare(members)
    tally = Counter(f"{'to' if member.due else 'already'} {member.action}" for member in members)
    counts = [f"{count:,} {what}" for what, count in tally.items()]
    say(f"{folder}: {', '.join(counts)}.")
    if due and slurm:
        say(f"Submitted as Slurm job {', '.join(slurm_queue.submit(due, request, jobs))}.")
    elif due:
        enqueue(due, limits)
    if wait:
        _wait([member.run for member in members if member.action != "finished"])
    path = shlex.quote(str(folder))
    if not wait:
        say(f"  Watch:   tdmpc-tui {path}\n  Stop:    tdmpc stop {path}")
    say(f"  Report:  tdmpc report {path}")


def _wait(runs: Sequence[Run]) -> None:
    from ..runs.sweep import endings

    unfinished = 0
    try:
        for count, (run, status) in enumerate(endings(runs), 1):
            unfinished += status.state != "finished"
            score = "" if status.eval_return is None else f", eval return {status.eval_return:.1f}"
            say(f"[{count}/{len(runs)}] {run.name} {status.state}{score}. {status.error}".strip())
    except KeyboardInterrupt:
        say("No longer waiting. The runs go on, until `tdmpc stop` stops them.", err=True)
        raise
    if unfinished:
        raise RunError(
            f"{unfinished} of {len(runs)} runs did not finish. The same command retries."
        )
