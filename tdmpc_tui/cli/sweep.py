"""`tdmpc sweep`."""

from __future__ import annotations

import shlex
from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import click

from ..errors import RunError
from . import completion, options, scheduling
from .output import echo, echo_table

if TYPE_CHECKING:
    from ..runs.folder import Run


@click.command()
@click.argument("file", metavar="[FILE.toml]", shell_complete=completion.sweeps, required=False)
@options.presets
@click.option(
    "--task",
    "tasks",
    metavar="TASK",
    multiple=True,
    shell_complete=completion.tasks,
    help="Replace each preset's task. Repeat it for more.",
)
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
@options.runs_dir("Where the runs go. By default the runs folder.")
@scheduling.queue_options
@scheduling.slurm_options
@click.option("--wait", is_flag=True, help="Return when all have ended: with 1 unless all finish.")
@click.option("--dry-run", is_flag=True, help="List what would be done, and do nothing.")
def sweep(
    file: str | None,
    presets: tuple[str, ...],
    tasks: tuple[str, ...],
    seeds: str | None,
    sets: tuple[str, ...],
    steps: str | None,
    runs_dir: str | None,
    wait: bool,
    dry_run: bool,
    **where: Any,
) -> None:
    """Queue presets x tasks x seeds x values. Called again, it goes on with whatever is unfinished.

    FILE is your own sweep, or a shipped one: figure-2, figure-4 or table-2.
    """
    from ..config.sweeps import Sweep, read_sweep
    from ..runs.create import chosen_folder
    from ..runs.folder import runs_folder
    from ..runs.queue import recover_queue
    from ..runs.sweep import plan_runs, prepare
    from ..training.starting import sized, vet

    scheduler = scheduling.scheduler(**where)
    written = read_sweep(file) if file else Sweep()
    points = written.with_options(presets, seeds, steps, sets, tasks).points()
    points = [point._replace(config=sized(point.config)) for point in points]
    folder = chosen_folder(None, runs_dir) or runs_folder()
    members = plan_runs(points, folder)
    scheduler.check([point.config for point in points])
    if configs := [member.config for member in members if member.due]:
        vet(configs, here=scheduler.request is None)
    if dry_run:
        rows = [[m.run.name, m.action, f"{m.config.steps:,}", m.config.group] for m in members]
        echo_table([["RUN", "ACTION", "ENV STEPS", "ARM"], *rows])
        return
    scheduler.require_available()
    if queued := [member.run for member in members if member.action == "queued"]:
        recover_queue(queued)
        members = plan_runs(points, folder)

    due = prepare(members)
    tally = Counter(f"{'to' if member.due else 'already'} {member.action}" for member in members)
    counts = [f"{count:,} {what}" for what, count in tally.items()]
    echo(f"{folder}: {', '.join(counts)}.")
    if jobs := scheduler.submit(due):
        echo(f"Submitted as Slurm job {', '.join(jobs)}.")
    if wait:
        _wait([member.run for member in members if member.action != "finished"])
    path = shlex.quote(str(folder))
    if not wait:
        echo(f"  Watch:   tdmpc-tui {path}\n  Stop:    tdmpc stop {path}")
    echo(f"  Report:  tdmpc report {path}")


def _wait(runs: Sequence[Run]) -> None:
    from ..runs.sweep import as_completed
    from ..training.progress import eval_summary

    unfinished = 0
    try:
        for count, (run, status) in enumerate(as_completed(runs), 1):
            unfinished += status.state != "finished"
            ending = ", ".join(filter(None, (status.state, eval_summary(status))))
            echo(f"[{count}/{len(runs)}] {run.name} {ending}. {status.error}".strip())
    except KeyboardInterrupt:
        echo("No longer waiting. The runs go on, until `tdmpc stop` stops them.", err=True)
        raise
    if unfinished:
        raise RunError(
            f"{unfinished} of {len(runs)} runs did not finish. The same command retries."
        )
