"""From what the user typed to a `Config`, and from a `Config` to TOML."""

import contextlib
import math
from collections.abc import Iterator, Mapping
from typing import Any

import tomli_w
from pydantic import BaseModel, ValidationError

from ..agents.registry import AGENTS, config_class
from ..agents.settings import parse_steps
from ..errors import InputError
from .catalog import DEFAULT_RECIPE
from .history import Body, History
from .messages import explain_error
from .migration import FORMAT_VERSION, migrate
from .presets import keys_of_files, load_preset, preset_label
from .schema import Config, Source
from .tables import Table, flatten, is_under, merge, nest
from .tasks import SUITE_TASKS, default_action_repeat, expected_body, normalize_name, normalize_task

# What a resume may change beside the agent's own settings.
RESUMABLE = (
    *("steps", "episodes", "target_return", "description", "group", "published"),
    *("eval", "checkpoint", "video", "log", "runtime", "env.episode_limit", "env.log_info"),
)
# What may change when a trained agent only acts, beside the agent's own settings.
_ACTING = (
    *("eval.episodes", "eval.policy", "eval.opponent", "task"),
    *("env.kwargs", "env.wrappers", "env.log_info", "env.episode_limit", "runtime"),
)
_NOT_A_SETTING = "history is a record of what happened to a run, and cannot be set."
# The options whose setting has another name.
_OPTIONS = {
    "device": "runtime.device",
    "threads": "runtime.threads",
    "episodes": "eval.episodes",
    "policy": "eval.policy",
    "opponent": "eval.opponent",
}


def resolve(preset: str | None = None, overrides: Mapping[str, Any] | None = None) -> Config:
    """Return the config of a new run: a preset (a name or a TOML file), then dotted overrides."""
    overlay = nest(overrides or {})
    task = str(overlay["task"]) if "task" in overlay else None
    if preset is None:
        if task is None:
            raise InputError("Name a preset or a task, as in --preset cartpole-swingup.")
        preset = task if normalize_name(task) in SUITE_TASKS else DEFAULT_RECIPE
    table = _merged_table(preset, overlay)
    if "history" in overlay:
        raise InputError(_NOT_A_SETTING)
    return _with_request((preset, overlay), validate(table))


def _merged_table(preset: str, overlay: Table, body: Body | None = None) -> Table:
    task = str(overlay["task"]) if "task" in overlay else None
    observation = flatten(overlay).get("env.observation")
    table = merge(load_preset(preset, task, observation, body), {"preset": preset_label(preset)})
    table.pop("history", None)  # a run's config.toml can serve as a preset
    return merge(table, overlay)


def _with_request(request: tuple[str, Table] | None, config: Config) -> Config:
    config._source = Source(config._source.table, request)
    return config


def sized_for(config: Config, body: Body | None) -> Config:
    """Return a new run's config with its recipe's size for this body. The user's values stay."""
    if (request := config._source.request) is None or body in (None, expected_body(config.task)):
        return config
    expected, actual = (flatten(_merged_table(*request, each)) for each in (None, body))
    changes = {key: value for key, value in actual.items() if expected.get(key) != value}
    if not changes:
        return config
    kept = {"seed": config.seed, "group": config.group}  # a sweep sets these on a copy
    sized = validate(merge(config._source.table, nest(changes), kept))
    history = config.history.model_copy(update={"body": body})
    return _with_request(request, sized.model_copy(update={"history": history}))


def chosen_keys(config: Config) -> set[str]:
    """Return the dotted keys that the user set, and did not leave to a shipped preset."""
    if config._source.request is None:
        return set(flatten(to_table(config)))
    preset, overlay = config._source.request
    return keys_of_files(preset) | set(flatten(overlay))


def named_overrides(overrides: Mapping[str, Any] | None, **options: Any) -> Table:
    """Return the dotted overrides, together with options such as `steps` that stand for one."""
    merged = dict(overrides or {})
    for option, value in options.items():
        key = _OPTIONS.get(option, option)
        if value is not None and merged.setdefault(key, value) != value:
            raise InputError(f"--{option} {value} contradicts --set {key}={merged[key]}.")
    return merged


def validate(table: Table, shares_of: int | None = None) -> Config:
    """Check a whole table, filling in defaults and freezing shares such as "10%" into steps.

    They are shares of the table's own budget, unless `shares_of` gives another.
    """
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
        context = {"budget": shares_of or budget, "action_repeat": repeat}
        config = Config.model_validate(table, context=context)
    except ValidationError as error:
        # A misspelt key also leaves the intended one missing, so unknown keys go first.
        first = min(error.errors(), key=lambda fault: fault["type"] != "extra_forbidden")
        names = [*setting_names(_agent_name(table)), "extends"]
        raise InputError(explain_error(first, names)) from None
    config._source = Source(table)
    return config


def with_history(config: Config, **fields: Any) -> Config:
    return config.model_copy(update={"history": config.history.model_copy(update=fields)})


def as_extended_from(config: Config, first_steps: int) -> Config:
    """Return the config of a run that was made with a budget of `first_steps`, then extended."""
    table = config._source.table
    now, then = validate(table), validate(table, first_steps)
    values = flatten(to_table(then))
    shares = {key: values[key] for key in differences(now, then)}
    return with_history(override(config, shares), first_steps=first_steps)


def override(config: Config, overrides: Mapping[str, Any]) -> Config:
    return _with_request(config._source.request, validate(merge(to_table(config), nest(overrides))))


def override_for_resume(config: Config, overrides: Mapping[str, Any]) -> Config:
    """Apply overrides to a run that has begun, refusing any that its saved state contradicts."""
    changed = override(config, overrides)
    if changed.history != config.history:
        raise InputError(_NOT_A_SETTING)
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
    allowed = [*_ACTING, *(f"agent.{key}" for key in config.agent.ACTING)]
    for key in flatten(nest(overrides)):
        if not is_under(key, allowed):
            raise InputError(f"{key} cannot be set when only acting. Set {', '.join(allowed)}.")
    return changed


def differences(first: Config, second: Config) -> list[str]:
    """Return the dotted keys of the settings whose values differ."""
    left, right = flatten(to_table(first)), flatten(to_table(second))
    keys = [key for key in left | right if left.get(key) != right.get(key)]
    return [key for key in keys if not is_under(key, ["history"])]


def to_table(config: Config) -> Table:
    unused = {"history"} if config.history == History() else None
    return config.model_dump(exclude_none=True, exclude=unused)


def to_toml(config: Config) -> str:
    try:
        return tomli_w.dumps(to_table(config))
    except TypeError as error:
        raise InputError(f"env.kwargs holds a value that TOML cannot: {error}.") from None


def setting_names(agent: str = "tdmpc") -> list[str]:
    """Return every dotted key that a run of this agent has."""
    return [key for key, _ in setting_fields(Config, config_class(agent))]


def setting_fields(
    model: type[BaseModel], agent: type[BaseModel], prefix: str = ""
) -> Iterator[tuple[str, Any]]:
    """Yield each dotted key under `model`, with its pydantic field."""
    for name, field in model.model_fields.items():
        inner = agent if prefix + name == "agent" else field.annotation
        if inner is History:
            continue
        if isinstance(inner, type) and issubclass(inner, BaseModel):
            yield from setting_fields(inner, agent, f"{prefix}{name}.")
        else:
            yield prefix + name, field


def _agent_name(table: Table) -> str:
    """Return the agent that an unvalidated table names, or else the default one."""
    name = str(table["agent"].get("name")) if isinstance(table["agent"], dict) else ""
    return name if name in AGENTS else "tdmpc"
