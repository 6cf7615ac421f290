"""`tdmpc tune`."""

from __future__ import annotations

import contextlib
import json
import shlex
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ..errors import RunError, import_extra
from . import completion, options, scheduling
from .output import echo, echo_table

if TYPE_CHECKING:
    from ..tuning.plan import Plan
    from ..tuning.study import Study, Trial

_RANKED = 5


@click.command()
@click.argument("file", metavar="FILE.toml", shell_complete=completion.files)
@click.option(
    "--trials",
    type=click.IntRange(1, 100_000),
    metavar="N",
    help="The total of trials, counting those already made.",
)
@options.runs_dir(
    "Where the search goes. By default a folder named after FILE, in the runs folder."
)
@scheduling.queue_options
@scheduling.slurm_options
def tune(file: str, trials: int | None, runs_dir: str | None, **where: Any) -> None:
    """Search for the best settings, and write them as a preset. Called again, it goes on."""
    import_extra("optuna", "Searches", "tune")
    from ..runs.create import chosen_folder
    from ..runs.folder import runs_folder
    from ..training.starting import sized, vet
    from ..tuning.plan_file import read_plan
    from ..tuning.search import Search, check_search
    from ..tuning.study import BEST, load_study, locked

    scheduler, plan = scheduling.scheduler(**where), read_plan(file)
    tasks = [replace(task, body=sized(plan.config(task, {})).history.body) for task in plan.tasks]
    plan = replace(plan, trials=trials or plan.trials, tasks=tuple(tasks))
    folder = chosen_folder(None, runs_dir) or runs_folder() / Path(file.strip()).stem
    check_search(plan, folder, scheduler)
    vet((plan.config(task, {}) for task in plan.tasks), here=scheduler.request is None)
    with locked(folder):
        study = load_study(plan, folder)
        done = sum(trial.state != "running" for trial in study.trials)
        echo(f"{folder}: {done} of {plan.trials} trials done. Runs in each: {len(plan.runs())}.")
        search = Search(plan, study, folder, scheduler)
        try:
            with contextlib.closing(search.run()) as ended:
                for trial in ended:
                    echo(_trial_line(trial, study, plan))
        except KeyboardInterrupt:
            echo("Stopped. The same command goes on from here.", err=True)
            raise
    if search.exhausted:
        echo("No valid settings are left to try.")
    _summarize(study, plan)
    echo(f"  Train:   tdmpc train --preset {shlex.quote(str(folder / BEST))}")
    echo(f"  Report:  tdmpc report {shlex.quote(str(folder))}")


def _trial_line(trial: Trial, study: Study, plan: Plan) -> str:
    outcome = f"failed. {trial.error}"
    if trial.state == "pruned":
        outcome = f"pruned after {len(trial.results)} of {len(plan.runs())} runs."
    elif trial.state == "complete":
        is_best = trial is study.ranking()[0]
        outcome = _outcome(trial, plan) + (", the best so far." if is_best else ".")
    return f"Trial {trial.number}: {outcome} {_settings(trial)}"


def _summarize(study: Study, plan: Plan) -> None:
    tally = Counter(trial.state for trial in study.trials)
    counts = ", ".join(f"{count} {state}" for state, count in tally.items())
    if not (ranking := study.ranking()):
        raise RunError(f"No trial is complete, so there is no best: {counts or 'none was valid'}.")
    echo(f"Trials: {counts}.")
    rows = [[str(t.number), _outcome(t, plan), _settings(t)] for t in ranking[:_RANKED]]
    echo_table([["TRIAL", "RESULT", "SETTINGS"], *rows])


def _outcome(trial: Trial, plan: Plan) -> str:
    missed = sum(result.missed for result in trial.results.values())
    note = f" ({missed} of {len(trial.results)} runs missed the target)" if missed else ""
    return plan.objective.describe(trial.cost) + note


def _settings(trial: Trial) -> str:
    words = (f"{key}={json.dumps(value)}" for key, value in trial.settings.items())
    return " ".join(words) or "The preset's own settings"
