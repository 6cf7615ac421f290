"""From what the user typed to a `Config`, and from a `Config` to TOML."""

import contextlib
import math
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import tomli_w
from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from ..agents.registry import AGENTS, config_class
from ..agents.settings import parse_steps
from ..errors import InputError, did_you_mean
from .migration import FORMAT_VERSION, migrate
from .presets import DEFAULT_RECIPE, is_file_name, load_preset
from .schema import Config
from .tables import Table, flatten, is_under, merge, nest
from .tasks import SUITE_TASKS, default_action_repeat, normalize_name, normalize_task

# What a resume may change beside the agent's own settings.
RESUMABLE = (
    *("steps", "episodes", "target_return", "description", "group", "published"),
    *("eval", "checkpoint", "video", "log", "runtime"),
)
_OPTIONS = {
    "device": "runtime.device",
    "threads": "runtime.threads",
    "episodes": "eval.episodes",
    "policy": "eval.policy",
    "opponent": "eval.opponent",
}


def resolve(preset: str | None = None, overrides: Mapping[str, Any] | None = None) -> Config:
    """The config of a new run: a preset (a name or a TOML file), then dotted overrides."""
    overlay = nest(overrides or {})
    task = str(overlay["task"]) if "task" in overlay else None
    if preset is None:
        if task is None:
            raise InputError("Name a preset or a task, as in --preset cartpole-swingup.")
        preset = task if normalize_name(task) in SUITE_TASKS else DEFAULT_RECIPE
    label = Path(preset.strip()).stem if is_file_name(preset) else normalize_name(preset)
    return validate(merge(load_preset(preset, task), {"preset": label}, overlay))


def named_overrides(overrides: Mapping[str, Any] | None, **options: Any) -> Table:
    """Dotted overrides, with those that have an option of their own, such as `steps`."""
    merged = dict(overrides or {})
    for option, value in options.items():
        if (
            value is not None
            and merged.setdefault(key := _OPTIONS.get(option, option), value) != value
        ):
            raise InputError(f"--{option} {value} contradicts --set {key}={merged[key]}.")
    return merged


def validate(table: Table) -> Config:
    """Check a whole table, filling in defaults and freezing shares of the budget into steps."""
    version = table.get("format_version")
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise InputError(
            f"This is run format {version}, but this tdmpc-tui reads only up to format "
            f"{FORMAT_VERSION}. Upgrade tdmpc-tui."
        )
    table = migrate(table)
    for key, value in flatten(table).items():
        if isinstance(value, float) and not math.isfinite(value):
            raise InputError(f"{key} = {value}: expected a finite number.")

    # A bad task or budget is reported by the validation below.
    repeat, budget = 1, Config.model_fields["steps"].default
    with contextlib.suppress(ValueError):
        repeat = default_action_repeat(normalize_task(str(table.get("task"))))
    with contextlib.suppress(ValueError, TypeError):
        budget = int(parse_steps(table.get("steps", budget)))
    table = merge({"env": {"action_repeat": repeat}, "agent": {}}, table)
    with contextlib.suppress(ValueError, TypeError):
        repeat = int(table["env"]["action_repeat"])
    try:
        return Config.model_validate(table, context={"budget": budget, "action_repeat": repeat})
    except ValidationError as error:
        # A misspelt key also makes its real self missing, so unknown keys go first.
        worst = min(error.errors(), key=lambda fault: fault["type"] != "extra_forbidden")
        raise InputError(_explain(worst, table)) from None


def override(config: Config, overrides: Mapping[str, Any]) -> Config:
    return validate(merge(to_table(config), nest(overrides)))


def override_for_resume(config: Config, overrides: Mapping[str, Any]) -> Config:
    """Apply overrides to a run that has begun, refusing any that its saved state contradicts."""
    changed = override(config, overrides)
    fixed = [f"agent.{key}" for key in ("name", *config.agent.FIXED)]
    for key in differences(config, changed):
        if is_under(key, fixed) or not is_under(key, (*RESUMABLE, "agent")):
            raise InputError(
                f"{key} cannot change once a run has begun. "
                "Start a new run, with --init-from to keep the weights."
            )
    return changed


def override_for_acting(config: Config, overrides: Mapping[str, Any]) -> Config:
    """Apply overrides to a trained agent, refusing any that acting would ignore."""
    changed = override(config, overrides)
    allowed = [
        "eval.episodes",
        "eval.policy",
        "eval.opponent",
        "env.kwargs",
        "env.episode_limit",
        "runtime",
    ]
    allowed += [f"agent.{key}" for key in config.agent.ACTING]
    for key in flatten(nest(overrides)):
        if not is_under(key, allowed):
            raise InputError(f"{key} cannot be set when only acting. Set {', '.join(allowed)}.")
    return changed


def differences(first: Config, second: Config) -> list[str]:
    """The dotted keys whose values differ."""
    left, right = flatten(to_table(first)), flatten(to_table(second))
    return [key for key in left | right if left.get(key) != right.get(key)]


def to_table(config: Config) -> Table:
    return config.model_dump(exclude_none=True)


def to_toml(config: Config) -> str:
    try:
        return tomli_w.dumps(to_table(config))
    except TypeError as error:
        raise InputError(f"env.kwargs holds a value that TOML cannot: {error}.") from None


def setting_names(agent: str = "tdmpc") -> list[str]:
    """Every dotted key that a run of this agent has."""
    return [key for key, _ in setting_fields(Config, config_class(agent))]


def setting_fields(
    model: type[BaseModel], agent: type[BaseModel], prefix: str = ""
) -> Iterator[tuple[str, Any]]:
    """Each dotted key under `model`, with its pydantic field."""
    for name, field in model.model_fields.items():
        inner = agent if prefix + name == "agent" else field.annotation
        if isinstance(inner, type) and issubclass(inner, BaseModel):
            yield from setting_fields(inner, agent, f"{prefix}{name}.")
        else:
            yield prefix + name, field


def _explain(fault: ErrorDetails, table: Table) -> str:
    key, value = ".".join(map(str, fault["loc"])), fault["input"]
    if fault["type"] == "extra_forbidden":
        key = next(iter(flatten({key: value})), key)
        agent = table["agent"].get("name") if isinstance(table["agent"], dict) else None
        names = setting_names(str(agent) if str(agent) in AGENTS else "tdmpc")
        same_leaf = [name for name in names if name.split(".")[-1] == key.split(".")[-1]]
        hint = f" Did you mean '{same_leaf[0]}'?" if same_leaf else did_you_mean(key, names)
        return f"Unknown setting '{key}'." + (hint or did_you_mean(key, ["extends"]))
    if fault["type"] == "missing":
        return f"No {key} is set. Set it, or extend a preset that does."
    reason = fault["msg"].removeprefix("Value error, ").replace("Input should be", "expected")
    if fault["type"] == "model_type":
        reason = f"expected a table of settings, as in {key}.KEY=VALUE"
    reason += "" if reason.endswith((".", "?")) else "."
    if fault["type"] == "literal_error":
        reason += did_you_mean(str(value).lower(), fault["ctx"]["expected"].split("'")[1::2])
    if isinstance(value, dict):
        return f"{key}: {reason}" if key else reason
    return f"{key} = {value!r:.80}: {reason}"
