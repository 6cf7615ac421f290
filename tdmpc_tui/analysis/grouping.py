"""Which runs are seeds of the same experiment, and what tells experiments apart."""

import contextlib
import hashlib
import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Any

from pydantic import BaseModel

from ..config.migration import had_other_rules
from ..config.resolve import to_table
from ..config.schema import Config
from ..config.tables import Table, flatten
from ..config.tasks import is_game
from ..runs.folder import CONFIG, Run

# Labels, and settings that decide only where a run goes, how far, and what it records.
_IGNORED_SETTINGS = {
    *("seed", "format_version", "preset", "description", "group", "published", "history"),
    *("steps", "episodes", "target_return"),
    *("eval.every", "eval.episodes", "env.log_info", "checkpoint", "video", "log", "runtime"),
}
# With other values of these, the same behaviour gets another score.
_TASK_SETTINGS = {"kwargs", "wrappers", "reward", "episode_limit"}
_SETTINGS_IN_A_NAME = 3
_SEED_LINE = re.compile(rb"\nseed = (\d{1,9})\r?\n")


class Experiment:
    """A config, whatever its seed."""

    def __init__(self, config: Config) -> None:
        self.config, self.digest = config, config_digest(config)

    @cached_property
    def settings(self) -> Table:
        """The settings that tell it from other experiments, by dotted key."""
        return _distinguishing_settings(to_table(self.config), self.config)

    @cached_property
    def variant(self) -> str:
        """How its task differs from the one that others know by that name."""
        config = self.config
        changed = flatten(config.env.model_dump(include=_TASK_SETTINGS, exclude_defaults=True))
        if is_game(config.task):
            changed["opponent"] = config.eval.opponent or "random"
        return " ".join(
            f"{key.removeprefix('kwargs.')}={_format_value(value)}"
            for key, value in sorted(changed.items())
        )


class ExperimentCache:
    """Reads configs, each once for all its seeds, which is most of the cost of a comparison."""

    def __init__(self) -> None:
        self._known: dict[object, Experiment] = {}

    def of(self, run: Run) -> tuple[Experiment, int]:
        """Return the run's experiment and seed."""
        text = b""
        with contextlib.suppress(OSError):  # `run.config` reports the error
            text = (run.path / CONFIG).read_bytes()
        if not (line := _SEED_LINE.search(text.partition(b"\n[")[0] + b"\n")):
            return Experiment(config := run.config()), config.seed
        key = text[: line.start()], text[line.end() :], run.initial_weights.exists()
        if key not in self._known:
            self._known[key] = Experiment(run.config())
        return self._known[key], int(line[1])


@dataclass
class RunGroup:
    name: str  # unique within its task
    experiment: Experiment
    runs: list[Run]


def config_digest(config: Config) -> str:
    """The same for every seed of an experiment, and in a later release that has more settings."""
    chosen = config.model_dump(exclude_defaults=True)
    settings = _distinguishing_settings(chosen, config) | {"agent.name": config.agent.name}
    for key in _derived_defaults(config.agent, "agent."):
        settings.pop(key, None)
    # Version 1 of the rules is left out, so that digests in release 0.1's exports still match.
    if settings.pop("env.rules", None) != 1 and had_other_rules(config.task):
        settings["env.rules"] = config.env.rules
    # It starts with a letter, or a spreadsheet would take some for numbers.
    return "c" + hashlib.sha256(json.dumps(settings, sort_keys=True).encode()).hexdigest()[:11]


def _derived_defaults(settings: BaseModel, prefix: str) -> Iterator[str]:
    """Yield the keys at a default that follows from other settings, which pydantic keeps."""
    values = vars(settings)
    for name, field in type(settings).model_fields.items():
        if isinstance(values[name], BaseModel):
            yield from _derived_defaults(values[name], f"{prefix}{name}.")
        elif field.default_factory_takes_validated_data and values[name] == field.get_default(
            call_default_factory=True, validated_data=values
        ):
            yield prefix + name


def _distinguishing_settings(table: Table, config: Config) -> Table:
    flat = flatten({key: value for key, value in table.items() if key not in _IGNORED_SETTINGS})
    settings = {key: value for key, value in flat.items() if key not in _IGNORED_SETTINGS}
    return settings | config.history.distinctions()


def group_runs(experiments: Mapping[Run, Experiment]) -> list[RunGroup]:
    """Group the runs that differ only in ignored settings, in the order of each one's first run.

    Different `group` labels keep runs apart. A run with none joins the one label of its config.
    """
    labels = defaultdict(set)
    for experiment in experiments.values():
        if experiment.config.group:
            labels[experiment.digest].add(experiment.config.group)
    groups: dict[tuple[str, str], RunGroup] = {}
    for run, experiment in experiments.items():
        config, known = experiment.config, labels[experiment.digest]
        label = config.group or (next(iter(known)) if len(known) == 1 else "")
        if (key := (experiment.digest, label)) not in groups:
            preset = "" if config.preset.startswith("recipes/") else config.preset
            groups[key] = RunGroup(label or preset or config.task, experiment, [])
        groups[key].runs.append(run)
    _make_names_unique(groups.values())
    return list(groups.values())


def differing_settings(experiments: Sequence[Experiment]) -> list[list[str]]:
    """Each one's `key=value` for the settings on which they disagree.

    An agent's own settings are set against those of the same agent only, since two agents
    differ in nearly all.
    """
    by_agent = defaultdict(list)
    for experiment in dict.fromkeys(experiments):
        by_agent[experiment.config.agent.name].append(experiment.settings)
    keys = {}
    for agent, tables in by_agent.items():
        counts = Counter(chain.from_iterable(tables))
        every = sorted(counts, key=counts.__getitem__)  # first those that few have, as `init_from`
        keys[agent] = [
            key for key in every if any(x.get(key) != tables[0].get(key) for x in tables)
        ]
    differing = []
    for experiment in experiments:
        agent, settings = experiment.config.agent.name, experiment.settings
        words = [f"agent={agent}"] if len(by_agent) > 1 else []
        words += [
            f"{key.removeprefix('agent.')}={_format_value(settings[key])}"
            for key in keys[agent]
            if key in settings
        ]
        differing.append(words)
    return differing


def _format_value(value: Any) -> str:
    """Return a setting's value as it is typed."""
    if isinstance(value, float):
        return f"{value:.12g}"
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _make_names_unique(groups: Iterable[RunGroup]) -> None:
    by_name = defaultdict(list)
    for group in groups:
        by_name[group.experiment.config.task, group.name].append(group)
    for clashing in (groups for groups in by_name.values() if len(groups) > 1):
        differing = differing_settings([group.experiment for group in clashing])
        for group, settings in zip(clashing, differing, strict=True):
            group.name = " ".join([group.name, *settings[:_SETTINGS_IN_A_NAME]])
            if len(settings) > _SETTINGS_IN_A_NAME:
                group.name += f" #{group.experiment.digest[-4:]}"
