"""`tdmpc runs`, `tdmpc stop` and `tdmpc prune`."""

from __future__ import annotations

from typing import TYPE_CHECKING

import click

from ..errors import InputError, RunError
from ..formatting import duration
from . import options
from .output import say, say_json, say_table

if TYPE_CHECKING:
    from ..runs.folder import Run

_STOP_PATIENCE = 60.0


@click.command()
@options.folder
@options.as_json
def runs(folder: str | None, as_json: bool) -> None:
    """List the runs under a folder: by default ./runs, or $TDMPC_RUNS."""
    from ..runs.folder import full_path, runs_folder, runs_under
    from ..training.progress import eval_summary

    root = runs_folder() if folder is None else full_path(folder)
    if folder is not None and not root.is_dir():
        raise InputError(f"{root} is not a folder.")
    found = [(run, run.status()) for run in runs_under(root)]
    if queued := [run for run, status in found if status.state == "queued"]:
        from ..runs.queue import revive

        revive(queued)
        found = [(run, run.status()) for run, _ in found]
    if as_json:
        say_json(
            [
                {"run_dir": str(run.path), "name": run.name, **status.model_dump(mode="json")}
                for run, status in found
            ]
        )
        return
    if not found:
        say(f"No runs under {root}. Start one with: tdmpc train --preset cartpole-swingup")
        return
    rows = [["NAME", "PRESET", "SEED", "STATE", "ENV STEPS", "EVAL", "TIME", "ETA"]]
    for run, status in found:
        name = run.name if run.path == root else str(run.path.relative_to(root))
        score = eval_summary(status).removeprefix("eval ").removeprefix("return ") or "-"
        progress = f"{status.env_step:,}/{status.steps:,}"
        times = duration(status.seconds), duration(status.eta)
        state = status.shown_state
        rows.append([name, status.preset, str(status.seed), state, progress, score, *times])
    say_table(rows)


@click.command()
@options.targets
def stop(targets: tuple[str, ...]) -> None:
    """Save and stop runs, or take them off the queue."""
    from ..runs.control import request_stop, wait_until_stopped

    # Waiting runs go first, or they would start in the places that the others free.
    found = sorted(_runs_in(targets), key=lambda run: run.status().state != "queued")
    asked = [run for run in found if request_stop(run)]
    if going := wait_until_stopped(asked, _STOP_PATIENCE):
        names = ", ".join(run.name for run in going)
        raise RunError(
            f"Asked to stop, but still running after {_STOP_PATIENCE:.0f} s: {names}. "
            "Stopping a stalled run again ends it without saving."
        )
    for run in asked:
        status = run.status()
        say(f"{run.name}: {status.state} at {status.env_step:,} env steps.")
    if not asked:
        say("Nothing there is running or queued.")


@click.command()
@options.targets
@click.option("-y", "--yes", is_flag=True, help="Do not ask.")
def prune(targets: tuple[str, ...], yes: bool) -> None:
    """Drop the replay of finished runs. They still evaluate, but cannot be extended."""
    from ..runs import control

    finished = [run for run in _runs_in(targets) if run.status().state == "finished"]
    sizes = {run: control.folder_bytes(run.replay) for run in finished if run.replay.exists()}
    if not sizes:
        say("No finished run there has a replay.")
        return
    say_table([[str(run.path), f"{size / 1e6:,.1f} MB"] for run, size in sizes.items()])
    if not yes:
        click.confirm("Drop these replays? The runs can then no longer be extended", abort=True)
    for run in sizes:
        control.prune(run)
    say(f"Freed {sum(sizes.values()) / 1e6:,.1f} MB.")


def _runs_in(targets: tuple[str, ...]) -> list[Run]:
    from ..runs.folder import find_runs

    return list(dict.fromkeys(run for target in targets for run in find_runs(target)))
