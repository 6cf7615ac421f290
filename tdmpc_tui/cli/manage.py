"""`tdmpc runs`, `stop`, `prune` and `trust`."""

from __future__ import annotations

from typing import TYPE_CHECKING

import click

from ..errors import InputError, RunError
from ..formatting import duration
from . import options
from .output import echo, echo_json, echo_table

if TYPE_CHECKING:
    from ..runs.folder import Run

_STOP_SECONDS = 60.0


@click.command()
@options.folder
@options.as_json
def runs(folder: str | None, as_json: bool) -> None:
    """List the runs under a folder: by default ./runs, or $TDMPC_RUNS."""
    from ..runs.finding import runs_under
    from ..runs.folder import full_path, runs_folder
    from ..training.progress import eval_summary

    root = runs_folder() if folder is None else full_path(folder)
    if folder is not None and not root.is_dir():
        raise InputError(f"{root} is not a folder.")
    found = [(run, run.status()) for run in runs_under(root)]
    if queued := [run for run, status in found if status.state == "queued"]:
        from ..runs.queue import recover_queue

        recover_queue(queued)
        found = [(run, run.status()) for run, _ in found]
    if as_json:
        echo_json(
            [
                {"run_dir": str(run.path), "name": run.name, **status.model_dump(mode="json")}
                for run, status in found
            ]
        )
        return
    if not found:
        echo(f"No runs under {root}. Start one with: tdmpc train --preset cartpole-swingup")
        return
    rows = [["NAME", "PRESET", "SEED", "STATE", "ENV STEPS", "EVAL", "TIME", "ETA"]]
    for run, status in found:
        name = run.name if run.path == root else str(run.path.relative_to(root))
        score = eval_summary(status).removeprefix("eval ").removeprefix("return ") or "-"
        progress = f"{status.env_step:,}/{status.steps:,}"
        times = duration(status.seconds), duration(status.eta)
        state = status.shown_state
        rows.append([name, status.preset, str(status.seed), state, progress, score, *times])
    echo_table(rows)


@click.command()
@options.targets
def stop(targets: tuple[str, ...]) -> None:
    """Save and stop runs, or take them off the queue."""
    from ..runs.control import request_stop, wait_until_stopped

    # Waiting runs go first, or they would start in the places that the others free.
    found = sorted(_runs_in(targets), key=lambda run: run.status().state != "queued")
    asked = [run for run in found if request_stop(run)]
    if going := wait_until_stopped(asked, _STOP_SECONDS):
        names = ", ".join(run.name for run in going)
        raise RunError(
            f"Asked to stop, but still running after {_STOP_SECONDS:.0f} s: {names}. "
            "Stopping a stalled run again ends it without saving."
        )
    for run in asked:
        status = run.status()
        echo(f"{run.name}: {status.state} at {status.env_step:,} env steps.")
    if not asked:
        echo("Nothing there is running or queued.")


@click.command()
@options.targets
@click.option("-y", "--yes", is_flag=True, help="Do not ask.")
def prune(targets: tuple[str, ...], yes: bool) -> None:
    """Drop the replay of finished runs. They still evaluate, but cannot be extended."""
    from ..runs import control

    finished = [run for run in _runs_in(targets) if run.status().state == "finished"]
    sizes = {run: control.folder_bytes(run.replay) for run in finished if run.replay.exists()}
    if not sizes:
        echo("No finished run there has a replay.")
        return
    echo_table([[str(run.path), f"{size / 1e6:,.1f} MB"] for run, size in sizes.items()])
    if not yes:
        click.confirm("Drop these replays? The runs can then no longer be extended", abort=True)
    for run in sizes:
        control.prune(run)
    echo(f"Freed {sum(sizes.values()) / 1e6:,.1f} MB.")


@click.command()
@options.run
def trust(run: str) -> None:
    """Agree to run the code that someone else's run names.

    That is a module in the current folder, or a function that makes its task.
    """
    from ..runs import trust as consent
    from ..runs.finding import find_run

    config = find_run(run).config()
    consent.trust(config)
    names = consent.named_code(config)
    echo(f"Trusted {' and '.join(names)}." if names else f"{run} names no code that needs consent.")


def _runs_in(targets: tuple[str, ...]) -> list[Run]:
    from ..runs.finding import find_runs

    return list(dict.fromkeys(run for target in targets for run in find_runs(target)))
