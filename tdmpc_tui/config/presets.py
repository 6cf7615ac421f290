"""Loading a preset, shipped or the user's own, with every preset that it extends."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ..errors import InputError, did_you_mean
from .catalog import canonical_name, preset_names, recipe_names, shipped_preset
from .history import Body
from .tables import Table, flatten, is_under, merge, nest, read_toml
from .tasks import expected_body, normalize_name

_MAX_CHAIN = 50
_SIZE_KEYS = {"actions", "or_endings", "longest_episode", "recipe", "env", "agent"}
_TASK_SPECIFIC = (
    *("published", "description", "episodes", "target_return", "agent.introspective.success"),
    *("env.action_repeat", "env.episode_limit", "env.reward", "env.kwargs", "eval.opponent"),
    *("env.keys", "env.wrappers", "env.log_info", "env.training_limit"),
)


def is_file_name(name: str) -> bool:
    return name.strip().lower().endswith(".toml")


def locate_preset(name: str, folder: Path) -> str:
    """Return a preset that a file in `folder` names, as it would be named from anywhere."""
    return str(folder / os.path.expanduser(name.strip())) if is_file_name(name) else name  # noqa: PTH111


def preset_label(name: str) -> str:
    """Return what a run records as its preset."""
    return Path(name.strip()).stem if is_file_name(name) else canonical_name(name)


def load_preset(
    name: str, task: str | None = None, observation: object = None, body: Body | None = None
) -> Table:
    """Return the preset's settings, laid over those of every preset that it extends.

    Once the task is replaced, by `task` or by a later file, what shipped presets say about their
    own task (such as its action repeat and published scores) is left out. Shipped scores are from
    state, so they are also left out once `observation` or any preset asks for pixels. A
    recipe's `sizes` go by `body`, and whatever extends that recipe wins over them.
    """
    chain = _chain(name)
    written = flatten(merge({}, *chain.values()))
    final_task = normalize_name(str(task or written.get("task", "")))
    from_pixels = (observation or written.get("env.observation")) == "pixels"
    merged: Table = {}
    for source, table in chain.items():
        merged = merge(merged, table)
        if "sizes" in merged:
            sizes = merged.pop("sizes")
            merged = merge(merged, *_sizes_for(body or expected_body(final_task), sizes))
        if isinstance(source, Path):
            continue
        if "task" in merged and normalize_name(merged["task"]) != final_task:
            flat = flatten(merged).items()
            merged = nest({key: value for key, value in flat if not is_under(key, _TASK_SPECIFIC)})
        if from_pixels:
            merged.pop("published", None)
    return merged


def summaries() -> list[Table]:
    """Return each listed preset's name, task, budget and description, without validating any."""
    tables = {name: load_preset(name) for name in preset_names()}
    defaults = {"task": "", "steps": "100k", "description": ""}
    return [
        {"name": name} | {key: table.get(key, default) for key, default in defaults.items()}
        for name, table in tables.items()
    ]


def keys_of_files(name: str) -> set[str]:
    """Return the dotted keys that the user's own files set, among all that a preset extends."""
    own = [table for source, table in _chain(name).items() if isinstance(source, Path)]
    return set(flatten(merge({}, *own)))


def _sizes_for(body: Body, sizes: Any) -> Iterator[Table]:
    """Yield the settings of each size that the body meets: its own, or those of its `recipe`."""
    for size in sizes if isinstance(sizes, list) else [sizes]:
        if _applies(size, body):
            table = _shipped(str(size["recipe"]), Path()) if "recipe" in size else size
            yield {key: table[key] for key in ("env", "agent") if key in table}


def _applies(size: Any, body: Body) -> bool:
    if isinstance(size, dict) and size.keys() <= _SIZE_KEYS:
        match size.get("actions"), size.get("longest_episode"):
            case int(actions), None:
                return body.actions >= actions or bool(body.endings and size.get("or_endings"))
            case None, int(decisions) if "or_endings" not in size:
                return body.longest_episode is not None and body.longest_episode <= decisions
    raise InputError(
        "Each [[sizes]] has either actions = N, perhaps with or_endings, or longest_episode = N. "
        "It may have recipe, env and agent."
    )


def _chain(name: str) -> dict[Path | str, Table]:
    """Return the tables to merge, base first: users' by their path, and shipped ones by name."""
    chain: dict[Path | str, Table] = {}
    folder = Path()
    source: Path | str
    for _ in range(_MAX_CHAIN):
        if is_file_name(name):
            path = Path(locate_preset(name, folder))
            table = read_toml(path)
            source, folder = path.resolve(), path.parent
        else:
            source = canonical_name(name)
            table = _shipped(name, folder)
        if source in chain:
            circle = " -> ".join(Path(link).name for link in [*chain, source])
            raise InputError(f"Presets extend each other in a circle: {circle}.")
        chain[source] = table
        if "extends" not in table:
            return dict(reversed(chain.items()))
        if not isinstance(name := table.pop("extends"), str):
            raise InputError(f"{source}: extends names one preset or file, in quotes.")
    raise InputError(f"{next(iter(chain))} extends more than {_MAX_CHAIN} presets in a row.")


def _shipped(name: str, folder: Path) -> Table:
    if (table := shipped_preset(canonical_name(name))) is not None:
        return table
    hint = did_you_mean(canonical_name(name), preset_names(listed_only=False) + recipe_names())
    if os.path.isfile(locate_preset(f"{name.strip()}.toml", folder)):  # noqa: PTH113
        hint = f" Did you mean '{name}.toml'?"
    raise InputError(f"Unknown preset '{name:.200}'.{hint} `tdmpc presets` lists them.")
