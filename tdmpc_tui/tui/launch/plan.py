"""From the launch form's values to `tdmpc train` commands, and from a run back to such values."""

import json
import os
import shlex
from pathlib import Path

from ...config.presets import load_preset
from ...config.resolve import differences, named_overrides, resolve, to_table
from ...config.schema import Config
from ...config.sweeps import parse_seeds
from ...config.tables import flatten, parse_value
from ...config.tasks import GYM_PREFIX
from ...errors import InputError
from ...runs.create import chosen_folder
from ...runs.folder import CONFIG, Run
from ..cluster import on_slurm, placement
from ..forms import Plan, Values, assignments, options
from ..text import counted, short_path

_MAX_SEEDS = 100


def plan_launch(runs_folder: Path, values: Values) -> Plan:
    words, overrides = assignments(values["overrides"])
    seeds = parse_seeds(values["seeds"] or "1", _MAX_SEEDS)
    preset, task = values["preset"], ""
    if preset.lower().startswith(GYM_PREFIX):
        preset, task = "", preset
    named_options = {"task": task, "steps": values["steps"], "device": values["device"]}
    given = {option: value or None for option, value in named_options.items()}
    config = resolve(preset or None, named_overrides(overrides, seed=max(seeds), **given))
    queue = placement(values)

    commands = []
    for seed in seeds:
        name = values["name"]
        if name and len(seeds) > 1:
            name += f"-s{seed}"
        if name and chosen_folder(name, None) and os.path.lexists(runs_folder / name):
            raise InputError(f"The name '{name}' is taken.")
        chosen = options(preset=preset, **named_options, seed=seed, name=name, set=words)
        commands.append(["train", *chosen, *queue])
    summary = f"{counted(len(seeds), 'run')} of {config.task} for {config.steps:,} env steps"
    summary += ", on Slurm." if on_slurm(values) else "."
    return Plan(f"{summary} {config.description}".strip(), commands)


def clone_values(run: Run) -> Values:
    """The values that would start this run again: its preset, and what it changed."""
    config = run.config()
    values = {"seeds": str(config.seed), "steps": str(config.steps)}
    if (changes := _changes_from_preset(config)) is not None:
        return values | {"preset": config.preset, "overrides": shlex.join(changes)}
    # The run's own file has every setting, where its preset was a file or has since changed.
    label = shlex.quote(_assignment("preset", config.preset))
    return values | {"preset": short_path(run.path / CONFIG), "overrides": label}


def _changes_from_preset(config: Config) -> list[str] | None:
    wanted, base = flatten(to_table(config)), {"seed": config.seed, "steps": config.steps}
    try:
        keys = differences(resolve(config.preset, base | {"task": config.task}), config)
        if load_preset(config.preset).get("task") != config.task:
            keys.insert(0, "task")
        changes = {key: wanted[key] for key in keys}
        exact = resolve(config.preset, base | changes) == config
    except (InputError, KeyError):
        return None
    return [_assignment(*change) for change in changes.items()] if exact else None


def _assignment(key: str, value: object) -> str:
    bare = isinstance(value, str) and parse_value(value) == value
    return f"{key}={value if bare else json.dumps(value)}"
