"""A Minari data set as the rows that an agent would have stored, had it played those episodes."""

import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from minari.dataset.minari_storage import MinariStorage

from ...agents.common.replay import MAX_AGE
from ...agents.core import State
from ...config.schema import Config
from ...envs import SimulationError
from ...envs.actions import ActionSpace, find_action_mask
from ...envs.gym_spaces import action_space, leaves, observation_fields
from ...envs.observer import Observer
from ...envs.spaces import Field, Spaces
from ...errors import InputError
from ...runs.folder import full_path

_FAULTS = (OSError, ValueError, LookupError, TypeError, AssertionError, NotImplementedError)


def read_rows(source: str | os.PathLike[str], spaces: Spaces, config: Config) -> State:
    """Return each column as [rows, 1, ...], or refuse a data set that does not fit the task."""
    name, rows = os.fspath(source), list[dict[str, Any]]()
    path, place = _find(name), "it"
    try:
        # Without them, Minari would run whatever code the data set names, to make its task.
        if not MinariStorage.read_raw_metadata(path).keys() >= {
            "observation_space",
            "action_space",
        }:
            raise ValueError("its metadata does not record its spaces")
        storage = MinariStorage.read(path)
        if fault := _misfit(storage, spaces, config):
            raise InputError(f"The data set {name} does not fit {config.task}: {fault}.")
        for episode in storage.get_episodes(range(storage.total_episodes)):
            place = f"episode {episode['id']}"
            rows += _rows(episode, spaces, config) if len(episode["rewards"]) else ()
            place = "it"
    except InputError:
        raise
    except (*_FAULTS, ImportError, SimulationError) as error:
        cause = str(error).rstrip(".") or type(error).__name__
        raise InputError(f"Cannot learn from {name}, as {place} is faulty: {cause}.") from None
    if not rows:
        raise InputError(f"The data set {name} has no episodes.")
    return {key: torch.from_numpy(np.array([[row[key]] for row in rows])) for key in rows[0]}


def _find(source: str) -> Path:
    """Return the data folder of a data set's folder, or of a local data set's id."""
    local = Path(os.environ.get("MINARI_DATASETS_PATH", "~/.minari/datasets")).expanduser()
    for path in (full_path(source) / "data", full_path(source), local / source / "data"):
        if os.path.isfile(path / "metadata.json"):  # noqa: PTH113  # it never raises
            return path
    raise InputError(
        f"{source} is not a Minari data set: it has no data/metadata.json, and {local} has no data "
        "set of that id."
    )


def _misfit(storage: MinariStorage, spaces: Spaces, config: Config) -> str | None:
    """Keys are matched by name, and those that the agent does not see may be anything."""
    names = [Field(path, (), "").name for path, _ in leaves(storage.observation_space, ())]
    for field in (field for group in spaces.fields.values() for field in group):
        if field.name not in names:
            return f"the task shows '{field.name}', and the data set has only {', '.join(names)}"
        only = config.env.model_copy(update={"keys": [field.name]})
        if not field.size:
            continue
        (theirs,) = observation_fields("The data set", storage.observation_space, only)
        if replace(theirs, dtype=field.dtype) != field:
            return f"the task shows {field.describe()}, and the data set has {theirs.describe()}"
    ours, given = spaces.action, action_space("The data set", storage.action_space, config.env)
    same = all(getattr(ours, x) == getattr(given, x) for x in ("shape", "counts", "starts"))
    if same and len(ours.low) == len(given.low) and np.allclose(_ends(ours), _ends(given)):
        return None
    return f"the task's actions are {_describe(ours)}, and the data set's are {_describe(given)}"


def _ends(space: ActionSpace) -> tuple[float, ...]:
    return space.low + space.high


def _describe(space: ActionSpace) -> str:
    if space.counts:
        return f"a choice among {space.counts} from {space.starts}"
    low, high = (", ".join(f"{x:g}" for x in ends) for ends in (space.low, space.high))
    return f"{space.shape} from ({low}) to ({high})"


def _rows(episode: dict[str, Any], spaces: Spaces, config: Config) -> Iterator[dict[str, Any]]:
    """Yield a row for each decision's arrival. One that spans env steps takes their mean action."""
    spec, observer = spaces.spec, Observer(spaces)
    actions, endings = spaces.action.from_task(episode["actions"]), episode["terminations"]
    rewards = np.asarray(episode["rewards"] if config.env.reward == "task" else endings, np.float32)
    if not len(actions) == len(endings) == (length := len(rewards)):
        raise ValueError("its actions, rewards and terminations differ in number")
    if not (np.isfinite(rewards).all() and np.isfinite(actions).all()):
        raise ValueError("a reward or an action is not finite")
    times = [*range(0, length, spec.action_repeat), length]
    for age, (before, now) in enumerate(zip([0, *times], times, strict=False)):
        action = actions[before] if spec.discrete or not age else actions[before:now].mean(0)
        if age:
            observer.act(action)
        observation = _at(episode["observations"], now)
        obs = observer(observation)
        row: dict[str, Any] = {
            f"obs.{key}": obs[key][-x.frame_shape[0] :] for key, x in spec.obs.items()
        }
        row |= {"age": np.uint8(min(age, MAX_AGE)), "action": action}
        row |= {"reward": rewards[before:now].sum(), "terminal": np.any(endings[before:now])}
        if spec.discrete:
            masks = (episode["infos"] or {}).get("action_mask")
            mask = find_action_mask(observation, {"action_mask": _at(masks, now)})
            anything = np.ones(spec.action_size, bool)
            row["illegal"] = ~(anything if mask is None else spaces.action.legal(mask))
        yield row


def _at(sequences: Any, time: int) -> Any:
    if isinstance(sequences, dict):
        return {key: _at(each, time) for key, each in sequences.items()}
    if isinstance(sequences, tuple):
        return tuple(_at(each, time) for each in sequences)
    if sequences is not None and time >= len(sequences):
        raise ValueError("it needs one more observation than it has actions")
    return None if sequences is None else sequences[time]
