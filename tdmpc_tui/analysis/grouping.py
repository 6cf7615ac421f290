"""Which runs are seeds of the same experiment, and what tells experiments apart."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ..config.resolve import to_table
from ..config.schema import Config
from ..config.tables import Table, flatten, is_under
from ..runs.folder import Run

# Labels, and settings that decide only where a run goes, how far, and what it records.
INCIDENTALS = (
    *("seed", "format_version", "preset", "description", "group", "published"),
    *("steps", "episodes", "target_return"),
    *("eval.every", "eval.episodes", "checkpoint", "video", "log", "runtime"),
)
_SETTINGS_IN_A_NAME = 3


@dataclass
class RunGroup:
    name: str  # unique within its task
    task: str
    settings: Table  # by dotted key, without the incidentals
    digest: str
    runs: dict[Run, int]  # each one's seed


def config_digest(config: Config, run: Run | None = None) -> str:
    """The same for every seed of an experiment, and in a later release that has more settings."""
    chosen = config.model_dump(exclude_defaults=True)
    settings = _essentials(chosen, run) | {"agent.name": config.agent.name}
    # It starts with a letter, or a spreadsheet would take some for numbers.
    return "c" + hashlib.sha256(json.dumps(settings, sort_keys=True).encode()).hexdigest()[:11]


def _essentials(table: Table, run: Run | None) -> Table:
    flat = flatten(table)
    settings = {key: value for key, value in flat.items() if not is_under(key, INCIDENTALS)}
    return settings | ({"init_from": True} if run and run.initial_weights.exists() else {})


def group_runs(configs: Mapping[Run, Config]) -> list[RunGroup]:
    """Runs that differ only in incidentals, in the order of each group's first run.

    Different `group` labels keep runs apart. A run with none joins the one label of its config.
    """
    digests = {run: config_digest(config, run) for run, config in configs.items()}
    labels = defaultdict(set)
    for run, config in configs.items():
        if config.group:
            labels[digests[run]].add(config.group)
    groups: dict[tuple[str, str], RunGroup] = {}
    for run, config in configs.items():
        known = labels[digests[run]]
        label = config.group or (next(iter(known)) if len(known) == 1 else "")
        name = label or (config.task if config.preset.startswith("recipes/") else config.preset)
        if (key := (digests[run], label)) not in groups:
            settings = _essentials(to_table(config), run)
            groups[key] = RunGroup(name or config.task, config.task, settings, digests[run], {})
        groups[key].runs[run] = config.seed
    _tell_apart(groups.values())
    return list(groups.values())


def differing_settings(groups: Sequence[RunGroup]) -> dict[str, list[Any]]:
    """Each setting on which the groups disagree, with every group's value, or None if unset."""
    keys = dict.fromkeys(key for group in groups for key in group.settings)
    columns = {key: [group.settings.get(key) for group in groups] for key in keys}
    return {key: values for key, values in columns.items() if values.count(values[0]) < len(values)}


def _tell_apart(groups: Iterable[RunGroup]) -> None:
    namesakes = defaultdict(list)
    for group in groups:
        namesakes[group.task, group.name].append(group)
    for clashing in namesakes.values():
        differing = list(differing_settings(clashing).items())
        for index, group in enumerate(clashing):
            for key, values in differing[:_SETTINGS_IN_A_NAME]:
                group.name += f" {key.removeprefix('agent.')}={values[index]}"
            if len(differing) > _SETTINGS_IN_A_NAME:
                group.name += f" #{group.digest[-4:]}"
